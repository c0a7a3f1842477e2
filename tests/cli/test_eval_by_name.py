"""`eval` goes by the names of dimensions and by dates, and its results say what they are."""

import os

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support import run_cli
from support.climate import model_run, refusal_of, result_of

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore")]

RUN = model_run(steps=120)
COSINE = np.cos(np.radians(RUN.lat))


@pytest.fixture(autouse=True)
def source(here):
    RUN.to_netcdf("in.nc")


def evaluate(text, words="in.nc"):
    return result_of(f"eval '{text}' {words} --name r")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t * cos(radians(lat))", RUN.t * COSINE),
        ("cos(radians(lat)) * t", RUN.t * COSINE),
        ('pr - mean(pr, axis="lat")', RUN.pr - RUN.pr.mean("lat")),
        ("where(lat > 0, pr, lon)", RUN.pr.where(RUN.lat > 0, RUN.lon)),
        ("maximum(pr, lat)", np.maximum(RUN.pr, RUN.lat)),
        ("pr + pr.T", 2 * RUN.pr),
        ("t[:, lat == 15]", RUN.t.sel(lat=[15])),
        ('t[time >= datetime64("2000-02-01")]', RUN.t.sel(time=slice("2000-02-01", None))),
        ('where(time == "2000-01", pr, 0)', RUN.pr.where(RUN.time.dt.month == 1, 0)),
    ],
)
def test_operands_meet_by_name(text, expected):
    xr.testing.assert_allclose(evaluate(text).r, expected)


def test_names_win_where_a_square_grid_would_fit_by_position():
    a = cw.asarray(np.zeros((3, 3)))
    y = cw.asarray([1.0, 2, 3])
    a.dims, y.dims = ("y", "x"), ("y",)
    np.testing.assert_array_equal(cw.expr("a + y", a=a, y=y)[:, 0], [1, 2, 3])
    y.dims = ("z",)
    with pytest.raises(ValueError, match="both 'x' and 'z'"):
        cw.expr("a + y", a=a, y=y)


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
@pytest.mark.parametrize(
    ("text", "days"),
    [
        ('time == "2000-02"', range(30, 60)),
        ('time != "2000-02"', [*range(30), *range(60, 90)]),
        ('time <= "2000-02"', range(60)),
        ('time < "2000-02-30"', range(59)),
        ('"2000-02" < time', range(60, 90)),
        ('time >= "2000-02-30T01"', range(60, 90)),
        ('time <= datetime64("2000-02")', range(31)),
        ('datetime64("2000-02-01") == time', [30]),
    ],
)
def test_times_are_compared_with_dates_of_their_calendar(dtype, text, days):
    time = cw.asarray(np.arange(90, dtype=dtype))
    time.attrs.update(units="days since 2000-01-01", calendar="360_day")
    assert np.flatnonzero(np.asarray(cw.expr(text, time=time))).tolist() == list(days)


def test_datetimes_are_compared_with_text():
    time = cw.asarray(np.array(["2000-01-31", "NaT", "2000-02-29"], "datetime64[D]"))
    assert np.asarray(cw.expr('time <= "2000-01"', time=time)).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="YYYY-MM-DD"):
        cw.expr('time < "01/02/2000"', time=time)


@pytest.mark.parametrize(
    ("text", "attrs"),
    [
        ('nanmean(t, axis="time")', RUN.t.attrs | {"cell_methods": "time: mean"}),
        (
            "pr.max(axis=(1, 2)).var()",
            {"units": "mm^2", "cell_methods": "lat: lon: maximum time: variance"},
        ),
        ("sqrt(t**2 + t * t)", {"units": "K"}),
        ("where(pr > 1, t - t[0], nan)", {"units": "K"}),
        ("t - 273.15", {}),
        ("pr * 86400", {}),
        ("t + pr", {}),
        ("t > 280", {}),
        ("t.argmax(axis=0)", {}),
        ("time - time[0]", {}),
    ],
)
def test_units_stay_only_where_they_hold(text, attrs):
    result = evaluate(text)
    assert result.r.attrs == attrs
    assert result.attrs["source_id"] == "model"


def test_attributes_that_the_user_sets():
    result = evaluate(
        "t - 273.15",
        "t=in.nc/t --attr units=degC --attr 'r:note=1.10, \"x\" {}' --attr valid_range=-90,60",
    )
    np.testing.assert_equal(
        result.r.attrs, {"units": "degC", "note": '1.10, "x" {}', "valid_range": [-90, 60]}
    )
    assert result.encoding["unlimited_dims"] == {"time"}
    run_cli("eval", "t", "in.nc", "-o", "bare.zarr", "--attr", "units=1")
    assert cw.open("bare.zarr").attrs["units"] == "1"


def test_groups_of_consecutive_times_get_a_time_with_bounds():
    result = evaluate('group_reduce(t, time // 240, "nanmean")[1:]')
    groups = list(RUN.time_bnds.groupby(xr.DataArray((np.arange(120) + 18220) // 10, dims="time")))
    expected = [[cell.values[0, 0], cell.values[-1, 1]] for _, cell in groups[1:]]
    assert result.time_bnds.values.tolist() == expected
    assert ((result.time > result.time_bnds[:, 0]) & (result.time < result.time_bnds[:, 1])).all()
    os.remove("out.nc")
    assert "time" not in evaluate('group_reduce(t, time % 168, "nanmean")').coords


def test_a_selection_brings_two_grids_together():
    other = (
        RUN.assign_coords(lon=(RUN.lon + 180) % 360 - 180).sortby("lon").isel(time=slice(40, None))
    )
    other.to_netcdf("other.nc")
    words = ["a=in.nc/pr", "b=other.nc/pr", "--sel", "lon=-90..45", "--sel", "time=2000-01"]
    done = run_cli("eval", "max(abs(a - b))", *words)
    assert (done.stdout, done.stderr) == ("0.0\n", "")
    assert evaluate("a - b", " ".join(words)).lon.values.tolist() == [-90, -45, 0, 45]


def test_bad_input():
    assert "the dataset has lat, lon, pr, t" in refusal_of("eval 'u + t' in.nc")
    assert "the dataset has lat, lon, t," in refusal_of("eval pr in.nc --var t")
    assert "no date 2000-02-30" in refusal_of("""eval 'time > "2000-02-30"' in.nc""")
    assert "dataset" in refusal_of("eval t t=in.nc/t --var t", 2)
