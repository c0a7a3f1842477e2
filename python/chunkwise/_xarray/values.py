"""Makes `t.values[key] = x` change `t`.

The values of a lazy variable are a copy, into which a write would be lost. A read-only copy would
break the callers that change it, and keeping it in the variable would hold its memory and end the
variable's laziness. So the copy notices a first write, and the variable then takes it for its data.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._arrays.operands import NumPyArray, wrap_numpy

#: They write into their first argument.
_WRITERS = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}


class _Origin:
    """The variable that some values were read from."""

    def __init__(self, variable: Any, memory: NumPyArray) -> None:
        self.variable, self.data, self.memory = variable, variable.data, memory
        self.seen = _core.astype(self.data, self.data.dtype)

    def share(self) -> None:
        """Values that were read before the variable last changed remain a mere copy."""
        variable, self.variable = self.variable, None
        if variable is None or variable._data is not self.data:
            return
        # The shallow copies of a file's variable share no changes.
        target = _core.astype(self.data, self.data.dtype) if self.data.is_opened else self.data
        if _core.show_instead(target, self.seen, wrap_numpy(self.memory)):
            variable._data = self.memory


def _bare(x: Any) -> Any:
    return x.view(np.ndarray) if isinstance(x, Values) else x


def _about_to_write(x: Any) -> None:
    if isinstance(x, Values) and x._origin is not None:
        x._origin.share()


def _writing(name: str) -> Callable[..., Any]:
    def write(self: Values, *args: Any, **kwargs: Any) -> Any:
        _about_to_write(self)
        return getattr(np.ndarray, name)(self, *args, **kwargs)

    return write


class Values(np.ndarray[Any, Any]):
    """A NumPy array with the values of a lazy variable. Writing into it changes that variable."""

    _origin: _Origin | None = None

    def __array_finalize__(self, source: Any) -> None:
        origin = getattr(source, "_origin", None)
        if origin is not None and np.may_share_memory(_bare(self), origin.memory):
            self._origin = origin

    __setitem__ = _writing("__setitem__")
    fill = _writing("fill")
    partition = _writing("partition")
    put = _writing("put")
    sort = _writing("sort")

    @property
    def flat(self) -> Any:
        """The iterator cannot tell a write from a read."""
        _about_to_write(self)
        return _bare(self).flat

    @flat.setter
    def flat(self, values: Any) -> None:
        self.flat[:] = values

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        outputs = kwargs.get("out", ())
        for written in inputs[:1] if method == "at" else outputs:
            _about_to_write(written)
        named = {name: _bare(value) for name, value in kwargs.items()}
        if outputs:
            named["out"] = tuple(map(_bare, outputs))
        result = getattr(ufunc, method)(*map(_bare, inputs), **named)
        return outputs[0] if len(outputs) == 1 else result

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        _about_to_write(args[0] if func in _WRITERS and args else kwargs.get("out"))
        return super().__array_function__(func, types, args, kwargs)

    def copy(self, order: Any = "C") -> Any:
        return _bare(self).copy(order)

    def __repr__(self) -> str:
        return repr(_bare(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _bare(self).__reduce_ex__(protocol)


def values_of(original: Callable[..., Any], self: Any) -> Any:
    memory = original(self)
    if type(memory) is not np.ndarray or memory.dtype.kind not in "biufcmM":
        return memory
    values = memory.view(Values)
    values._origin = _Origin(self, memory)
    return values
