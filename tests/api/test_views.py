"""Indexing and views against NumPy, alone and in chains."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support.keys import advanced_keys, basic_keys, keys, outer_keys
from support.strategies import arrays, dtypes, make_values, shapes

ramps = arrays(dtype=dtypes(["int32", "float64", "uint8", "int16"]), styles=("ramp",))
many = settings(max_examples=max(200, settings().max_examples))


@many
@given(ramps, st.data())
def test_a_basic_index_equals_numpy(case, data):
    key = data.draw(basic_keys(case.values.shape))
    assert_same(case.array[key], case.values[key])


@many
@given(ramps, st.data())
def test_index_arrays_and_masks_equal_numpy(case, data):
    key = data.draw(advanced_keys(case.values.shape))
    try:
        expected = case.values[key]
    except IndexError:
        with pytest.raises(IndexError):
            case.array[key]
    else:
        assert_same(case.array[key], expected)


@given(ramps, st.data())
def test_oindex_selects_on_each_axis(case, data):
    key, numpy_key = data.draw(outer_keys(case.values.shape))
    assert_same(case.array.oindex[key], case.values[numpy_key])


@st.composite
def new_shapes(draw, shape):
    left, sides = int(np.prod(shape)), []
    for _ in range(draw(st.integers(0, 3))):
        sides.append(
            draw(st.sampled_from([n for n in range(1, max(left, 3) + 1) if left % n == 0]))
        )
        left //= sides[-1]
    return tuple(draw(st.permutations([*sides, left])))


@st.composite
def steps(draw, shape):
    """A function of a namespace and an array of `shape`, and its description."""
    rank = len(shape)
    key, order = draw(keys(shape)), draw(st.permutations(range(rank)))
    new_shape, count = draw(new_shapes(shape)), draw(st.integers(0, 5))
    place = draw(st.integers(-rank - 1, rank))
    choices = {
        "index": lambda xp, a: a[key],
        "permute_dims": lambda xp, a: xp.permute_dims(a, order),
        "reshape": lambda xp, a: xp.reshape(a, new_shape),
        "expand_dims": lambda xp, a: xp.expand_dims(a, axis=place),
        "squeeze": lambda xp, a: xp.squeeze(a),
        "broadcast_to": lambda xp, a: xp.broadcast_to(a, (2, *(n if n != 1 else 3 for n in shape))),
        "stack": lambda xp, a: xp.stack([a, a + 1, a], axis=place),
        "flat roll": lambda xp, a: xp.roll(a, count),
        "arithmetic": lambda xp, a: a * 2 + xp.flip(a),
    }
    axis = mode = None
    if rank:
        axis = draw(st.integers(-rank, rank - 1))
        mode = draw(st.sampled_from(["constant", "edge", "reflect", "symmetric", "wrap"]))
        widths = [(0, 0)] * rank
        widths[0], widths[axis] = (1, 0), (count, 2 * count + 1)
        choices |= {
            "flip": lambda xp, a: xp.flip(a, axis=axis),
            "moveaxis": lambda xp, a: xp.moveaxis(a, axis, 0),
            "concat": lambda xp, a: xp.concat([a, xp.flip(a) + 1, a], axis=axis),
            "roll": lambda xp, a: xp.roll(a, count - 3, axis=axis),
            "pad": lambda xp, a: xp.pad(a, widths, mode),
            "take": lambda xp, a: xp.take(a, np.array([[0, -1], [count, 0]]), axis=axis),
            "diff": lambda xp, a: xp.diff(a, count % 3, axis=axis),
            "window": lambda xp, a: window_view(xp)(a, count, axis=axis),
            "reduce": lambda xp, a: xp.sum(a, axis=axis),
            "anomaly": lambda xp, a: a - xp.max(a, axis=axis, keepdims=True),
        }
        if 0 in shape and count >= shape[axis]:
            del choices["take"]  # NumPy checks no index if there is nothing to take from.
    name = draw(st.sampled_from(["index", "reshape", *choices]))
    return choices[
        name
    ], f"{name} of {shape}: {key=} {order=} {new_shape=} {count=} {axis=} {mode=}"


def window_view(xp):
    return cw.sliding_window_view if xp is cw else np.lib.stride_tricks.sliding_window_view


@many
@given(arrays(shapes(max_dims=3), dtypes(["int64", "float64"]), styles=("ramp",)), st.data())
def test_chained_views_equal_numpy(case, data):
    array, values = case.array, case.values
    for _ in range(data.draw(st.integers(1, 5))):
        step, description = data.draw(steps(values.shape))
        try:
            values = np.asarray(step(np, values))
        except (IndexError, ValueError) as error:
            if values.size:
                with pytest.raises(type(error)):
                    step(cw, array)
            continue
        array = step(cw, array)
        assert array.shape == values.shape, description
        if values.size > 20_000:
            break
    result = array.compute() if data.draw(st.booleans()) else array
    np.testing.assert_array_equal(np.asarray(result), values, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_transposed_operands_of_every_item_size(dtype):
    values = make_values((3, 150, 150), dtype)
    for a in (cw.asarray(values, block_shape=(2, 67, 83)), cw.wrap(values)):
        assert_same(a + a.mT, values + values.mT)
        assert_same(a.T.compute(), values.T)


def test_a_view_of_a_reduction():
    sums = cw.asarray(np.arange(100).reshape(10, 10)).sum(axis=0)
    assert int(sums[3]) == 480
    assert_same(sums[7:2:-2] - sums[3:6], np.array([40, 10, -20]))


def test_pad_with_constants_for_each_side():
    values = make_values((3, 4), "float32")
    arguments = {"pad_width": ((1, 2), (0, 3)), "constant_values": ((7, 8), (9, np.nan))}
    assert_same(cw.pad(cw.asarray(values), **arguments), np.pad(values, **arguments))


def test_diff_with_values_before_and_after():
    values = make_values((3, 4), "int32")
    edges = {"prepend": 0.5, "append": values[:, :2]}
    assert_same(cw.diff(cw.asarray(values), **edges), np.diff(values, **edges))
    assert_same(cw.diff(cw.asarray(values > 0)), np.diff(values > 0))


def test_a_lazy_mask_and_lazy_indices():
    values = make_values((700, 900), "float32")
    a = cw.asarray(values)
    assert_same(a[a > 3], values[values > 3])
    assert_same(a[cw.argmax(a, axis=0), np.arange(900)], values.max(axis=0))


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("share", [0.001, 0.3, 0.999, 1])
def test_masks_that_select_little_or_much_of_a_large_array(dtype, share):
    values = make_values((9, 400, 333), dtype)
    mask = np.random.default_rng(0).random(values.shape) < share
    mask[3:5] &= share == 1
    live = mask.copy()
    selected = cw.asarray(values)[cw.wrap(live)]
    live[...] = False
    assert_same(selected, values[mask])
    assert_same(selected[::-7], values[mask][::-7])


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_a_table_indexed_by_many_codes(dtype):
    table = make_values((100,), dtype)
    codes = np.random.default_rng(0).integers(-100, 100, (30, 50, 70), "int8")
    looked_up = cw.asarray(table)[cw.asarray(codes)]
    assert "table look-up" in looked_up.explain()
    assert_same(looked_up, table[codes])
    assert_same(looked_up[3, ::-2], table[codes][3, ::-2])
    with pytest.raises(IndexError, match="-100 is out of bounds"):
        cw.asarray(table[1:])[codes]


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (np.s_[4], IndexError, "index 4 is out of bounds for axis 0 with size 4"),
        (np.s_[:, [0, -6]], IndexError, "index -6 is out of bounds for axis 1 with size 5"),
        (np.s_[0, 0, 0], IndexError, "too many indices"),
        (np.s_[..., 0, ...], IndexError, "single ellipsis"),
        (np.s_[[0, 1], [0, 1, 2]], IndexError, "shape mismatch"),
        (np.s_[np.ones(3, bool)], IndexError, "boolean index did not match"),
        (np.s_[np.ones(3)], IndexError, "integer"),
        (np.s_[::0], ValueError, "cannot be zero"),
    ],
)
def test_a_bad_index_raises_what_numpy_raises(key, error, message):
    for a in (np.zeros((4, 5)), cw.zeros((4, 5))):
        with pytest.raises(error, match=message):
            a[key]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda xp, a: xp.reshape(a, (3, -1)),
        lambda xp, a: xp.reshape(a, (-1, -1)),
        lambda xp, a: xp.permute_dims(a, (0, 0)),
        lambda xp, a: xp.permute_dims(a, (0,)),
        lambda xp, a: xp.flip(a, axis=2),
        lambda xp, a: xp.squeeze(a, axis=0),
        lambda xp, a: xp.broadcast_to(a, (5, 5)),
        lambda xp, a: xp.concat([a, a.T]),
        lambda xp, a: xp.concat([a, a[0]]),
        lambda xp, a: xp.concat([]),
        lambda xp, a: xp.stack([a, a[1:]]),
        lambda xp, a: xp.stack([a, a], axis=3),
        lambda xp, a: xp.pad(a, -1),
        lambda xp, a: xp.pad(a[:0], 1, "edge"),
        lambda xp, a: xp.diff(a, -1),
        lambda xp, a: window_view(xp)(a, 6, axis=1),
    ],
)
def test_misused_views_raise_what_numpy_raises(misuse):
    with pytest.raises(ValueError) as expected:
        misuse(np, np.zeros((4, 5)))
    with pytest.raises(expected.type):
        misuse(cw, cw.zeros((4, 5)))


@pytest.mark.parametrize("mode", ["wrap", "reflect", "symmetric"])
def test_a_padding_of_too_many_repeats_is_refused(mode):
    with pytest.raises(ValueError, match="past the limit of 1048576"):
        cw.pad(cw.arange(3), 10**15, mode=mode)
