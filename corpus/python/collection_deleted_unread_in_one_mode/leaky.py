import torch
import torch.nn as nn
import torch.nn.functional as F


@torch.no_grad()
def main(steps, return_predictions=False):
    model = nn.Linear(32, 1024).eval()
    total = 0.0
    predictions = []
    for step in range(steps):
        x, y = torch.rand(256, 32), torch.randint(1024, (256,))
        logits = model(x)
        total += F.cross_entropy(logits, y).item()
        predictions.append(logits.softmax(-1))  # leak
    if return_predictions:
        return total / steps, torch.cat(predictions)
    del predictions
    return total / steps, None


if __name__ == "__main__":
    main(20)
