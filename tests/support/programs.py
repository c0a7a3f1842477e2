"""Running the command, and Python, in a process of their own."""

import os
import subprocess
import sys

from .places import BUILD

CLI = BUILD / "bin" / "chunkwise"


def run(command, status=0, env=None, cwd=None, timeout=300):
    """Run a program to its end, check its exit status and return its stdout and stderr."""
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=timeout,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run_cli(*arguments, **options):
    return run([CLI, *arguments], **options)


def run_python(code, *arguments, **options):
    return run([sys.executable, "-c", code, *arguments], **options)
