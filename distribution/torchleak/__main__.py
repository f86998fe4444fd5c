"""Replaces this process with the torchleak that was installed with the package."""

import os
import signal
import sys

from ._errors import Error
from ._installation import find_prefix


def main() -> None:
    try:
        program = find_prefix() / "bin/torchleak"
    except Error as error:
        print(f"torchleak: {error}", file=sys.stderr)
        sys.exit(2)
    # Python ignores these, and the program and its commands would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
