"""Calls of the race `breadth` from a C++ program and from the command line."""

import contextlib
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .breadth import CALLS, LARGE, SMALL, Operands, check_for, operands
from .harness import OURS, Row, Settings, Values, race, report, report_mean, require
from .programs import COMMAND, built

#: Each is the call of that name in `breadth`, and means the same among NumPy's names.
EXPRESSIONS = {
    "add": "a + b",
    "where": "where(a > 0, a, b)",
    "log": "log1p(abs(a))",
    "remainder": "a % 3",
    "sum0": "sum(a, axis=0)",
    "argmax2": "argmax(a, axis=2)",
    "nanstd2": "nanstd(a, axis=2)",
    "median2": "median(a, axis=2)",
    "cumsum0": "cumsum(a, axis=0)",
    "gradient1": "gradient(a, axis=1)",
    "sort": "sort(flat)",
    "unique": "unique(codes)",
    "mask": "a[a > 0]",
    "permuted": "matrix[order]",
    "strided": "a[:, :, ::3] + 0",
    "concatenate": "concatenate([a, b], axis=1)",
    "gram": "matrix @ matrix.T",
    "rfft2": "abs(fft.rfft(a, axis=2))",
}

#: What a user would write in place of the command. It takes the same arguments.
_SCRIPT = """
import sys, numpy.fft, zarr
_, text, *named, _, output = sys.argv[1:]
arrays = {name: zarr.open(path)[...] for name, path in (one.split("=", 1) for one in named)}
zarr.save(output, eval(text, vars(numpy) | arrays))
"""


def _named(plain: Operands) -> dict[str, Values]:
    return {each.name: getattr(plain, each.name) for each in fields(plain)}


@contextlib.contextmanager
def _program(plain: Operands, folder: Path) -> Iterator[Callable[[int, object, str], float]]:
    """Start tests/bench/timed_calls.cpp, and give a function that asks it one line."""
    paths = [folder / f"{name}.npy" for name in _named(plain)]
    for path, values in zip(paths, _named(plain).values()):
        np.save(path, values)
    pipe = subprocess.PIPE
    command = [built("timed_calls", "timed_calls"), *paths]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=folder) as process:

        def ask(calls: int, output: object, text: str) -> float:
            assert process.stdin and process.stdout
            print(calls, output, text, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield ask


def _from_cpp(settings: Settings) -> None:
    texts = {name: text for name, text in EXPRESSIONS.items() if settings.wants(name)}

    def saved(name: str, timed_result: Any) -> Any:
        if not isinstance(timed_result, float):
            return timed_result
        ask(1, "result.npy", texts[name])
        return np.load(settings.scratch / "result.npy")

    plain = operands(*LARGE)
    with _program(plain, settings.scratch) as ask:
        rows = (
            Row(
                name,
                {OURS: partial(ask, 1, "-", text), "NumPy": partial(CALLS[name], plain)},
                check_for(CALLS[name](plain), partial(saved, name)),
            )
            for name, text in texts.items()
        )
        report_mean(race("From C++, on 200 x 250 x 300 float32", rows, settings))

    plain = operands(*SMALL)
    with _program(plain, settings.scratch) as ask:
        seconds = [ask(20 * settings.repeats, "-", text) for text in texts.values()]
        for name in texts:
            require(check_for(CALLS[name](plain), partial(saved, name))(0.0, True), name)
    report("slowest on 1,000 elements", 1e6 * max(seconds, default=0), " µs", most=100)


def _from_the_command_line(plain: Operands, settings: Settings) -> None:
    import zarr

    output = settings.scratch / "result.zarr"
    for name, values in _named(plain).items():
        zarr.create_array(settings.scratch / f"{name}.zarr", data=values, overwrite=True)

    def run(program: list[Any], text: str) -> None:
        used = _named(plain).keys() & set(re.findall(r"\w+", text))
        named = (f"{name}={settings.scratch / name}.zarr" for name in used)
        subprocess.run([*program, "eval", text, *named, "-o", output], check=True)

    rows = (
        Row(
            name,
            {
                OURS: partial(run, [COMMAND], text),
                "a script": partial(run, [sys.executable, "-c", _SCRIPT], text),
            },
            check_for(CALLS[name](plain), lambda _: np.asarray(zarr.open_array(output))),
            partial(shutil.rmtree, output, ignore_errors=True),
        )
        for name, text in EXPRESSIONS.items()
    )
    title = f"`chunkwise eval` against zarr-python with NumPy, on {plain.a.size:,} elements"
    report_mean(race(title, rows, settings))


def breadth_programs(settings: Settings) -> None:
    """everyday calls from C++ and from the command line, on 57 MiB and on 1,000 elements"""
    _from_cpp(settings)
    for size in (LARGE, SMALL):
        _from_the_command_line(operands(*size), settings)
