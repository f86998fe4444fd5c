"""Python imports this at start-up, because `torchleak run` puts its folder first on PYTHONPATH."""

import importlib
import os
import sys


def run_the_hidden_one() -> None:
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


def start() -> None:
    plan = os.environ.get("TORCHLEAK_PLAN", "")
    # A helper script may run on an interpreter too old for the agent.
    is_wanted = os.path.exists(plan) and sys.hexversion >= 0x03090000
    agent = importlib.import_module("torchleak_agent.startup") if is_wanted else None
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    try:
        run_the_hidden_one()
    finally:
        if agent is not None:
            agent.start(plan)


start()
