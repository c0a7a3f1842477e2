"""Every writer past the inner thresholds of its libraries, read back by another implementation.

HDF5 evicts metadata from its cache after some 28,000 chunks or 650 variables, a zip file changes
its form at 65,535 entries, and offsets outgrow 32 bits at 4 GiB.
"""

import contextlib

import blosc2
import h5py
import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.netcdf import assert_values, ncdump, open_raw
from support.peers import open_tensorstore
from support.thresholds import (
    HUGE_SHAPE,
    MANY_CHUNKS,
    MANY_VARIABLES,
    assert_counts_up,
    counting_up,
    many_strings,
)

NAMES = {
    "zarr3": "x.zarr",
    "zarr2": "x.zarr",
    "nczarr": "x.zarr",
    "zip": "x.zip",
    "netcdf": "x.nc",
    "b2nd": "x.b2nd",
    "b2nd-directory": "x.b2nd",
    "npy": "x.npy",
}
OF_ONE_ARRAY = ("b2nd", "b2nd-directory", "npy")


def forms(*quick, large=()):
    slow = [pytest.param(form, marks=pytest.mark.large) for form in large]
    return pytest.mark.parametrize("form", [*quick, *slow])


def save(array, folder, form, **layout):
    """Return the path of a new store that holds `array`, as `v` if the format has groups."""
    path = folder / NAMES[form]
    name = None if form in OF_ONE_ARRAY else "v"
    array.save(path, name=name, format=None if form == "zip" else form, **layout)
    return path


@contextlib.contextmanager
def peer_group(path, form):
    if form == "netcdf":
        with open_raw(path) as dataset:
            yield dataset
    elif form == "zip":
        with zarr.storage.ZipStore(path, mode="r") as store:
            yield zarr.open_group(store, mode="r")
    elif form in OF_ONE_ARRAY:
        yield {"v": np.load(path, mmap_mode="r") if form == "npy" else blosc2.open(path, mode="r")}
    else:
        yield zarr.open_group(path, mode="r")


@contextlib.contextmanager
def peer_array(path, form):
    """The array `v` of numbers. TensorStore is many times as fast as zarr-python on tiny chunks."""
    if path.suffix == ".zarr":
        yield open_tensorstore(path / "v")
    else:
        with peer_group(path, form) as group:
            yield group["v"]


@forms("netcdf", "b2nd", large=["zarr3", "zarr2", "nczarr", "zip", "b2nd-directory"])
def test_many_chunks(tmp_path, form):
    shape = (MANY_CHUNKS, 2)
    path = save(counting_up(shape), tmp_path, form, chunk_shape=(1, 2))
    with peer_array(path, form) as peer:
        assert_counts_up(peer, shape)
    assert_counts_up(cw.open(path if form in OF_ONE_ARRAY else path / "v"), shape)


@forms("zarr3", "b2nd")
def test_many_blocks_in_one_chunk(tmp_path, form):
    shape = (MANY_CHUNKS, 8)
    path = save(counting_up(shape), tmp_path, form, chunk_shape=shape, block_shape=(1, 8))
    with peer_array(path, form) as peer:
        assert_counts_up(peer, shape)


@forms("netcdf", large=["zarr3", "zarr2", "nczarr", "zip"])
def test_many_variables(tmp_path, form):
    values, path = np.arange(20.0), tmp_path / NAMES[form]
    first = cw.asarray(values)
    first.dims = ("x",)
    arrays = {f"v{i}": first + i for i in range(MANY_VARIABLES)}
    saved = cw.save(arrays | {"x": first}, path, format=None if form == "zip" else form)
    assert list(saved) == sorted([*arrays, "x"])
    with peer_group(path, form) as group:
        for i in range(MANY_VARIABLES):
            assert_values(group[f"v{i}"][...], values + i)
    if form == "netcdf":
        assert ncdump("-h", path).count("(x) ;") == MANY_VARIABLES + 1
        with h5py.File(path) as file:
            assert len(file["x"].attrs["REFERENCE_LIST"]) == MANY_VARIABLES
            assert h5py.h5ds.is_attached(file["v1234"].id, file["x"].id, 0)


@forms("netcdf", "zarr3", "zarr2", "nczarr", "zip", "b2nd", "npy")
def test_many_strings(tmp_path, form):
    strings = many_strings()
    if form in OF_ONE_ARRAY:
        strings = strings.astype("U60")
    path = save(cw.asarray(strings), tmp_path, form)
    with peer_group(path, form) as group:
        read = group["v"][...].tolist()
    assert [text.decode() if form == "nczarr" else text for text in read] == strings.tolist()


@forms(large=NAMES)
def test_offsets_past_four_gibibytes(roomy_path, form):
    layout = {"codec": "none"}
    if form == "zarr3":
        layout |= {"chunk_shape": HUGE_SHAPE, "block_shape": (1, HUGE_SHAPE[1])}
    path = save(counting_up(HUGE_SHAPE), roomy_path, form, **layout)
    with peer_array(path, form) as peer:
        assert_counts_up(peer, HUGE_SHAPE)
    assert_counts_up(cw.open(path if form in OF_ONE_ARRAY else path / "v"), HUGE_SHAPE)


def test_a_netcdf_file_of_many_chunks_is_added_to_and_converted_onto_itself(tmp_path):
    shape = (40_000, 2)
    path = save(counting_up(shape), tmp_path, "netcdf", chunk_shape=(1, 2))
    cw.open(path / "v").save(path, name="w", chunk_shape=(1, 2))
    cw.convert(path, path, overwrite=True)
    with open_raw(path) as dataset:
        for name in "vw":
            assert dataset[name].chunking() == [1, 2]
            assert_counts_up(dataset[name], shape)


@pytest.mark.parametrize("form", [pytest.param("zarr2", marks=pytest.mark.large), "b2nd"])
def test_bytes_of_many_chunks(tmp_path, form):
    shape = (MANY_CHUNKS, 2)
    data = counting_up(shape).to_bytes(form, chunk_shape=(1, 2))
    if form == "b2nd":
        assert_counts_up(blosc2.from_cframe(data), shape)
    else:
        (tmp_path / "x.zip").write_bytes(data)
        with zarr.storage.ZipStore(tmp_path / "x.zip", mode="r") as store:
            assert_counts_up(zarr.open_array(store, mode="r"), shape)


@pytest.mark.large
@pytest.mark.parametrize("form", ["zarr3", "zarr2"])
def test_many_chunks_are_assigned_and_appended(tmp_path, form):
    shape, half = (MANY_CHUNKS, 2), MANY_CHUNKS // 2
    array = cw.create(tmp_path / "x", (half, 2), "int64", format=form, chunk_shape=(1, 2))
    array[...] = counting_up(shape)[:half]
    array.append(counting_up(shape)[half:])
    assert_counts_up(open_tensorstore(tmp_path / "x"), shape)
