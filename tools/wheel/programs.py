"""Running the programs that make a wheel."""

import os
import subprocess
import sys
from pathlib import Path


def run(*command: object, shows_progress: bool = False) -> str:
    """Return what the program prints, unless that is shown. If it fails, exit with its message."""
    # The tools are beside this Python.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(
        list(map(str, command)),
        env=os.environ | {"PATH": path},
        capture_output=not shows_progress,
        text=True,
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed\n{done.stdout or ''}{done.stderr or ''}")
    return done.stdout or ""


def only(folder: Path, pattern: str = "*") -> Path:
    (found,) = folder.glob(pattern)
    return found
