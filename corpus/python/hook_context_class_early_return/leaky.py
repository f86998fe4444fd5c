import torch
import torch.nn as nn


class Recorder:
    def __init__(self, model, verbose=False):
        self.model = model
        self.verbose = verbose
        self.outputs = []
        self.handles = []

    def record(self, module, inputs, output):
        self.outputs.append(output.detach())

    def __enter__(self):
        for layer in self.model.children():
            self.handles.append(layer.register_forward_hook(self.record))  # leak
        return self

    def __exit__(self, *exc_info):
        if not self.verbose:
            return  # leak
        print(f"recorded {len(self.outputs)} outputs")
        for handle in self.handles:
            handle.remove()


@torch.no_grad()
def main(steps):
    model = nn.Sequential(nn.Linear(32, 128), nn.Tanh())
    largest = 0.0
    for step in range(steps):
        with Recorder(model) as recorder:
            model(torch.randn(256, 32))
        largest = max(largest, recorder.outputs[0].abs().max().item())
    return largest


if __name__ == "__main__":
    main(20)
