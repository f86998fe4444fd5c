import os
import tempfile

import torch


def write_shards(folder, count):
    paths = [os.path.join(folder, f"model-{index:05}.pt") for index in range(count)]
    for index, path in enumerate(paths):
        torch.save({f"layers.{index}.weight": torch.randn(1024, 512)}, path)
    return paths


def main(steps):
    norms = {}
    with tempfile.TemporaryDirectory() as folder:
        for path in write_shards(folder, steps):
            shard = torch.load(path, map_location="cpu")
            for name in shard:
                norms[name] = shard[name].norm().item()
            del shard
    return norms


if __name__ == "__main__":
    main(20)
