import json
import os

import numpy as np
import pytest
import zarr

from support import run_cli, shared_data
from support.climate import model_run

VALUES = np.arange(4096, dtype="int16").reshape(64, 64)


@pytest.fixture(autouse=True)
def group(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    group = zarr.create_group("g.zarr", attributes={"title": "run"})
    group.create_group("inner").create_array(
        "t",
        data=VALUES,
        chunks=(16, 32),
        shards=(32, 64),
        fill_value=-1,
        dimension_names=("y", "x"),
        attributes={"scale_factor": 0.5},
    )
    return group


def info(path):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(run_cli("info", path, "--json").stdout, parse_constant=refuse)


def test_json_tells_what_is_stored(tmp_path):
    root = info("g.zarr")
    assert (root["type"], root["attrs"]) == ("group", {"title": "run"})
    array = root["members"]["inner"]["members"]["t"]
    assert array == info("g.zarr/inner/t")
    stored = sum(file.stat().st_size for file in tmp_path.glob("g.zarr/inner/t/c/*/*"))
    assert "zstd" in array.pop("codec")
    assert array == {
        "type": "array",
        "shape": [64, 64],
        "dtype": "int16",
        "dims": ["y", "x"],
        "chunk_shape": [32, 64],
        "block_shape": [16, 32],
        "fill_value": -1,
        "nbytes": 8192,
        "nbytes_stored": stored,
        "ratio": pytest.approx(8192 / stored),
        "attrs": {"scale_factor": 0.5},
    }


def test_text_is_a_tree():
    lines = run_cli("info", "g.zarr").stdout.splitlines()
    assert lines[:7] == [
        "g.zarr: group",
        "  :title = run",
        "  inner: group",
        "    t: int16 (64, 64)",
        "      dims        (y, x)",
        "      chunk_shape (32, 64)",
        "      block_shape (16, 32)",
    ]
    assert "8.0 KiB, stored in" in lines[-1]


def test_numbers_that_json_lacks(group):
    attrs = {"missing": np.nan, "range": [-np.inf, np.inf], "text": 'a "NaN" \\'}
    group.create_array("f", shape=1, dtype="float32", fill_value=np.nan, attributes=attrs)
    array = info("g.zarr/f")
    assert (array["fill_value"], array["ratio"]) == ("NaN", None)
    assert array["attrs"] == attrs | {"missing": "NaN", "range": ["-Infinity", "Infinity"]}


def test_an_unreadable_member_does_not_hide_the_others(group):
    group.create_array("a_raw", shape=1, dtype="V4")
    members = info("g.zarr")["members"]
    assert members["a_raw"]["type"] == "unreadable"
    assert "raw_bytes" in members["a_raw"]["error"]
    assert members["inner"]["type"] == "group"
    assert "a_raw: unreadable" in run_cli("info", "g.zarr").stdout
    assert "raw_bytes" in run_cli("info", "g.zarr/a_raw", status=1).stderr


def test_stored_text_cannot_drive_the_terminal(group):
    text = "a\x1b[2J\x9b\x07\nb"
    group.attrs[text] = text
    group.create_array(text, shape=1, dtype="int8", dimension_names=[text])
    assert run_cli("info", "g.zarr").stdout.count("a?[2J???b") == 4
    assert info("g.zarr")["attrs"][text] == text
    assert "\x1b" not in run_cli("info", "missing" + text, status=1).stderr


def test_info_on_real_data():
    store = shared_data("real/wind.zarr")
    theirs = {name: list(array.shape) for name, array in zarr.open_group(store, mode="r").arrays()}
    assert {name: array["shape"] for name, array in info(store)["members"].items()} == theirs


def test_convert_keeps_stored_values_and_metadata():
    run_cli("convert", "g.zarr", "h.zarr", "--chunk-shape", "64,8", "--favor", "size")
    copy = zarr.open_group("h.zarr")
    array = copy["inner/t"]
    np.testing.assert_array_equal(array[...], VALUES, strict=True)
    assert (array.shards, array.fill_value) == ((64, 8), -1)
    assert array.metadata.dimension_names == ("y", "x")
    assert (dict(copy.attrs), dict(array.attrs)) == ({"title": "run"}, {"scale_factor": 0.5})


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["missing.zarr", "h.zarr"], 1),
        (["g.zarr/inner/t", "g.zarr"], 1),
        (["g.zarr/inner/t", "h.zarr", "--chunk-shape", "8"], 1),
        (["g.zarr", "", "--overwrite"], 2),
        (["g.zarr"], 2),
    ],
    ids=str,
)
def test_a_refused_conversion_changes_nothing(arguments, status):
    assert run_cli("convert", *arguments, status=status).stderr.startswith("chunkwise: ")
    assert os.listdir() == ["g.zarr"]
    np.testing.assert_array_equal(zarr.open_array("g.zarr/inner/t")[...], VALUES)


def test_info_shows_the_ranges_of_coordinates_and_statistics():
    run = model_run("360_day", 101).isel(lat=np.s_[::-1]).assign_coords(height=2.5)
    run.to_netcdf("run.nc")
    text = run_cli("info", "run.nc").stdout
    assert "range       1999-11-20 .. 2000-02-30 (360_day)" in text
    assert "range       75 .. -75 (degrees_north)" in text
    assert "stats" not in text
    assert info("run.nc/t")["coordinates"] == {
        "height": ["2.5", "2.5"],
        "lat": ["75", "-75"],
        "lon": ["0", "315"],
        "time": ["1999-11-20", "2000-02-30"],
    }
    run.isel(time=slice(50)).to_netcdf("a.nc")
    run.isel(time=slice(50, None)).to_netcdf("b.nc")
    expected = {
        "min": run.t.min(),
        "mean": run.t.mean(),
        "max": run.t.max(),
        "missing": run.t.isnull().sum(),
    }
    for sources in (["run.nc"], ["b.nc", "a.nc"]):
        stats = json.loads(run_cli("info", *sources, "--stats", "--json").stdout)["members"]["t"][
            "stats"
        ]
        assert stats == pytest.approx({key: value.item() for key, value in expected.items()})
    assert (
        "min 0.0, mean 1023.75, max 2047.5, missing 0"
        in run_cli("info", "g.zarr", "--stats").stdout
    )
