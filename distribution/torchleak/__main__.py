"""Replaces this process with the torchleak that was installed with the package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # In every scheme that pip has, the prefix is above the package.
    for prefix in Path(__file__).absolute().parents:
        program = prefix / "bin/torchleak"
        if program.is_file() and (prefix / "libexec/torchleak").is_dir():
            # Python ignores these, and the program and its commands would inherit that.
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            os.execv(program, [str(program), *sys.argv[1:]])
    print(f"torchleak: no bin/torchleak in any folder above {__file__}; install it again", file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
