"""Expressions and views pickle, and stay lazy."""

import pickle
import shutil
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import chunkwise as cw
from support import assert_close, assert_identical, assert_same, run_python, scratch_path
from support.bitcode import compile_c
from support.expressions import KINDS, LAYOUT, OTHER_DTYPES, X, draws, uses_of

FROZEN = Path(__file__).with_name("data") / "expressions-1.pickle"


@pytest.fixture(scope="module")
def stored():
    return cw.wrap(X).save(scratch_path(), dims=("t", "y", "x"), attrs={"units": "K"}, **LAYOUT)


def again(array):
    return pickle.loads(pickle.dumps(array))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_comes_back_with_the_same_plan_and_bits(kind, stored):
    original = KINDS[kind](cw, stored)
    copy = again(original)
    assert copy.codec is None
    assert (copy.explain(), copy.dims, copy.attrs) == (
        original.explain(),
        original.dims,
        original.attrs,
    )
    assert_identical(copy, np.asarray(original))
    assert_close(copy, KINDS[kind](np, X), atol=1e-9)


def test_random_arrays_keep_their_values():
    original = draws(cw.random.default_rng())
    assert len(pickle.dumps(original)) < 10_000
    assert_identical(again(original), np.asarray(original))


def test_another_process_reads_the_store_when_it_evaluates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = pickle.dumps(cw.wrap(X).save("x.zarr").max() + 1)
    assert len(data) < 1000
    zarr.open_array("x.zarr")[3, 3, 3] = 99
    Path("pickle").write_bytes(data)
    code = "import pickle, sys; print(float(pickle.load(open(sys.argv[1], 'rb'))))"
    assert run_python(code, tmp_path / "pickle", cwd="/").stdout == "100.0\n"


IN_MEMORY = {
    "compressed": cw.asarray(X, **LAYOUT),
    "wrapped": cw.wrap(X),
    "fortran": cw.wrap(np.asfortranarray(X)),
    "reversed": cw.wrap(X[::-1].copy()[::-1]),
    "big-endian": cw.wrap(X.astype(">f8")),
}


@given(st.sampled_from(list(IN_MEMORY)), basic_indices(X.shape, allow_newaxis=True))
def test_any_selection_of_values_in_memory(kind, key):
    assert_same(again(IN_MEMORY[kind][key]), X[key])
    assert_same(again(-IN_MEMORY[kind][key]), -X[key])


@pytest.mark.parametrize("kind", ["compressed", "wrapped"])
def test_only_the_needed_part_of_memory_is_kept(kind):
    assert len(pickle.dumps(IN_MEMORY[kind].mean(axis=2)[:4, :5])) < X.nbytes / 50


def test_repeated_values_are_kept_once():
    huge = cw.wrap(np.broadcast_to(np.arange(3.0), (2**40, 3)))
    assert_same(again(huge + 1)[-1], [1.0, 2, 3])


def test_strings_mean_the_same_in_another_process(tmp_path):
    words = np.array(["", "één", "two"], np.dtypes.StringDType())
    (tmp_path / "pickle").write_bytes(pickle.dumps(cw.concat([cw.asarray(words), words[1:]])))
    code = "import pickle; print(ascii(pickle.load(open('pickle', 'rb')).tolist()))"
    assert run_python(code, cwd=tmp_path).stdout.strip() == ascii([*words, *words[1:]])


def test_a_write_to_a_view_reaches_the_store_or_raises(tmp_path):
    array = cw.create(tmp_path / "a.zarr", (4, 6), "int32")
    again(array[1:3].reshape(-1))[5:7] = 7
    assert np.argwhere(zarr.open_array(tmp_path / "a.zarr")[...]).tolist() == [[1, 5], [2, 0]]
    with pytest.raises(ValueError, match="read-only"):
        again(cw.open(tmp_path / "a.zarr")[1])[0] = 1


def test_options_of_open_are_kept(tmp_path):
    path = tmp_path / "a.zarr"
    cw.arange(8).save(path, attrs={"scale_factor": 0.5}, chunk_shape=4)
    assert_same(again(cw.open(path)[1:3]), [0.5, 1])
    assert_same(again(cw.open(path, decode=False)[1:3]), [1, 2])
    strict = again(cw.open(path, missing="error") + 1)
    (path / "c" / "1").unlink()
    with pytest.raises(cw.DataError, match="absent"):
        strict.compute()


@pytest.mark.parametrize("name", ["a.npy", "a.zip", "a.b2nd", "a.nc"])
def test_operands_in_single_files(name, tmp_path):
    stored = cw.wrap(X).save(tmp_path / name, name="x" if name == "a.nc" else None)
    assert len(pickle.dumps(stored * 2)) < 1000
    assert_same(again(stored * 2), X * 2)


def test_joined_files_go_by_their_paths(tmp_path):
    for part in range(3):
        cw.wrap(X[part::3]).save(tmp_path / f"{part}.nc", name="v", dims=("t", "y", "x"))
    joined = cw.open(tmp_path / "*.nc", concat="t")["v"]
    assert len(pickle.dumps(joined)) < 2000
    assert again(joined).dims == ("t", "y", "x")
    assert_same(again(joined), np.concatenate([X[part::3] for part in range(3)]))


@pytest.mark.parametrize("dtype", OTHER_DTYPES)
@pytest.mark.parametrize("hold", [cw.wrap, cw.asarray])
def test_other_dtypes(dtype, hold):
    for original in uses_of(cw, hold(OTHER_DTYPES[dtype][:12, :5])):
        np.testing.assert_array_equal(
            np.asarray(again(original)), np.asarray(original), strict=True
        )


def test_a_write_to_values_that_came_from_a_pickle_stays_there():
    values = np.arange(4)
    for original in (cw.wrap(values), cw.asarray(values)[::-1][::-1], cw.wrap(values) * 1):
        copy = again(original)
        copy[0] = 7
        assert (copy.tolist(), original.tolist()) == ([7, 1, 2, 3], [0, 1, 2, 3])


def test_an_operand_may_grow_but_not_shrink_or_vanish(tmp_path):
    array = cw.arange(4).save(tmp_path / "a.zarr")
    expression = array + 1
    data = pickle.dumps([expression, array.reshape(2, 2)])
    array.append([9])
    assert [a.tolist() for a in pickle.loads(data)] == [[1, 2, 3, 4], [[0, 1], [2, 3]]]
    with pytest.raises(cw.StaleError, match="written to"):
        pickle.dumps(expression)
    array.resize(3)
    with pytest.raises(cw.StaleError, match=r"was int64 \(4,\).*now int64 \(3,\)"):
        pickle.loads(data)
    shutil.rmtree(tmp_path / "a.zarr")
    with pytest.raises(FileNotFoundError):
        pickle.loads(data)


def test_a_deep_graph():
    total = cw.arange(3)
    for _ in range(50_000):
        total = -total
    data = pickle.dumps(total)
    assert pickle.dumps(pickle.loads(data)) == data
    assert len(data) > 50_000


def test_damage_anywhere_raises(stored):
    restore, (data, recipes) = stored.mean().__reduce__()
    for place in range(len(data)):
        flipped = bytes([*data[:place], data[place] ^ 1, *data[place + 1 :]])
        for damaged in (flipped, data[:place]):
            with pytest.raises(cw.DataError, match="serialised expression"):
                restore(damaged, recipes)


def test_a_library_goes_by_value(tmp_path):
    path = compile_c("""
        #include <chunkwise/block_function.h>
        double twice(double x) { return 2 * x; }
        const char* fill(const chunkwise_block* out, const chunkwise_block* in, int32_t count,
                         const chunkwise_window* window, const chunkwise_param* params) {
          for (int64_t i = 0; i < out->size; ++i)
            ((double*)out->data)[i] = chunkwise_real_param(params, "value", 0);
          return 0;
        }""")
    library = cw.load_library("pickled", path)
    data = pickle.dumps(library.twice(cw.generate(library.fill, 3, value=1.5)))
    cw.unregister("pickled")
    path.unlink()
    assert_same(pickle.loads(data), [3.0, 3, 3])


def test_python_functions_go_through_pickle(stored, tmp_path):
    assert_same(again(cw.map_blocks(np.round, stored, halo=1, decimals=1)), X.round(1))
    zarr.create_array(tmp_path / "z.zarr", data=X)
    assert_same(again(cw.wrap(zarr.open_array(tmp_path / "z.zarr"))[0]), X[0])

    def rows(out, window):
        out[...] = window.start[0]

    local = cw.generate(rows, 4, "int8", block_shape=2)
    with pytest.raises((AttributeError, pickle.PicklingError), match="rows"):
        pickle.dumps(local)
    assert pickle.loads(cloudpickle.dumps(local)).tolist() == [0, 0, 2, 2]


def test_a_udf_goes_by_name_or_by_value(tmp_path, monkeypatch):
    source = "import chunkwise as cw\n@cw.udf\ndef bump(x, *, by=1): return x + by\n"
    (tmp_path / "bumping.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    bump = __import__("bumping").bump
    by_name = pickle.dumps(bump(cw.arange(3), by=2))
    assert pickle.loads(by_name).tolist() == [2, 3, 4]

    halve = cw.udf(lambda x, by: x / by)
    assert again(halve(cw.arange(3), 2)).tolist() == [0, 0.5, 1]
    sys.modules["bumping"].bump = halve
    with pytest.raises(cw.StaleError, match="gave int64 when it was pickled"):
        pickle.loads(by_name)
    del sys.modules["bumping"]


def small_expressions(xp, x):
    """What the frozen file holds, for `x = arange(24.0).reshape(2, 3, 4)`."""
    flags = xp.arange(300_000) % 100_000 != 7
    return [
        x[1, ::-1].reshape(-1),
        xp.where(x > 3, xp.hypot(x, 0), x ** np.arange(4)).astype("float32"),
        xp.concatenate([x.var(axis=0), xp.nanargmax(x, axis=0), xp.cumsum(x[0], axis=1)]),
        xp.quantile(x, [0.25], axis=2, method="nearest") @ x[0],
        xp.histogram(x, [0, 5, 30])[0],
        x[0, 0][xp.arange(70_000) // 30_000][::10_000],
        xp.arange(300_000)[flags][5:9],
        xp.take_along_axis(xp.sort(-x, axis=1), xp.argsort(-x, axis=2), axis=2),
        xp.searchsorted(x[0, 0], x[0] / 2, side="right") + xp.isin(x[0], x[0, 1]),
        xp.imag(xp.conj(x * (1 + 2j))).astype("float16"),
        x.astype("int64").astype("M8[s]") + np.timedelta64(1, "m"),
        xp.concatenate([xp.asarray(np.array(["a", "bc"])), np.array(["één"])]),
        cw.map_blocks(np.negative, x, halo=1) if xp is cw else -x,
    ]


def test_the_frozen_pickle_of_version_1(tmp_path, monkeypatch):
    x = np.arange(24.0).reshape(2, 3, 4)
    arrays, random, of_a_store = pickle.loads(FROZEN.read_bytes())
    for array, expected in zip(arrays, small_expressions(np, x), strict=True):
        if expected.dtype.kind == "f":
            assert_close(array, expected)
        else:
            np.testing.assert_array_equal(np.asarray(array), expected, strict=True)
    assert_identical(random, np.asarray(draws(cw.random.default_rng(1))))
    monkeypatch.chdir(tmp_path)
    cw.wrap(x).save("x.zarr")
    view, total = map(pickle.loads, of_a_store)
    assert_same(view, x[1])
    assert_same(total, x.sum())
