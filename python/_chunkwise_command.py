"""Starts the `chunkwise` command. It lies outside the package, so that NumPy is not imported."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these signals, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "chunkwise", "bin", "chunkwise")
    os.execv(program, [program, *sys.argv[1:]])
