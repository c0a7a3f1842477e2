"""On 2 ranks: one holds over 2 GiB, which goes to the other's disk and comes back."""

import sys

import numpy as np
from mpi4py import MPI

from chunkwise.mpi import Team

SHAPE = (2049, 2**17)

with Team(MPI.COMM_WORLD, dedicated=True) as team:
    if team.is_server:
        team.serve()
    else:
        part = team.distribute(SHAPE, ("block", None))
        rows = np.arange(1, SHAPE[0] + 1)
        local = np.zeros(SHAPE, np.int64)
        assert local.nbytes > 2**31
        local[:, -1] = rows
        team.write(sys.argv[1], local, part, block_shape=(1, 2**15))
        local[:, [0, -1]] = -1
        team.read(sys.argv[1], local, part)
        assert np.array_equal(local[:, -1], rows) and not local[:, 0].any()
