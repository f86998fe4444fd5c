"""Ends the job for --steps, in a way that still runs its cleanup."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import sys
import threading
import types
from typing import Any

from .. import ownership, unmocked

TRAINING_CALL = re.compile(rb"\.(backward|fit|train)\(")


def running_tests() -> tuple[Any, Any]:
    """pytest's session and unittest's result, if the main thread is inside one of their tests."""
    session = result = None
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame is not None:
        place = frame.f_globals.get("__name__"), frame.f_code.co_name
        if place == ("_pytest.main", "pytest_runtestloop"):
            session = frame.f_locals.get("session")
        elif place == ("unittest.suite", "run"):
            result = frame.f_locals.get("result")
        frame = frame.f_back
    return session, result


def has_failed_test() -> bool:
    session, result = running_tests()
    return bool(
        session.testsfailed if session is not None else result is not None and not result.wasSuccessful()
    )


def own_code_trains(folders: list[tuple[str, ownership.Owner]]) -> bool:
    files = [
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if type(module) is types.ModuleType
    ]
    for path in files:
        if type(path) is str and path.endswith(".py") and ownership.is_own(path, folders):
            with contextlib.suppress(OSError), unmocked.open_file(path, "rb") as file:
                if TRAINING_CALL.search(file.read()):
                    return True
    with unmocked.open_file("/proc/self/cmdline", "rb") as command:
        return bool(TRAINING_CALL.search(command.read()))


def stop_job() -> None:
    session, result = running_tests()
    # Both would count SystemExit as a failed test, and go on to the next.
    if result is not None:
        result.stop()
    main = threading.main_thread()
    if threading.get_ident() != main.ident:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(main.ident or 0), ctypes.py_object(SystemExit)
        )
    elif "pytest" in sys.modules and "PYTEST_CURRENT_TEST" in os.environ:
        has_failed = session is not None and session.testsfailed > 0
        sys.modules["pytest"].exit("torchleak --steps", returncode=int(has_failed))
    raise SystemExit(0)
