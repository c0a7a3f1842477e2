"""examples/heat, killed and resumed."""

import random
import sys
import threading
import time

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support import BUILD, ROOT
from support.mpi import kill_job, mpi_job, run_mpi

PROGRAMS = {
    "cpp": [BUILD / "examples" / "example_heat"],
    "python": [sys.executable, "-m", "mpi4py", ROOT / "examples" / "heat" / "heat.py"],
}
SIZE = 12
# The ranks, and the dedicated servers among them.
TEAMS = [(1, 0), (2, 0), (3, 0), (2, 1), (4, 2)]


def run_until_killed(program, path, rng):
    """Kill a job while it restarts, or somewhere in its round from one checkpoint to the next.

    Returns the last step whose checkpoint it has acknowledged.
    """
    ranks, servers = rng.choice(TEAMS)
    with mpi_job(ranks, [*program, path, 10**9, SIZE, servers]) as job:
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


def solution(steps):
    u = np.zeros((SIZE,) * 3)
    u[: SIZE // 2, : SIZE // 3, SIZE // 4 :] = 100
    for _ in range(steps):
        padded = np.pad(u, 1)
        around = sum(np.roll(padded, shift, axis) for axis in range(3) for shift in (1, -1))
        u = u + 0.125 * (around[1:-1, 1:-1, 1:-1] - 6 * u)
    return u


@pytest.mark.parametrize(("name", "kills", "other"), [("cpp", 50, "python"), ("python", 4, "cpp")])
def test_killed_at_random_moments_it_ends_like_an_unbroken_run(name, kills, other, tmp_path):
    rng = random.Random(8)
    broken, unbroken = tmp_path / "broken.zarr", tmp_path / "unbroken.zarr"
    for _ in range(kills):
        acknowledged = run_until_killed(PROGRAMS[name], broken, rng)
        assert max(checkpoints(broken), default=-1) >= acknowledged
        if (broken / "series").exists():
            assert len({array.shape[0] for array in cw.open(broken / "series").values()}) == 1

    last = checkpoints(broken)[-1] + 6
    resumed = run_mpi(3, [*PROGRAMS[name], broken, last + 1, SIZE])
    assert resumed.splitlines()[1:] == [f"checkpoint {last}"]
    run_mpi(1, [*PROGRAMS[other], unbroken, last + 1, SIZE])

    assert checkpoints(broken) == checkpoints(unbroken) == [last - 12, last - 6, last]
    for key in (f"checkpoints/{last}/u", "series/u", "series/step", "series/time"):
        ours, theirs = (np.asarray(cw.open(path / key)) for path in (broken, unbroken))
        assert ours.shape == theirs.shape and ours.tobytes() == theirs.tobytes()
    final = zarr.open_array(broken / f"checkpoints/{last}/u", mode="r")[...]
    assert final.min() > 0
    np.testing.assert_array_equal(final, solution(last + 1))
