"""Ten further analyses for the race of everyday scripts: python more_scripts.py FOLDER [JOB...].

They run on the same inputs, and need that race's folder on the path.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

Open = Callable[[str], Any]

JOBS: dict[str, Callable[[Open], Any]] = {}


def job(function: Callable[[Open], Any]) -> Callable[[Open], Any]:
    JOBS[function.__name__] = function
    return function


@job
def seasonal_spread(open: Open) -> Any:
    return open("daily.zarr").groupby("time.season").std()


@job
def tropical_waves(open: Open) -> Any:
    band = open("daily.zarr").pr.sel(lat=slice(-15, 15)).mean("lat")
    return band.rolling(time=11, center=True).mean() - band.mean("time")


@job
def rain_by_temperature(open: Open) -> Any:
    daily = open("daily.zarr")
    means = daily.pr.groupby_bins(daily.t, np.arange(230, 311, 4)).mean()
    return means.drop_vars("t_bins")


@job
def day_of_the_record(open: Open) -> Any:
    return open("daily.zarr").t.idxmax("time").dt.dayofyear


@job
def detrended_spread(open: Open) -> Any:
    t = open("daily.zarr").t.sel(lat=slice(0, 60))
    return (t - xr.polyval(t.time, t.polyfit("time", 1).polyfit_coefficients)).std("time")


@job
def coarse_weeks(open: Open) -> Any:
    return open("daily.zarr").t.coarsen(time=7, lat=3, lon=3, boundary="trim").mean()


@job
def closed_gaps(open: Open) -> Any:
    sst = open("sst_*.nc").sst.sel(lat=slice(-30, 30)).chunk(time=-1, lat=8)
    return sst.interpolate_na("time").resample(time="YS").mean()


def _skewness(series: Any) -> Any:
    centred = series - series.mean(-1, keepdims=True)
    return (centred * centred * centred).mean(-1) / centred.std(-1) ** 3


@job
def skewness(open: Open) -> Any:
    pr = open("daily.zarr").pr.chunk(time=-1, lat=16)
    options = {"dask": "parallelized", "output_dtypes": [pr.dtype]}
    return xr.apply_ufunc(_skewness, pr, input_core_dims=[["time"]], **options)


@job
def wind_on_other_levels(open: Open) -> Any:
    air = open("levels.zarr")
    return np.hypot(air.u, air.v).interp(level=[925, 600, 400, 250])


@job
def degree_days(open: Open) -> Any:
    warmth = (open("daily.zarr").t - 283.15).clip(min=0)
    return warmth.resample(time="YS").sum().where(warmth.max("time") > 0)


if __name__ == "__main__":
    import race

    race.main(JOBS)
