"""The parts of a statement and of its place that go into a fingerprint."""

import torch

model = torch.nn.Linear(8, 8)
first, second, größen, table = [], [], [], {}
for step in range(1000):
    first.append(model(torch.randn(4, 8) * 1E-3 + 0x10 + 1_000 + .5))
    second.append(  # A comment, and a trailing comma.
        model(torch.randn(len(rb'a\'#' "B"), len(f"{step:>8}"))),
    )
    größen.append(model(torch.randn(4, 8))); print(step)
    if step % 2: table[step] = \
        model(torch.randn(4, 8))


class Outer:
    class Inner:
        async def serve(self, requests):
            answers = []

            def answer():
                answers.append(model(torch.randn(4, 8)))

            for _ in range(1000):
                answer()


def twice():
    kept = []
    for _ in range(1000):
        kept.append(model(torch.randn(4, 8)))
    print(len(kept))
    kept = []
    for _ in range(1000):
        kept.append(model(torch.randn(4, 8)))
    print(len(kept))
