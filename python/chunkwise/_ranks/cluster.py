"""`comm=` and `client=`: ranks that evaluate together."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from .. import _core
from .._arrays.operands import ArrayLike, as_array
from .._base.arguments import PathLike, as_path
from .._base.attrs import Attributes, with_dtypes
from .calls import Prepare, compute, take_part
from .transport import MpiTransport


def _from_anywhere(path: PathLike) -> str:
    """Spell a path so that it means the same to a worker with another working folder."""
    text = os.fsdecode(as_path(path))
    return (
        text if not text or "://" in text else os.path.join(os.getcwd(), os.path.expanduser(text))
    )


def _require(keyword: str, package: str, extra: str) -> None:
    if find_spec(package) is None:
        raise ImportError(f"{keyword}= needs {package}: pip install 'chunkwise[{extra}]'")


def evaluate(
    comm: Any, client: Any, prepare: Prepare, arrays: Sequence[ArrayLike], *arguments: Any
) -> Any:
    """Make the call from `prepare` on the ranks of `comm`, the workers of `client`, or alone."""
    if comm is None and client is None:
        return prepare([as_array(x) for x in arrays], *arguments)(_core)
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
