"""What `progress=True` shows, in a terminal, a notebook or a log."""

from __future__ import annotations

import math
import os
import sys
import threading
from time import monotonic
from typing import Any, NamedTuple

from .text import format_bytes, format_duration

_BAR_CELLS = 30
_TEXT_COLUMNS = 60
#: A pass of fewer bytes that ends at once is not worth a line.
_TINY_PASS = 2**20


class Progress(NamedTuple):
    """How far an evaluation has come. Passes count from 1; bytes are those of the running pass."""

    pass_number: int
    passes: int
    bytes_done: int
    bytes_total: int


def _share(now: Progress) -> float:
    return now.bytes_done / now.bytes_total if now.bytes_done < now.bytes_total else 1


def _follows(now: Progress, last: Progress) -> bool:
    """Whether both reports are of one pass."""
    return _share(last) < 1 and now._replace(bytes_done=last.bytes_done) == last <= now


class _Log:
    """A line now and then, and one at the end of each pass."""

    interval = 10.0

    def show(self, share: float, text: str) -> None:
        print(text, file=sys.stderr, flush=True)


class _Terminal:
    """One line that is written over, and erased at the end of each pass."""

    interval = 0.1

    def show(self, share: float, text: str) -> None:
        # A line that wraps could not be written over.
        columns = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
        cells = min(columns - _TEXT_COLUMNS, _BAR_CELLS)
        if cells > 0:
            text = f"[{'#' * int(share * cells):-<{cells}}] {text}"
        line = text[:columns] if share < 1 else ""
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)


class _Notebook:
    """One output that is updated. Passes that end at once make none."""

    interval = 0.25

    def __init__(self) -> None:
        self._output: Any = None

    def show(self, share: float, text: str) -> None:
        page = f'<progress value="{share:.3f}" style="width:20em"></progress> <code>{text}</code>'
        bundle = {"text/html": page, "text/plain": text}
        if self._output is not None:
            self._output.update(bundle, raw=True)
        elif share < 1:
            display = sys.modules["IPython.display"].display
            self._output = display(bundle, raw=True, display_id=True)


def _choose_screen() -> _Log | _Terminal | _Notebook:
    # A kernel has imported IPython, and importing it here would take long.
    if "IPython.display" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel"):
        return _Notebook()
    try:
        os.get_terminal_size(sys.stderr.fileno())
    except (AttributeError, OSError, ValueError):
        return _Log()
    return _Terminal()


class ProgressBar(threading.local):
    """Shows reports. Each thread that evaluates has a bar of its own."""

    _last: Progress | None = None

    def __call__(self, now: Progress) -> None:
        time, last, self._last = monotonic(), self._last, now
        if last is None or not _follows(now, last):
            if last is None or now.pass_number <= last.pass_number:
                self._screen = _choose_screen()
            if _share(now) == 1 and now.bytes_total < _TINY_PASS:
                return
            # The engine does not tell when a pass began, so the rate counts from its first report.
            self._first_time, self._first_bytes = time, now.bytes_done
            self._shown_time = time if isinstance(self._screen, _Log) else -math.inf
        if _share(now) == 1 or time - self._shown_time >= self._screen.interval:
            self._shown_time = time
            self._screen.show(_share(now), self._describe(now, time - self._first_time))

    def _describe(self, now: Progress, seconds: float) -> str:
        text = f"pass {now.pass_number}/{now.passes} {int(100 * _share(now)):3}%"
        text += f" of {format_bytes(now.bytes_total)}"
        if seconds <= 0 or now.bytes_done == self._first_bytes:
            return text
        rate = (now.bytes_done - self._first_bytes) / seconds
        text += f"  {format_bytes(rate)}/s"
        left = math.ceil((now.bytes_total - now.bytes_done) / rate)
        return f"{text}  {format_duration(left)} left" if left else text
