import torch
import torch.nn as nn


class GradCam:
    def __init__(self, model, layer):
        self.model = model
        self.activation = None
        self.handles = [layer.register_forward_hook(self.save_activation)]  # leak

    def save_activation(self, module, inputs, output):
        self.activation = output

    def __call__(self, image):
        score = self.model(image).max()
        (gradient,) = torch.autograd.grad(score, self.activation)
        weights = gradient.mean((2, 3), keepdim=True)
        self.heatmap = (weights * self.activation.detach()).sum(1).relu()
        return self.heatmap


def explain(model, image):
    cam = GradCam(model, model[0])
    heatmap = cam(image)
    return heatmap.argmax().item()


def main(steps):
    model = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    peaks = []
    for step in range(steps):
        peaks.append(explain(model, torch.rand(1, 3, 256, 256)))
    return peaks


if __name__ == "__main__":
    main(20)
