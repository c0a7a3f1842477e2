"""`comm=` and `client=`: ranks that evaluate together."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from .. import _core
from .._arrays.operands import ArrayLike, as_array
from .._base.arguments import PathLike, as_path, as_text
from .._base.attrs import Attributes, with_dtypes
from .._base.layout import Layout, as_layout, save_options
from .transport import MpiTransport

if TYPE_CHECKING:
    from .._arrays.array import Array
    from .._stored.storage import Group

Call = Callable[[_core.Cluster], Any]
# Checks a call's arguments on one rank. The arrays come first, and all else can be pickled.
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


def _from_anywhere(path: PathLike) -> str:
    """Spell a path so that it means the same to a worker with another working folder."""
    text = os.fsdecode(as_path(path))
    return (
        text if not text or "://" in text else os.path.join(os.getcwd(), os.path.expanduser(text))
    )


def _require(keyword: str, package: str, extra: str) -> None:
    if find_spec(package) is None:
        raise ImportError(f"{keyword}= needs {package}: pip install 'chunkwise[{extra}]'")


def together(
    comm: Any, client: Any, prepare: Prepare, arrays: Sequence[ArrayLike], *arguments: Any
) -> Any:
    """Make the call that `prepare` gives on the ranks of `comm`, or on the workers of `client`."""
    if client is None:
        _require("comm", "mpi4py", "mpi")
        cluster = _core.Cluster(MpiTransport(comm), False, None, None, None)
        return take_part(cluster, lambda: prepare([as_array(x) for x in arrays], *arguments))
    if comm is not None:
        raise ValueError("give comm or client, not both")
    _require("client", "distributed", "dask")
    from .dask_ranks import run_on_workers

    if prepare is not compute:
        arguments = (_from_anywhere(arguments[0]), *arguments[1:])
    arguments = tuple(with_dtypes(x) if isinstance(x, Attributes) else x for x in arguments)
    return run_on_workers(client, prepare, [as_array(x) for x in arrays], arguments)
