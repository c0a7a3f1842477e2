"""Reading and writing on S3, against SeaweedFS, which checks signatures, and TensorStore."""

import io
import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chunkwise as cw
from support.compare import assert_same
from support.peers import open_tensorstore_on_s3
from support.programs import run_cli
from support.proxy import Answer, for_tensorstore, s3_error

VALUES = np.random.default_rng(0).integers(0, 2**31, (40, 30), dtype="i4")
SHARDS = {"chunk_shape": (20, 30), "block_shape": (5, 10)}


def peer(s3, url, driver="zarr3", **spec):
    return open_tensorstore_on_s3(s3.proxy.url, url, driver, **spec)


def assert_stored(s3, url, expected, driver="zarr3"):
    assert_same(cw.open(url), expected)
    np.testing.assert_array_equal(peer(s3, url, driver).read().result(), expected)
    assert not [key for key in s3.server.keys(url) if ".chunkwise-" in key]


@pytest.mark.parametrize("driver", ["zarr3", "zarr"])
def test_reads_what_tensorstore_wrote(s3, driver):
    s3.proxy.rule = for_tensorstore
    schema = {"dtype": "int32", "domain": {"shape": [60, 30]}, "fill_value": 7}
    schema["chunk_layout"] = {"write_chunk": {"shape": [20, 30]}}
    if driver == "zarr3":
        schema["chunk_layout"]["read_chunk"] = {"shape": [5, 10]}
    theirs = peer(s3, s3.url, driver, schema=schema, create=True)
    theirs[:40] = VALUES
    assert_same(cw.open(s3.url), theirs.read().result())
    assert_same(cw.open(f"{s3.url}/")[3:50:7, 12:], theirs.read().result()[3:50:7, 12:])


@pytest.mark.parametrize(("form", "driver"), [("zarr3", "zarr3"), ("zarr2", "zarr")])
def test_each_kind_of_change(s3, form, driver):
    layout = SHARDS if form == "zarr3" else {"chunk_shape": (15, 20)}
    array = cw.create(s3.url, (40, 30), "i4", format=form, **layout)
    expected = np.zeros((40, 30), "i4")
    assert_stored(s3, s3.url, expected, driver)
    array[3:37, 1::2] = expected[3:37, 1::2] = VALUES[3:37, 1::2]
    array += 1
    array.append(VALUES[:7])
    expected = np.concatenate([expected + 1, VALUES[:7]])
    assert_stored(s3, s3.url, expected, driver)
    array.resize((12, 25))
    array.resize((30, 30))
    expected = np.pad(expected[:12, :25], ((0, 18), (0, 5)))
    assert_stored(s3, s3.url, expected, driver)
    array.insert(2, VALUES[0])
    array.attrs["units"] = "m"
    assert_stored(s3, s3.url, np.insert(expected, 2, VALUES[0], axis=0), driver)
    assert cw.open(s3.url).attrs["units"] == "m"
    chunks = [key for key in s3.server.keys(s3.url) if key[-1].isdigit()]
    assert array.nbytes_stored == sum(len(s3.server.get(f"{s3.url}/{key}")) for key in chunks)


@pytest.mark.parametrize("form", ["zarr3", "zarr2", "nczarr"])
def test_groups(s3, tmp_path, form):
    cw.asarray(VALUES).save(s3.url, name="inner/x", format=form)
    group = cw.open(s3.url, mode="r+")
    group["y"] = group["inner/x"][0] + 1
    group["gone"] = group["y"]
    del group["gone"]
    assert list(group) == ["inner", "y"]
    assert s3.server.keys(f"{s3.url}/gone") == []
    listed = json.loads(
        s3.server.get(f"{s3.url}/{'zarr.json' if form == 'zarr3' else '.zmetadata'}")
    )
    names = listed.get("consolidated_metadata", listed)["metadata"]
    assert {name.split("/")[0] for name in names if name[0] != "."} == {"inner", "y"}
    run_cli("convert", s3.url, f"{s3.url}-copy")
    run_cli("convert", f"{s3.url}-copy", tmp_path / "back")
    assert_same(cw.open(tmp_path / "back/inner/x"), VALUES)
    assert_same(cw.open(tmp_path / "back/y"), VALUES[0] + 1)


@pytest.mark.parametrize("name", ["a b", "été", "a+b", "a%20b", "what?x=1", "no#1", "<a>&'b'"])
def test_keys_stay_text(s3, name):
    url = f"{s3.url}/{name}"
    cw.save({name: cw.asarray(VALUES[0])}, url)
    group = cw.save({name: cw.open(url)[name] + 1}, url, overwrite=True)
    own = [f"{name}/{key}" for key in ("c/0", "chunkwise.json", "zarr.json")]
    assert s3.server.keys(url) == sorted([*own, "zarr.json"])
    assert (group.path, list(group)) == (url, [name])
    assert_same(group[name], VALUES[0] + 1)


def test_the_root_of_a_bucket(s3):
    bucket = s3.url.rsplit("/", 1)[1]
    assert s3.server.request("PUT", bucket)[0] == 200
    cw.asarray(VALUES).save(f"s3://{bucket}")
    cw.asarray(VALUES + 1).save(f"s3://{bucket}/", overwrite=True)
    assert_same(cw.open(f"s3://{bucket}/zarr.json"), VALUES + 1)


def test_single_files(s3):
    cw.asarray(VALUES).save(f"{s3.url}/a.zip")
    cw.asarray(VALUES).save(f"{s3.url}/a.npy")
    with pytest.raises(FileExistsError, match="overwrite"):
        cw.asarray(VALUES).save(f"{s3.url}/a.npy")
    (cw.open(f"{s3.url}/a.zip") + cw.open(f"{s3.url}/a.npy")).save(
        f"{s3.url}/a.npy", overwrite=True
    )
    np.testing.assert_array_equal(np.load(io.BytesIO(s3.server.get(f"{s3.url}/a.npy"))), VALUES * 2)


def test_a_long_value_goes_in_parts(s3):
    values = np.arange(9_000_000, dtype="i4")
    s3.proxy.rule = lambda request: Answer(403) if "partNumber=2" in request.path else None
    with pytest.raises(PermissionError):
        cw.wrap(values).save(f"{s3.url}.npy")
    assert len(s3.proxy.seen("DELETE", "uploadId")) == 1
    s3.proxy.rule = lambda request: None
    cw.wrap(values).save(f"{s3.url}.npy")
    assert s3.proxy.seen("PUT", "partNumber=5")
    np.testing.assert_array_equal(np.load(io.BytesIO(s3.server.get(f"{s3.url}.npy"))), values)


def test_listings_go_on_over_pages(s3):
    url = f"{s3.url}/g"
    with ThreadPoolExecutor(4) as pool:
        bodies = {f"other{i:04}": b"" for i in range(1001)}
        for name in ("", "first/", "zzz/"):
            bodies[f"{name}zarr.json"] = b'{"zarr_format": 3, "node_type": "group"}'
        list(pool.map(lambda key: s3.server.put(f"{url}/{key}", bodies[key]), bodies))
    assert list(cw.open(url)) == ["first", "zzz"]
    assert s3.proxy.seen("GET", "continuation-token")


def test_the_metadata_goes_last(s3):
    arrays = {"x": cw.asarray(VALUES), "deep/y": cw.asarray(VALUES)}
    cw.save(arrays, s3.url, **SHARDS)
    written = [request.path.split("/", 3)[3] for request in s3.proxy.seen("PUT")]
    written = [key for key in written if not key.startswith(".chunkwise-")]
    assert all("/c/" in key for key in written[:4])
    assert all(key.endswith("/chunkwise.json") for key in written[4:6])
    assert (written[6], written[-1]) == ("deep/y/zarr.json", "zarr.json")


@pytest.mark.parametrize("refused", ["c/1/0", "zarr.json"])
def test_a_failed_save_leaves_things_as_they_were(s3, refused):
    def refuse(request):
        if request.method == "PUT" and request.path.endswith(refused):
            return s3_error(403, "AccessDenied")

    cw.asarray(VALUES).save(f"{s3.url}/old", **SHARDS)
    before = s3.server.keys(s3.url)
    s3.proxy.rule = refuse
    for name in ("old", "new"):
        with pytest.raises(PermissionError, match="AccessDenied"):
            cw.asarray(VALUES + 1).save(f"{s3.url}/{name}", overwrite=True, **SHARDS)
    assert s3.server.keys(s3.url) == before
    assert_stored(s3, f"{s3.url}/old", VALUES)


def test_what_a_killed_save_leaves_is_named_and_can_be_overwritten(s3):
    s3.proxy.rule = lambda request: (
        Answer(403) if request.method == "DELETE" or request.path.endswith("c/1/0") else None
    )
    with pytest.raises(PermissionError):
        cw.asarray(VALUES).save(s3.url, **SHARDS)
    s3.proxy.rule = lambda request: None
    with pytest.raises(cw.DataError, match="has not finished"):
        cw.open(s3.url)
    with pytest.raises(FileExistsError, match="has not finished"):
        cw.create(s3.url, (40, 30), "i4", **SHARDS)
    cw.create(s3.url, (40, 30), "i4", overwrite=True, **SHARDS)
    assert_stored(s3, s3.url, np.zeros_like(VALUES))


def test_the_output_may_be_an_input(s3):
    old = cw.asarray(VALUES).save(s3.url, **SHARDS)
    old[::-1].T.save(s3.url, overwrite=True, chunk_shape=(30, 20))
    assert s3.server.keys(s3.url) == ["c/0/0", "c/0/1", "chunkwise.json", "zarr.json"]
    assert_stored(s3, s3.url, VALUES[::-1].T)


def test_an_overwrite_that_fails_halfway_keeps_the_result(s3, monkeypatch):
    monkeypatch.setenv("CHUNKWISE_HTTP_ATTEMPTS", "2")
    old = cw.asarray(VALUES).save(s3.url, **SHARDS)
    # A copy can fail under the status 200.
    s3.proxy.rule = lambda request: (
        s3_error(200, "InternalError") if "x-amz-copy-source" in request.headers else None
    )
    with pytest.raises(OSError, match=r"InternalError.*kept at") as caught:
        (old + 1).save(s3.url, overwrite=True, **SHARDS)
    s3.proxy.rule = lambda request: None
    cw.convert(str(caught.value).split()[-1], s3.url, overwrite=True)
    assert_stored(s3, s3.url, VALUES + 1)


@pytest.mark.parametrize("body", [b"", b'<?xml version="1.0"?>\n  ', b"<CopyObjectResult><ETag>"])
def test_a_copy_counts_only_with_its_result(s3, monkeypatch, body):
    monkeypatch.setenv("CHUNKWISE_HTTP_ATTEMPTS", "2")
    cw.asarray(VALUES).save(s3.url, **SHARDS)
    answers = [Answer(200, body)]
    s3.proxy.rule = lambda request: (
        answers.pop()
        if answers and "x-amz-copy-source" in request.headers and request.path.endswith("c/1/0")
        else None
    )
    cw.asarray(VALUES + 1).save(s3.url, overwrite=True, **SHARDS)
    assert_stored(s3, s3.url, VALUES + 1)
    answers += [Answer(200, body)] * 2
    with pytest.raises(OSError, match=r"without the result.*kept at"):
        cw.asarray(VALUES).save(s3.url, overwrite=True, **SHARDS)


def test_an_upload_in_parts_counts_only_with_its_results(s3):
    values = np.arange(9_000_000, dtype="i4")
    unanswered = set()

    def rule(request):
        if request.method == "POST" and request.path not in unanswered:
            unanswered.add(request.path)
            return Answer(200, b"  ")

    s3.proxy.rule = rule
    cw.wrap(values).save(f"{s3.url}.npy")
    assert len(unanswered) == 2
    np.testing.assert_array_equal(np.load(io.BytesIO(s3.server.get(f"{s3.url}.npy"))), values)


def test_of_two_saves_at_once_one_succeeds(s3):
    both_looked = threading.Barrier(2, timeout=60)
    firsts = [1, 2]

    def begin_together(request):
        if request.method == "PUT" and firsts:
            firsts.pop()
            both_looked.wait()

    def save(number):
        try:
            cw.asarray(VALUES + number).save(s3.url, **SHARDS)
        except (FileExistsError, cw.StaleError):
            return []
        return [number]

    s3.proxy.rule = begin_together
    with ThreadPoolExecutor(2) as pool:
        (winner,) = itertools.chain(*pool.map(save, (1, 2)))
    assert_stored(s3, s3.url, VALUES + winner)


def test_other_things_are_never_overwritten(s3):
    s3.server.put(f"{s3.url}/folder/notes.txt", b"mine")
    s3.server.put(f"{s3.url}/file", b"")
    for name, words in (("folder", "a folder with no"), ("file", "a plain file")):
        with pytest.raises(FileExistsError, match=words):
            cw.asarray(VALUES).save(f"{s3.url}/{name}", overwrite=True)
    assert s3.server.keys(s3.url) == ["file", "folder/notes.txt"]


def test_uploads_outlast_passing_faults(s3):
    faults = itertools.cycle(
        [s3_error(503, "SlowDown"), Answer(0, cut=-1), s3_error(400, "RequestTimeout")]
    )
    failed = set()

    def fail_once(request):
        if request.method == "PUT" and request.path not in failed:
            failed.add(request.path)
            return next(faults)

    s3.proxy.rule = fail_once
    cw.asarray(VALUES).save(s3.url, **SHARDS)
    assert_stored(s3, s3.url, VALUES)


@pytest.mark.parametrize(
    "answer", [s3_error(404, "NoSuchBucket"), s3_error(403, "AccessDenied"), Answer(404, b"<html>")]
)
def test_only_no_such_key_reads_as_fill(s3, answer):
    array = cw.asarray(VALUES).save(s3.url, **SHARDS)
    s3.proxy.rule = lambda request: answer if "/c/1" in request.path else None
    with pytest.raises(OSError, match=f"c/1/0.*{answer.status}"):
        np.asarray(array)


def test_a_member_that_is_refused_does_not_vanish(s3, tmp_path):
    cw.save({"u": cw.arange(4), "v": cw.arange(4)}, s3.url)
    refusal = s3_error(403, "AccessDenied")
    s3.proxy.rule = lambda request: refusal if request.path.endswith("/v/zarr.json") else None
    assert list(cw.open(s3.url)) == ["u", "v"]
    with pytest.raises(PermissionError, match="/v/zarr.json"):
        cw.verify(s3.url)
    with pytest.raises(PermissionError):
        cw.convert(s3.url, tmp_path / "copy")


def test_a_refused_record_is_not_taken_for_a_replaced_array(s3):
    array = cw.arange(4).save(s3.url)
    refusal = s3_error(403, "AccessDenied")
    s3.proxy.rule = lambda request: refusal if "chunkwise" in request.path else None
    with pytest.raises(PermissionError):
        np.asarray(array)


def test_what_is_absent_is_named(s3):
    with pytest.raises(FileNotFoundError, match="NoSuchBucket"):
        cw.open("s3://no-such-bucket/a.zarr")
    with pytest.raises(FileNotFoundError, match=s3.url):
        cw.open(s3.url)
    for url in ("s3://", "s3://id:hush/hush@data/a", "s3://data/a/../b", "s3://data?x/a"):
        with pytest.raises(ValueError) as caught:
            cw.open(url)
        assert "hush" not in str(caught.value)
