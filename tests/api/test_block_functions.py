"""map_blocks and generate, with functions in Python and in bitcode."""

import functools
import pickle
import traceback

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import binary_closing, uniform_filter

import chunkwise as cw
from support import assert_same
from support.bitcode import compile_c
from support.counting import Counted

X = np.random.default_rng(0).random((23, 31))

#: SciPy's name for each mode of np.pad.
MODES = {
    "symmetric": "reflect",
    "reflect": "mirror",
    "edge": "nearest",
    "wrap": "wrap",
    "constant": "constant",
}

# Extent, block, halo and mode.
AXES = st.tuples(
    st.integers(1, 13), st.integers(1, 6), st.integers(0, 15), st.sampled_from(list(MODES))
)


@given(st.lists(AXES, min_size=1, max_size=3), st.data())
def test_a_filter_with_a_halo_equals_the_filter_on_the_whole_array(axes, data):
    shape, block, halo, boundary = zip(*axes)
    values = np.random.default_rng(0).random(shape)
    size = [2 * width + 1 for width in halo]
    array = cw.asarray(values, block_shape=block)
    result = cw.map_blocks(uniform_filter, array, halo=halo, boundary=boundary, size=size)
    expected = uniform_filter(values, size, mode=[MODES[mode] for mode in boundary])
    key = tuple(data.draw(st.slices(extent)) for extent in shape)
    np.testing.assert_allclose(result, expected, atol=1e-12)
    np.testing.assert_allclose(result[key], expected[key], atol=1e-12)


@pytest.mark.parametrize("chunks", [(8, 8), (2, 300)])
def test_halos_read_each_block_once(chunks):
    values = np.random.default_rng(0).random((100, 300))
    counted = Counted(values, chunks)
    result = cw.map_blocks(uniform_filter, counted.array, halo=3, size=7)
    np.testing.assert_allclose(result, uniform_filter(values, 7))
    assert set(counted.reads.values()) == {1}


def test_a_slice_runs_the_same_calls_on_fewer_blocks():
    seen = []

    def centre(block, window):
        seen.append(window)
        assert (block.shape, block.strides) == (window.shape, window.strides)
        return block - block.mean()

    result = cw.map_blocks(centre, cw.asarray(X, block_shape=(10, 8)) + 1, halo=(2, 0))
    assert not seen
    whole = np.asarray(result)
    assert len(seen) == 12
    seen.clear()
    assert_same(result[21:, 9:26:16], whole[21:, 9:26:16])
    assert sorted(seen) == [
        ((18, 8), (7, 8), (64, 8), X.shape),
        ((18, 24), (7, 7), (56, 8), X.shape),
    ]


def test_operands_broadcast_and_parameters_keep_their_values():
    offset = np.array(2.0)
    row = np.arange(31, dtype="int8")
    result = cw.map_blocks(lambda a, b, k: a * b > k, X, row, dtype=bool, halo=1, k=offset)
    offset[...] = 0
    assert_same(result, X * row > 2)
    assert_same(cw.map_blocks(np.negative, np.float32(3)), np.float32(-3))
    assert_same(cw.map_blocks(np.negative, X[:0], halo=2), X[:0])


def test_a_function_may_change_its_blocks_and_evaluate_arrays():
    array = cw.asarray(X, block_shape=(8, 8))

    def add_itself(block, window):
        block += np.asarray(array[window.slices])
        return block

    assert_same(cw.map_blocks(add_itself, array) + array, X + X + X)


def test_generated_blocks_have_their_true_shape():
    shapes = set()

    def count(out, window, step):
        shapes.add(out.shape)
        rows, columns = np.ogrid[window.slices]
        out += (rows * window.array_shape[1] + columns) * step

    result = cw.generate(count, (10, 7), "int32", block_shape=(4, 5), step=3)
    expected = np.arange(0, 210, 3, dtype="int32").reshape(10, 7)
    assert_same(result, expected)
    assert shapes == {(4, 5), (4, 2), (2, 5), (2, 2)}
    assert_same(result[::-3, 6], expected[::-3, 6])
    assert cw.generate(count, (10**6, 10**6), "int64", step=1)[-1, -1].item() == 10**12 - 1


@pytest.mark.parametrize("shape", [(), (0, 3), (1,)])
def test_generating_next_to_nothing(shape):
    assert_same(
        cw.generate(lambda out, window: out.fill(7), shape, "uint8"), np.full(shape, 7, "u1")
    )


def test_blocks_that_cut_across_the_operands_fit_a_small_budget():
    values = np.random.default_rng(0).random((1500, 1500))
    array = cw.asarray(values, block_shape=(1500, 10))
    result = cw.map_blocks(uniform_filter, array, halo=1, block_shape=(50, 1500))
    with cw.config(memory="16MiB"):
        np.testing.assert_allclose(result, uniform_filter(values), atol=1e-12)


def test_an_exception_has_its_traceback_and_leaves_no_output(tmp_path):
    def fail_late(out, window):
        if window.start[0] > 900:
            raise ZeroDivisionError("late")

    with pytest.raises(ZeroDivisionError, match="late") as caught:
        cw.generate(fail_late, (1000, 50), block_shape=(10, 50)).save(tmp_path / "out.zarr")
    assert traceback.extract_tb(caught.tb)[-1].name == "fail_late"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: cw.map_blocks(lambda a: a[1:-1], X, halo=1), ValueError, "includes the halo"),
        (lambda: cw.map_blocks(lambda a: None, X), TypeError, "returned None"),
        (lambda: cw.map_blocks(np.sqrt, np.arange(5)), TypeError, "returned float64.*dtype="),
        (lambda: cw.map_blocks(lambda a, b: a, X), TypeError, "missing a required argument"),
        (lambda: cw.map_blocks(lambda a: a, X, k=1), TypeError, "unexpected keyword"),
        (lambda: cw.map_blocks(lambda: 1), TypeError, "needs an array"),
        (lambda: cw.map_blocks(3, X), TypeError, "must be callable"),
        (lambda: cw.map_blocks(abs, X, halo=-1), ValueError, "a halo must be"),
        (lambda: cw.map_blocks(abs, X, halo=(1, 1, 1)), ValueError, "3 entries"),
        (lambda: cw.map_blocks(abs, X, boundary="mirror"), ValueError, "unknown mode"),
        (lambda: cw.map_blocks(abs, X, block_shape=(0, 1)), ValueError, "block shape"),
        (lambda: cw.generate(lambda out, window: out + 1, 5), TypeError, "write the values"),
        (lambda: cw.generate(lambda out, window: None, -5), ValueError, "negative"),
    ],
)
def test_misuse_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        np.asarray(call())


SOURCE = """
#include <chunkwise/block_function.h>

chunkwise_block_function slope, count;

const char* slope(const chunkwise_block* out, const chunkwise_block* inputs, int32_t input_count,
                  const chunkwise_window* window, const chunkwise_param* params) {
  if (input_count != 1 || inputs[0].kind != 'f' || inputs[0].itemsize != 8) return "needs float64";
  const double* x = inputs[0].data;
  const double step = chunkwise_real_param(params, "step", 1);
  for (int64_t i = 1; i < out->size; ++i) ((double*)out->data)[i] = (x[i] - x[i - 1]) / step;
  return 0;
}

const char* count(const chunkwise_block* out, const chunkwise_block* inputs, int32_t input_count,
                  const chunkwise_window* window, const chunkwise_param* params) {
  for (int64_t i = 0; i < window->shape[0]; ++i) {
    int64_t* row = (int64_t*)((char*)out->data + i * window->strides[0]);
    for (int64_t j = 0; j < window->shape[1]; ++j) {
      row[j] = params[0].integer + (window->start[0] + i) * window->array_shape[1] +
               window->start[1] + j;
    }
  }
  return 0;
}

int scalar(int x) { return x; }
"""


def test_block_functions_in_bitcode():
    lib = cw.load_library("blocks", compile_c(SOURCE))
    cw.unregister("blocks")
    array = cw.asarray(X, block_shape=(10, 8))
    result = cw.map_blocks(lib.slope, array, halo=(0, 1), boundary="wrap", step=0.5)
    assert_same(result, (X - np.roll(X, 1, axis=1)) / 0.5)
    counted = cw.generate(lib.count, (9, 11), "int64", block_shape=(4, 4), first=2**60 + 1)
    assert_same(counted, 2**60 + 1 + np.arange(99).reshape(9, 11))

    with pytest.raises(ValueError, match="blocks.slope failed on the block at .*needs float64"):
        np.asarray(cw.map_blocks(lib.slope, np.arange(3)))
    with pytest.raises(TypeError, match="is a block function"):
        lib.slope(array)
    with pytest.raises(TypeError, match="is not a block function"):
        cw.map_blocks(lib.scalar, array)


@pytest.mark.parametrize("boundary", ["symmetric", "wrap"])
def test_halos_on_many_blocks_need_no_copy_of_the_input(boundary):
    array = cw.asarray(np.zeros((2000, 2000), "f4"), block_shape=(40, 40))
    with cw.config(memory="8MiB"):
        plan = cw.map_blocks(np.negative, array, halo=2, boundary=boundary).explain()
        assert plan.count("pass ") == cw.map_blocks(np.negative, array).explain().count("pass ") > 0


def test_a_bound_argument_named_window_is_kept():
    def scale(block, window):
        return block * window

    assert_same(cw.map_blocks(functools.partial(scale, window=3), X), X * 3)


@pytest.mark.parametrize("library", [np, cw])
def test_a_generator_that_returns_its_values_is_refused(library):
    with pytest.raises(TypeError, match="returned an array"):
        np.asarray(cw.generate(lambda out, window: library.ones(window.shape), (4, 4)))


@pytest.mark.parametrize("block_shape", [(1, 5, 7), (4, 30, 3), (9, 30, 40)])
def test_blocks_can_end_at_the_edge_of_the_array(block_shape):
    mask = np.random.default_rng(0).random((9, 30, 40)) < 0.4
    closed = cw.map_blocks(binary_closing, mask, halo=2, boundary="none", block_shape=block_shape)
    expected = binary_closing(mask)
    assert_same(closed, expected)
    assert_same(closed[3:, ::-4], expected[3:, ::-4])
    assert_same(pickle.loads(pickle.dumps(closed)), expected)


def test_the_window_of_a_block_that_ends_at_the_edge_along_one_axis():
    windows = set()

    def note(block, window):
        windows.add((window.start, window.shape))
        return block

    options = {"halo": 2, "boundary": ["none", "wrap"], "block_shape": (4, 5)}
    cw.map_blocks(note, cw.ones((9, 5)), **options).compute()
    assert windows == {((0, -2), (6, 9)), ((2, -2), (7, 9)), ((6, -2), (3, 9))}


def test_default_blocks_are_not_swamped_by_the_halo():
    sizes = []
    a = cw.zeros((128, 360, 360), "uint16").compute(block_shape=(8, 60, 90))
    cw.map_blocks(lambda block: sizes.append(block.size) or block, a, halo=8).compute()
    assert sum(sizes) < 1.7 * a.size


@pytest.mark.parametrize("memory", ["8MiB", "1GiB"])
def test_a_function_under_another_halo_runs_once_for_each_block(memory, tmp_path):
    starts = []

    def note(block, window):
        starts.append(window.start)
        return block

    values = np.random.default_rng(0).integers(0, 9, (64, 256, 256), "uint16")
    with cw.config(memory=memory):
        first = cw.map_blocks(note, cw.asarray(values), halo=2, block_shape=(16, 64, 64))
        second = cw.map_blocks(lambda block: block, first > 3, halo=3, boundary="wrap")
        assert_same(second.save(tmp_path / "a"), values > 3)
    assert len(starts) == len(set(starts)) == 4 * 4 * 4
