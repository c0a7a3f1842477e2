"""Writing through xarray over what a lazy variable reads keeps the old data or writes the new."""

import os
import pickle
from pathlib import Path

import fsspec
import h5py
import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from xarray import save_mfdataset
from zarr.storage import FsspecStore, LocalStore, LoggingStore, MemoryStore, ZipStore

import chunkwise as cw
from support import run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*onsolidated metadata")

DIMS = ("time", "x")
VALUES = np.random.default_rng(0).normal(280, 10, (12, 4))
WITH_DASK = {"chunks": {}, "chunked_array_type": "dask"}
DATASET = xr.Dataset(
    {"t": (DIMS, VALUES), "u": (DIMS, VALUES * 3), "level": 2.5},
    {"time": np.arange(12), "area": ("x", VALUES[0] * 2)},
)
PATHS = ["a.nc", "a.zarr"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(dataset, path, **options):
    writer = dataset.to_netcdf if str(path).endswith(".nc") else dataset.to_zarr
    writer(path, **options)
    return path


def ours(path, **options):
    return xr.open_dataset(path, engine="chunkwise", **options)


def named(array):
    return xr.DataArray(array, dims=DIMS, name="t")


def refused():
    return pytest.raises(ValueError, match="has yet to be read")


def assert_holds(store, expected, **options):
    is_netcdf = str(store).endswith(".nc")
    found = xr.load_dataset(store, engine="netcdf4" if is_netcdf else "zarr", **options)
    xr.testing.assert_identical(found, expected)


def from_a_function(path):
    source = cw.open(f"{path}/t")

    def fill(out, window):
        out[...] = source[tuple(slice(a, a + n) for a, n in zip(window.start, window.shape))]

    return named(cw.generate(fill, source.shape, source.dtype))


READERS = {
    "arithmetic": lambda p: ours(p)[["t"]] * 2,
    "cw.open": lambda p: named(cw.open(f"{p}/t") * 2),
    "joined": lambda p: named(cw.open([f"{p}/t"], concat="time")),
    "apply_ufunc": lambda p: xr.apply_ufunc(np.sinc, ours(p).t, dask="parallelized"),
    "tree": lambda p: xr.DataTree.from_dict({"inner": ours(p)[["t"]] * 2}),
    "coordinate": lambda p: ours(p).t.copy(data=VALUES),
    "scalar": lambda p: ours(p)[["level"]],
    "dask": lambda p: ours(p, **WITH_DASK)[["t"]].reset_coords(drop=True) * 2,
    "dask inline": lambda p: ours(p, **WITH_DASK, inline_array=True).t.reset_coords(drop=True) * 2,
    "chunk": lambda p: (
        ours(p).t.reset_coords(drop=True).chunk(time=5, chunked_array_type="chunkwise")
    ),
    "chunk by dask": lambda p: (ours(p).t.reset_coords(drop=True) * 2).chunk(
        time=5, chunked_array_type="dask"
    ),
    "mfdataset": lambda p: xr.open_mfdataset([p], engine="chunkwise").t.reset_coords(drop=True),
    "other engine": lambda p: xr.open_dataset(p, chunks={}, chunked_array_type="chunkwise").t * 2,
    "beside ours": lambda p: xr.open_dataset(p).assign(new=named(cw.zeros(VALUES.shape))),
    "pickled": lambda p: pickle.loads(pickle.dumps(ours(p).t.reset_coords(drop=True) * 2)),
    "function": from_a_function,
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("path", PATHS)
def test_a_result_is_not_written_over_what_it_has_yet_to_read(path, reader):
    lazy = READERS[reader](write(DATASET, path))
    with refused():
        write(lazy, path, mode="w")
    assert_holds(path, DATASET)
    write(lazy, write(DATASET, "other" + path), mode="w")


@pytest.mark.parametrize("chunks", [None, {}])
@pytest.mark.parametrize("path", PATHS)
def test_a_loaded_result_is_written_over_its_input(path, chunks):
    write((ours(write(DATASET, path), chunks=chunks) * 2).load(), path, mode="w")
    assert_holds(path, DATASET * 2)


def test_the_arrays_of_other_libraries_are_seen_through_wrap():
    for path in PATHS:
        write(DATASET, path)
    with h5py.File("a.nc") as file:
        for path, array in [("a.nc", file["t"]), ("a.zarr", zarr.open_array("a.zarr/t"))]:
            with refused():
                write(named(cw.wrap(array)), path, mode="w")
            assert_holds(path, DATASET)


def linked(link):
    def make(path):
        link(path, "link" + path)
        return "link" + path

    return make


def in_folder(path):
    return fsspec.filesystem("dir", path=os.getcwd(), target_protocol="file").get_mapper(path)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        *(
            (path, name)
            for path in PATHS
            for name in (Path, "sub/../{}".format, linked(os.symlink))
        ),
        ("a.nc", linked(os.link)),
        ("a.zarr", lambda path: Path(path).absolute().as_uri()),
        ("a.zarr", lambda path: f"simplecache::{Path(path).absolute().as_uri()}"),
        ("a.zarr", lambda path: "."),
        ("a.zarr", LocalStore),
        ("a.zarr", lambda path: LoggingStore(LocalStore(path), log_level="ERROR")),
        ("a.zarr", lambda path: zarr.open_group(path).store_path),
        ("a.zarr", fsspec.get_mapper),
        ("a.zarr", in_folder),
        ("a.zarr", lambda path: FsspecStore.from_mapper(fsspec.get_mapper(path))),
    ],
)
def test_the_input_is_known_by_any_name(path, name):
    lazy = ours(write(DATASET, path)) * 2
    with refused():
        write(lazy, name(path), mode="w")
    assert_holds(path, DATASET)


@pytest.mark.parametrize("path", PATHS)
def test_an_input_that_was_opened_through_a_link_is_known(path):
    lazy = ours(linked(os.symlink)(write(DATASET, path)))
    with refused():
        write(lazy, path, mode="w")


def test_a_netcdf_file_that_is_read_is_not_added_to():
    lazy = ours(write(DATASET, "a.nc")).t.rename("new")
    with refused():
        lazy.to_netcdf("a.nc", mode="a")
    with open("a.nc", "r+b") as file, refused():
        lazy.to_netcdf(file)
    assert_holds("a.nc", DATASET)


@pytest.mark.parametrize("mode", ["w", "w-", "a"])
def test_a_zip_file_that_is_read_is_not_written(mode):
    cw.save(DATASET, "a.zip")
    with refused():
        ours("a.zip").to_zarr(ZipStore("a.zip", mode="w"), mode=mode)
    xr.testing.assert_identical(ours("a.zip"), DATASET)


def test_a_store_in_memory_is_known():
    store = write(DATASET, MemoryStore())
    lazy = named(cw.wrap(zarr.open_array(store, path="t", mode="r")))
    with refused():
        lazy.to_zarr(store, mode="w")
    lazy.to_zarr(MemoryStore(), mode="w")
    assert_holds(store, DATASET)


def test_save_mfdataset_erases_nothing_that_any_dataset_reads():
    lazy = ours(write(DATASET, "a.nc"))
    with refused():
        save_mfdataset([DATASET * 2, lazy], ["a.nc", "b.nc"])
    assert_holds("a.nc", DATASET)
    save_mfdataset([DATASET * 2, lazy], ["b.nc", "c.nc"])
    assert_holds("c.nc", DATASET)


@pytest.mark.parametrize("path", PATHS)
def test_a_write_that_would_wait_is_refused_before_anything_is_erased(path):
    write(DATASET, path)
    with refused():
        write(ours(path, **WITH_DASK), path, mode="w", compute=False)
    assert_holds(path, DATASET)


@pytest.mark.parametrize("store", [str, LocalStore])
def test_a_zarr_group_is_written_beside_its_source_but_not_over_it(store):
    lazy = ours(write(DATASET, "a.zarr", group="run/in"), group="run/in") * 2
    lazy.to_zarr(store("a.zarr"), group="run/i", mode="w")
    for group in ("/run/in/", "run", None):
        with refused():
            lazy.to_zarr(store("a.zarr"), group=group, mode="w")
    assert_holds("a.zarr", DATASET, group="run/in")
    assert_holds("a.zarr", DATASET * 2, group="run/i")


@pytest.mark.parametrize(
    "imports",
    ["chunkwise as cw, sys; assert 'xarray' not in sys.modules", "xarray, chunkwise as cw"],
)
def test_the_input_is_kept_without_the_engine_or_dask_whichever_is_imported_first(imports):
    code = f"""
import sys
sys.modules["dask"] = None
import {imports}
import xarray as xr
try:
    xr.DataArray(cw.open("a.zarr/t") * 2, name="t").to_zarr("a.zarr", mode="w")
except ValueError as error:
    print(error)
"""
    write(DATASET, "a.zarr")
    assert "has yet to be read" in run_python(code).stdout
    assert_holds("a.zarr", DATASET)


def test_a_write_that_involves_no_array_of_ours_is_left_to_xarray():
    lazy = xr.open_zarr(write(DATASET, "a.zarr"))
    lazy.to_zarr("a.zarr", mode="w", compute=False)
    assert np.isnan(zarr.open_array("a.zarr/t")[...]).all()


OPENERS = {
    "engine": ours,
    "dask": lambda p: ours(p, **WITH_DASK),
    "other engine": lambda p: xr.open_zarr(p, chunked_array_type="chunkwise"),
}
CHANGES = {
    "itself": lambda d: d.assign(t=d.t.roll(time=7)),
    "each other": lambda d: d.assign(t=d.u + d.t.roll(time=7), u=d.t - d.u),
    "from memory": lambda d: d.assign(t=(DIMS, -VALUES), u=d.t * 2),
    "new": lambda d: d.assign(t=d.t * 2, new=d.t + d.level, level=d.level * 2),
    "coordinate": lambda d: d.assign(new=d.area.variable).assign_coords(area=("x", np.ones(4))),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("opener", OPENERS)
@pytest.mark.parametrize("filters", [None, [numcodecs.Shuffle(8)]], ids=["assigned", "streamed"])
def test_variables_that_replace_others_read_the_old_values(filters, opener, change):
    encoding = {name: {"chunks": (4, 4), "filters": filters} for name in "tu"}
    lazy = OPENERS[opener](write(DATASET, "a.zarr", zarr_format=2, encoding=encoding))
    CHANGES[change](lazy).to_zarr("a.zarr", mode="a", safe_chunks=False)
    assert_holds("a.zarr", CHANGES[change](DATASET))


@pytest.mark.parametrize("opener", OPENERS)
def test_a_store_is_appended_to_from_itself(opener):
    def later(d):
        return d.assign(t=d.t - d.t.mean("time")).assign_coords(time=d.time + 12)

    later(OPENERS[opener](write(DATASET, "a.zarr"))).to_zarr("a.zarr", append_dim="time")
    expected = xr.concat([DATASET, later(DATASET)], "time", data_vars="minimal")
    xr.testing.assert_allclose(xr.load_dataset("a.zarr"), expected)


@pytest.mark.parametrize("opener", OPENERS)
def test_a_region_is_written_from_one_that_overlaps_it(opener):
    lazy = OPENERS[opener](write(DATASET, "a.zarr", encoding={"t": {"chunks": (1, 4)}}))
    part = lazy[["t"]].reset_coords(drop=True).isel(time=slice(0, 11))
    part.to_zarr("a.zarr", region={"time": slice(1, 12)})
    np.testing.assert_array_equal(zarr.open_array("a.zarr/t"), VALUES[[0, *range(11)]])


def test_the_nodes_of_a_tree_read_each_others_old_values():
    xr.DataTree.from_dict({"a": DATASET, "b": DATASET * 2}).to_zarr("a.zarr")
    lazy = xr.open_datatree("a.zarr", engine="chunkwise")
    xr.DataTree.from_dict({"a": lazy["b"].dataset, "b": lazy["a"].dataset}).to_zarr(
        "a.zarr", mode="a"
    )
    assert_holds("a.zarr", DATASET * 2, group="a")
    assert_holds("a.zarr", DATASET, group="b")


def test_what_waits_for_the_write_may_exceed_the_budget():
    values = np.random.default_rng(1).random((600, 500))
    original = xr.Dataset({"t": (DIMS, values), "u": (DIMS, -values)})
    write(original, "a.zarr")
    swap = {"t": "u", "u": "t"}
    with cw.config(memory="4MiB"):
        with pytest.raises(ValueError, match="exceed the memory budget"):
            ours("a.zarr", **WITH_DASK).rename(swap).to_zarr("a.zarr", mode="a")
        ours("a.zarr").rename(swap).to_zarr("a.zarr", mode="a")
    assert_holds("a.zarr", original.rename(swap))
