"""`--var`, `--sel` and `--isel` select what xarray and cftime do."""

import os
import re

import cftime
import netCDF4
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from support import run_cli
from support.climate import CALENDARS, load, model_run, refusal_of, result_of

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore")]

RUN = model_run(steps=240, freq="12h")


@pytest.fixture(autouse=True)
def source(here):
    RUN.to_netcdf("in.nc")


def labels_selected(values, text, name="x", **attrs):
    """Return the labels that `text` selects, and their former positions."""
    xr.Dataset({"v": (name, np.arange(len(values)))}, {name: (name, values, attrs)}).to_netcdf(
        "x.nc"
    )
    result = result_of(f"convert x.nc --sel '{name}={text}'")
    return result[name].values.tolist(), result.v.values.tolist()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--sel time=2000", RUN.sel(time="2000")),
        ("--sel time=1999-12..2000-02", RUN.sel(time=slice("1999-12", "2000-02"))),
        ("--sel time=2000-02-29", RUN.sel(time="2000-02-29")),
        ("--sel time=..1999-12-01T00", RUN.isel(time=slice(23))),
        ("--sel time=2000-03-17T12..", RUN.isel(time=slice(237, None))),
        ("--sel time=2000-01-02,1999-11-20", RUN.isel(time=[0, 1, 86, 87])),
        ("--sel lat=-15..45 --sel lon=90,45", RUN.isel(lat=[2, 3, 4], lon=[1, 2])),
        ("--sel lat=45..-15", RUN.isel(lat=[2, 3, 4])),
        ("--sel lat=15S..45°N", RUN.isel(lat=[2, 3, 4])),
        ("--sel 'lat = [ +15.0, 4.5e1, ]'", RUN.isel(lat=[3, 4])),
        ("--sel lat=52.3 --sel lon=100 --nearest", RUN.isel(lat=[4], lon=[2])),
        ("--sel time=2000-01-01T05 --nearest", RUN.isel(time=[84])),
        ("--sel month=12..1 --sel hour=12", RUN.isel(time=slice(23, 146, 2))),
        ("--sel season=SON,MAM", RUN.isel(time=RUN.time.dt.season != "DJF")),
        ("--isel time=0", RUN.isel(time=[0])),
        ("--isel time=-1,2..4 --isel lat=::-1", RUN.isel(time=[-1, 2, 3, 4], lat=np.s_[::-1])),
        ("--isel time=-2.. --sel time=1999", RUN.isel(time=[82, 83])),
        ("--var pr,t --isel lon=1:3", RUN.isel(lon=[1, 2])),
        ("--var t", RUN.drop_vars("pr")),
    ],
)
def test_a_selection_is_xarrays(words, expected):
    result = result_of(f"convert in.nc {words}")
    xr.testing.assert_identical(result.assign_attrs(history="made"), expected)


@pytest.mark.parametrize(
    "date", ["2000-1-2 12:00", "2000/01/02T12", "20000102T12:00:00Z", "2000-01-02T13:30+01:30"]
)
def test_a_date_has_many_spellings(date):
    xr.testing.assert_equal(result_of(f"convert in.nc --sel 'time={date}'"), RUN.isel(time=[87]))


@settings(max_examples=25)
@given(
    st.sampled_from(CALENDARS),
    st.sampled_from([1, 850, 1582, 1899, 2000]),
    st.sampled_from(["days", "hours", "seconds"]),
    st.lists(st.integers(0, 2999), min_size=2, max_size=2).map(sorted),
    st.lists(st.integers(1, 4), min_size=2, max_size=2),
)
def test_a_partial_date_is_its_whole_period_in_any_calendar(calendar, year, unit, ends, lengths):
    units = f"{unit} since 1600-03-01 06:00"
    dates = cftime.num2date(np.arange(3000) * 7, f"hours since {year:04}-01-01", calendar)
    counts = cftime.date2num(dates, units, calendar).astype("float64")
    fields = [(date.year, date.month, date.day, date.hour) for date in dates]
    first, last = (fields[end][:length] for end, length in zip(ends, lengths))
    text = "..".join(
        "".join(map(str.format, ("{:04}", "-{}", "-{}", "T{}"), end)) for end in (first, last)
    )
    expected = [i for i, own in enumerate(fields) if own >= first and own[: len(last)] <= last]
    assert labels_selected(counts, text, "time", units=units, calendar=calendar)[1] == expected


def test_float32_times_mean_the_hour_that_they_round():
    days = (40000 + np.arange(72) / 24).astype("float32")
    selected = labels_selected(
        days, "2009-07-09T01..2009-07-09T02", "time", units="days since 1900-01-01"
    )
    assert selected[1] == [25, 26]


@pytest.mark.parametrize(
    ("grid", "text", "labels"),
    [
        ([0, 90, 180, 270], "-100..100", [-90, 0, 90]),
        ([0, 90, 180, 270], "260..100", [-90, 0, 90]),
        ([0, 90, 180, 270], "-180..180", [-180, -90, 0, 90]),
        ([0, 90, 180, 270], "90W", [-90]),
        ([0, 90, 180, 270, 360], "-100..100", [-90, 0, 90]),
        ([0, 90, 180, 270, 360], "0..360", [0, 90, 180, 270, 360]),
        ([270, 180, 90, 0], "-100..100", [90, 0, -90]),
        ([-180, -90, 0, 90], "80..-80", [90, 180, 270]),
        ([-180, -90, 0, 90], "270,0", [0, 270]),
    ],
)
def test_longitudes_wrap(grid, text, labels):
    found, positions = labels_selected(np.array(grid, "float32"), text, "lon")
    assert found == labels
    assert [grid[i] % 360 for i in positions] == [label % 360 for label in labels]


def test_bounds_that_a_join_has_repeated_along_time_wrap_too():
    edges = np.stack([RUN.lon - 22.5, RUN.lon + 22.5], 1)
    repeated = np.broadcast_to(edges, (RUN.sizes["time"], *edges.shape))
    RUN.assign(lon_bnds=(("time", "lon", "bnds"), repeated)).to_netcdf("bounded.nc")
    result = result_of("convert bounded.nc --sel lon=-45..0")
    assert (result.lon_bnds == [[-67.5, -22.5], [-22.5, 22.5]]).all()


def test_bounds_wrap_with_their_longitudes():
    edges = np.stack([RUN.lon - 22.5, RUN.lon + 22.5], 1)
    RUN.assign(lon_bnds=(("lon", "bnds"), edges)).to_netcdf("bounded.nc")
    result = result_of("convert bounded.nc --sel lon=-45..0 --var t")
    assert result.lon_bnds.values.tolist() == [[-67.5, -22.5], [-22.5, 22.5]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ends_are_included_though_floats_round_them(dtype):
    values = (np.arange(100) * 0.1).astype("float32").astype(dtype)
    assert labels_selected(values[::-1], "0.3..0.7")[1] == [92, 93, 94, 95, 96]


@pytest.mark.parametrize("dtype", [str, "S1"])
def test_stations_by_name_and_by_place(dtype):
    names = ("station", ["Oslo", "Rio, centre", "Lima"])
    stations = xr.Dataset(
        {"t": ("station", [1, 2, 3])}, {"name": names, "lat": ("station", [60.0, -23, -12])}
    )
    stations.to_netcdf("s.nc", encoding={"name": {"dtype": dtype}})
    assert result_of("convert s.nc --sel name=Lima,Oslo").t.values.tolist() == [1, 3]
    assert result_of("convert s.nc --sel 'name=Rio, centre'").t.values.tolist() == [2]
    assert result_of("convert s.nc --sel lat=..0").t.values.tolist() == [2, 3]


def test_a_curvilinear_grid_gives_the_box_around_the_cells():
    y, x = np.indices((9, 9))
    places = {"lat": (("y", "x"), 1.0 * y + x), "lon": (("y", "x"), (1.0 * x - y) % 360)}
    grid = xr.Dataset({"t": (("y", "x"), 9 * y + x)}, places)
    grid.to_netcdf("curved.nc")
    result = result_of("convert curved.nc --sel lat=6..10 --sel lon=-2..2")
    xr.testing.assert_equal(result, grid.isel(y=slice(2, 7), x=slice(2, 7)))


def test_packed_values_stay_packed():
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32768}
    RUN.to_netcdf("packed.nc", encoding={"t": packing})
    result = result_of("convert packed.nc --sel lon=-50..50", mask_and_scale=False)
    expected = load("packed.nc", mask_and_scale=False).t.isel(lon=[7, 0, 1])
    xr.testing.assert_identical(result.t.variable, expected.variable)


def test_only_the_selected_blocks_are_read(here):
    RUN.to_zarr("in.zarr", encoding={name: {"chunks": (2, 3, 4)} for name in ("t", "pr")})
    for chunk in [*here.glob("in.zarr/t/c/*/*/*"), *here.glob("in.zarr/pr/c/*/*/*")]:
        if chunk.parts[-5:] != ("t", "c", "42", "1", "0"):
            chunk.write_bytes(b"damaged")
    words = "--var t --sel time=2000-01-01 --sel lat=0.. --sel lon=0..135"
    expected = RUN.t[84:86, 3:, :4]
    xr.testing.assert_equal(result_of(f"convert in.zarr {words}").t, expected)
    np.testing.assert_array_equal(
        result_of(f"reduce max in.zarr --over time {words}").t[0], expected.max("time")
    )
    xr.testing.assert_equal(result_of(f"eval -t in.zarr {words} --name t").t, -expected)
    run_cli("diff", "in.zarr", "in.nc", *words.split())
    run_cli("plot", "in.zarr", *words.split(), "--isel", "time=0", "-o", "out.png")


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_one_converted_variable_brings_its_coordinates(output):
    result = result_of("convert in.nc/t --name air", output)
    xr.testing.assert_identical(result, RUN.drop_vars("pr").rename(t="air"))


def test_the_unlimited_dimension_stays_so_and_can_grow():
    RUN.drop_vars(["time", "time_bnds"]).to_netcdf("bare.nc", unlimited_dims=["time"])
    for command in ("in.nc", "in.nc --isel time=0..2", "bare.nc --var t", "in.nc/t --name t"):
        length = result_of(f"convert {command}").sizes["time"]
        with netCDF4.Dataset("out.nc", "a") as output:
            assert [name for name, dim in output.dimensions.items() if dim.isunlimited()] == [
                "time"
            ]
            output["t"][length] = 1
        assert load("out.nc", decode_cf=False).sizes["time"] == length + 1


def test_many_sources_are_joined_in_the_order_of_time():
    paths = [f"day {120 - day}.nc" for day in range(120)]
    for day, path in enumerate(paths):
        RUN.isel(time=[2 * day, 2 * day + 1]).rename(time="valid").drop_encoding().drop_vars(
            ["pr", "time_bnds"]
        ).to_netcdf(path)
    expected = RUN.t.rename(time="valid")
    run_cli("convert", *sorted(paths), "all.nc")
    xr.testing.assert_equal(load("all.nc").t, expected)
    xr.testing.assert_equal(
        result_of("convert 'day *.nc' --sel valid=2000-02").t, expected.sel(valid="2000-02")
    )
    # As from `convert day* --overwrite`, with the destination forgotten.
    assert "-o" in run_cli("convert", *paths, "--overwrite", status=2).stderr
    assert load(paths[-1]).sizes["valid"] == 2
    run_cli("convert", *paths, "all.nc", "--overwrite")


def test_groups_that_are_left_out_are_named():
    RUN.to_netcdf("in.nc", mode="a", group="inner")
    assert (
        "groups inner are left out"
        in run_cli("convert", "in.nc", "a.nc", "--isel", "time=0").stderr
    )
    xr.testing.assert_equal(result_of("convert in.nc/inner --isel time=0"), RUN.isel(time=[0]))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--var temp", "no variable 'temp'; it has lat, lon, pr, t, time, time_bnds"),
        ("--sel level=500", "'level' to select by; the known ones are bnds, lat, lon, time"),
        ("--isel y=0", "'y' to select by; the known ones are bnds, lat, lon, time"),
        ("--sel lat=80..90", "lat runs from -75 to 75 degrees_north"),
        ("--sel lat=15,44", "lat=44 selects nothing.*--nearest would take 45"),
        ("--sel lat=200 --nearest", "runs from -75 to 75"),
        ("--sel time=2005", "time runs from 1999-11-20 to 2000-03-18 12:00"),
        ("--sel time=2000-02-30", "standard calendar has no date.*ends on 2000-02-29, and 2000-02"),
        ("--sel time=2000-13", "no date 2000-13; write year-month-day"),
        ("--sel time=03/04/2000", "ambiguous.*YYYY-MM-DD"),
        ("--sel time=01-02-03", "ambiguous"),
        ("--sel time=1.2.2000", "ambiguous"),
        ("--sel time=200001", "ambiguous"),
        ("--sel time=2000..1999", r"write 1999\.\.2000"),
        ("--sel lat=-15:15", r"no number.*-5\.\.5"),
        ("--sel lat=1...5", "no list"),
        ("--sel lat=15,lon=0", "its own --sel"),
        ("--sel lat=15 --sel lat=45", "selected twice"),
        ("--sel lat", "NAME=VALUES"),
        ("--sel bnds=0", "no coordinate; --isel"),
        ("--isel time=240", "from 0 to 239"),
        ("--isel time=3:3", "from 0 to 239"),
        ("--isel time=2000-01", "--sel selects by label"),
        ("--attr units", "units=K"),
        ("--attr u:units=K", "no variable 'u'"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(words, message):
    assert re.search(message, refusal_of(f"convert in.nc out.nc {words}"))
    assert os.listdir() == ["in.nc"]


@pytest.mark.parametrize(("files", "shift"), [(2, 0), (3, 0), (3, 1)])
def test_a_forgotten_destination_costs_no_source(files, shift):
    paths = [f"part{number}.nc" for number in range(files)]
    for number, path in enumerate(paths):
        part = RUN.isel(time=slice(10 * number, 10 * number + 10))
        part.assign_coords(lat=part.lat + shift * (path == paths[-1])).to_netcdf(path)
    before = load(paths[-1])
    assert "may be one of them" in refusal_of(f"convert {' '.join(paths)} --overwrite", 2)
    xr.testing.assert_identical(load(paths[-1]), before)


def test_a_copy_with_another_number_is_replaced():
    RUN.to_netcdf("v1.nc")
    RUN.to_netcdf("v2.nc")
    run_cli("convert", "v1.nc", "v2.nc", "--overwrite")
    np.testing.assert_array_equal(load("v2.nc").t, RUN.t)


def test_bounds_that_no_attribute_names_follow_their_times():
    for number in range(2):
        time = ("time", [0.5], {"units": f"days since {2000 + number}-01-01"})
        arrays = {"t": ("time", [1.0]), "time_bnds": (("time", "nv"), [[0.0, 1.0]])}
        xr.Dataset(arrays, {"time": time}).to_netcdf(f"year{number}.nc")
    joined = result_of("convert year0.nc year1.nc", decode_timedelta=False)
    assert joined.time_bnds.values.tolist() == [[0, 1], [366, 367]]


def test_close_labels_in_no_order_are_told_apart():
    labels = [2_450_000.25, 2_460_000.0, 2_450_000.5]
    xr.Dataset({"t": ("x", [1, 2, 3])}, {"x": labels}).to_netcdf("a.nc")
    assert result_of("convert a.nc --sel x=2450000.25").t.values.ravel().tolist() == [1]


def test_stations_a_turn_apart_are_both_selected():
    lon = ("station", [-10.0, 100.0, 350.0], {"units": "degrees_east"})
    xr.Dataset({"t": ("station", [1, 2, 3])}, {"lon": lon}).to_netcdf("a.nc")
    assert sorted(result_of("convert a.nc --sel lon=-20..20").t.values) == [1, 3]


def test_a_time_that_has_drifted_compares_as_its_date():
    time = ("time", np.cumsum(np.full(72, 1 / 24)) - 1e-9, {"units": "days since 2000-01-01"})
    xr.Dataset({"t": ("time", np.ones(72))}, {"time": time}).to_netcdf("a.nc")
    chosen = result_of("""eval "t * (time < '2000-01-03')" a.nc --name t""")
    assert chosen.t.sum() == 47
