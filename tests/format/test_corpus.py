"""Zarr arrays that other software wrote."""

import hashlib
import importlib.util
import json

import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.places import shared_data

DATA = shared_data()
# The features that are refused, and the word by which the error names each.
REFUSED = {
    "optional": "optional",
    "draft-v3": "endian|order",
    "structured": "unsupported dtype|compound",
    "filter-json2": "json2",
    "vlen-bytes": "variable_length_bytes",
}
if not importlib.util.find_spec("pcodec"):  # The benchmark installs it.
    REFUSED |= dict.fromkeys(["pcodec", "numcodecs.pcodec"], "pcodec")
ENTRIES = [
    pytest.param(entry, id=f"{entry['store']}/{entry['array']}")
    for entry in json.loads((DATA / "expected.json").read_text())
    if entry["store"].startswith(("zarr/", "real/"))
]


def refusal_of(entry):
    """Return a pattern for the error that an entry must give, or None if it must be read."""
    if entry["array"] == "ref_noshape.file/v":
        return "24 bytes"
    return next((REFUSED[feature] for feature in REFUSED.keys() & entry["features"]), None)


def read_by_zarr_python(entry):
    store = DATA / entry["store"]
    if store.suffix == ".zip":
        store = zarr.storage.ZipStore(store)
    return zarr.open_array(store, path=entry["array"], mode="r")[...]


@pytest.mark.filterwarnings("ignore:Numcodecs codecs", "ignore:Both zarr.json")
@pytest.mark.parametrize("entry", ENTRIES)
def test_an_array_gives_its_hash_or_names_what_is_unsupported(entry):
    path = DATA / entry["store"] / entry["array"]
    if refusal := refusal_of(entry):
        assert not entry["required"]
        with pytest.raises(cw.DataError, match=refusal):
            np.asarray(cw.open(path, decode=False))
        return
    values = np.asarray(cw.open(path, decode=False))
    assert list(values.shape) == ([] if "nczarr-scalar" in entry["features"] else entry["shape"])
    if entry["array"] == "chars":  # zarr-python reads none of netCDF's spellings of char.
        assert (values.dtype, values.tobytes()) == ("S1", (path / "0.0").read_bytes())
        return
    assert values.dtype == np.dtype("T" if entry["dtype"] == "str" else entry["dtype"].lstrip(">"))
    if "values" in entry:
        assert values.ravel().tolist() == np.ravel(entry["values"]).tolist()
    elif entry["sha256"]:
        assert hashlib.sha256(values.tobytes()).hexdigest() == entry["sha256"]
    elif "bitround" in entry["features"]:  # Only zarrs knows this name; its chunks are plain.
        chunks = b"".join(chunk.read_bytes() for chunk in sorted(path.glob("c/*")))
        assert values.tobytes() == chunks[: values.nbytes]
    else:
        np.testing.assert_array_equal(values, read_by_zarr_python(entry))


def test_an_unsupported_member_does_not_keep_its_siblings_from_opening():
    path = DATA / "zarr/zarrita.js/v2/data.zarr"
    group = cw.open(path, decode=False)
    assert {"1d.contiguous.json2.O", "1d.contiguous.i4"} < set(group)
    with pytest.raises(cw.DataError, match="json2"):
        group["1d.contiguous.json2.O"]
    assert_same(
        group["1d.contiguous.i4"], zarr.open_array(path / "1d.contiguous.i4", mode="r")[...]
    )


@pytest.mark.parametrize(
    "store", [*sorted(DATA.glob("zarr/made-zarr-python/xarray_*")), "real/sst.zarr"], ids=str
)
def test_a_dataset_decodes_as_in_xarray(store):
    group = cw.open(DATA / store)
    dataset = xr.open_zarr(DATA / store, decode_times=False, consolidated=False, chunks=None)
    assert sorted(group) == sorted(dataset.variables)
    for name, variable in dataset.variables.items():
        assert_same(group[name], variable.values)
        assert tuple(group[name].dims or ()) == variable.dims
