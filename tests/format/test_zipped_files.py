"""netCDF, HDF5, Blosc2 and .npy files inside zip files."""

import os
import pickle
import zipfile

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support.compare import assert_same
from support.single_files import ARRAYS, VALUES, WORDS, write_array


def zipped(tmp_path, arrays, folder="", compression=zipfile.ZIP_STORED):
    source = tmp_path / "source"
    source.mkdir()
    for array in arrays:
        write_array(source, array)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", compression) as archive:
        for file in source.rglob("*"):
            archive.write(file, f"{folder}{file.relative_to(source)}")
    return tmp_path / "a.zip"


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("folder", ["", "my data/"])
def test_a_path_goes_on_into_the_files_in_a_zip(tmp_path, compression, folder):
    path = zipped(tmp_path, ARRAYS, folder, compression)
    for array in ARRAYS:
        assert_same(cw.open(path / array), VALUES)
        assert_same(pickle.loads(pickle.dumps(cw.open(path / folder / array)))[77], VALUES[77])
    assert set(cw.open(path)) == {array.partition("/")[0] for array in ARRAYS}
    with pytest.raises(FileNotFoundError):
        cw.open(path / "four.nc/absent")


def test_a_zip_of_one_file_opens_as_that_file(tmp_path):
    path = zipped(tmp_path, ["four.nc/v"], compression=zipfile.ZIP_DEFLATED)
    assert list(cw.open(path)) == ["t", "v", "words"]
    assert cw.open(path / "words").tolist() == WORDS


def test_a_zip_of_netcdf_files_named_nc_is_a_group_of_them(tmp_path):
    """The Copernicus store delivers one when a request has several kinds of step."""
    steps = {
        "data_stream-oper_stepType-instant.nc": "t2m",
        "data_stream-oper_stepType-accum.nc": "tp",
    }
    with zipfile.ZipFile(tmp_path / "era5.nc", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", "no array")
        for name, variable in steps.items():
            xr.Dataset({variable: (("time", "y", "x"), VALUES)}).to_netcdf(tmp_path / name)
            archive.write(tmp_path / name, name)
    group = cw.open(tmp_path / "era5.nc")
    assert list(group) == sorted(steps) and "README.txt" not in group
    cw.convert(tmp_path / "era5.nc", tmp_path / "era5.zarr")
    tree = xr.open_datatree(tmp_path / "era5.nc", engine="chunkwise")
    for name, variable in steps.items():
        assert_same(group[name][variable], VALUES)
        assert_same(group[f"{name}/{variable}"], VALUES)
        assert_same(cw.open(tmp_path / "era5.zarr" / name / variable), VALUES)
        xr.testing.assert_equal(tree[name].to_dataset(), xr.load_dataset(tmp_path / name))
    with pytest.raises(ValueError, match="read-only|cannot be changed"):
        group.attrs["a"] = 1


def test_a_zip_of_other_things_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "1")
        archive.writestr("b.csv", "2")
    with pytest.raises(cw.DataError, match="first entries are: a.txt, b.csv"):
        cw.open(tmp_path / "a.zip")


def test_the_arrays_of_an_npz_file_open(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", first=VALUES[0], second=VALUES[1])
    assert_same(cw.open(tmp_path / "a.npz/second.npy"), VALUES[1])


def test_a_zip_that_was_rewritten_makes_its_variables_stale(tmp_path):
    path = zipped(tmp_path, ["classic.nc/v"])
    os.utime(path, (0, 0))
    array = cw.open(path / "v")
    path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(cw.StaleError):
        np.asarray(array)
