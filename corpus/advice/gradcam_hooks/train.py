import torch
from torch import nn


class Saliency:
    def __init__(self, model, layer):
        self.model = model
        self.handle = layer.register_forward_hook(self.save)

    def save(self, module, inputs, output):
        self.activation = output.detach()

    def __call__(self, image):
        self.model(image)
        return self.activation.mean(1)


def explain(model, image):
    return Saliency(model, model[0])(image).max().item()


model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Conv2d(16, 2, 3)).eval()
model[2].register_forward_hook(lambda module, inputs, output: output.flatten(1))
with torch.no_grad():
    for _ in range(24):
        explain(model, torch.randn(1, 3, 64, 64))
