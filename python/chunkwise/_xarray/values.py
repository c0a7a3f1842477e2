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
from .._arrays.operands import NumPyArray
from .._arrays.wrap import wrap_sliceable

#: They write into their first argument.
_WRITERS = {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask}


class Shown:
    """Values that expressions read. Users' pickles name this class."""

    def __init__(self, memory: NumPyArray) -> None:
        self.memory, self.shape, self.dtype = memory, memory.shape, memory.dtype

    def __getitem__(self, key: Any) -> Any:
        return self.memory[key]


class _Origin:
    """The variable that some values were read from.

    Its lazy data lives on in its shallow copies, and in the variable that it is a slice of. So that
    is made to show the values too.
    """

    def __init__(self, variable: Any, memory: NumPyArray) -> None:
        self.variable, self.data, self.memory = variable, variable.data, memory
        self.shown: Shown | None = None
        self._note_state()

    def _note_state(self) -> None:
        self.seen = _core.astype(self.data, self.data.dtype)  # Keeps its identity from reuse.
        self.state = _core.graph_state(self.data)

    def prepare_write(self) -> None:
        held, data = self.variable._data, self.data
        if held is not data and held is not getattr(data, "values_taken", None):
            return  # The variable has been given other data.
        state = _core.graph_state(data)
        if held is self.memory and state == self.state:
            return
        if self.shown is not None:  # Results that were made of it keep the old values.
            self.shown.memory = self.shown.memory.copy()
        # With the default engine, the values would have followed all changes since they were read.
        if state[0] != self.state[0]:
            self.memory[...] = np.asarray(data)
        elif held is not data:
            self.memory[...] = held
        if not data.is_opened:  # The shallow copies of a file's variable share no changes.
            self.shown = Shown(self.memory)
            _core.show_instead(data, wrap_sliceable(self.shown))
        self.variable._data = data.values_taken = self.memory
        self._note_state()


def _bare(x: Any) -> Any:
    return x.view(np.ndarray) if isinstance(x, Values) else x


def _about_to_write(x: Any) -> None:
    if isinstance(x, Values) and x._origin is not None:
        x._origin.prepare_write()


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

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("real", "imag", "flat"):
            _about_to_write(self)
            setattr(_bare(self), name, value)
        else:
            super().__setattr__(name, value)

    @property
    def flat(self) -> Any:
        """The iterator cannot tell a write from a read."""
        _about_to_write(self)
        return _bare(self).flat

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
        first = next(iter((*args, *kwargs.values())), None)
        _about_to_write(first if func in _WRITERS else kwargs.get("out"))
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
