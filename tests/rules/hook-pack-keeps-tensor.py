import torch
from torch import nn
from torch.autograd.graph import saved_tensors_hooks


# case: an identity hook with no backward
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    with saved_tensors_hooks(lambda tensor: tensor, lambda tensor: tensor):  # error
        print(model(torch.randn(4, 8)).sum().item())


# case: a counting hook in library code
def saved_bytes(model, batch):
    sizes = []

    def pack(tensor):
        sizes.append(tensor.numel() * tensor.element_size())
        return tensor  # note

    with saved_tensors_hooks(pack, lambda tensor: tensor):
        model(batch)
    return sum(sizes)


# case: the tensor is packed in a tuple
def pack(tensor):
    return tensor.device, tensor  # error

model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    with saved_tensors_hooks(pack_hook=pack, unpack_hook=lambda packed: packed[1]):
        print(model(torch.randn(4, 8)).sum().item())


# case: the hook detaches
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    with saved_tensors_hooks(lambda tensor: tensor.detach(), lambda tensor: tensor):
        print(model(torch.randn(4, 8)).sum().item())


# case: backward runs on every step
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    with saved_tensors_hooks(lambda tensor: tensor, lambda tensor: tensor):
        loss = model(torch.randn(4, 8)).sum()
    loss.backward()


# case: the hook returns a file name
import uuid

def pack(tensor):
    name = f"{uuid.uuid4()}.pt"
    torch.save(tensor, name)
    return name

model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    with saved_tensors_hooks(pack, torch.load):
        print(model(torch.randn(4, 8)).sum().item())


# case: with gradients off nothing is packed
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    with torch.no_grad(), saved_tensors_hooks(lambda tensor: tensor, lambda tensor: tensor):
        print(model(torch.randn(4, 8)).sum().item())
