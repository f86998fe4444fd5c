import gc

import torch
import torch.nn as nn


def main(steps):
    x, y = torch.rand(32, 512), torch.rand(32, 512)
    trials = []
    for seed in range(steps):
        torch.manual_seed(seed)
        model = nn.Linear(512, 512)
        with torch.no_grad():
            error = (model(x) - y).abs().mean().item()
        trials.append({"seed": seed, "error": error})
        model = None
        gc.collect()
        torch.cuda.empty_cache()
    best = min(trials, key=lambda trial: trial["error"])
    return best["seed"]


if __name__ == "__main__":
    main(20)
