"""The probe that is loaded into a running process. See runner/late_probe."""

from __future__ import annotations

from ctypes import POINTER, c_bool, c_size_t, c_uint64

from ..probe import Block, Probe

# Other threads may allocate between the count and the copy.
SPARE_BLOCKS = 1024


class LateProbe(Probe):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path
        self.attach = self.function("attach", None)
        self.detach = self.function("detach", None)
        self.restart = self.function("restart", None)
        self.adopt = self.function("adopt", None, c_uint64, c_size_t, c_bool)
        self._copy_tensors = self.function("copy_tensors", c_size_t, POINTER(Block), c_size_t)

    def tensors(self) -> list[Block]:
        """The live ones. Those from before the probe have the serial number 0."""
        copies = (Block * (self._copy_tensors(None, 0) + SPARE_BLOCKS))()
        return list(copies[: self._copy_tensors(copies, len(copies))])
