"""OME-Zarr through `convert`. The two layouts are those of the specifications 0.4 and 0.5."""

import json

import numpy as np
import pytest
import zarr
from ome_zarr_models import v04, v05

import chunkwise as cw
from support.compare import assert_same
from support.peers import assert_peers_read

pytestmark = pytest.mark.filterwarnings("ignore:Object at METADATA.ome.xml")

IMAGE = np.arange(2 * 8 * 8, dtype="uint16").reshape(2, 8, 8)
AXES = [{"name": "c", "type": "channel"}, *({"name": n, "type": "space"} for n in "yx")]
XML = "<OME>µm</OME>"


def write_plate(path, zarr_format):
    """A plate of one image with two levels and labels, as bioformats2raw lays it out."""
    own = {"version": "0.4"} if zarr_format == 2 else {}
    levels = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [1, 2**n, 2**n]}]}
        for n in range(2)
    ]
    multiscales = [{"axes": AXES, "datasets": levels, **own}]
    wells = [{"path": "A/1", "rowIndex": 0, "columnIndex": 0}]
    plate = {"rows": [{"name": "A"}], "columns": [{"name": "1"}], "wells": wells, **own}
    groups = {
        "": {"plate": plate, "bioformats2raw.layout": 3},
        "OME": {"series": ["A/1/0"]},
        "A": {},
        "A/1": {"well": {"images": [{"path": "0"}], **own}},
        "A/1/0": {"multiscales": multiscales, "omero": {"channels": [{"color": "00FF00"}], **own}},
        "A/1/0/labels": {"labels": ["cells"]},
        "A/1/0/labels/cells": {"multiscales": multiscales, "image-label": {"colors": [], **own}},
    }
    for name, attrs in groups.items():
        stored = {"ome": {"version": "0.5", **attrs}} if attrs and zarr_format == 3 else attrs
        group = zarr.create_group(
            path, path=name, zarr_format=zarr_format, attributes=stored | {"_creator": "us"}
        )
        for n in range(2 if "multiscales" in attrs else 0):
            layout = {"dimension_names": list("cyx")}
            if zarr_format == 2:
                layout = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
            values = IMAGE[:, :: 2**n, :: 2**n]
            group.create_array(str(n), data=values, chunks=(1, 4, 4), fill_value=7, **layout)
    (path / "OME/METADATA.ome.xml").write_text(XML)
    return path


def metadata(path):
    root = zarr.open_group(path, mode="r")
    nodes = {"": root, **dict(root.members(max_depth=None))}
    fields = ("attributes", "dimension_names", "dimension_separator", "fill_value", "shape")
    return {
        name: {field: getattr(node.metadata, field, None) for field in fields}
        for name, node in nodes.items()
    }


@pytest.fixture(scope="module")
def plates(tmp_path_factory):
    return {version: write_plate(tmp_path_factory.mktemp("plate"), version) for version in (2, 3)}


@pytest.mark.parametrize("version", [2, 3])
def test_an_image_is_a_group_of_levels_whose_zeros_stay(plates, version):
    image = cw.open(plates[version] / "A/1/0")
    assert list(image) == ["0", "1", "labels"]
    assert_same(image["0"], IMAGE)
    assert_same(image["labels/cells/1"], IMAGE[:, ::2, ::2])


@pytest.mark.parametrize("level", ["0", "scale0/image"])
def test_zeros_stay_in_a_level_whose_axes_are_named_for_xarray(level, tmp_path):
    multiscales = [{"version": "0.4", "axes": AXES, "datasets": [{"path": level}]}]
    image = zarr.create_group(
        tmp_path / "a", zarr_format=2, attributes={"multiscales": multiscales}
    )
    for name in (level, "other"):
        image.create_array(name, data=IMAGE, attributes={"_ARRAY_DIMENSIONS": list("cyx")})
    assert_same(cw.open(tmp_path / "a")[level], IMAGE)
    assert_same(cw.open(tmp_path / "a" / level), IMAGE)
    assert_same(cw.open(tmp_path / "a/other"), np.where(IMAGE == 0, np.nan, IMAGE).astype("f4"))
    for format in ("zarr2", "zarr3"):
        cw.convert(tmp_path / "a", tmp_path / format, format=format)
        assert_same(cw.open(tmp_path / format / level), IMAGE)

    before = json.loads((tmp_path / "a" / level / ".zarray").read_text())
    cw.open(tmp_path / "a" / level, "r+").resize((3, 8, 8))
    after = json.loads((tmp_path / "a" / level / ".zarray").read_text())
    assert after == before | {"shape": [3, 8, 8]}


def test_a_level_keeps_a_marker_of_zero_that_it_was_given(tmp_path):
    level = cw.asarray(IMAGE)
    level.dims, level.attrs = list("cyx"), {"_FillValue": 0}
    multiscales = [{"version": "0.4", "axes": AXES, "datasets": [{"path": "0"}]}]
    cw.save({"0": level}, tmp_path / "a", {"multiscales": multiscales}, format="zarr2")
    assert_same(cw.open(tmp_path / "a/0"), np.where(IMAGE == 0, np.nan, IMAGE).astype("f4"))


@pytest.mark.parametrize("source", [2, 3])
@pytest.mark.parametrize("target", [2, 3])
def test_convert_gives_the_version_that_goes_with_the_format(plates, source, target, tmp_path):
    cw.convert(plates[source], tmp_path / "copy", format=f"zarr{target}")
    assert metadata(tmp_path / "copy") == metadata(plates[target])
    assert (tmp_path / "copy/OME/METADATA.ome.xml").read_text() == XML
    assert_peers_read(tmp_path / "copy/A/1/0/0", IMAGE)


def test_the_metadata_survives_a_zip_file(plates, tmp_path):
    cw.convert(plates[2], tmp_path / "plate.zip")
    cw.convert(tmp_path / "plate.zip", tmp_path / "copy", format="zarr2")
    assert metadata(tmp_path / "copy") == metadata(plates[2])
    assert (tmp_path / "copy/OME/METADATA.ome.xml").read_text() == XML


@pytest.mark.parametrize(
    "attrs",
    [
        {"labels": ["cat", "dog"], "series": ["a"], "well": "oil", "plate": {"name": "Nazca"}},
        {"multiscales": [{"datasets": [{"path": "0"}], "type": "reduce"}]},
        {"multiscales": [{"version": "0.3", "axes": ["y", "x"], "datasets": [{"path": 1}]}]},
        {"multiscales": "yes", "ome": 1},
        {"ome": {"version": "0.6", "multiscales": []}},
    ],
    ids=json.dumps,
)
def test_other_attributes_of_those_names_stay_as_they_are(attrs, tmp_path):
    zarr.create_group(tmp_path / "source", attributes=attrs)
    for format in ("zarr2", "zarr3"):
        cw.convert(tmp_path / "source", tmp_path / format, format=format)
        assert zarr.open_group(tmp_path / format).attrs.asdict() == attrs


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("listed_first", [True, False])
@pytest.mark.parametrize("way", ["assign", "create", "save"])
def test_levels_that_are_added_one_by_one_are_valid(version, listed_first, way, tmp_path):
    def attrs(count):
        scales = [[{"type": "scale", "scale": [1, 2**n, 2**n]}] for n in range(count)]
        levels = [{"path": str(n), "coordinateTransformations": scales[n]} for n in range(count)]
        image = {"axes": AXES, "datasets": levels}
        if version == 2:
            return {"multiscales": [image | {"version": "0.4"}]}
        return {"ome": {"version": "0.5", "multiscales": [image]}}

    path = tmp_path / "a.zarr"
    group = cw.create_group(path, attrs(2 if listed_first else 1), format=f"zarr{version}")
    for n in range(2):
        values = IMAGE[:, :: 2**n, :: 2**n]
        if way == "assign":
            group[str(n)] = values
        elif way == "create":
            group.create(str(n), values.shape, values.dtype)[...] = values
        else:
            cw.asarray(values).save(path / str(n))
        assert_same(cw.open(path / str(n)), values)
    if not listed_first:
        group.attrs.update(attrs(2))
    (v04 if version == 2 else v05).Image.from_zarr(zarr.open_group(path, mode="r"))
    field, expected = (
        ("dimension_separator", "/") if version == 2 else ("dimension_names", tuple("cyx"))
    )
    assert [metadata(path)[level][field] for level in "01"] == [expected] * 2


def test_levels_get_their_axes_when_the_image_is_described_last(tmp_path):
    group = cw.create_group(tmp_path / "a.zarr")
    group["0"] = IMAGE
    group["other"] = IMAGE
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1]}]}
    group.attrs["ome"] = {"version": "0.5", "multiscales": [{"axes": AXES, "datasets": [level]}]}
    v05.Image.from_zarr(zarr.open_group(tmp_path / "a.zarr", mode="r"))
    assert (group["0"].dims, group["other"].dims) == (tuple("cyx"), None)
