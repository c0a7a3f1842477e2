"""Icechunk, obstore, and fsspec's servers and references. test_newest_stores.py runs these."""

import datetime
import json
import pickle
import traceback
from concurrent.futures import ThreadPoolExecutor

import fsspec
import icechunk
import numpy as np
import obstore
import pytest
import xarray as xr
import zarr
from kerchunk.combine import MultiZarrToZarr
from kerchunk.hdf import SingleHdf5ToZarr
from zarr.codecs.numcodecs import PCodec

import chunkwise as cw
from support import assert_same
from support.proxy import Answer, Proxy
from support.servers import ACCESS_KEY, SECRET_KEY

pytestmark = pytest.mark.filterwarnings("ignore")

VALUES = np.random.default_rng(0).random((40, 30)).astype("f4")
DATASET = xr.Dataset(
    {"t": (("time", "x"), VALUES, {"units": "K"}), "c": ((), 1.5)},
    {"time": xr.date_range("2001", periods=40), "x": np.arange(30)},
)
SMALL = {"chunk_shape": (16, 12), "block_shape": (8, 6)}


@pytest.fixture
def repository():
    return icechunk.Repository.create(icechunk.in_memory_storage())


def committed(repository):
    return repository.readonly_session("main").store


@pytest.mark.parametrize(
    "encoding", [{"serializer": PCodec(), "compressors": None}, {"shards": (16, 12)}]
)
def test_a_repository_is_read_as_of_its_snapshot(repository, encoding):
    session = repository.writable_session("main")
    DATASET.to_zarr(
        session.store, encoding={"t": {"chunks": (8, 6)} | encoding}, consolidated=False
    )
    session.commit("first")
    opened = xr.open_dataset(committed(repository), engine="chunkwise", zarr_format=3)
    session = repository.writable_session("main")
    zarr.open_array(session.store, path="t")[...] = 0
    session.commit("second")
    assert_same(opened.t.data[9, 3:], VALUES[9, 3:])
    xr.testing.assert_identical(opened.compute(), DATASET)
    latest = cw.open(repository.readonly_session("main"))
    assert not np.asarray(latest["t"]).any() and "absent" not in latest


@pytest.mark.parametrize("folder", ["r", "é " + "long" * 10, "long" * 60])
def test_the_engine_reads_the_chunk_files_of_a_local_repository(tmp_path, monkeypatch, folder):
    storage = icechunk.local_filesystem_storage(str(tmp_path / folder))
    repository = icechunk.Repository.create(storage)
    session = repository.writable_session("main")
    values = np.random.default_rng(0).random((6, 40, 30))
    values[1], values[2] = 0, 1  # One chunk is absent, and one is so small that it is inline.
    layouts = {"c": {}, "g/c/0": {}, "shards": {"shards": (2, 40, 30)}}
    for name, layout in layouts.items():
        zarr.create_array(session.store, name=name, data=values, chunks=(1, 40, 30), **layout)
    assert_same(cw.open(session)["c"], values)
    snapshot = session.commit("first")
    session = repository.writable_session("main")
    zarr.open_array(session.store, path="c")[3] = 7
    session.commit("second")

    asked, get = [], icechunk.IcechunkStore.get
    monkeypatch.setattr(
        icechunk.IcechunkStore,
        "get",
        lambda self, key, *rest: asked.append(key) or get(self, key, *rest),
    )
    first = cw.open(repository.readonly_session(snapshot_id=snapshot))
    for name in layouts:
        assert_same(first[name], values)
        assert_same(first[name][4, 3:], values[4, 3:])
    assert {key for key in asked if key.endswith("/0/0")} == {
        f"{name}/c/{step}/0/0" for name in ("c", "g/c/0") for step in (1, 2)
    }
    latest = cw.open(committed(repository))["c"]
    assert (latest[3] == 7).all()

    for file in (tmp_path / folder / "chunks").iterdir():
        file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(cw.DataError, match="c/c/0/0/0"):
        np.asarray(latest[0])
    for file in (tmp_path / folder / "chunks").iterdir():
        file.unlink()
    with pytest.raises(icechunk.IcechunkError):
        np.asarray(latest[0])


def test_a_part_of_a_large_blosc_chunk_in_a_repository(repository):
    values = np.random.default_rng(0).integers(0, 500, (37, 200, 300)).astype("f4")
    store = repository.writable_session("main").store
    zarr.create_array(store, data=values, chunks=values.shape, compressors=zarr.codecs.BloscCodec())
    assert_same(cw.open(store)[20], values[20])


def test_writes_into_a_session_are_the_callers_to_commit(repository):
    session = repository.writable_session("main")
    store = session.store
    cw.save(DATASET, store, **SMALL)
    with pytest.raises(FileNotFoundError):
        cw.open(committed(repository))
    session.commit("saved")
    xr.testing.assert_identical(xr.open_zarr(committed(repository)).compute(), DATASET)
    with pytest.raises(ValueError, match="read-only"):
        cw.save(DATASET, store, overwrite=True)

    session = repository.writable_session("main")
    opened = xr.open_dataset(session.store, engine="chunkwise")
    with pytest.raises(ValueError, match="has yet to be read"):
        opened.to_zarr(session.store, mode="w")
    (opened.t.data * 2).save(session.store, name="g/double", dims=("time", "x"))
    cw.save(opened + 1, zarr.storage.StorePath(session.store, "more"))
    (opened + 2).to_zarr(session.store, group="most", consolidated=False)
    session.commit("added")
    tree = xr.open_datatree(committed(repository), engine="zarr")
    np.testing.assert_array_equal(tree["g/double"], VALUES * 2)
    xr.testing.assert_equal(tree["most"].to_dataset(), DATASET + 2)
    xr.testing.assert_equal(tree["more"].to_dataset(), DATASET + 1)

    session = repository.writable_session("main")
    cw.save(xr.open_dataset(session.store, engine="chunkwise") * 3, session.store, overwrite=True)
    session.commit("replaced")
    xr.testing.assert_equal(
        xr.open_datatree(committed(repository), engine="zarr"), xr.DataTree(DATASET * 3)
    )


def test_an_array_in_a_session_changes_in_place(repository):
    session = repository.writable_session("main")
    cw.save({"a": VALUES, "b": VALUES}, session.store, **SMALL)
    session.commit("saved")
    session = repository.writable_session("main")
    group = cw.open(session.store, mode="r+")
    array = group["a"]
    array[...] = cw.open(session.store)["a"][::-1]
    array.append(array[:25])
    array.attrs["units"] = "K"
    del group["b"]
    expected = np.concatenate([VALUES[::-1], VALUES[::-1][:25]])
    assert_same(array, expected)
    with pytest.raises(ZeroDivisionError):
        array.append(cw.map_blocks(lambda *_: 1 / 0, cw.asarray(VALUES), dtype="f4"))
    assert cw.open(session.store)["a"].shape == expected.shape
    array.resize((10, 30))
    session.commit("changed")
    grown = zarr.open_group(repository.writable_session("main").store)
    assert list(grown) == ["a"] and grown["a"].attrs["units"] == "K"
    grown["a"].resize(expected.shape)
    expected[10:] = 0
    np.testing.assert_array_equal(grown["a"][...], expected)


@pytest.mark.parametrize("format", ["zarr2", "netcdf"])
def test_a_session_takes_only_zarr_v3(repository, format):
    session = repository.writable_session("main")
    with pytest.raises(ValueError, match="only Zarr v3"):
        cw.save(DATASET, zarr.storage.StorePath(session.store, "a"), format=format)
    assert not session.has_uncommitted_changes


def test_a_repository_on_s3_and_its_credentials_stay_out_of_pickles(s3):
    storage = icechunk.s3_storage(
        bucket="data",
        prefix=s3.url.removeprefix("s3://data/"),
        endpoint_url=s3.server.url,
        region="us-east-1",
        access_key_id=ACCESS_KEY,
        secret_access_key=SECRET_KEY,
        allow_http=True,
        force_path_style=True,
    )
    repository = icechunk.Repository.create(storage)
    session = repository.writable_session("main")
    cw.save(DATASET, session.store, codec=[PCodec()], chunk_shape=(40, 30))
    session.commit("saved")
    xr.testing.assert_identical(xr.open_zarr(committed(repository)).compute(), DATASET)
    opened = xr.open_dataset(committed(repository), engine="chunkwise")
    assert SECRET_KEY.encode() not in pickle.dumps(opened)
    xr.testing.assert_identical(opened.compute(), DATASET)


def test_obstore_renews_its_credentials(s3):
    asked = []

    def credentials():
        asked.append(now := datetime.datetime.now(datetime.UTC))
        keys = {"access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY, "token": None}
        return keys | {"expires_at": now + datetime.timedelta(milliseconds=1)}

    store = obstore.store.from_url(
        s3.url,
        endpoint=s3.server.url,
        region="us-east-1",
        client_options={"allow_http": True},
        credential_provider=credentials,
    )
    cw.save(DATASET, store, **SMALL)
    xr.testing.assert_identical(xr.open_zarr(zarr.storage.ObjectStore(store)).compute(), DATASET)
    array, before = cw.open(zarr.storage.ObjectStore(store, read_only=True))["t"], len(asked)
    assert_same(array[9:], VALUES[9:])
    assert len(asked) > before


def test_storage_options_reach_s3fs(s3, seaweedfs, tmp_path):
    with Proxy(seaweedfs.port) as other:
        options = {"endpoint_url": other.url, "key": ACCESS_KEY, "secret": SECRET_KEY}
        url = f"{s3.url}/a.zarr"
        cw.save(DATASET, url, storage_options=options, **SMALL)
        xr.testing.assert_identical(xr.open_zarr(url, storage_options=options).compute(), DATASET)
        cw.convert(url, f"{s3.url}/a.nc", storage_options=options, destination_options=options)
        for name in ("a.zarr", "a.nc"):
            opened = xr.open_dataset(
                f"{s3.url}/{name}", engine="chunkwise", storage_options=options
            )
            assert SECRET_KEY.encode() not in pickle.dumps(opened)
            xr.testing.assert_identical(opened.compute(), DATASET)
        # The proxy tells no length in answer to HEAD.
        with fsspec.open(f"{s3.url}/a.nc", **options | {"endpoint_url": seaweedfs.url}) as file:
            assert_same(cw.open(file)["t"], VALUES)
        with pytest.raises(PermissionError):
            cw.open(url, storage_options=options | {"secret": "wrong"})
    assert not s3.proxy.requests


def test_headers_go_to_a_web_server_and_a_signed_query_shows_nowhere(web):
    DATASET.to_zarr(web.folder / "a.zarr")
    DATASET.to_netcdf(web.folder / "a.nc")
    options = {"headers": {"Authorization": "Bearer hunter2"}}
    for name in ("a.zarr", "a.nc"):
        url = f"{web.url}/{name}?signature=hunter3"
        for given in (options, None):
            opened = xr.open_dataset(url, engine="chunkwise", storage_options=given)
            assert b"hunter" not in pickle.dumps(opened) + repr(cw.open(url)).encode()
            xr.testing.assert_identical(opened.compute(), DATASET)
    assert all("signature=hunter3" in one.path for one in web.proxy.requests)
    assert any(one.headers.get("authorization") == "Bearer hunter2" for one in web.proxy.requests)
    assert list(cw.open(zarr.storage.FsspecStore.from_url(f"{web.url}/a.zarr"))["t"].dims) == [
        "time",
        "x",
    ]
    web.proxy.rule = lambda request: Answer(403)
    with pytest.raises(OSError, match="403") as caught:
        cw.open(url, storage_options=options)
    assert "hunter" not in str(caught.value)


#: Clients escape these in other ways than they were typed, so no search for them would do.
SECRETS = ["{}?sig=hunter%2F3+x%3D", "{}?sig=hunter 3/é", "me:hunter%40two@{}"]


@pytest.mark.parametrize("options", [None, {"headers": {"X-Via": "fsspec"}}], ids=["own", "fsspec"])
@pytest.mark.parametrize("name", ["a.zarr", "a.nc"])
@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_of_a_url_is_in_no_error_repr_or_pickle(web, monkeypatch, secret, name, options):
    monkeypatch.setenv("CHUNKWISE_HTTP_ATTEMPTS", "1")
    # The values lie beyond what comes with the header.
    values = np.random.default_rng(0).random(400_000)
    cw.save({"t": values}, web.folder / name)
    url = "http://" + secret.format(f"{web.url.removeprefix('http://')}/{name}")
    group = cw.open(url, storage_options=options)
    array = group["t"]
    assert_same(array[-3:], values[-3:])
    shown = [group.path, (array + 1).explain(), pickle.dumps([group, array, array + 1])]
    shown += [text for x in (group, array) for text in (repr(x), x._repr_html_())]

    uses = [lambda: cw.open(url, storage_options=options), lambda: np.asarray(array)]
    if options and name == "a.nc":
        # The proxy tells no length in answer to HEAD, so all of the file has come already.
        web.proxy.rule = lambda request: Answer(404)
        np.testing.assert_array_equal(uses.pop()(), values)
    for answer in (Answer(403), Answer(404), Answer(500), Answer(0, cut=-1)):
        web.proxy.rule = lambda request, answer=answer: answer
        for use in uses:
            with pytest.raises((OSError, cw.DataError, cw.StaleError)) as caught:
                use()
            shown += [*traceback.format_exception(caught.value), pickle.dumps(caught.value)]
    assert [text for text in shown if "hunter" in str(text)] == []


def test_threads_with_several_clients_of_one_bucket_lose_nothing(s3):
    cw.zeros((3, 6), "i4").save(s3.url)
    client = obstore.store.from_url(
        s3.url, endpoint=s3.proxy.url, client_options={"allow_http": True}
    )
    arrays = [
        cw.open(s3.url, mode="r+"),
        cw.open(s3.url, mode="r+", storage_options={"endpoint_url": s3.proxy.url}),
        cw.open(client, mode="r+"),
    ]

    def write(row):
        for column in range(6):
            arrays[row][row, column] = 1

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    assert_same(cw.open(s3.url), np.ones((3, 6), "i4"))


def test_s3fs_makes_one_request_for_each_value(s3):
    cw.asarray(VALUES).save(s3.url, chunk_shape=(8, 6), block_shape=(8, 6))
    s3.proxy.requests.clear()
    assert_same(cw.open(s3.url, storage_options={"endpoint_url": s3.proxy.url}), VALUES)
    assert len(s3.proxy.seen("GET", "/c/")) == 25 and not s3.proxy.seen("HEAD")


@pytest.mark.parametrize("is_remote", [False, True])
def test_references_into_netcdf_files(is_remote, web):
    encoding = {"t": {"chunksizes": (5, 10), "zlib": True}, "time": {"units": "days since 2001"}}
    references = []
    for start in (0, 20):
        path = web.folder / f"{start}.nc"
        DATASET[["t"]].isel(time=slice(start, start + 20)).to_netcdf(path, encoding=encoding)
        with open(path, "rb") as file:
            references.append(SingleHdf5ToZarr(file, str(path), inline_threshold=0).translate())
    joining = {"concat_dims": "time", "identical_dims": ["x"], "inline_threshold": 0}
    text = json.dumps(MultiZarrToZarr(references, **joining).translate())
    (web.folder / "all.json").write_text(
        text.replace(str(web.folder), web.url) if is_remote else text
    )
    protocol = "http" if is_remote else "file"
    remote = {"remote_options": {"asynchronous": True}, "asynchronous": True} if is_remote else {}
    options = {"fo": str(web.folder / "all.json"), "remote_protocol": protocol} | remote
    store = zarr.storage.FsspecStore.from_url("reference://", options, read_only=True)
    for opened in (
        xr.open_dataset("reference://", engine="chunkwise", storage_options=options),
        xr.open_dataset(store, engine="chunkwise"),
    ):
        xr.testing.assert_identical(opened.compute(), DATASET[["t"]])
    (web.folder / "20.nc").unlink()
    for group in (cw.open(store), cw.open("reference://", storage_options=options)):
        with pytest.raises(RuntimeError, match="failed to fetch"):
            np.asarray(group["t"])
    with pytest.raises(ValueError, match="read-only"):
        cw.save({"a": VALUES}, "reference://", storage_options=options, overwrite=True)
