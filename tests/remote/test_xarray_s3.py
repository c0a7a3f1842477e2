"""xarray's writers do not erase an input that is on S3."""

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw


def test_a_result_is_not_written_over_its_input(s3):
    original = xr.Dataset({"t": ("x", np.arange(4.0))})
    url = f"{s3.url}/a.zarr"
    cw.save(original, url)
    lazy = xr.open_dataset(url, engine="chunkwise") * 2
    for name in (url, f"{url}/", url.replace("s3:", "s3a:"), f"simplecache::{url}", s3.url):
        with pytest.raises(ValueError, match="has yet to be read"):
            lazy.to_zarr(name, mode="w")
    cw.save(lazy, url, overwrite=True)
    xr.testing.assert_identical(xr.load_dataset(url, engine="chunkwise"), original * 2)
