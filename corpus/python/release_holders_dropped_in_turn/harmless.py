import gc

import torch
import torch.nn as nn


def main(steps):
    x = torch.rand(16, 512)
    errors = []
    for trial in range(steps):
        model = nn.Linear(512, 512)
        opt = torch.optim.Adam(model.parameters(), lr=1e-3 / (trial + 1))
        loss = (model(x) - x).pow(2).mean()
        loss.backward()
        opt.step()
        with torch.no_grad():
            errors.append((model(x) - x).abs().mean().item())
        del model
        opt = None
        del loss
        gc.collect()
        torch.cuda.empty_cache()
    return errors


if __name__ == "__main__":
    main(20)
