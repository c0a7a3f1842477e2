"""Zarr v3 arrays that other software wrote."""

import hashlib
import json

import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.places import shared_data
from support.strategies import DTYPES

DATA = shared_data()
CODECS = {"bytes", "transpose", "sharding_indexed", "blosc", "zstd", "gzip", "crc32c"}
CODECS |= {"numcodecs.zfpy"}


def name_of(extension):
    return extension if isinstance(extension, str) else extension["name"]


def unsupported_in(path):
    """Return the name of the first thing in an array's metadata that we do not read."""
    metadata = json.loads((path / "zarr.json").read_text())
    known = {dtype.name for dtype in DTYPES} | CODECS | {"regular"}
    extensions = [metadata["data_type"], metadata["chunk_grid"], *metadata["codecs"]]
    return next((name for name in map(name_of, extensions) if name not in known), None)


ENTRIES = [
    pytest.param(path, entry, id=str(path.relative_to(DATA)))
    for entry in json.loads((DATA / "expected.json").read_text())
    if ((path := DATA / entry["store"] / entry["array"]) / "zarr.json").is_file()
]


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
@pytest.mark.parametrize(("path", "entry"), ENTRIES)
def test_an_array_gives_its_hash_or_names_what_is_unsupported(path, entry):
    if unsupported := unsupported_in(path):
        with pytest.raises(cw.DataError, match=unsupported):
            cw.open(path, decode=False)
        return
    values = np.asarray(cw.open(path, decode=False))
    assert list(values.shape) == entry["shape"]
    assert values.dtype == entry["dtype"]
    if entry["sha256"]:
        assert hashlib.sha256(values.tobytes()).hexdigest() == entry["sha256"]
    else:
        np.testing.assert_array_equal(values, zarr.open_array(path, mode="r", zarr_format=3)[...])


def test_an_unsupported_member_does_not_keep_its_siblings_from_opening():
    path = DATA / "zarr/made-zarr-python/numcodecs_v3.zarr"
    group = cw.open(path)
    assert list(group) == ["bitround", "default_shard", "shuffle_zlib"]
    assert_same(group["default_shard"], zarr.open_array(path / "default_shard", mode="r")[...])


@pytest.mark.parametrize("store", ["zarr/made-zarr-python/xarray_v3.zarr", "real/sst.zarr"])
def test_a_dataset_decodes_as_in_xarray(store):
    group = cw.open(DATA / store)
    dataset = xr.open_zarr(DATA / store, decode_times=False, consolidated=False, chunks=None)
    assert sorted(group) == sorted(dataset.variables)
    for name, variable in dataset.variables.items():
        assert_same(group[name], variable.values)
        assert tuple(group[name].dims or ()) == variable.dims


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("zarr/jzarr/example_3.zarr", "Zarr v2"),
        ("zarr/zarrs/v3/cities.zarr.zip", "a zip file"),
        ("zarr/zarrs/v3/cities.zarr.zip/inner", "inside a zip file"),
        ("netcdf/geocat-datafiles/nc4uvt.nc", "netCDF"),
    ],
)
def test_another_format_is_named(path, found):
    with pytest.raises(cw.DataError, match=found):
        cw.open(DATA / path)
