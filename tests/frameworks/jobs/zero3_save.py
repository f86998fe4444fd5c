"""Trains with ZeRO-3 on CPU, and saves the 16-bit model after every step."""

import tempfile

import deepspeed
import torch
from torch import nn

CONFIG = {
    "train_micro_batch_size_per_gpu": 4,
    "bf16": {"enabled": True},
    "zero_optimization": {
        "stage": 3,
        "stage3_gather_16bit_weights_on_model_save": True,
        "reduce_bucket_size": 1_000_000,
        "stage3_prefetch_bucket_size": 1_000_000,
    },
}

model = nn.Sequential(*[nn.Linear(512, 512) for _ in range(8)])
optimizer = torch.optim.AdamW(model.parameters())
engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=CONFIG)
with tempfile.TemporaryDirectory() as folder:
    for _ in range(20):
        loss = engine(torch.randn(4, 512, dtype=torch.bfloat16)).float().pow(2).mean()
        engine.backward(loss)
        engine.step()
        engine.save_16bit_model(folder)
