"""Servers that compress what they send, tell no lengths, or refuse what they do not have."""

import gzip
import re

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support import assert_same
from support.proxy import Answer, s3_error
from support.single_files import VALUES, write_array

ARRAYS = ["plain.zarr", "sharded.zarr", "four.nc/v"]


def publish(web, array):
    if array.endswith(".zarr"):
        shards = VALUES.shape if array == "sharded.zarr" else None
        chunks = (1, *VALUES.shape[1:]) if shards else VALUES.shape
        zarr.create_array(web.folder / array, data=VALUES, chunks=chunks, shards=shards)
    else:
        write_array(web.folder, array)
    return f"{web.url}/{array}"


def assert_reads(url):
    assert_same(cw.open(url), VALUES)
    assert_same(cw.open(url)[77], VALUES[77])


def with_header(answer, name, change):
    answer.headers[name] = change(answer.headers.get(name, ""))
    return answer


@pytest.mark.parametrize("has_ranges", [True, False])
@pytest.mark.parametrize("array", ARRAYS)
def test_values_that_are_stored_gzipped(web, array, has_ranges):
    url = publish(web, array)
    for file in filter(lambda path: path.is_file(), web.folder.rglob("*")):
        data = file.read_bytes()
        file.write_bytes(gzip.compress(data[:99], 1) + gzip.compress(data[99:], 1))

    def rule(request):
        if not has_ranges:
            del request.headers["range"]
        return with_header(request.forward(), "content-encoding", lambda _: "gzip")

    web.proxy.rule = rule
    assert_reads(url)


def test_a_long_gzipped_value_and_a_damaged_one(web):
    values = np.arange(5_000_000)
    np.save(web.folder / "a.npy", values)
    packed = gzip.compress((web.folder / "a.npy").read_bytes(), 1)
    web.proxy.rule = lambda request: Answer(200, packed, {"content-encoding": "gzip"})
    assert_same(cw.open(f"{web.url}/a.npy"), values)
    packed = packed[:-9]
    with pytest.raises(cw.DataError, match="a.npy.*gzip.*damaged"):
        cw.open(f"{web.url}/a.npy")


@pytest.mark.parametrize("takes_suffixes", [True, False])
@pytest.mark.parametrize("array", ARRAYS)
def test_ranges_of_values_whose_length_is_not_told(web, array, takes_suffixes):
    def rule(request):
        if not takes_suffixes and "=-" in request.headers["range"]:
            return Answer(416)
        return with_header(request.forward(), "content-range", lambda x: re.sub(r"/\d+", "/*", x))

    web.proxy.rule = rule
    assert_reads(publish(web, array))


def refuse_absent(request):
    answer = request.forward()
    return s3_error(403, "AccessDenied") if answer.status == 404 else answer


def test_v2_on_a_server_that_refuses_absent_keys(web):
    group = zarr.create_group(web.folder / "g", zarr_format=2)
    group.create_array("a", data=VALUES + 1, chunks=(70, *VALUES.shape[1:]))
    zarr.consolidate_metadata(group.store)
    (web.folder / "g/a/.zattrs").unlink()
    web.proxy.rule = refuse_absent
    assert list(cw.open(f"{web.url}/g")) == ["a"]
    assert_same(cw.open(f"{web.url}/g")["a"], VALUES + 1)
    next((web.folder / "g/a").glob("1.*")).unlink()
    with pytest.raises(PermissionError, match="g/a/1"):
        np.asarray(cw.open(f"{web.url}/g/a"))
    with pytest.raises(PermissionError, match="zarr.json"):
        cw.open(f"{web.url}/absent")


def test_attributes_that_alone_are_refused_do_not_pass_for_absent(web):
    zarr.create_array(web.folder / "a", data=VALUES, zarr_format=2, attributes={"scale_factor": 2})
    web.proxy.rule = lambda request: Answer(403) if request.path.endswith(".zattrs") else None
    with pytest.raises(PermissionError, match=".zattrs"):
        cw.open(f"{web.url}/a")
