import torch
from torch import nn

model = nn.Linear(8, 8)


# case: nothing reads the list
@torch.no_grad()
def evaluate():
    outputs = []
    for _ in range(10):
        output = model(torch.randn(4, 8))
        outputs.append(output.cpu())  # warning
    return output


# case: a script's list
outputs = []
for step in range(10):
    output = model(torch.randn(4, 8))
    output.sum().backward()
    outputs.append((step, output.detach()))  # warning, unsafe fix


# case: only the last entry is read
@torch.no_grad()
def evaluate():
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))  # warning
    return outputs[-1]


# case: each entry is computed from the one before
@torch.no_grad()
def sample():
    states = [torch.randn(4, 8)]
    for _ in range(10):
        states.append(model(states[-1]))  # warning, manual fix
    return states[-1]


# case: only the length is read
@torch.no_grad()
def evaluate():
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))  # warning, manual fix
    return len(outputs)


# case: one mode deletes the list unread
@torch.no_grad()
def encode(encoder, prompts, device, returns):
    embeddings = []
    for prompt in prompts:
        embedding = encoder(prompt)
        if returns:
            embedding = embedding.to(device)
        embeddings.append(embedding)  # warning
    if not returns:
        del embeddings
        return None
    return embeddings


# case: the other mode returns first
@torch.no_grad()
def evaluate(returns):
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))  # warning
    if returns:
        return torch.cat(outputs)
    del outputs
    return None


# case: only one mode reads the list
@torch.no_grad()
def evaluate(path):
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))  # note
    if path:
        torch.save(outputs, path)


# case: the mode guards the addition too
@torch.no_grad()
def evaluate(returns):
    outputs = []
    for _ in range(10):
        output = model(torch.randn(4, 8))
        if not returns:
            continue
        outputs.append(output)
    if not returns:
        del outputs
        return None
    return outputs


# case: the list is read and then deleted
@torch.no_grad()
def evaluate(verbose):
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))
    joined = torch.cat(outputs)
    if verbose:
        del outputs
    return joined


# case: a closure reads the list
@torch.no_grad()
def evaluate():
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))
    return lambda: outputs


# case: an assertion reads the list
@torch.no_grad()
def evaluate():
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))
    assert torch.cat(outputs).isfinite().all()


# case: the locals are returned
@torch.no_grad()
def evaluate():
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))
    return locals()


# case: scalars are too small to matter
@torch.no_grad()
def evaluate():
    losses = []
    for _ in range(10):
        losses.append(model(torch.randn(4, 8)).mean())


# case: a list takes up memory on purpose
def reserve(count):
    blocks = []
    for _ in range(count):
        blocks.append(torch.empty(1024, 1024))


# case: labels are too small to matter
@torch.no_grad()
def evaluate(loader):
    seen = []
    for batch, labels in loader:
        model(batch)
        seen.append(labels.detach().clone())


# case: the length and the last entry are read
@torch.no_grad()
def main():
    outputs = []
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))  # warning, manual fix
    print(len(outputs), outputs[-1].shape)


# case: a helper reads the last entry for the addition
@torch.no_grad()
def main():
    states = [torch.randn(4, 8)]

    def step():
        return model(states[-1])

    for _ in range(10):
        states.append(step())  # warning, manual fix
    return states[-1]


# case: the last entry is the oldest
@torch.no_grad()
def main():
    outputs = []
    for _ in range(10):
        outputs.insert(0, model(torch.randn(4, 8)))  # warning, manual fix
    return outputs[-1]


# case: a cell displays the list
outputs = []
with torch.no_grad():
    for _ in range(10):
        outputs.append(model(torch.randn(4, 8)))
# %%
outputs
