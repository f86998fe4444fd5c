"""Functions as they were at start-up. A test of the program may mock them, and count their calls."""

import gc
import json
import os
import time

open_file = open
collect = gc.collect
dumps = json.dumps
getpid = os.getpid
monotonic = time.monotonic
sleep = time.sleep
stat = os.stat
thread_time = time.thread_time
