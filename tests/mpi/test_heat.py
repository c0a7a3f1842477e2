"""examples/heat, killed and resumed."""

import random
import sys
import threading
import time

import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support import BUILD, ROOT
from support.mpi import kill_job, mpi_job, run_mpi

PROGRAMS = {
    "cpp": [BUILD / "examples" / "example_heat"],
    "python": [sys.executable, "-m", "mpi4py", ROOT / "examples" / "heat" / "heat.py"],
}
# The series gathers the steps of the smaller cube, and gives each of the larger one its own chunks.
SMALL, LARGE = 12, 21
NEVER = 10**9
# The ranks, and the dedicated servers among them.
TEAMS = [(1, 0), (2, 0), (3, 0), (2, 1), (4, 2)]


def run_until_killed(program, path, rng, size, peak_from=0):
    """Kill a job while it restarts, or somewhere in its round from one checkpoint to the next.

    Returns the last step whose checkpoint it has acknowledged.
    """
    ranks, servers = rng.choice(TEAMS)
    with mpi_job(ranks, [*program, path, NEVER, size, servers, peak_from]) as job:
        limit = threading.Timer(120, kill_job, [job])
        limit.start()
        lines, pause = [job.stdout.readline()], 0.02
        if rng.random() < 0.7:
            lines.append(job.stdout.readline())
            start = time.monotonic()
            lines.append(job.stdout.readline())
            pause = time.monotonic() - start
        time.sleep(rng.uniform(0, pause))
        limit.cancel()
        kill_job(job)
        lines += job.stdout.readlines()
    assert job.returncode == -9 and lines[0].startswith("opening"), lines
    return max(
        (int(line.split()[1]) for line in lines if line.startswith("checkpoint")), default=-1
    )


def checkpoints(path):
    return sorted(int(folder.name) for folder in path.glob("checkpoints/[0-9]*"))


def solution(steps, size):
    u = np.zeros((size,) * 3)
    u[: size // 2, : size // 3, size // 4 :] = 100
    for _ in range(steps):
        padded = np.pad(u, 1)
        around = sum(np.roll(padded, shift, axis) for axis in range(3) for shift in (1, -1))
        u = u + 0.125 * (around[1:-1, 1:-1, 1:-1] - 6 * u)
    return u


def series(path):
    return xr.open_zarr(path / "series", chunks=None)


@pytest.mark.parametrize(
    ("name", "kills", "other", "size"), [("cpp", 50, "python", LARGE), ("python", 4, "cpp", SMALL)]
)
def test_killed_at_random_moments_it_ends_like_an_unbroken_run(name, kills, other, size, tmp_path):
    rng = random.Random(8)
    broken, unbroken = tmp_path / "broken.zarr", tmp_path / "unbroken.zarr"
    for _ in range(kills):
        acknowledged = run_until_killed(PROGRAMS[name], broken, rng, size)
        assert max(checkpoints(broken), default=-1) >= acknowledged
        if (broken / "series").exists():
            arrays = cw.open(broken / "series").values()
            lengths = {(array.dims[0], array.shape[0]) for array in arrays}
            assert len(lengths) == len(dict(lengths))

    last = checkpoints(broken)[-1] + 6
    resumed = run_mpi(3, [*PROGRAMS[name], broken, last + 1, size])
    assert resumed.splitlines()[1:] == [f"checkpoint {last}"]
    run_mpi(1, [*PROGRAMS[other], unbroken, last + 1, size])

    assert checkpoints(broken) == checkpoints(unbroken) == [last - 12, last - 6, last]
    for key in (f"checkpoints/{last}/u", "series/u", "series/step", "series/time", "series/peak"):
        ours, theirs = (np.asarray(cw.open(path / key)) for path in (broken, unbroken))
        assert ours.shape == theirs.shape and ours.tobytes() == theirs.tobytes()
    final = zarr.open_array(broken / f"checkpoints/{last}/u", mode="r")[...]
    assert final.min() > 0
    np.testing.assert_array_equal(final, solution(last + 1, size))
    xr.testing.assert_identical(series(broken), series(unbroken))


@pytest.mark.parametrize(("name", "size"), [("cpp", LARGE), ("python", SMALL)])
def test_a_diagnostic_added_after_a_kill_ends_like_that_of_an_unbroken_run(name, size, tmp_path):
    rng = random.Random(3)
    broken, unbroken = tmp_path / "broken.zarr", tmp_path / "unbroken.zarr"
    while not checkpoints(broken):
        run_until_killed(PROGRAMS[name], broken, rng, size, peak_from=NEVER)
    assert list(series(broken)) == ["u"]
    first = checkpoints(broken)[-1] + 1
    end = first + 10
    run_mpi(2, [*PROGRAMS[name], broken, end, size])
    run_mpi(1, [*PROGRAMS["cpp"], unbroken, end, size, 0, first])

    stored = series(broken)
    xr.testing.assert_identical(stored, series(unbroken))
    assert stored["u"]["step_u"].values.tolist() == list(range(0, end, 2))
    peaks = {step: solution(step + 1, size).max() for step in range(first, end)}
    assert stored["peak"].to_series().to_dict() == peaks
