"""Visiting an array block by block."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._dtypes import DType
from ._operands import NumPyArray

if TYPE_CHECKING:
    from ._array import Array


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


def _window(fields: Sequence[list[int]]) -> Window:
    return Window(*map(tuple, fields))


def _adapter(
    visit: Visitor, dtype: DType, writable: bool
) -> Callable[[Sequence[list[int]], bytearray], None]:
    def call(fields: Sequence[list[int]], memory: bytearray) -> None:
        window = _window(fields)
        block = np.frombuffer(memory, dtype).reshape(window.shape)
        block.flags.writeable = writable
        visit(window, block)

    return call


def blocks(self: Array) -> Iterator[tuple[Window, NumPyArray]]:
    """Yield each block's window and read-only values. To write, assign to `a[window.slices]`."""
    for number in range(_core.block_count(self)):
        window = _window(_core.block_window(self, number))
        block = np.asarray(self[window.slices])
        block.flags.writeable = False
        yield window, block


def for_each_block(self: Array, visit: Visitor) -> None:
    """Call `visit(window, values)` for each block."""
    _core.for_each_block(self, _adapter(visit, self.dtype, writable=False))


def update_blocks(self: Array, change: Visitor) -> None:
    """Call `change(window, values)` for each block, and write back what it leaves in `values`."""
    _core.update_blocks(self, _adapter(change, self.dtype, writable=True))
