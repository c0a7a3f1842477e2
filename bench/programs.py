"""The programs that some races run."""

import importlib
import subprocess
import sys
from pathlib import Path
from typing import Any

BUILD = Path(__file__).parents[1] / "build"
COMMAND = BUILD / "bin" / "chunkwise"


def built(target: str, file: str) -> Path:
    """Build a target of tests/CMakeLists.txt, and return the path of its `file`."""
    subprocess.run(["cmake", "--build", BUILD, "--target", target], check=True, capture_output=True)
    return next(BUILD.glob(f"*/{file}"))


def test_support(name: str) -> Any:
    """The tests' helpers start MPI jobs and install programs."""
    if (tests := str(Path(__file__).parents[1] / "tests")) not in sys.path:
        sys.path.append(tests)
    return importlib.import_module(f"support.{name}")
