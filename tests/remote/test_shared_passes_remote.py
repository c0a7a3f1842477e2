"""Ranks that read from a web server and write to S3."""

import pickle
import re

import numpy as np
import pytest

import chunkwise as cw
from support import assert_identical, assert_same
from support.expressions import LAYOUT, X
from support.ranks import files_of, on_ranks, outcomes


def test_each_chunk_is_fetched_by_one_rank(web, tmp_path):
    cw.wrap(X).save(web.folder / "x.zarr", format="zarr2", chunk_shape=(4, 25, 30))
    x = cw.open(f"{web.url}/x.zarr")
    web.proxy.requests.clear()
    [copy, _, _] = on_ranks(3, lambda c: x.save(tmp_path / "out", comm=c, chunk_shape=(4, 25, 30)))
    assert_same(copy, X)
    paths = [request.path for request in web.proxy.fetches() if request.path[-1].isdigit()]
    assert len(paths) == len(set(paths)) == 24


@pytest.mark.parametrize("name", ["x.zarr", "x.npy", "x.zip", "x.b2nd", "x.nc"])
def test_an_expression_over_a_url_pickles(name, web):
    cw.wrap(X).save(web.folder / name, name="v" if name == "x.nc" else None)
    x = cw.open(f"{web.url}/{name}")
    data = pickle.dumps(-(x["v"] if name == "x.nc" else x))
    assert web.url.encode() in data
    assert_same(pickle.loads(data), -X)


def test_ranks_write_to_s3_with_no_shared_folder(s3, tmp_path):
    x = cw.asarray(X, **LAYOUT)
    with cw.config(temp_dir=tmp_path / "absent"):
        for overwrite, array in ((False, x), (True, x[:20] - x.mean(axis=0))):
            options = {"overwrite": overwrite, **LAYOUT}
            results = on_ranks(
                3, lambda c, a=array, o=options: cw.save({"a": a}, s3.url, comm=c, **o)
            )
            cw.save({"a": array}, tmp_path / "alone", **options)
            stored = {key: s3.server.get(f"{s3.url}/{key}") for key in s3.server.keys(s3.url)}
            # On S3 the record of a save also has an id.
            stored["a/chunkwise.json"] = re.sub(rb',"id":"\w+"', b"", stored["a/chunkwise.json"])
            assert stored == {str(k): v for k, v in files_of(tmp_path / "alone").items()}
            assert_identical(results[2]["a"], np.asarray(array))


def test_a_rank_with_another_endpoint_is_refused(s3, monkeypatch):
    def save(comm):
        # Rank 0 has its store by the time that it describes the array to the others.
        comm.on_send(b"zarr_format", lambda: monkeypatch.setenv("AWS_ENDPOINT_URL", s3.server.url))
        cw.asarray(X).save(s3.url, comm=comm, **LAYOUT)

    for error in outcomes(2, save):
        assert isinstance(error, OSError) and "must share that S3 endpoint" in str(error)
    assert s3.server.keys(s3.url) == []


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_failed_save_leaves_no_key_of_any_rank(overwrite, s3):
    if overwrite:
        cw.arange(3).save(s3.url)
    before = s3.server.keys(s3.url)

    def save(comm):
        def function(block):
            return block + 1 // comm.rank

        array = cw.map_blocks(function, cw.asarray(X, **LAYOUT))
        array.save(s3.url, overwrite=overwrite, comm=comm, **LAYOUT)

    errors = outcomes(3, save)
    assert [type(error) for error in errors] == [ZeroDivisionError, RuntimeError, RuntimeError]
    assert any(one.method == "PUT" and "/c/5/" in one.path for one in s3.proxy.requests)
    assert s3.server.keys(s3.url) == before
