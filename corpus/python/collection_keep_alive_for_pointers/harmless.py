import ctypes

import torch


def gather_transposed(matrices):
    out = torch.empty(len(matrices), 256, 256)
    # The copies must outlive their addresses.
    keep_alive = []
    addresses = []
    for matrix in matrices:
        dense = matrix.t().contiguous()
        keep_alive.append(dense)
        addresses.append(dense.data_ptr())
    for row, address in zip(out, addresses):
        ctypes.memmove(row.data_ptr(), address, row.numel() * row.element_size())
    return out


def main(steps):
    total = 0.0
    for step in range(steps):
        matrices = [torch.rand(256, 256) for _ in range(4)]
        total += gather_transposed(matrices).mean().item()
    return total


if __name__ == "__main__":
    main(20)
