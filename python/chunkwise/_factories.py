"""Makes a function for each row of the engine's tables of operations and reductions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _core
from ._arguments import Ints, as_correction, optional_axes
from ._dtypes import optional_dtype
from ._operands import ArrayLike, as_array, as_operand, as_scalar, deliver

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
        where: ArrayLike = True,
        initial: ArrayLike | None = None,
    ) -> Array:
        axes, wanted = optional_axes(axis), optional_dtype(dtype)
        mask = None if where is True else as_array(where)
        first = None if initial is None else as_scalar(initial, "initial")
        lost = float(correction)
        return _core.reduce(name, as_array(a), axes, bool(keepdims), wanted, lost, mask, first)

    def plain(
        a: ArrayLike, axis: Ints | None = None, out: Any = None, keepdims: bool = False
    ) -> Any:
        return deliver(reduce(a, axis, keepdims), out)

    def truth(
        a: ArrayLike,
        axis: Ints | None = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
    ) -> Any:
        return deliver(reduce(a, axis, keepdims, where=where), out)

    def extreme(
        a: ArrayLike,
        axis: Ints | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Any:
        return deliver(reduce(a, axis, keepdims, where=where, initial=initial), out)

    def total(
        a: ArrayLike,
        axis: Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike | None = None,
        where: ArrayLike = True,
    ) -> Any:
        return deliver(reduce(a, axis, keepdims, dtype, where=where, initial=initial), out)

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

    def mean(
        a: ArrayLike,
        axis: Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
    ) -> Any:
        return deliver(reduce(a, axis, keepdims, dtype, where=where), out)

    def spread(
        a: ArrayLike,
        axis: Ints | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        correction: float | None = None,
    ) -> Any:
        lost = as_correction(ddof, correction)
        return deliver(reduce(a, axis, keepdims, dtype, lost, where), out)

    special: dict[str, Function] = {"count_nonzero": count, "mean": mean, "median": median}
    special |= {"all": truth, "any": truth, "max": extreme, "min": extreme}
    special |= {"prod": total, "sum": total, "std": spread, "var": spread}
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
