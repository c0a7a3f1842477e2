"""GeoTIFF as GDAL writes and reads it."""

import numpy as np
import pytest
import rasterio
import xarray as xr
from rasterio import Affine

import chunkwise as cw
from support.compare import assert_same
from support.tiff import pixels, write_geotiff

VALUES = pixels((3, 300, 400), "i2")


def assert_centres(dataset, peer):
    height, width = peer.shape
    np.testing.assert_allclose(dataset["x"], [peer.xy(0, column)[0] for column in range(width)])
    np.testing.assert_allclose(dataset["y"], [peer.xy(row, 0)[1] for row in range(height)])


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("i2", {"compress": "deflate", "predictor": 2, "tiled": True}),
        ("i8", {"compress": "zstd", "predictor": 2}),
        ("f4", {"compress": "lzw", "predictor": 3, "endianness": "little"}),
        ("f8", {"compress": "deflate", "predictor": 2, "endianness": "big"}),
        ("f4", {"compress": "lerc_zstd", "tiled": True}),
        ("u2", {"compress": "lzw", "nbits": 12}),
        ("u1", {"compress": "jpeg", "tiled": True}),
        ("c8", {"bigtiff": "yes"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("interleave", ["band", "pixel"])
def test_the_values_are_those_that_gdal_reads(tmp_path, dtype, options, interleave):
    values = pixels((3, 100, 300), dtype)
    path = write_geotiff(tmp_path / "a.tif", values, interleave=interleave, **options)
    array = cw.open(path)
    assert array.dims == (("band", "y", "x") if interleave == "band" else ("y", "x", "band"))
    with rasterio.open(path) as peer:
        bands = array if interleave == "band" else array.transpose(2, 0, 1)
        np.testing.assert_array_equal(np.asarray(bands), peer.read(), strict=True)


@pytest.mark.parametrize("raster", ["Area", "Point"])
@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326"])
def test_georeferencing_gives_attributes_and_coordinates(tmp_path, crs, raster):
    path = write_geotiff(tmp_path / "a.tif", VALUES[:1], crs=crs, tags={"AREA_OR_POINT": raster})
    array = cw.open(path)
    with rasterio.open(path) as peer:
        assert (array.attrs["crs"], array.attrs["transform"]) == (crs, list(peer.transform[:6]))
        assert_centres(cw.open_group(path), peer)
        dataset = xr.open_dataset(path, engine="chunkwise")
        assert_centres(dataset, peer)
    assert dataset["data"].coords["spatial_ref"].attrs["spatial_ref"] == crs
    np.testing.assert_array_equal(dataset["data"], VALUES[0])


def test_a_rotated_image_has_a_transform_and_no_x_or_y(tmp_path):
    transform = Affine(10, 2, 500, 3, -10, 900)
    path = write_geotiff(tmp_path / "a.tif", VALUES[:1], transform=transform)
    assert cw.open(path).attrs["transform"] == list(transform[:6])
    assert list(cw.open_group(path)) == ["data", "spatial_ref"]


def test_a_projection_with_no_code_keeps_its_keys(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", VALUES[:1], crs="+proj=laea +lat_0=41.5 +lon_0=7")
    attrs = cw.open(path).attrs
    assert "crs" not in attrs
    assert [41.5] in attrs["geo_keys"].values()


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("i2", -9999), ("u1", 0), ("f4", np.nan), ("f4", np.finfo("f4").min)]
)
def test_no_data_is_missing_also_where_tiles_are_left_out(tmp_path, dtype, nodata):
    values = pixels((1, 300, 400), dtype)
    values[0, :256, :256] = values[0, -1, -1] = nodata
    path = write_geotiff(tmp_path / "a.tif", values, nodata=nodata, tiled=True, sparse_ok=True)
    assert cw.open(path).nbytes_stored < 4 * 256 * 256 * values.itemsize
    assert_same(cw.open(path, decode=False), values[0])
    with rasterio.open(path) as peer:
        assert_same(cw.open(path), peer.read(1, masked=True).astype("f4").filled(np.nan))
    cw.convert(path, tmp_path / "a.zarr")
    assert_same(cw.open(tmp_path / "a.zarr"), np.asarray(cw.open(path)))


def test_scales_units_and_names_of_bands(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", VALUES, interleave="band", tags={"source": "a & b"})
    with rasterio.open(path, "r+") as file:
        file.scales, file.offsets, file.units = [0.5] * 3, [10] * 3, ["K"] * 3
        file.descriptions = ["red", "green", "blue"]
    array = cw.open(path)
    assert_same(array, VALUES * 0.5 + 10)
    assert (array.attrs["units"], array.attrs["band_names"]) == ("K", ["red", "green", "blue"])
    assert array.attrs["metadata"] == {"source": "a & b"}
    with rasterio.open(path, "r+") as file:
        file.scales = [1, 2, 3]
    assert_same(cw.open(path), VALUES)
    assert cw.open(path).attrs["band_scales"] == [1, 2, 3]


@pytest.mark.parametrize("compress", ["deflate", "jpeg", "webp"])
def test_the_overviews_and_the_mask_of_a_cloud_optimised_file(tmp_path, compress):
    values = np.add.outer([0, 40, 80], np.add.outer(np.arange(301), np.arange(403)) // 5).astype(
        "u1"
    )
    mask = pixels((301, 403), "?")
    options = {"driver": "COG", "blocksize": 128, "compress": compress}
    path = write_geotiff(
        tmp_path / "a.tif", values, mask=mask if compress != "webp" else None, **options
    )
    assert cw.open(path).attrs["tiff_levels"] == 3
    for level in range(3):
        dataset = cw.open_group(path / f"level{level}")
        with rasterio.open(path, **({"overview_level": level - 1} if level else {})) as peer:
            expected = peer.read().transpose(1, 2, 0)
            # GDAL may have another JPEG library, which interpolates colours in another way.
            error = np.abs(np.asarray(dataset["data"], int) - expected).mean()
            assert error <= 0.5 * (compress == "jpeg")
            assert_centres(dataset, peer)
            if compress != "webp":
                assert_same(dataset["mask"], peer.read_masks(1) != 0)


def test_only_files_of_one_place_stack(tmp_path):
    for day in range(3):
        write_geotiff(tmp_path / f"day{day}.tif", VALUES[day : day + 1])
    stack = cw.open(tmp_path / "day*.tif", concat="time")
    assert_same(stack, VALUES)
    assert stack.attrs["crs"] == "EPSG:32633"
    write_geotiff(tmp_path / "day3.tif", VALUES[:1], transform=Affine(30, 0, 0, 0, -30, 0))
    with pytest.raises(ValueError, match="day3.tif/dataset/x differ"):
        cw.open(tmp_path / "day*.tif", concat="time")
    write_geotiff(tmp_path / "day3.tif", VALUES[:1], crs="EPSG:32634")
    with pytest.raises(ValueError, match="grid mappings .* differ"):
        cw.open(tmp_path / "day*.tif", concat="time")


def test_pages_with_their_own_scales_do_not_stack(tmp_path):
    for scale, append in [(1.0, "NO"), (2.0, "YES")]:
        place = {"crs": "EPSG:32633", "transform": Affine(30, 0, 0, 0, -30, 0)}
        size = {"count": 1, "height": 4, "width": 5, "dtype": "uint16"}
        with rasterio.open(
            tmp_path / "a.tif", "w", "GTiff", append_subdataset=append, **place, **size
        ) as file:
            file.write(np.ones((1, 4, 5), "uint16"))
            file.scales = [scale]
    assert isinstance(cw.open(tmp_path / "a.tif"), cw.Group)
