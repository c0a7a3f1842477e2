"""What the Python tests share. Hypothesis strategies are in `support.strategies`."""

from .compare import assert_close, assert_identical, assert_same
from .places import BUILD, ROOT, scratch_path, shared_data
from .programs import run_cli, run_python

__all__ = [
    "BUILD",
    "ROOT",
    "assert_close",
    "assert_identical",
    "assert_same",
    "run_cli",
    "run_python",
    "scratch_path",
    "shared_data",
]
