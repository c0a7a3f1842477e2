"""The writer on S3 past its inner thresholds, read back by another implementation.

A listing has pages of 1,000 keys, a value goes in parts from 32 MiB on, a copy of more than
256 MiB is no longer left to the server, and offsets outgrow 32 bits at 4 GiB.
"""

import numpy as np
import pytest
import tensorstore

import chunkwise as cw
from support.netcdf import open_raw
from support.peers import open_tensorstore_on_s3
from support.thresholds import (
    HUGE_SHAPE,
    MANY_CHUNKS,
    MANY_VARIABLES,
    assert_counts_up,
    counting_up,
    many_strings,
)


@pytest.fixture
def place(s3, monkeypatch):
    """Reached without the proxy, which would keep every body."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.server.url)
    return s3


def peer(place, inner=""):
    return open_tensorstore_on_s3(place.server.url, place.url + inner)


@pytest.mark.large
def test_many_blocks_in_more_chunks_than_a_listing_holds(place):
    shape, rows = (MANY_CHUNKS, 2), 96
    layout = {"chunk_shape": (rows, 2), "block_shape": (1, 2)}
    (-counting_up(shape)).save(place.url, name="v", **layout)
    group = cw.open(place.url, mode="r+")
    (-group["v"]).save(place.url, name="v", overwrite=True, **layout)
    assert_counts_up(peer(place, "/v"), shape)
    chunks = [f"c/{row}/0" for row in range(-(-MANY_CHUNKS // rows))]
    assert place.server.keys(f"{place.url}/v") == sorted([*chunks, "chunkwise.json", "zarr.json"])
    del group["v"]
    assert place.server.keys(place.url) == ["zarr.json"]


@pytest.mark.large
def test_many_chunks(place):
    shape = (MANY_CHUNKS, 2)
    counting_up(shape).save(place.url, chunk_shape=(1, 2))
    assert_counts_up(peer(place), shape)
    chunks = {f"c/{row}/0" for row in range(MANY_CHUNKS)}
    assert set(place.server.keys(place.url)) == {*chunks, "chunkwise.json", "zarr.json"}


@pytest.mark.large
def test_many_variables(place):
    values = np.arange(20.0)
    arrays = {f"v{i}": cw.asarray(values) + i for i in range(MANY_VARIABLES)}
    assert list(cw.save(arrays, place.url)) == sorted(arrays)
    context = tensorstore.Context()
    for i, name in enumerate(arrays):
        theirs = open_tensorstore_on_s3(place.server.url, f"{place.url}/{name}", context=context)
        np.testing.assert_array_equal(theirs.read().result(), values + i)


def test_many_strings(place, tmp_path):
    strings = many_strings()
    cw.asarray(strings).save(f"{place.url}/x.nc", name="v")
    (tmp_path / "x.nc").write_bytes(place.server.get(f"{place.url}/x.nc"))
    with open_raw(tmp_path / "x.nc") as dataset:
        assert dataset["v"][...].tolist() == strings.tolist()


@pytest.mark.large
@pytest.mark.parametrize("shape", [(260, HUGE_SHAPE[1]), HUGE_SHAPE], ids=["copied", "past 4 GiB"])
def test_one_long_chunk(place, shape):
    if shape != HUGE_SHAPE:
        cw.arange(3).save(place.url)
    layout = {"chunk_shape": shape, "block_shape": (1, shape[1]), "codec": "none"}
    try:
        saved = counting_up(shape).save(place.url, overwrite=True, **layout)
        assert_counts_up(peer(place), shape)
        assert saved[-1, -1].item() == shape[0] * shape[1]
    finally:
        place.server.request("DELETE", f"{place.url.removeprefix('s3://')}/c/0/0")
