"""Functions as they were at start-up. A test of the program may mock them, and count their calls."""

import gc
import json
import time

open_file = open
collect = gc.collect
dumps = json.dumps
monotonic = time.monotonic
sleep = time.sleep
thread_time = time.thread_time
