"""What a family of operations gives to the races."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ..harness import Values

Peer: TypeAlias = Callable[[Values, int], Any]


@dataclass(frozen=True)
class Case:
    """One operation on the array `a`, which has three axes, along its first or its last."""

    name: str
    #: An expression string, in which `{axis}` stands for the axis.
    text: str
    #: Each takes the plain array and the axis. The first, on float64, gives the right result.
    peers: Mapping[str, Peer]
    #: Makes the other operands of the string, from the array's shape and the axis.
    operands: Callable[[tuple[int, ...], int], Mapping[str, Any]] = field(
        default=lambda shape, axis: {}
    )
    has_gaps: bool = False
    tolerance: float = 1e-6


@dataclass(frozen=True)
class Family:
    name: str
    #: It imports the peers. The first case must treat each lane by itself, and also runs from disk.
    cases: Callable[[], Iterable[Case]]


def with_gaps(values: Values) -> Values:
    """Return a copy in which a twentieth of the values, at random, are NaN."""
    gaps = np.random.default_rng(0).random(values.shape, np.float32) < 0.05
    return np.where(gaps, np.float32("nan"), values)
