import weakref

import torch
from torch import nn


# case: a bound method on a child of each new model
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.body.register_forward_pre_hook(self.count)  # warning

    def count(self, module, args):
        self.calls = 1

for _ in range(100):
    Net().body(torch.randn(4, 512))


# case: a post-accumulate hook holds each new trainer
class Trainer:
    def __init__(self):
        self.model = nn.Linear(512, 512)
        for param in self.model.parameters():
            param.register_post_accumulate_grad_hook(self.update)  # error

    def update(self, param):
        param.data -= 0.1 * param.grad

for _ in range(100):
    Trainer().model(torch.randn(4, 512)).sum().backward()


# case: a reducer hooks the accumulator nodes that it keeps
class Reducer:
    def __init__(self, model):
        self.nodes = []
        for param in model.parameters():
            node = param.expand_as(param).grad_fn.next_functions[0][0]
            node.register_hook(lambda *grads: self.reduce())  # warning
            self.nodes.append(node)

    def reduce(self):
        self.ready = True


# case: one model for the whole job
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.body.register_forward_pre_hook(self.count)

    def count(self, module, args):
        self.calls = 1

model = Net()
for _ in range(100):
    model.body(torch.randn(4, 512)).sum().backward()


# case: the hook reaches its owner weakly
class Trainer:
    def __init__(self):
        self.model = nn.Linear(512, 512)
        owner = weakref.ref(self)
        for param in self.model.parameters():
            param.register_post_accumulate_grad_hook(lambda param: owner().update(param))

    def update(self, param):
        param.data -= 0.1 * param.grad

for _ in range(100):
    Trainer().model(torch.randn(4, 512)).sum().backward()


# case: the hook is a static method
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.body.register_forward_hook(self.check)

    @staticmethod
    def check(module, args, output):
        assert output.isfinite().all()

for _ in range(100):
    Net().body(torch.randn(4, 512))


# case: the handles are removed on teardown
class Updater:
    def __init__(self, model):
        self.model = model
        self.handles = [param.register_post_accumulate_grad_hook(self.update) for param in model.parameters()]

    def update(self, param):
        param.data -= 0.1 * param.grad

    def close(self):
        for handle in self.handles:
            handle.remove()


# case: a library's model hooks its own child
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(512, 512)
        self.body.register_forward_hook(self.measure)

    def measure(self, module, args, output):
        self.shape = output.shape


# case: a helper calls back the method that registers the hook
def prepare(probe):
    probe.attach()

class Probe(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(512, 512)
        prepare(self)

    def attach(self):
        self.layer.register_forward_hook(self.check)  # warning

    def check(self, module, inputs, output):
        assert output.shape[1] == 512

def score():
    return Probe().layer(torch.rand(4, 512)).mean().item()

def main():
    for _ in range(100):
        score()

main()
