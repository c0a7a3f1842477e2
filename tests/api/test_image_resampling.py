"""`zoom` and `affine_transform` against SciPy."""

import pickle

import numpy as np
import pytest
import scipy.ndimage as ni
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support.counting import Counted
from support.images import MODES, images, noise, results_of

pytestmark = pytest.mark.filterwarnings("ignore:It is recommended", "ignore:The behavior of")

OPTIONS = st.fixed_dictionaries(
    {
        "order": st.integers(0, 1),
        "mode": st.sampled_from([*MODES, "grid-constant", "grid-wrap"]),
        "cval": st.sampled_from([0, 300.5, -4]),
        "output": st.sampled_from([None, "f8", "u1"]),
    }
)
TYPES = ["u1", "i2", "u8", "f4", "f8"]


def assert_alike(ours, theirs):
    if theirs.dtype.kind != "f":
        return assert_same(ours, theirs)
    np.testing.assert_allclose(np.asarray(ours), theirs, 1e-6, 1e-10, strict=True)


def numbers(data, choices, *shape):
    size = int(np.prod(shape))
    drawn = data.draw(st.lists(st.sampled_from(choices), min_size=size, max_size=size))
    return np.reshape(drawn, shape)


@given(images(TYPES), OPTIONS, st.booleans(), st.data())
def test_zoom(case, options, grid_mode, data):
    factors = numbers(data, [0.3, 0.5, 1, 1.25, 2, 3], case.values.ndim)
    ours, theirs = results_of("zoom", case, factors, grid_mode=grid_mode, **options)
    key = tuple(map(data.draw, map(st.slices, theirs.shape)))
    assert_alike(ours, theirs)
    assert_alike(ours[key], theirs[key])


@given(images(TYPES), OPTIONS, st.data())
def test_affine_transforms(case, options, data):
    rank = case.values.ndim
    steps = [0.25, 0.5, 1, -1, 2, -0.75]
    form = data.draw(st.sampled_from(["diagonal", "full", "with offset", "homogeneous"]))
    # One more column would be the offset.
    other = data.draw(st.sampled_from([1, rank, rank + 2])) if form == "full" else rank
    offset = numbers(data, [0, 0.5, -1.25, 3, -60.5, 41], rank)
    matrix = (
        numbers(data, steps, rank)
        if form == "diagonal"
        else numbers(data, [0, *steps], rank, other)
    )
    if form in ("with offset", "homogeneous"):
        matrix = np.column_stack([matrix, offset])
    if form == "homogeneous":
        matrix = np.vstack([matrix, np.eye(rank + 1)[-1]])
    shape = tuple(numbers(data, [1, 5, 17 if other < 4 else 2], other).tolist())
    ours, theirs = results_of("affine_transform", case, matrix, offset, shape, **options)
    key = tuple(map(data.draw, map(st.slices, shape)))
    assert_alike(ours, theirs)
    assert_alike(ours[key], theirs[key])


@pytest.mark.parametrize("mode", ["constant", "grid-wrap", "reflect"])
def test_a_large_image_is_turned_and_shrunk_in_a_small_budget(mode):
    values = noise((900, 1100), "u2")
    turn = 3 * np.array([[0.8, 0.6], [-0.6, 0.8]])
    arguments = (turn, (-100.25, 200.5), (300, 500), "f8", 1, mode)
    with cw.config(memory="8MiB"):
        lazy = cw.ndimage.affine_transform(cw.asarray(values), *arguments)
        assert_alike(pickle.loads(pickle.dumps(lazy)), ni.affine_transform(values, *arguments))


def test_a_slice_of_a_zoom_reads_only_the_blocks_near_it():
    values = noise((1024, 1024), "f4")
    source = Counted(values, (128, 128))
    with cw.config(memory="8MiB"):
        corner = cw.ndimage.zoom(cw.ndimage.maximum_filter(source.array, 3), 2, order=1)[:50, :50]
        assert_alike(corner, ni.zoom(ni.maximum_filter(values, 3), 2, order=1)[:50, :50])
    assert len(source.reads) == 1


def test_planes_that_are_shrunk_in_a_small_budget_are_read_about_once():
    values = noise((24, 1024, 1024), "u2")
    source = Counted(values, (1, 1024, 1024))
    with cw.config(memory="32MiB"):
        assert_same(
            cw.ndimage.zoom(source.array, (1, 0.25, 0.25), order=0),
            ni.zoom(values, (1, 0.25, 0.25), order=0),
        )
    assert max(source.reads.values()) <= 2


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda a: cw.ndimage.zoom(a, 2), "order=0 or order=1"),
        (lambda a: cw.ndimage.zoom(a, -1, order=0), "cannot zoom by -1"),
        (lambda a: cw.ndimage.zoom(a, 2, order=0, mode="edge"), "nearest"),
        (lambda a: cw.ndimage.affine_transform(a, np.eye(4), order=0), "from 2 axes to 2"),
        (lambda a: cw.ndimage.affine_transform(a, np.ones((3, 3)), order=0), "last row"),
        (lambda a: cw.ndimage.affine_transform(a, np.eye(2), np.nan, order=0), "finite"),
    ],
)
def test_bad_arguments(call, words):
    with pytest.raises(ValueError, match=words):
        call(cw.ones((4, 5)))
