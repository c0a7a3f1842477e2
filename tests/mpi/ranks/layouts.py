"""On 6 ranks: writes and reads each layout in teams of each size, for test_ranks.py to check."""

import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI

from chunkwise.mpi import Run, Team
from support.spreading import LAYOUTS, assert_filled, blank, field, meet, share_of

FOLDER = Path(sys.argv[1])
WORLD = MPI.COMM_WORLD
# Of these blocks some lie within a rank, and some are shared or cut by the array's edge.
PARTITION = {"chunk_shape": (8, 6, 12), "block_shape": (2, 3, 6)}


def write_and_read(team, folder):
    assert team.comm.size == team.size and team.comm.rank == team.rank
    parts = {name: make(team) for name, make in LAYOUTS.items()}
    order = "CF"[team.rank % 2]
    for (name, part), other in zip(parts.items(), np.roll(list(parts.values()), 1)):
        team.write(folder / name, share_of(field(), part, order), part, **PARTITION)
        local = blank(other, order=order)
        team.read(folder / name, local, other)
        assert_filled(local, field(), other)

    with Run(team, folder / "run") as run:
        for name, part in parts.items():
            run.define(name, part, dims=("z", "y", "x"), codec="zstd")
        for step in (0, 5):
            fields = {name: share_of(field(step), part) for name, part in parts.items()}
            run.timestep(step, fields, time=step / 2)
        run.checkpoint(5, fields)
        fields = {name: blank(part) for name, part in parts.items()}
        assert run.read_timestep(0, fields) == 0
        for name, part in parts.items():
            assert_filled(fields[name], field(0), part)


def first_job(team, folder):
    part = LAYOUTS["blocks"](team)
    with Run(team, folder) as run:
        run.define("u", part, **PARTITION)
        assert run.restart({"u": blank(part)}) is None
        for step in range(5):
            run.timestep(step, {"u": share_of(field(step), part)})
            if step == 2:
                run.checkpoint(step, {"u": share_of(field(step), part)}, attrs={"ranks": team.size})


def second_job(team, folder):
    part = LAYOUTS["cyclic"](team)
    with Run(team, folder) as run:
        run.define("u", part)
        u = blank(part)
        saved = run.restart({"u": u})
        assert (saved.step, saved.attrs) == (2, {"ranks": 4})
        assert_filled(u, field(2), part)
        run.timestep(7, {"u": share_of(field(7), part)})


def on_ranks(ranks, job, name, **options):
    comm = WORLD.Split(0 if WORLD.rank < ranks else MPI.UNDEFINED)
    if comm:
        with Team(comm, **options) as team:
            if team.is_server:
                team.serve()
            else:
                job(team, FOLDER / name)
    meet(WORLD)


def check_against_darray():
    """MPI's own distributed arrays say which elements a rank holds, and in which order."""
    whole = field()
    with Team(WORLD) as team:
        part = team.distribute(whole.shape, ("block", None, ("cyclic", 4)), grid=(3, 2))
    kinds = [MPI.DISTRIBUTE_BLOCK, MPI.DISTRIBUTE_NONE, MPI.DISTRIBUTE_CYCLIC]
    runs = [MPI.DISTRIBUTE_DFLT_DARG, MPI.DISTRIBUTE_DFLT_DARG, 4]
    darray = MPI.DOUBLE.Create_darray(6, WORLD.rank, whole.shape, kinds, runs, part.grid).Commit()
    packed = np.empty(darray.size // 8)
    MPI.COMM_SELF.Sendrecv([whole, 1, darray], 0, recvbuf=packed, source=0)
    np.testing.assert_array_equal(whole[part.box].ravel(), packed)


check_against_darray()
for ranks in range(1, 7):
    on_ranks(ranks, write_and_read, f"{ranks}-all")
    if ranks > 1:
        on_ranks(ranks, write_and_read, f"{ranks}-dedicated", servers=ranks // 2, dedicated=True)
on_ranks(5, write_and_read, "5-some", servers=2, max_message_bytes=500)
on_ranks(4, first_job, "resumed")
on_ranks(3, second_job, "resumed")
