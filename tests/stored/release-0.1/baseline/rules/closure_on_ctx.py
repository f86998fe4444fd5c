import torch

class Notify(torch.autograd.Function):
    @staticmethod
    def forward(ctx, callback, value):
        ctx.callback = callback
        return value.clone()

    @staticmethod
    def backward(ctx, grad):
        ctx.callback()
        return None, grad

def watch(layer, args, output):
    return Notify.apply(lambda: print(output.shape), output)

model = torch.nn.Linear(16, 16)
model.register_forward_hook(watch)
for step in range(100):
    loss = model(torch.randn(64, 16)).sum()
    loss.backward()
