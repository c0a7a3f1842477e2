"""Hypothesis strategies for everything that can stand between brackets."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices


def basic_keys(shape):
    return basic_indices(shape, allow_newaxis=True, max_dims=len(shape) + 1)


@st.composite
def advanced_keys(draw, shape):
    """Index arrays and masks among slices, integers, new axes and an ellipsis. NumPy may refuse."""
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    points = draw(st.sampled_from([(5,), (12,), (2, 3), (1,), (0,), ()]))
    kinds = ["array", "array", "slice", "slice", "integer", "mask", "new", "skip"]
    key, axis = [], 0
    while axis < len(shape):
        kind, side = draw(st.sampled_from(kinds)), shape[axis]
        if kind == "new":
            key.append(draw(st.sampled_from([None, None, np.True_])))
            continue
        if kind == "skip" and not any(item is Ellipsis for item in key):
            key.append(Ellipsis)
        elif kind == "mask":
            key.append(rng.random(shape[axis : axis + draw(st.integers(1, 2))]) < 0.6)
            axis += key[-1].ndim - 1
        elif kind == "array" and side:
            own = tuple(draw(st.sampled_from([n, n, 1])) for n in points)
            key.append(rng.integers(-side, side, own))
        elif kind == "integer" and side:
            key.append(draw(st.integers(-side, side - 1)))
        else:
            key.append(draw(st.slices(side)))
        axis += 1
    return tuple(key)


def keys(shape):
    return basic_keys(shape) | advanced_keys(shape)


@st.composite
def outer_keys(draw, shape):
    """A key for `oindex`, and the one with which NumPy selects the same."""
    rng = np.random.default_rng(draw(st.integers(0, 9999)))
    key = []
    for side in shape:
        choices = [draw(st.slices(side)), rng.random(side) < 0.5]
        key.append(
            draw(st.sampled_from([*choices, rng.integers(-side, side, 6)] if side else choices))
        )
    return tuple(key), np.ix_(
        *(np.arange(side)[item] for side, item in zip(shape, key, strict=True))
    )
