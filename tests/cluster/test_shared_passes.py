"""`comm=`, with ranks as threads."""

import shutil
from collections import defaultdict

import netCDF4
import numpy as np
import pytest
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_close, assert_identical, assert_same, scratch_path
from support.counting import Counted
from support.expressions import KINDS, LARGE, LAYOUT, OTHER_DTYPES, REDUCTIONS, X, draws, uses_of
from support.ranks import files_of, on_ranks, outcomes


@pytest.fixture(scope="module")
def stored():
    return cw.wrap(X).save(scratch_path(), **LAYOUT)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_the_bits_of_one_process(kind, stored):
    array = KINDS[kind](cw, stored)
    alone = array.compute()
    assert_close(alone, KINDS[kind](np, X), atol=1e-9)
    for size in (2, 5):
        for result in on_ranks(size, lambda comm: array.compute(comm=comm)):
            assert_identical(result, np.asarray(alone))
            assert (result.block_shape, result.codec) == (alone.block_shape, alone.codec)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_reduction_merges_its_parts_in_the_order_of_one_process(name):
    def reduced(counter):
        return REDUCTIONS[name](cw, counter.array)

    alone = np.asarray(reduced(Counted(LARGE, (2, 400, 30))))
    np.testing.assert_allclose(alone, REDUCTIONS[name](np, LARGE), rtol=1e-6)
    for size in (2, 3, 6):
        counters = [Counted(LARGE, (2, 400, 30)) for _ in range(size)]
        for result in on_ranks(size, lambda c, all=counters: reduced(all[c.rank]).compute(comm=c)):
            assert_identical(result, alone)
        assert sum(bool(counter.reads) for counter in counters) >= min(size, 3)


@pytest.mark.parametrize("name", ["sort", "argsort"])
def test_ranks_share_the_merging_of_one_long_lane(name, stored):
    array = getattr(cw, name)(stored, axis=None)
    with cw.config(memory="2MiB"):
        assert "merge" in array.explain()
        results = on_ranks(3, lambda comm: array.compute(comm=comm))
    for result in results:
        assert_same(result, getattr(np, name)(X, axis=None))


def test_random_values_do_not_depend_on_the_ranks():
    array = draws(cw.random.default_rng(3))
    results = on_ranks(3, lambda comm: array.compute(comm=comm, chunk_shape=(1, 20, 30)))
    assert_identical(results[1], np.asarray(array))


@settings(max_examples=10)
@given(st.integers(1, 6), st.data())
def test_a_save_has_the_files_of_one_process(stored, size, data):
    blocks = data.draw(st.tuples(st.integers(6, 20), st.integers(10, 50), st.just(30)))
    times = data.draw(st.tuples(st.integers(1, 3), st.integers(1, 2), st.just(1)))
    options = data.draw(
        st.sampled_from([{}, {"format": "zarr2"}, {"keep_bits": 7}, {"favor": "balance"}])
    )
    options = {"block_shape": blocks, "chunk_shape": np.multiply(blocks, times), **options}
    array = stored[::-1] - stored.mean(axis=data.draw(st.sampled_from([None, 0, (0, 1)])))
    alone, shared = scratch_path(), scratch_path()
    array.save(alone, **options)
    results = on_ranks(size, lambda comm: array.save(shared, comm=comm, **options))
    assert files_of(shared) == files_of(alone)
    assert_identical(results[-1], zarr.open_array(shared)[...])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.npy", {}),
        ("a.zip", LAYOUT),
        ("a.b2nd", LAYOUT),
        ("a.nc", {"name": "a", "chunk_shape": (8, 25, 30)}),
        ("a.zarr", {"name": "in/here", **LAYOUT}),
        ("a.zarr", {"name": "a", "format": "nczarr", "chunk_shape": (8, 25, 30)}),
    ],
)
def test_other_destinations(name, options, stored, tmp_path):
    results = on_ranks(3, lambda comm: (stored + 1).save(tmp_path / name, comm=comm, **options))
    for result in results:
        assert_same(result, X + 1)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("dtype", OTHER_DTYPES)
def test_other_dtypes(dtype, tmp_path):
    values = OTHER_DTYPES[dtype]
    stored = cw.wrap(values).save(tmp_path / "in", **LAYOUT)
    arrays = uses_of(cw, stored)
    [results, _, _] = on_ranks(3, lambda comm: cw.compute(*arrays, comm=comm))
    for result, alone in zip(results, cw.compute(*arrays), strict=True):
        np.testing.assert_array_equal(np.asarray(result), np.asarray(alone), strict=True)
    on_ranks(3, lambda comm: arrays[0].save(tmp_path / "out", comm=comm, **LAYOUT))
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "out")[...], uses_of(np, values)[0])


def test_joined_netcdf_files_keep_the_types_of_their_attributes(tmp_path):
    for year in range(3):
        with netCDF4.Dataset(tmp_path / f"{year}.nc", "w") as file:
            for name, extent in zip(("time", "y", "x"), (16, 50, 30)):
                file.createDimension(name, extent)
            file.version = np.int16(2)
            file.createVariable("time", "i4", ("time",))[:] = np.arange(16) + 16 * year
            file.createVariable("x_", "f8", ("time", "y", "x"))[:] = X[16 * year : 16 * year + 16]
    joined = cw.open(tmp_path / "?.nc", concat="time")
    on_ranks(3, lambda comm: joined.save(tmp_path / "all.nc", comm=comm, chunk_shape=(8, 25, 30)))
    with netCDF4.Dataset(tmp_path / "all.nc") as file:
        np.testing.assert_array_equal(file["x_"][:], X)
        assert file.version.dtype == np.int16


def test_the_xml_of_an_image_collection_goes_along(tmp_path):
    group = cw.save({"a": X[0]}, tmp_path / "in", attrs={"bioformats2raw.layout": 3})
    (tmp_path / "in/OME").mkdir()
    (tmp_path / "in/OME/METADATA.ome.xml").write_text("<OME/>")
    on_ranks(2, lambda comm: group.save(tmp_path / "out", comm=comm))
    assert (tmp_path / "out/OME/METADATA.ome.xml").read_text() == "<OME/>"


def test_only_rank_0_reads_samples_for_the_codec(tmp_path):
    counters = [Counted(X, (8, 25, 30)) for _ in range(3)]
    options = {"favor": "balance", **LAYOUT}
    on_ranks(3, lambda c: counters[c.rank].array.save(tmp_path / "out", comm=c, **options))
    assert [counter.reads.total() for counter in counters[1:]] == [4, 4]


def test_an_intermediate_result_in_memory_travels_in_rounds():
    x = cw.random.default_rng(0).random((2, 600, 1000))
    array = (x - x.mean(axis=0)).max()
    with cw.config(memory="40MiB"):
        assert "temporary file" not in array.explain()
        expected = np.asarray(array)
        for result, size in on_ranks(2, lambda c: (array.compute(comm=c), c.longest_message)):
            assert_identical(result, expected)
            assert 2**20 < size < 3.5 * 2**20


def test_results_whose_chunks_cut_across_each_other(tmp_path):
    with cw.config(memory="1GiB"):
        x = cw.arange(3000 * 2900).reshape(3000, 2900) % 1000
        arrays = {"wide": x * 0.5, "narrow": x.astype("float32"), "mean": (x * 0.1).mean()}
        alone = cw.save(arrays, tmp_path / "alone", block_shape=(100, 2900))
        wide, narrow = alone["wide"].chunk_shape[0], alone["narrow"].chunk_shape[0]
        assert narrow % wide != 0
        on_ranks(2, lambda c: cw.save(arrays, tmp_path / "shared", comm=c, block_shape=(100, 2900)))
    assert files_of(tmp_path / "shared") == files_of(tmp_path / "alone")


def test_a_group_is_saved_and_replaced_in_place(stored, tmp_path):
    group = cw.save({"a": stored, "deep/b": stored[0]}, tmp_path / "g", attrs={"n": 1}, **LAYOUT)
    on_ranks(3, lambda comm: group.save(tmp_path / "g", overwrite=True, codec="zstd", comm=comm))
    assert zarr.open_group(tmp_path / "g").attrs["n"] == 1
    assert group["a"].codec == "zstd"
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "g/deep/b")[...], X[0])


@pytest.mark.parametrize(
    ("call", "passes"),
    [
        (lambda x, comm, path: (x * 2).save(path, comm=comm, **LAYOUT), 1),
        (lambda x, comm, path: (x - x.mean(axis=0)).save(path, comm=comm, **LAYOUT), 2),
        (lambda x, comm, path: (x * 2).compute(comm=comm, block_shape=(8, 25, 30)), 1),
        (lambda x, comm, path: cw.compute(x.sum(), x.max(), comm=comm), 1),
        (lambda x, comm, path: cw.median(x, axis=0).compute(comm=comm), 1),
        (lambda x, comm, path: cw.histogram(x, [-1, 0, 1])[0].compute(comm=comm), 1),
    ],
)
def test_each_rank_reads_its_share(call, passes, tmp_path):
    counters = [Counted(LARGE, (8, 25, 30)) for _ in range(4)]
    on_ranks(4, lambda comm: call(counters[comm.rank].array, comm, tmp_path / "out"))
    reads = [counter.reads.total() for counter in counters]
    # A block on the border between two ranks' shares may be read by both.
    assert passes * 128 <= sum(reads) <= passes * 128 + 3 * 8
    assert max(reads) <= passes * 128 / 4 * 1.5


def test_intermediate_results_beyond_the_budget_lie_in_shared_files(tmp_path):
    maps = np.random.default_rng(2).normal(size=(64, 128, 256)).astype("float32")
    counters = [Counted(maps, (1, 128, 256)) for _ in range(3)]
    series = {"chunk_shape": (64, 16, 64), "block_shape": (64, 16, 16)}
    with cw.config(memory="4MiB"):
        on_ranks(3, lambda c: counters[c.rank].array.save(tmp_path / "out", comm=c, **series))
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "out")[...], maps)
    reads = [counter.reads.total() for counter in counters]
    assert 64 <= sum(reads) <= 72 and max(reads) <= 24
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_quantiles_that_are_counted_in_rounds(stored):
    with cw.config(memory="4MiB"):
        median = cw.median(stored)
        assert "count values" in median.explain()
        for result in on_ranks(3, lambda comm: median.compute(comm=comm)):
            assert_same(result, np.median(X))


@pytest.mark.parametrize("failing", range(3))
@pytest.mark.parametrize("in_pass", [1, 2])
@pytest.mark.parametrize("name", ["out.zarr", "out.npy"])
def test_when_one_rank_fails_all_raise_and_the_old_array_stands(failing, in_pass, name, tmp_path):
    cw.arange(3).save(tmp_path / name)
    x = cw.asarray(LARGE, block_shape=(8, 100, 30))

    def save(comm):
        def function(block):
            if comm.rank == failing:
                raise ZeroDivisionError("mine")
            return block

        mapped = cw.map_blocks(function, x)
        array = x - mapped.sum() if in_pass == 1 else mapped - x.sum()
        array.save(tmp_path / name, overwrite=True, comm=comm, chunk_shape=(8, 400, 30))

    errors = outcomes(3, save)
    assert isinstance(errors.pop(failing), ZeroDivisionError)
    for error in errors:
        assert isinstance(error, RuntimeError)
        assert f"rank {failing}" in str(error) and "mine" in str(error)
    assert cw.open(tmp_path / name).tolist() == [0, 1, 2]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_rank_0_clears_up_only_once_the_others_have_removed_their_files(stored, tmp_path):
    at_each_message = []

    def save(comm):
        if comm.rank == 1:
            comm.on_send(b"", lambda: at_each_message.append(any(tmp_path.glob(".*/*/1-1"))))
        stored.save(tmp_path / "out.npy", comm=comm)

    on_ranks(2, save)
    assert any(at_each_message) and not at_each_message[-1]


def test_a_damaged_chunk_is_the_same_error_on_all_ranks(tmp_path):
    source = cw.wrap(X).save(tmp_path / "in", **LAYOUT)
    (tmp_path / "in/c/5/1/0").write_bytes(b"junk")
    errors = outcomes(3, lambda comm: source.save(tmp_path / "out", comm=comm, **LAYOUT))
    assert {(type(error), str(error)) for error in errors} == {(cw.DataError, str(errors[0]))}
    assert "rank 2" in str(errors[0]) and "c/5/1/0" in str(errors[0])
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(("name", "words"), [("a.zarr", b"zarr_format"), ("a.npy", b".chunkwise-")])
def test_a_folder_that_other_ranks_cannot_see(name, words, stored, tmp_path):
    def hide():
        for folder in tmp_path.iterdir():
            shutil.rmtree(folder)

    def save(comm):
        comm.on_send(words, hide)
        stored.save(tmp_path / name, comm=comm)

    for error in outcomes(2, save):
        assert isinstance(error, FileNotFoundError) and "share" in str(error)
    assert not list(tmp_path.iterdir())


def test_an_existing_output_is_refused_on_all_ranks(stored, tmp_path):
    stored.save(tmp_path / "out")
    errors = outcomes(3, lambda comm: stored.save(tmp_path / "out", comm=comm))
    assert [type(error) for error in errors] == [FileExistsError] * 3


# `odd` is 1 on one rank, and 0 on the others.
DISAGREEMENTS = {
    "shape": lambda x, odd, path, comm: x[odd:].save(path, comm=comm),
    "expression": lambda x, odd, path, comm: (x + odd).compute(comm=comm),
    "values in memory": lambda x, odd, path, comm: (x + np.full(30, odd)).save(path, comm=comm),
    "expression: its": lambda x, odd, path, comm: (
        cw.random.default_rng(odd).random(9).compute(comm=comm)
    ),
    "path": lambda x, odd, path, comm: x.save(f"{path}{odd}", comm=comm),
    "layout": lambda x, odd, path, comm: x.save(path, codec=["lz4", "zstd"][odd], comm=comm),
    "attributes": lambda x, odd, path, comm: x.save(path, attrs={"n": odd}, comm=comm),
    "call": lambda x, odd, path, comm: x.save(path, comm=comm) if odd else x.compute(comm=comm),
    "number of arrays": lambda x, odd, path, comm: cw.compute(*[x] * (1 + odd), comm=comm),
    "name": lambda x, odd, path, comm: cw.save({"ab"[odd]: x}, path, comm=comm),
}


@pytest.mark.parametrize("what", DISAGREEMENTS)
def test_ranks_that_disagree_all_raise(what, stored, tmp_path):
    call = DISAGREEMENTS[what]
    for error in outcomes(4, lambda c: call(stored, int(c.rank == 3), tmp_path / "out", c)):
        assert isinstance(error, ValueError)
        assert "rank 3 differs from rank 0" in str(error) and what in str(error)
    assert not list(tmp_path.iterdir())


def test_a_wrong_argument_on_one_rank(stored):
    options = defaultdict(dict, {1: {"chunks": 3}})
    errors = outcomes(3, lambda comm: stored.compute(comm=comm, **options[comm.rank]))
    assert [type(error) for error in errors] == [RuntimeError, TypeError, RuntimeError]
    assert "rank 1: TypeError: unexpected keyword 'chunks'" in str(errors[0])
