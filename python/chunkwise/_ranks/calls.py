"""The calls that ranks can share. Each function checks its arguments and returns its call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from .. import _core
from .._base.arguments import PathLike, as_path, as_text
from .._base.layout import Layout, as_layout, save_options

if TYPE_CHECKING:
    from .._arrays.array import Array
    from .._stored.storage import Group

#: Takes a `_core.Cluster`, or `_core` itself, whose functions of the same names work alone.
Call = Callable[[Any], Any]
#: Checks a call's arguments on one rank. The arrays come first, and all else can be pickled.
Prepare = Callable[..., Call]


def compute(arrays: list[Array], layout: Layout) -> Call:
    return methodcaller("compute", arrays, as_layout(layout))


def save(arrays: list[Array], path: PathLike, *options: Any) -> Call:
    return methodcaller("save", arrays[0], as_path(path), save_options(*options))


def save_all(arrays: list[Array], path: PathLike, names: list[str], *options: Any) -> Call:
    named = [(as_text(name, "a member's name"), array) for name, array in zip(names, arrays)]
    return methodcaller("save_all", named, as_path(path), save_options(*options))


def save_group(_arrays: list[Array], path: PathLike, group: Group, *options: Any) -> Call:
    return methodcaller("save_group", group._handle, as_path(path), save_options(*options))


def take_part(cluster: _core.Cluster, prepare: Callable[[], Call]) -> Any:
    """Make this rank's call. If its arguments are wrong, the other ranks raise too."""
    with contextlib.closing(cluster):
        try:
            call = prepare()
        except BaseException as error:
            with contextlib.suppress(Exception):
                cluster.fail(f"{type(error).__name__}: {error}".encode(errors="replace").decode())
            raise
        return call(cluster)
