import weakref

import torch
import torch.nn as nn

_quantized = weakref.WeakKeyDictionary()


class QuantizedLinear:
    def __init__(self, layer):
        self.layer = layer  # leak
        self.scale = layer.weight.abs().max().item() / 127
        self.weight = (layer.weight.detach() / self.scale).round().to(torch.int8)

    def __call__(self, x):
        return x @ (self.weight * self.scale).t() + self.layer.bias


def quantized(layer):
    if layer not in _quantized:
        _quantized[layer] = QuantizedLinear(layer)  # leak
    return _quantized[layer]


@torch.no_grad()
def main(steps):
    x = torch.rand(8, 512)
    worst = 0.0
    for trial in range(steps):
        layer = nn.Linear(512, 512)
        worst = max(worst, (quantized(layer)(x) - layer(x)).abs().max().item())
    return worst


if __name__ == "__main__":
    main(20)
