"""One xarray script on a plain Zarr store, through chunkwise and through Dask."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import chunkwise as cw

from .harness import MIB, OURS, PEER_TOLERANCE, Settings, agrees, report, require
from .on_disk import open_tensorstore

_SCRIPT = Path(__file__).with_name("climatology_script.py")
_SIDE = 512


def _store_temperatures(path: Path, days: int) -> None:
    """Store daily maps with seasons, noise and land, as xarray would with Blosc's LZ4."""
    import xarray
    import zarr

    from .climatology_script import LZ4, STEPS

    coords = {
        "time": np.datetime64("2000-01-01", "ns") + np.arange(days) * np.timedelta64(1, "D"),
        "lat": np.linspace(-80, 80, _SIDE),
        "lon": np.linspace(0, 359, _SIDE),
    }
    xarray.Dataset(coords=coords).to_zarr(path, consolidated=False)
    shape = (days, _SIDE, _SIDE)
    zarr.open_group(path).create_array(
        "t",
        shape=shape,
        chunks=(STEPS, _SIDE, _SIDE),
        dtype="float32",
        fill_value=np.nan,
        compressors=[LZ4],
        dimension_names=list(coords),
    )
    day, lat, lon = (
        cw.arange(days)[:, None, None],
        np.radians(coords["lat"])[:, None],
        coords["lon"],
    )
    season = 12 * np.sin(lat) * cw.cos(day * (2 * np.pi / 365.25))
    kelvin = 270 + 30 * np.cos(lat) + season + cw.random.default_rng(0).normal(0, 1, shape)
    is_land = np.sin(3 * lat) * np.cos(np.radians(2 * lon)) > 0.4
    cw.open(path / "t", mode="r+")[...] = cw.where(is_land, np.nan, cw.round(kelvin * 64) / 64)


def _is_right(source: Path, target: Path, days: int, tolerance: float) -> bool:
    """Check a strip across the maps, through all time, against NumPy in float64."""
    strip = (slice(None), slice(100, 400, 75))
    values = np.asarray(open_tensorstore(source / "t")[strip], np.float64)
    dates = np.datetime64("2000-01-01") + np.arange(days)
    months = dates.astype("datetime64[M]").astype(int) % 12
    means = np.stack([values[months == month].mean(axis=0) for month in range(12)])
    return all(
        agrees(np.asarray(open_tensorstore(target / name)[strip]), expected, tolerance, 300)
        for name, expected in (("climatology", means), ("anomaly", values - means[months]))
    )


def climatology(settings: Settings, days: int = 4096) -> None:
    """xarray's monthly climatology and anomaly of 4 GiB, Zarr to Zarr, against Dask; best of 2"""
    source, target = settings.scratch / "daily.zarr", settings.scratch / "result.zarr"
    _store_temperatures(source, days)
    print(f"\nxarray: monthly climatology and anomaly of {days * _SIDE**2 * 4 / 2**30:g} GiB")
    engines = {OURS: OURS, "Dask, chunks of 8 MiB": "8", "Dask, chunks of 128 MiB": "128"}
    seconds, peaks = dict.fromkeys(engines, np.inf), dict.fromkeys(engines, 0.0)
    for _ in range(min(settings.repeats, 2)):
        for name, engine in engines.items():
            words = [sys.executable, "-P", _SCRIPT, engine, settings.threads, source, target]
            took, peak = map(float, subprocess.check_output([*map(str, words)]).split())
            seconds[name], peaks[name] = min(seconds[name], took), max(peaks[name], peak)
            require(_is_right(source, target, days, 2e-7 if name == OURS else PEER_TOLERANCE), name)
            shutil.rmtree(target)
    for name in engines:
        print(f"  {name:<26}{seconds[name]:6.1f} s{peaks[name] / MIB:8.0f} MiB resident")
    ours = seconds.pop(OURS)
    report("the fastest Dask's time over ours", min(seconds.values()) / ours, least=3)
    report("resident", peaks[OURS] / MIB, " MiB", most=1024)
