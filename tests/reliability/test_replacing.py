"""What stays, and what follows, when a stored array is replaced."""

import stat

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.changes import CHANGES, LAYOUT, OLD
from support.compare import assert_same

STORED = np.int16([2, 4, -1])
PACKINGS = {
    "plain": ({}, STORED),
    "halves": ({"scale_factor": 0.5}, np.float64([1, 2, -0.5])),
    "masked": ({"add_offset": 10.0, "_FillValue": -1}, np.float64([12, 14, np.nan])),
}


@pytest.mark.parametrize("new", PACKINGS)
@pytest.mark.parametrize("old", PACKINGS)
def test_an_open_array_decodes_what_has_taken_its_place(tmp_path, old, new):
    cw.wrap(STORED).save(tmp_path, attrs=PACKINGS[old][0] | {"units": "K"})
    array, raw = cw.open(tmp_path), cw.open(tmp_path, decode=False)
    view = array[1:]
    attrs, expected = PACKINGS[new]
    cw.wrap(STORED).save(tmp_path, attrs=attrs | {"units": "C"}, overwrite=True)
    assert_same(array, expected)
    assert_same(view, expected[1:])
    assert_same(raw, STORED)
    assert array.attrs == {"units": "C"}


def test_decoded_values_that_replace_their_source_are_not_scaled_again(tmp_path):
    cw.wrap(STORED).save(tmp_path, attrs={"scale_factor": 0.5})
    array = cw.open(tmp_path, "r+")
    (array + 1).save(tmp_path, overwrite=True)
    assert_same(array, STORED * 0.5 + 1)


def test_a_packing_that_another_program_has_changed_is_noticed(tmp_path):
    peer = zarr.create_array(tmp_path, data=STORED, attributes={"scale_factor": 0.5})
    array = cw.open(tmp_path)
    peer.attrs["history"] = "the same packing"
    assert_same(array, STORED * 0.5)
    peer[...], peer.attrs["scale_factor"] = 2 * STORED, 0.25
    with pytest.raises(cw.StaleError, match="replaced"):
        np.asarray(array)
    assert_same(array, STORED * 0.5)


def test_an_array_that_is_open_for_writing_stays_so_when_it_gains_a_packing(tmp_path):
    cw.wrap(STORED).save(tmp_path)
    array = cw.open(tmp_path, "r+")
    array.attrs["scale_factor"] = 0.5
    array[0] = 8
    assert (array[0].item(), cw.open(tmp_path)[0].item()) == (8, 4)


def permissions(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", ["overwrite", "insert", "delete"])
@pytest.mark.parametrize("mode", [0o700, 0o2775], ids=oct)
def test_a_private_or_shared_folder_stays_so(tmp_path, name, mode):
    cw.wrap(OLD).save(tmp_path / "a")
    (tmp_path / "a").chmod(mode)
    CHANGES[name].run(tmp_path / "a")
    assert permissions(tmp_path / "a") == mode


@pytest.mark.parametrize("form", ["zarr3", "zarr2"])
@pytest.mark.parametrize("name", ["reverse", "insert", "delete"])
def test_a_rewritten_array_keeps_the_other_files_in_its_folder(tmp_path, name, form):
    path = tmp_path / "a"
    cw.wrap(OLD).save(path, chunk_shape=(2, 4), format=form, attrs={"units": "K"})
    (path / "notes").mkdir()
    (path / "notes/origin.txt").write_text("measured")
    chunk = path / ("c/0/0" if form == "zarr3" else "0.0")
    chunk.chmod(0o660)
    CHANGES[name].run(path)
    peer = zarr.open_array(path)
    np.testing.assert_array_equal(peer[...], CHANGES[name].new)
    assert peer.attrs["units"] == "K" and permissions(chunk) == 0o660
    assert (path / "notes/origin.txt").read_text() == "measured"


def test_a_member_of_nczarr_is_updated_as_a_whole(tmp_path):
    cw.save({"a": cw.wrap(OLD)}, tmp_path, format="nczarr", chunk_shape=(2, 4))
    metadata = {file: file.read_bytes() for file in tmp_path.rglob(".*")}
    array = cw.open(tmp_path / "a", "r+")
    array += 1
    assert_same(cw.open(tmp_path / "a"), OLD + 1)
    assert {file: file.read_bytes() for file in tmp_path.rglob(".*")} == metadata


def test_a_private_or_shared_file_stays_so(tmp_path):
    array = cw.wrap(OLD).save(tmp_path / "a", **LAYOUT)
    cw.wrap(OLD).save(tmp_path / "a.nc")
    modes = {"a/c/0/0": 0o666, "a/zarr.json": 0o660, "a.nc": 0o600}
    for name, mode in modes.items():
        (tmp_path / name).chmod(mode)
    array[0] = array.attrs["changed"] = 1
    array.save(tmp_path / "a.nc", overwrite=True)
    assert {name: permissions(tmp_path / name) for name in modes} == modes
