"""Damaged and unsupported TIFF files, and saving under the name of a format that is not written."""

import numpy as np
import pytest
import tifffile

import chunkwise as cw
from support.compare import assert_same
from support.tiff import pixels, set_next_directory, set_tag, write

VALUES = pixels((5, 20, 30))


@pytest.mark.parametrize(
    ("compression", "words"),
    [("jpeg2000", r"JPEG 2000 \(34712\)"), ("png", "PNG"), ("jpegxl", "JPEG XL")],
)
def test_an_unsupported_compression_is_named(tmp_path, compression, words):
    with pytest.raises(cw.DataError, match=f"a.tif: the TIFF compression {words}.* not supported"):
        cw.open(write(tmp_path / "a.tif", VALUES, compression=compression))


@pytest.mark.parametrize(
    ("tag", "value", "words"),
    [
        ("Compression", 34661, "JBIG"),
        ("Compression", 4242, "compression 4242 is not supported"),
        ("Predictor", 34892, "predictor 34892"),
        ("BitsPerSample", 24, "sample format 1 of 24 bits"),
        ("PhotometricInterpretation", 6, "subsampled YCbCr"),
        ("ImageWidth", 0, "no size"),
        ("RowsPerStrip", 0, "no size"),
        ("RowsPerStrip", 1, "has 20 strips or tiles, but lists only 1"),
        ("ImageWidth", 2**32 - 1, "a strip or tile of more than"),
        ("StripOffsets", 2**31, "truncated"),
    ],
)
def test_what_a_tag_gets_wrong_is_named(tmp_path, tag, value, words):
    path = write(tmp_path / "a.tif", VALUES[0], compression="zlib", predictor=True)
    set_tag(path, tag, value)
    with pytest.raises(cw.DataError, match=f"a.tif: .*{words}"):
        cw.open(path)


def test_an_unsupported_image_leaves_the_others_readable(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(VALUES)
        file.write(VALUES[0, :9], compression="png")
    assert_same(cw.open(tmp_path / "a.tif")["0"], VALUES)
    with pytest.raises(cw.DataError, match="a.tif/1: .*PNG"):
        cw.open(tmp_path / "a.tif")["1"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "zlib"},
        {"ome": True},
        {"imagej": True, "truncate": True},
        {"bigtiff": True},
    ],
    ids=str,
)
def test_a_file_that_is_cut_anywhere_is_refused_or_whole(tmp_path, options):
    whole = write(tmp_path / "whole.tif", VALUES, **options).read_bytes()
    with tifffile.TiffFile(tmp_path / "whole.tif") as file:
        end_of_first = file.pages[0].dataoffsets[0] + file.pages[0].databytecounts[0]
    refused = 0
    for size in {*range(4, len(whole), 37)} - {end_of_first, end_of_first + 1}:
        (tmp_path / "a.tif").write_bytes(whole[:size])
        try:
            array = cw.open(tmp_path / "a.tif")
        except cw.DataError as error:
            assert "a.tif: the file is truncated" in str(error)
            refused += 1
        else:  # Only padding, or a value that nothing needs, is gone.
            assert_same(array, VALUES)
    assert refused > 150


@pytest.mark.parametrize(("last", "first"), [(0, 0), (4, 0), (4, 2)])
def test_directories_that_loop(tmp_path, last, first):
    path = write(tmp_path / "a.tif", VALUES, metadata=None)
    with tifffile.TiffFile(path) as file:
        offset = file.pages[first].offset
    set_next_directory(path, last, offset)
    with pytest.raises(cw.DataError, match="a.tif: its directories loop"):
        cw.open(path)


@pytest.mark.parametrize("compression", [None, "zlib", "zstd", "lzw", "lzma", "packbits", "jpeg"])
def test_a_strip_that_ends_early_gives_no_values(tmp_path, compression, capfd):
    path = write(tmp_path / "a.tif", pixels((5, 64, 64), "u1"), compression=compression)
    set_tag(path, "StripByteCounts", 1000, page=3)
    with pytest.raises(cw.DataError, match="a.tif: " + ("page 3, " if compression else "a strip")):
        np.asarray(cw.open(path))
    assert capfd.readouterr().err == ""


def test_a_changed_bit_fails_the_checksum_of_zlib(tmp_path):
    path = write(tmp_path / "a.tif", VALUES[0], compression="zlib")
    damaged = bytearray(path.read_bytes())
    damaged[-100] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(cw.DataError, match="zlib stream is damaged"):
        np.asarray(cw.open(path))
    assert "zlib stream is damaged" in cw.verify(path).damage[0].message


@pytest.mark.parametrize(
    ("sizes", "data", "words"),
    [
        ('SizeZ="9"', '<TiffData PlaneCount="9"/>', "needs 9 pages of a.tif, which has only 5"),
        ('SizeZ="5"', '<TiffData IFD="0" FirstZ="5"/>', "a plane at 5 of 5 along Z"),
        ('SizeZ="many"', "<TiffData/>", 'SizeZ="many"'),
        ('SizeZ="99999" SizeT="99999"', "<TiffData/>", "the limit is"),
        ("", '<TiffData><UUID FileName="../b.tif">b</UUID></TiffData>', "outside its folder"),
    ],
)
def test_ome_xml_that_contradicts_the_file(tmp_path, sizes, data, words):
    element = f'<Pixels DimensionOrder="XYZCT" SizeX="30" SizeY="20" {sizes}>{data}</Pixels>'
    xml = f'<OME UUID="a"><Image>{element}</Image></OME>'
    with pytest.raises(cw.DataError, match=words):
        cw.open(write(tmp_path / "a.tif", VALUES, description=xml, metadata=None))


def test_offsets_that_may_have_wrapped_are_refused(tmp_path):
    with open(write(tmp_path / "a.lsm", VALUES), "r+b") as file:
        file.truncate(2**32 + 1)
    with pytest.raises(cw.DataError, match="larger than 4 GiB and no BigTIFF"):
        cw.open(tmp_path / "a.lsm")


def test_a_file_that_is_written_again_is_not_read_by_its_old_offsets(tmp_path):
    array = cw.open(write(tmp_path / "a.tif", VALUES))
    write(tmp_path / "a.tif", np.tile(VALUES, 2), compression="zlib")
    with pytest.raises(cw.StaleError, match="a.tif has changed"):
        np.asarray(array)


def test_a_file_is_read_only(tmp_path):
    with pytest.raises(ValueError, match="a TIFF file, which cannot be changed"):
        cw.open(write(tmp_path / "a.tif", VALUES), "r+")


@pytest.mark.parametrize("name", ["a.tif", "a.ome.TIFF", "a.png", "a.jpg", "a.nii.gz", "a.csv"])
@pytest.mark.parametrize("format", [None, "zarr2"])
def test_saving_as_a_format_that_is_not_written_makes_nothing(tmp_path, name, format):
    array, path = cw.asarray(VALUES), tmp_path / name
    for save in (
        lambda: array.save(path, format=format),
        lambda: array.save(path, name="a", format=format),
        lambda: cw.create(path, 3, "u1", format=format),
        lambda: cw.create_group(path, format=format),
        lambda: cw.save_pyramid(array, path, format=format),
    ):
        with pytest.raises(ValueError, match=f"chunkwise writes no {path.suffix.lower()} files"):
            save()
    assert not list(tmp_path.iterdir())


def test_a_tiff_file_is_not_overwritten(tmp_path):
    path = write(tmp_path / "a.tif", VALUES)
    with pytest.raises(ValueError, match="writes no .tif files"):
        (cw.open(path) + 1).save(path, overwrite=True)
    np.testing.assert_array_equal(tifffile.imread(path), VALUES)


def test_a_zarr_folder_or_a_member_may_have_such_a_name(tmp_path):
    cw.asarray(VALUES).save(tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "old.tif")
    assert_same(cw.asarray(VALUES + 1).save(tmp_path / "old.tif", overwrite=True), VALUES + 1)
    group = cw.create_group(tmp_path / "scans")
    group["a.tif"] = VALUES
    assert_same(group["a.tif"], VALUES)
