"""Collective I/O under mpiexec. Each script in ranks/ goes through many cases in one job."""

from pathlib import Path

import numpy as np
import xarray as xr
import zarr

from support.mpi import run_mpi_python
from support.spreading import LAYOUTS, field

SCRIPTS = Path(__file__).parent / "ranks"


def assert_equal(stored, expected):
    np.testing.assert_array_equal(stored[...], expected, strict=True)


def test_each_layout_on_one_to_six_ranks_is_the_whole_array_to_other_readers(tmp_path):
    run_mpi_python(6, SCRIPTS / "layouts.py", tmp_path, timeout=240)
    teams = [f"{ranks}-all" for ranks in range(1, 7)]
    teams += [f"{ranks}-dedicated" for ranks in range(2, 7)]
    for team in (*teams, "5-some"):
        series = xr.open_zarr(tmp_path / team / "run/series", chunks=None, consolidated=True)
        assert series["step"].values.tolist() == [0, 5]
        assert series["time"].values.tolist() == [0, 2.5]
        checkpoint = zarr.open_group(tmp_path / team / "run/checkpoints/5", mode="r")
        for name in LAYOUTS:
            assert_equal(zarr.open_array(tmp_path / team / name, mode="r"), field())
            assert_equal(checkpoint[name], field(5))
            assert series[name].dims == ("step", "z", "y", "x")
            assert_equal(series[name].values, np.stack([field(0), field(5)]))

    # Written on 4 ranks up to step 4, and restarted on 3 from step 2.
    series = xr.open_zarr(tmp_path / "resumed/series", chunks=None)
    assert series["step"].values.tolist() == [0, 1, 2, 7]
    assert_equal(series["u"].values, np.stack([field(step) for step in (0, 1, 2, 7)]))


def test_a_fault_raises_on_all_ranks_and_the_last_checkpoint_stands(tmp_path):
    assert "overlap dedicated=True" in run_mpi_python(4, SCRIPTS / "faults.py", tmp_path)


def test_one_ranks_piece_exceeds_two_gibibytes(tmp_path):
    run_mpi_python(2, SCRIPTS / "large_piece.py", tmp_path / "large.zarr", timeout=240)
    stored = zarr.open_array(tmp_path / "large.zarr", mode="r")
    assert stored[-2:, -2:].tolist() == [[0, 2048], [0, 2049]]


def test_a_team_that_is_never_closed_saves_its_last_step(tmp_path):
    (tmp_path / "unclosed.py").write_text("""
import numpy as np
from mpi4py import MPI
from chunkwise.mpi import Run, Team
team = Team(MPI.COMM_WORLD)
run = Run(team, "run.zarr")
run.define("u", team.distribute(4, "block"))
run.timestep(0, {"u": np.full(2, team.rank + 1.0)})
""")
    assert "not saved" not in run_mpi_python(2, "unclosed.py", cwd=tmp_path)
    assert zarr.open_group(tmp_path / "run.zarr")["series/u"][...].tolist() == [[1, 1, 2, 2]]
