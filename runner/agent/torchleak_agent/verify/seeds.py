"""Gives the generators that the program has not seeded the same numbers in each run that is compared."""

from __future__ import annotations

import contextlib
import itertools
import os
import random
import zlib
from typing import Any

from .. import unmocked
from ..plan import Plan
from ..trace import launcher_rank


def state_of(numpy_random: Any) -> str:
    return repr(numpy_random.get_state(legacy=False))


class Seeds:
    """A process gets its seed as it imports torch. What the program seeded before then is left alone."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._seed: int | None = None
        self._python_state = random.getstate()
        self._numpy_random: Any = None
        self._numpy_state = ""

    def after_fork(self) -> None:
        """Python seeds `random` anew in a child."""
        self._python_state = random.getstate()

    def after_numpy(self, numpy_random: Any) -> None:
        self._numpy_random, self._numpy_state = numpy_random, state_of(numpy_random)
        self._seed_numpy()

    def after_torch(self, torch: Any) -> None:
        self._seed = self._claim_seed()
        torch.manual_seed(self._seed)
        if random.getstate() == self._python_state:
            random.seed(self._seed)
        self._seed_numpy()

    def _seed_numpy(self) -> None:
        generator = self._numpy_random
        if self._seed is not None and generator is not None and state_of(generator) == self._numpy_state:
            generator.seed(self._seed)

    def _claim_seed(self) -> int:
        """Each process has its own."""
        for ordinal in itertools.count():
            name = f"seed-{launcher_rank()}-{ordinal}"
            with (
                contextlib.suppress(FileExistsError),
                unmocked.open_file(os.path.join(self._plan.scratch_folder, name), "x"),
            ):
                break
        return zlib.crc32(name.encode(), self._plan.seed)
