"""The command's results are CDO's, on real files and on a calendar of 360 days."""

import re

import numpy as np
import pytest

from support import ROOT, run_cli, shared_data
from support.cdo import cdo
from support.climate import load, model_run, result_of

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore")]

GEOCAT = shared_data("netcdf/geocat-datafiles")
IRIS = shared_data("netcdf/iris-sample-data")
#: The path, a variable, and the names of its latitude and longitude.
FILES = {
    "TREFHT": (GEOCAT / "TREFHT.B06.69.atm.1890-1999ANN.nc", "TREFHT", "lat", "lon"),
    "A1B": (IRIS / "A1B_north_america.nc", "air_temperature", "latitude", "longitude"),
    "ostia": (IRIS / "ostia_monthly.nc", "surface_temperature", "latitude", "longitude"),
    "360_day": ("360_day.nc", "t", "lat", "lon"),
    "uvt": (GEOCAT / "nc4uvt.nc", "U", "lat", "lon"),
    "echam": (GEOCAT / "rectilinear_grid_3D.nc", "t", "lat", "lon"),
    "SOI": (IRIS / "SOI_Darwin.nc", "SOI_Darwin", None, None),
}
SERIES = ["TREFHT", "A1B", "ostia", "360_day", "SOI"]
MAPS = ["TREFHT", "A1B", "ostia", "360_day", "uvt", "echam"]


def prepared(key):
    if key == "360_day":
        model_run("360_day").to_netcdf("360_day.nc")
    return FILES[key]


def both(key, command, operators):
    """Return our result and CDO's, and the name of the variable."""
    path, name, lat, lon = prepared(key)
    cdo(*operators.format(path).split(), path, "cdo.nc")
    return result_of(f"{command.format(lat=lat, lon=lon)} {path}"), load("cdo.nc"), name


def assert_agree(ours, theirs, name, rtol=2e-7, atol=0):
    assert ours[name].dtype == theirs[name].dtype
    assert ours[name].shape == theirs[name].shape
    np.testing.assert_allclose(ours[name], theirs[name], rtol, atol)


def assert_same_times(ours, theirs, name="time"):
    apart = (ours[name].values - theirs[name].values).astype("timedelta64[ms]")
    assert abs(apart).max() < np.timedelta64(1, "s")


@pytest.mark.parametrize("key", SERIES)
@pytest.mark.parametrize(
    ("operator", "command"),
    [
        ("timmean", "mean --over time"),
        ("timstd", "std --over time"),
        ("monmean", "mean --every month"),
        ("seasmean", "mean --every season"),
        ("yearmax", "max --every year"),
        ("yearsum", "sum --every year"),
        ("runmean,4", "mean --window 4"),
    ],
)
def test_statistics_in_time(key, operator, command):
    if operator == "seasmean" and key in ("TREFHT", "A1B"):
        operator = "yearmean"  # They have one step a year, and CDO would take all for one season.
    ours, theirs, name = both(key, f"reduce {command}", operator)
    assert_agree(ours, theirs, name, atol=1e-6)
    assert_same_times(ours, theirs)
    assert_same_times(ours, theirs, "time_bnds")


@pytest.mark.parametrize("key", SERIES)
def test_ymonmean_and_ymonsub(key):
    ours, theirs, name = both(key, "reduce mean --by month", "ymonmean")
    assert_agree(ours, theirs, name, atol=1e-7)
    np.testing.assert_array_equal(ours.time.dt.month, theirs.time.dt.month)
    # CDO takes our climatology as it takes its own.
    cdo("ymonsub", FILES[key][0], "out.nc", "from_ours.nc")
    cdo("ymonsub", FILES[key][0], "cdo.nc", "anomaly.nc")
    ours = result_of(f"reduce mean --by month --anomaly {FILES[key][0]}")
    for path in ("anomaly.nc", "from_ours.nc"):
        assert_agree(ours, load(path), name, atol=4e-5)
    assert_same_times(ours, load("anomaly.nc"))


@pytest.mark.parametrize("key", SERIES)
def test_trend(key):
    path, name, *_ = prepared(key)
    cdo("trend", path, "intercept.nc", "slope.nc")
    ours = result_of(f"reduce trend {path} --per step")
    assert_agree(ours, load("slope.nc")[[name]].astype("float32"), name, atol=1e-10)


@pytest.mark.parametrize("key", MAPS)
def test_zonmean(key):
    assert_agree(*both(key, "reduce mean --over {lon}", "zonmean"), atol=1e-6)


@pytest.mark.parametrize("key", MAPS)
@pytest.mark.parametrize("statistic", ["mean", "std"])
def test_fldmean(key, statistic):
    command = f"reduce {statistic} --over {{lat}},{{lon}}"
    ours, theirs, name = both(key, command, f"fld{statistic}")
    # CDO joins the corners of a cell by great circles, which matters as far as cells are wide.
    spread = float(load(FILES[key][0])[name].std())
    assert_agree(ours, theirs, name, atol=spread * (0.03 if key == "360_day" else 3e-4))


@pytest.mark.parametrize("key", ["A1B", "ostia", "360_day"])
@pytest.mark.parametrize("statistic", ["mean", "std"])
def test_fldmean_with_exact_areas(key, statistic):
    """On an even grid, areas are proportional to the cosine of the latitude."""
    path, name, lat, _ = prepared(key)
    field = load(path)[name][0].reset_coords(drop=True).drop_attrs(deep=False).drop_encoding()
    (np.cos(np.radians(field[lat].astype("float64"))) * field.notnull().clip(1)).to_netcdf(
        "area.nc"
    )
    command = f"reduce {statistic} --over {{lat}},{{lon}}"
    assert_agree(*both(key, command, f"fld{statistic} -setgridarea,area.nc"), 1e-6)


@pytest.mark.parametrize(
    ("key", "box"),
    [
        ("TREFHT", (-10, 30, 35, 70)),
        ("TREFHT", (-180, 180, -90, 90)),
        ("A1B", (-120, -90, 30, 45)),
        ("ostia", (-10, 30, -2, 2)),
        ("ostia", (350, 30, -5, 5)),
        ("360_day", (-90, 45, -15, 15)),
        ("uvt", (170, 200, -5, 5)),
        ("echam", (0, 360, -30, 30)),
    ],
)
def test_sellonlatbox(key, box):
    west, east, south, north = box
    command = f"convert --sel {{lon}}={west}..{east} --sel {{lat}}={south}..{north}"
    ours, theirs, name = both(key, command, f"sellonlatbox,{west},{east},{south},{north}")
    assert_agree(ours, theirs, name, 0)
    lat, lon = FILES[key][2:]
    np.testing.assert_allclose(ours[lat], theirs[lat])
    # On this regional grid, CDO keeps the file's labels.
    np.testing.assert_allclose(ours[lon] + 360 * (key == "A1B"), theirs[lon], atol=1e-4)


@pytest.mark.parametrize(
    ("key", "dates", "in_full"),
    [
        ("TREFHT", "1950..1959", "1950-01-01,1959-12-31"),
        ("A1B", "2000-06-01..2030-06", "2000-06-01,2030-06-30"),
        ("ostia", "2007-03..2007-08", "2007-03-01,2007-08-31"),
        ("360_day", "2000-02-30..2000-12", "2000-02-30,2000-12-30"),
        ("SOI", "1997", "1997-01-01,1997-12-31"),
    ],
)
def test_seldate(key, dates, in_full):
    ours, theirs, name = both(key, f"convert --sel time={dates}", f"seldate,{in_full}")
    assert_agree(ours, theirs, name, 0)
    assert_same_times(ours, theirs)


@pytest.mark.parametrize(
    ("key", "dimension", "levels"),
    [("uvt", "lev", "500,850"), ("echam", "lev", "50000")],
)
def test_sellevel(key, dimension, levels):
    ours, theirs, name = both(key, f"convert --sel {dimension}={levels}", f"sellevel,{levels}")
    np.testing.assert_array_equal(ours[name].squeeze(), theirs[name].squeeze(), strict=True)
    np.testing.assert_array_equal(ours[dimension], theirs[dimension])


@pytest.mark.parametrize("key", SERIES)
def test_mergetime(key):
    path, name, *_ = prepared(key)
    for part, steps in {"b": "1/10", "c": "11/11", "a": "12/50"}.items():
        cdo(f"seltimestep,{steps}", path, f"{part}.nc")
    cdo("mergetime", "a.nc", "b.nc", "c.nc", "cdo.nc")
    run_cli("convert", "a.nc", "b.nc", "c.nc", "out.nc")
    assert_agree(load("out.nc"), load("cdo.nc"), name, 0)
    assert_same_times(load("out.nc"), load("cdo.nc"))
    assert cdo("diffn", "out.nc", "cdo.nc") == ""


def test_areas_of_a_curvilinear_grid_come_from_its_corners():
    path, name, *_ = FILES["A1B"]
    cdo("setgridtype,curvilinear", "-seltimestep,1/3", path, "curved.nc")
    cdo("fldmean", "curved.nc", "cdo.nc")
    over = ",".join(load("curved.nc")[name].dims[1:])
    assert_agree(result_of(f"reduce mean curved.nc --over {over}"), load("cdo.nc"), name, 1e-6)


def rows_of_the_manual():
    page = (ROOT / "docs/from-cdo.md").read_text()
    return re.findall(
        r"^\| [^|]+ \| `cdo ([^`]+) out\.nc` \|[^|]*\| `chunkwise ([^`]+)` \|$", page, re.M
    )


def test_the_manual_has_twenty_commands():
    assert len(rows_of_the_manual()) >= 20


@pytest.mark.parametrize(("theirs", "ours"), rows_of_the_manual())
def test_the_manuals_commands_give_what_cdos_give(theirs, ours):
    run = model_run(steps=500, start="2000-11-01")[["t", "time_bnds"]]
    lat = ("lat", np.linspace(-5, 45, 6), run.lat.attrs)
    run = run.assign_coords(lat=lat, lon=("lon", np.r_[0:40:5.0], run.lon.attrs))
    run["t"] = run.t.expand_dims(level=[850.0, 700, 500], axis=1)
    run.level.attrs = {"units": "hPa", "axis": "Z"}
    run.to_netcdf("in.nc")
    run.isel(time=slice(200)).to_netcdf("a.nc")
    run.isel(time=slice(200, None)).to_netcdf("b.nc")
    cdo(*theirs.split(), "cdo.nc")
    run_cli(*(word.strip('"') for word in re.findall(r'"[^"]*"|\S+', ours)))
    np.testing.assert_allclose(load("out.nc").t, load("cdo.nc").t, 1e-5, 4e-5)
