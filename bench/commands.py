"""The command line against CDO, on ten yearly netCDF files that stay in the system's cache."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .data import Skipped
from .harness import OURS, Row, Settings, agrees, race, report_mean
from .programs import test_support

_ROOT = Path(__file__).resolve().parents[1]
_MAKE_INPUTS = _ROOT.parent / "shared" / "bench" / "scripts" / "data.py"
_MERGED = "-mergetime [ FILES ]"
_DATES = "2003-03-01", "2006-08-31"

#: Our words, and CDO's fastest spelling of the job. FILES and LEVELS stand for the inputs.
_JOBS = {
    "sellonlatbox": (
        "convert FILES --sel lon=-10..30 --sel lat=35..70",
        "-mergetime -apply,-sellonlatbox,-10,30,35,70 [ FILES ]",
    ),
    "seldate": (
        "convert FILES --sel time={}..{}".format(*_DATES),
        "-select,startdate={},enddate={} FILES".format(*_DATES),
    ),
    "sellevel": ("convert LEVELS --sel level=500,850", "-sellevel,500,850 LEVELS"),
    "timmean": ("reduce mean FILES --over time", f"-timmean {_MERGED}"),
    "timstd": ("reduce std FILES --over time", f"-timstd {_MERGED}"),
    "monmean": ("reduce mean FILES --every month", f"-monmean {_MERGED}"),
    "seasmean": ("reduce mean FILES --every season", f"-seasmean {_MERGED}"),
    "yearmax": ("reduce max FILES --every year", f"-yearmax {_MERGED}"),
    "ymonmean": ("reduce mean FILES --by month", f"-ymonmean {_MERGED}"),
    "ymonsub": (
        "reduce mean FILES --by month --anomaly",
        f"-ymonsub {_MERGED} -ymonmean {_MERGED}",
    ),
    "runmean": ("reduce mean FILES --window 5", f"-runmean,5 {_MERGED}"),
    "fldmean": ("reduce mean FILES --over lat,lon", f"-fldmean {_MERGED}"),
    "zonmean": ("reduce mean FILES --over lon", f"-zonmean {_MERGED}"),
    "trend": ("reduce trend FILES --per step", f"-trend {_MERGED} INTERCEPT"),
    "mergetime": ("convert FILES", "-mergetime FILES"),
}
#: The jobs whose time goes mostly into their output, if that is compressed.
_WRITERS = ("seldate", "sellevel", "ymonsub", "runmean", "mergetime")


def _write_inputs(folder: Path) -> None:
    """CDO finds a grid by the units of its coordinates, which the scripts' inputs lack."""
    import netCDF4
    import xarray as xr

    subprocess.run([sys.executable, "-W", "ignore", _MAKE_INPUTS, folder], check=True)
    levels = xr.open_zarr(folder / "levels.zarr").drop_encoding()
    packing = {"zlib": True, "complevel": 1, "chunksizes": (1, 1, *levels.t.shape[2:])}
    levels.to_netcdf(folder / "levels.nc", encoding=dict.fromkeys(levels, packing))
    for path in folder.glob("*.nc"):
        with netCDF4.Dataset(path, "a") as dataset:
            dataset["lat"].units, dataset["lon"].units = "degrees_north", "degrees_east"


def _same_results(ours: Path, theirs: Path) -> bool:
    import netCDF4

    with netCDF4.Dataset(ours) as a, netCDF4.Dataset(theirs) as b:
        for name in {"sst", "u", "v", "t"} & {*a.variables, *b.variables}:
            x, y = (side[name][...].filled(np.nan) for side in (a, b))
            if not agrees(x, y, 1e-6, scale=min(float(np.nanmax(abs(y))), 30)):
                return False
    return True


def _rows(inputs: Path, settings: Settings, deflates: bool) -> Iterator[Row]:
    cdo = test_support("conda").conda_prefix("cdo", "cdo=2.5") / "bin/cdo"
    folder = settings.scratch / "results"
    paths = {
        "FILES": sorted(inputs.glob("sst_*.nc")),
        "LEVELS": [inputs / "levels.nc"],
        "INTERCEPT": [folder / "intercept.nc"],
    }
    # Each run is a new process, which finds its kernels on disk as a user's second run does.
    environment = os.environ | {"CHUNKWISE_CACHE_DIR": str(settings.scratch / "kernels")}

    def run(program: Path, words: str, output: Path) -> Path:
        command = [program, *(part for word in words.split() for part in paths.get(word, [word]))]
        subprocess.run(
            [*map(str, command), output], env=environment, check=True, capture_output=True
        )
        return output

    def clear() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        os.sync()

    def is_right(result: Path, is_ours: bool) -> bool:
        """CDO runs first, and its result is the one to match."""
        expected = settings.scratch / "expected.nc"
        if is_ours:
            return _same_results(result, expected)
        result.rename(expected)
        return True

    our_flags = f"--threads {settings.threads} {'' if deflates else '--codec none'} -o"
    their_flags = f"-s -P {settings.threads} {'-z zip_1 --shuffle' if deflates else ''}"
    for name in _WRITERS if deflates else _JOBS:
        ours, theirs = _JOBS[name]
        by_us = partial(
            run, _ROOT / "build/bin/chunkwise", f"{ours} {our_flags}", folder / "ours.nc"
        )
        by_cdo = partial(run, cdo, f"{their_flags} {theirs}", folder / "cdo.nc")
        yield Row(name, {"CDO": by_cdo, OURS: by_us}, is_right, clear)


def _inputs(settings: Settings) -> Path:
    if not _MAKE_INPUTS.exists():
        raise Skipped(f"{_MAKE_INPUTS} is absent")
    if not shutil.which("micromamba"):
        raise Skipped("micromamba is needed to install CDO")
    _write_inputs(settings.scratch / "inputs")
    return settings.scratch / "inputs"


def commands(settings: Settings) -> None:
    """fifteen daily jobs of the command line on 900 MiB of netCDF, against CDO"""
    rows = _rows(_inputs(settings), settings, deflates=False)
    ratios = race("Commands: whole processes, whose outputs are not compressed", rows, settings)
    report_mean(ratios, least=6, least_row=3)


def commands_deflated(settings: Settings) -> None:
    """those with large results, where both deflate them"""
    rows = _rows(_inputs(settings), settings, deflates=True)
    report_mean(race("Commands: both deflate at level 1", rows, settings), least=6, least_row=3)
