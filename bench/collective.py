"""The race of collective writes on two ranks. Every time includes the final sync."""

import contextlib
import json
import os
import shutil
import socket
import sys
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .field import field
from .harness import MIB, OURS, Row, Settings, Values, measure, report
from .programs import test_support

_RANKS = 2
_PLAIN = "plain write"
_SCALAR_STEPS = 10_000
# conda-forge's ADIOS2 2.12 is built without Blosc, and its parallel h5py only for HDF5 1.14.
_PEER_PACKAGES = (
    "adios2=2.11=mpi_openmpi*",
    "hdf5=*=mpi_openmpi*",
    "h5py=*=mpi_openmpi*",
    "mpi4py",
)
_GOALS = {_PLAIN: 0.85, "HDF5": 1.5, "ADIOS2": 1}
#: For each of our codecs, the peers and their settings: the fastest, and last the defaults.
_ROWS = {
    "none": {_PLAIN: ""},
    "lz4": {"HDF5": "1", "ADIOS2": "lz4:5"},
    "lz4,bitshuffle": {"ADIOS2": "lz4:5:bitshuffle"},
    "zstd:1": {"HDF5": "1", "ADIOS2": "zstd:1"},
    "zstd": {"HDF5": "4", "ADIOS2": "zstd:5"},
}


class _Result(NamedTuple):
    library: str
    setting: str
    seconds: float
    ratio: float

    def __str__(self) -> str:
        return f"{self.library} {'deflate:' * (self.library == 'HDF5')}{self.setting}".strip()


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
        launcher = stack.enter_context(
            test_support("mpi").mpi_job(_RANKS, command, env, None, mpiexec)
        )
        try:
            ranks = [stack.enter_context(server.accept()[0]) for _ in range(_RANKS)]
            for rank in ranks:
                rank.settimeout(300)
            yield _Job(ranks)
        except Exception:
            test_support("mpi").kill_job(launcher)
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


def _print_versions(prefix: Path) -> None:
    records = (json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json"))
    versions = {record["name"]: record["version"] for record in records}
    names = ("hdf5", "h5py", "adios2", "c-blosc2", "openmpi")
    print("  " + ", ".join(f"{name} {versions[name]}" for name in names))


def _race(codec: str, values: Values, jobs: dict[str, _Job], settings: Settings) -> list[_Result]:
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
    results = [
        _Result(name, contenders[name], seconds, values.nbytes / sizes[name])
        for name, seconds in outcome.seconds.items()
    ]
    for result in results:
        print(f"  {result!s:<26}{1000 * result.seconds:8.0f} ms   ratio {result.ratio:.2f}")
    for name, reason in outcome.absent.items():
        print(f"  {name:<26}{reason:>8}")
    for peer in results:
        if peer.library != OURS:
            speed = peer.seconds / outcome.seconds[OURS]
            report(f"{codec} against {peer}", speed, least=_GOALS[peer.library])
    return results


def _time_scalars(job: _Job, settings: Settings) -> None:
    path = settings.scratch / "scalars"
    row = Row(
        "scalars",
        {OURS: partial(job.ask, OURS, f"scalars={_SCALAR_STEPS}", path)},
        lambda _result, _ours: job.ask(OURS, f"check-scalars={_SCALAR_STEPS}", path),
        partial(shutil.rmtree, path, ignore_errors=True),
    )
    seconds = measure(row, settings.repeats).seconds[OURS]
    print(f"  {_SCALAR_STEPS:,} time steps of ten scalars from Python, up to the close")
    report("a step", 1000 * seconds / _SCALAR_STEPS, " ms", most=0.3)
    report("files", sum(file.is_file() for file in path.rglob("*")), "", most=200)


def _report_like_ratios(results: list[_Result]) -> None:
    """The same setting need not give the same ratio, which could flatter either side."""
    print("  Each peer's setting, against our fastest that compresses at least as well")
    peers = [result for result in results if result.library not in (OURS, _PLAIN)]
    for name in dict.fromkeys(map(str, peers)):
        peer = min((result for result in peers if str(result) == name), key=attrgetter("seconds"))
        alike = [ours for ours in results if ours.library == OURS and ours.ratio >= peer.ratio]
        if ours := min(alike, key=attrgetter("seconds"), default=None):
            speed = peer.seconds / ours.seconds
            report(f"{ours.setting} against {peer}", speed, least=_GOALS[peer.library])
        else:
            print(f"  => none of ours reaches the ratio of {peer}")


def collective(settings: Settings) -> None:
    """small steps, and a checkpoint against a plain write, HDF5 and ADIOS2, on two MPI ranks"""
    values = field(0)
    source = settings.scratch / "values.npy"
    np.save(source, values)
    threads = max(settings.threads // _RANKS, 1)
    # A row goes by its codec, and `--rows` splits at commas.
    codecs = [codec for codec in _ROWS if settings.wants(codec.split(",")[0])]
    print(f"\nCollective writes: float32 of {values.shape} on {_RANKS} ranks, synced")
    with contextlib.ExitStack() as stack:
        jobs = {OURS: stack.enter_context(_job("mpiexec", sys.executable, source, [OURS], threads))}
        if settings.wants("scalars"):
            _time_scalars(jobs[OURS], settings)
        if not shutil.which("micromamba"):
            print("  HDF5 and ADIOS2 are left out: micromamba is needed to install them")
            codecs = [codec for codec in codecs if codec == "none"]
        elif set(codecs) - {"none"}:
            prefix = test_support("conda").conda_prefix("parallel-io", *_PEER_PACKAGES)
            _print_versions(prefix)
            programs, peers = prefix / "bin", ["HDF5", "ADIOS2"]
            job = _job(programs / "mpiexec", programs / "python", source, peers, threads)
            jobs |= dict.fromkeys(peers, stack.enter_context(job))
        results = [result for codec in codecs for result in _race(codec, values, jobs, settings)]
    if len(jobs) > 1:
        _report_like_ratios(results)
