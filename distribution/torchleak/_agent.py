"""Makes the runner's agent a part of this package. `torchleak run` may have its own copy in the process."""

from __future__ import annotations

import importlib
import sys
import types
from typing import TYPE_CHECKING

from ._errors import Error
from ._installation import find_prefix

PREFIX = find_prefix()
# Python then looks for this module's submodules there.
__path__ = [str(PREFIX / "libexec/torchleak/agent/torchleak_agent")]


def load(name: str) -> types.ModuleType:
    return importlib.import_module(f"{__name__}.{name}")


if sys.implementation.name != "cpython" or sys.platform != "linux":
    raise Error(f"measuring needs CPython on Linux, and this is {sys.implementation.name} on {sys.platform}")

if TYPE_CHECKING:
    from torchleak_agent import device, frame_layout, guard, trace, unmocked
    from torchleak_agent.attached import attachment, leftovers, overview, recording, release, survey
    from torchleak_agent.heap import chains, notebook
else:
    device, frame_layout, guard = map(load, ["device", "frame_layout", "guard"])
    trace, unmocked, chains, notebook = map(load, ["trace", "unmocked", "heap.chains", "heap.notebook"])
    attachment, leftovers, overview = map(
        load, ["attached.attachment", "attached.leftovers", "attached.overview"]
    )
    recording, release, survey = map(load, ["attached.recording", "attached.release", "attached.survey"])

__all__ = [
    "PREFIX",
    "attachment",
    "chains",
    "device",
    "frame_layout",
    "guard",
    "leftovers",
    "notebook",
    "overview",
    "recording",
    "release",
    "survey",
    "trace",
    "unmocked",
]
