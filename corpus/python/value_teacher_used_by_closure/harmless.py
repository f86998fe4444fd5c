import torch
import torch.nn as nn
import torch.nn.functional as F


def main(steps):
    teacher = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 10)).eval()

    @torch.no_grad()
    def soft_labels(x):
        return teacher(x).softmax(1)

    held_out = torch.rand(64, 512)
    with torch.no_grad():
        expected = teacher(held_out).argmax(1)

    student = nn.Linear(512, 10)
    opt = torch.optim.SGD(student.parameters(), lr=0.01)
    for step in range(steps):
        x = torch.rand(32, 512)
        loss = F.cross_entropy(student(x), soft_labels(x))
        opt.zero_grad()
        loss.backward()
        opt.step()
    with torch.no_grad():
        return (student(held_out).argmax(1) == expected).float().mean().item()


if __name__ == "__main__":
    main(20)
