"""What test_mpi.py runs on each rank, in a folder with x.zarr and large.zarr."""

import os
import resource
import signal

import numpy as np
import pytest
from mpi4py import MPI

import chunkwise as cw
from support.expressions import KINDS, LAYOUT, REDUCTIONS, draws

comm = MPI.COMM_WORLD
last = comm.size - 1
x = cw.open("x.zarr")

for name, cases in (("x", KINDS), ("large", REDUCTIONS)):
    for kind, make in cases.items():
        result = make(cw, cw.open(f"{name}.zarr")).compute(comm=comm)
        if comm.rank == last:
            np.save(f"{name} {kind}.npy", np.asarray(result))
cw.save(
    {"anomaly": x - x.mean(axis=0), "total": x.sum(), "random": draws(cw.random.default_rng(3))},
    "group.zarr",
    comm=comm,
    **LAYOUT,
)
pids = cw.map_blocks(lambda block: np.full(block.shape, os.getpid()), x)
pids.save("pids.zarr", comm=comm, **LAYOUT)

# Each half of the job has work of its own, and the job's own messages are left alone.
half = comm.Split(comm.rank % 2)
note = half.isend("mine", (half.rank + 1) % half.size)
(x * (comm.rank % 2)).save(f"half{comm.rank % 2}.zarr", comm=half, **LAYOUT)
assert half.recv() == "mine"
note.wait()

if comm.size > 1:
    with pytest.raises(ValueError, match=f"rank {last} differs from rank 0 in the shape"):
        x[comm.rank == last :].save("never.zarr", comm=comm)

    def failing(block):
        return block + 1 // (comm.rank != last)

    with pytest.raises(ZeroDivisionError if comm.rank == last else RuntimeError, match="by zero"):
        cw.map_blocks(failing, x).save("never.zarr", comm=comm, **LAYOUT)

    # One rank's disk takes no more.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if comm.rank == last:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    with pytest.raises(OSError, match=f"rank {last}: .*too large"):
        (x + 1).save("half0.zarr", overwrite=True, comm=comm, **LAYOUT)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)

assert float(x.sum().compute(comm=comm)) == float(x.sum())
