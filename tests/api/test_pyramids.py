"""`save_pyramid`, against NumPy and SciPy for the values and ome-zarr-models for the metadata."""

import itertools
import warnings

import numpy as np
import pytest
import scipy.stats
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from ome_zarr_models import v04, v05

import chunkwise as cw
from support.compare import assert_same
from support.tiff import pixels, write, write_geotiff

FORMATS = ["zarr3", "zarr2"]


def halved(values, factors, labels=False):
    """Return the next level. What is missing from a box at an edge counts as NaN."""
    padding = [(0, -length % factor) for length, factor in zip(values.shape, factors)]
    padded = np.pad(values.astype(float), padding, constant_values=np.nan)
    corners = itertools.product(*map(range, factors))
    boxes = np.array([padded[tuple(map(slice, at, padded.shape, factors))] for at in corners])
    if labels:
        counts = (boxes[:, None] == boxes).sum(0)
        return np.where(counts == counts.max(0), boxes, np.inf).min(0).astype(values.dtype)
    with warnings.catch_warnings(action="ignore"):
        mean = np.nanmean(boxes, 0)
    return (mean if values.dtype.kind == "f" else np.round(mean)).astype(values.dtype)


def validated(path, kind="Image"):
    """Return the image's `multiscales`, once ome-zarr-models has accepted it."""
    group = zarr.open_group(path, mode="r")
    is_new = group.metadata.zarr_format == 3
    getattr(v05 if is_new else v04, kind).from_zarr(group)
    return (group.attrs["ome"] if is_new else group.attrs)["multiscales"][0]


def transforms(multiscales, kind="scale"):
    steps = (level["coordinateTransformations"] for level in multiscales["datasets"])
    return [step[kind] for both in steps for step in both if step["type"] == kind]


def shapes(pyramid):
    return [pyramid[name].shape for name in pyramid if name != "labels"]


@settings(max_examples=60)
@given(st.data())
def test_each_level_summarises_the_one_before(tmp_path_factory, data):
    rank = data.draw(st.integers(2, 5))
    shape = [
        *(data.draw(st.integers(1, 5)) for _ in range(rank - 1)),
        data.draw(st.integers(5, 40)),
    ]
    labels = data.draw(st.booleans())
    dtypes = ["u1", "i1", "u2", "i2", "u4", "i4"] + ([] if labels else ["f4", "f8"])
    values = pixels(shape, data.draw(st.sampled_from(dtypes)))
    if labels:
        values %= 3
    elif values.dtype.kind == "f":
        values[values > 0.5] = np.nan
    layout = {}
    if data.draw(st.booleans()):
        block = [data.draw(st.integers(1, 7)) for _ in shape[:-1]] + [data.draw(st.integers(5, 16))]
        chunk = [length * data.draw(st.integers(1, 3)) for length in block]
        layout = {"block_shape": block, "chunk_shape": chunk}
    downsample = data.draw(st.sampled_from(["zyx", "yx", "zx"]))
    path = tmp_path_factory.mktemp("pyramid") / "a.zarr"
    pyramid = cw.save_pyramid(values, path, 3, labels=labels, downsample=downsample, **layout)
    factors = [2 if name in downsample else 1 for name in "tczyx"[-rank:]]
    assert_same(pyramid["0"], values)
    for level in (1, 2):
        expected = halved(np.asarray(pyramid[str(level - 1)]), factors, labels)
        np.testing.assert_allclose(pyramid[str(level)], expected, 0, 1e-6, strict=True)


def test_the_mode_is_that_of_scipy(tmp_path):
    values = pixels((8, 20, 30), "u8") % 4 + 2**40
    boxes = values.reshape(4, 2, 10, 2, 15, 2).transpose(0, 2, 4, 1, 3, 5).reshape(4, 10, 15, 8)
    pyramid = cw.save_pyramid(values, tmp_path / "a.zarr", 2, labels=True)
    assert_same(pyramid["1"], scipy.stats.mode(boxes, -1).mode.astype("u8"))


@pytest.mark.parametrize("dtype", ["u2", "i8", "u8", "f4", "f8"])
def test_the_mean_of_extreme_values_is_exact(tmp_path, dtype):
    limits = np.finfo(dtype) if dtype[0] == "f" else np.iinfo(dtype)
    values = np.repeat(np.array([limits.min, limits.max], dtype), 4 * 8 * 8).reshape(8, 8, 8)
    assert_same(cw.save_pyramid(values, tmp_path / "a.zarr", 2)["1"], values[::2, ::2, ::2])


@pytest.mark.parametrize("format", FORMATS)
def test_a_tiff_becomes_an_image_that_other_programs_accept(tmp_path, format):
    values = pixels((9, 2, 600, 530))
    metadata = {"axes": "ZCYX", "spacing": 1, "unit": "micron"}
    tiff = write(tmp_path / "a.tif", values, imagej=True, resolution=(2, 2), metadata=metadata)
    path = tmp_path / "a.zarr"
    pyramid = cw.save_pyramid(cw.open(tiff), path, format=format, attrs={"stain": "DAPI"})
    multiscales = validated(path)
    space = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    assert multiscales["axes"] == [{"name": "c", "type": "channel"}, *space]
    assert transforms(multiscales) == [[1, 1, 0.5, 0.5], [1, 1, 1, 1], [1, 2, 2, 2]]
    assert transforms(multiscales, "translation") == [
        [0] * 4,
        [0, 0, 0.25, 0.25],
        [0, 0.5, 0.75, 0.75],
    ]
    assert pyramid.attrs["stain"] == "DAPI"
    expected = values.transpose(1, 0, 2, 3)
    for level, factors in enumerate([(1, 1, 2, 2), (1, 2, 2, 2), (1, 1, 1, 1)]):
        np.testing.assert_array_equal(zarr.open(path / str(level))[...], expected, strict=True)
        assert_same(cw.open(path / str(level)), expected)
        expected = halved(expected, factors)
    assert (path / ("0/0/0/0/0" if format == "zarr2" else "0/c/0/0/0/0")).is_file()


@pytest.mark.parametrize("memory", ["1GiB", "4MiB"])
def test_the_image_is_read_once_in_any_budget(tmp_path, memory):
    values, read = pixels((40, 300, 520)), []
    image = cw.map_blocks(lambda block: read.append(block.size) or block, cw.asarray(values))
    image = image.astype("u2")
    read.clear()
    with cw.config(memory=memory):
        pyramid = cw.save_pyramid(image, tmp_path / "a.zarr", 4)
    assert sum(read) == values.size
    for level in pyramid.values():
        assert_same(level, values)
        values = halved(values, (2, 2, 2))


@pytest.mark.parametrize(
    ("dims", "names", "order"),
    [
        ("yxs", "cyx", (2, 0, 1)),
        (("band", "lat", "lon"), "cyx", (0, 1, 2)),
        (("time", "y", "x"), "tyx", (0, 1, 2)),
        (("page", "y", "x"), "zyx", (0, 1, 2)),
        ("xyz", "zyx", (2, 1, 0)),
        (("file", "page", "y", "x"), "tzyx", (0, 1, 2, 3)),
        ((None,) * 4, "czyx", (0, 1, 2, 3)),
    ],
)
def test_axes_get_the_names_and_the_order_of_ome(tmp_path, dims, names, order):
    values = pixels((4, 5, 6, 7)[-len(order) :])
    pyramid = cw.save_pyramid(values, tmp_path / "a.zarr", 2, dims=tuple(dims))
    assert "".join(axis["name"] for axis in validated(tmp_path / "a.zarr")["axes"]) == names
    assert_same(pyramid["0"], values.transpose(order))


def test_channels_of_several_samples_become_one_axis(tmp_path):
    values = pixels((2, 6, 7, 3))
    pyramid = cw.save_pyramid(values, tmp_path / "a.zarr", dims=tuple("cyxs"))
    assert_same(pyramid["0"], values.transpose(0, 3, 1, 2).reshape(6, 6, 7))


@pytest.mark.parametrize("scale", [(1, 4, 2, 2), (4, 2, 2), {"z": 4, "y": 2, "x": 2}], ids=str)
def test_long_pixels_are_halved_once_the_others_have_caught_up(tmp_path, scale):
    pyramid = cw.save_pyramid(pixels((2, 8, 16, 16)), tmp_path / "a.zarr", 3, scale, units="nm")
    assert shapes(pyramid) == [(2, 8, 16, 16), (2, 8, 8, 8), (2, 4, 4, 4)]
    multiscales = validated(tmp_path / "a.zarr")
    assert transforms(multiscales) == [[1, 4, 2, 2], [1, 4, 4, 4], [1, 8, 8, 8]]
    assert [axis.get("unit") for axis in multiscales["axes"]] == [None, *["nanometer"] * 3]


def test_a_strided_view_has_larger_pixels(tmp_path):
    metadata = {"axes": "ZYX", "PhysicalSizeZ": 3, "PhysicalSizeY": 0.5, "PhysicalSizeX": 0.5}
    image = cw.open(write(tmp_path / "a.ome.tif", pixels((5, 20, 30)), metadata=metadata))
    cw.save_pyramid(image[2, ::4, 3:], tmp_path / "a.zarr")
    assert transforms(validated(tmp_path / "a.zarr")) == [[2, 0.5]]


@pytest.mark.parametrize("decode", [False, True])
def test_missing_values_stay_out_of_the_mean(tmp_path, decode):
    values = np.array([[[10, -9999, -9999, -9999], [20, 30, -9999, -9999]]], "i2")
    image = cw.open(write_geotiff(tmp_path / "a.tif", values, nodata=-9999), decode=decode)
    cw.save_pyramid(image, tmp_path / "a.zarr", 2)
    assert_same(cw.open(tmp_path / "a.zarr/1"), np.array([[20, np.nan]], "f4"))


@pytest.mark.parametrize("format", FORMATS)
def test_labels_in_an_image_are_listed_and_take_its_levels(tmp_path, format):
    values, path = pixels((2, 8, 16, 16)), tmp_path / "a.zarr"
    cw.save_pyramid(values, path, 3, (4, 2, 2), units="um", format=format)
    for name, labels in [
        ("cells", values[0] % 3),
        ("mask", values[1] > 9),
        ("cells", values[0] % 5),
    ]:
        saved = cw.save_pyramid(labels, path / "labels" / name, labels=True, overwrite=True)
        assert shapes(saved) == [(8, 16, 16), (8, 8, 8), (4, 4, 4)]
        multiscales = validated(path / "labels" / name, "ImageLabel")
        assert transforms(multiscales) == [scale[1:] for scale in transforms(validated(path))]
        assert multiscales["axes"] == validated(path)["axes"][1:]
    image = (v05 if format == "zarr3" else v04).Image.from_zarr(zarr.open_group(path, mode="r"))
    attributes = image.labels.attributes
    assert getattr(attributes, "ome", attributes).labels == ["cells", "mask"]
    with pytest.raises(ValueError, match="need a scale to lie on an image"):
        cw.save_pyramid(values[0, ::2], path / "labels/coarse", labels=True)


def test_a_pyramid_takes_a_layout_and_a_zip_file(tmp_path):
    values = pixels((5, 40, 50)) // 999
    cw.save_pyramid(values, tmp_path / "a.zip", 2, chunk_shape=(1, 25, 25), favor="size")
    level = cw.open(tmp_path / "a.zip/1")
    assert_same(level, halved(values, (2, 2, 2)))
    assert level.chunk_shape == (1, 25, 25)


@pytest.mark.parametrize(
    ("values", "options", "error", "words"),
    [
        (pixels(9), {}, ValueError, "the image has 1 axes"),
        (pixels([2] * 6), {}, ValueError, "the image has 6 axes"),
        (pixels((0, 4)), {}, ValueError, "no pixels"),
        (pixels((4, 4)), {"dims": ("t", "x")}, ValueError, r"named \(t, x\)"),
        (pixels((4, 4)), {"levels": 0}, ValueError, "at least 1"),
        (pixels((4, 4)), {"levels": 4}, ValueError, "at most 3 levels"),
        (pixels((4, 4)), {"scale": (1, 2, 3)}, ValueError, "scale has 3 values"),
        (pixels((4, 4)), {"scale": (1, 0)}, ValueError, "positive"),
        (pixels((4, 4)), {"scale": {"w": 1}}, ValueError, "'w', which is no axis"),
        (pixels((4, 4)), {"downsample": "c"}, ValueError, "downsample must"),
        (pixels((4, 4)), {"format": "netcdf"}, ValueError, "cannot be saved as a netCDF file"),
        (
            pixels((4, 4), "i4"),
            {"labels": True, "codec": "zfp:rate=8"},
            ValueError,
            "change labels",
        ),
        (pixels((4, 4), "f4"), {"labels": True}, TypeError, "labels is not supported for float32"),
        (pixels((4, 4), "c8"), {}, TypeError, "complex64"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, values, options, error, words):
    with pytest.raises(error, match=words):
        cw.save_pyramid(values, tmp_path / "a.zarr", **options)
    assert not list(tmp_path.iterdir())


def test_a_failure_leaves_the_old_pyramid(tmp_path):
    values, path = pixels((8, 8)), tmp_path / "a.zarr"
    cw.save_pyramid(values, path, 2)
    with pytest.raises(FileExistsError):
        cw.save_pyramid(values + 1, path)
    failing = cw.map_blocks(lambda block: 1 / 0, cw.asarray(values), dtype="u2")
    with pytest.raises(ZeroDivisionError):
        cw.save_pyramid(failing, path, 2, overwrite=True)
    assert [entry.name for entry in tmp_path.iterdir()] == ["a.zarr"]
    assert_same(cw.save_pyramid(cw.open(path / "0"), path, 3, overwrite=True)["0"], values)


def test_labels_take_the_axes_and_levels_of_their_image(tmp_path):
    values, path = pixels((4, 16, 16)), tmp_path / "a.zarr"
    cw.save_pyramid(values, path, 3, (2, 1), dims=("t", "y", "x"), downsample="x")
    with pytest.raises(ValueError, match="as many levels as their image"):
        cw.save_pyramid(values % 3, path / "labels" / "cells", 2, labels=True)
    cw.save_pyramid(values % 3, path / "labels" / "cells", 3, labels=True)
    labels = validated(path / "labels" / "cells", "ImageLabel")
    assert labels["axes"] == validated(path)["axes"]
    assert transforms(labels) == transforms(validated(path))


@pytest.mark.parametrize("change", [lambda x: x, lambda x: x.astype("f4"), cw.Array.compute])
def test_a_slice_of_the_first_level_keeps_its_calibration(tmp_path, change):
    first = cw.save_pyramid(pixels((16, 16)), tmp_path / "a.zarr", 1, (3, 5), units="um")["0"]
    cw.save_pyramid(change(first[:, ::2]), tmp_path / "b.zarr", 1)
    assert transforms(validated(tmp_path / "b.zarr")) == [[3, 10]]
    assert validated(tmp_path / "b.zarr")["axes"] == validated(tmp_path / "a.zarr")["axes"]
