"""The chunks that a script has asked for, and how they pass from operands to results.

They never affect an evaluation. `to_zarr` stores in them, and `map_blocks` calls its function on
them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._base.layout import cut

#: For one axis: nothing, one size with -1 for the whole axis, or the size of each chunk.
Wish: TypeAlias = int | tuple[int, ...] | None
#: A wish for each axis, or None if no axis has one.
Asked: TypeAlias = tuple[Wish, ...] | None


def sizes_for(wish: int | tuple[int, ...], length: int) -> tuple[int, ...]:
    if isinstance(wish, tuple):
        return wish if sum(wish) == length else cut(length, max(wish))
    return cut(length, length if wish == -1 else wish)


def as_wish(given: Any, length: int) -> Wish:
    """Check what `chunk` was given for an axis. "auto" and numbers of bytes ask for nothing."""
    if given is None or isinstance(given, str):
        return None
    if isinstance(given, Sequence):
        if sum(given) != length:
            raise ValueError(f"chunks of {tuple(given)} do not add up to the length {length}")
        return tuple(map(int, given))
    if given < 1 and given != -1 and length != 0:
        raise ValueError(f"a chunk's size must be positive, or -1 for the whole axis, not {given}")
    return int(given)


def _followed_axes(old: Sequence[int], new: Sequence[int], axis: Any) -> list[int | None]:
    """Guess which axis of an operand each axis of the result stands for."""
    axes = list(range(len(old)))
    if len(new) < len(old) and isinstance(axis, int | tuple | list):
        removed = {x % len(old) for x in ([axis] if isinstance(axis, int) else axis)}
        axes = [x for x in axes if x not in removed]
    added = len(new) - len(axes)
    if added == 0 or (added > 0 and all(old[x] in (1, n) for x, n in zip(axes, new[added:]))):
        return [*[None] * added, *axes]
    # Where that is in doubt, a chunk that is too large does less harm than one on the wrong axis.
    alike = [[x for x in axes if old[x] == length] for length in new]
    return [
        found[0] if len(found) == 1 and new.count(old[found[0]]) == 1 else None for found in alike
    ]


def inherited(shape: Sequence[int], operands: Sequence[Any], axis: Any = None) -> Asked:
    """Return the wishes of a result whose axes keep their order. The first operand prevails."""
    wishes: list[Wish] = [None] * len(shape)
    for operand in reversed(operands):
        old = operand.shape
        for own, source in enumerate(_followed_axes(old, shape, axis)):
            is_stretched = source is not None and old[source] == 1 != shape[own]
            if source is not None and not is_stretched and operand.asked[source] is not None:
                wishes[own] = operand.asked[source]
    return tuple(wishes) if any(wishes) else None


def joined(asked: Asked, parts: Sequence[Any], axis: int) -> Asked:
    """Return the wishes of a concatenation, in which each part keeps its chunks, as in Dask."""
    wishes = [part.asked[axis] if getattr(part, "asked", None) else None for part in parts]
    if asked is None or None in wishes:
        return asked
    along = list(asked)
    along[axis] = tuple(
        size for wish, x in zip(wishes, parts) for size in sizes_for(wish or -1, x.shape[axis])
    )
    return tuple(along)


def _sliced(wish: Wish, length: int, item: Any) -> Wish:
    """As in Dask, a slice keeps the boundaries of the chunks."""
    if wish is None or wish == -1 or not isinstance(item, slice) or item == slice(None):
        return wish
    taken = range(length)[item]
    rising = taken if taken.step > 0 else taken[::-1]
    ends = np.cumsum(sizes_for(wish, length))
    counts = np.diff(np.clip(-((rising.start - ends) // rising.step), 0, len(taken)), prepend=0)
    return tuple(counts[counts > 0][:: 1 if taken.step > 0 else -1].tolist()) or wish


def selected(asked: tuple[Wish, ...], shape: Sequence[int], key: Sequence[Any]) -> Asked:
    """Return the wishes of a selection in which each item of the key acts on its own axis."""
    left = list(zip(asked, shape))
    wishes: list[Wish] = []
    for place, item in enumerate(key):
        if item is Ellipsis:
            count = len(left) - sum(later is not None for later in key[place + 1 :])
            wishes += [wish for wish, _ in left[:count]]
            del left[:count]
        elif item is None:
            wishes.append(None)
        elif isinstance(item, slice) or getattr(item, "ndim", 0) == 1:
            wishes.append(_sliced(*left.pop(0), item))
        else:
            del left[0]
    return (*wishes, *(wish for wish, _ in left))
