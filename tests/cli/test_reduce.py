"""`reduce` gives xarray's statistics, in datasets that say what they hold."""

import os
import re

import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from support import run_cli, shared_data
from support.climate import CALENDARS, LAT, load, model_run, refusal_of, result_of

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore")]

RUN = model_run()
BANDS = xr.DataArray(np.diff(np.sin(np.radians(np.arange(-90, 91, 30)))), {"lat": LAT})
STATISTICS = {
    "mean": np.nanmean,
    "sum": lambda x, axis: np.where(np.isnan(x).all(axis), np.nan, np.nansum(x, axis)),
    "min": np.nanmin,
    "max": np.nanmax,
    "std": np.nanstd,
    "var": np.nanvar,
    "median": np.nanmedian,
    "count": lambda x, axis: (~np.isnan(x)).sum(axis),
    "p90": lambda x, axis: np.nanpercentile(x, 90, axis),
    "p2.5": lambda x, axis: np.nanpercentile(x, 2.5, axis),
}
PERIODS = {
    "every day": lambda d: (d.year, d.month, d.day),
    "every month": lambda d: (d.year, d.month),
    "every season": lambda d: (d.year * 12 + d.month) // 3,
    "every year": lambda d: d.year,
    "by hour": lambda d: d.hour,
    "by day": lambda d: (d.month, d.day),
    "by dayofyear": lambda d: d.dayofyr,
    "by month": lambda d: d.month,
    "by season": lambda d: d.month % 12 // 3,
}


@pytest.fixture(autouse=True)
def source(here):
    RUN.to_netcdf("in.nc")


def assert_near(actual, expected, rtol=3e-7, atol=0):
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol, atol)


@pytest.mark.parametrize("name", STATISTICS)
def test_each_statistic_over_dimensions_and_windows(name):
    statistic, values = STATISTICS[name], RUN.t.values.astype("float64")
    result = result_of(f"reduce {name} in.nc --over time,lon")
    assert_near(result.t[0, :, 0], statistic(values, (0, 2)))
    assert_near(result.pr[0, :, 0], statistic(RUN.pr.values, (0, 2)), 1e-13)
    assert result.t.dtype == ("int32" if name == "count" else "float32")
    windows = np.lib.stride_tricks.sliding_window_view(values[:50], 3, axis=0)
    running = result_of(f"reduce {name} in.nc --window 3 --isel time=:50")
    assert_near(running.t, statistic(windows, -1), 1e-5, 1e-5)
    np.testing.assert_array_equal(running.time, RUN.time[1:49])


@settings(max_examples=30)
@given(
    st.sampled_from(CALENDARS),
    st.sampled_from(list(PERIODS)),
    st.sampled_from(list(STATISTICS)),
    st.sampled_from([("time", "lat", "lon"), ("lon", "lat", "time")]),
    st.booleans(),
)
def test_periods_in_any_calendar_and_order_of_axes(calendar, period, name, dims, with_lon):
    run = model_run(calendar, 600, "19h")
    run.transpose(*dims, ...).to_netcdf("any.nc")
    keys = [PERIODS[period](date) for date in run.time.values]
    values, axes = run.t.values.astype("float64"), (0, 2) if with_lon else 0
    expected = [
        STATISTICS[name](values[[key == own for own in keys]], axes) for key in sorted(set(keys))
    ]
    result = result_of(f"reduce {name} any.nc --var t --{period}" + " --over lon" * with_lon)
    assert result.t.dims == dims
    assert_near(
        result.t.transpose("time", "lat", "lon").values.reshape(np.shape(expected)),
        expected,
        1e-6,
        1e-6,
    )
    assert [PERIODS[period](date) for date in result.time.values] == sorted(set(keys))
    assert result.indexes["time"].is_monotonic_increasing


def test_anomalies():
    months = RUN.t.groupby("time.month")
    result = result_of("reduce mean in.nc --by month --anomaly")
    assert_near(result.t, months - months.mean(), atol=2e-4)
    xr.testing.assert_identical(result.time_bnds, RUN.time_bnds)
    assert result.t.attrs == {"units": "K", "long_name": "anomaly of air_temperature"}
    assert_near(
        result_of("reduce median in.nc --over lon --anomaly").pr,
        RUN.pr - RUN.pr.median("lon"),
        atol=1e-12,
    )
    high_pass = (RUN.pr - RUN.pr.rolling(time=5, center=True).mean())[2:-2]
    xr.testing.assert_allclose(result_of("reduce mean in.nc --window 5 --anomaly").pr, high_pass)


@pytest.mark.parametrize(("calendar", "year"), [("standard", 365.2425), ("360_day", 360)])
def test_a_trend_goes_by_the_dates(calendar, year):
    run = model_run(calendar).isel(time=np.r_[:100, 300:800:7])
    run.t[1:, 1, 1] = np.nan
    run.to_netcdf("uneven.nc")
    days = np.r_[:100, 300:800:7]
    result = result_of("reduce trend uneven.nc")
    known = run.t[:, 2, 3].notnull().values
    line = np.polyfit(days[known], run.t.values[known, 2, 3].astype("float64"), 1)
    assert result.t[0, 2, 3] == pytest.approx(line[0] * year, rel=1e-6)
    assert result.t.attrs["units"] == "K year-1"
    assert np.isnan(result.t[0, 1, 1]) and np.isnan(result.t[0, 0, 0])
    decadal = result_of("reduce trend uneven.nc --per decade")
    assert_near(decadal.t, 10 * result.t)
    assert decadal.t.attrs["units"] == "K (10 year)^-1"
    rest = result_of("reduce trend uneven.nc --anomaly").t[:, 2, 3]
    assert_near(rest, run.t[:, 2, 3] - np.polyval(line, days), atol=1e-5)
    march = (run.time.dt.month == 3).values
    by_month = result_of("reduce trend uneven.nc --by month --per day").pr
    assert by_month[by_month.time.dt.month == 3, 2, 3] == pytest.approx(
        np.polyfit(days[march], run.pr[march, 2, 3], 1)[0]
    )


@pytest.mark.parametrize("name", ["mean", "std", "var"])
@pytest.mark.parametrize("over", ["lat", "lat,lon", "time,lat,lon"])
def test_latitudes_weigh_by_area(name, over):
    expected = getattr(RUN.t.astype("float64").weighted(BANDS), name)(over.split(","))
    result = result_of(f"reduce {name} in.nc --over {over}").t
    assert_near(result.squeeze(), expected, 1e-6)
    assert result.attrs["cell_methods"].endswith("(area-weighted)")


def test_areas_come_from_bounds_and_from_the_grid_before_a_selection():
    edges = np.array([-90, -50, -40, 0, 20, 70, 80])
    widths = np.array([10, 80, 10, 80, 45, 45, 45, 45])
    bounded = RUN.assign(
        lat_bnds=(("lat", "bnds"), np.stack([edges[:-1], edges[1:]], 1)),
        lon_bnds=(("lon", "bnds"), np.stack([RUN.lon - widths / 2, RUN.lon + widths / 2], 1) % 360),
    )
    bounded.isel(lat=np.s_[::-1]).to_netcdf("bounded.nc")
    areas = xr.DataArray(np.outer(np.diff(np.sin(np.radians(edges))), widths), dims=("lat", "lon"))
    result = result_of("reduce mean bounded.nc --over lat,lon")
    assert_near(result.pr.squeeze(), RUN.pr.weighted(areas).mean(["lat", "lon"]), 1e-13)
    assert result.lat_bnds.values.tolist() == [[-90, 80]]
    some = result_of("reduce mean in.nc --over lat --sel lat=-75,-45,45").pr
    assert_near(some.squeeze(), RUN.pr[:, [0, 1, 4]].weighted(BANDS).mean("lat"), 1e-13)


def test_weights_that_the_user_names():
    weights = RUN.pr[0].drop_vars("time").where(RUN.lon > 0).T
    RUN.assign(w=weights).to_netcdf("weighted.nc")
    RUN.assign(w=weights, pr=RUN.pr.assign_attrs(cell_measures="area: w")).to_netcdf("measured.nc")
    weighted = RUN.pr[:, 2:].weighted(weights.fillna(0))
    for words in (
        "weighted.nc --weights w",
        "weighted.nc --var pr --weights w",
        "in.nc --weights weighted.nc/w",
        "measured.nc",
    ):
        result = result_of(f"reduce std {words} --over lat,lon --sel lat=-15..")
        assert_near(result.pr.squeeze(), weighted.std(["lat", "lon"]), 1e-12)
        assert "w" not in result and "cell_measures" not in result.pr.attrs
    total = result_of("reduce sum weighted.nc --weights w --over lat,lon --sel lat=-15..").pr
    assert_near(total.squeeze(), weighted.sum(["lat", "lon"]), 1e-12)
    assert "units" not in total.attrs
    assert_near(
        result_of("reduce mean in.nc --over lat --weights none").pr.squeeze(), RUN.pr.mean("lat")
    )
    weights[:, ::-1].to_dataset(name="w").to_netcdf("flipped.nc")
    assert "coordinate 'lat'" in refusal_of(
        "reduce mean in.nc --over lat --weights flipped.nc/w -o x.nc"
    )


def test_weighted_monthly_means_of_a_region():
    result = result_of("reduce mean in.nc --every month --over lat,lon").t.squeeze()
    weights = BANDS * RUN.t.notnull()
    sums = xr.Dataset({"t": RUN.t * weights, "w": weights}).resample(time="MS").sum(...)
    assert_near(result, sums.t / sums.w)


def test_cells_of_unknown_area_are_refused():
    lat = (("y", "x"), [[0.0, 1], [80, 81]], {"units": "degrees_north"})
    xr.Dataset({"t": (("y", "x"), [[1.0, 2], [3, 4]])}, {"lat": lat}).to_netcdf("curved.nc")
    assert "--weights none" in refusal_of("reduce mean curved.nc --over y,x -o x.nc")
    assert result_of("reduce mean curved.nc --over y,x --weights none").t.item() == 2.5
    mesh = shared_data("netcdf/iris-sample-data/mesh_C4_synthetic_float.nc")
    assert "--weights none" in refusal_of(f"reduce mean {mesh} --over nexample_C4_face -o x.nc")


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_the_result_is_a_cf_dataset(output):
    extra = {"land": RUN.pr[0].drop_vars("time") > 1, "note": ("time", ["x"] * 800)}
    RUN.assign(extra).assign_coords(step=("time", np.arange(800))).to_netcdf("in.nc")
    done = run_cli(
        "reduce", "max", "in.nc", "--every", "year", "-o", output, "--attr", ":title=A b"
    )
    assert "'note' is left out" in done.stderr
    result = load(output)
    assert set(result.variables) == {"t", "pr", "land", "time", "time_bnds", "lat", "lon"}
    xr.testing.assert_equal(result.land, extra["land"])
    assert result.t.attrs == RUN.t.attrs | {"cell_methods": "time: maximum"}
    edges = [[str(date)[:10] for date in pair] for pair in result.time_bnds.values]
    assert edges[:2] == [["1999-11-20", "2000-01-01"], ["2000-01-01", "2001-01-01"]]
    line = f"chunkwise reduce max in.nc --every year -o {output} --attr ':title=A b'"
    assert re.fullmatch(
        rf"\d{{4}}-\d\d-\d\dT[\d:]{{8}}Z: {line}\nmade", result.attrs.pop("history")
    )
    assert result.attrs == {"source_id": "model", "title": "A b"}


def test_variables_keep_their_order_by_which_cdo_pairs_them():
    for command in ("reduce mean in.nc --over time", "convert in.nc"):
        assert list(result_of(command).data_vars)[:2] == ["t", "pr"]


def test_a_climatology_has_cfs_form():
    result_of("reduce mean in.nc --by season")
    with netCDF4.Dataset("out.nc") as result:
        time = result["time"]
        assert result.dimensions["time"].isunlimited() and "bounds" not in time.ncattrs()
        assert result["t"].cell_methods == "time: mean within years time: mean over years"
        spring = netCDF4.num2date(result[time.climatology][1], time.units)
        assert [str(date)[:10] for date in spring] == ["2000-03-01", "2001-06-01"]


@pytest.mark.parametrize(
    ("words", "units"),
    [
        ("std", "K"),
        ("p90", "K"),
        ("var", "K^2"),
        ("count", "1"),
        ("count --attr units=1e0", "1e0"),
        ("sum --attr t:units=", None),
    ],
)
def test_units_where_they_still_hold(words, units):
    assert result_of(f"reduce {words} in.nc --over time").t.attrs.get("units") == units


def test_packed_integers_and_datetimes():
    group = zarr.create_group("native.zarr")
    days = np.arange("2001-01-30", "2001-02-03", dtype="datetime64[D]")
    packing = {"scale_factor": 0.5, "missing_value": 255, "valid_range": [0, 250]}
    for name, values, attrs in (
        ("time", days, {}),
        ("n", [200, 250, 1, 2], {}),
        ("p", [2, 255, 4, 8], packing),
    ):
        values = np.asarray(values, None if name == "time" else "uint8")
        group.create_array(name, data=values, dimension_names=["time"], attributes=attrs)
    result = result_of("reduce sum native.zarr --every month")
    assert (result.n.values.tolist(), result.p.values.tolist()) == ([450, 3], [1, 6])
    assert [str(date) for date in result.time.values] == [
        "2001-01-30 12:00:00",
        "2001-02-01 12:00:00",
    ]
    assert result.p.attrs == {"cell_methods": "time: sum"}
    assert result_of("reduce max native.zarr --over time --anomaly").n.values.tolist() == [
        -50,
        0,
        -249,
        -248,
    ]


def test_one_variable_takes_a_name_and_joins_a_dataset():
    for name in ("min", "max"):
        run_cli("reduce", name, "in.nc/t", "--over", "time", "--name", name, "-o", "both.zarr")
    result = load("both.zarr")
    assert_near(result["max"][0] - result["min"][0], RUN.t.max("time") - RUN.t.min("time"))


def test_many_variables_files_and_periods_in_a_small_budget():
    hours = xr.date_range("2001-01-01", periods=24 * 1500, freq="h")
    values = np.random.default_rng(0).random((40, hours.size, 3), "float32")
    many = xr.Dataset(
        {f"v{i}": (("time", "x"), own) for i, own in enumerate(values)}, {"time": hours}
    )
    for part in range(5):
        many.isel(time=slice(part * 7201, (part + 1) * 7201)).to_netcdf(f"part{part}.nc")
    result = result_of("reduce sum part*.nc --every day --memory 16MiB")
    expected = values.reshape(40, 1500, 24, 3).sum(2, dtype="float64")
    assert_near([result[f"v{i}"] for i in range(40)], expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("average --over time", "no statistic; there are mean, sum"),
        ("p101 --over time", "from p0 to p100"),
        ("mean", "--over; in.nc has bnds, lat, lon, time"),
        ("mean --over level", "no dimension 'level'; it has bnds, lat, lon, time"),
        ("mean --over bnds", "no variable of real numbers along bnds"),
        ("mean --every week", "day, month, season or year"),
        ("mean --by year", "dayofyear, month or season"),
        ("mean --by month --every year", "exclude each other"),
        ("mean --window 801", "from 1 to 800"),
        ("mean --window 4 --anomaly", "odd length"),
        ("std --by month --anomaly", "not a std"),
        ("trend --over time,lat", "one dimension"),
        ("trend --per week", "step, day, year or decade"),
        ("mean --over lat --weights area", "no variable 'area'"),
        ("max --over lat --weights pr", "--weights are for"),
        ("mean in.nc --over time", "given twice"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(words, message):
    statistic, _, rest = words.partition(" ")
    assert message in refusal_of(f"reduce {statistic} in.nc {rest} -o out.nc")
    assert os.listdir() == ["in.nc"]


def test_weights_that_cancel_still_give_a_sum():
    xr.Dataset({"t": ("x", [5.0, 2.0]), "w": ("x", [1.0, -1.0])}).to_netcdf("a.nc")
    assert result_of("reduce sum a.nc --var t --over x --weights w").t == 3


def test_latitudes_beyond_a_pole_give_no_weights():
    lat = ("lat", [30.0, 90.0, 150.0], {"units": "degrees_north"})
    xr.Dataset({"t": ("lat", [1.0, 2.0, 3.0])}, {"lat": lat}).to_netcdf("a.nc")
    assert "beyond 90" in refusal_of("reduce mean a.nc --over lat -o b.nc")


def test_an_attribute_of_the_dataset_is_not_dropped_when_a_variable_is_added():
    RUN.to_zarr("a.zarr")
    command = "eval 't * 2' a.zarr -o a.zarr --name twice --attr :title=New"
    assert "keeps its own attributes" in refusal_of(command)
