"""The race of collective writes on two ranks. Every time includes the final sync."""

import contextlib
import importlib
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .field import field
from .harness import MIB, OURS, Row, Settings, Values, measure, report

_RANKS = 2
_PLAIN = "plain write"
# conda-forge's ADIOS2 2.12 is built without Blosc.
_PEER_PACKAGES = (
    "adios2=2.11=mpi_openmpi*",
    "hdf5=*=mpi_openmpi*",
    "h5py=*=mpi_openmpi*",
    "mpi4py",
)
#: For each of our codecs, the peers and their settings: the fastest, and last the defaults.
_ROWS = {
    "none": {_PLAIN: ""},
    "lz4": {"HDF5": "1", "ADIOS2": "lz4:5"},
    "zstd:1": {"HDF5": "1", "ADIOS2": "zstd:1"},
    "zstd": {"HDF5": "4", "ADIOS2": "zstd:5"},
}


def _support(name: str) -> Any:
    """The tests' helpers start MPI jobs and install programs."""
    if (tests := str(Path(__file__).parents[1] / "tests")) not in sys.path:
        sys.path.append(tests)
    return importlib.import_module(f"support.{name}")


class _Job:
    """Ranks that run collective_ranks.py."""

    def __init__(self, ranks: list[socket.socket]) -> None:
        self._ranks = ranks

    def ask(self, library: str, setting: str, path: Path) -> bool:
        for rank in self._ranks:
            rank.sendall(f"{library} {setting} {path}\n".encode())
        answers = [rank.recv(1) for rank in self._ranks]
        if not all(answers):
            raise RuntimeError(f"the ranks of {library} have ended")
        return set(answers) == {b"y"}


@contextlib.contextmanager
def _job(
    mpiexec: Path | str, python: Path | str, source: Path, libraries: list[str], threads: int
) -> Iterator[_Job]:
    address = str(source.with_name(libraries[0] + ".socket"))
    script = Path(__file__).with_name("collective_ranks.py")
    # -P keeps bench/ off the path, where its names would hide those of libraries.
    command = [python, "-P", script, address, source, *libraries]
    env = {"CHUNKWISE_THREADS": str(threads)}
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        server.settimeout(20)
        launcher = stack.enter_context(_support("mpi").mpi_job(_RANKS, command, env, None, mpiexec))
        try:
            ranks = [stack.enter_context(server.accept()[0]) for _ in range(_RANKS)]
            for rank in ranks:
                rank.settimeout(300)
            yield _Job(ranks)
        except Exception:
            _support("mpi").kill_job(launcher)
            print(launcher.stdout.read())
            raise


def _write_plainly(values: Values, path: Path) -> None:
    data = values.data.cast("B")
    with open(path, "wb", buffering=0) as file:
        for start in range(0, len(data), 4 * MIB):
            file.write(data[start : start + 4 * MIB])
        os.fsync(file.fileno())


def _bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _race(codec: str, values: Values, jobs: dict[str, _Job], settings: Settings) -> None:
    folder = settings.scratch / "written"
    contenders = {OURS: codec, **_ROWS[codec]}
    sizes = {}

    def clear() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        os.sync()

    def write(name: str) -> str:
        if name == _PLAIN:
            _write_plainly(values, folder / name)
        else:
            jobs[name].ask(name, contenders[name], folder / name)
        return name

    def is_right(name: str, _ours: bool) -> bool:
        sizes[name] = _bytes_in(folder / name)
        if name == _PLAIN:
            return sizes[name] == values.nbytes
        return jobs[name].ask(name, "check", folder / name)

    row = Row(codec, {name: partial(write, name) for name in contenders}, is_right, clear)
    outcome = measure(row, settings.repeats)
    for name, setting in contenders.items():
        label = f"  {name} {'deflate:' * (name == 'HDF5')}{setting}"
        if seconds := outcome.seconds.get(name):
            print(f"{label:<22}{1000 * seconds:8.0f} ms   ratio {values.nbytes / sizes[name]:.2f}")
        else:
            print(f"{label:<22}{outcome.absent[name]:>8}")
    for name, goal in ((_PLAIN, 0.85), ("HDF5", 1.5), ("ADIOS2", 1)):
        if name in outcome.seconds:
            speed = outcome.seconds[name] / outcome.seconds[OURS]
            report(f"{codec} against {name}", speed, least=goal)


def collective(settings: Settings) -> None:
    """a checkpoint on two MPI ranks, against a plain write, parallel HDF5 and ADIOS2"""
    values = field(0)
    source = settings.scratch / "values.npy"
    np.save(source, values)
    threads = max(settings.threads // _RANKS, 1)
    codecs = [codec for codec in _ROWS if settings.wants(codec)]
    print(f"\nCollective writes: float32 of {values.shape} on {_RANKS} ranks, synced")
    with contextlib.ExitStack() as stack:
        jobs = {OURS: stack.enter_context(_job("mpiexec", sys.executable, source, [OURS], threads))}
        if not shutil.which("micromamba"):
            print("  HDF5 and ADIOS2 are left out: micromamba is needed to install them")
            codecs = [codec for codec in codecs if codec == "none"]
        elif codecs != ["none"]:
            programs = _support("conda").conda_prefix("parallel-io", *_PEER_PACKAGES) / "bin"
            peers = ["HDF5", "ADIOS2"]
            job = _job(programs / "mpiexec", programs / "python", source, peers, threads)
            jobs |= dict.fromkeys(peers, stack.enter_context(job))
        for codec in codecs:
            _race(codec, values, jobs, settings)
