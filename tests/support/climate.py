"""Small datasets such as climate models write, and the command's results as xarray reads them."""

import shlex

import numpy as np
import xarray as xr

from .programs import run_cli

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
LAT, LON = np.array([-75.0, -45, -15, 15, 45, 75]), np.arange(0.0, 360, 45)


def model_run(calendar="standard", steps=800, freq="D", start="1999-11-20", seed=0):
    """Return maps of temperature with gaps, and of rain with none, in cells of time."""
    edges = xr.date_range(start, periods=steps + 1, freq=freq, calendar=calendar, use_cftime=True)
    rng = np.random.default_rng(seed)
    t = rng.normal(280, 5, (steps, LAT.size, LON.size)).astype("float32")
    t[rng.random(t.shape) < 0.1] = t[:, 0, 0] = np.nan
    maps = ("time", "lat", "lon")
    dataset = xr.Dataset(
        {
            "t": (maps, t, {"units": "K", "standard_name": "air_temperature"}),
            "pr": (maps, rng.gamma(1, 2, t.shape), {"units": "mm"}),
            "time_bnds": (("time", "bnds"), np.stack([edges[:-1], edges[1:]], 1)),
        },
        {
            "time": ("time", edges[:-1], {"bounds": "time_bnds"}),
            "lat": ("lat", LAT, {"units": "degrees_north"}),
            "lon": ("lon", LON, {"units": "degrees_east"}),
        },
        {"source_id": "model", "history": "made"},
    )
    dataset.time.encoding = {"units": "hours since 1950-01-01", "dtype": "float64"}
    dataset.t.encoding["_FillValue"] = np.float32(1e20)
    dataset.encoding["unlimited_dims"] = {"time"}
    return dataset


def load(path, **options):
    """Return a dataset with cftime's dates, whatever its calendar."""
    return xr.load_dataset(path, decode_times=xr.coders.CFDatetimeCoder(use_cftime=True), **options)


def result_of(command, path="out.nc", **options):
    """Run a command line with `path` as its output, and return that."""
    run_cli(*shlex.split(command), "-o", path, "--overwrite")
    return load(path, **options)


def refusal_of(command, status=1):
    """Return the message of a command line that fails."""
    return run_cli(*shlex.split(command), status=status).stderr
