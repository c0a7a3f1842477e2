"""Lets NumPy's own functions stay lazy. Those that chunkwise lacks get plain values."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .. import _core, fft, linalg
from .._base.text import format_bytes
from .._user import numpy_functions
from . import numpy_linalg, operations, python_only
from .operands import deliver, is_array

if TYPE_CHECKING:
    from .array import Array

Function: TypeAlias = Callable[..., Any]

# NumPy answers these from `shape` and `dtype` alone.
_METADATA_ONLY = {
    np.shape,
    np.ndim,
    np.size,
    np.result_type,
    np.can_cast,
    np.iscomplexobj,
    np.isrealobj,
}

_UFUNC_METHODS: dict[tuple[np.ufunc, str], Function] = {
    (np.add, "reduce"): operations.sum,
    (np.multiply, "reduce"): operations.prod,
    (np.minimum, "reduce"): operations.min,
    (np.maximum, "reduce"): operations.max,
    (np.logical_and, "reduce"): operations.all,
    (np.logical_or, "reduce"): operations.any,
    (np.add, "accumulate"): operations.cumsum,
    (np.multiply, "accumulate"): operations.cumprod,
}


def _accumulator(name: str) -> Function:
    def accumulate(array: Array, axis: int = 0) -> Any:
        if array.dtype.kind in "cSTU":
            return _call_on_values(getattr(np, name).accumulate, (array, axis), {})
        return operations.accumulate(array, name, axis)

    return accumulate


_UFUNC_METHODS |= {
    (getattr(np, name), "accumulate"): _accumulator(name)
    for name in ["maximum", "minimum", "fmax", "fmin"]
    + [f"{kind}_{join}" for kind in ("logical", "bitwise") for join in ("and", "or", "xor")]
}


@functools.cache
def _counterparts() -> dict[Function, Function]:
    """Map NumPy's functions to ours of the same names."""
    table: dict[Function, Function] = {
        np.lib.stride_tricks.sliding_window_view: operations.sliding_window_view
    }
    for ours, numpys in ((operations, np), (python_only, np), (fft, np.fft), (linalg, np.linalg)):
        for name in ours.__all__:
            if hasattr(numpys, name):
                table[getattr(numpys, name)] = getattr(ours, name)
    return table


_signature = functools.cache(inspect.signature)


def _is_number(value: Any) -> bool:
    return np.ndim(value) == 0


def _one_of(*choices: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and value in choices


# The parameters of which our functions take fewer values than NumPy's.
_NARROWER: dict[str, Callable[[Any], bool]] = {
    "base": _is_number,
    "bins": lambda bins: not isinstance(bins, str),
    "edge_order": lambda order: order >= 1,
    "fill_value": _is_number,
    "mode": lambda mode: isinstance(mode, str),
    "order": _one_of("C", "F"),
    "s": lambda lengths: not isinstance(lengths, list | tuple) or None not in lengths,
    "start": _is_number,
    "stop": _is_number,
    "subscripts": lambda subscripts: isinstance(subscripts, str),
}


# The same for single functions of NumPy's, in place of the rules above.
_NARROWER_FOR: dict[Function, dict[str, Callable[[Any], bool]]] = {
    np.linalg.outer: dict.fromkeys("ab", lambda vector: np.ndim(vector) == 1),
    np.linalg.qr: {"mode": _one_of("reduced", "complete", "r")},
}


# NumPy's versions of these take types that ours refuse, such as masked arrays, objects and times.
_MORE_TYPES = {
    np.average,
    np.corrcoef,
    np.cov,
    np.gradient,
    np.interp,
    np.isclose,
    np.median,
    np.nanmedian,
    np.nanpercentile,
    np.nanquantile,
    np.pad,
    np.percentile,
    np.quantile,
    np.select,
    np.trapezoid,
}


@functools.lru_cache(maxsize=1024)
def _parameters_given(function: Function, count: int, *keywords: str) -> frozenset[str] | None:
    """Return the parameters that such a call sets, or None if the function cannot take it."""
    try:
        call = _signature(function).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return None
    return frozenset(call.arguments)


def _accepts(
    function: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    narrower: Mapping[str, Callable[[Any], bool]] = _NARROWER,
) -> bool:
    # Binding takes as long as a small operation, and most calls need only the names checked.
    names = _parameters_given(function, len(args), *kwargs)
    if names is None or names.isdisjoint(narrower):
        return names is not None
    given = _signature(function).bind(*args, **kwargs).arguments
    return all(narrower[name](given[name]) for name in given.keys() & narrower)


def _evaluated(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_evaluated, value))
    if not is_array(value):
        return value
    values = np.asarray(value)
    values.flags.writeable = False  # A function that writes to this copy must fail, not be lost.
    return values


def _bytes_to_evaluate(value: Any) -> int:
    if type(value) in (list, tuple):
        return sum(map(_bytes_to_evaluate, value))
    return value.nbytes if is_array(value) else 0


def _name(function: Function) -> str:
    ufunc, name = getattr(function, "__self__", None), function.__name__
    return (
        f"{ufunc.__name__}.{name}".removesuffix(".__call__")
        if isinstance(ufunc, np.ufunc)
        else name
    )


def _call_on_values(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    if (size := _bytes_to_evaluate([*args, *kwargs.values()])) > _core.memory():
        message = (
            f"this call of {_name(function)} is not lazy: NumPy needs {format_bytes(size)} in "
            f"plain memory, and the budget is {format_bytes(_core.memory())}; call it on slices, "
            "or on np.asarray(x) if the memory is there"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    named = {name: _evaluated(value) for name, value in kwargs.items()}
    return function(*map(_evaluated, args), **named)


def _is_foreign(kind: type, protocol: str) -> bool:
    return hasattr(kind, protocol) and not issubclass(kind, _core.Handle | np.ndarray)


def array_ufunc(self: Array, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    outputs = kwargs.get("out", ())
    if any(_is_foreign(type(x), "__array_ufunc__") for x in (*inputs, *outputs)):
        return NotImplemented
    if method == "at" and is_array(inputs[0]):
        # NumPy lets `at` write to a read-only array, so the write to a copy would be lost.
        return NotImplemented
    options = {name: value for name, value in kwargs.items() if name != "out"}
    mask = True
    if method == "__call__":
        function = _counterparts().get(ufunc)
        if outputs and is_array(outputs[0]):
            mask = options.pop("where", True)
    else:
        function = _UFUNC_METHODS.get((ufunc, method))
        options.setdefault("axis", 0)
    result = None
    if len(outputs) <= 1:
        if function is not None and _accepts(function, inputs, options):
            result = function(*inputs, **options)
        elif function is None and method == "__call__":
            result = numpy_functions.call_ufunc(ufunc, inputs, options)
    if result is None:
        return _call_on_values(getattr(ufunc, method), inputs, kwargs)
    return deliver(result, outputs[0] if outputs else None, mask)


def array_function(
    self: Array, func: Any, types: Iterable[type], args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Any:
    if any(_is_foreign(kind, "__array_function__") for kind in types):
        return NotImplemented
    numpys = getattr(func, "_implementation", func)  # Does not dispatch back to here.
    if func in _METADATA_ONLY:
        return numpys(*args, **kwargs)
    if func is np.apply_along_axis:
        result = numpy_functions.apply_along_axis(*args, **kwargs)
        return _call_on_values(numpys, args, kwargs) if result is None else result
    is_search = func is np.where and len(args) == 1
    function = operations.nonzero if is_search else _counterparts().get(func)
    if function is None or not _accepts(function, args, kwargs, _NARROWER_FOR.get(func, _NARROWER)):
        return _call_on_values(numpys, args, kwargs)
    if func in numpy_linalg.FUNCTIONS:
        result = numpy_linalg.call(func, function, args, kwargs)
        return _call_on_values(numpys, args, kwargs) if result is None else result
    if func in _MORE_TYPES:
        try:
            return function(*args, **kwargs)
        except (TypeError, OverflowError):
            return _call_on_values(numpys, args, kwargs)
    return function(*args, **kwargs)
