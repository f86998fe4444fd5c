import torch
import torch.nn as nn


class Unrolled(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(16, 64)

    def forward(self, sequence):
        self.states = sequence.new_zeros(len(sequence), sequence.size(1), 64)
        hidden = None
        for t, x in enumerate(sequence):
            hidden = self.cell(x, hidden)
            self.states[t] = hidden
        return self.states.mean(0)


def main(steps):
    model = Unrolled()
    opt = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(steps):
        loss = model(torch.rand(8, 128, 16)).pow(2).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
