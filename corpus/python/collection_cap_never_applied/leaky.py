import random

import torch
import torch.nn as nn


class ReplayBuffer:
    def __init__(self, capacity):
        self.capacity = capacity
        self.frames = []

    def push(self, frame):
        self.frames.append(frame)  # leak
        frames = self.frames
        if len(frames) > self.capacity:
            frames = frames[-self.capacity :]  # leak

    def sample(self):
        return random.choice(self.frames)


def main(steps):
    model = nn.Linear(1024, 4)
    opt = torch.optim.SGD(model.parameters(), lr=1e-4)
    replay = ReplayBuffer(capacity=4)
    for step in range(steps):
        replay.push(torch.rand(256, 1024))
        loss = model(replay.sample()).pow(2).mean()
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
