"""The races on Zarr stores and Blosc2's files. They stay in the system's cache."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chunkwise as cw

from . import data
from .harness import OURS, Row, Settings, Values, Work, matches, race, report, report_mean
from .jobs import Job, named

_PIPELINES = {
    "zarr-python": "zarr.core.codec_pipeline.BatchedCodecPipeline",
    "zarrs": "zarrs.ZarrsCodecPipeline",
}


def open_tensorstore(path: Path, threads: int | None = None, **more: Any) -> Any:
    import tensorstore

    limit = {"limit": threads or "shared"}
    context = {"data_copy_concurrency": limit, "file_io_sync": False}
    kvstore = {"driver": "file", "path": str(path)}
    return tensorstore.open(
        {"driver": "zarr3", "kvstore": kvstore, "context": context, **more}
    ).result()


def _read_back(path: Path) -> Values:
    return np.asarray(open_tensorstore(path))


class _Library:
    """Reads and writes arrays of the layout of `model` through chunkwise."""

    def __init__(self, model: Path, threads: int) -> None:
        self.model = model
        self.threads = threads

    def open(self) -> Any:
        return cw.open(self.model)

    def write(self, values: Values, path: Path) -> None:
        cw.wrap(values).save(path, codec="lz4")

    def read(self) -> Values:
        return np.asarray(self.open()[...])

    def read_boxes(self, boxes: list[tuple[slice, ...]]) -> list[Values]:
        array = self.open()
        return [np.asarray(array[box]) for box in boxes]


class _TensorStore(_Library):
    def open(self) -> Any:
        return open_tensorstore(self.model, self.threads)

    def write(self, values: Values, path: Path) -> None:
        metadata = json.loads((self.model / "zarr.json").read_text())
        target = open_tensorstore(path, self.threads, metadata=metadata, create=True)
        target.write(values, can_reference_source_data_indefinitely=True).result()


class _ZarrPython(_Library):
    def __init__(self, model: Path, threads: int, pipeline: str) -> None:
        super().__init__(model, threads)
        self.options = {"codec_pipeline.path": pipeline, "threading.max_workers": threads}

    def open(self, path: Path | None = None) -> Any:
        import zarr

        with zarr.config.set(self.options):
            return zarr.open_array(path or self.model, mode="r+")

    def write(self, values: Values, path: Path) -> None:
        path.mkdir()
        shutil.copy(self.model / "zarr.json", path)
        self.open(path)[...] = values


class _Blosc2(_Library):
    def __init__(self, model: Path, threads: int) -> None:
        super().__init__(model, threads)
        stored = cw.open(model)
        self.layout = {"chunks": stored.chunk_shape, "blocks": stored.block_shape}

    def open(self, path: Path | None = None) -> Any:
        import blosc2

        return blosc2.open(str(path or self.model), mode="r", dparams={"nthreads": self.threads})

    def write(self, values: Values, path: Path) -> None:
        import blosc2

        cparams = {"codec": blosc2.Codec.LZ4, "clevel": 5, "nthreads": self.threads}
        blosc2.asarray(values, urlpath=str(path), cparams=cparams, **self.layout)


def _race_io(
    title: str,
    model: Path,
    peers: dict[str, _Library],
    read_back: Callable[[Path], Values],
    settings: Settings,
) -> dict[str, float]:
    """Race in writing an array like `model`, in reading that, and in reading random boxes of it."""
    values, stored = data.synthetic()[0], cw.open(model)
    target = settings.scratch / "written" / model.name
    libraries = {OURS: _Library(model, settings.threads), **peers}
    corners = np.random.default_rng(0).integers(0, np.subtract(values.shape, 31), (1000, 3))
    boxes = [tuple(slice(first, first + 32) for first in corner) for corner in corners.tolist()]

    def each(method: str, *arguments: Any) -> dict[str, Work]:
        return {name: partial(getattr(one, method), *arguments) for name, one in libraries.items()}

    def clear() -> None:
        shutil.rmtree(target.parent, ignore_errors=True)
        target.parent.mkdir()

    is_written = matches(values, read=lambda _: read_back(target))
    rows = [
        Row("write", each("write", values, target), is_written, clear),
        Row("read", each("read"), matches(values)),
        Row("boxes", each("read_boxes", boxes), matches(np.stack([values[box] for box in boxes]))),
    ]
    title += f" I/O with LZ4: chunks of {stored.chunk_shape}, blocks of {stored.block_shape}"
    ratios = race(title, rows, settings)
    report_mean(ratios)
    return ratios


def blosc2_io(settings: Settings) -> None:
    """writing, reading and random boxes of a .b2nd file, against python-blosc2"""
    model = settings.scratch / "model.b2nd"
    cw.wrap(data.synthetic()[0]).save(model, codec="lz4")
    peer = _Blosc2(model, settings.threads)
    _race_io("Blosc2", model, {"python-blosc2": peer}, lambda path: peer.open(path)[...], settings)


def zarr_io(settings: Settings) -> None:
    """writing, reading and random boxes, against TensorStore and zarr-python"""
    model = settings.scratch / "model.zarr"
    cw.wrap(data.synthetic()[0]).save(model, codec="lz4")
    peers: dict[str, _Library] = {"TensorStore": _TensorStore(model, settings.threads)}
    peers |= {name: _ZarrPython(model, settings.threads, path) for name, path in _PIPELINES.items()}
    ratios = _race_io("Zarr", model, peers, _read_back, settings)
    report("1,000 random 32^3 boxes, one at a time", ratios.get("boxes"), least=1)


def _with_chunkwise(job: Job, source: Path, target: Path) -> Path:
    result = job.formula(cw, *(cw.open(source / name) for name in "abc"))
    result.save(target, name="result", codec="lz4")
    return target / "result"


def _with_xarray(job: Job, source: Path, target: Path, threads: int) -> Path:
    import dask
    import xarray

    dataset = xarray.open_zarr(source, consolidated=False, chunks=None, mask_and_scale=False)
    stored = dataset["a"].encoding
    dataset = dataset.chunk(dict(zip(dataset["a"].dims, stored["shards"])))
    # On the Dask arrays, NumPy's functions stay lazy and spend no time on skipping NaN.
    lazy = job.formula(np, *(dataset[name].data for name in "abc"))
    axes = slice(-lazy.ndim, None)
    encoding = {key: stored[key][axes] for key in ("chunks", "shards")}
    encoding["compressors"] = stored["compressors"]
    result = xarray.Dataset({"result": (dataset["a"].dims[axes], lazy)})
    with dask.config.set(scheduler="threads", num_workers=threads):
        result.to_zarr(target, encoding={"result": encoding}, consolidated=False)
    return target / "result"


def _disk_rows(settings: Settings) -> Iterator[Row]:
    operands = data.synthetic()
    source, target = settings.scratch / "source.zarr", settings.scratch / "target.zarr"
    for name, values in zip("abc", operands):
        cw.wrap(values).save(source, name=name, dims=("time", "y", "x"), codec="lz4")
    clear = partial(shutil.rmtree, target, ignore_errors=True)
    for job in named("mean3", "std0", "anomaly"):
        if settings.wants(job.name):
            contenders = {
                OURS: partial(_with_chunkwise, job, source, target),
                "xarray+Dask": partial(_with_xarray, job, source, target, settings.threads),
            }
            yield Row(job.name, contenders, job.check(operands, _read_back), clear)


def disk(settings: Settings) -> None:
    """from Zarr to Zarr, against xarray with Dask"""
    report_mean(race("Disk to disk with LZ4", _disk_rows(settings), settings))
