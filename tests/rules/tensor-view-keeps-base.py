import torch
from torch import nn


# case: the first token of each output
model, embeddings = nn.Linear(8, 8), []
with torch.no_grad():
    for _ in range(100):
        embeddings.append(model(torch.randn(4, 512, 8))[:, 0])  # warning


# case: a NumPy view of one row
model, rows = nn.Linear(8, 8), []
for _ in range(100):
    output = model(torch.randn(4096, 8))
    output.sum().backward()
    rows.append(output.detach().numpy()[0])  # warning


# case: a detached mse_loss on the CPU
model, losses = nn.Linear(8, 8), []
for _ in range(100):
    loss = nn.functional.mse_loss(model(torch.randn(4096, 8)), torch.randn(4096, 8))
    loss.backward()
    losses.append(loss.detach())  # warning


# case: the slice is cloned
model, embeddings = nn.Linear(8, 8), []
with torch.no_grad():
    for _ in range(100):
        embeddings.append(model(torch.randn(4, 512, 8))[:, 0].clone())


# case: the slice is copied off the GPU
model, embeddings = nn.Linear(8, 8).cuda(), []
with torch.no_grad():
    for _ in range(100):
        embeddings.append(model(torch.randn(4, 512, 8, device="cuda"))[:, 0].cpu())


# case: windows of a series that is alive anyway
series, windows = torch.randn(100000, 8), []
for start in range(1000):
    windows.append(series[start : start + 16])


# case: a detached mse_loss on an unknown device
def train(model, loader, device):
    losses = []
    for inputs, targets in loader:
        loss = nn.functional.mse_loss(model(inputs.to(device)), targets.to(device))
        loss.backward()
        losses.append(loss.detach())
    return losses


# case: a preallocated buffer copies the row
model, rows = nn.Linear(8, 8), torch.empty(100, 8)
with torch.no_grad():
    for index in range(100):
        rows[index] = model(torch.randn(4096, 8))[0]


# case: a mask copies what it selects
model, kept = nn.Linear(8, 8), []
with torch.no_grad():
    for _ in range(100):
        scores = model(torch.randn(4096, 8))
        kept.append(scores[scores > 3])
print(kept)


# case: the first item of a returned tuple is no view
lstm, outputs = nn.LSTM(8, 8), []
with torch.no_grad():
    for _ in range(100):
        outputs.append(lstm(torch.randn(16, 4, 8))[0])
print(outputs)


# case: a slice after the move to the CPU
@torch.no_grad()
def embed(model, loader):
    model.eval()
    vectors = []
    for batch in loader:
        vectors.append(model(batch).cpu()[:, 0])  # warning
    return torch.cat(vectors)

# case: a batch of one, made with unsqueeze
policy, actions = torch.nn.Linear(4, 2), []
with torch.no_grad():
    for step in range(100):
        actions.append(policy(torch.randn(4).unsqueeze(0))[0])  # note

# case: a batch of one, made by indexing
policy, actions = torch.nn.Linear(4, 2), []
with torch.no_grad():
    for step in range(100):
        actions.append(policy(torch.randn(4)[None])[0])  # note


# case: a library takes the first row of a batch of unknown size
def roll_out(policy: torch.nn.Module, states):
    actions = []
    with torch.no_grad():
        for state in states:
            actions.append(policy(state).tanh().cpu()[0])  # note
    return actions


# case: the scalar of a loss module owns its buffer too
model, criterion, errors = torch.nn.Linear(16, 16), torch.nn.MSELoss(), []
for step in range(100):
    loss = criterion(model(torch.randn(4096, 16)), torch.randn(4096, 16))
    loss.backward()
    errors.append(loss.detach())  # warning
