"""On 2 ranks: writes the case that the first argument names, to the path in the second."""

import sys

import numpy as np
from mpi4py import MPI

from chunkwise.mpi import Run, Team
from support.thresholds import HUGE_SHAPE, MANY_CHUNKS, MANY_VARIABLES, counting_up, many_strings

case, path = sys.argv[1:]


def write_counting_up(team, shape, **layout):
    part = team.distribute(shape, ("block", None))
    team.write(path, np.asarray(counting_up(shape)[part.box]), part, **layout)


with Team(MPI.COMM_WORLD) as team:
    if case == "chunks":
        write_counting_up(team, (MANY_CHUNKS, 2), chunk_shape=(1, 2))
    elif case == "shared_pass":
        counting_up((MANY_CHUNKS, 2)).save(path, chunk_shape=(1, 2), comm=team.comm)
    elif case == "offsets":
        layout = {"chunk_shape": HUGE_SHAPE, "block_shape": (1, HUGE_SHAPE[1]), "codec": "none"}
        write_counting_up(team, HUGE_SHAPE, **layout)
    elif case == "strings":
        strings = many_strings().astype("U60")
        part = team.distribute(strings.shape, ["block"])
        team.write(path, strings[part.box], part)
    elif case == "variables":
        part = team.distribute(20, ["block"])
        fields = {f"v{i}": np.arange(20.0)[part.box] + i for i in range(MANY_VARIABLES)}
        with Run(team, path) as run:
            for name in fields:
                run.define(name, part, dims="x")
            run.timestep(0, fields)
            run.checkpoint(0, fields)
