from contextlib import ExitStack, contextmanager

import torch
import torch.nn as nn


@contextmanager
def capture(model):
    outputs = []

    def record(module, inputs, output):
        outputs.append(output.detach())

    with ExitStack() as stack:

        def attach(module):
            if isinstance(module, nn.Linear):
                stack.enter_context(module.register_forward_hook(record))

        model.apply(attach)
        yield outputs


@torch.no_grad()
def main(steps):
    model = nn.Sequential(nn.Linear(32, 128), nn.ReLU(), nn.Linear(128, 128))
    spreads = []
    for step in range(steps):
        with capture(model) as outputs:
            model(torch.rand(1024, 32))
        spreads.append([output.std().item() for output in outputs])
    return spreads


if __name__ == "__main__":
    main(20)
