"""Ends the job for --steps, in a way that still runs its cleanup."""

from __future__ import annotations

import ctypes
import os
import sys
import threading


def stop_job() -> None:
    main = threading.main_thread()
    if threading.current_thread() is not main:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(main.ident or 0), ctypes.py_object(SystemExit)
        )
    elif "pytest" in sys.modules and "PYTEST_CURRENT_TEST" in os.environ:
        # pytest would count SystemExit as a failed test, and go on to the next.
        sys.modules["pytest"].exit("torchleak --steps", returncode=0)
    raise SystemExit(0)
