"""Everyday calls of xarray, on one of our arrays and on a plain one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import chunkwise as cw

from .field import field
from .harness import OURS, Row, Settings, matches, race, report_mean

CALLS: dict[str, Callable[[Any], Any]] = {
    "anomaly": lambda t: t - t.mean("time"),
    "standardise": lambda t: (t - t.mean("time")) / t.std("time"),
    "where": lambda t: t.where(t > 12),
    "fillna": lambda t: t.fillna(0),
    "count": lambda t: t.count("time"),
    "weighted": lambda t: t.weighted(np.cos(np.deg2rad(t.lat))).mean(["lat", "lon"]),
    "median": lambda t: t.median("time"),
    "quantile": lambda t: t.quantile(0.9, "time"),
    "idxmax": lambda t: t.idxmax("lon"),
    "cumsum": lambda t: t.cumsum("time"),
    "shift": lambda t: t - t.shift(time=1),
    "roll": lambda t: t.roll(lon=90),
    "sortby": lambda t: t.sortby("lat", ascending=False).copy(),
    "transpose": lambda t: t.transpose("lat", "lon", "time") * 2,
    "stack": lambda t: t.stack(point=["lat", "lon"]) * 2,
    "summer": lambda t: t.sel(time=t.time.dt.season == "JJA"),
    "reindex": lambda t: t.reindex(lon=np.arange(0, 360, 3.0)),
    "interp": lambda t: t.interp(lon=np.arange(0.5, 357, 3.0)),
    "derivative": lambda t: t.differentiate("lat"),
    "integrate": lambda t: t.integrate("lon"),
    "dot": lambda t: t.dot(t.isel(time=0, drop=True).fillna(0), dim="lon"),
    "rolling": lambda t: t.rolling(time=30, min_periods=1).mean(),
    "rolling-box": lambda t: t.rolling(lat=3, lon=3, center=True).max(),
    "coarsen": lambda t: t.coarsen(lat=2, lon=2).mean(),
    "ffill": lambda t: t.ffill("time"),
    "gaps": lambda t: t.interpolate_na("time"),
    "rank": lambda t: t.rank("time"),
    "climatology": lambda t: t.groupby("time.month").mean(),
    "departure": lambda t: t.groupby("time.month") - t.groupby("time.month").mean(),
    "bands": lambda t: t.groupby_bins("lat", 6).std(),
    "monthly": lambda t: t.resample(time="MS").max(),
    "first": lambda t: t.resample(time="MS").first(),
    "trend": lambda t: t.polyfit("lat", 1).polyfit_coefficients,
}


def _evaluated(call: Callable[[Any], Any], array: Any) -> Any:
    values = call(array).data
    return values.compute() if isinstance(values, cw.Array) else values


def rows(shape: tuple[int, int, int], settings: Settings) -> Iterator[Row]:
    import xarray as xr

    values = field(0, shape)
    values[np.random.default_rng(0).random(shape) < 0.01] = np.nan
    coords = {
        "time": xr.date_range("2001", periods=shape[0]),
        "lat": np.linspace(-80, 80, shape[1]),
        "lon": np.linspace(0, 360, shape[2], endpoint=False),
    }
    plain, ours = (xr.DataArray(data, coords) for data in (values, cw.asarray(values)))
    for name, call in CALLS.items():
        if not settings.wants(name):
            continue
        expected = call(plain.astype(np.float64)).to_numpy()
        check = matches(expected, 1e-5, scale=float(np.nanmax(np.abs(expected))))
        contenders = {OURS: ours, "xarray": plain}
        yield Row(name, {who: partial(_evaluated, call, t) for who, t in contenders.items()}, check)


def breadth_xarray(settings: Settings) -> None:
    """everyday calls of xarray, against xarray on a plain array"""
    for shape in ((400, 10, 12), (1096, 90, 180)):
        report_mean(race(f"Calls of xarray on {shape} float32", rows(shape, settings), settings))
