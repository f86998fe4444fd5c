import torch
from torch import nn

from agent.memory import Memory, Transition

policy = nn.Sequential(nn.Linear(16, 2048), nn.Tanh(), nn.Linear(2048, 4))
critic = nn.Linear(16, 1)
opt = torch.optim.Adam(critic.parameters())
memory = Memory()
for step in range(40):
    observation = torch.randn(32, 16)
    preference = policy(observation).max()
    memory.push(Transition(step=step, reward=float(observation.mean()), preference=preference))
    opt.zero_grad()
    (critic(observation).mean() - memory.mean_reward()).pow(2).backward()
    opt.step()
print(max(float(one.preference) for one in memory))
