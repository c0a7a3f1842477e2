"""The race on Blosc2's files. They stay in the system's cache."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chunkwise as cw

from . import data
from .harness import OURS, Row, Settings, Values, matches, race, report_mean

_PEER = "python-blosc2"


def blosc2_io(settings: Settings) -> None:
    """writing, reading and random boxes of a .b2nd file, against python-blosc2"""
    import blosc2

    values = data.synthetic()[0]
    model, target = settings.scratch / "model.b2nd", settings.scratch / "target.b2nd"
    stored = cw.wrap(values).save(model, codec="lz4")
    threads = {"nthreads": settings.threads}
    corners = np.random.default_rng(0).integers(0, np.subtract(values.shape, 31), (1000, 3))
    boxes = [tuple(slice(first, first + 32) for first in corner) for corner in corners.tolist()]

    def write_ours() -> Path:
        cw.wrap(values).save(target, codec="lz4")
        return target

    def write_theirs() -> Path:
        blosc2.asarray(
            values,
            urlpath=str(target),
            chunks=stored.chunk_shape,
            blocks=stored.block_shape,
            cparams={"codec": blosc2.Codec.LZ4, "clevel": 5, **threads},
        )
        return target

    def open_theirs(path: Path) -> Any:
        return blosc2.open(str(path), mode="r", dparams=threads)

    def read_back(path: Path) -> Values:
        return np.asarray(open_theirs(path)[...])

    def read_boxes(array: Any) -> list[Values]:
        return [np.asarray(array[box]) for box in boxes]

    rows = [
        Row(
            "write",
            {OURS: write_ours, _PEER: write_theirs},
            matches(values, read=read_back),
            partial(target.unlink, missing_ok=True),
        ),
        Row(
            "read",
            {OURS: lambda: np.asarray(cw.open(model)), _PEER: partial(read_back, model)},
            matches(values),
        ),
        Row(
            "boxes",
            {OURS: partial(read_boxes, stored), _PEER: partial(read_boxes, open_theirs(model))},
            matches(np.stack([values[box] for box in boxes])),
        ),
    ]
    title = f"Blosc2 I/O with LZ4: chunks of {stored.chunk_shape}, blocks of {stored.block_shape}"
    report_mean(race(title, rows, settings))
