import torch
import torch.nn as nn


@torch.no_grad()
def main(steps):
    model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 1024)).eval()
    correct = 0
    all_logits = []
    for step in range(steps):
        x, y = torch.rand(256, 32), torch.randint(1024, (256,))
        logits = model(x)
        all_logits.append(logits)  # leak
        correct += (logits.argmax(1) == y).sum().item()
    return correct / (256 * steps)


if __name__ == "__main__":
    main(20)
