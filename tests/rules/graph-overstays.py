import torch
from torch import nn


# case: retain_graph with no second backward
def train(model, loader, optimizer):
    for batch in loader:
        loss = model(batch).mean()
        loss.backward(retain_graph=True)  # note
        optimizer.step()


# case: retain_graph between other arguments
def train(model, loader):
    for batch in loader:
        output = model(batch)
        torch.autograd.backward(output, retain_graph=True, grad_tensors=torch.ones_like(output))  # note


# case: evaluation with gradients on
model = nn.Linear(8, 8)
model.eval()
for _ in range(100):
    print(model(torch.randn(4, 8)).mean().item())  # note


# case: a module stores its last output
class Probe(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(8, 8)

    def forward(self, x):
        self.last = self.body(x).tanh()  # note
        return self.last.mean().item()

model = Probe()
for _ in range(100):
    print(model(torch.randn(4, 8)))


# case: one backward per output
def jacobian(model, point):
    output, rows = model(point), []
    for index in range(len(output)):
        point.grad = None
        output[index].backward(retain_graph=True)
        rows.append(point.grad.clone())
    return torch.stack(rows)


# case: evaluation under no_grad
model = nn.Linear(8, 8).eval()
with torch.no_grad():
    for _ in range(100):
        print(model(torch.randn(4, 8)).mean().item())


# case: an attack needs gradients in eval mode
def attack(model, loader):
    model.eval()
    for images in loader:
        images.requires_grad_()
        model(images).sum().backward()
        yield images.grad.sign()


# case: two losses of a visible model share one graph
model = nn.Sequential(nn.Linear(8, 8), nn.Tanh())
for _ in range(100):
    features = model(torch.randn(4, 8))
    features.mean().backward(retain_graph=True)
    features.std().backward()


# case: two losses share one graph
def train(model, loader):
    for batch in loader:
        features = model(batch)
        features.mean().backward(retain_graph=True)
        features.std().backward()


# case: one note for an evaluation of two models
encoder, decoder = nn.Linear(8, 8).eval(), nn.Linear(8, 8).eval()
for _ in range(100):
    code = encoder(torch.randn(4, 8))  # note

    print(decoder(code).mean().item())


# case: a string that spans lines cannot be indented
model = nn.Linear(8, 8).eval()
for _ in range(100):
    mean = model(torch.randn(4, 8)).mean().item()  # note, manual fix
    print("""mean
    """, mean)


# case: an evaluation that keeps its graphs has a finding of its own
model, total = nn.Linear(8, 8).eval(), 0
for _ in range(100):
    total += model(torch.randn(4, 8)).mean()  # torchleak: ignore[graph-accumulates]


# case: a library leaves it to its callers whether to retain
def explain(model, image):
    model(image).sum().backward(retain_graph=True)


# case: a function that training may call too keeps its gradients
def scores(model, parts):
    best = 0
    for part in parts:
        best = model(part).sum()  # note, manual fix
    return best

print(scores(nn.Linear(8, 8).eval(), torch.rand(10, 4, 8)).item())


# case: one loop trains or evaluates by a flag
def run_epoch(model, batches, is_training):
    model.eval()
    for index in range(len(batches)):
        loss = model(batches[index]).sum()  # note, manual fix
        if is_training:
            loss.backward()

run_epoch(nn.Linear(8, 8), torch.rand(10, 4, 8), False)


# case: losses that are handed in may share one graph
def step(losses, optimizer):
    for loss in losses:
        loss.backward(retain_graph=True)
        optimizer.step()


# case: heads on features that are handed in
def fit(head, features, targets, optimizer):
    for target in targets:
        loss = (head(features) - target).square().mean()
        loss.backward(retain_graph=True)  # note, manual fix
        optimizer.step()
