import gc

import torch
import torch.nn as nn


def free_memory():
    gc.collect()
    torch.cuda.empty_cache()


@torch.no_grad()
def main(steps):
    text_encoder = nn.Sequential(nn.Embedding(4096, 256), nn.Linear(256, 256))
    condition = text_encoder(torch.randint(4096, (8, 16))).mean(1)
    del text_encoder
    free_memory()

    denoiser = nn.Sequential(nn.Linear(256, 256), nn.SiLU(), nn.Linear(256, 256))
    latents = torch.randn(8, 256)
    for step in range(steps):
        latents = latents - 0.1 * denoiser(latents + condition)
    return latents


if __name__ == "__main__":
    main(20)
