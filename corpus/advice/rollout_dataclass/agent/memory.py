from dataclasses import dataclass, field

import torch


@dataclass(frozen=True)
class Transition:
    step: int
    reward: float
    preference: torch.Tensor


@dataclass
class Memory:
    items: list = field(default_factory=list)

    def push(self, transition):
        self.items.append(transition)

    def mean_reward(self):
        return sum(one.reward for one in self.items) / len(self.items)

    def __iter__(self):
        return iter(self.items)
