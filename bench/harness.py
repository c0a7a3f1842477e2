"""Times contenders in turn, checks their results and prints the ratios."""

import gc
import re
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]
Work: TypeAlias = Callable[[], Any]

MIB = 2**20
OURS = "chunkwise"
#: Peers may sum naively or reorder. They are only checked for having done the same job.
PEER_TOLERANCE = 1e-3


class WrongResult(Exception):
    """chunkwise's result is not NumPy's."""


@dataclass(frozen=True)
class Settings:
    threads: int
    repeats: int
    #: Only rows of these names run, if there are any.
    rows: frozenset[str]
    scratch: Path

    def wants(self, row: str) -> bool:
        return not self.rows or row in self.rows


def agrees(actual: Values, expected: Values, tolerance: float, scale: float = 1) -> bool:
    """Compare to within `tolerance` of `scale` plus ten times that of each value."""
    if actual.shape != expected.shape:
        return False
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    step = 2**16  # Small pieces stay in cache.
    for start in range(0, actual.size, step):
        got, wanted = actual[start : start + step], expected[start : start + step]
        if not np.array_equal(got, wanted) and not np.allclose(
            got, wanted, rtol=10 * tolerance, atol=tolerance * scale, equal_nan=True
        ):
            return False
    return True


def require(condition: bool | np.bool, what: str) -> None:
    if not condition:
        raise WrongResult(f"{what} differs from NumPy's result")


@dataclass
class Row:
    """One job, and how each contender does it. None stands for a peer that cannot."""

    name: str
    contenders: Mapping[str, Work | None]
    #: Is given a result, and whether it is ours.
    is_right: Callable[[Any, bool], bool]
    #: Runs before each call, outside the clock.
    prepare: Callable[[], object] = lambda: time.sleep(0.02)


def matches(
    expected: Values,
    tolerance: float = 0,
    scale: float = 1,
    read: Callable[[Any], Values] = np.asarray,
) -> Callable[[Any, bool], bool]:
    """Return a row's check against NumPy's result."""
    return lambda result, ours: agrees(
        read(result), expected, tolerance if ours else PEER_TOLERANCE, scale
    )


@dataclass
class Outcome:
    seconds: dict[str, float] = field(default_factory=dict)
    #: The most that one call added to the resident memory, in bytes.
    growth: dict[str, int] = field(default_factory=dict)
    #: Why a peer is left out.
    absent: dict[str, str] = field(default_factory=dict)

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.seconds if name != OURS]
        return min(peers, key=self.seconds.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        peer = self.best_peer
        return None if peer is None else self.seconds[peer] / self.seconds[OURS]


def _peak_resident() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def timed(work: Work) -> float:
    """Return the seconds that a call takes, without the freeing of its result."""
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    del result
    return seconds


def _warm_up(row: Row, outcome: Outcome) -> dict[str, Work]:
    """Run and check each contender once, and return those that did the job."""
    ready = {}
    for name, work in row.contenders.items():
        if work is None:
            outcome.absent[name] = "cannot"
            continue
        row.prepare()
        try:
            right = row.is_right(work(), name == OURS)
        except Exception as error:
            if name == OURS:
                raise
            print(f"  {name} fails on {row.name}: {error!r:.200}")
            outcome.absent[name] = "fails"
            continue
        require(right or name != OURS, row.name)
        if right:
            ready[name] = work
        else:
            outcome.absent[name] = "wrong"
    return ready


def measure(row: Row, repeats: int) -> Outcome:
    outcome = Outcome()
    ready = _warm_up(row, outcome)
    for _ in range(repeats):
        gc.collect()
        for name, work in ready.items():
            row.prepare()
            Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak.
            before = _peak_resident()
            outcome.seconds[name] = min(timed(work), outcome.seconds.get(name, np.inf))
            outcome.growth[name] = max(_peak_resident() - before, outcome.growth.get(name, 0))
    return outcome


def _cells(cells: Iterable[str], names: Iterable[str]) -> str:
    return "".join(f"{cell:>{max(len(name), 8) + 2}}" for cell, name in zip(cells, names))


def race(title: str, rows: Iterable[Row], settings: Settings) -> dict[str, float]:
    """Print a table of the best times. Return the fastest peer's time over ours for each row."""
    print(f"\n{title}")
    ratios: dict[str, float] = {}
    for number, row in enumerate(row for row in rows if settings.wants(row.name)):
        names = list(row.contenders)
        if number == 0:
            print(f"  {'ms':<14}{_cells(names, names)}    ratio   peak MiB added: ours, peer's")
        outcome = measure(row, settings.repeats)
        times = (
            outcome.absent.get(name) or f"{1000 * outcome.seconds[name]:.1f}" for name in names
        )
        line = f"  {row.name:<14}{_cells(times, names)}"
        if outcome.best_peer and outcome.ratio:
            ratios[row.name] = outcome.ratio
            ours, peers = (outcome.growth[name] // MIB for name in (OURS, outcome.best_peer))
            line += f"{outcome.ratio:8.2f}x   {ours}, {peers}"
        print(line)
    return ratios


def report(
    what: str,
    value: float | None,
    unit: str = "x",
    least: float | None = None,
    most: float | None = None,
) -> None:
    """Print a figure, and whether it meets its goal. None is a figure that was not measured."""
    if value is None:
        return
    line = f"  => {what}: {value:.2f}{unit}"
    if least is not None:
        line += f" (goal: at least {least:g}{unit}; {'met' if value >= least else 'MISSED'})"
    if most is not None:
        line += f" (goal: at most {most:g}{unit}; {'met' if value <= most else 'MISSED'})"
    print(line)


def report_mean(
    ratios: Mapping[str, float], least: float | None = None, least_row: float | None = None
) -> None:
    if ratios:
        mean = statistics.geometric_mean(ratios.values())
        report(f"geometric mean of {len(ratios)} rows", mean, least=least)
        worst = min(ratios, key=ratios.__getitem__)
        report(f"worst row, {worst}", ratios[worst], least=least_row)
