import torch
import torch.nn.functional as F
from torch import nn


class Contrastive(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(64, 256)
        self.negatives = None

    @torch.no_grad()
    def enqueue(self, keys):
        bank = keys if self.negatives is None else torch.cat((self.negatives, keys))
        self.negatives = bank

    def forward(self, x):
        query = F.normalize(self.encoder(x))
        self.enqueue(query.detach())
        return (query @ self.negatives[-256:].T).logsumexp(1).mean()


model = Contrastive()
opt = torch.optim.SGD(model.parameters(), 0.01)
for _ in range(32):
    opt.zero_grad()
    model(torch.randn(128, 64)).backward()
    opt.step()
