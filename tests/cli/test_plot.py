"""Pictures are decoded by Pillow, and their pixels compared with the values."""

import os

import numpy as np
import pytest
import xarray as xr
import zarr
from PIL import Image

from support import run_cli, shared_data
from support.climate import model_run

LOW, MIDDLE, HIGH = (68, 1, 84), (33, 145, 140), (253, 231, 37)
MISSING, FRAME, LINE = (190, 190, 190), (70, 70, 70), (31, 104, 172)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plot(*arguments):
    run_cli("plot", *arguments, "-o", "out.png", "--overwrite")
    with Image.open("out.png") as image:
        assert image.format == "PNG"
        return np.asarray(image)


def plot_values(values, *arguments):
    zarr.create_array("a.zarr", data=np.asarray(values), overwrite=True)
    return plot("a.zarr", *arguments)


def frames(picture):
    """Return what lies inside each frame: the map and its colour bar, or the line."""
    dark = (picture == FRAME).all(axis=-1)
    top, bottom = np.flatnonzero(dark.sum(axis=1) > 250)
    sides = np.flatnonzero(dark[top:bottom].all(axis=0)).reshape(-1, 2)
    return [picture[top + 1 : bottom, left + 1 : right] for left, right in sides]


def cells(picture, shape):
    """Return the colour in the middle of each cell of a map."""
    inside = frames(picture)[0]
    middles = (
        ((np.arange(n) + 0.5) * size / n).astype(int) for n, size in zip(shape, inside.shape)
    )
    return inside[np.ix_(*middles)]


def test_a_map_and_its_colour_bar():
    picture = plot_values([[1, 2, 3], [np.nan, np.inf, 1]])
    np.testing.assert_array_equal(
        cells(picture, (2, 3)), [[LOW, MIDDLE, HIGH], [MISSING, MISSING, LOW]]
    )
    np.testing.assert_array_equal(frames(picture)[1][[0, -1], 0], [HIGH, LOW])


def test_a_range_fixes_the_colours():
    picture = plot_values([[-9, -1], [1, 9]], "--range", "-1,3")
    np.testing.assert_array_equal(cells(picture, (2, 2)), [[LOW, LOW], [MIDDLE, HIGH]])


def test_zero_is_white_between_blue_and_red():
    (cold, zero), (_, warm) = cells(plot_values([[-2, 0], [0, 5]]), (2, 2))
    assert cold.argmax() == 2 and zero.min() > 240 and warm.argmax() == 0


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("1,:,:", np.s_[1]),
        ("-1", np.s_[-1]),
        (" [ :, 2, ::-2 ] ", np.s_[:, 2, ::-2]),
        ("...,0,", np.s_[..., 0]),
        ("1:2,1:,:-1", np.s_[1, 1:, :-1]),
    ],
)
def test_a_slice_is_numpys(text, key):
    values = np.random.default_rng(0).random((4, 5, 6)) > 0.5
    expected = np.where(values[key][..., None], HIGH, LOW)
    np.testing.assert_array_equal(
        cells(plot_values(values, "--slice", text), expected.shape[:2]), expected
    )


def test_coordinates_orient_a_map_and_size_its_cells():
    field = xr.Dataset({"t": (("y", "x"), [[0, 0, 2], [1, 1, 1]])}, {"y": [5, 6], "x": [0, 1, 7]})
    field.to_netcdf("up.nc")
    field.isel(y=[1, 0], x=[2, 1, 0]).to_netcdf("down.nc")
    picture = plot("up.nc/t")
    np.testing.assert_array_equal(picture, plot("down.nc/t/"))
    inside = frames(picture)[0]
    assert (inside[0] == MIDDLE).all()
    assert (inside[-1] == HIGH).all(axis=-1).mean() == pytest.approx(6 / 10.5, abs=0.01)


def test_a_coordinate_out_of_order_gives_way_to_indices():
    field = xr.Dataset({"t": ("x", [1, 3, 2])})
    field.to_netcdf("plain.nc")
    field.assign_coords(x=[350, 0, 10]).to_netcdf("wrapped.nc")
    np.testing.assert_array_equal(plot("wrapped.nc/t"), plot("plain.nc/t"))


def test_the_same_dates_in_any_units_give_one_picture():
    dates = np.arange("2001-01-30", "2001-06-01", dtype="datetime64[D]").astype("datetime64[s]")
    series = xr.Dataset({"t": ("time", np.arange(len(dates)))}, {"time": dates})
    series.to_netcdf("days.nc", encoding={"time": {"units": "days since 2001-01-01"}})
    series.to_netcdf("hours.nc", encoding={"time": {"units": "hours since 1950-03-04 06:00:00"}})
    group = zarr.create_group("native.zarr")
    for name in ("t", "time"):
        group.create_array(name, data=series[name].values, dimension_names=["time"])
    expected = plot("native.zarr/t")
    np.testing.assert_array_equal(plot("days.nc/t"), expected)
    np.testing.assert_array_equal(plot("hours.nc/t"), expected)
    zoned = xr.Variable("time", np.arange(len(dates)), {"units": "d since 2001-1-30 6:00 +6:00"})
    series.assign_coords(time=zoned).to_netcdf("zoned.nc")
    np.testing.assert_array_equal(plot("zoned.nc/t"), expected)


def test_a_large_map_is_averaged():
    stripes = np.indices((1200, 1800)).sum(axis=0) % 2 * 2
    picture = plot_values(stripes.astype("uint8"), "--range", "0,2", "--memory", "16MiB")
    assert (frames(picture)[0] == MIDDLE).all()


def test_a_long_line_keeps_its_spikes_and_gaps():
    values = np.zeros(900_000, "float32")
    values[300_123], values[600_000:700_000] = 1, np.nan
    (inside,) = frames(plot_values(values))
    drawn = (inside == LINE).all(axis=-1)
    assert np.flatnonzero(drawn[30]).tolist() == [300]
    blank = np.flatnonzero(~drawn.any(axis=0))
    assert (blank.min(), blank.max()) == pytest.approx((600, 699), abs=1)


@pytest.mark.parametrize(
    "ends", [(0, 0), (7, 7), (np.nan,) * 2, (-1.7e308, 1.7e308), (0, 5e-324), (1, 1 + 2e-16)]
)
def test_extreme_values(ends):
    assert len(frames(plot_values([ends, ends]))) == 2
    assert len(frames(plot_values(ends))) == 1


def test_any_title_is_drawn_as_text():
    plain = plot_values([1, 2])
    for title in ("Température °C", "é" * 5000, os.fsdecode(b"\xff\x1b[2J{}%s")):
        titled = plot("a.zarr", "--title", title)
        assert (titled[:60] != plain[:60]).any() and (titled[:60] < 100).sum() > 200
        np.testing.assert_array_equal(titled[60:], plain[60:])


def test_land_is_missing_in_a_real_file():
    path = shared_data("netcdf/iris-sample-data/ostia_monthly.nc")
    with xr.open_dataset(path) as dataset:
        land = dataset.surface_temperature[3].isnull().values[::-1]
    colours = cells(plot(path / "surface_temperature", "--slice", "3"), land.shape)
    np.testing.assert_array_equal((colours == MISSING).all(axis=-1), land)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("a.zarr -o new.png", 1, '(2, 3, 4); choose them, as in --slice "0,:,:"'),
        ("a.zarr -o new.png --slice 0,0,0", 1, "one number"),
        ("a.zarr -o new.png --slice 0,1:1", 1, "no elements"),
        ("a.zarr -o new.png --slice 2", 1, "out of bounds"),
        ("a.zarr -o new.png --slice 0,0,0,0", 1, "too many"),
        ("a.zarr -o new.png --slice 0;1", 2, "integers and slices"),
        ("a.zarr -o new.png --slice 0,,1", 2, "integers and slices"),
        ("a.zarr -o new.png --slice 0 --range 2,1", 2, "a greater one"),
        ("a.zarr -o new.png --slice 0 --range 0,5,1,5", 2, "a greater one"),
        ("a.zarr -o new.pdf --slice 0", 2, "end in .png"),
        ("a.zarr -o absent/new.png --slice 0", 1, "cannot write absent/new.png: No such file"),
        ("a.zarr -o old.png --slice 0", 1, "--overwrite"),
        ("g.zarr/z -o old.png --overwrite", 1, "not complex128"),
        ("g.zarr -o new.png", 1, "group"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, arguments, status, message):
    zarr.create_array("a.zarr", data=np.ones((2, 3, 4)))
    zarr.create_group("g.zarr").create_array("z", data=np.ones(3, complex))
    (tmp_path / "old.png").write_text("old")
    assert message in run_cli("plot", *arguments.split(), status=status).stderr
    assert sorted(os.listdir()) == ["a.zarr", "g.zarr", "old.png"]
    assert (tmp_path / "old.png").read_text() == "old"


@pytest.mark.parametrize(
    ("attrs", "is_down"),
    [({"positive": "Down"}, True), ({"units": "hPa"}, True), ({"units": "m"}, False)],
)
def test_depth_and_pressure_go_down(attrs, is_down):
    section = xr.Dataset({"t": (("z", "x"), [[2, 2], [0, 0]])}, {"z": ("z", [5, 15], attrs)})
    section.to_netcdf("section.nc")
    picture = plot("section.nc")
    np.testing.assert_array_equal(cells(picture, (2, 2))[0, 0], HIGH if is_down else LOW)
    if is_down:
        section.transpose().to_netcdf("turned.nc")
        np.testing.assert_array_equal(plot("turned.nc"), picture)
        (profile,) = frames(plot("section.nc", "--isel", "x=0"))
        down, across = np.nonzero((profile == LINE).all(axis=-1))
        assert np.corrcoef(down, across)[0, 1] < -0.99


def test_a_selection_by_label_draws_what_a_slice_does():
    model_run("360_day", 120).to_netcdf("run.nc")
    picture = plot("run.nc", "--var", "t", "--sel", "time=2000-02-30", "--sel", "lat=-45..45")
    np.testing.assert_array_equal(picture, plot("run.nc/t", "--slice", "100,1:5"))
    assert "--var from: pr, t" in run_cli("plot", "run.nc", "-o", "x.png", status=1).stderr


def test_dates_are_those_of_the_calendar():
    def series(calendar, start):
        model_run(calendar, 20, start=start).to_netcdf("run.nc")
        return plot("run.nc/pr", "--isel", "time=9", "--isel", "lat=0")

    # The dates are in the subtitle. These files count other hours to reach the same one.
    np.testing.assert_array_equal(series("360_day", "2001-02-22"), series("noleap", "2001-02-20"))
    assert (series("360_day", "2001-02-20") != series("noleap", "2001-02-20")).any()
