"""Lazy random arrays, with NumPy's method names and arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _core
from ._arrays.operands import ArrayLike, as_operand
from ._base.arguments import Ints, optional_shape
from ._base.dtypes import optional_dtype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._arrays.array import Array

__all__ = ["Generator", "default_rng"]

_Seed: TypeAlias = "int | Sequence[int] | np.ndarray[Any, Any] | np.random.SeedSequence"


def __dir__() -> list[str]:
    return __all__


def _options(size: Ints | None, dtype: DTypeLike | None) -> _core.DrawOptions:
    return _core.DrawOptions(optional_shape(size), optional_dtype(dtype))


def _as_seed(seed: _Seed) -> int:
    if isinstance(seed, int | np.integer) and 0 <= seed < 2**64:
        return int(seed)
    # np.random is slow to import, and NumPy does so only now.
    sequence = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
    return int(sequence.generate_state(1, "uint64")[0])


class Generator:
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
        options = _options(size, dtype)
        return self._engine.integers(as_operand(low), as_operand(high), options, bool(endpoint))

    def random(self, size: Ints | None = None, dtype: DTypeLike | None = None) -> Array:
        """Draw uniformly from [0, 1)."""
        return self._engine.random(_options(size, dtype))

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Ints | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Draw uniformly from [low, high)."""
        return self._engine.uniform(as_operand(low), as_operand(high), _options(size, dtype))

    def standard_normal(self, size: Ints | None = None, dtype: DTypeLike | None = None) -> Array:
        """Draw from the normal distribution with mean 0 and deviation 1."""
        return self._engine.standard_normal(_options(size, dtype))

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Ints | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Draw from the normal distribution with mean `loc` and deviation `scale`."""
        return self._engine.normal(as_operand(loc), as_operand(scale), _options(size, dtype))

    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: Ints | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Draw values whose logarithm is normal with that mean and deviation."""
        return self._engine.lognormal(as_operand(mean), as_operand(sigma), _options(size, dtype))

    def exponential(
        self, scale: ArrayLike = 1.0, size: Ints | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Draw from the exponential distribution with mean `scale`."""
        return self._engine.exponential(as_operand(scale), _options(size, dtype))

    def gamma(
        self,
        shape: ArrayLike,
        scale: ArrayLike = 1.0,
        size: Ints | None = None,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """Draw from the gamma distribution."""
        return self._engine.gamma(as_operand(shape), as_operand(scale), _options(size, dtype))

    def beta(
        self, a: ArrayLike, b: ArrayLike, size: Ints | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Draw from the beta distribution."""
        return self._engine.beta(as_operand(a), as_operand(b), _options(size, dtype))

    def bernoulli(
        self, p: ArrayLike = 0.5, size: Ints | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Draw outcomes that succeed with probability `p`."""
        return self._engine.bernoulli(as_operand(p), _options(size, dtype))

    def binomial(
        self, n: ArrayLike, p: ArrayLike, size: Ints | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Draw the number of successes in `n` trials of probability `p`."""
        return self._engine.binomial(as_operand(n), as_operand(p), _options(size, dtype))

    def poisson(
        self, lam: ArrayLike = 1.0, size: Ints | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        """Draw from the Poisson distribution with mean `lam`."""
        return self._engine.poisson(as_operand(lam), _options(size, dtype))


def default_rng(seed: _Seed | Generator | None = None) -> Generator:
    """Return a generator. With no seed, one is taken from the system."""
    return seed if isinstance(seed, Generator) else Generator(seed)
