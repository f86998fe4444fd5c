import torch
from torch import nn


def tap(model, names):
    seen = {name: [] for name in names}

    def make_hook(name):
        bucket = seen[name]

        def hook(module, inputs, output):
            bucket.append(output[:, 0])

        return hook

    for name, module in model.named_modules():
        if name in names:
            module.register_forward_hook(make_hook(name))
    return lambda: {name: torch.stack(values).mean().item() for name, values in seen.items()}


model = nn.Sequential(nn.Linear(64, 2048), nn.GELU(), nn.Linear(2048, 1024)).eval()
summary = tap(model, ["0", "2"])
with torch.no_grad():
    for _ in range(30):
        model(torch.randn(64, 64))
print(summary())
