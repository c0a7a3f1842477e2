"""How an array is spread over ranks, in NumPy's terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias, TypeVar

import numpy as np

from .. import _core
from .._arrays.operands import NumPyArray, to_numpy
from .._base.arguments import as_axis, as_int
from .._base.dtypes import as_dtype

Spread: TypeAlias = Literal["block", "cyclic"] | tuple[Literal["cyclic"], SupportsIndex] | None
Box: TypeAlias = slice | Sequence[slice]
#: One rank's part of an array: a buffer, a list with one for each box, or None for nothing.
Local: TypeAlias = NumPyArray | Sequence[NumPyArray] | None

_T = TypeVar("_T")


def as_spread(spread: Spread) -> tuple[bool, int | None]:
    """Return whether an axis is divided, and the length of its runs if it is cyclic."""
    match spread:
        case None | "block":
            return spread is not None, None
        case "cyclic":
            return True, 1
        case ("cyclic", length):
            return True, as_int(length, "the length of a cyclic run")
    raise ValueError(f"an axis is distributed as 'block', ('cyclic', k) or None, not {spread!r}")


def as_region(box: Box, shape: list[int]) -> _core.Region:
    """Unlike an index, a box is neither clipped nor wrapped."""
    slices = [box] if isinstance(box, slice) else box
    if not isinstance(slices, Sequence) or not all(isinstance(axis, slice) for axis in slices):
        raise TypeError(f"a box must be a tuple of slices, such as np.s_[0:4, :], not {box!r}")
    if len(slices) != len(shape) or any(axis.step not in (None, 1) for axis in slices):
        raise ValueError(f"a box needs a slice with no step for each of {len(shape)} axes: {box!r}")
    start = [as_int(axis.start or 0, "a box's start", bits=62) for axis in slices]
    stop = [extent if axis.stop is None else axis.stop for axis, extent in zip(slices, shape)]
    extents = [as_int(end, "a box's end", bits=62) - first for first, end in zip(start, stop)]
    return _core.Region(start, extents)


class Distribution:
    """Which elements of an array this rank holds: `buffer[part.interior]` is `whole[part.box]`.

    Made by `Team.distribute` or `Team.boxes`. A rank with several boxes has a buffer for each, and
    uses the attributes in the plural.
    """

    __module__ = "chunkwise.mpi"

    def __init__(self, handle: _core.Distribution, kind: Literal["block", "cyclic", "boxes"]):
        self._handle = handle
        self._kind = kind
        #: The shape of the whole array.
        self.shape = handle.shape()
        #: For each axis, the cells on either side of a box.
        self.ghosts = handle.ghosts()
        #: The ranks along each axis, numbered in C order as by `Create_cart`. None for boxes.
        self.grid = None if kind == "boxes" else handle.grid()
        numbers = range(handle.box_count())
        self.local_shapes = [handle.local_shape(number) for number in numbers]
        self.padded_shapes = [handle.padded_shape(number) for number in numbers]
        self.interiors = [_slices(self.ghosts, shape) for shape in self.local_shapes]

    @property
    def boxes(self) -> list[tuple[Any, ...]]:
        if self._kind == "cyclic":
            return [np.ix_(*map(self.indices, range(len(self.shape))))]
        return [_slices(self._handle.start(i), shape) for i, shape in enumerate(self.local_shapes)]

    @property
    def box(self) -> tuple[Any, ...]:
        """This rank's index into the whole array: slices, or `np.ix_` if an axis is cyclic."""
        return self._only(self.boxes, (slice(0, 0),) * len(self.shape))

    @property
    def interior(self) -> tuple[slice, ...]:
        """The index into the buffer that leaves out the ghost cells."""
        return self._only(self.interiors, (slice(0, 0),) * len(self.shape))

    @property
    def local_shape(self) -> tuple[int, ...]:
        """The shape of the box."""
        return self._only(self.local_shapes, (0,) * len(self.shape))

    @property
    def padded_shape(self) -> tuple[int, ...]:
        """The shape of the buffer: that of the box with its ghost cells."""
        return self._only(self.padded_shapes, (0,) * len(self.shape))

    def indices(self, axis: SupportsIndex, box: SupportsIndex = 0) -> NumPyArray:
        """Return the global positions along an axis, in the order of the buffer's interior."""
        return np.array(self._handle.indices(as_axis(axis), as_int(box, "box", bits=32)), np.int64)

    def __repr__(self) -> str:
        return f"<Distribution of {self.shape}, of which this rank holds {self.local_shapes}>"

    def _only(self, values: list[_T], without_boxes: _T) -> _T:
        if len(values) > 1:
            raise ValueError(
                f"this rank has {len(values)} boxes; "
                "use boxes, interiors, local_shapes or padded_shapes"
            )
        return values[0] if values else without_boxes


def _slices(start: Sequence[int], shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(first, first + extent) for first, extent in zip(start, shape))


def handle_of(part: Distribution) -> _core.Distribution:
    if not isinstance(part, Distribution):
        raise TypeError(f"part must come from distribute or boxes, not be a {type(part).__name__}")
    return part._handle


def as_local(local: Local, part: Distribution | None, *, to_fill: bool) -> _core.Local:
    several = isinstance(part, Distribution) and part._kind == "boxes"
    if local is None:
        buffers = []
    else:
        buffers = list(local) if several and isinstance(local, list | tuple) else [local]
    for buffer in buffers if to_fill else ():
        # Anything else would be copied, and the copy filled.
        if (
            not isinstance(buffer, np.ndarray)
            or not buffer.dtype.isnative
            or buffer.dtype == object
        ):
            raise TypeError("a buffer to fill must be a NumPy array in the machine's byte order")
    arrays = [to_numpy(buffer) for buffer in buffers]
    return _core.Local([(array, as_dtype(array.dtype)) for array in arrays])
