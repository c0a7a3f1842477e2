"""Scalar Python functions that run at compiled speed."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._arrays.operands import ArrayLike, Operand, as_operand, is_array
from .._base.dtypes import DType, as_dtype

if TYPE_CHECKING:
    from .._arrays.array import Array
    from .numba_loops import Loop

__all__ = ["Udf", "udf"]


def _type_of(operand: Operand) -> DType:
    if is_array(operand):
        return operand.dtype
    return operand[0] if isinstance(operand, tuple) else as_dtype(np.result_type(operand))


class Udf:
    """A scalar function that applies to arrays lazily. `cw.udf` makes one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        from .numba_loops import jit

        plain = getattr(function, "py_func", function)
        if not inspect.isfunction(plain):
            raise TypeError(f"udf takes a Python function, not {type(function).__name__}")
        self._signature = inspect.signature(plain)
        for parameter in self._signature.parameters.values():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise TypeError(f"a udf cannot have the parameter {parameter}; name each one")
        self._name = plain.__name__
        self._dispatcher = jit(function)
        # Numba never unloads code, so udfs of one dispatcher share their loops, as do the copies
        # that a worker unpickles.
        self._loops: dict[tuple[DType, ...], Loop] = vars(self._dispatcher).setdefault(
            "_chunkwise_loops", {}
        )
        functools.update_wrapper(self, plain, updated=())

    @property
    def _numba_type_(self) -> Any:
        """Lets one udf call another."""
        return self._dispatcher._numba_type_

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Go by name, as a function does, if a module has this one; else as Numba's code does."""
        home = None if self.__module__ == "__main__" else sys.modules.get(self.__module__)
        if getattr(home, self._name, None) is self:
            return str(self._name)
        return udf, (self._dispatcher,)

    def __call__(self, /, *args: ArrayLike, **kwargs: ArrayLike) -> Array:
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self._name}{self._signature}: {error}") from None
        bound.apply_defaults()
        return self._apply([as_operand(value) for value in bound.arguments.values()])

    def _apply(self, operands: list[Operand]) -> Array:
        from .numba_loops import Loop

        types = tuple(map(_type_of, operands))
        loop = self._loops.get(types)
        if loop is None:
            loop = self._loops[types] = Loop(self._dispatcher, self._name, types)
        recipe = ("udf", self, types, loop.result)
        return _core.apply_loop(
            self._name, list(types), loop.result, loop.address, loop.explain, recipe, operands
        )


def udf(function: Callable[..., Any], /) -> Udf:
    """Make a function of numbers apply to arrays, element by element. Needs Numba.

    It is compiled for each list of argument types, which also gives the result's type.
    """
    return Udf(function)
