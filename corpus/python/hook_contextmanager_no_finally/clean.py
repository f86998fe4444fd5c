from contextlib import contextmanager

import torch
import torch.nn as nn


@contextmanager
def steering(model, direction):
    def shift(module, inputs, output):
        return output + direction

    handle = model[0].register_forward_hook(shift)
    try:
        yield
    finally:
        handle.remove()


def score(model, x):
    out = model(x)
    if out.abs().max() > 10:
        raise ValueError("the activations diverged")
    return out.mean().item()


@torch.no_grad()
def main(steps):
    model = nn.Sequential(nn.Linear(32, 256), nn.ReLU(), nn.Linear(256, 8))
    x = torch.rand(1024, 32)
    scores = {}
    for step in range(steps):
        strength = 100.0 if step % 2 else 0.1
        try:
            with steering(model, strength * torch.randn(1024, 256)):
                scores[step] = score(model, x)
        except ValueError:
            scores[step] = None
    return scores


if __name__ == "__main__":
    main(20)
