"""The operations that analyses are made of, against the fastest peer and within a budget."""

import shutil
import statistics
from collections.abc import Iterator
from functools import partial

import numpy as np

import chunkwise as cw

from .. import budget
from ..field import field
from ..harness import OURS, Row, Settings, Values, agrees, matches, measure, race, report, require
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


def costs(settings: Settings) -> None:
    """a long window against a short one, and sums by scattered labels against a plain sum"""
    values = field(0, _SHAPE)
    array = cw.asarray(values)

    def compare(what: str, dear: cw.Array, cheap: cw.Array, most: float) -> None:
        row = Row(what, {OURS: dear.compute, "cheap": cheap.compute}, lambda *_: True)
        long, short = measure(row, settings.repeats).seconds.values()
        report(f"{what}, {1000 * long:.1f} ms over {1000 * short:.1f}", long / short, most=most)

    print("\nCosts")
    for name in ("mean", "std", "max"):
        for axis in (0, -1):
            dear, cheap = (cw.rolling(array, window, name, axis) for window in (365, 5))
            compare(f"{name} of 365 against 5 along {axis}", dear, cheap, 1.3)
    for axes in ((0,), (2,), (1, 2)):
        labels = np.random.default_rng(0).integers(0, 12, [_SHAPE[axis] for axis in axes])
        grouped = cw.group_reduce(array, labels, "sum", axes)
        first = values.sum(
            axes, np.float64, where=np.expand_dims(labels == 0, tuple({0, 1, 2} - {*axes}))
        )
        require(agrees(np.asarray(grouped).take(0, axes[0]), first, 1e-6), "a sum of groups")
        compare(f"12 groups against a sum along {axes}", grouped, array.sum(axes), 2)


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
