"""Lossy options on real datasets change the fields and nothing else."""

import numpy as np
import zarr

import chunkwise as cw
from support import shared_data


def test_keep_bits_rounds_no_coordinate(tmp_path):
    source = shared_data("real/sst.zarr")
    cw.convert(source, tmp_path / "out", keep_bits=4)
    before, after = zarr.open_group(source, mode="r"), zarr.open_group(tmp_path / "out")
    changed = [
        name
        for name, array in before.arrays()
        if not np.array_equal(array[...], after[name][...], equal_nan=True)
    ]
    assert changed == ["surface_temperature"]


def test_zfp_takes_a_field_whose_only_nan_is_its_fill_value(tmp_path):
    field = cw.open(shared_data("real/temperature.zarr/TREFHT"))
    assert np.isnan(field.fill_value)
    field.save(tmp_path / "out", codec="zfp:accuracy=1e-2", block_shape=(8, 60, 60))
    np.testing.assert_allclose(zarr.open_array(tmp_path / "out")[...], field, atol=1e-2, rtol=0)
