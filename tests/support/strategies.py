"""Hypothesis strategies for arrays with random values, partitions, codecs and places."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

import chunkwise as cw

from .places import scratch_path

INTEGERS = tuple(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
FLOATS = (np.dtype("float32"), np.dtype("float64"))
DTYPES = (*FLOATS, *INTEGERS, np.dtype("bool"))
CODECS = ("pack", "lz4", "zstd", "gzip", "none")
PLACES = ("memory", "disk", "wrapped")

#: Styles of values whose sums and products stay finite.
TAME = ("ramp", "small", "runs")
STYLES = (*TAME, "special", "bits")


def dtypes(among=DTYPES):
    return st.sampled_from(among)


def shapes(min_dims=0, max_dims=4, min_side=0, max_side=9):
    # Sampled from the largest down, so that most arrays are not empty.
    side = st.sampled_from(range(max_side, min_side - 1, -1))
    return st.lists(side, min_size=min_dims, max_size=max_dims).map(tuple)


def special_values(dtype):
    """Return the values of `dtype` at which arithmetic tends to go wrong."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, 0.5, 1, 1.5, 2, 2.5, info.smallest_subnormal, info.tiny, info.max, np.inf]
        return np.array([*sizes, *(-float(size) for size in sizes), np.nan], dtype)
    info = np.iinfo(dtype)
    numbers = [0, 1, 2, 7, info.bits, info.max - 1, info.max, info.min, info.min + 1]
    return np.array(numbers + ([-1, -2, -7] if info.min else []), dtype)


def make_values(shape, dtype, style="small", seed=0):
    """Return seeded values in one of the STYLES."""
    dtype, size, rng = np.dtype(dtype), int(np.prod(shape)), np.random.default_rng(seed)
    if style == "special" or dtype.kind == "b":
        flat = rng.choice(special_values(dtype), size)
    elif style == "bits":
        flat = np.frombuffer(rng.bytes(size * dtype.itemsize), dtype)
    elif style == "ramp":
        flat = np.arange(size) + seed % 7
    elif style == "runs":
        flat = np.repeat(rng.integers(0, 3, size // 16 + 1), 16)[:size]
    else:
        flat = rng.uniform(0 if dtype.kind == "u" else -10, 10, size)
    return flat.astype(dtype).reshape(shape)


def _drawn(draw, choice):
    return draw(choice) if isinstance(choice, st.SearchStrategy) else choice


@st.composite
def values(draw, shape=None, dtype=None, styles=STYLES):
    """NumPy arrays. `shape` and `dtype` may each be a value or a strategy."""
    shape = _drawn(draw, shapes() if shape is None else shape)
    dtype = _drawn(draw, dtypes() if dtype is None else dtype)
    return make_values(shape, dtype, draw(st.sampled_from(styles)), draw(st.integers(0, 999)))


@st.composite
def partitions(draw, shape):
    """`chunk_shape` and `block_shape` keywords, with at most four blocks along an axis."""
    if draw(st.integers(0, 5)) == 5:
        return {}
    block = tuple(draw(st.integers(max(1, -(-side // 4)), side + 1)) for side in shape)
    chunk = tuple(side * draw(st.integers(1, 3)) for side in block)
    return {"chunk_shape": chunk, "block_shape": block}


@st.composite
def layouts(draw, shape, codecs=CODECS):
    """`**layout` keywords that lose nothing."""
    return draw(partitions(shape)) | {"codec": draw(st.sampled_from(codecs))}


@dataclass
class Case:
    """A writable chunkwise array and its values. The two share no memory."""

    values: np.ndarray
    place: str
    layout: dict
    array: cw.Array = field(repr=False)
    path: Path | None = field(default=None, repr=False)


def make_case(values, place, layout):
    """Put `values` in one of the PLACES. A wrapped array's layout is its `order` and `step`."""
    if place == "memory":
        return Case(values, place, layout, cw.asarray(values, **layout))
    if place == "disk":
        path = scratch_path()
        return Case(values, place, layout, cw.wrap(values).save(path, **layout), path)
    step = layout["step"]
    memory = np.zeros([side * abs(step) for side in values.shape], values.dtype, layout["order"])
    view = memory[(*[slice(None, None, step)] * values.ndim, ...)]
    view[...] = values
    return Case(values, place, layout, cw.wrap(view))


@st.composite
def arrays(draw, shape=None, dtype=None, styles=STYLES, places=PLACES, codecs=CODECS):
    """Cases. `shape` and `dtype` may each be a value or a strategy."""
    drawn = draw(values(shape, dtype, styles))
    place = draw(st.sampled_from(places))
    if place == "wrapped":
        layout = {"order": draw(st.sampled_from("CF")), "step": draw(st.sampled_from([1, -1, 2]))}
    else:
        layout = draw(layouts(drawn.shape, codecs))
    return make_case(drawn, place, layout)
