"""`eval -o` writes datasets that xarray opens, with the operands' coordinates."""

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support import run_cli, shared_data

pytestmark = pytest.mark.filterwarnings("ignore:.*onsolidated metadata")

RNG = np.random.default_rng(0)
DIMS = ("time", "y", "x")
ERA = xr.Dataset(
    {name: (DIMS, RNG.normal(size=(6, 4, 4)).astype("float32")) for name in "uv"},
    {
        "time": xr.date_range("2000-01-01", periods=6),
        "y": ("y", [10.0, 20, 30, 40], {"units": "km"}),
        "x": np.array([1, 2, 3, 4], "int16"),
        "area": (("y", "x"), RNG.random((4, 4))),
        "height": 10.0,
    },
)
OPERANDS = ("u=era.nc/u", "v=era.nc/v")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ERA.to_netcdf("era.nc")


def evaluate(text, *words, path="out.zarr", name="r", status=0):
    return run_cli("eval", text, *words, "-o", path, "--name", name, status=status).stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sqrt(u**2 + v**2)", np.sqrt(ERA.u**2 + ERA.v**2)),
        ('u - mean(u, axis="time")', ERA.u - ERA.u.mean("time")),
        ("v.max(axis=('time', 'x'))", ERA.v.max(["time", "x"])),
        ("(u + v)[1:5:2, ::-1]", (ERA.u + ERA.v)[1:5:2, ::-1]),
        ("u[3] * v[3]", ERA.u[3] * ERA.v[3]),
        ("u[:, [3, 0]]", ERA.u[:, [3, 0]]),
        ('transpose(u, ("x", "y", "time"))', ERA.u.transpose(transpose_coords=False)),
        ('cumsum(u, axis="y")', ERA.u.copy(data=ERA.u.values.cumsum(1))),
        ('median(u, axis="y")', ERA.u.median("y")),
        ("u - u[:1]", ERA.u - ERA.u[0].drop_vars("time")),
    ],
)
def test_coordinates_follow_the_expression(text, expected):
    assert evaluate(text, *OPERANDS) == ""
    xr.testing.assert_allclose(xr.open_dataset("out.zarr")["r"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["out.nc"], "data"),
        (["out.nc", "--name", "speed"], "speed"),
        (["out.zarr", "--name", "speed", "--format", "zarr2"], "speed"),
    ],
)
def test_each_format_keeps_the_coordinates_with_their_attributes(words, name):
    run_cli("eval", "u + v", *OPERANDS, "-o", *words)
    result = xr.open_dataset(words[0])
    assert "chunkwise eval 'u + v'" in result.attrs.pop("history")
    xr.testing.assert_identical(result, (ERA.u + ERA.v).to_dataset(name=name))


def test_bounds_and_the_grid_mapping_of_real_data_go_along():
    source = shared_data("netcdf/iris-sample-data/ostia_monthly.nc")
    evaluate("t[2:9] - 273", f"t={source}/surface_temperature", path="out.nc")
    result = xr.open_dataset("out.nc", decode_coords="all")
    expected = xr.open_dataset(source, decode_coords="all").isel(time=slice(2, 9))
    assert {"time_bnds", "latitude_longitude"} <= set(result.coords)
    xr.testing.assert_identical(
        xr.Dataset(coords=result.coords), xr.Dataset(coords=expected.coords)
    )


@pytest.mark.parametrize(
    ("text", "lost"),
    [
        ("u[1:] - u[:-1]", "time"),
        ("u - w", "time"),
        ("concat([u, v])", "time"),
        ("u[:, :, ::-1] + v", "x"),
    ],
)
def test_a_coordinate_in_doubt_is_left_out_with_a_note(text, lost):
    ERA.assign_coords(time=xr.date_range("2001-01-01", periods=6)).to_netcdf("later.nc")
    assert f"'{lost}' is left out" in evaluate(text, *OPERANDS, "w=later.nc/u")
    assert set(xr.open_dataset("out.zarr").indexes) == set(DIMS) - {lost}


def test_a_coordinate_that_cannot_be_opened_is_left_out_with_a_note(tmp_path):
    ERA.to_zarr("era.zarr", consolidated=False)
    (tmp_path / "era.zarr/x/zarr.json").write_text("{")
    assert "era.zarr/x" in evaluate("u + 1", "u=era.zarr/u")
    assert set(xr.open_dataset("out.zarr").indexes) == {"time", "y"}


@pytest.mark.parametrize("operand", [["u=era_0.zarr/u"], ["u=era_*.zarr/u", "--concat", "time"]])
def test_missing_fill_holds_for_coordinates_too(tmp_path, operand):
    cw.save(ERA, "era_0.zarr")
    (chunk,) = (path for path in (tmp_path / "era_0.zarr/area/c").rglob("*") if path.is_file())
    chunk.unlink()
    assert "--missing fill" in evaluate("u + 1", *operand, status=1)
    assert evaluate("u + 1", *operand, "--missing", "fill") == ""
    filled = cw.open("era_0.zarr/area", missing="fill")
    np.testing.assert_array_equal(xr.open_dataset("out.zarr")["area"], filled)


def test_joined_files_give_their_joined_coordinate():
    ERA.isel(time=slice(4)).to_netcdf("part_1.nc")
    ERA.isel(time=slice(4, 6)).to_netcdf("part_0.nc")
    evaluate("u * 2", "u=part_*.nc/u", "--concat", "time")
    xr.testing.assert_equal(xr.open_dataset("out.zarr")["r"], ERA.u * 2)


@pytest.mark.parametrize("path", ["out.zarr", "out.nc"])
def test_a_dataset_gains_members_unless_their_coordinates_differ(path):
    evaluate("u.sum(axis='time')", *OPERANDS, path=path, name="total")
    evaluate("u + v", *OPERANDS, path=path)
    message = evaluate("u[::-1]", *OPERANDS, "--overwrite", path=path, status=1)
    assert "the coordinate 'time'" in message
    expected = xr.Dataset({"total": ERA.u.sum("time"), "r": ERA.u + ERA.v})
    xr.testing.assert_allclose(xr.open_dataset(path), expected, atol=1e-6)


def test_overwriting_the_only_member_replaces_its_coordinates():
    evaluate("u", *OPERANDS, name="run/r")
    evaluate("u[:2]", *OPERANDS, name="run/r", status=1)
    evaluate("u[:2]", *OPERANDS, "--overwrite", name="run/r")
    xr.testing.assert_equal(xr.open_dataset("out.zarr", group="run")["r"], ERA.u[:2])


def test_axes_with_no_names_get_some():
    np.save("a.npy", np.ones((2, 3)))
    evaluate("a + 1", "a=a.npy")
    assert xr.open_dataset("out.zarr")["r"].sizes == {"r_dim_0": 2, "r_dim_1": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('sum(u, axis="Time")', r"no dimension is called 'Time'.*\(time, y, x\)"),
        ('sum(ones(3), axis="time")', "these axes have no names"),
        ('sum(u, axis=("y", 1))', "repeated axis"),
    ],
)
def test_a_wrong_name_of_an_axis_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        cw.expr(text, u=cw.open("era.nc/u"))


@pytest.mark.parametrize(
    "text",
    [
        "u - w",
        "max(abs(u - w))",
        "u[:, :2].sum() + (u[:, :2] * w[:, :2]).sum()",
        "mean(u, axis=0) - cumsum(w, axis=0)[-1]",
        "median(u, axis=0) - median(w, axis=0)",
        "concat([u, w]).std(axis=0)",
        "stack([u, w])",
        "u[0].T @ w[0]",
    ],
)
def test_the_same_coordinates_in_another_order_are_refused(text, tmp_path):
    flipped = ERA.sortby("y", ascending=False)
    flipped.assign_coords(y=flipped.y.astype("float32")).to_netcdf("flipped.nc")
    for output in ([], ["-o", "out.zarr"]):
        done = run_cli("eval", text, "u=era.nc/u", "w=flipped.nc/v", *output, status=1)
        assert "'y' in another order" in done.stderr and "::-1" in done.stderr
    assert not (tmp_path / "out.zarr").exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("u - w[:, ::-1]", ERA.u - ERA.v),
        ("u.max(axis='y') - w.max(axis='y')", ERA.u.max("y") - ERA.v.max("y")),
        ("u[:, 0] - w[:, -1]", (ERA.u - ERA.v)[:, 0]),
        ("(sort(u, axis=1) - sort(w, axis=1))[:, 0]", ERA.u.min("y") - ERA.v.min("y")),
    ],
)
def test_an_expression_may_make_up_for_the_order(text, expected):
    ERA.sortby("y", ascending=False).to_netcdf("flipped.nc")
    done = run_cli("eval", text, "u=era.nc/u", "w=flipped.nc/v", "-o", "out.npy")
    assert done.stderr == ""
    np.testing.assert_array_equal(np.load("out.npy"), expected)


def test_other_differences_earn_a_note_also_on_an_axis_that_is_reduced():
    def notes(ours, theirs, **options):
        ours.to_netcdf("a.nc")
        theirs.to_netcdf("b.nc", **options)
        done = run_cli("eval", "max(abs(a - b))", "a=a.nc/u", "b=b.nc/u")
        assert float(done.stdout) == 0
        return done.stderr

    assert "differ in the coordinate 'y'" in notes(ERA, ERA.assign_coords(y=ERA.y + 5))
    assert notes(ERA, ERA, encoding={"time": {"units": "hours since 1999-01-01"}}) == ""
    curved = ERA.drop_vars(["x", "y"])
    assert "coordinate 'area'" in notes(curved, curved.assign_coords(area=curved.area[::-1]))


def write_projected(path, meridian, mapping="crs", name="crs", value=0):
    crs = {"grid_mapping_name": "transverse_mercator", "longitude_of_central_meridian": meridian}
    ERA.assign({"u": ERA.u.assign_attrs(grid_mapping=mapping), name: ((), value, crs)}).to_netcdf(
        path
    )


@pytest.mark.parametrize(
    ("text", "mapping"), [("u * 2", "crs: x y"), ("u.sum(axis='x')", "crs: y")]
)
def test_a_grid_mapping_in_the_long_form(text, mapping):
    write_projected("a.nc", 9.0, "crs: x y")
    assert evaluate(text, "u=a.nc/u", path="out.nc") == ""
    result = xr.open_dataset("out.nc", decode_coords="all")
    assert result["r"].encoding["grid_mapping"] == mapping
    assert result.coords["crs"].attrs["longitude_of_central_meridian"] == 9


def test_grid_mappings_are_compared_by_their_attributes():
    write_projected("a.nc", 9.1)
    write_projected("same.nc", np.float32(9.1), value=7)
    write_projected("other.nc", 15.0)
    write_projected("renamed.nc", 15.0, "utm", "utm")
    assert evaluate("u + w", "u=a.nc/u", "w=same.nc/u") == ""
    assert evaluate("w", "w=same.nc/u", name="same") == ""
    assert "'crs'" in evaluate("w", "w=other.nc/u", name="other", status=1)
    for other in ("other", "renamed"):
        notes = evaluate("u + w", "u=a.nc/u", f"w={other}.nc/u", path=f"{other}.zarr")
        assert "differ in the grid mapping" in notes and "'crs' is left out" in notes
        assert set(cw.open(f"{other}.zarr")) == {"r", *ERA.coords}
