import torch

def resume(model, optimizer, loader, path):
    checkpoint = torch.load(path)
    model.load_state_dict(checkpoint["model"])
    for batch in loader:
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
