"""The races on arrays in memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

import chunkwise as cw

from . import data
from .harness import OURS, Row, Settings, Values, Work, matches, race, report, report_mean
from .jobs import AXIS_JOBS, JOBS, Job

Peers: TypeAlias = Mapping[str, Mapping[str, Work]]


def compression_ratio(array: cw.Array) -> float:
    assert array.nbytes_stored
    return array.nbytes / array.nbytes_stored


def _compress(operands: Sequence[Values], **layout: Any) -> list[cw.Array]:
    return [cw.asarray(values, **layout) for values in operands]


def _row(name: str, ours: Work, peers: Peers, check: Callable[[Any, bool], bool]) -> Row:
    return Row(name, {OURS: ours} | {peer: rows.get(name) for peer, rows in peers.items()}, check)


def _compute_rows(
    operands: Sequence[Values],
    arrays: Sequence[cw.Array],
    peers: Peers,
    settings: Settings,
    jobs: Sequence[Job] = JOBS,
    **layout: Any,
) -> Iterator[Row]:
    print(f"  compression ratio with {arrays[0].codec}: {compression_ratio(arrays[0]):.2f}")
    for job in jobs:
        if settings.wants(job.name):
            yield _row(
                job.name, partial(job.evaluate, arrays, **layout), peers, job.check(operands)
            )


def against_numpy(
    title: str,
    operands: Sequence[Values],
    settings: Settings,
    jobs: Sequence[Job] = JOBS,
    arrays: Sequence[cw.Array] = (),
) -> dict[str, float]:
    from . import peer_numexpr

    peers: Peers = {
        "NumPy": {job.name: partial(job.formula, np, *operands) for job in jobs},
        "numexpr": peer_numexpr.contenders(operands, settings.threads),
    }
    rows = _compute_rows(operands, arrays or _compress(operands), peers, settings, jobs)
    return race(f"Against NumPy and numexpr: {title}", rows, settings)


def numpy(settings: Settings) -> None:
    """against NumPy and numexpr on plain arrays"""
    ratios = against_numpy("float32 rounded to 10 bits", data.synthetic(), settings)
    report_mean(ratios, least=5)
    for name in AXIS_JOBS:
        report(name, ratios.get(name), least=1)
    report("stencil", ratios.get("stencil"), least=3)


def numpy_unrounded(settings: Settings) -> None:
    """the same on unrounded data"""
    report_mean(against_numpy("unrounded float32", data.synthetic(23), settings), least=2)


def numpy_real(settings: Settings) -> None:
    """the same on real air and sea temperatures"""
    ratios: dict[str, float] = {}
    for store, array in (("temperature.zarr", "TREFHT"), ("sst.zarr", "surface_temperature")):
        found = against_numpy(store, data.repeated(f"real/{store}", array), settings)
        report_mean(found)
        ratios |= {f"{store} {name}": ratio for name, ratio in found.items()}
    report_mean(ratios, least=1.5)


def numpy_float64(settings: Settings) -> None:
    """the same on 256 MiB of float64"""
    operands = [values[:128].astype(np.float64) for values in data.synthetic()]
    report_mean(against_numpy("float64", operands, settings))


def numba(settings: Settings) -> None:
    """against parallel Numba loops on plain arrays"""
    from . import peer_numba

    operands = data.synthetic()
    peers = {"Numba": peer_numba.contenders(operands, settings.threads)}
    rows = _compute_rows(operands, _compress(operands), peers, settings)
    report_mean(race("Against Numba", rows, settings), least_row=1)


def _blosc2_rows(settings: Settings, **layout: Any) -> Iterator[Row]:
    from . import peer_blosc2

    operands = data.synthetic()
    arrays = _compress(operands, **layout)
    peers = {"Blosc2": peer_blosc2.contenders(operands, settings.threads)}
    yield _row("compress", partial(cw.asarray, operands[0], **layout), peers, matches(operands[0]))
    yield _row("decompress", partial(np.asarray, arrays[0]), peers, matches(operands[0]))
    yield from _compute_rows(operands, arrays, peers, settings, **layout)


def blosc2(settings: Settings) -> None:
    """against python-blosc2 with LZ4"""
    ratios = race("Against python-blosc2 with LZ4", _blosc2_rows(settings), settings)
    report_mean(ratios, least=6)
    for name in AXIS_JOBS:
        report(name, ratios.get(name), least=5)


def same_codec(settings: Settings) -> None:
    """against python-blosc2, both with LZ4"""
    rows = _blosc2_rows(settings, codec="lz4")
    report_mean(race("Against python-blosc2, both with LZ4", rows, settings), least=2)


def _on_threads(count: int, work: Work) -> Any:
    with cw.config(threads=count):
        return work()


def threads(settings: Settings) -> None:
    """two threads against one"""
    operands = data.synthetic()
    for codec in ("pack", "lz4"):
        arrays = _compress(operands, codec=codec)
        works = {job.name: partial(job.evaluate, arrays, codec=codec) for job in JOBS}
        peers = {
            "one thread": {name: partial(_on_threads, 1, work) for name, work in works.items()}
        }
        with cw.config(threads=2):
            rows = _compute_rows(operands, arrays, peers, settings, codec=codec)
            report_mean(race(f"Two threads against one, with {codec}", rows, settings), least=1.7)
