import json

import numpy as np
import zarr
from ome_zarr_models import v04, v05

import chunkwise as cw
from support import run_cli
from support.compare import assert_same
from support.tiff import pixels, write, write_geotiff

VALUES = pixels((12, 20, 30))


def test_a_pattern_of_files_becomes_a_pyramid(tmp_path):
    for number, plane in enumerate(VALUES):
        write(tmp_path / f"z{number}.tif", plane)
    options = ["--levels", 3, "--scale", "4,2,2", "--scale-units", "um", "--format", "zarr2"]
    run_cli("convert", "--pyramid", *options, "z*.tif", "a.zarr", cwd=tmp_path)
    image = v04.Image.from_zarr(zarr.open_group(tmp_path / "a.zarr", mode="r"))
    assert [axis.unit for axis in image.attributes.multiscales[0].axes] == ["micrometer"] * 3
    expected = cw.save_pyramid(VALUES, tmp_path / "b.zarr", 3, (4, 2, 2))
    for level in expected:
        assert_same(cw.open(tmp_path / "a.zarr" / level), np.asarray(expected[level]))


def test_labels_stay_integers_and_take_the_mode(tmp_path):
    write_geotiff(tmp_path / "a.tif", np.array([[[7, 7, 0, 0], [1, 7, 0, 4]]], "u1"), nodata=0)
    run_cli("convert", "a.tif", "a.zarr", "--pyramid", "--labels", "--levels", 2, cwd=tmp_path)
    v05.ImageLabel.from_zarr(zarr.open_group(tmp_path / "a.zarr", mode="r"))
    assert_same(cw.open(tmp_path / "a.zarr/1"), np.array([[7, 0]], "u1"))


def test_the_options_of_a_pyramid_need_the_flag(tmp_path):
    done = run_cli("convert", "a.tif", "a.zarr", "--levels", 2, cwd=tmp_path, status=2)
    assert "--pyramid" in done.stderr


def test_results_of_a_geotiff_keep_its_coordinates(tmp_path):
    for day in range(2):
        write_geotiff(tmp_path / f"day{day}.tif", VALUES[day : day + 1])
    assert json.loads(run_cli("info", "--json", "day0.tif", cwd=tmp_path).stdout)["shape"] == [
        20,
        30,
    ]
    run_cli("eval", "max(a, axis=0)", "a=day*.tif", "-o", "a.nc", "--name", "top", cwd=tmp_path)
    result = cw.open(tmp_path / "a.nc")
    assert_same(result["top"], VALUES[:2].max(0))
    assert_same(result["x"], 400_015 + 30.0 * np.arange(30))
    assert result["spatial_ref"].attrs["spatial_ref"] == "EPSG:32633"


def test_a_pattern_of_files_is_copied_as_a_stack_and_a_shells_list_is_no_pyramid(tmp_path):
    for number, plane in enumerate(VALUES):
        write(tmp_path / f"z{number}.tif", plane)
    run_cli("convert", "z*.tif", "a.zarr", cwd=tmp_path)
    assert_same(cw.open(tmp_path / "a.zarr"), VALUES)
    done = run_cli("convert", "z1.tif", "z10.tif", "b.zarr", "--pyramid", cwd=tmp_path, status=2)
    assert "in quotes" in done.stderr
