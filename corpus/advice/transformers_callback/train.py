import tempfile

import torch
from torch import nn
from transformers import Trainer, TrainerCallback, TrainingArguments


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(1024, 128), nn.Linear(128, 2)

    def forward(self, input_ids, labels):
        return {"loss": nn.functional.cross_entropy(self.head(self.embed(input_ids).mean(1)), labels)}


class Drift(TrainerCallback):
    snapshots = {}

    def on_step_end(self, args, state, control, model=None, **kwargs):
        weights = {name: value.clone() for name, value in model.state_dict().items()}
        earlier = self.snapshots.get(state.global_step - 1)
        if earlier is not None:
            self.drift = sum((weights[name] - earlier[name]).norm().item() for name in weights)
        type(self).snapshots[state.global_step] = weights


rows = [{"input_ids": torch.randint(1024, (16,)), "labels": i % 2} for i in range(256)]
with tempfile.TemporaryDirectory() as folder:
    args = TrainingArguments(folder, max_steps=30, save_strategy="no", use_cpu=True, report_to=[],
                             disable_tqdm=True, dataloader_pin_memory=False)
    Trainer(Tagger(), args, train_dataset=rows, callbacks=[Drift]).train()
