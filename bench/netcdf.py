"""The race on netCDF files. They stay in the system's cache."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chunkwise as cw

from . import data
from .harness import OURS, Row, Settings, Values, matches, race, report

_PEER = "netCDF4"
_DIMS = ("time", "y", "x")
_peer_read = partial(data.read_netcdf, name="v")


def _peer_write(values: Values, path: Path, format: Any = "NETCDF4", **options: Any) -> Path:
    import netCDF4

    with netCDF4.Dataset(path, "w", format=format) as dataset:
        for dim, length in zip(_DIMS, values.shape):
            dataset.createDimension(dim, length)
        dataset.createVariable("v", values.dtype, _DIMS, **options)[...] = values
    return path


def _read(path: Path) -> Values:
    return np.asarray(cw.open(path / "v", decode=False))


def _write(values: Values, path: Path, chunk: tuple[int, ...]) -> Path:
    cw.wrap(values).save(path, name="v", dims=_DIMS, chunk_shape=chunk, codec="zlib:1")
    return path


def netcdf(settings: Settings) -> None:
    """reading and writing netCDF, against netCDF4-python"""
    values = data.synthetic()[0][:64]
    chunk = (1, *values.shape[1:])
    deflated = {"compression": "zlib", "complevel": 1, "shuffle": True, "chunksizes": chunk}

    def reading(name: str, **options: Any) -> Row:
        path = settings.scratch / f"{name}.nc"
        if settings.wants(name):
            _peer_write(values, path, **options)
        contenders = {OURS: partial(_read, path), _PEER: partial(_peer_read, path)}
        return Row(name, contenders, matches(values))

    target = settings.scratch / "target.nc"
    writers = {
        OURS: partial(_write, values, target, chunk),
        _PEER: partial(_peer_write, values, target, **deflated),
    }
    rows = [
        reading("deflated", **deflated),
        reading("contiguous"),
        reading("classic", format="NETCDF3_64BIT_OFFSET"),
        Row("write", writers, matches(values, read=_peer_read), partial(target.unlink, True)),
    ]
    ratios = race(f"netCDF: float32 of {values.shape}, deflated in {chunk}", rows, settings)
    report("reading a deflated variable", ratios.get("deflated"), least=2)
