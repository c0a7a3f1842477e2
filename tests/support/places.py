"""Where tests find and put files."""

import functools
import itertools
import os
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"

_numbers = itertools.count()


def shared_data(path=""):
    """Return a path among the files that other software wrote, which lie beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        reason = f"the sample data is not at {folder}"
        if os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason, allow_module_level=True)
    return folder / path


@functools.cache
def _scratch_folder():
    return tempfile.TemporaryDirectory(prefix="chunkwise-tests-")


def scratch_path():
    """Return an unused path. Unlike `tmp_path`, it is new for each Hypothesis example."""
    return Path(_scratch_folder().name, f"{next(_numbers)}.zarr")
