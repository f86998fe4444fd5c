import torch
import torch.nn as nn


def dead_unit_share(model, x):
    fired = {}

    def record(module, inputs, output):
        fired[module] = output > 0

    def attach(module):
        if isinstance(module, nn.ReLU):
            module.register_forward_hook(record)  # leak

    model.apply(attach)  # leak
    with torch.no_grad():
        model(x)
    return [1 - mask.any(0).float().mean().item() for mask in fired.values()]


def main(steps):
    model = nn.Sequential(nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
    shares = []
    for step in range(steps):
        shares.append(dead_unit_share(model, torch.rand(1024, 32)))
    return shares


if __name__ == "__main__":
    main(20)
