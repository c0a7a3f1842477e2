"""Has Numba compile a scalar function into the loop that the engine calls."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._base.dtypes import NATIVE, DType

try:
    import numba
    from numba.np.numpy_support import as_dtype
except ImportError as error:
    raise ImportError("cw.udf needs Numba: pip install 'chunkwise[numba]'") from error

# Numba cannot index a tuple of arrays of different types, so this is written out for each arity.
_LOOP = """
def loop(count, inputs, output):
    {views}
    results = carray(output, count, result)
    for i in range(count):
        results[i] = function({elements})
"""


def jit(function: Callable[..., Any]) -> Any:
    """Return Numba's dispatcher. As in NumPy, dividing by zero raises nothing."""
    if numba.extending.is_jitted(function):
        return function
    return numba.njit(error_model="numpy", boundscheck=True)(function)


def _result_type(dispatcher: Any, name: str, parameters: Sequence[DType]) -> DType:
    for dtype in parameters:
        if dtype not in NATIVE or dtype == np.float16:
            raise TypeError(f"a udf cannot take {dtype}; convert the argument with astype")
    types = tuple(map(numba.from_dtype, parameters))
    call = f"{name}({', '.join(map(str, parameters))})"
    try:
        returned = dispatcher.get_call_template(types, {})[0](dispatcher.typingctx)
        result = numba.types.unliteral(returned.apply(types, {}).return_type)
    except (numba.core.errors.NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        raise TypeError(f"Numba cannot compile {call}: {error}") from error
    if not isinstance(result, numba.types.Number | numba.types.Boolean) or (
        as_dtype(result) not in NATIVE
    ):
        raise TypeError(f"{call} must return one number, not {result}")
    return NATIVE[as_dtype(result)]


class Loop:
    """A function compiled for one list of types."""

    def __init__(self, dispatcher: Any, name: str, parameters: Sequence[DType]) -> None:
        self._dispatcher, self._name, self._parameters = dispatcher, name, parameters
        self.result = _result_type(dispatcher, name, parameters)
        numbers = range(len(parameters))
        source = _LOOP.format(
            views="; ".join(f"x{n} = carray(inputs[{n}], count, t{n})" for n in numbers),
            elements=", ".join(f"x{n}[i]" for n in numbers),
        )
        names = {f"t{n}": parameters[n] for n in numbers}
        scope: dict[str, Any] = {"carray": numba.carray, "function": dispatcher, **names}
        scope["result"] = self.result
        exec(source, scope)
        loop = numba.njit(scope["loop"])

        def guarded(count: int, inputs: Any, output: Any) -> int:
            try:
                loop(count, inputs, output)
            except Exception:
                return 1
            return 0

        pointer = numba.types.voidptr
        signature = numba.int32(numba.int64, numba.types.CPointer(pointer), pointer)
        self._compiled = numba.cfunc(signature)(guarded)
        self.address: int = self._compiled.address

    def explain(self, count: int, inputs: int) -> None:
        """Raise what the loop raised. Compiled code has no traceback, so Python runs it again."""
        addresses = (ctypes.c_void_p * len(self._parameters)).from_address(inputs)
        columns = [
            np.frombuffer(ctypes.string_at(address, count * dtype.itemsize), dtype)
            for address, dtype in zip(addresses, self._parameters)
        ]
        for i in range(count):
            arguments = [column[i] for column in columns]
            try:
                self._dispatcher(*arguments)
            except Exception as compiled:
                error = self._with_traceback(compiled, arguments)
                error.add_note(f"in {self._name}({', '.join(map(str, arguments))})")
                raise error from None

    def _with_traceback(self, compiled: Exception, arguments: list[Any]) -> Exception:
        try:
            with np.errstate(all="ignore"):
                self._dispatcher.py_func(*arguments)
        except Exception as interpreted:
            if type(interpreted) is type(compiled):
                return interpreted
        return compiled
