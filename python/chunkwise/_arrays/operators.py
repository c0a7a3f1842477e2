"""Makes the methods behind Python's operators."""

from __future__ import annotations

import datetime
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from .. import _core
from .operands import ArrayLike, as_operand

if TYPE_CHECKING:
    from .array import Array

Method: TypeAlias = "Callable[[Array, ArrayLike], Array]"
Result = TypeVar("Result")

# Any other type, such as xarray's, gets the chance to handle the operator itself.
_OPERANDS = (
    _core.Handle,
    float,
    int,
    complex,
    np.ndarray,
    np.generic,
    list,
    tuple,
    range,
    memoryview,
)


def _is_operand(other: object, array: Array) -> bool:
    if isinstance(other, _OPERANDS):
        return True
    is_special = isinstance(other, str | bytes | datetime.date | datetime.timedelta)
    return is_special and array.dtype.kind in "MmSUT"


def method_pair(
    function: Callable[[Any, Any], Result],
) -> tuple[Callable[[Array, ArrayLike], Result], Callable[[Array, ArrayLike], Result]]:
    """Return the operator that calls `function`, and its reflection."""

    def forward(self: Array, other: ArrayLike) -> Any:
        return function(self, other) if _is_operand(other, self) else NotImplemented

    def reflected(self: Array, other: ArrayLike) -> Any:
        return function(other, self) if _is_operand(other, self) else NotImplemented

    return forward, reflected


def method(function: Callable[[Any, Any], Array]) -> Method:
    return method_pair(function)[0]


def method_triple(function: Callable[[Any, Any], Array]) -> tuple[Method, Method, Method]:
    """Return the operator of an element-wise function, its reflection and its in-place form."""

    def in_place(self: Array, other: ArrayLike) -> Array:
        _core.update(self, function.__name__, as_operand(other))
        return self

    return *method_pair(function), in_place
