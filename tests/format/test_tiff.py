"""TIFF files that tifffile and Pillow write: their layouts, and the arrays that pages make."""

import pickle
import uuid
import zipfile

import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import chunkwise as cw
from support.compare import assert_same
from support.tiff import pixels, set_next_directory, set_tag, write

DTYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "c8", "c16"]
LOSSLESS = [None, "zlib", "deflate", "lzw", "zstd", "lzma", "packbits"]


def read(path):
    return np.asarray(cw.open(path))


@st.composite
def layouts(draw):
    dtype = np.dtype(draw(st.sampled_from(DTYPES)))
    shape = [
        *draw(st.lists(st.integers(1, 3), max_size=2)),
        *draw(st.tuples(*[st.integers(2, 40)] * 2)),
    ]
    options = {
        "compression": draw(st.sampled_from(LOSSLESS)),
        "byteorder": draw(st.sampled_from("<>")),
        "bigtiff": draw(st.booleans()),
    }
    if options["compression"] and dtype.kind != "c" and dtype.str[1:] not in ("u8", "i8"):
        options["predictor"] = draw(st.booleans())
    if draw(st.booleans()):
        options["tile"] = (draw(st.sampled_from([16, 32])), draw(st.sampled_from([16, 48])))
    else:
        options["rowsperstrip"] = draw(st.integers(1, 50))
    if planar := draw(st.sampled_from([None, "contig", "separate"])):
        options["planarconfig"] = planar
        shape.insert(len(shape) - 2 * (planar == "separate"), draw(st.integers(2, 5)))
    return pixels(shape, dtype), options


@given(layouts(), st.data())
def test_every_layout_reads_back_equal(tmp_path_factory, layout, data):
    values, options = layout
    array = cw.open(write(tmp_path_factory.mktemp("tiff") / "a.tif", values, **options))
    np.testing.assert_array_equal(np.asarray(array), values, strict=True)
    key = tuple(data.draw(st.slices(length)) for length in values.shape)
    np.testing.assert_array_equal(np.asarray(array[key]), values[key], strict=True)


@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
@pytest.mark.parametrize("rows", [1, 7, 1000])
def test_strips_of_any_height_make_blocks_that_suit_the_cache(tmp_path, compression, rows):
    values = pixels((2, 1000, 701))
    array = cw.open(write(tmp_path / "a.tif", values, compression=compression, rowsperstrip=rows))
    assert_same(array, values)
    assert array.block_shape == (1, {1: 186, 7: 182, 1000: 1000}[rows] if compression else 186, 701)


def test_a_tile_is_a_block(tmp_path):
    array = cw.open(
        write(tmp_path / "a.tif", pixels((300, 500)), tile=(64, 128), compression="zstd")
    )
    assert (array.block_shape, array.codec, array.dims) == ((64, 128), "zstd", ("y", "x"))


@pytest.mark.parametrize("tile", [None, (16, 16), (4, 16, 32)])
@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
def test_a_page_may_be_a_volume(tmp_path, tile, compression):
    values = pixels((2, 6, 20, 40))
    path = write(tmp_path / "a.tif", values, volumetric=True, tile=tile, compression=compression)
    assert_same(cw.open(path), values)
    assert cw.open(path).dims == ("page", "z", "y", "x")


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12, 14])
def test_values_may_have_bits_that_fill_no_byte(tmp_path, bits):
    values = (pixels((2, 9, 13)) >> (16 - bits)).astype({1: "?", 2: "u1", 4: "u1"}.get(bits, "u2"))
    assert_same(cw.open(write(tmp_path / "a.tif", values, bitspersample=bits)), values)


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt", "tiff_lzw", "raw"])
@pytest.mark.parametrize("fill_order", [1, 2])
def test_black_and_white_of_pillow(tmp_path, compression, fill_order):
    path = tmp_path / "a.tif"
    Image.fromarray(pixels((30, 45), "?")).save(
        path, compression=compression, tiffinfo={266: fill_order}
    )
    with Image.open(path) as image:
        assert_same(cw.open(path), np.asarray(image))


@pytest.mark.parametrize("layout", [{"tile": (32, 48)}, {"rowsperstrip": 16}], ids=str)
@pytest.mark.parametrize(
    ("compression", "samples", "dtype"),
    [("jpeg", 1, "u1"), ("jpeg", 3, "u1"), ("webp", 3, "u1"), ("lerc", 1, "f4"), ("lerc", 3, "u2")],
)
def test_compressions_for_pictures_agree_with_tifffile(
    tmp_path, layout, compression, samples, dtype
):
    ramp = np.add.outer(np.arange(70), np.arange(100))
    values = np.squeeze(np.dstack([ramp, ramp[::-1], ramp // 2][:samples])).astype(dtype)
    colors = "rgb" if samples == 3 else "minisblack"
    path = write(tmp_path / "a.tif", values, compression=compression, photometric=colors, **layout)
    np.testing.assert_allclose(read(path), tifffile.imread(path), atol=2 * (compression == "jpeg"))
    assert cw.open(path).dtype == dtype


def test_jpeg_with_tables_that_the_strips_share(tmp_path):
    values = np.add.outer(np.arange(200), np.arange(600) // 12).astype("u1")
    Image.fromarray(values).save(tmp_path / "a.tif", compression="jpeg")
    with Image.open(tmp_path / "a.tif") as image:
        assert 347 in image.tag_v2
        assert_same(cw.open(tmp_path / "a.tif"), np.asarray(image))


@pytest.mark.parametrize(
    ("planar", "dims"), [("contig", ("page", "y", "x", "s")), ("separate", ("page", "s", "y", "x"))]
)
def test_colours_are_an_axis(tmp_path, planar, dims):
    values = pixels((2, 3, 20, 3), "u1")
    path = write(tmp_path / "a.tif", values, photometric="rgb", planarconfig=planar, metadata=None)
    assert_same(cw.open(path), values)
    assert cw.open(path).dims == dims


def test_a_palette_stays_apart_from_its_indices(tmp_path):
    values, colors = pixels((8, 9), "u1"), pixels((3, 256))
    array = cw.open(write(tmp_path / "a.tif", values, photometric="palette", colormap=colors))
    assert_same(array, values)
    assert array.attrs["colormap"] == colors.T.tolist()


@pytest.mark.parametrize(
    "shape", [(7,), (1, 7), (7, 1), (5, 1, 6, 7), (5, 6, 7, 1), (2, 3, 4, 5, 6, 7)]
)
def test_an_array_of_tifffile_keeps_its_shape(tmp_path, shape):
    path = write(tmp_path / "a.tif", pixels(shape), photometric=None)
    assert_same(cw.open(path), pixels(shape))


def test_an_array_of_tifffile_keeps_its_axes_and_metadata(tmp_path):
    metadata = {"axes": "TZYX", "stain": "µ-DAPI"}
    array = cw.open(write(tmp_path / "a.tif", pixels((2, 5, 6, 7)), metadata=metadata))
    assert (array.dims, dict(array.attrs)) == (tuple("tzyx"), {"metadata": {"stain": "µ-DAPI"}})


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_that_were_appended_are_an_axis_whatever_their_layouts(tmp_path, metadata):
    values = pixels((4, 50, 70))
    layouts = [
        {"tile": (16, 32)},
        {},
        {"compression": "lzw", "rowsperstrip": 9},
        {"tile": (48, 16)},
    ]
    for first in range(2):
        path = tmp_path / f"{first}.tif"
        for page, layout in zip(values, layouts[first:] + layouts[:first]):
            write(path, page, append=True, metadata=metadata, **layout)
        assert_same(cw.open(path), values)
        assert cw.open(path).dims == ("page", "y", "x")


@pytest.mark.parametrize("options", [{"metadata": None}, {}, {"ome": True}], ids=str)
def test_a_file_of_several_images_is_a_group(tmp_path, options):
    images = [pixels((5, 20, 30)), pixels((10, 15), "f4")]
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=options.get("ome")) as file:
        for image in images:
            file.write(image, metadata=options.get("metadata", {}))
    group = cw.open(tmp_path / "a.tif")
    assert list(group) == ["0", "1"]
    for name, image in zip(group, images):
        assert_same(group[name], image)
        assert_same(cw.open(tmp_path / "a.tif" / name), image)
    assert_same(group.save(tmp_path / "a.zarr")["1"], images[1])


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("truncate", [False, True], ids=["directories", "one directory"])
def test_a_hyperstack_of_imagej(tmp_path, byteorder, truncate):
    values = pixels((2, 5, 3, 20, 30))
    metadata = {"axes": "TZCYX", "spacing": 2.5, "unit": "um", "finterval": 0.5}
    options = {"imagej": True, "resolution": (4, 5), "byteorder": byteorder, "truncate": truncate}
    array = cw.open(write(tmp_path / "a.tif", values, metadata=metadata, **options))
    assert_same(array, values)
    assert array.dims == tuple("tzcyx")
    assert array.attrs["pixel_size"] == {"t": 0.5, "z": 2.5, "y": 0.2, "x": 0.25}
    assert array.attrs["pixel_units"] == {"t": "second"} | dict.fromkeys("zyx", "micrometer")


@pytest.mark.parametrize("truncate", [False, True], ids=["directories", "one directory"])
def test_imagej_may_have_as_many_channels_as_colours(tmp_path, truncate):
    values = pixels((3, 20, 30, 3)).astype(np.uint8)
    options = {"imagej": True, "metadata": {"axes": "CYXS"}, "truncate": truncate}
    assert_same(cw.open(write(tmp_path / "a.tif", values, **options)), values)


def test_a_long_stack_of_tifffile_may_have_one_directory(tmp_path):
    values = pixels((6, 20, 30))
    assert_same(cw.open(write(tmp_path / "a.tif", values, truncate=True)), values)


def test_a_stack_of_metamorph_has_one_directory(tmp_path):
    values = pixels((6, 20, 30))
    planes = (33629, "2I", 6, [1] * 12, True)
    path = write(tmp_path / "a.stk", values, metadata=None, extratags=[planes])
    set_next_directory(path, 0, 0)
    assert_same(cw.open(path), values)


@pytest.mark.parametrize(
    "description",
    [
        "ImageJ=1.54\nimages=40\nslices=40\n",
        '{"shape": [40, 20, 30]}',
        '<OME><Image><Pixels SizeX="9" SizeY="9" SizeZ="1"><TiffData/></Pixels></Image></OME>',
        "<OME><Image>",
    ],
)
@pytest.mark.parametrize("shape", [(20, 30), (2, 20, 30)])
def test_a_description_that_was_copied_from_another_image_is_only_text(
    tmp_path, description, shape
):
    array = cw.open(
        write(tmp_path / "a.tif", pixels(shape), description=description, metadata=None)
    )
    assert_same(array, pixels(shape))
    assert array.attrs["description"].strip() == description.strip()


def test_a_description_may_be_latin_1(tmp_path):
    path = write(tmp_path / "a.tif", pixels((4, 5)), description=b"1 \xb5m", metadata=None)
    assert cw.open(path).attrs["description"] == "1 µm"


@pytest.mark.parametrize(
    ("unit", "resolution", "size"), [(3, 500, 0.002), (2, 72, None), (1, 5, None)]
)
def test_a_resolution_is_a_pixel_size_unless_it_is_a_placeholder(tmp_path, unit, resolution, size):
    path = write(
        tmp_path / "a.tif", pixels((4, 5)), resolution=[resolution] * 2, resolutionunit=unit
    )
    assert cw.open(path).attrs.get("pixel_size", {}).get("x") == size


@pytest.mark.parametrize("axes", ["TCZYX", "ZTCYX", "CZYX", "ZYXS", "TSYX", "CYXS"])
def test_ome_names_the_axes(tmp_path, axes):
    values = pixels(
        [{"T": 2, "C": 4, "Z": 5, "Y": 20, "X": 30, "S": 3}[axis] for axis in axes], "u1"
    )
    colors = "rgb" if "S" in axes else "minisblack"
    array = cw.open(
        write(tmp_path / "a.ome.tif", values, metadata={"axes": axes}, photometric=colors)
    )
    assert_same(array, values)
    assert array.dims == tuple(axes.lower())


def test_ome_gives_pixel_sizes_and_names(tmp_path):
    metadata = {"axes": "CZYX", "Name": "embryo", "Channel": {"Name": ["DAPI", "GFP"]}}
    metadata |= {
        "PhysicalSizeX": 0.1,
        "PhysicalSizeY": 0.2,
        "PhysicalSizeZ": 900,
        "PhysicalSizeZUnit": "nm",
    }
    array = cw.open(write(tmp_path / "a.ome.tif", pixels((2, 5, 6, 7)), metadata=metadata))
    assert dict(array.attrs) == {
        "name": "embryo",
        "pixel_size": {"z": 900, "y": 0.2, "x": 0.1},
        "pixel_units": {"z": "nanometer", "y": "micrometer", "x": "micrometer"},
        "channel_names": ["DAPI", "GFP"],
    }


def ome_xml(body, own=""):
    own = own and f' UUID="{own}"'
    return f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"{own}>{body}</OME>'


def ome_image(placements, times=3):
    sizes = f'SizeX="30" SizeY="20" SizeZ="5" SizeC="1" SizeT="{times}"'
    pixels = f'<Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" {sizes}>'
    channel = '<Channel ID="Channel:0" SamplesPerPixel="1"/>'
    return f'<Image ID="Image:0">{pixels}{channel}{"".join(placements)}</Pixels></Image>'


def write_set(folder, values, companion=False):
    """One file for each time."""
    ids = [uuid.UUID(int=time).urn for time in range(len(values))]
    image = ome_image(
        f'<TiffData FirstT="{time}" IFD="0" PlaneCount="5">'
        f'<UUID FileName="t{time}.ome.tif">{own}</UUID></TiffData>'
        for time, own in enumerate(ids)
    )
    if companion:
        (folder / "all.companion.ome").write_text(ome_xml(image))
        image = '<BinaryOnly MetadataFile="all.companion.ome" UUID="urn:uuid:1"/>'
    for time, own in enumerate(ids):
        write(
            folder / f"t{time}.ome.tif",
            values[time],
            description=ome_xml(image, own),
            metadata=None,
        )


@pytest.mark.parametrize("companion", [False, True])
def test_any_file_of_an_ome_set_opens_all_of_it(tmp_path, companion):
    values = pixels((3, 5, 20, 30))
    write_set(tmp_path, values, companion)
    if not companion:
        np.testing.assert_array_equal(tifffile.imread(tmp_path / "t1.ome.tif"), values)
    assert_same(cw.open(tmp_path / "t1.ome.tif"), values)
    assert_same(pickle.loads(pickle.dumps(cw.open(tmp_path / "t2.ome.tif") + 0)), values)
    with pytest.raises(ValueError, match="t0.ome.tif is given twice"):
        cw.open(tmp_path / "t*.ome.tif")
    (tmp_path / "t2.ome.tif").unlink()
    with pytest.raises(FileNotFoundError, match="t2.ome.tif"):
        cw.open(tmp_path / "t1.ome.tif")


def test_ome_places_planes_in_any_order_and_may_lack_some(tmp_path):
    values = pixels((3, 20, 30))
    image = ome_image((f'<TiffData IFD="{n}" FirstZ="{z}"/>' for n, z in enumerate([4, 0, 2])), 1)
    path = write(tmp_path / "a.ome.tif", values, description=ome_xml(image), metadata=None)
    expected = np.zeros((5, 20, 30), "u2")
    expected[[4, 0, 2]] = values
    assert_same(cw.open(path), expected)
    with pytest.raises(cw.DataError, match="page 1, .*leaves it out"):
        np.asarray(cw.open(path, missing="error")[:2])


@pytest.mark.parametrize("subifds", [2, None], ids=["SubIFDs", "pages"])
def test_smaller_copies_lie_below_the_image(tmp_path, subifds):
    values, path = pixels((2, 101, 150)), tmp_path / "a.tif"
    with tifffile.TiffWriter(path, ome=bool(subifds)) as file:
        metadata = {"axes": "CYX", "PhysicalSizeX": 0.5}
        file.write(values, subifds=subifds, tile=(32, 32), metadata=metadata)
        for step in (2, 4):
            file.write(values[:, ::step, ::step], subfiletype=1, tile=(32, 32))
    assert_same(cw.open(path), values)
    assert cw.open(path).attrs["tiff_levels"] == 3
    for level in range(3):
        array = cw.open(path / f"level{level}")
        assert_same(array, values[:, :: 2**level, :: 2**level])
        assert_same(pickle.loads(pickle.dumps(array[1:])), values[1:, :: 2**level, :: 2**level])
        assert array.dims == ("c", "y", "x")
    if subifds:
        assert cw.open(path / "level1").attrs["pixel_size"] == {"x": 1}
    with pytest.raises(FileNotFoundError):
        cw.open(path / "level3")


def test_a_thumbnail_does_not_hide_the_image(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(pixels((8, 8, 3), "u1"), photometric="rgb", subfiletype=1, metadata=None)
        file.write(pixels((40, 60)), metadata=None)
    assert_same(cw.open(tmp_path / "a.tif"), pixels((40, 60)))


def test_tiles_that_a_sparse_file_leaves_out_are_zero(tmp_path):
    tile, path = pixels((16, 16)), tmp_path / "a.tif"
    write(path, iter([tile, None, None, tile]), shape=(32, 32), dtype="u2", tile=(16, 16))
    assert_same(cw.open(path), np.kron(np.eye(2, dtype="u2"), tile))
    assert_same(cw.open(path, missing="error")[:16, :16], tile)
    with pytest.raises(cw.DataError, match="row 0 and column 16: the file leaves it out"):
        np.asarray(cw.open(path, missing="error")[:16])


def test_strips_may_lie_in_any_order_and_be_stored_once(tmp_path):
    values = pixels((8, 30))
    path = write(tmp_path / "a.tif", values, rowsperstrip=2)
    with tifffile.TiffFile(path) as file:
        offsets = np.array(file.pages[0].dataoffsets)
    set_tag(path, "StripOffsets", offsets[[3, 1, 1, 0]].tolist())
    assert_same(cw.open(path), values.reshape(4, 2, 30)[[3, 1, 1, 0]].reshape(8, 30))


def test_more_pages_than_16_bits_count(tmp_path):
    values = pixels((66_000, 2, 5), "u1")
    assert_same(cw.open(write(tmp_path / "a.tif", values, metadata=None)), values)


def test_a_pattern_stacks_in_natural_order(tmp_path):
    values = pixels((12, 20, 30))
    for number, plane in enumerate(values):
        write(tmp_path / f"slice{number}.TIF", plane, resolution=(10, 10), resolutionunit=3)
    stack = cw.open(tmp_path / "slice*.TIF", concat="z")
    assert_same(stack, values)
    assert (stack.dims, stack.attrs["pixel_size"]) == (("z", "y", "x"), {"y": 0.1, "x": 0.1})
    assert cw.open(tmp_path / "slice*.TIF").dims == ("file", "y", "x")
    assert_same(
        cw.open([tmp_path / "slice3.TIF", tmp_path / "slice1.TIF"], concat="t"), values[[3, 1]]
    )
    cw.convert(tmp_path / "slice*.TIF", tmp_path / "a.zarr")
    np.testing.assert_array_equal(zarr.open(tmp_path / "a.zarr")[...], values)
    write(tmp_path / "slice12.TIF", values[0, 1:])
    with pytest.raises(ValueError, match="cannot join .*slice12.TIF"):
        cw.open(tmp_path / "slice*.TIF")


def test_stacks_join_along_an_axis_that_they_have(tmp_path):
    values = pixels((11, 6, 7))
    write(tmp_path / "part1.tif", values[:6])
    write(tmp_path / "part2.tif", values[6:])
    assert_same(cw.open(tmp_path / "part?.tif", concat="page"), values)


def test_a_name_with_brackets_is_no_pattern(tmp_path):
    assert_same(cw.open(write(tmp_path / "a[1].tif", pixels((4, 5)))), pixels((4, 5)))


def test_a_file_in_a_zip_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(write(tmp_path / "a.tif", pixels((5, 20, 30)), compression="lzw"), "a.tif")
    assert_same(cw.open(tmp_path / "a.zip/a.tif"), pixels((5, 20, 30)))


@pytest.mark.large
@pytest.mark.parametrize(
    "options", [{"bigtiff": True}, {"imagej": True, "truncate": True}], ids=str
)
def test_pages_past_4_gib(roomy_path, options):
    stack = tifffile.memmap(roomy_path / "a.tif", shape=(70, 8192, 4096), dtype="u2", **options)
    stack[-1] = last = pixels((8192, 4096))
    stack.flush()
    assert_same(cw.open(roomy_path / "a.tif")[-1], last)
    assert cw.open(roomy_path / "a.tif").sum().item() == last.sum()


@pytest.mark.large
def test_one_uncompressed_strip_of_more_than_4_gib(roomy_path):
    shape = (70_000, 2**15)
    image = tifffile.memmap(roomy_path / "a.tif", shape=shape, dtype="u2", bigtiff=True)
    image[-100:] = last = pixels((100, shape[1]))
    image.flush()
    with cw.config(memory="64MiB"):
        assert cw.open(roomy_path / "a.tif").sum().item() == last.sum()


def test_jpeg_with_a_jfif_header_is_ycbcr_whatever_the_tags_say(tmp_path):
    values = np.broadcast_to(np.uint8([200, 40, 90]), (32, 32, 3))
    tifffile.imwrite(tmp_path / "a.tif", values, compression="jpeg", subsampling=(1, 1))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["PhotometricInterpretation"].overwrite(2)
    assert np.abs(np.asarray(cw.open(tmp_path / "a.tif"), int) - values).max() <= 2
