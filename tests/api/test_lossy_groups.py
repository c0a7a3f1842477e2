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


def test_keep_bits_passes_by_every_spelling_of_latitude_and_longitude(tmp_path):
    units = [
        degrees + direction
        for degrees in ("degree", "degrees")
        for direction in ("_north", "_N", "N", "_east", "_E", "E", " North")
    ]
    exact = [{"units": text} for text in units] + [{"standard_name": "grid_latitude"}]
    rounded = [{"units": text} for text in ("degrees", "degree_C", "degrees_true")]
    members = {str(i): cw.asarray([51.4779]) for i in range(len(exact + rounded))}
    for array, attrs in zip(members.values(), exact + rounded):
        array.attrs = attrs
    cw.save(members, tmp_path, keep_bits=4)
    saved = [zarr.open_array(tmp_path / name)[0] for name in members]
    assert saved == [51.4779] * len(exact) + [52] * len(rounded)


def test_a_list_of_codecs_with_zfp_passes_by_coordinates(tmp_path):
    codec = [{"name": "numcodecs.zfpy", "configuration": {"mode": 2, "rate": 4}}]
    values = np.linspace(0, 51.4779, 64)
    members = {"x": cw.asarray(values), "field": cw.asarray(values)}
    for array in members.values():
        array.dims = ("x",)
    cw.save(members, tmp_path, codec=codec)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "x")[...], values)
    assert not np.array_equal(zarr.open_array(tmp_path / "field")[...], values)
