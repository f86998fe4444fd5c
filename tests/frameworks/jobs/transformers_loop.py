"""A correct Trainer run on batches of varying length, with evaluation in between."""

import random
import tempfile

import torch
import transformers


def collate(rows):
    tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    return {"input_ids": tokens, "labels": tokens}


data = [torch.randint(1000, (random.randrange(8, 128),)) for _ in range(160)]
model = transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=1000, n_embd=64, n_layer=2, n_head=2))
with tempfile.TemporaryDirectory() as folder:
    arguments = transformers.TrainingArguments(
        folder, num_train_epochs=1, per_device_train_batch_size=4, eval_strategy="steps", eval_steps=15
    )
    transformers.Trainer(model, arguments, collate, train_dataset=data, eval_dataset=data[:32]).train()
