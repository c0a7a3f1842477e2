"""netCDF, HDF5, Blosc2 and .npy files inside zip files."""

import os
import pickle
import zipfile

import numpy as np
import pytest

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
    with pytest.raises(cw.DataError, match=r"first entries are: .*(four\.nc|my data)"):
        cw.open(path)
    with pytest.raises(FileNotFoundError):
        cw.open(path / "four.nc/absent")


def test_a_zip_of_one_file_opens_as_that_file(tmp_path):
    path = zipped(tmp_path, ["four.nc/v"], compression=zipfile.ZIP_DEFLATED)
    assert list(cw.open(path)) == ["t", "v", "words"]
    assert cw.open(path / "words").tolist() == WORDS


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
