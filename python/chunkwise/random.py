"""Lazy random arrays, with NumPy's method names and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _core
from ._arrays.operands import ArrayLike, as_operand
from ._arrays.operations import Draws
from ._base.arguments import Ints, optional_shape
from ._base.dtypes import optional_dtype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._arrays.array import Array

__all__ = ["Generator", "default_rng"]

_Seed: TypeAlias = "int | Sequence[int] | np.ndarray[Any, Any] | np.random.SeedSequence"


def __dir__() -> list[str]:
    return __all__


def _as_seed(seed: _Seed) -> int:
    if isinstance(seed, int | np.integer) and 0 <= seed < 2**64:
        return int(seed)
    # np.random is slow to import, and NumPy does so only now.
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return int(sequence.generate_state(1, "uint64")[0])


class Generator(Draws):
    """Draws lazy random arrays. The values differ from NumPy's for the same seed.

    An element depends on the seed, on how many draws came before and on its own index, and not on
    the partition or the threads. With no `size`, the parameters' broadcast shape is used.
    """

    def __init__(self, seed: _Seed | None = None) -> None:
        self._engine = _core.default_rng(None if seed is None else _as_seed(seed))

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Ints | None = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
    ) -> Array:
        """Draw integers from `low` up to `high`, or from 0 up to `low`."""
        if high is None:
            low, high = 0, low
        options = _core.DrawOptions(optional_shape(size), optional_dtype(dtype))
        return self._engine.integers(as_operand(low), as_operand(high), options, bool(endpoint))


def default_rng(seed: _Seed | Generator | None = None) -> Generator:
    """Return a generator. With no seed, one is taken from the system."""
    return seed if isinstance(seed, Generator) else Generator(seed)
