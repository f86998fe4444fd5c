import torch
import torch.nn as nn

LENGTHS = (64, 128, 256)


class CausalAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(32, 32)
        self.masks = {}

    def forward(self, x):
        length = x.size(1)
        if length not in self.masks:
            self.masks[length] = torch.full((length, length), float("-inf")).triu(1)
        scores = self.project(x) @ x.transpose(1, 2) + self.masks[length]
        return scores.softmax(-1) @ x


def main(steps):
    model = CausalAttention()
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(steps):
        x = torch.rand(4, LENGTHS[step % len(LENGTHS)], 32)
        loss = model(x).pow(2).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
