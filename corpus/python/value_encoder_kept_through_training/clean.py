import torch
import torch.nn as nn
import torch.nn.functional as F


def load_backbone():
    return nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 128)).eval()


def main(steps):
    images, labels = torch.rand(256, 512), torch.randint(10, (256,))
    backbone = load_backbone()
    with torch.no_grad():
        features = backbone(images)
    del backbone

    classifier = nn.Linear(128, 10)
    opt = torch.optim.AdamW(classifier.parameters(), lr=1e-3)
    for step in range(steps):
        batch = torch.randint(len(features), (32,))
        loss = F.cross_entropy(classifier(features[batch]), labels[batch])
        opt.zero_grad()
        loss.backward()
        opt.step()
    return classifier


if __name__ == "__main__":
    main(20)
