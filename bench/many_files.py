"""The race on opening many netCDF files as one dataset. They stay in the system's cache."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chunkwise as cw

from .harness import OURS, Row, Settings, Values, race, report

_FILES = 1000
_MAP = (18, 36)
_NAMES = ("t", "u", "v")
_PEER = "open_mfdataset"


def _write(folder: Path, values: Values, has_own_units: bool) -> str:
    """A file for each day. Unless it is told otherwise, xarray counts time from each file's own."""
    import netCDF4

    folder.mkdir()
    for day in range(_FILES):
        with netCDF4.Dataset(folder / f"day{day:04}.nc", "w") as file:
            file.setncatts({"Conventions": "CF-1.8", "history": f"made on day {day}"})
            file.createDimension("time", None)
            time = file.createVariable("time", "f8", ("time",))
            since = np.datetime64("2000-01-01") + day * has_own_units
            time.setncatts({"units": f"days since {since}", "calendar": "standard"})
            time[:] = [day * (not has_own_units)]
            for name, length in zip(("lat", "lon"), _MAP):
                file.createDimension(name, length)
                file.createVariable(name, "f4", (name,))[:] = np.arange(length)
            for name in _NAMES:
                dims = ("time", "lat", "lon")
                variable = file.createVariable(name, "f4", dims, zlib=True, fill_value=1e20)
                variable.setncatts({"units": "K", "long_name": name})
                variable[:] = values[day : day + 1]
    return f"{folder}/*.nc"


def _open_group(pattern: str) -> Any:
    return dict(cw.open(pattern, concat="time"))


def many_files(settings: Settings) -> None:
    """opening 1,000 netCDF files as one dataset, against open_mfdataset's default engine"""
    import xarray as xr

    values = np.random.default_rng(0).random((_FILES, *_MAP), np.float32)
    through_xarray = partial(xr.open_mfdataset, engine="chunkwise")

    def is_right(opened: Any, _is_ours: bool) -> bool:
        return np.array_equal(opened["v"], values) and len(np.unique(opened["time"])) == _FILES

    rows = []
    for suffix, has_own_units in (("", False), ("-units", True)):
        ways: dict[str, Callable[[str], Any]] = {
            f"cw.open{suffix}": _open_group,
            f"xarray{suffix}": through_xarray,
        }
        if not any(map(settings.wants, ways)):
            continue
        pattern = _write(settings.scratch / f"files{suffix}", values, has_own_units)
        peer = partial(xr.open_mfdataset, pattern)
        rows += [
            Row(name, {OURS: partial(x, pattern), _PEER: peer}, is_right)
            for name, x in ways.items()
        ]
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        title = f"Opening {_FILES:,} netCDF-4 files; in '-units', each has units of time of its own"
        ratios = race(title, rows, settings)
    for name, ratio in ratios.items():
        report(name, ratio, least=5)
