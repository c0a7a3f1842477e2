"""The heat equation in a cube. Kill it at any moment and start it again, on any number of ranks.

mpiexec -n 4 python -m mpi4py heat.py heat.zarr STEPS [SIZE [DEDICATED_SERVERS [PEAK_FROM]]]

Beside the field, it writes the highest temperature at each step from PEAK_FROM on.
"""

import sys
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from chunkwise.mpi import Run, Team

DT = 0.125  # In units of a cell's width squared over the diffusivity.
STEPS_PER_OUTPUT = 2
STEPS_PER_CHECKPOINT = 6


def exchange_ghosts(u: NDArray[Any], comm: MPI.Comm, below: int, above: int) -> None:
    comm.Sendrecv(u[1], below, recvbuf=u[-1], source=above)
    comm.Sendrecv(u[-2], above, recvbuf=u[0], source=below)


def advance(u: NDArray[Any]) -> None:
    """Take one explicit step. The ghost cells outside the cube are its cold walls."""
    inner = slice(1, -1)
    around = u[:-2, inner, inner] + u[2:, inner, inner] + u[inner, :-2, inner]
    around = around + u[inner, 2:, inner] + u[inner, inner, :-2] + u[inner, inner, 2:]
    u[inner, inner, inner] += DT * (around - 6 * u[inner, inner, inner])


def simulate(team: Team, path: str, steps: int, size: int, peak_from: int) -> None:
    part = team.distribute((size, size, size), ("block", None, None), ghosts=1)
    slab = part.box[0]
    # With few planes for many ranks, the last ranks hold none.
    below = team.rank - 1 if 0 < slab.start < size else MPI.PROC_NULL
    above = team.rank + 1 if slab.stop < size else MPI.PROC_NULL
    u = np.zeros(part.padded_shape)
    z, y, x = np.ix_(*(part.indices(axis) for axis in range(3)))
    u[part.interior] = 100 * ((z < size // 2) & (y < size // 3) & (x >= size // 4))

    with Run(team, path, keep=3) as run:
        run.define("u", part, dtype="float32", dims=("z", "y", "x"), codec="zstd")
        run.define("peak", team.distribute((), ()), attrs={"long_name": "highest temperature"})
        if team.rank == 0:
            print("opening", path, flush=True)
        saved = run.restart({"u": u})
        for step in range(saved.step + 1 if saved else 0, steps):
            exchange_ghosts(u, team.comm, below, above)
            advance(u)
            if step >= peak_from:
                peak = team.comm.allreduce(u[part.interior].max(initial=0), MPI.MAX)
                run.timestep(step, {"peak": peak}, time=(step + 1) * DT)
            if step % STEPS_PER_OUTPUT == 0:
                run.timestep(step, {"u": u}, time=(step + 1) * DT)
            if step % STEPS_PER_CHECKPOINT == 0:
                run.checkpoint(step, {"u": u}, attrs={"dt": DT})
                if team.rank == 0:
                    print("checkpoint", step, flush=True)


def main(
    path: str, steps: str, size: str = "128", servers: str = "0", peak_from: str = "0"
) -> None:
    with Team(MPI.COMM_WORLD, servers=int(servers) or None, dedicated=int(servers) > 0) as team:
        if team.is_server:
            team.serve()
        else:
            simulate(team, path, int(steps), int(size), int(peak_from))


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 6:
        sys.exit(__doc__)
    main(*sys.argv[1:])
