"""Values for TIFF files, and changes to their bytes that no writer makes."""

import struct

import numpy as np
import rasterio
import tifffile


def pixels(shape, dtype="uint16", seed=0):
    """Return random values over the whole range of `dtype`."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values = rng.normal(size=shape)
    if dtype.kind == "c":
        values = values + 1j * rng.normal(size=shape)
    return values > 0 if dtype.kind == "b" else values.astype(dtype)


def write(path, values, **options):
    """Write with tifffile, which is kept from taking an axis of 3 or 4 for colours."""
    tifffile.imwrite(path, values, **{"photometric": "minisblack"} | options)
    return path


def set_tag(path, name, value, page=0):
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[page].tags[name].overwrite(value)


def set_next_directory(path, page, offset):
    """Change where a directory of a little-endian, classic file says that the next one is."""
    with tifffile.TiffFile(path) as file:
        field = file.pages[page].offset + 2 + 12 * len(file.pages[page].tags)
    with open(path, "r+b") as raw:
        raw.seek(field)
        raw.write(struct.pack("<I", offset))


def write_geotiff(path, bands, tags=None, mask=None, **options):
    """Write with GDAL, by default in UTM with pixels of 30 m."""
    count, height, width = bands.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 400_000, 0, -30, 5_000_000)}
    size = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", **{"driver": "GTiff"} | place | size | options) as file:
        file.write(bands)
        file.update_tags(**tags or {})
        if mask is not None:
            file.write_mask(mask)
    return path
