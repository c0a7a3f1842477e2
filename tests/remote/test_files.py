"""netCDF, HDF5 and Blosc2 files over HTTP and on S3."""

import threading
import zipfile

import blosc2
import netCDF4
import numpy as np
import pytest

import chunkwise as cw
from support.compare import assert_same
from support.proxy import Answer
from support.single_files import ARRAYS, VALUES, WORDS, write_array


def bytes_asked(proxy):
    ranges = [one.headers.get("range", "=-").split("=")[1].split("-") for one in proxy.requests]
    return sum(int(last) - int(first) + 1 for first, last in ranges if first)


@pytest.mark.parametrize("array", ARRAYS)
def test_a_file_is_read_over_http(web, array):
    write_array(web.folder, array)
    remote = cw.open(f"{web.url}/{array}")
    assert_same(remote, VALUES)
    assert_same(remote[133, 5:, ::3], VALUES[133, 5:, ::3])


@pytest.mark.parametrize("array", ARRAYS)
def test_a_file_is_read_from_s3(s3, tmp_path, array):
    write_array(tmp_path, array)
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        s3.server.put(f"{s3.url}/{file.relative_to(tmp_path)}", file.read_bytes())
    assert_same(cw.open(f"{s3.url}/{array}"), VALUES)


def test_a_zipped_file_is_read_over_http(web, tmp_path):
    with zipfile.ZipFile(web.folder / "a.zip", "w") as archive:
        archive.write(write_array(tmp_path, "four.nc/v"), "four.nc")
    assert_same(cw.open(f"{web.url}/a.zip/four.nc/v"), VALUES)


@pytest.mark.parametrize(
    ("array", "expected"),
    [("four.nc/v", VALUES), ("four.nc/words", WORDS), ("classic.nc/t", range(len(VALUES)))],
    ids=["chunks", "strings", "records"],
)
def test_neighbours_share_requests(web, array, expected):
    write_array(web.folder, array.split("/")[0] + "/v")
    remote = cw.open(f"{web.url}/{array}")
    web.proxy.requests.clear()
    np.testing.assert_array_equal(np.asarray(remote), expected)
    assert len(web.proxy.requests) < 15


@pytest.mark.parametrize("array", ["four.nc/v", "frame.b2nd"])
def test_a_slice_fetches_only_its_blocks(web, array):
    write_array(web.folder, array)
    remote = cw.open(f"{web.url}/{array}")
    web.proxy.requests.clear()
    assert_same(remote[170], VALUES[170])
    assert 0 < bytes_asked(web.proxy) < VALUES.nbytes / 4


def test_more_requests_are_under_way_than_there_are_workers(web):
    with netCDF4.Dataset(web.folder / "x.nc", "w", format="NETCDF3_CLASSIC") as dataset:
        dataset.createDimension("t", None)
        dataset.createDimension("x", 20_000)
        dataset.createVariable("v", "f4", ("t", "x"))[:9] = 0
        dataset.createVariable("t", "i4", "t")[:] = range(9)
    times = cw.open(f"{web.url}/x.nc/t")
    all_came = threading.Barrier(9, timeout=20)

    def wait_for_all(request):
        all_came.wait()

    web.proxy.rule = wait_for_all
    assert times.tolist() == list(range(9))


@pytest.mark.parametrize("array", ["four.nc/v", "classic.nc/v", "frame.b2nd"])
def test_a_refusal_is_no_fill_and_passes(web, array):
    write_array(web.folder, array)
    remote = cw.open(f"{web.url}/{array}")
    web.proxy.rule = lambda request: Answer(403)
    with pytest.raises(PermissionError):
        np.asarray(remote)
    web.proxy.rule = lambda request: None
    assert_same(remote, VALUES)


def test_a_truncated_classic_file_is_named(web):
    path = write_array(web.folder, "classic.nc/v")
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(cw.DataError, match=r"classic\.nc/v: block .*truncated"):
        np.asarray(cw.open(f"{web.url}/classic.nc/v"))


def test_files_are_written_to_s3(s3):
    source = cw.wrap(VALUES)
    assert_same(source.save(f"{s3.url}/x.nc", name="a"), VALUES)
    (source + 1).save(f"{s3.url}/x.nc", name="b")
    with netCDF4.Dataset("x.nc", memory=s3.server.get(f"{s3.url}/x.nc")) as dataset:
        np.testing.assert_array_equal([dataset["a"][:], dataset["b"][:]], [VALUES, VALUES + 1])
    source.save(f"{s3.url}/x.b2nd")
    frame = blosc2.from_cframe(s3.server.get(f"{s3.url}/x.b2nd"))
    np.testing.assert_array_equal(frame[...], VALUES)
    source.save(f"{s3.url}/y.b2nd", format="b2nd-directory")
    assert_same((source * 2).save(f"{s3.url}/y.b2nd", overwrite=True), VALUES * 2)
    assert "chunks.b2frame" in s3.server.keys(f"{s3.url}/y.b2nd")
