import torch
import torch.nn as nn
import torch.nn.functional as F


class Contrast(nn.Module):
    def __init__(self, size=1024):
        super().__init__()
        self.query_encoder = nn.Linear(1024, 32)
        self.key_encoder = nn.Linear(1024, 32)
        self.register_buffer("queue", F.normalize(torch.randn(size, 32)))
        self.position = 0

    def enqueue(self, keys):
        end = self.position + len(keys)
        self.queue[self.position : end] = keys.detach()
        self.position = end % len(self.queue)

    def forward(self, first_view, second_view):
        queries = F.normalize(self.query_encoder(first_view))
        keys = F.normalize(self.key_encoder(second_view))
        positive = (queries * keys.detach()).sum(1, keepdim=True)
        negative = queries @ self.queue.detach().clone().t()
        self.enqueue(keys)
        return torch.cat([positive, negative], 1) / 0.07


def main(steps):
    model = Contrast()
    opt = torch.optim.SGD(model.query_encoder.parameters(), lr=0.01)
    for step in range(steps):
        images = torch.rand(256, 1024)
        logits = model(images, images + 0.1 * torch.randn_like(images))
        loss = F.cross_entropy(logits, torch.zeros(256, dtype=torch.long))
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
