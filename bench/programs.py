"""The project's own programs, which some races run."""

import subprocess
from pathlib import Path

BUILD = Path(__file__).parents[1] / "build"
COMMAND = BUILD / "bin" / "chunkwise"


def built(target: str, file: str) -> Path:
    """Build a target of tests/CMakeLists.txt, and return the path of its `file`."""
    subprocess.run(["cmake", "--build", BUILD, "--target", target], check=True, capture_output=True)
    return next(BUILD.glob(f"*/{file}"))
