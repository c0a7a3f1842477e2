"""Options for the whole process, for good or until the end of a `with` block.

Blocks in several threads or tasks end in any order, so none can put back what it found. Instead
each setting is a layer over the defaults, and the end of a block takes its own layers away.
"""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import _core
from .arguments import PathLike, as_int, as_path
from .layout import as_byte_count
from .progress import Progress as Progress
from .progress import ProgressBar


class _Options(NamedTuple):
    threads: int
    memory: int
    progress: bool | Callable[[Progress], object]
    temp_dir: bytes

    def for_engine(self) -> _core.Options:
        report = self.progress if callable(self.progress) else ProgressBar()
        callback = (lambda *fields: report(Progress(*fields))) if self.progress else None
        return _core.Options(self.threads, self.memory, self.temp_dir, callback)


@dataclass(eq=False)
class _Layer:
    values: dict[str, Any]
    #: The block in which it was set.
    outer: _Block | None
    #: For as long as this lives, a `with` statement may still turn the layer into a block.
    maker: weakref.ref[config]

    @property
    def ends_with(self) -> _Block | None:
        return self if isinstance(self, _Block) else self.outer


class _Block(_Layer):
    _known: tuple[object, _core.Options] | None = None

    def __call__(self) -> _core.Options:
        """Return the options for a call into the engine, which asks for them each time."""
        layers, known = _layers, self._known
        if known is None or known[0] is not layers:
            known = self._known = layers, _options(layers, self).for_engine()
        return known[1]


_DEFAULTS = _Options(_core.threads(), _core.memory(), False, b"")
#: The latest last. It is replaced and never changed, so only writers need the lock.
_layers: tuple[_Layer, ...] = ()
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


def _open_blocks(layers: tuple[_Layer, ...], innermost: _Block | None) -> list[_Block]:
    """Return those of a block and the ones around it that have not ended, from the inside out."""
    blocks = []
    while innermost is not None:
        if innermost in layers:
            blocks.append(innermost)
        innermost = innermost.outer
    return blocks


def _own_blocks() -> list[_Block]:
    return _open_blocks(_layers, _core.own_options.get(None))


def _options(layers: tuple[_Layer, ...], innermost: _Block | None = None) -> _Options:
    """Return what holds within a block: every layer counts, but its own come out on top."""
    blocks = _open_blocks(layers, innermost)
    values = {}
    for layer in sorted(layers, key=lambda x: x.ends_with in blocks):
        values.update(layer.values)
    return _DEFAULTS._replace(**values)


def _without_buried(layers: Iterable[_Layer]) -> tuple[_Layer, ...]:
    """Leave out the layers that can never show again."""
    kept: list[_Layer] = []
    covered: set[tuple[_Block | None, str]] = set()
    for layer in reversed(list(layers)):
        places = {(layer.outer, name) for name in layer.values}
        if type(layer) is _Block or not places <= covered:
            kept.append(layer)
        if type(layer) is _Layer and layer.maker() is None:
            covered |= places
    return tuple(reversed(kept))


def _apply(layers: Iterable[_Layer]) -> None:
    global _layers
    wanted = _without_buried(layers)
    _core.configure(_options(wanted).for_engine())
    _layers = wanted


os.register_at_fork(after_in_child=_renew_lock)
_apply([])  # Also makes evaluations heed Ctrl-C.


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
        given = {
            "threads": None if threads is None else as_int(threads, "threads", bits=32),
            "memory": None if memory is None else as_byte_count(memory),
            "progress": progress,
            "temp_dir": None if temp_dir is None else as_path(temp_dir),
        }
        values = {name: value for name, value in given.items() if value is not None}
        self._blocks: list[_Block] = []
        with _lock:
            self._layer = _Layer(values, next(iter(_own_blocks()), None), weakref.ref(self))
            if values:
                _apply([*_layers, self._layer])
            self._options = _options(_layers, self._layer.outer)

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
        with _lock:
            block = _Block(self._layer.values, next(iter(_own_blocks()), None), self._layer.maker)
            _apply([*(layer for layer in _layers if layer is not self._layer), block])
            self._blocks.append(block)
            _core.own_options.set(block)
        return self

    def __exit__(self, *exception: object) -> None:
        with _lock:
            # Several threads may have entered this object, and a generator may be ended by another.
            block = next((own for own in _own_blocks() if own in self._blocks), self._blocks[-1])
            self._blocks.remove(block)
            _apply(x for x in _layers if x.ends_with is not block)
            _core.own_options.set(next(iter(_own_blocks()), None))

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in _Options._fields)
        return f"chunkwise.config({shown})"
