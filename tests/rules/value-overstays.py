import torch
from torch import nn
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification


def fit(model, features):
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(100):
        model(features).sum().backward()
        optimizer.step()


# case: the output of a language model lives through the next step
def train(path, loader):
    model = AutoModelForCausalLM.from_pretrained(path)
    for batch in loader:
        outputs = model(**batch)  # warning, unsafe fix
        loss = outputs.loss
        loss.backward()


# case: the statement of the backward pass reads the output
def train(path, loader):
    model = AutoModelForCausalLM.from_pretrained(path)
    for batch in loader:
        outputs = model(**batch)  # warning, manual fix
        outputs.loss.backward()


# case: a metric needs the logits after the backward pass
def train(path, loader):
    model = AutoModelForCausalLM.from_pretrained(path)
    for batch in loader:
        outputs = model(**batch)  # note
        outputs.loss.backward()
        print(outputs.logits.argmax(-1))


# case: the logits and a shifted copy, of a model with adapters
from peft import get_peft_model


def train(path, config, loader):
    model = get_peft_model(AutoModelForCausalLM.from_pretrained(path), config)
    for tokens in loader:
        logits = model(tokens).logits  # warning
        shifted = logits[:, :-1].contiguous()
        loss = nn.functional.cross_entropy(shifted.flatten(0, 1), tokens[:, 1:].flatten())
        loss.backward()


# case: a pretrained encoder stays on the device through training
def main(path, tokens):
    encoder = AutoModel.from_pretrained(path).cuda()  # warning, unsafe fix
    with torch.no_grad():
        features = encoder(tokens).last_hidden_state
    fit(nn.Linear(8, 2), features)


# case: an idle model of unknown size
def main():
    encoder = nn.Linear(8, 8)  # note
    with torch.no_grad():
        features = encoder(torch.randn(4, 8))
    fit(nn.Linear(8, 2), features)


# case: the previous model stays while the next is loaded
def compare(paths, tokens):
    for path in paths:
        model = AutoModel.from_pretrained(path)  # note
        with torch.no_grad():
            print(model(tokens).last_hidden_state.norm().item())


# case: the output is deleted in each step
def train(path, loader):
    model = AutoModelForCausalLM.from_pretrained(path)
    for batch in loader:
        outputs = model(**batch)
        outputs.loss.backward()
        del outputs


# case: only the loss is kept
def train(path, loader):
    model = AutoModelForCausalLM.from_pretrained(path)
    for batch in loader:
        loss = model(**batch).loss
        loss.backward()


# case: a step is a function of its own
def step(model, batch):
    outputs = model(**batch)
    outputs.loss.backward()


def train(path, loader):
    model = AutoModelForCausalLM.from_pretrained(path)
    for batch in loader:
        step(model, batch)


# case: a classifier's output is small
def train(path, loader):
    model = AutoModelForSequenceClassification.from_pretrained(path)
    for batch in loader:
        outputs = model(**batch)
        outputs.loss.backward()


# case: the encoder is used again after training
def main(path, tokens):
    encoder = AutoModel.from_pretrained(path).cuda()
    with torch.no_grad():
        features = encoder(tokens).last_hidden_state
    fit(nn.Linear(8, 2), features)
    return encoder


# case: the encoder has gone back to the host
def main(path, tokens):
    encoder = AutoModel.from_pretrained(path).cuda()
    with torch.no_grad():
        features = encoder(tokens).last_hidden_state
    encoder.cpu()
    fit(nn.Linear(8, 2), features)


# case: a layer of the encoder is trained
def main(path, tokens):
    encoder = AutoModel.from_pretrained(path).cuda()
    with torch.no_grad():
        features = encoder(tokens).last_hidden_state
    fit(nn.Sequential(encoder.pooler, nn.Linear(8, 2)), features)
