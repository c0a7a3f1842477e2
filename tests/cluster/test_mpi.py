"""`comm=` and `cw::Cluster`, under mpiexec."""

from pathlib import Path

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support import BUILD, assert_identical
from support.expressions import KINDS, LARGE, LAYOUT, REDUCTIONS, X, draws
from support.mpi import run_mpi, run_mpi_python
from support.ranks import files_of


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_job_has_the_bits_of_one_process_and_outlives_its_errors(ranks, tmp_path):
    job = tmp_path / "job"
    x = cw.wrap(X).save(job / "x.zarr", **LAYOUT)
    large = cw.wrap(LARGE).save(job / "large.zarr", chunk_shape=(2, 400, 30))
    run_mpi_python(ranks, Path(__file__).with_name("mpi_program.py"), cwd=job)

    for name, array, cases in (("x", x, KINDS), ("large", large, REDUCTIONS)):
        for kind, make in cases.items():
            assert_identical(make(cw, array).compute(), np.load(job / f"{name} {kind}.npy"))
    random = draws(cw.random.default_rng(3))
    arrays = {"anomaly": x - x.mean(axis=0), "total": x.sum(), "random": random}
    cw.save(arrays, tmp_path / "alone", **LAYOUT)
    assert files_of(job / "group.zarr") == files_of(tmp_path / "alone")

    shares = np.unique(zarr.open_array(job / "pids.zarr")[...], return_counts=True)[1]
    assert shares.tolist() == [X.size // ranks] * ranks
    for half in range(min(ranks, 2)):
        np.testing.assert_array_equal(zarr.open_array(job / f"half{half}.zarr")[...], X * half)
    assert not [*job.glob("never*"), *job.glob(".*")]


def test_the_cpp_example(tmp_path):
    x = cw.wrap(X).save(tmp_path / "x.zarr", **LAYOUT)
    program = BUILD / "examples" / "example_anomaly"
    printed = run_mpi(4, [program, "x.zarr", "out.zarr"], cwd=tmp_path)
    anomaly = (x - x.mean(axis=0)).save(tmp_path / "alone.zarr")
    assert files_of(tmp_path / "out.zarr") == files_of(tmp_path / "alone.zarr")
    assert float(printed) == float(anomaly.std())
    assert "already exists" in run_mpi(2, [program, "x.zarr", "out.zarr"], cwd=tmp_path, status=1)
