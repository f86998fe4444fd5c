import torch
from torch import nn


# case: a new leaf on every step
model = nn.Linear(8, 8)
for _ in range(100):
    batch = torch.randn(4, 8, requires_grad=True)
    model.zero_grad()
    model(batch).pow(2).sum().backward(create_graph=True)  # error


# case: nothing resets the gradients
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    loss = model(torch.randn(4, 8)).pow(2).sum()
    torch.autograd.backward(loss, create_graph=True)  # error


# case: with zero_grad only the last graph stays
def train(model, loader, optimizer):
    for batch in loader:
        optimizer.zero_grad()
        model(batch).pow(2).sum().backward(create_graph=True)  # note
        optimizer.step()


# case: a gradient penalty through autograd.grad
def train(critic, loader, optimizer):
    for batch in loader:
        batch = batch.detach().requires_grad_()
        (slope,) = torch.autograd.grad(critic(batch).sum(), batch, create_graph=True)
        optimizer.zero_grad()
        slope.norm().backward()
        optimizer.step()


# case: the new leaf's gradient is cleared
model = nn.Linear(8, 8)
for _ in range(100):
    batch = torch.randn(4, 8, requires_grad=True)
    model(batch).pow(2).sum().backward(create_graph=True)
    batch.grad = None
    model.zero_grad()


# case: a helper clears the gradients by hand
def clear(model):
    for param in model.parameters():
        param.grad = None

model = nn.Linear(8, 8)
for _ in range(100):
    model(torch.randn(4, 8)).pow(2).sum().backward(create_graph=True)
    clear(model)


# case: a loss scaler forwards the flag
class Scaler:
    def __call__(self, loss, optimizer, create_graph=False):
        loss.backward(create_graph=create_graph)
        optimizer.step()


# case: one Hessian-vector product
point = torch.randn(8, requires_grad=True)
point.pow(3).sum().backward(create_graph=True)
print(torch.autograd.grad(point.grad.sum(), point))


# case: a new leaf in library code
def saliency(model, images):
    images = images.detach().requires_grad_()
    model(images).sum().backward(create_graph=True)  # warning
    return images.grad.abs()
