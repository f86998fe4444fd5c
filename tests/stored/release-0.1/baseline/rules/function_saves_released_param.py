import torch

class Project(torch.autograd.Function):
    @staticmethod
    def forward(ctx, value, weight):
        ctx.save_for_backward(weight.t())
        return value @ weight.t()

    @staticmethod
    def backward(ctx, grad):
        return grad @ ctx.saved_tensors[0].t(), None

class Offloaded(torch.nn.Linear):
    def forward(self, value):
        result = Project.apply(value, self.weight)
        self.weight.data = torch.empty(0)  # A hook fetches it again for backward.
        return result
