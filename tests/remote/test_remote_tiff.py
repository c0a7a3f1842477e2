"""TIFF files by ranges over HTTP and S3, and pyramids on S3."""

import numpy as np
import pytest

import chunkwise as cw
from support.compare import assert_same
from support.proxy import Answer
from support.tiff import pixels, write, write_geotiff

VALUES = pixels((6, 600, 500))


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw", "rowsperstrip": 3}, {"compression": "zlib", "tile": (64, 64)}],
    ids=str,
)
def test_strips_and_tiles_share_requests(web, options):
    write(web.folder / "a.tif", VALUES, **options)
    remote = cw.open(f"{web.url}/a.tif")
    web.proxy.requests.clear()
    assert_same(remote, VALUES)
    assert len(web.proxy.requests) < 20
    assert_same(remote[4, 333:, ::3], VALUES[4, 333:, ::3])


def test_a_window_of_a_cloud_optimised_file_takes_one_request(web):
    values = pixels((1, 2000, 2000))
    write_geotiff(web.folder / "a.tif", values, driver="COG", blocksize=256, compress="deflate")
    remote = cw.open(f"{web.url}/a.tif")
    assert sum(request.path.endswith("a.tif") for request in web.proxy.requests) <= 3
    web.proxy.requests.clear()
    assert_same(remote[1030:1100, 500:600], values[0, 1030:1100, 500:600])
    (request,) = web.proxy.requests
    first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
    assert last - first < 3 * 256 * 256 * 2
    assert cw.open(f"{web.url}/a.tif/level2").shape == (500, 500)
    assert cw.open_group(f"{web.url}/a.tif")["x"][0].item() == 400_015


def test_a_refusal_is_no_fill(web):
    write(web.folder / "a.tif", VALUES)
    remote = cw.open(f"{web.url}/a.tif")
    web.proxy.rule = lambda request: Answer(403)
    with pytest.raises(PermissionError):
        np.asarray(remote)


def test_a_pattern_on_s3_becomes_a_pyramid_there(s3, tmp_path):
    for number, plane in enumerate(VALUES):
        path = write(tmp_path / "a.tif", plane, compression="zstd")
        s3.server.put(f"{s3.url}/z{number * 3}.tif", path.read_bytes())
    stack = cw.open(f"{s3.url}/z*.tif", concat="z")
    local = cw.save_pyramid(VALUES, tmp_path / "a.zarr")
    cw.save_pyramid(stack, f"{s3.url}/a.zarr")
    cw.save_pyramid(stack > 9, f"{s3.url}/a.zarr/labels/bright", labels=True)
    remote = cw.open(f"{s3.url}/a.zarr")
    for level in local:
        assert_same(remote[level], np.asarray(local[level]))
    assert remote["labels"].attrs["ome"]["labels"] == ["bright"]
