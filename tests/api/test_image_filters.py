"""The filters and morphology of `cw.ndimage` against SciPy."""

import pickle
import re

import numpy as np
import pytest
import scipy.ndimage as ni
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import assert_same
from support.images import MODES, images, noise, results_of, volume

ALL_TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def per_axis(data, count, strategy):
    return data.draw(strategy | st.lists(strategy, min_size=count, max_size=count))


def draw_axes(data, rank):
    """Return `axes` and how many they are."""
    axes = data.draw(st.none() | st.lists(st.integers(0, rank - 1), min_size=1, unique=True))
    return axes, len(axes or range(rank))


def draw_origins(data, window):
    return [data.draw(st.integers(-(size // 2), (size - 1) // 2)) for size in window]


def draw_window(data, count, largest=4):
    return data.draw(st.lists(st.integers(1, largest), min_size=count, max_size=count))


def edges(data, count=None):
    mode = st.sampled_from(MODES)
    return {
        "mode": per_axis(data, count, mode) if count else data.draw(mode),
        "cval": data.draw(st.sampled_from([0, 7, 2.5])),
    }


def assert_alike(ours, theirs):
    """Integers are equal. Sums of floats may differ in their last bits."""
    if theirs.dtype.kind != "f":
        return assert_same(ours, theirs)
    tolerance = 100 * np.finfo(theirs.dtype).eps
    np.testing.assert_allclose(np.asarray(ours), theirs, tolerance, 1e3 * tolerance, strict=True)


@given(images(ALL_TYPES), st.data())
def test_gaussians(case, data):
    axes, count = draw_axes(data, case.values.ndim)
    ours, theirs = results_of(
        "gaussian_filter",
        case,
        per_axis(data, count, st.sampled_from([0, 0.4, 1, 1.7, 3])),
        order=per_axis(data, count, st.integers(0, 3)),
        radius=per_axis(data, count, st.none() | st.integers(0, 5)),
        truncate=data.draw(st.sampled_from([4.0, 1.5])),
        output=data.draw(st.sampled_from(["f4", "f8"])),
        axes=axes,
        **edges(data, count),
    )
    assert_alike(ours, theirs)


@pytest.mark.parametrize("sigma", [0.7, 1, 2, 3.3, 20])
@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "?"])
def test_a_gaussian_truncates_integers_after_each_axis(sigma, dtype):
    values = noise((20, 30, 40), dtype)
    assert_same(cw.ndimage.gaussian_filter(values, sigma), ni.gaussian_filter(values, sigma))


@given(images(ALL_TYPES), st.data())
def test_means_and_extremes_of_boxes(case, data):
    axes, count = draw_axes(data, case.values.ndim)
    size = draw_window(data, count, 35)
    ours, theirs = results_of(
        data.draw(st.sampled_from(["uniform_filter", "minimum_filter", "maximum_filter"])),
        case,
        size,
        origin=draw_origins(data, size),
        output=data.draw(st.sampled_from([None, "f8", "i4"])) if case.is_integer else None,
        axes=axes,
        **edges(data, count),
    )
    assert_alike(ours, theirs)


@given(images(ALL_TYPES), st.data())
def test_weights_of_any_shape(case, data):
    axes, count = draw_axes(data, case.values.ndim)
    axes = sorted(axes) if count < case.values.ndim else axes
    window = draw_window(data, count)
    weights = (noise(window, "i1", data.draw(st.integers(0, 9))) % 5 - 1) / 3
    name = data.draw(st.sampled_from(["correlate", "convolve"]))
    origin = draw_origins(data, window)
    ours, theirs = results_of(name, case, weights, origin=origin, axes=axes, **edges(data))
    np.testing.assert_array_equal(np.asarray(ours), theirs, strict=True)


@given(images(ALL_TYPES), st.data())
def test_filters_along_one_axis(case, data):
    size = data.draw(st.integers(1, 7))
    weights = noise([size], "f8", data.draw(st.integers(0, 9))) / 100
    weights = weights + data.draw(st.sampled_from([0, 1, -1])) * weights[::-1]
    name, argument = data.draw(
        st.sampled_from(
            [
                ("correlate1d", weights),
                ("convolve1d", weights),
                ("uniform_filter1d", size),
                ("minimum_filter1d", size),
                ("maximum_filter1d", size),
            ]
        )
    )
    axis = data.draw(st.integers(-case.values.ndim, case.values.ndim - 1))
    origin = draw_origins(data, [size])[0]
    assert_alike(*results_of(name, case, argument, axis, origin=origin, **edges(data)))
    assert_alike(*results_of("gaussian_filter1d", case, size / 3, axis, 1, "f8", **edges(data)))


# Negative uint64 wrap to the top of their range, and C does not define what their sums then give.
@given(images([name for name in ALL_TYPES if name != "u8"]), st.data())
def test_differences(case, data):
    rank = case.values.ndim
    options = {"output": data.draw(st.sampled_from([None, "f4", "i4"])), **edges(data, rank)}
    assert_same(*results_of("sobel", case, data.draw(st.integers(-1, rank - 1)), **options))
    assert_same(*results_of("laplace", case, **options))


@given(images([*ALL_TYPES, "?"]), st.data())
def test_ranks_in_a_footprint(case, data):
    # Along one axis, SciPy's median takes no notice of the footprint's holes.
    rank = case.values.ndim
    window = [min(size, 2 * n) for size, n in zip(draw_window(data, rank), case.values.shape)]
    footprint = noise(window, "u1", data.draw(st.integers(0, 9))) % 3 != 0
    footprint.flat[0] = True
    name = data.draw(st.sampled_from(["minimum_filter", "maximum_filter", "median_filter"]))
    options = edges(data) | {"origin": draw_origins(data, window), "cval": 1}
    if rank == 1 and name == "median_filter":
        case, footprint, options["origin"] = case.with_new_axis(), footprint[None], 0
    assert_same(*results_of(name, case, footprint=footprint, **options))


@pytest.mark.parametrize("size", [2, 3, 5, (1, 9, 9), (33, 1, 1)])
def test_medians_of_boxes(size):
    values = noise((35, 21, 70), "u2")
    assert_same(cw.ndimage.median_filter(values, size), ni.median_filter(values, size))


@pytest.mark.parametrize("name", ["minimum_filter", "maximum_filter", "median_filter"])
def test_a_rank_among_neighbours_with_a_nan_is_nan(name):
    values = noise((30, 40), "f4")
    values[::7, ::9] = np.nan
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 1, "symmetric"), (3, 3))
    statistic = {"min": np.min, "max": np.max, "med": np.median}[name[:3]]
    assert_same(getattr(cw.ndimage, name)(values, 3), statistic(windows, axis=(2, 3)))


@given(images(["?", "u2", "f4"]), st.data())
def test_morphology(case, data):
    axes, count = draw_axes(data, case.values.ndim)
    axes = axes and sorted(axes)
    window = draw_window(data, count, 3)
    structure = noise(window, "u1", data.draw(st.integers(0, 9))) % 3 != 0
    structure = data.draw(st.sampled_from([None, structure]))
    name = data.draw(st.sampled_from(["erosion", "dilation", "opening", "closing"]))
    ours, theirs = results_of(
        f"binary_{name}",
        case,
        structure,
        iterations=data.draw(st.sampled_from([1, 2, 7])),
        mask=data.draw(st.sampled_from([None, noise(case.values.shape, "?", 1)])),
        border_value=data.draw(st.integers(0, 1)),
        origin=0 if structure is None else draw_origins(data, window),
        brute_force=True,
        axes=axes,
    )
    assert_same(ours, theirs)


def test_dilating_until_nothing_changes_fills_a_mask():
    mask = volume((30, 50)) > 500
    seed = np.zeros_like(mask)
    seed[tuple(np.argwhere(mask)[0])] = True
    options = {"iterations": 0, "mask": mask}
    assert_same(cw.ndimage.binary_dilation(seed, **options), ni.binary_dilation(seed, **options))


@pytest.mark.parametrize("rank", range(4))
@pytest.mark.parametrize("connectivity", range(4))
def test_structures(rank, connectivity):
    ours = cw.ndimage.generate_binary_structure(rank, connectivity)
    assert_same(ours, ni.generate_binary_structure(rank, connectivity))


def chain(module, image, mode):
    smooth = module.uniform_filter(module.median_filter(image, 3, mode=mode), 5, mode=mode, cval=9)
    return module.binary_closing(smooth > 500, iterations=2)


@pytest.mark.parametrize("memory", ["2MiB", "1GiB"])
@pytest.mark.parametrize("mode", ["constant", "wrap", "mirror"])
def test_a_chain_over_many_cells_and_its_slices(memory, mode):
    values = volume((50, 130, 150))
    expected = chain(ni, values, mode)
    with cw.config(memory=memory):
        lazy = chain(cw.ndimage, cw.asarray(values, block_shape=(5, 16, 32)), mode)
        for key in (..., np.s_[45:, ::-7, 3], np.s_[0, 100:]):
            assert_same(lazy[key], expected[key])
        assert_same(pickle.loads(pickle.dumps(lazy)), expected)


def test_filters_keep_the_names_of_dimensions_and_work_in_strings():
    values = noise((6, 20, 30), "f4")
    image = cw.asarray(values)
    image.dims = ("t", "y", "x")
    smooth = cw.expr("ndimage.gaussian_filter(a, 2, axes=('y', 'x'))", a=image)
    assert smooth.dims == image.dims
    assert_alike(smooth, ni.gaussian_filter(values, (0, 2, 2)))
    text = "ndimage.maximum_filter(a, (1, 3, 3), mode=('wrap', 'nearest', 'mirror'))"
    expected = ni.maximum_filter(values, (1, 3, 3), mode=("wrap", "nearest", "mirror"))
    assert_same(cw.expr(text, a=image), expected)


@pytest.mark.parametrize("shape", [(), (0, 4)])
def test_images_with_no_axis_or_no_element(shape):
    values = np.ones(shape, "u2")
    assert_same(cw.ndimage.gaussian_filter(values, 1), ni.gaussian_filter(values, 1))
    assert_same(cw.ndimage.maximum_filter(values, 3), ni.maximum_filter(values, 3))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda a: cw.ndimage.gaussian_filter(a, (1, 2, 3)), ValueError, "3 entries, for 2 axes"),
        (lambda a: cw.ndimage.gaussian_filter(a, 1, mode="edge"), ValueError, "nearest"),
        (lambda a: cw.ndimage.gaussian_filter(a, 1e12), ValueError, "past the limit"),
        (lambda a: cw.ndimage.gaussian_filter(a, np.nan), ValueError, "finite"),
        (lambda a: cw.ndimage.gaussian_filter(a * 1j, 1), TypeError, "complex"),
        (lambda a: cw.ndimage.median_filter(a, 1000), ValueError, "past the limit"),
        (lambda a: cw.ndimage.median_filter(a), TypeError, "size or a footprint"),
        (lambda a: cw.ndimage.minimum_filter(a, footprint=[[0]]), ValueError, "false everywhere"),
        (lambda a: cw.ndimage.uniform_filter(a, 3, origin=2), ValueError, "origin 2"),
        (lambda a: cw.ndimage.convolve(a, [1, 2]), ValueError, "does not suit the 2 axes"),
        (lambda a: cw.ndimage.convolve1d(a, []), ValueError, "must not be empty"),
        (lambda a: cw.ndimage.binary_erosion(a, mask=a[0]), ValueError, "does not fit"),
        (lambda a: cw.ndimage.sobel(a, output=np.zeros((4, 5))), TypeError, ""),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words or None):
        call(cw.ones((4, 5)))


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "i8", "?"])
@pytest.mark.parametrize(
    ("name", "cval"), [("minimum", np.inf), ("minimum", 256), ("maximum", -1), ("maximum", -np.inf)]
)
def test_an_edge_that_the_type_cannot_hold_never_wins(dtype, name, cval):
    values, options = noise((20, 30), dtype), {"mode": "constant", "cval": cval}
    ours, theirs = (getattr(module, f"{name}_filter") for module in (cw.ndimage, ni))
    assert_same(ours(values, 3, **options), theirs(values, 3, **options))


@pytest.mark.parametrize(("shape", "sigma"), [((1, 1, 1, 64, 64), 8), ((20, 200, 200), 50)])
def test_windows_that_are_longer_than_their_axes_stay_in_the_budget(shape, sigma):
    values = noise(shape, "f4")
    with cw.config(memory="64MiB"):
        lazy = cw.ndimage.gaussian_filter(values, sigma, mode="constant", cval=3)
        for number, unit in re.findall(r"needs about (\S+) (\w+)", lazy.explain()):
            assert unit in ("B", "KiB") or (unit == "MiB" and float(number) < 64)
        assert_alike(lazy, ni.gaussian_filter(values, sigma, mode="constant", cval=3))


def test_many_iterations_under_a_mask():
    values = noise((100, 100), "f4")
    options = {"mask": values > 35, "iterations": 800}
    lazy = cw.ndimage.binary_dilation(values > 99.9, **options)
    assert lazy.explain().count("of a filter") == 800
    assert_same(lazy, ni.binary_dilation(values > 99.9, **options))


@pytest.mark.parametrize(
    "use",
    [
        cw.ndimage.laplace,
        lambda a: a - cw.ndimage.gaussian_filter(a, 1),
        lambda a: cw.map_blocks(np.add, a, a * 2, halo=1),
    ],
)
def test_a_large_result_with_several_readers_is_computed_once(use):
    starts = []

    def note(block, window):
        starts.append(window.start)
        return block

    with cw.config(memory="8MiB"):
        use(cw.map_blocks(note, cw.ones((64, 256, 256), "f4"), block_shape=(16, 64, 64))).compute()
    assert len(starts) == 4 * 4 * 4
