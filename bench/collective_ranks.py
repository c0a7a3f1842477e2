"""The ranks of the race in collective.py. The peers' run in their own Python, from conda-forge.

Each waits on a socket, so that a job costs nothing while another is timed. A line names a library,
a setting and a path; the answer says that the work is done, or whether the path holds the values.
"""

import importlib
import os
import socket
import sys
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
SCALARS = [f"d{number}" for number in range(10)]


def sync_all(path: Path) -> None:
    """Neither peer syncs as it closes."""
    WORLD.Barrier()
    for entry in sorted([path.parent, path, *path.glob("*")])[WORLD.rank :: WORLD.size]:
        descriptor = os.open(entry, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


class Slab:
    """This rank's part of the first axis."""

    def __init__(self, source: str) -> None:
        whole = np.load(source, mmap_mode="r")
        count = len(whole) // WORLD.size
        self.shape = list(whole.shape)
        self.rows = slice(WORLD.rank * count, (WORLD.rank + 1) * count)
        self.values = np.array(whole[self.rows])
        self.start = [self.rows.start, 0, 0]


class Ours:
    def __init__(self, slab: Slab) -> None:
        self.slab = slab
        self.mpi = importlib.import_module("chunkwise.mpi")
        self.team = self.mpi.Team(WORLD)
        self.part = self.team.distribute(slab.shape, ("block", None, None))

    def write(self, codec: str, path: Path) -> None:
        with self.mpi.Run(self.team, path) as run:
            run.define("u", self.part, codec=codec)
            run.checkpoint(0, {"u": self.slab.values})

    def read(self, path: Path) -> Any:
        zarr = importlib.import_module("zarr")
        return zarr.open_array(path / "checkpoints/0/u", mode="r")[self.slab.rows]

    def write_scalars(self, steps: int, path: Path) -> None:
        with self.mpi.Run(self.team, path) as run:
            for name in SCALARS:
                run.define(name, self.team.distribute((), ()))
            for step in range(steps):
                run.timestep(step, {name: step / n for n, name in enumerate(SCALARS, 1)}, time=step)

    def has_scalars(self, steps: int, path: Path) -> bool:
        series = importlib.import_module("zarr").open_group(path / "series", mode="r")
        return all(
            np.array_equal(series[name][...], np.arange(steps) / n)
            for n, name in enumerate(SCALARS, 1)
        )


class Hdf5:
    def __init__(self, slab: Slab) -> None:
        self.slab = slab
        self.h5py = importlib.import_module("h5py")

    def write(self, level: str, path: Path) -> None:
        chunk = (1, *self.slab.shape[1:])
        deflate = {"compression": "gzip", "compression_opts": int(level), "shuffle": True}
        with self.h5py.File(path, "w", driver="mpio", comm=WORLD) as file:
            # Without "never", HDF5 would first compress and write every chunk full of zeros.
            dataset = file.create_dataset(
                "u", self.slab.shape, "f4", chunks=chunk, fill_time="never", **deflate
            )
            with dataset.collective:
                dataset[self.slab.rows] = self.slab.values
        sync_all(path)

    def read(self, path: Path) -> Any:
        with self.h5py.File(path) as file:
            return file["u"][self.slab.rows]


class Adios2:
    def __init__(self, slab: Slab) -> None:
        self.slab = slab
        self.adios2 = importlib.import_module("adios2")
        self.library = self.adios2.Adios(comm=WORLD)

    def write(self, setting: str, path: Path) -> None:
        compressor, level, shuffle = f"{setting}:shuffle".split(":")[:3]
        blosc = {"compressor": compressor, "clevel": level, "doshuffle": f"BLOSC_{shuffle.upper()}"}
        blosc["nthreads"] = os.environ["CHUNKWISE_THREADS"]  # As many as ours.
        slab = self.slab
        self.library.remove_all_ios()
        io = self.library.declare_io("race")
        io.set_parameters({"AggregationType": "EveryoneWrites", "NumAggregators": str(WORLD.size)})
        with self.adios2.Stream(io, str(path), "w", WORLD) as stream:
            count = list(slab.values.shape)
            stream.write("u", slab.values, slab.shape, slab.start, count, [("blosc", blosc)])
        sync_all(path)

    def read(self, path: Path) -> Any:
        with self.adios2.FileReader(str(path)) as file:
            return file.read("u", self.slab.start, list(self.slab.values.shape))


def main(address: str, source: str, *names: str) -> None:
    slab = Slab(source)
    kinds: dict[str, Any] = {"chunkwise": Ours, "HDF5": Hdf5, "ADIOS2": Adios2}
    libraries = {name: kinds[name](slab) for name in names}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        for line in connection.makefile():
            name, setting, path = line.rstrip("\n").split(" ", 2)
            task, _, count = setting.partition("=")
            if task == "scalars":
                libraries[name].write_scalars(int(count), Path(path))
                right = True
            elif task == "check-scalars":
                right = libraries[name].has_scalars(int(count), Path(path))
            elif task == "check":
                right = np.array_equal(libraries[name].read(Path(path)), slab.values)
            else:
                libraries[name].write(setting, Path(path))
                right = True
            connection.sendall(b"y" if right else b"n")


if __name__ == "__main__":
    main(*sys.argv[1:])
