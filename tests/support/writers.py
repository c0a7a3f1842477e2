"""Processes that write to one store at the same moment."""

import contextlib
import subprocess
import sys

_START = """\
import sys
import chunkwise as cw
path, me, count = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
print(flush=True)
sys.stdin.readline()
"""


def run_together(code, path, count=3):
    """Run `code` in `count` processes, where it finds `cw`, `path`, `count` and its number `me`."""
    with contextlib.ExitStack() as stack:
        processes = []
        for number in range(count):
            command = [sys.executable, "-c", _START + code, str(path), str(number), str(count)]
            pipe = subprocess.PIPE
            processes.append(
                stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
            )
            stack.callback(processes[-1].kill)
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.close()
        assert [process.wait(200) for process in processes] == [0] * count
