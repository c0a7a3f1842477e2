"""Files joined along a dimension, against xarray and cftime."""

import json

import cftime
import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support.compare import assert_same
from support.places import scratch_path
from support.programs import run_cli, run_python

LAT = np.array([10.0, 20.0, np.nan])
DAYS = "days since 2000-01-01"


def write(path, **variables):
    """Store each of (dims, values, attrs) as it is."""
    group = zarr.create_group(path, zarr_format=2, attributes={"title": "t", "file": path.name})
    for name, (dims, values, attrs) in variables.items():
        attrs = attrs | {"_ARRAY_DIMENSIONS": dims.split()}
        group.create_array(name, data=np.asarray(values), attributes=attrs, fill_value=None)
    return path


def period(path, times, units=DAYS, calendar="standard", **others):
    variables = {
        "time": ("time", times, {"units": units, "calendar": calendar}),
        "lat": ("lat", LAT, {}),
        "t": ("time lat", np.add.outer(np.asarray(times, float), [0, 1, 2]), {"units": "K"}),
    }
    return write(path, **(variables | others))


def dates(time):
    return cftime.num2date(np.asarray(time), time.attrs["units"], time.attrs["calendar"]).tolist()


def write_months(folder, suffix, save):
    """xarray gives each its own packing and units. The names sort in another order than time."""
    rng = np.random.default_rng(0)
    for month, (name, step) in enumerate([("jan", "days"), ("feb", "hours"), ("mar", "minutes")]):
        start = f"2001-0{month + 1}-01"
        time = np.datetime64(start, "ns") + np.arange(4 + month) * np.timedelta64(1, "D")
        values = rng.normal(280 + month, 3, (len(time), 3, 2))
        values[0, 0, 0] = np.nan
        dataset = xr.Dataset(
            {
                "t": (("time", "lat", "lon"), values, {"units": "K", "month": name}),
                "flipped": (("lon", "time"), values[:, 1].T),
                "time_bnds": (("time", "nv"), np.add.outer(time, np.array([0, 1], "m8[D]"))),
                "land": (("lat", "lon"), np.eye(3, 2)),
            },
            {"time": ("time", time, {"bounds": "time_bnds"}), "lat": [1, 2, 3.5], "lon": [5, 6]},
            {"title": "run", "month": name},
        )
        dataset.time.encoding = dataset.time_bnds.encoding = {"units": f"{step} since {start}"}
        packing = {"scale_factor": 0.01 * (month + 1), "add_offset": 280.0 + month}
        dataset.t.encoding = {"dtype": "int16", "_FillValue": -32768 + month, **packing}
        save(dataset, folder / f"{name}{suffix}")
    paths = sorted(folder.iterdir())
    options = {"data_vars": "minimal", "compat": "equals", "combine_attrs": "drop_conflicts"}
    with xr.open_mfdataset(paths, **options) as expected:
        return paths, expected.load()


@pytest.fixture(scope="module", params=[".zarr", ".nc"])
def months(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("months [1]")
    if request.param == ".nc":
        return write_months(folder, ".nc", xr.Dataset.to_netcdf)
    return write_months(folder, ".zarr", lambda data, path: data.to_zarr(path, zarr_format=2))


def test_groups_join_as_in_xarray(months):
    paths, expected = months
    group = cw.open(paths, concat="time")
    assert sorted(group) == sorted(expected.variables)
    assert group.attrs == expected.attrs == {"title": "run"}
    for name in ("t", "flipped", "land", "lat"):
        assert_same(group[name], expected[name].values)
        assert group[name].dims == expected[name].dims
    assert group["t"].attrs == {"units": "K"}
    assert group["time"].dtype == group["time_bnds"].dtype == "int64"
    assert group["time"].attrs["units"] == "minutes since 2001-01-01"


def test_arrays_join_by_the_coordinates_beside_them(months):
    paths, expected = months
    assert_same(cw.open([path / "t" for path in paths], concat="time"), expected.t.values)
    assert_same(cw.open(paths[0].parent / "[fjm]??.*/t", concat="time"), expected.t.values)
    bounds = cw.open_array((path / "time_bnds" for path in paths), concat="time")
    minutes = (expected.time_bnds.values - np.datetime64("2001-01-01")) // np.timedelta64(1, "m")
    assert_same(bounds, minutes)


@pytest.mark.parametrize("format", ["zarr3", "zarr2", "netcdf"])
def test_the_command_converts_a_pattern_to_what_xarray_joins(months, format, tmp_path):
    paths, expected = months
    pattern, output = paths[0].parent / "*", tmp_path / "all"
    run_cli("convert", pattern, output, "--concat", "time", "--format", format)
    with xr.open_dataset(output, engine="netcdf4" if format == "netcdf" else "zarr") as actual:
        xr.testing.assert_identical(actual, expected)


def test_the_command_joins_only_the_operands_that_are_patterns(months):
    paths, expected = months
    folder = paths[0].parent
    operands = [f"t={folder}/*/t", f"land={paths[0]}/land"]
    printed = run_cli("eval", "nanmax(t * land)", *operands, "--concat", "time").stdout
    assert float(printed) == float((expected.t * expected.land).max())
    members = json.loads(run_cli("info", folder / "*", "--concat", "time", "--json").stdout)[
        "members"
    ]
    assert (members["t"]["shape"], members["t"]["dtype"]) == ([15, 3, 2], "float64")


def test_an_unquoted_pattern_overwrites_nothing(tmp_path):
    paths = [period(tmp_path / f"{day}.zarr", [day]) for day in range(3)]
    for given_paths in (paths[:2], paths):
        words = ["convert", *given_paths, "--concat", "time", "--overwrite"]
        assert "quotes" in run_cli(*words, status=2).stderr
    assert_same(cw.open(paths[1])["time"], [1])


CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "366_day", "360_day"]
STEPS = st.sampled_from(["days", "hours", "minutes", "seconds"])
EPOCHS = st.builds(
    "{}-{}-{}{}".format,
    st.sampled_from([1, 100, 1500, 1581, 1583, 1600, 1900, 2000, 2001]),
    st.integers(1, 12),
    st.integers(1, 28),
    st.sampled_from(["", " 00:00:00", "T12:00:00Z", " 6:30", " 0:0:1.5", " 03:00:00 -06:00"]),
)


@given(
    st.sampled_from(CALENDARS), st.tuples(STEPS, EPOCHS), st.tuples(STEPS, EPOCHS), st.booleans()
)
def test_times_keep_their_dates_in_any_calendar(calendar, first, second, floats):
    folder, expected, paths = scratch_path(), [], []
    for year, units in ((2010, first), (2011, second)):
        units = " since ".join(units)
        start = int(cftime.date2num(cftime.datetime(year, 3, 1, calendar=calendar), units))
        times = np.array([start, start + 2], float if floats else int)
        expected += cftime.num2date(times, units, calendar).tolist()
        paths.append(
            write(folder / str(year), time=("time", times, {"units": units, "calendar": calendar}))
        )
    time = cw.open(paths[::-1], concat="time")["time"]
    assert time.dtype == times.dtype
    assert dates(time) == expected


@pytest.mark.parametrize(
    ("units", "count"),
    [
        ("Days since 2000-01-02", 1),
        ("d since 20000102", 1),
        ("day  since  2000-1-2 0:0:0.0 UTC ", 1),
        ("days since 2000-01-02 00:00:00 0:00", 1),
        ("days since 2000-01-02T05:30+0530", 1),
        ("weeks since 2000-02", 31),
        ("days since 2001", 366),
    ],
)
def test_units_are_read_as_people_spell_them(tmp_path, units, count):
    paths = [period(tmp_path / "a", [0]), period(tmp_path / "b", [0], units, "gregorian")]
    assert_same(cw.open(paths, concat="time")["time"], [0, count])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"times": [1, 2]}, "overlap"),
        ({"times": [0.5]}, "overlap"),
        ({"times": [24], "units": "hours since 2000-01-01"}, "overlap"),
        ({"times": [np.nan]}, "missing values"),
        ({"calendar": "noleap"}, "standard calendar.*noleap calendar"),
        ({"units": "months since 2000-01-01"}, "no fixed length"),
        ({"units": "days since 2001-02-29"}, "no date of the standard calendar"),
        ({"units": "days since 1582-10-10"}, "no date"),
        ({"units": "days since 01/02/2000"}, "no date"),
        ({"units": "days"}, "whose units are 'days'"),
        ({"units": "nanoseconds since 2400-01-01"}, "do not fit 64 bits"),
        ({"lat": ("lat", LAT + 1e-9, {})}, "a/lat and .*b/lat differ"),
        ({"lat": ("lat", LAT[:2], {})}, "shape"),
        ({"t": ("time lat", [[1.0, 2, 3]], {"units": "degC"})}, "'K'.*'degC'"),
        ({"t": ("lat time", [[1.0], [2], [3]], {})}, "dims"),
    ],
)
@pytest.mark.parametrize("member", ["", "t"])
def test_files_that_do_not_fit_together_are_refused(tmp_path, second, message, member):
    paths = [period(tmp_path / "a", [0, 1]), period(tmp_path / "b", **({"times": [5]} | second))]
    with pytest.raises(ValueError, match=message):
        joined = cw.open([path / member for path in paths], concat="time")
        joined["t"]


def test_a_member_that_cannot_be_joined_leaves_the_others(tmp_path):
    paths = [
        period(tmp_path / "a", [0], depth=("lat", [1, 2, 3], {})),
        period(tmp_path / "b", [1], depth=("lat", [1, 2, 4], {}), extra=("time", [7], {})),
    ]
    group = cw.open(paths, concat="time")
    assert group["t"].shape == (2, 3)
    with pytest.raises(ValueError, match="no dimension 'time'"):
        group["depth"]
    with pytest.raises(ValueError, match="no array 'extra' in .*a"):
        group["extra"]
    with pytest.raises(KeyError, match="depth, extra"):
        group["nothing"]
    with pytest.raises(ValueError, match="read-only"):
        group["t"] = np.zeros(2)
    with pytest.raises(ValueError, match="read-only"):
        group["t"][0] = 1


def test_misuse_says_what_to_do(tmp_path):
    a, b = period(tmp_path / "a", [0]), period(tmp_path / "b", [1])
    for paths, options, message in [
        ([a, b], {}, "concat="),
        ([], {"concat": "time"}, "no paths"),
        ([a, b], {"concat": "Time"}, "lat, time"),
        ([a, a], {"concat": "time"}, "twice"),
        ([a, b / "t"], {"concat": "time"}, "one is an array"),
        ([a, b], {"concat": "time", "mode": "r+"}, "read-only"),
        (a, {"missing": "raise"}, '"auto", "fill" or "error"'),
    ]:
        with pytest.raises(ValueError, match=message):
            cw.open(paths, **options)
    with pytest.raises(FileNotFoundError, match="--concat"):
        cw.open(tmp_path / "*")
    with pytest.raises(FileNotFoundError, match="no file matches"):
        cw.open(tmp_path / "*.nc", concat="time")


def test_stored_values_join_only_if_they_mean_the_same(tmp_path):
    def packed(name, day, scale):
        t = ("time", np.array([day], "int16"), {"scale_factor": scale})
        return period(tmp_path / name, [day], t=t)

    a, b, c = packed("a", 1, 0.5), packed("b", 2, 0.5), packed("c", 3, 2.0)
    assert_same(cw.open([a, b], concat="time", decode=False)["t"], np.array([1, 2], "int16"))
    with pytest.raises(ValueError, match="scale"):
        cw.open([a, c], concat="time", decode=False)["t"]
    cw.convert([a, b], tmp_path / "alike", concat="time")
    assert cw.open(tmp_path / "alike/t", decode=False).dtype == "int16"
    assert_same(cw.open(tmp_path / "alike/t"), [0.5, 1])
    cw.convert([a, c], tmp_path / "unlike", concat="time")
    assert_same(cw.open(tmp_path / "unlike/t", decode=False), [0.5, 6])


@pytest.mark.parametrize(("member", "name"), [("", None), ("t", "t")])
def test_a_joined_copy_keeps_the_float32_of_its_packing(tmp_path, member, name):
    paths = [tmp_path / "1.nc", tmp_path / "2.nc"]
    for day, path in enumerate(paths):
        t = ("time", np.int16([day + 7]), {"scale_factor": np.float32(0.1)})
        xr.Dataset({"t": t}, {"time": [day]}).to_netcdf(path)
    cw.convert([path / member for path in paths], tmp_path / "all.nc", name, concat="time")
    with xr.open_mfdataset(paths) as expected:
        assert_same(cw.open(tmp_path / "all.nc/t"), expected.t.values)


def test_files_of_one_moment_are_stacked(tmp_path):
    paths = [
        write(
            tmp_path / str(day),
            time=("", 0, {"units": f"days since 2000-01-0{day}", "bounds": "bounds"}),
            bounds=("nv", [0, 1], {}),
            lat=("lat", LAT, {}),
            t=("lat", [day] * 3, {}),
        )
        for day in (3, 1)
    ]
    group = cw.open(paths, concat="time")
    assert_same(group["time"], [0, 2])
    assert_same(group["bounds"], [[0, 1], [2, 3]])
    assert_same(group["lat"], LAT)
    assert_same(group["t"], [[1] * 3, [3] * 3])
    assert group["t"].dims == ("time", "lat")


def test_bounds_take_the_units_of_an_auxiliary_time(tmp_path):
    paths = []
    for month in (1, 2):
        units = {"units": f"days since 2000-0{month}-01"}
        middle = ("time", [0.5], units | {"bounds": "edges"})
        edges = ("time two", [[0.0, 1.0]], {})
        time = ("time", [0.0], units)
        paths.append(write(tmp_path / str(month), time=time, middle=middle, edges=edges))
    assert_same(cw.open(paths, concat="time")["edges"], [[0.0, 1], [31, 32]])
    assert_same(cw.open([path / "edges" for path in paths], concat="time"), [[0.0, 1], [31, 32]])


@pytest.mark.parametrize("member", ["", "t"])
@pytest.mark.parametrize("named", ["crs", "crs: x"])
def test_grid_mappings_are_compared_by_their_attributes(tmp_path, member, named):
    def day(number, meridian, mapping=named):
        crs = {"grid_mapping_name": "sinusoidal", "longitude_of_central_meridian": meridian}
        path = write(
            tmp_path / str(number),
            time=("time", [number], {}),
            crs=("", number, crs),  # Its value means nothing.
            t=("time x", [[number]], {"grid_mapping": mapping}),
        )
        return path / member

    def joined(*paths):
        found = cw.open(paths, concat="time")
        return found if member else found["t"]

    first = day(0, 9.0)
    assert_same(joined(first, day(1, 9.0)), [[0], [1]])
    with pytest.raises(ValueError, match="differ in 'longitude_of_central_meridian'"):
        joined(first, day(2, 15.0))
    with pytest.raises(ValueError, match="name different grid mappings"):
        joined(first, day(3, 9.0, "other"))


def test_other_coordinates_order_files_too(tmp_path):
    def joined(name, *coordinates):
        paths = [write(tmp_path / f"{name}{i}", x=("x", x, {})) for i, x in enumerate(coordinates)]
        return np.asarray(cw.open(paths, concat="x")["x"]).tolist()

    assert joined("falling", [2, 1], [5], [4, 3]) == [5, 4, 3, 2, 1]
    assert joined("large", [2**60 + 1], [2**60]) == [2**60, 2**60 + 1]
    assert joined("empty", np.zeros(0, int), [2], [1]) == [1, 2]
    assert joined("names", ["oslo"], ["bergen"]) == ["oslo", "bergen"]
    days, hours = np.array(["2000-01-02"], "M8[D]"), np.array(["2000-01-01T23"], "M8[h]")
    assert joined("dates", days, hours) == np.concat([hours, days]).tolist()


def test_a_subgroup_goes_by_the_time_above_it(tmp_path):
    for day in (2, 1):
        period(tmp_path / str(day), [day])
        write(tmp_path / f"{day}/sea", ice=("time", [10 * day], {}))
    paths = [tmp_path / "2", tmp_path / "1"]
    assert_same(cw.open(paths, concat="time")["sea/ice"], [10, 20])
    assert_same(cw.open([path / "sea/ice" for path in paths], concat="time"), [10, 20])


def test_arrays_with_no_coordinate_follow_the_numbers_in_their_names(tmp_path):
    for day in (10, 9, 100):
        cw.asarray([day]).save(tmp_path / f"day{day}.zarr", dims="time")
    assert_same(cw.open(tmp_path / "day*.zarr", concat="time"), [9, 10, 100])


@pytest.mark.parametrize("format", ["zarr3", "netcdf"])
def test_more_files_join_than_may_be_open(tmp_path, format):
    count = 150
    for year in range(count):
        attrs = {"units": f"days since {2000 + year}-01-01", "calendar": "noleap"}
        cw.zeros(1, int).save(tmp_path / f"{year}.data", "time", "time", attrs, format)
    code = """
import resource, sys, chunkwise as cw
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
print(int(cw.open(sys.argv[1], concat="time")["time"].sum()))
"""
    assert int(run_python(code, tmp_path / "*.data").stdout) == 365 * sum(range(count))
