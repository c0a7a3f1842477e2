"""Reading from a web server: formats, URLs, and what servers and networks do."""

import collections
import errno
import os
import shutil
import zipfile
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.compare import assert_same
from support.programs import run_cli
from support.proxy import Answer, Proxy
from support.servers import HOST, free_ports

VALUES = np.random.default_rng(0).integers(0, 2**31, (240, 300), dtype="i4")
SHARDS = {"chunk_shape": (120, 300), "block_shape": (20, 100)}


def publish(web, name="a.zarr", **options):
    cw.asarray(VALUES).save(web.folder / name, **(options or SHARDS))
    return f"{web.url}/{name}"


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2},
        {"zarr_format": 3},
        {"shards": (100, 100)},
        {"shards": {"shape": (100, 100), "index_location": "start"}},
    ],
)
@pytest.mark.parametrize("server", ["", "/whole"])
def test_reads_what_zarr_python_wrote(web, options, server):
    peer = zarr.create_array(
        web.folder / "a", shape=(340, 300), chunks=(50, 50), dtype="i4", fill_value=7, **options
    )
    peer[:240] = VALUES
    array = cw.open(f"{web.proxy.url}{server}/{web.name}/a")
    for key in (..., np.s_[30:170:3, ::-7], np.s_[[5, 333, 120], 17]):
        assert_same(array[key], peer[...][key])
    chunks = [path for path in (web.folder / "a").rglob("[0-9]*") if path.is_file()]
    assert array.nbytes_stored == sum(path.stat().st_size for path in chunks)


@pytest.mark.parametrize("separator", ["/", "."])
@pytest.mark.parametrize("first_row", [0, 100])
def test_an_old_store_that_names_no_separator_does_not_read_as_fill(web, separator, first_row):
    keys = {"name": "v2", "separator": separator}
    peer = zarr.create_array(
        web.folder / "a",
        shape=VALUES.shape,
        dtype="i4",
        chunks=(100, 100),
        zarr_format=2,
        chunk_key_encoding=keys,
    )
    peer[first_row:] = VALUES[first_row:]
    document = web.folder / "a" / ".zarray"
    document.write_text(document.read_text().replace("dimension_separator", "unknown"))
    assert_same(cw.open(f"{web.url}/a"), peer[...])
    assert cw.verify(f"{web.url}/a").chunks == peer.nchunks_initialized
    web.proxy.rule = lambda request: Answer(403) if "/a/0/0" in request.path else None
    if separator == "/":
        with pytest.raises(PermissionError):
            np.asarray(cw.open(f"{web.url}/a")[:9, :9])


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_groups_are_listed_by_consolidated_metadata(web, version):
    root = zarr.open_group(web.folder / "g", zarr_format=version)
    root.create_array("x", data=VALUES)
    root.create_group("inner").create_array("y", data=VALUES[0])
    group = cw.open(f"{web.url}/g")
    assert_same(group["inner/y"], VALUES[0])
    assert "x" in group and "z" not in group
    with pytest.raises(OSError, match="no consolidated metadata"):
        list(group)
    zarr.consolidate_metadata(web.folder / "g")
    assert list(group) == ["inner", "x"]
    assert list(cw.open(f"{web.url}/g/inner")) == ["y"]


@pytest.mark.parametrize("form", ["zarr3", "zarr2", "nczarr"])
def test_saved_groups_can_be_listed_and_converted(web, tmp_path, form):
    cw.save({"x": cw.asarray(VALUES)}, web.folder / "g", format=form)
    cw.asarray(VALUES[0]).save(web.folder / "g", name="deep/y")
    cw.asarray(VALUES[1]).save(web.folder / "h", name="deep/z", format=form)
    cw.convert(f"{web.url}/g", tmp_path / "copy")
    assert_same(cw.open(tmp_path / "copy/x"), VALUES)
    assert_same(cw.open(tmp_path / "copy/deep/y"), VALUES[0])
    assert list(cw.open(f"{web.url}/h")["deep"]) == ["z"]
    for name, members in (("g", ["deep", "deep/y", "x"]), ("h", ["deep", "deep/z"])):
        peer = zarr.open_consolidated(web.folder / name, mode="r")
        assert sorted(name for name, _ in peer.members(max_depth=None)) == members


@pytest.mark.parametrize("name", ["a b", "été", "a+b", "100%", "a%20b", "what?", "no#1", "a&b=c"])
def test_names_stay_text(web, name):
    cw.save({name: cw.asarray(VALUES[0])}, web.folder / name)
    group = cw.open(f"{web.url}/{quote(name)}/")
    assert list(group) == [name]
    assert_same(group[name], VALUES[0])
    assert_same(cw.open(group.path)[name], VALUES[0])


@pytest.mark.parametrize("name", ["a b", "été", "a+b", "100%"])
def test_a_url_may_be_typed_without_encoding(web, name):
    publish(web, name)
    assert_same(cw.open(f"{web.url}/{name}/zarr.json#top"), VALUES)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_file_is_read_in_parts(web, tmp_path, method):
    values = np.random.default_rng(1).integers(0, 256, (40, 100_000), dtype="u1")
    cw.save({"x": cw.asarray(values)}, tmp_path / "g", chunk_shape=(2, 100_000), codec="none")
    with zipfile.ZipFile(web.folder / "g.zip", "w", method, compresslevel=1) as archive:
        for path in (tmp_path / "g").rglob("*"):
            archive.write(path, path.relative_to(tmp_path / "g"))
    sent = []
    web.proxy.rule = lambda request: (sent.append(request.forward()), sent[-1])[1]
    assert_same(cw.open(f"{web.url}/g.zip/x")[7], values[7])
    assert sum(len(answer.body) for answer in sent) < values.nbytes / 4
    web.proxy.rule = lambda request: None
    assert_same(cw.open(f"{web.url}/g.zip")["x"], values)
    assert_same(cw.open(f"{web.proxy.url}/whole/{web.name}/g.zip")["x"], values)


@pytest.mark.parametrize(("order", "dtype"), [("C", "<f4"), ("F", ">i4")])
def test_a_npy_file_is_read_in_parts(web, order, dtype):
    values = np.arange(3 * 500 * 700).reshape(3, 500, 700).astype(dtype, order=order)
    np.save(web.folder / "a.npy", values)
    array = cw.open(f"{web.url}/a.npy")
    web.proxy.requests.clear()
    assert array[2, 499, 699].item() == values[2, 499, 699]
    assert [request.headers["range"][:6] for request in web.proxy.requests] == ["bytes="]
    assert_same(array, values.astype(dtype[1:]))


@pytest.mark.parametrize("name", ["a.nc", "a.b2nd"])
def test_other_formats_open_and_verify(web, s3, name):
    member = "x" if name == "a.nc" else None
    inner = "/x" if member else ""
    cw.asarray(VALUES).save(web.folder / name, name=member)
    cw.asarray(VALUES).save(f"{s3.url}/{name}", name=member)
    for url in (f"{web.url}/{name}", f"{s3.url}/{name}"):
        assert_same(cw.open(url + inner), VALUES)
        assert cw.verify(url).arrays == 1 and cw.verify(url)


def test_verify_needs_no_listing(web):
    cw.save({"x": cw.asarray(VALUES)}, web.folder / "g", **SHARDS)
    (web.folder / "g/x/c/0/0").unlink()
    assert cw.verify(f"{web.url}/g", missing="fill") == cw.Verification(1, 1, 1, ())
    assert len(web.proxy.seen("GET", "c/1/0")) == 1
    assert "lacks 1 of its 2 chunks" in cw.verify(f"{web.url}/g").damage[0].message


def test_the_query_goes_with_each_request_and_into_no_message(web):
    url = publish(web)
    query = "?sig=s3cret%2F+x&sv=1"
    web.proxy.rule = lambda request: None if request.path.endswith(query) else Answer(403)
    array = cw.open(url + query)
    assert_same(array, VALUES)
    assert "s3cret" not in repr(array) + array.explain()
    assert "s3cret" not in run_cli("info", url + query).stdout
    for wrong in (f"{url}-not{query}", f"{url}?sig=s3cret"):
        with pytest.raises(OSError, match=r"a\.zarr") as caught:
            cw.open(wrong)
        assert "s3cret" not in str(caught.value)
    with pytest.raises(ValueError, match="is an array") as caught:
        cw.open_group(url + query)
    assert "s3cret" not in str(caught.value)


def test_a_url_that_is_signed_for_one_file(web):
    publish(web, "a.zip")
    path = f"/{web.name}/a.zip?sig=1"
    web.proxy.rule = lambda request: None if request.path == path else Answer(403)
    assert_same(cw.open(web.proxy.url + path), VALUES)


def test_a_password_is_sent_to_its_own_server_only(web, nginx):
    publish(web)
    origin = web.proxy.url.removeprefix("http://")
    url = f"http://ann:p%40ss%2Fword@{origin}/private/{web.name}/a.zarr"
    array = cw.open(url)
    assert_same(array, VALUES)
    assert "word" not in repr(array) + array.explain()
    # However the last is taken apart, its host is our own server.
    for wrong, error in (("p%40ss%2Fwor", PermissionError), (f"p@{origin}/wor", ValueError)):
        with pytest.raises(error) as caught:
            cw.open(url.replace("p%40ss%2Fword", wrong))
        assert "wor" not in str(caught.value)
    with Proxy(nginx.port) as other:
        web.proxy.rule = lambda request: Answer(
            307, headers={"location": other.url + request.path.removeprefix("/private")}
        )
        assert_same(cw.open(url), VALUES)
        assert other.requests
        assert not any("authorization" in request.headers for request in other.requests)


def test_https_checks_the_certificate_and_stays_https(web, nginx, monkeypatch):
    publish(web)
    with pytest.raises(OSError, match="certificate"):
        cw.open(f"{nginx.tls_url}/{web.name}/a.zarr")
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))
    assert_same(cw.open(f"{nginx.tls_url}/{web.name}/a.zarr"), VALUES)
    with pytest.raises(OSError, match="less safe"):
        cw.open(f"{nginx.tls_url}/unsafe/{web.name}/a.zarr")


@pytest.mark.parametrize("fault", [500, 503, 429, "no answer", "half an answer"])
def test_passing_faults_are_outlasted(web, fault):
    url = publish(web)
    tries = collections.Counter()

    def fail_at_first(request):
        tries[request.path] += 1
        if tries[request.path] > 2:
            return None
        if isinstance(fault, int):
            return Answer(fault)
        answer = request.forward()
        answer.cut = -1 if fault == "no answer" else len(answer.body) // 2
        return answer

    array = cw.open(url)
    web.proxy.rule = fail_at_first
    assert_same(array, VALUES)


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (400, 1), (204, 1), (503, 3)])
def test_only_an_absent_chunk_reads_as_fill(web, monkeypatch, status, tries):
    monkeypatch.setenv("CHUNKWISE_HTTP_ATTEMPTS", "3")
    url = publish(web)
    web.proxy.rule = lambda request: Answer(status) if "c/1/0" in request.path else None
    with pytest.raises(OSError, match=f"c/1/0.*{status}"):
        np.asarray(cw.open(url))
    assert len(web.proxy.seen("GET", "c/1/0")) == tries
    status = 404
    assert not np.asarray(cw.open(url, missing="fill")[120:]).any()
    with pytest.raises(cw.DataError, match="c/1/0 is absent"):
        np.asarray(cw.open(url))


def test_a_silent_server_times_out(web, monkeypatch):
    monkeypatch.setenv("CHUNKWISE_HTTP_TIMEOUT", "1")
    monkeypatch.setenv("CHUNKWISE_HTTP_ATTEMPTS", "1")
    web.proxy.rule = lambda request: web.proxy.stall()
    with pytest.raises(TimeoutError, match=r"a\.zarr"):
        cw.open(f"{web.url}/a.zarr")


def test_a_shard_that_is_replaced_between_two_requests_is_noticed(web):
    url = publish(web, codec="none", **SHARDS)
    shard = web.folder / "a.zarr/c/0/0"

    def replace_after_index(request):
        answer = request.forward()
        if request.headers["range"].startswith("bytes=-"):
            shutil.copy(web.folder / "a.zarr/c/1/0", shard)
            os.utime(shard, (1, 1))
        return answer

    web.proxy.rule = replace_after_index
    with pytest.raises(cw.StaleError, match="c/0/0 was replaced"):
        np.asarray(cw.open(url)[:10])


def test_a_removed_array_does_not_read_as_fill(web):
    array = cw.open(publish(web))
    shutil.rmtree(web.folder / "a.zarr")
    with pytest.raises(cw.StaleError, match="removed"):
        np.asarray(array)


def test_ranges_other_than_those_asked_for(web):
    url = publish(web, codec="none", **SHARDS)
    array = cw.open(url)

    def send_less(request):
        first, last = request.headers["range"].removeprefix("bytes=").split("-")
        if first:
            first = int(first) + shift
            request.headers["range"] = f"bytes={first}-{min(int(last), first + 4999)}"

    web.proxy.rule = lambda request: send_less(request) if "/c/" in request.path else None
    shift = 0
    assert_same(array[:30], VALUES[:30])
    shift = 4
    with pytest.raises(OSError, match="range that was not asked for"):
        np.asarray(array[:30])


def test_mistakes_are_named(web, monkeypatch):
    url = publish(web)
    (web.folder / "page").write_text("<html></html>")
    with pytest.raises(cw.DataError, match="web page"):
        cw.open(f"{web.url}/page")
    with pytest.raises(FileNotFoundError, match="nothing"):
        cw.open(f"{web.url}/nothing")
    with pytest.raises(ValueError, match="read-only"):
        cw.open(url, mode="r+")
    for name in ("b.zarr", "b.zip", "b.npy"):
        with pytest.raises(ValueError, match="read-only"):
            cw.asarray(VALUES).save(f"{web.url}/{name}")
    with pytest.raises(ValueError, match="Protocol not known"):
        cw.open("nowhere://bucket/a.zarr")
    assert "s3:// and gs://" in run_cli("info", "nowhere://bucket/a.zarr", status=1).stderr
    with pytest.raises(ValueError, match="pass it as text"):
        cw.open(Path(url))
    with pytest.raises(OSError) as caught:
        cw.open(f"http://{HOST}:{free_ports(1)[0]}/a.zarr")
    assert caught.value.errno == errno.ECONNREFUSED
    monkeypatch.setenv("CHUNKWISE_HTTP_TIMEOUT", "soon")
    with pytest.raises(ValueError, match="CHUNKWISE_HTTP_TIMEOUT"):
        cw.open(url)


def test_one_level_of_a_large_blosc_chunk_fetches_a_small_part(web):
    values = np.random.default_rng(0).integers(0, 500, (37, 200, 300)).astype("f4")
    codec = zarr.codecs.BloscCodec(cname="lz4", blocksize=65536)
    zarr.create_array(web.folder / "a", data=values, chunks=values.shape, compressors=codec)
    assert_same(cw.open(f"{web.proxy.url}/{web.name}/a")[20], values[20])
    asked = [one.headers["range"][6:].split("-") for one in web.proxy.fetches("/c/")]
    size = (web.folder / "a/c/0/0/0").stat().st_size
    assert 0 < sum(int(last) - int(first) for first, last in asked) < size / 4
