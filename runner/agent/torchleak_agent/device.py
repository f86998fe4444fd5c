"""What the agent knows of the GPU: torch's own figures, and the records of the CUPTI library."""

from __future__ import annotations

import contextlib
import ctypes
import os
import weakref
from typing import Any

from .plan import Plan
from .trace import Trace

INJECTION = "CUDA_INJECTION64_PATH"


def uses_cuda(torch: Any) -> bool:
    """What `torch.cuda.is_initialized` says, unless a test has mocked it."""
    return bool(torch.cuda._initialized and not torch.cuda._is_in_bad_fork())


def has_context() -> bool:
    """An extension can use a GPU without torch. Asking starts neither the driver nor a context."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    count, flags, is_active = ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    return driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and any(
        driver.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(is_active)) == 0
        and is_active.value
        for device in range(count.value)
    )


class Device:
    def __init__(self, torch: Any, plan: Plan, trace: Trace) -> None:
        self._torch = torch
        self._cuda = torch.cuda
        self._plan = plan
        self._trace = trace
        self._is_used = False
        self._is_forked_from_user = False
        self._had_started_at_fork = False
        self._has_heard = False
        self._problems: set[str] = set()
        self.captures: dict[int, weakref.ref[object]] = {}
        # With a kernel or a range for a step, the library writes a trace of its own.
        follows = plan.cuda_library and not plan.has_gpu_step
        self._library = ctypes.CDLL(plan.cuda_library) if follows else None
        if self._library is not None:
            self._library.torchleak_cuda_sample.argtypes = (ctypes.c_uint64, ctypes.c_uint64)
            self._library.torchleak_cuda_sample.restype = ctypes.c_char_p
            self._library.torchleak_cuda_finish.restype = ctypes.c_char_p
            self._library.torchleak_cuda_direct_bytes.restype = ctypes.c_uint64
            self._library.torchleak_cuda_direct_count.restype = ctypes.c_uint64
            self._library.torchleak_cuda_follow()

    def before_fork(self) -> None:
        """The child could not ask: another thread may hold the driver's locks as it is made."""
        self._had_started_at_fork = self._is_forked_from_user or self.has_started()

    def after_fork(self) -> None:
        """CUDA cannot be used again in the child of a process that has used it."""
        self._is_forked_from_user = self._had_started_at_fork
        self._has_heard = False
        self._problems.clear()

    def begin_capture(self, graph: object) -> None:
        self.captures[id(graph)] = weakref.ref(graph)

    def end_capture(self, graph: object) -> None:
        self.captures.pop(id(graph), None)

    def is_capturing(self) -> bool:
        """While calls are made into a CUDA graph, reading a tensor or freeing an old graph would spoil it."""
        if self.captures and any(graph() is not None for graph in list(self.captures.values())):
            return True
        # An extension can capture too. That shows only on its own thread.
        test = getattr(self._cuda, "is_current_stream_capturing", None)
        return bool(test and uses_cuda(self._torch) and test())

    def report(self, problem: str) -> None:
        if problem not in self._problems:
            self._problems.add(problem)
            self._trace.write("gpu_problem", message=problem)

    def figures(self) -> dict[str, Any]:
        """For a sample: the allocator's totals, and its figures for each device that it has memory on."""
        if not uses_cuda(self._torch):
            return {}
        backend = getattr(self._cuda, "get_allocator_backend", lambda: "native")()
        rows = []
        # An allocator that the program plugged in keeps no figures.
        with contextlib.suppress(RuntimeError):
            for device in range(self._cuda.device_count()):
                figures = self._cuda.memory_stats_as_nested_dict(device)
                sizes = [figures[name]["all"]["current"] for name in ("allocated_bytes", "reserved_bytes")]
                if any(sizes):
                    rows.append([device, *sizes])
        totals = {"allocated": sum(row[1] for row in rows), "reserved": sum(row[2] for row in rows)}
        return {"allocator": {"backend": backend, **totals, "devices": rows}}

    def pinned_bytes(self) -> int:
        """By torch's own count, which it has since 2.7."""
        figures = getattr(self._cuda, "host_memory_stats", None) if uses_cuda(self._torch) else None
        return int(figures().get("allocated_bytes.current", 0)) if figures else 0

    def direct_figures(self) -> dict[str, int]:
        """The bytes, and the blocks and handles, from outside torch's device allocator.

        Python's objects can own these too, as pinned tensors and an extension's do.
        """
        library = self._library
        return {
            "direct": library.torchleak_cuda_direct_bytes() if library else 0,
            "resources": library.torchleak_cuda_direct_count() if library else 0,
        }

    def after_sample(self, clock: int, step: int) -> None:
        self._take(self._library.torchleak_cuda_sample(clock, step) if self._library else b"")

    def finish(self) -> None:
        self._take(self._library.torchleak_cuda_finish() if self._library else b"")

    def _take(self, lines: bytes) -> None:
        if lines:
            self._has_heard = True
            self._trace.append_lines(lines)
        if self._is_used or self._is_forked_from_user or not self.has_started():
            return
        self._is_used = True
        self._trace.write("device", name="cuda")
        if not self._has_heard and not self._plan.has_gpu_step:
            self.report(self._why_unheard())

    def has_started(self) -> bool:
        return self._is_used or uses_cuda(self._torch) or has_context()

    def _why_unheard(self) -> str:
        if self._plan.why_no_cupti:
            return self._plan.why_no_cupti
        if (other := os.environ.get(INJECTION, "")) != self._plan.cuda_library:
            return f"another tool has taken {INJECTION}, for {other}" if other else f"{INJECTION} was unset"
        return "the driver did not load torchleak's CUDA library"
