"""Makes a function for each row of the engine's tables of operations and reductions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _core
from ._arguments import Ints, as_correction, optional_axes
from ._dtypes import optional_dtype
from ._operands import ArrayLike, as_array, as_operand, deliver

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._array import Array

Function: TypeAlias = "Callable[..., Array]"

# NumPy's second names. The engine's table has its first ones.
_ALIASES = {
    "amax": "max",
    "amin": "min",
    "bitwise_not": "bitwise_invert",
    "degrees": "rad2deg",
    "mod": "remainder",
    "radians": "deg2rad",
    "true_divide": "divide",
}


def _elementwise(name: str, arity: int) -> Function:
    def unary(x: ArrayLike, /) -> Array:
        return _core.elementwise(name, [as_operand(x)])

    def binary(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        return _core.elementwise(name, [as_operand(x1), as_operand(x2)])

    return unary if arity == 1 else binary


def _reduction(name: str) -> Function:
    """Return the reduction with the arguments that NumPy's has."""

    def reduce(
        a: ArrayLike,
        axis: Ints | None,
        keepdims: bool,
        dtype: DTypeLike | None = None,
        correction: float = 0,
    ) -> Array:
        axes, wanted = optional_axes(axis), optional_dtype(dtype)
        return _core.reduce(name, as_array(a), axes, bool(keepdims), wanted, float(correction))

    def plain(
        a: ArrayLike, axis: Ints | None = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        return deliver(reduce(a, axis, keepdims), out)

    def count(a: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
        return reduce(a, axis, keepdims)

    def median(
        a: ArrayLike,
        axis: Ints | None = None,
        out: Any = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
    ) -> Any:
        return plain(a, axis, out, keepdims)

    def typed(
        a: ArrayLike,
        axis: Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
    ) -> Any:
        return deliver(reduce(a, axis, keepdims, dtype), out)

    def spread(
        a: ArrayLike,
        axis: Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        correction: float | None = None,
    ) -> Any:
        return deliver(reduce(a, axis, keepdims, dtype, as_correction(ddof, correction)), out)

    special: dict[str, Function] = {"count_nonzero": count, "median": median}
    special |= dict.fromkeys(["sum", "prod", "mean"], typed) | dict.fromkeys(["var", "std"], spread)
    return special.get(name.removeprefix("nan"), plain)


def _named(function: Function, name: str, doc: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__module__ = "chunkwise"
    function.__doc__ = doc
    return function


def make_functions() -> dict[str, Function]:
    functions = {}
    for name, arity, numpy_name in _core.elementwise_functions():
        # Functions with optional arguments are written by hand.
        if arity <= 2 and name != "round":
            doc = f"Return the lazy element-wise result of `numpy.{numpy_name or name}`."
            function = _named(_elementwise(name, arity), name, doc)
            functions[name] = functions[numpy_name or name] = function
    for name in _core.reduction_names():
        doc = f"Return the lazy result of `numpy.{name}`, the same on any number of threads."
        functions[name] = _named(_reduction(name), name, doc)
    return functions | {alias: functions[name] for alias, name in _ALIASES.items()}
