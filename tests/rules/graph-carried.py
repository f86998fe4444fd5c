import torch
from torch import nn


# case: a hidden state with retain_graph
cell, hidden = nn.GRUCell(8, 8), torch.zeros(4, 8)
for _ in range(100):
    hidden = cell(torch.randn(4, 8), hidden)  # error
    hidden.sum().backward(retain_graph=True)


# case: an LSTM's state tuple in a streaming loop
lstm = nn.LSTM(8, 8)
state = None
while True:
    output, state = lstm(torch.randn(1, 4, 8), state)  # error
    print(output.argmax().item())


# case: a running variance in a buffer
class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("var", torch.ones(8))

    def forward(self, x):
        self.var = 0.9 * self.var + 0.1 * x.var(0)  # error
        return x - x.mean(0)

model = nn.Sequential(nn.Linear(8, 8), Norm())
for _ in range(100):
    model(torch.randn(4, 8)).sum().backward()


# case: a running mean in library code
class Center(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))

    def forward(self, x):
        batch_mean = x.mean(0)
        self.mean = 0.9 * self.mean + 0.1 * batch_mean  # warning
        return x - batch_mean


# case: a smoothed loss
def train(model, loader, optimizer):
    smooth = 0.0
    for batch in loader:
        loss = model(batch).mean()
        loss.backward()
        optimizer.step()
        smooth = 0.98 * smooth + 0.02 * loss  # warning
    return smooth


# case: a recursive helper detaches the state
def repackage(state):
    if isinstance(state, torch.Tensor):
        return state.detach()
    return tuple(repackage(part) for part in state)

lstm = nn.LSTM(8, 8)
state = (torch.zeros(1, 4, 8), torch.zeros(1, 4, 8))
for _ in range(100):
    state = repackage(state)
    output, state = lstm(torch.randn(5, 4, 8), state)
    output.sum().backward()


# case: the state is detached in place
cell, hidden = nn.GRUCell(8, 8), torch.zeros(4, 8)
for _ in range(100):
    hidden = cell(torch.randn(4, 8), hidden)
    hidden.sum().backward()
    hidden.detach_()


# case: time steps build one graph
cell = nn.GRUCell(8, 8)
for _ in range(100):
    hidden = torch.zeros(4, 8)
    for token in torch.randn(20, 4, 8):
        hidden = cell(token, hidden)
    hidden.sum().backward()


# case: truncated backpropagation through time
cell, hidden = nn.GRUCell(8, 8), torch.zeros(4, 8)
for step in range(1000):
    hidden = cell(torch.randn(4, 8), hidden)
    if step % 20 == 19:
        hidden.sum().backward()
        hidden = hidden.detach()


# case: a statistic updated under no_grad
class Center(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))

    def forward(self, x):
        with torch.no_grad():
            self.mean = 0.9 * self.mean + 0.1 * x.mean(0)
        return x - self.mean


# case: a moving average through .data
def train(model, average, loader):
    for batch in loader:
        model(batch).mean().backward()
        for kept, param in zip(average.parameters(), model.parameters()):
            kept.data.mul_(0.99).add_(param.data, alpha=0.01)


# case: a stateful neuron whose caller resets it
class Neuron(nn.Module):
    def __init__(self):
        super().__init__()
        self.potential = 0.0

    def reset(self):
        self.potential = 0.0

    def forward(self, current):
        self.potential = 0.5 * self.potential + current
        return torch.sigmoid(self.potential)


# case: a sampler that is differentiated by its caller
def integrate(field, state, steps):
    for _ in range(steps):
        state = state + field(state) / steps
    return state


# case: an adversarial attack detaches each iterate
def attack(model, images, labels):
    for _ in range(10):
        images.requires_grad_(True)
        loss = nn.functional.cross_entropy(model(images), labels)
        (slope,) = torch.autograd.grad(loss, images)
        images = (images + 0.01 * slope.sign()).detach()
    return images


# case: a model keeps its hidden state through training
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(8, 8)
        self.hidden = torch.zeros(4, 8)

    def forward(self, x):
        self.hidden = self.cell(x, self.hidden)  # error
        return self.hidden

model = Tagger()
for _ in range(100):
    model(torch.randn(4, 8)).sum().backward(retain_graph=True)


# case: the model's state is reset before each batch
class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(8, 8)
        self.hidden = None

    def forward(self, x):
        self.hidden = self.cell(x, self.hidden)
        return self.hidden

model = Tagger()
for _ in range(100):
    model.hidden = None
    model(torch.randn(4, 8)).sum().backward()


# case: a decoder with teacher forcing
def train_pair(decoder, hidden, targets, optimizer):
    loss = 0
    for target in targets:
        output, hidden = decoder(target, hidden)
        loss += nn.functional.nll_loss(output, target)
    loss.backward()
    optimizer.step()
    return loss.item()


# case: gradient descent by hand
weight = torch.randn(8, requires_grad=True)
for _ in range(100):
    (torch.randn(4, 8) @ weight).pow(2).sum().backward()
    with torch.no_grad():
        weight -= 0.1 * weight.grad
        weight.grad.zero_()


# case: a buffer updated in place
class Center(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))

    def forward(self, x):
        batch_mean = x.mean(0)
        self.mean.mul_(0.9).add_(0.1 * batch_mean)  # warning
        return x - batch_mean


# case: a moving average of the weights
def train(model, loader, optimizer):
    shadow = {name: param.detach().clone() for name, param in model.named_parameters()}
    for batch in loader:
        model(batch).mean().backward()
        optimizer.step()
        for name, param in model.named_parameters():
            shadow[name] = 0.99 * shadow[name] + 0.01 * param  # warning
    return shadow


# case: a value that is detached for the log goes into a window with its graph
def minimize(closure, optimizer: torch.optim.Optimizer):
    window = torch.zeros(1)
    for step in range(1000):
        value, _ = closure()
        print(value.detach().item())
        window = torch.cat([window[-9:], value.unsqueeze(0)]).clone()  # warning
        optimizer.step()


# case: an option decides whether an inner loop is differentiated
class InnerOptimizer:
    def __init__(self, weights, options):
        self.weights = weights
        self.tracks = options.tracks

    def step(self, loss):
        (gradient,) = torch.autograd.grad(loss, self.weights, create_graph=self.tracks)
        self.weights = torch.tanh(self.weights - gradient)

def adapt(options, batches):
    inner = InnerOptimizer(nn.Parameter(torch.ones(8)), options)
    for batch in batches:
        inner.step((batch * inner.weights).sum())
    options.finish(inner)


# case: one chain under two names
model, hidden = nn.Linear(8, 8), torch.zeros(4, 8)
for _ in range(100):
    hidden = torch.tanh(model(torch.rand(4, 8)) + hidden)  # error
    output = hidden
    print(output.mean().item())


# case: neurons that a walk over the model resets
class Neuron(nn.Module):
    def __init__(self):
        super().__init__()
        self.potential = 0.0

    def reset(self):
        self.potential = 0.0

    def forward(self, x):
        self.potential = self.potential * 0.5 + x
        return self.potential.tanh()

net = nn.Sequential(nn.Linear(8, 8), Neuron())
for _ in range(100):
    net(torch.rand(4, 8)).mean().backward()
    for module in net.modules():
        if hasattr(module, "reset"):
            module.reset()


# case: the stages of one model, numbered
def refine(model: nn.Module, code, count):
    stages = []
    for _ in range(count):
        stages.append(model)
    for index, stage in enumerate(stages):
        code = stage(code)
    return code.mean().item()


# case: a second name for a state that is reset every few steps
def run(steps):
    model, hidden = torch.nn.Linear(8, 8), torch.zeros(4, 8)
    for step in range(steps):
        out = model(torch.randn(4, 8))
        hidden = torch.tanh(out + hidden)
        out = hidden
        print(out.sum().item())
        if step % 4 == 3:
            hidden = torch.zeros_like(hidden)


run(100)


# case: a running mean that only training updates, in eval mode
class Tracker(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("running", torch.zeros(8))

    def forward(self, x):
        if self.training:
            self.running = 0.9 * self.running + 0.1 * x.mean(dim=0)
        return x


model, tracker = torch.nn.Linear(8, 8), Tracker()
tracker.eval()
for step in range(100):
    tracker(model(torch.randn(4, 8)))
