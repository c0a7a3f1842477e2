"""NCZarr, against netCDF's own ncdump and the stores that netCDF wrote."""

import json
import shutil

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support.compare import assert_same
from support.conda import netcdf_prefix
from support.peers import assert_peers_read
from support.places import shared_data
from support.programs import run
from support.strategies import DTYPES

VALUES = np.arange(6).reshape(2, 3)


@pytest.fixture(scope="module")
def ncdump():
    prefix = netcdf_prefix()

    def dump(path, *flags):
        url = path if path.suffix == ".nc" else f"{path.as_uri()}#mode=nczarr,file"
        command = [prefix / "bin/ncdump", *flags, url]
        text = run(command, env={"HDF5_PLUGIN_PATH": str(prefix / "lib/hdf5/plugin")}).stdout
        return " ".join(text.split())

    return dump


def sample(tmp_path, version):
    source = shared_data(f"zarr/made-netcdf-c/sample_{version}_nczarr.zarr")
    shutil.copytree(source, tmp_path / "sample", copy_function=shutil.copyfile)
    for folder in (tmp_path / "sample").glob("**/"):
        folder.chmod(0o755)
    return tmp_path / "sample"


def move_into_files(root):
    """Turn the layout of netCDF 4.9.0 into that of 4.8.0."""
    files = {"SUPERBLOCK": ".nczarr", "GROUP": ".nczgroup", "ARRAY": ".nczvar", "ATTR": ".nczattr"}
    for file in list(root.rglob(".z*")):
        fields = json.loads(file.read_text())
        fields.pop("_ARRAY_DIMENSIONS", None)
        for key, name in files.items():
            if f"_NCZARR_{key}" in fields:
                file.with_name(name).write_text(json.dumps(fields.pop(f"_NCZARR_{key}")))
        file.write_text(json.dumps(fields))


@pytest.mark.parametrize("version", ["4.8.0", "4.9.0", "4.10.1"])
def test_each_layout_shows_the_same_dataset(tmp_path, version):
    path = sample(tmp_path, version.replace("4.8", "4.9"))
    if version == "4.8.0":
        move_into_files(path)
    group = cw.open(path, mode="r+", decode=False)
    assert group.attrs["big_attr"] == 2**53 + 1
    assert not [name for name in group.attrs if name.lower().startswith("_nc")]
    assert group["scalar"].shape == ()
    assert list(group["sub/inner"].dims) == ["z", "x"]
    assert dict(group["packed"].attrs) == {
        "scale_factor": float(np.float32(0.01)),
        "add_offset": 273.15,
        "_FillValue": -32767,
    }
    assert np.isnan(np.asarray(cw.open(path / "unwritten"))).all()
    if version != "4.10.1":
        with pytest.raises(ValueError, match="convert the dataset"):
            group["a"] = cw.asarray([1])


@pytest.mark.parametrize("codec", ["lz4", "zstd", "plain-zstd", "none"])
def test_netcdf_reads_each_dtype(tmp_path, ncdump, codec):
    arrays = {f"a_{dtype}": VALUES.astype(dtype) for dtype in DTYPES if dtype.kind != "b"}
    cw.save(arrays, tmp_path / "g", format="nczarr", codec=codec, chunk_shape=(1, 2))
    text = ncdump(tmp_path / "g")
    for name, values in arrays.items():
        assert f"{name} = 0, 1, 2, 3, 4, 5 ;" in text
        assert_peers_read(tmp_path / "g" / name, values)
    assert "ubyte a_uint8(_Anonymous_Dim_2, _Anonymous_Dim_3)" in text
    assert not cw.open(tmp_path / "g/a_int8").dims


@pytest.mark.parametrize("name", ["g", "g.zip"])
def test_netcdf_sees_dimensions_types_and_scalars(tmp_path, ncdump, name):
    field, row, empty = cw.asarray(VALUES, "f4"), cw.asarray([7, 8, 9], "i2"), cw.asarray([])
    field.dims, row.dims, empty.dims = ["y", "x"], ["x"], ["time"]
    field.attrs = {"_FillValue": 4, "units": "K", "valid_range": [0, 9], "step": 1.0}
    attrs = {"count": 3, "large": 2**53 + 1, "list": [0.5, 2], "nested": {"a": [1]}}
    attrs |= {"names": ["é", "b"], "flag": True}
    arrays = {"field": field, "sub/row": row, "scalar": 2.5, "empty": empty}
    cw.save(arrays, tmp_path / name, attrs=attrs, format="nczarr")
    if name == "g.zip":
        shutil.unpack_archive(tmp_path / name, tmp_path / "g")
    text = ncdump(tmp_path / "g")
    for line in [
        *("x = 3 ;", "time = UNLIMITED ;", "float field(y, x) ;", "field = 0, 1, 2, 3, _, 5 ;"),
        *("field:_FillValue = 4.f ;", 'field:units = "K" ;', "field:valid_range = 0.f, 9.f ;"),
        *("field:step = 1. ;", ":count = 3 ;", ":large = 9007199254740993LL ;", ":list = 0.5, 2."),
        'string :names = "é", "b" ;',
        *("double scalar ;", "scalar = 2.5 ;", "group: sub { variables: short row(x) ;"),
    ]:
        assert line in text
    group = cw.open(tmp_path / name)
    assert dict(group.attrs) == attrs
    assert_same(group["scalar"], np.float64(2.5))
    theirs = xr.open_zarr(tmp_path / "g", consolidated=False, chunks=None)["field"]
    expected = xr.DataArray(np.where(VALUES == 4, np.nan, VALUES), dims=["y", "x"])
    xr.testing.assert_equal(theirs, expected)


def test_netcdf_sees_changes_to_its_own_dataset(tmp_path, ncdump):
    path = sample(tmp_path, "4.10.1")
    group = cw.open(path, mode="r+", decode=False)
    group["scalar"][...] = 8.5
    group["packed"].attrs["units"] = "K"
    del group["big"]
    group.create("sub/new/a", (2, 1), "f4", np.nan, dims=["z", "w"])[0] = 6
    with pytest.raises(ValueError, match="'x' has the size 5"):
        group.create("b", (4,), "f4", dims=["x"])
    with pytest.raises(ValueError, match="cannot be resized"):
        group["time"].append([1])
    text = ncdump(path)
    for line in [
        *("scalar = 8.5 ;", "packed:scale_factor = 0.01f ;", 'packed:units = "K" ;'),
        "group: new { dimensions: w = 1 ; variables: float a(z, w) ; a:_FillValue = NaNf ;",
        *("a = 6, _ ;", "time = UNLIMITED ; // (2 currently)"),
    ]:
        assert line in text
    assert " big(" not in text


def test_a_dataset_is_built_one_array_at_a_time(tmp_path, ncdump):
    array = cw.asarray([1, 0])
    with pytest.raises(ValueError, match="give it a name"):
        array.save(tmp_path / "g", format="nczarr")
    with pytest.raises(ValueError, match="no complex"):
        (array * 1j).save(tmp_path / "g", name="a", format="nczarr")
    assert not list(tmp_path.iterdir())
    array.save(tmp_path / "g", name="run/a", dims=["x"], format="nczarr")
    array.save(tmp_path / "g/run/b", dims=["x"])
    expected = "group: run { dimensions: x = 2 ; variables: int64 a(x) ; int64 b(x) ;"
    assert f"{expected} data: a = 1, 0 ; b = 1, 0 ;" in ncdump(tmp_path / "g")


def test_attributes_keep_their_types_to_and_from_netcdf(tmp_path, ncdump):
    attrs = {"scale_factor": np.float32(0.1), "level": np.int8(-3), "steps": np.uint16([1, 2])}
    dataset = xr.Dataset({"t": ("x", np.int16([1, 2, 3]), attrs)}, attrs={"run": np.int64(7)})
    dataset.to_netcdf(tmp_path / "x.nc")
    cw.convert(tmp_path / "x.nc", tmp_path / "g", format="nczarr")
    text = ncdump(tmp_path / "g")
    for line in [
        "t:scale_factor = 0.1f ;",
        "t:level = -3b ;",
        "t:steps = 1US, 2US ;",
        ":run = 7LL",
    ]:
        assert line in text
    cw.convert(tmp_path / "g", tmp_path / "back.nc")
    with xr.open_dataset(tmp_path / "x.nc") as expected:
        assert_same(cw.open(tmp_path / "g/t"), expected.t.values)
    with xr.open_dataset(tmp_path / "back.nc", decode_cf=False) as back:
        assert back.attrs["run"].dtype == np.int64
        assert {name: value.dtype for name, value in back.t.attrs.items()} == {
            name: value.dtype for name, value in attrs.items()
        }


def test_strings_and_bools_of_a_netcdf_file_convert(tmp_path, ncdump):
    names = np.array(["Oslo", "Zürich 東京", "?"], object)
    dataset = xr.Dataset(
        {"name": ("x", names), "code": ("x", ["a", "b", "c"]), "wet": ("x", [True, False, True])}
    )
    dataset.to_netcdf(tmp_path / "x.nc", encoding={"name": {"_FillValue": "?"}})
    cw.convert(tmp_path / "x.nc", tmp_path / "g", format="nczarr")
    text = ncdump(tmp_path / "g")
    for line in ['name = "Oslo", "Zürich 東京", _ ;', 'code = "a", "b", "c" ;', "byte wet(x) ;"]:
        assert line in text
    assert cw.open(tmp_path / "g/name").astype("T").tolist() == names.tolist()
    copy = xr.open_zarr(tmp_path / "g", consolidated=False, chunks=None)
    assert (copy.wet.dtype, copy.wet.values.tolist()) == (bool, [True, False, True])


@pytest.mark.parametrize(
    "name", ["SOI_Darwin", "atlantic_profiles", "mesh_C4_synthetic_float", "vlstr_type"]
)
def test_netcdf_prints_the_same_values_for_a_real_file_and_its_copy(name, tmp_path, ncdump):
    def variables(path):
        data = ncdump(path, "-p", "9,17").partition(" data: ")[2]
        return sorted(data.removesuffix(" ; }").split(" ; "))

    source = shared_data(f"netcdf/iris-sample-data/{name}.nc")
    cw.convert(source, tmp_path / "g", format="nczarr")
    expected = variables(source)
    assert len(expected) == len(cw.open(source))
    assert variables(tmp_path / "g") == expected
