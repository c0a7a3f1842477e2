"""The operations that analyses are made of, against the fastest peer and within a budget."""

import shutil
import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np

import chunkwise as cw

from .. import budget
from ..field import field
from ..harness import OURS, Row, Settings, Values, agrees, matches, race, report, require
from ..on_disk import open_tensorstore
from . import fits, fourier, groups, numerics, windows
from .case import Case, Family, with_gaps

FAMILIES = [
    family for module in (windows, groups, numerics, fourier, fits) for family in module.FAMILIES
]
_SHAPE = (1024, 64, 1024)  # 256 MiB of float32


def _chosen(settings: Settings) -> Iterator[tuple[Family, list[Case]]]:
    """`--rows` names families or cases."""
    for family in FAMILIES:
        cases = [c for c in family.cases() if settings.wants(family.name) or settings.wants(c.name)]
        if cases:
            yield family, cases


def _row(case: Case, values: Values, array: cw.Array, axis: int, peers: list[str]) -> Row:
    text, operands = case.text.format(axis=axis), case.operands(values.shape, axis)
    expected = np.asarray(next(iter(case.peers.values()))(values.astype(np.float64), axis))
    contenders = {OURS: lambda: cw.expr(text, a=array, **operands).compute()} | {
        name: partial(case.peers[name], values, axis) if name in case.peers else None
        for name in peers
    }
    check = matches(expected, case.tolerance, float(np.nanmax(np.abs(expected))))
    return Row(f"{case.name}/{axis}", contenders, check)


def operators(settings: Settings) -> None:
    """each family of operations along the first axis and the last, against the fastest peer"""
    import numba

    numba.set_num_threads(settings.threads)
    whole = field(0, _SHAPE)
    inputs = {False: whole, True: with_gaps(whole)}
    arrays = {has_gaps: cw.asarray(values) for has_gaps, values in inputs.items()}
    all_rows = Settings(settings.threads, settings.repeats, frozenset(), settings.scratch)
    means = []
    for family, cases in _chosen(settings):
        peers = list(dict.fromkeys(name for case in cases for name in case.peers))
        rows = (
            _row(case, inputs[case.has_gaps], arrays[case.has_gaps], axis, peers)
            for case in cases
            for axis in (0, -1)
        )
        means.append(statistics.geometric_mean(race(family.name, rows, all_rows).values()))
        report(f"geometric mean of {family.name}", means[-1], least=1)
    report(f"geometric mean of {len(means)} families", statistics.geometric_mean(means), least=2)


def within_budget(settings: Settings) -> None:
    """one operation of each family on 4 GiB from disk, and on a tenth of that"""
    source, target = settings.scratch / "a.zarr", settings.scratch / "result.zarr"
    seconds: dict[str, list[float]] = {}
    for shape in ((1024, 103, 1024), (1024, 1024, 1024)):
        terms = budget.terms_of(shape)
        budget.store(terms, source)
        corner = budget.combine(terms[0], terms[1][:, :8], terms[2]).astype(np.float64)
        for _, (case, *_) in _chosen(settings):
            text = case.text.format(axis=0)
            arguments = ["eval", text, f"a={source}", "-o", str(target)]
            for name, operand in case.operands(shape, 0).items():
                path = settings.scratch / f"{name}.npy"
                np.save(path, operand)
                arguments.insert(2, f"{name}={path}")
            run = budget.run_command(f"{text} of {shape}", settings, *arguments)
            seconds.setdefault(case.name, []).append(run.seconds)
            expected = np.asarray(next(iter(case.peers.values()))(corner, 0))
            actual = np.asarray(open_tensorstore(target)[..., :8, :])
            scale = float(np.nanmax(np.abs(expected)))
            require(agrees(actual, expected, case.tolerance, scale), case.name)
            shutil.rmtree(target)
        shutil.rmtree(source)
    for name, (small, large) in seconds.items():
        report(f"{name}: the time for ten times the size", large / small, most=11)
