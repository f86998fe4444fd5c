import torch

model = torch.nn.Linear(8, 8)
history, shown = [], []
for step in range(1000):
    history.append(model(torch.randn(4, 8) * 1E-3 + len(f"{step}")))
    shown.append(model(torch.randn(4, 8)))  # torchleak: ignore[graph-accumulates] for a plot
