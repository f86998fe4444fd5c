import gc

import torch
import torch.nn as nn
import torch.nn.functional as F


def make_scorer(network):
    @torch.no_grad()
    def score(samples):
        return network(samples).squeeze(1)

    return score


def main(steps):
    reward_model = nn.Sequential(nn.Linear(256, 4096), nn.Tanh(), nn.Linear(4096, 1))
    score = make_scorer(reward_model)  # leak
    samples = torch.rand(128, 256)
    chosen = samples[score(samples).topk(32).indices]

    del reward_model  # leak
    gc.collect()
    torch.cuda.empty_cache()

    policy = nn.Linear(256, 256)
    opt = torch.optim.SGD(policy.parameters(), lr=0.01)
    for step in range(steps):
        loss = F.l1_loss(policy(chosen), chosen)
        opt.zero_grad()
        loss.backward()
        opt.step()


if __name__ == "__main__":
    main(20)
