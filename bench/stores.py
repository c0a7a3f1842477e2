"""The races through the bridge to Python's stores."""

import os
import sys
from functools import partial
from typing import Any

import numpy as np

import chunkwise as cw

from .data import Skipped
from .harness import OURS, Row, Settings, Values, Work, matches, measure, race, report
from .remote import _CHUNK_SHAPE, _CHUNKS, _DELAY, _slow_s3

_SHAPE = (365, 721, 720)
_DAYS_IN_A_CHUNK = 5


def _require_newest_libraries() -> None:
    if sys.version_info[:2] == (3, 11):
        raise Skipped("it needs a later Python, which `./dev bench` takes where micromamba is")


def _temperatures() -> Values:
    """A year of smooth maps with noise in every bit below a hundredth of a degree."""
    rng = np.random.default_rng(0)
    days, rows, columns = np.ogrid[: _SHAPE[0], : _SHAPE[1], : _SHAPE[2]]
    values: Values = rng.random(_SHAPE, np.float32)
    values += (250 + 40 * np.sin(rows / 230) + 3 * np.cos(columns / 40)).astype(np.float32)
    values += (8 * np.cos(days / 58)).astype(np.float32)
    return values


def icechunk(settings: Settings) -> None:
    """a mean over an Icechunk repository, against xarray with Dask"""
    _require_newest_libraries()
    import dask
    import icechunk
    import xarray as xr
    from zarr.codecs.numcodecs import PCodec
    from zarr.storage import WrapperStore

    icechunk.set_logs_filter("error")
    dask.config.set(scheduler="threads", num_workers=settings.threads)
    values = _temperatures()
    chunks = {"chunks": (_DAYS_IN_A_CHUNK, _SHAPE[1], _SHAPE[2] // 2)}
    encodings = {
        "zstd": chunks,
        "pcodec": chunks | {"serializer": PCodec(), "compressors": None},
    }
    encodings = {name: x for name, x in encodings.items() if settings.wants(name)}
    storage = icechunk.local_filesystem_storage(str(settings.scratch))
    session = icechunk.Repository.create(storage).writable_session("main")
    dataset = xr.Dataset(dict.fromkeys(encodings, (("time", "lat", "lon"), values)))
    dataset.to_zarr(session.store, encoding=encodings, consolidated=False)
    session.commit("a year")

    def mean(name: str, is_wrapped: bool = False, **options: Any) -> Values:
        # A new handle has no chunk or manifest in its caches.
        store = icechunk.Repository.open(storage).readonly_session("main").store
        # Through a wrapper Icechunk reads every byte for us too, as it does from a cloud.
        opened = xr.open_dataset(
            WrapperStore(store) if is_wrapped else store, consolidated=False, **options
        )
        return np.asarray(opened[name].mean("time").values)

    is_right = matches(values.mean(axis=0, dtype=np.float64), 1e-6)
    rows = [
        Row(
            name,
            {
                OURS: partial(mean, name, engine="chunkwise"),
                "xarray + Dask": partial(mean, name, engine="zarr", chunks={}),
            },
            is_right,
        )
        for name in encodings
    ]
    if "zstd" in encodings:
        wrapped = partial(mean, "zstd", is_wrapped=True, engine="chunkwise")
        rows.append(Row("zstd, wrapped", {**rows[0].contenders, OURS: wrapped}, is_right))
    ratios = race(f"Icechunk on a disk: the mean over time of float32 {_SHAPE}", rows, settings)
    report("with the default codec", ratios.get("zstd"), least=2)
    report("with Icechunk reading the files for both", ratios.get("zstd, wrapped"))
    report("with pcodec, which both decode with one library", ratios.get("pcodec"))


def bridge(settings: Settings) -> None:
    """1,000 chunks on S3 with 50 ms a request, through Python's stores against our own"""
    _require_newest_libraries()
    import obstore
    import zarr

    values = np.random.default_rng(0).random((_CHUNKS, *_CHUNK_SHAPE[1:]), np.float32)
    url = "s3://data/bridged"

    def read(place: Any, **options: Any) -> Work:
        return lambda: np.asarray(cw.open(place, **options))

    with _slow_s3():
        cw.wrap(values).save(url, chunk_shape=_CHUNK_SHAPE, block_shape=_CHUNK_SHAPE)
        endpoint = os.environ["AWS_ENDPOINT_URL"]
        client = obstore.store.from_url(url, endpoint=endpoint, client_options={"allow_http": True})
        store = zarr.storage.ObjectStore(client, read_only=True)
        bridges = {
            "obstore": read(store),
            "s3fs": read(url, storage_options={"endpoint_url": endpoint}),
        }
        print(f"\nS3, {1000 * _DELAY:.0f} ms away: {_CHUNKS:,} chunks of 64 KiB through the bridge")
        for name, work in bridges.items():
            if not settings.wants(name):
                continue
            contenders = {OURS: work, "own": read(url)}
            seconds = measure(Row(name, contenders, matches(values)), settings.repeats).seconds
            print(f"  {name:<10}{seconds[OURS]:.2f} s; our own store {seconds['own']:.2f} s")
            report(f"{name}'s time over our own store's", seconds[OURS] / seconds["own"], most=1.3)
