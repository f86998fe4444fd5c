import gc

import torch
import torch.nn as nn


class Pipeline:
    def __init__(self):
        self.encoder = None
        self.runner = None

    def load(self):
        self.encoder = nn.Sequential(nn.Linear(256, 2048), nn.GELU(), nn.Linear(2048, 256))

    def prepare(self):
        self.runner = nn.Sequential(nn.Flatten(), self.encoder).eval()

    @torch.no_grad()
    def embed(self, images):
        return self.runner(images)

    def unload(self):
        self.encoder = None
        self.runner = None
        gc.collect()
        torch.cuda.empty_cache()


def main(steps):
    pipeline = Pipeline()
    pipeline.load()
    pipeline.prepare()
    features = pipeline.embed(torch.rand(64, 16, 16))
    pipeline.unload()

    probe = nn.Linear(256, 10)
    labels = torch.randint(10, (64,))
    opt = torch.optim.SGD(probe.parameters(), lr=0.1)
    for step in range(steps):
        loss = nn.functional.cross_entropy(probe(features), labels)
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
