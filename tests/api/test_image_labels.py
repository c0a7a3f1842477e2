"""The labels and measurements of `cw.ndimage` against SciPy."""

import pickle

import numpy as np
import pytest
import scipy.ndimage as ni
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support.counting import Counted
from support.images import images, noise, results_of, volume

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def symmetric_structure(rank, seed):
    half = noise((3,) * rank, "u1", seed) < 30
    return half | np.flip(half)


@given(images(["?", "u2", "f4"], longest=70), st.data())
def test_labels_are_numbered_as_scipys(case, data):
    rank = case.values.ndim
    structure = data.draw(
        st.none()
        | st.builds(ni.generate_binary_structure, st.just(rank), st.integers(1, rank))
        | st.builds(symmetric_structure, st.just(rank), st.integers(0, 99))
    )
    with cw.config(memory="1MiB" if case.values.size < 60_000 else "16MiB"):
        (labels, count), (expected, expected_count) = results_of("label", case, structure)
        assert count == expected_count and type(count) is int
        assert_same(labels, expected)


@pytest.mark.parametrize("connectivity", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(3))
def test_objects_that_cross_the_faces_edges_and_corners_of_many_cells(connectivity, seed):
    shape = (15, 17, 19, 21)
    mask = noise(shape, "u1", seed) < 20 / connectivity**1.5
    structure = ni.generate_binary_structure(4, connectivity)
    with cw.config(memory="1MiB"):  # Cells then have 4,096 elements.
        labels, _ = cw.ndimage.label(mask, structure)
        assert_same(labels, ni.label(mask, structure)[0])


@pytest.mark.parametrize("memory", ["1MiB", "1GiB"])
def test_a_volume_is_read_once_and_its_labels_can_be_sliced_and_pickled(memory):
    values = volume((60, 200, 220))
    expected, expected_count = ni.label(values > 630)
    source = Counted(values, (8, 32, 64))
    with cw.config(memory=memory):
        labels, count = cw.ndimage.label(source.array > 630)
        assert count == expected_count > 1000
        for key in (..., np.s_[50:, ::-7, 3], np.s_[0, 100:]):
            assert_same(labels[key], expected[key])
        assert_same(pickle.loads(pickle.dumps(labels)), expected)
    assert set(source.reads.values()) == {1}


def test_more_objects_than_the_type_holds():
    dots = np.arange(2 * 256) % 2
    assert_same(cw.ndimage.label(dots[:-2], output="u1")[0], ni.label(dots[:-2], output="u1")[0])
    with pytest.raises(OverflowError, match="256 objects, more than uint8 holds"):
        cw.ndimage.label(dots, output="u1")


def test_more_objects_than_the_budget_holds():
    with cw.config(memory="1MiB"), pytest.raises(cw.BudgetError, match="remove specks"):
        cw.ndimage.label(cw.arange(10**6) % 2)


@pytest.mark.parametrize("values", [np.array(3), np.array(0), np.ones((0, 3)), np.zeros((4, 5))])
def test_images_with_no_axis_or_no_object(values):
    labels, count = cw.ndimage.label(values)
    assert count == ni.label(values)[1]
    assert_same(labels, ni.label(values)[0])


@pytest.mark.parametrize(
    ("structure", "words"), [(np.ones((3, 5)), "shape"), (np.tri(3), "symmetric")]
)
def test_a_bad_structure(structure, words):
    with pytest.raises(ValueError, match=words):
        cw.ndimage.label(np.ones((4, 4)), structure)


INDICES = [None, 2, [3, 1, 1, 0], np.arange(1, 12), [[1, 2], [40, 2]], [10**9, -1, 3], [1.0, 2.0]]


@given(images(["?", "u2", "i8", "f4"]), st.sampled_from(INDICES), st.booleans())
def test_sums_and_means(case, index, broadcasts):
    labels = noise(case.values.shape[broadcasts:], "i4", 5) // 10
    for name in ("sum_labels", "mean"):
        for objects in ((), (labels, index)):
            ours, theirs = results_of(name, case, *objects)
            assert ours.shape == np.shape(theirs)
            np.testing.assert_allclose(np.asarray(ours), theirs, 1e-5)


@given(images(["?", "u2", "f8"]), st.sampled_from(INDICES[:4]))
def test_centres_of_mass(case, index):
    labels = noise(case.values.shape, "u1", 5) // 10
    for objects in ((), (labels, index)):
        ours, theirs = results_of("center_of_mass", case, *objects)
        np.testing.assert_allclose(np.asarray(ours), np.array(theirs), 1e-12, strict=True)


@given(images(["u1", "i4", "u8"]), st.sampled_from([0, 3, 120]))
def test_the_boxes_around_objects(case, max_label):
    ours, theirs = results_of("find_objects", case, max_label)
    assert ours == theirs


def test_a_table_of_many_objects():
    values = volume((40, 300, 300))
    labels, count = cw.ndimage.label(cw.asarray(values) > 560)
    expected, index = ni.label(values > 560)[0], np.arange(1, count + 1)
    assert_same(
        cw.ndimage.sum_labels(values, labels, index), ni.sum_labels(values, expected, index)
    )
    assert cw.ndimage.find_objects(labels) == ni.find_objects(expected)
