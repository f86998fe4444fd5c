import torch
import torch.nn.functional as F
from torch import nn

from utils import MetricLogger


def main():
    net = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 10))
    opt = torch.optim.SGD(net.parameters(), 0.05)
    logger = MetricLogger()
    for _ in range(30):
        x, y = torch.randn(512, 64), torch.randint(10, (512,))
        loss = F.cross_entropy(net(x), y)
        opt.zero_grad()
        loss.backward()
        opt.step()
        entropy = -(net(x).softmax(1) * net(x).log_softmax(1)).sum(1).mean()
        logger.update(loss=loss.item(), lr=0.05, entropy=entropy)
    print(logger)


main()
