"""Writes from several ranks past the libraries' inner thresholds, read back by other programs."""

from pathlib import Path

import numpy as np
import pytest
import zarr

from support.mpi import run_mpi_python
from support.peers import open_tensorstore
from support.thresholds import (
    HUGE_SHAPE,
    MANY_CHUNKS,
    MANY_VARIABLES,
    assert_counts_up,
    many_strings,
)

pytestmark = pytest.mark.large


def write(case, folder):
    script = Path(__file__).parent / "ranks" / "thresholds.py"
    run_mpi_python(2, script, case, folder / "x.zarr", timeout=900)
    return folder / "x.zarr"


@pytest.mark.parametrize("case", ["chunks", "shared_pass"])
def test_many_chunks(tmp_path, case):
    assert_counts_up(open_tensorstore(write(case, tmp_path)), (MANY_CHUNKS, 2))


def test_offsets_past_four_gibibytes(roomy_path):
    assert_counts_up(open_tensorstore(write("offsets", roomy_path)), HUGE_SHAPE)


def test_many_strings(tmp_path):
    stored = zarr.open_array(write("strings", tmp_path), mode="r")
    assert stored[...].tolist() == many_strings().tolist()


def test_many_variables(tmp_path):
    run = zarr.open_group(write("variables", tmp_path), mode="r")
    series, checkpoint = run["series"], run["checkpoints/0"]
    for i in range(MANY_VARIABLES):
        np.testing.assert_array_equal(series[f"v{i}"][0], np.arange(20.0) + i)
        np.testing.assert_array_equal(checkpoint[f"v{i}"][...], np.arange(20.0) + i)
