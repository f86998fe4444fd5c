"""A Lightning module that keeps a side metric of every step."""

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(64, 512), nn.ReLU(), nn.Linear(512, 1000))
        self.entropies = []

    def training_step(self, batch):
        inputs, labels = batch
        logits = self.net(inputs)
        self.entropies.append(-(logits.softmax(1) * logits.log_softmax(1)).sum(1).mean())
        return nn.functional.cross_entropy(logits, labels)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


data = TensorDataset(torch.randn(8192, 64), torch.randint(1000, (8192,)))
trainer = lightning.Trainer(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
trainer.fit(Classifier(), DataLoader(data, batch_size=256, num_workers=2))
