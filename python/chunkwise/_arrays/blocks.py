"""Visiting an array block by block."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._base.dtypes import DType
from .elements import from_elements, to_elements
from .operands import NumPyArray

if TYPE_CHECKING:
    from .array import Array


class Window(NamedTuple):
    """Where a block lies in its array. `strides` are those of the block's values, in bytes."""

    start: tuple[int, ...]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    array_shape: tuple[int, ...]

    @property
    def slices(self) -> tuple[slice, ...]:
        """The key that selects this block from its array."""
        return tuple(slice(first, first + size) for first, size in zip(self.start, self.shape))


Visitor: TypeAlias = Callable[[Window, NumPyArray], object]


def _adapter(
    visit: Visitor, dtype: DType, writable: bool
) -> Callable[[_core.WindowFields, bytearray], None]:
    def call(fields: _core.WindowFields, memory: bytearray) -> None:
        window = Window(*fields)
        block = from_elements(memory, dtype, window.shape)
        block.flags.writeable = writable
        visit(window, block)
        if writable and dtype.kind == "T":
            memory[:] = to_elements(block).tobytes()

    return call


class _AbandonedError(Exception):
    """Ends a pass whose blocks nobody waits for."""


def _blocks_of_one_pass(array: Array) -> Iterator[tuple[Window, NumPyArray]]:
    """One by one, each block of an expression would compute its reductions again."""
    ready: queue.SimpleQueue[tuple[Window, NumPyArray] | BaseException | None] = queue.SimpleQueue()
    goes_on: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def hand_over(window: Window, block: NumPyArray) -> None:
        ready.put((window, block))
        if not goes_on.get():
            raise _AbandonedError

    def run() -> None:
        try:
            for_each_block(array, hand_over)
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
            goes_on.put(True)
    finally:
        goes_on.put(False)


def blocks(self: Array) -> Iterator[tuple[Window, NumPyArray]]:
    """Yield each block's window and read-only values. To write, assign to `a[window.slices]`."""
    if self.block_shape is None:
        yield from _blocks_of_one_pass(self)
        return
    for number in range(_core.block_count(self)):
        window = Window(*_core.block_window(self, number))
        block = np.asarray(self[window.slices])
        block.flags.writeable = False
        yield window, block


def for_each_block(self: Array, visit: Visitor) -> None:
    """Call `visit(window, values)` for each block."""
    _core.for_each_block(self, _adapter(visit, self.dtype, writable=False))


def update_blocks(self: Array, change: Visitor) -> None:
    """Call `change(window, values)` for each block, and write back what it leaves in `values`."""
    _core.update_blocks(self, _adapter(change, self.dtype, writable=True))
