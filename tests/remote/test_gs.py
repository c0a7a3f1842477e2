"""gs://, with SeaweedFS and nginx in the place of Google's XML API."""

import gzip
import itertools
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support import assert_same, run_cli
from support.proxy import Answer, Proxy

VALUES = np.random.default_rng(0).random((40, 30))
DATASET = xr.Dataset({"t": (("time", "x"), VALUES)}, {"time": xr.date_range("2001", periods=40)})
_numbers = itertools.count()


@pytest.fixture
def gs(seaweedfs, no_outside_settings, monkeypatch):
    key = f"public/gs{next(_numbers)}"

    def upload(folder):
        for file in filter(lambda path: path.is_file(), folder.rglob("*")):
            seaweedfs.put(f"{key}/{file.relative_to(folder)}", file.read_bytes())

    with Proxy(seaweedfs.port) as proxy:
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", proxy.url)
        yield SimpleNamespace(url=f"gs://{key}", upload=upload, proxy=proxy)


@pytest.mark.parametrize("version", [2, 3])
def test_a_public_dataset_is_listed_and_read_without_credentials(gs, version, tmp_path):
    path = tmp_path / "a b%?.zarr"
    DATASET.to_zarr(
        path, zarr_format=version, consolidated=False, encoding={"t": {"chunks": (9, 9)}}
    )
    (path / "t" / ("c/0/0" if version == 3 else "0.0")).unlink()
    gs.upload(tmp_path)
    url, expected = f"{gs.url}/{path.name}", xr.load_dataset(path, consolidated=False)
    for options in (None, {"token": "anon"}):
        opened = xr.open_dataset(url, engine="chunkwise", storage_options=options)
        xr.testing.assert_identical(pickle.loads(pickle.dumps(opened)).compute(), expected)
    assert cw.open(url.replace("gs:", "gcs:")).path == url
    assert "(40, 30)" in run_cli("info", url).stdout
    assert not any("authorization" in one.headers for one in gs.proxy.requests)


def test_a_pattern_matches_its_files(gs, tmp_path):
    for day in range(3):
        DATASET.isel(time=[day]).to_netcdf(tmp_path / f"day{day}.nc")
    gs.upload(tmp_path)
    assert_same(cw.open(f"{gs.url}/day*.nc/t", concat="time"), VALUES[:3])


def test_a_server_with_no_listings_and_a_host_with_no_scheme(web, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", web.proxy.url.removeprefix("http://"))
    DATASET.to_zarr(web.folder / "a.zarr", zarr_format=2)
    opened = xr.open_dataset(f"gs://{web.name}/a.zarr", engine="chunkwise")
    xr.testing.assert_identical(opened.compute(), DATASET)


def test_objects_that_are_stored_gzipped(gs, tmp_path):
    zarr.create_array(tmp_path, data=VALUES, compressors=None)
    gs.upload(tmp_path)

    def rule(request):
        answer = request.forward()
        if answer.status in (200, 206) and "list-type" not in request.path:
            return Answer(200, gzip.compress(answer.body), {"content-encoding": "gzip"})
        return answer

    gs.proxy.rule = rule
    assert_same(cw.open(gs.url), VALUES)


def test_what_cannot_be_done_says_why(gs):
    with pytest.raises(ValueError, match="read-only.*storage_options"):
        cw.asarray(VALUES).save(f"{gs.url}/a.zarr")
    with pytest.raises(PermissionError, match="gs://data/a.zarr.*without credentials"):
        cw.open("gs://data/a.zarr")
    with pytest.raises(FileNotFoundError):
        cw.open(f"{gs.url}/absent.zarr")
    with pytest.raises(ValueError, match="not like gs://bucket/key") as caught:
        cw.open("gs://ann:hunter2@bucket/a.zarr")
    assert "hunter2" not in str(caught.value)
    assert {one.method for one in gs.proxy.requests} == {"GET"}
