"""Options for the whole process."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import NamedTuple

from . import _core
from ._arguments import PathLike, as_int, as_path
from ._layout import as_byte_count
from ._progress import Progress as Progress
from ._progress import ProgressBar


class _Options(NamedTuple):
    threads: int
    memory: int
    progress: bool | Callable[[Progress], object]
    temp_dir: bytes


def _apply(options: _Options) -> None:
    global _current
    report = options.progress if callable(options.progress) else ProgressBar()
    callback = (lambda *fields: report(Progress(*fields))) if options.progress else None
    _core.configure(options.threads, options.memory, options.temp_dir, callback)
    _current = options


_current = _Options(_core.threads(), _core.memory(), False, b"")
_apply(_current)  # Also makes evaluations heed Ctrl-C.


class config:
    """Set options for the whole process: for good, or until the end of a `with` block.

    `threads` is the number of workers. `memory` bounds one evaluation's working memory, in bytes
    or as in "512MiB"; intermediate results beyond it go to `temp_dir`. `progress` is True for a
    bar in the terminal or notebook, or a function that takes a `Progress`. Options left out keep
    their values, and the result has them all as attributes.
    """

    def __init__(
        self,
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        progress: bool | Callable[[Progress], object] | None = None,
        temp_dir: PathLike | None = None,
    ) -> None:
        self._previous = old = _current
        self._options = _Options(
            old.threads if threads is None else as_int(threads, "threads", bits=32),
            old.memory if memory is None else as_byte_count(memory),
            old.progress if progress is None else progress,
            old.temp_dir if temp_dir is None else as_path(temp_dir),
        )
        _apply(self._options)

    @property
    def threads(self) -> int:
        return self._options.threads

    @property
    def memory(self) -> int:
        return self._options.memory

    @property
    def progress(self) -> bool | Callable[[Progress], object]:
        return self._options.progress

    @property
    def temp_dir(self) -> str | None:
        return os.fsdecode(self._options.temp_dir) or None

    def __enter__(self) -> config:
        _apply(self._options)
        return self

    def __exit__(self, *exception: object) -> None:
        _apply(self._previous)

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in _Options._fields)
        return f"chunkwise.config({shown})"
