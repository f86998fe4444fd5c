"""Reads what a program wrote to a pseudo-terminal."""

import contextlib
import os


def read_to_the_end(reader, terminal):
    """Closes both ends. One read is not enough: output can arrive after its writer has exited."""
    os.close(terminal)
    output = b""
    # Linux reports the end of a terminal's output as an error.
    with contextlib.suppress(OSError):
        while chunk := os.read(reader, 4096):
            output += chunk
    os.close(reader)
    return output
