"""What a groupby does with labels that are a lazy variable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from xarray.core.groupby import GroupBy, ResolvedGrouper, _resolve_group
from xarray.groupers import BinGrouper, UniqueGrouper

from .._arrays import operations
from .._arrays.array import Array
from .replacements import holds_ours
from .selecting import looked_up

Original = Callable[..., Any]


def _bin_numbers(values: Array, grouper: Any) -> Array:
    """As `pandas.cut` numbers them, with -1 for what is in no bin."""
    edges = np.unique(grouper.bins)
    numbers = operations.digitize(values, edges, right=grouper.right)
    if grouper.include_lowest:
        numbers = operations.where(values == edges[:1], 1, numbers)
    return operations.where((numbers < len(edges)) & (values == values), numbers - 1, -1)


def _label_numbers(values: Array, labels: Any) -> Array:
    order = np.argsort(labels)
    places = operations.minimum(operations.searchsorted(labels[order], values), len(labels) - 1)
    is_known = looked_up(labels[order], places) == values
    return operations.where(is_known, looked_up(order, places), -1)


def _known_in_advance(grouper: Any) -> Any:
    """Return the edges or the labels, if they were given as plain numbers."""
    if type(grouper) not in (BinGrouper, UniqueGrouper):
        return None
    given = grouper.bins if isinstance(grouper, BinGrouper) else grouper.labels
    if np.ndim(given) != 1 or isinstance(given, pd.IntervalIndex):
        return None
    return np.asarray(given) if np.asarray(given).dtype.kind in "biuf" else None


def resolve(original: Original, self: Any) -> None:
    """Lazy labels stay so if the groups are known in advance. Others are read, to find those."""
    group = _resolve_group(self.obj, self.group)
    if not isinstance(getattr(getattr(group, "variable", None), "_data", None), Array):
        original(self)
        return
    known = _known_in_advance(self.grouper)
    stays_lazy = known is not None and group.dtype.kind in "biuf" and holds_ours(self.obj)
    self.group = group if stays_lazy else group.compute()
    original(self)
    if stays_lazy:
        is_binned = isinstance(self.grouper, BinGrouper)
        self.encoded.codes.data = (
            _bin_numbers(group.data, self.grouper)
            if is_binned
            else _label_numbers(group.data, known)
        )


def load_labels(groups: Any) -> None:
    """For whatever goes through the groups one by one."""
    if not groups._by_chunked:
        return
    groupers = tuple(
        ResolvedGrouper(x.grouper, x.group.compute(), x.obj) if holds_ours(x.codes) else x
        for x in groups.groupers
    )
    GroupBy.__init__(groups, groups._original_obj, groupers, groups._restore_coord_dims)


def with_labels_loaded(original: Original, self: Any) -> Any:
    load_labels(self)
    return original(self)
