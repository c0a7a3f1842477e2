"""The adapter under other releases of xarray, with and without Dask, and under xclim."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from chunkwise._xarray import replacements
from support import ROOT, run_python
from support.newest import newest_python
from support.programs import run

SWEEP = ROOT / "tests" / "python" / "test_xarray_sweep.py"


def test_each_replacement_finds_the_function_that_it_was_written_for():
    for row in replacements.REPLACEMENTS:
        __import__(row.target.partition(":")[0])
        assert replacements._checked_handler(row) is not None, row.target


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("core/duck_array_ops.py", "return _push(array, n, axis)", "return _push(array, n, -1)"),
        (
            "core/variable.py",
            "def _inplace_binary_op(self, other, f)",
            "def _inplace_binary_op(self, f, other)",
        ),
        ("core/missing.py", "_bfill", "_backfill"),
    ],
    ids=["another body", "other parameters", "another name"],
)
def test_a_changed_function_gives_an_error_that_names_both_versions(module, old, new, tmp_path):
    original = Path(xr.__file__).parent
    shutil.copytree(original, tmp_path / "xarray", ignore=shutil.ignore_patterns("tests"))
    text = (original / module).read_text()
    assert old in text
    (tmp_path / "xarray" / module).write_text(text.replace(old, new))
    code = """
import chunkwise as cw, numpy as np, xarray as xr
print(xr.DataArray([1.0, np.nan]).fillna(0).sum().item())
try:
    t = xr.DataArray(cw.ones(3)).ffill("dim_0").bfill("dim_0")
    t += 1
except RuntimeError as error:
    print(error)
"""
    value, message = run_python(code, cwd=tmp_path).stdout.splitlines()
    assert value == "1.0"
    assert f"chunkwise {cw.__version__} " in message and f"xarray {xr.__version__}," in message


def sweep(python, has_dask, *arguments, **environment):
    hidden = "" if has_dask else "sys.modules['dask'] = sys.modules['flox'] = None; "
    code = f"import sys, pytest; {hidden}sys.exit(pytest.main(sys.argv[1:]))"
    options = ["-q", "--noconftest", "-p", "no:cacheprovider"]
    run([python, "-c", code, *options, SWEEP, *arguments], env=environment, timeout=1200)


def test_the_sweep_on_the_oldest_xarray_without_dask():
    assert f'"xarray>={xr.__version__.removesuffix(".0")}"' in (ROOT / "pyproject.toml").read_text()
    sweep(sys.executable, has_dask=False)


def test_the_sweep_on_the_newest_xarray_with_and_without_dask():
    python, site = newest_python()
    this = f"{__file__}::test_each_replacement_finds_the_function_that_it_was_written_for"
    sweep(python, True, this, PYTHONPATH=str(site))
    sweep(python, False, PYTHONPATH=str(site))


INDICATORS = {
    "tg_mean": lambda atmos, ds: atmos.tg_mean(ds.tas, freq="MS"),
    "growing_degree_days": lambda atmos, ds: atmos.growing_degree_days(ds.tas),
    "growing_season_length": lambda atmos, ds: atmos.growing_season_length(ds.tas),
    "growing_season_start": lambda atmos, ds: atmos.growing_season_start(ds.tas),
    "frost_days": lambda atmos, ds: atmos.frost_days(ds.tasmin),
    "cold_spell_days": lambda atmos, ds: atmos.cold_spell_days(ds.tas, thresh="2 degC"),
    "dry_spell": lambda atmos, ds: atmos.maximum_consecutive_dry_days(ds.pr),
    "wettest_days": lambda atmos, ds: atmos.max_n_day_precipitation_amount(ds.pr, window=5),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", INDICATORS)
def test_an_indicator_of_xclim_stays_lazy_and_equals_the_default(name, tmp_path):
    from xclim import atmos

    rng, time = np.random.default_rng(0), xr.date_range("2001", "2003-12-31")
    season = -12 * np.cos(2 * np.pi * time.dayofyear.values / 365)[:, None, None]
    tas, dims = 281 + season + rng.normal(0, 3, (len(time), 3, 4)), ("time", "lat", "lon")
    air = {"units": "K", "standard_name": "air_temperature"}
    rain = {"units": "kg m-2 s-1", "standard_name": "precipitation_flux"}
    xr.Dataset(
        {
            "tas": (dims, tas, air | {"cell_methods": "time: mean"}),
            "tasmin": (dims, tas - 4, air | {"cell_methods": "time: minimum"}),
            "pr": (dims, rng.exponential(2e-5, tas.shape), rain),
        },
        {"time": time},
    ).to_netcdf(tmp_path / "a.nc")
    ours = INDICATORS[name](atmos, xr.open_dataset(tmp_path / "a.nc", engine="chunkwise"))
    assert [isinstance(x.data, cw.Array) for x in ours.values()] == [True]
    expected = INDICATORS[name](atmos, xr.load_dataset(tmp_path / "a.nc"))
    xr.testing.assert_allclose(ours.compute(), expected)
