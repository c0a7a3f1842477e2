"""The race from a TIFF stack to an OME-Zarr pyramid. The file stays in the system's cache."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chunkwise as cw

from .harness import OURS, Row, Settings, Values, race, report_mean

_SHAPE = (256, 1024, 1024)
_LEVELS = 4
#: A slab is one task of Dask. At the last level it is still whole planes.
_SLAB = 16

_FILES: dict[str, dict[str, Any]] = {
    "plain": {"imagej": True},
    "zlib tiles": {"compression": "zlib", "predictor": True, "tile": (256, 256), "ome": True},
    "lzw strips": {"compression": "lzw", "predictor": True},
}


def _volume() -> Values:
    """Bright blobs on a dark ground, with a camera's noise."""
    rng = np.random.default_rng(0)
    z, y, x = (np.sin(np.arange(length) / 9, dtype="f4") for length in _SHAPE)
    noise = rng.integers(90, 130, (7, *_SHAPE[1:]), "u2")
    plane = np.outer(y, x) * 3000
    return np.stack(
        [(plane * wave).clip(0).astype("u2") + noise[n % 7] for n, wave in enumerate(z)]
    )


def _halved(values: Values) -> Values:
    """The quickest that NumPy gives the rounded mean of 2 x 2 x 2 pixels."""
    total = np.add(values[::2], values[1::2], dtype="u4")
    total = total[:, ::2] + total[:, 1::2]
    total = total[..., ::2] + total[..., 1::2]
    return np.asarray((total + 3 + (total >> 3 & 1)) >> 3, "u2")


def _by_coarsen(level: Any) -> Any:
    """As ome-zarr-py and xarray-multiscale do."""
    import dask.array as da

    return da.coarsen(np.mean, level, dict.fromkeys(range(3), 2)).round().astype("u2")


def _by_slices(level: Any) -> Any:
    return level.map_blocks(_halved, chunks=[n // 2 for n in level.chunksize], dtype="u2")


def _peer(source: Path, target: Path, threads: int, halve: Callable[[Any], Any]) -> Path:
    import dask
    import dask.array as da
    import tifffile
    import zarr
    from zarr.codecs import BloscCodec

    def slab(start: int) -> Any:
        pages = dask.delayed(tifffile.imread)(source, key=slice(start, start + _SLAB), maxworkers=1)
        return da.from_delayed(pages, (_SLAB, *_SHAPE[1:]), "u2")

    levels = [da.concatenate([slab(start) for start in range(0, _SHAPE[0], _SLAB)])]
    while len(levels) < _LEVELS:
        levels.append(halve(levels[-1]))
    group = zarr.create_group(target)
    # Its default, zstd, is slower. This is the codec that chunkwise takes.
    codec = BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")
    arrays = [
        group.create_array(
            str(n),
            shape=level.shape,
            dtype="u2",
            chunks=(level.chunksize[0], 256, 256),
            compressors=codec,
        )
        for n, level in enumerate(levels)
    ]
    da.store(levels, arrays, lock=False, num_workers=threads)
    return target


def _ours(source: Path, target: Path) -> Path:
    cw.save_pyramid(cw.open(source), target, _LEVELS)
    return target


def pyramid(settings: Settings) -> None:
    """TIFF to an OME-Zarr pyramid, against tifffile with Dask"""
    import tifffile
    import zarr

    levels = [_volume()]
    while len(levels) < _LEVELS:
        levels.append(_halved(levels[-1]))
    source, target = settings.scratch / "stack.tif", settings.scratch / "pyramid.zarr"

    def is_right(path: Path, ours: bool) -> bool:
        stored = (zarr.open_array(path / str(n), mode="r")[...] for n in range(_LEVELS))
        return all(map(np.array_equal, stored, levels))

    def row(name: str) -> Row:
        if settings.wants(name):
            tifffile.imwrite(source, levels[0], metadata={"axes": "ZYX"}, **_FILES[name])
        peer = partial(_peer, source, target, settings.threads)
        contenders = {
            OURS: partial(_ours, source, target),
            "Dask, coarsen": partial(peer, _by_coarsen),
            "Dask, slices": partial(peer, _by_slices),
        }
        return Row(name, contenders, is_right, partial(shutil.rmtree, target, ignore_errors=True))

    title = f"TIFF to pyramid: uint16 of {_SHAPE}, {_LEVELS} levels"
    report_mean(race(title, map(row, _FILES), settings), least=3)
