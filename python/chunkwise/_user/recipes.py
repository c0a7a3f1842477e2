"""Makes a serialized expression again, from its bytes and a recipe for each Python callback in it.

Users store pickles of lazy arrays, so `restore` and the recipes must stay as they are.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import _core
from .._arrays.operations import zeros
from .._arrays.wrap import wrap_sliceable
from .._base.dtypes import DType, as_dtype
from .._base.errors import StaleError
from .block_functions import filler, mapper

if TYPE_CHECKING:
    from .._arrays.array import Array

Recipe = tuple[Any, ...]


def _typed_as(carrier: Array, dtype: DType, what: str) -> Array:
    if carrier.dtype != dtype:
        raise StaleError(f"{what} gave {dtype} when it was pickled, and now gives {carrier.dtype}")
    return carrier


def _carrier(recipe: Recipe) -> Array:
    """Return an array that has the callback which `recipe` describes, and no other."""
    match recipe:
        case ("udf", function, parameters, result):
            carrier = function._apply([zeros(1, dtype) for dtype in parameters])
            return _typed_as(carrier, result, function.__name__)
        case ("wrap", wrapped, dtype):
            return _typed_as(wrap_sliceable(wrapped), dtype, "a wrapped array")
        case ("map_blocks", function, count, params):
            return _core.generate(mapper(function, count, params), [1], as_dtype(bool), None)
        case ("pieces", function):
            return _core.generate(
                _core.python_block_function(function, recipe), [1], as_dtype(bool), None
            )
        case ("generate", function, params):
            return _core.generate(filler(function, params), [1], as_dtype(bool), None)
    raise ValueError(f"the pickle has a {recipe[0]!r}, which needs a later version of chunkwise")


def restore_all(data: bytes, recipes: Sequence[Recipe]) -> list[Array]:
    """Undo `_core.serialize`."""
    return _core.deserialize(data, [_carrier(recipe) for recipe in recipes])


def restore(data: bytes, recipes: Sequence[Recipe]) -> Array:
    return restore_all(data, recipes)[0]
