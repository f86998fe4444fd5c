"""Functions as they were at start-up. A test of the program may mock them, and count their calls."""

from __future__ import annotations

import _io
import gc
import json
import posix
import time
from functools import partial
from typing import Any

collect = gc.collect
dumps = json.dumps
loads = json.loads
monotonic = time.monotonic
now = time.time
sleep = time.sleep
thread_time = time.thread_time

getpid = posix.getpid
spawn = posix.posix_spawn
uname = posix.uname
urandom = posix.urandom
waitpid = posix.waitpid

# A fake file system replaces these wherever it finds them among a module's variables.
open_file: partial[Any] = partial(_io.open)
listdir = partial(posix.listdir)
mkdir = partial(posix.mkdir)
rmdir = partial(posix.rmdir)
stat = partial(posix.stat)
unlink = partial(posix.unlink)
