import torch
from torch import nn


def main(steps):
    model = nn.Sequential(nn.Linear(16, 16), nn.Tanh())
    kept = []
    for step in range(steps):
        x = torch.rand(256, 16)
        loss = model(x).mean()
        row = {
            "m0": step, "m1": step, "m2": step, "m3": step, "m4": step, "m5": step,
            "m6": step, "m7": step, "m8": step, "m9": step, "m10": step, "m11": step,
            "m12": step, "m13": step, "m14": step, "m15": step, "m16": step, "m17": step,
            "m18": step, "m19": step, "m20": step, "m21": step, "m22": step, "m23": step,
            "m24": step, "m25": step, "m26": step, "m27": step, "m28": step, "m29": step,
            "m30": step, "m31": step, "m32": step, "m33": step, "m34": step, "m35": step,
            "loss": loss.item(),
        }
        kept.append(row)
    print(len(kept))


if __name__ == "__main__":
    main(20)
