"""Order and encoding against the default engine's, and the files that xarray's writers make."""

import json

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support import run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*onsolidated metadata")

DIMS = ("time", "lat", "lon")
VALUES = np.random.default_rng(0).normal(280, 10, (21, 6, 8)).astype("float32")
DATASET = xr.Dataset(
    {"z": (DIMS, VALUES), "a": (DIMS, VALUES.astype("int16")), "m": (DIMS[1:], VALUES[0] * 1.0)},
    {"time": xr.date_range("2000", periods=21), "lat": np.arange(6.0)},
)
ZLIB = {"zlib": True, "complevel": 3, "chunksizes": (4, 4, 5)}
SOURCES = {
    "plain.nc": {},
    "compressed.nc": {"encoding": {"z": ZLIB, "a": ZLIB | {"fletcher32": True, "shuffle": False}}},
    "unlimited.nc": {"unlimited_dims": "time"},
    "classic.nc": {"format": "NETCDF3_64BIT", "unlimited_dims": "time"},
    "sharded.zarr": {"encoding": {"z": {"chunks": (2, 3, 4), "shards": (4, 6, 8)}}},
    "blosc.zarr": {"encoding": {"z": {"compressors": zarr.codecs.BloscCodec(cname="lz4hc")}}},
    "two.zarr": {"zarr_format": 2},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(dataset, path, **options):
    (dataset.to_netcdf if path.endswith(".nc") else dataset.to_zarr)(path, **options)
    return path


def lazy(dataset):
    return dataset.copy(data={name: cw.asarray(x.values) for name, x in dataset.items()})


def comparable(encoding):
    """NaN equals nothing, so numbers are compared as text."""
    return {key: str(x) if isinstance(x, np.floating | float) else x for key, x in encoding.items()}


@pytest.mark.parametrize("path", SOURCES)
def test_order_and_encoding_are_the_default_engines(path):
    write(DATASET, path, **SOURCES[path])
    ours, theirs = xr.open_dataset(path, engine="chunkwise", lock=False), xr.open_dataset(path)
    assert list(ours.variables) == list(theirs.variables) or path.endswith(".zarr")
    assert ours.encoding == theirs.encoding
    for name, variable in theirs.variables.items():
        assert comparable(ours[name].encoding) == comparable(variable.encoding), name


@pytest.mark.parametrize("path", SOURCES)
def test_a_copy_is_stored_as_the_default_engines(path):
    write(DATASET, path, **SOURCES[path])
    options = {"zarr_format": 2} if path == "two.zarr" else {}
    ours, theirs = (
        xr.open_dataset(write(xr.open_dataset(path, engine=engine), f"{engine}-{path}", **options))
        for engine in ("chunkwise", None)
    )
    xr.testing.assert_identical(ours, DATASET)
    assert ours.encoding.get("unlimited_dims") == theirs.encoding.get("unlimited_dims")
    for name in DATASET:
        own, wanted = (comparable(x[name].encoding) | {"source": ""} for x in (ours, theirs))
        assert own == wanted


@pytest.mark.parametrize(("path", "version"), [("two.zarr", 3), ("sharded.zarr", 2)])
def test_a_store_is_copied_into_the_other_version_of_zarr(path, version):
    ours = xr.open_dataset(write(DATASET, path, **SOURCES[path]), engine="chunkwise")
    xr.testing.assert_identical(
        xr.load_dataset(write(ours, "b.zarr", zarr_format=version)), DATASET
    )


def test_chunks_that_are_asked_for_beat_the_sources_and_yield_to_an_encoding():
    path = write(DATASET, "sharded.zarr", **SOURCES["sharded.zarr"])
    ours = xr.open_dataset(path, engine="chunkwise").chunk(time=5, lat=-1, lon=3) * 1
    write(xr.open_dataset(path, engine="chunkwise").chunk(time=5, lat=-1, lon=3), "b.zarr")
    write(ours, "c.zarr", encoding={"z": {"chunks": (7, 1, 8)}})
    found = [zarr.open_array(name).chunks for name in ("b.zarr/z", "c.zarr/a", "c.zarr/z")]
    assert found == [(5, 6, 3), (5, 6, 3), (7, 1, 8)]


def test_a_variable_that_cannot_be_read_is_left_out_with_a_warning():
    with netCDF4.Dataset(write(DATASET, "a.nc"), "a") as file:
        file.createVariable("ragged", file.createVLType("i4", "list"), ["lat"])
    with pytest.warns(UserWarning, match="'ragged' is left out"):
        xr.testing.assert_identical(xr.load_dataset("a.nc", engine="chunkwise"), DATASET)


@pytest.mark.parametrize("has_dask", [True, False])
def test_a_template_takes_writes_of_regions(has_dask):
    write(DATASET, "a.nc")
    code = f"""
import sys
if not {has_dask}:
    sys.modules["dask"] = None
import os, xarray as xr
ours = xr.open_dataset("a.nc", engine="chunkwise").chunk(time=5)
(ours * 2).to_zarr("b.zarr", compute=False)
assert os.listdir("b.zarr/z") == ["zarr.json"]
for part in (slice(0, 8), slice(8, 21)):
    ours.isel(time=part).drop_vars(["m", "lat"]).to_zarr("b.zarr", region={{"time": part}})
ours.to_zarr("c.zarr", compute=False).compute()
"""
    run_python(code)
    xr.testing.assert_equal(xr.load_dataset("b.zarr")[["z", "a"]], DATASET[["z", "a"]])
    xr.testing.assert_equal(xr.load_dataset("c.zarr"), DATASET)


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
@pytest.mark.parametrize(
    "options",
    [
        {"encoding": {"z": ZLIB, "m": {"dtype": "float64", "zlib": True, "fletcher32": True}}},
        {"encoding": {"z": ZLIB}, "unlimited_dims": ["time", "lon"], "group": "one/two"},
        {"encoding": {"z": ZLIB | {"dtype": "int16", "scale_factor": 0.25, "_FillValue": -1}}},
    ],
)
def test_the_engine_fills_the_variables_of_to_netcdf(options, engine, monkeypatch):
    results, fill = [], cw._core.fill_netcdf
    monkeypatch.setattr(cw._core, "fill_netcdf", lambda *x: results.append(fill(*x)) or results[0])
    dataset = DATASET.assign(lon=DATASET.m * 2).reset_coords() if engine == "netcdf4" else DATASET
    write(lazy(dataset), "a.nc", engine=engine, **options)
    write(dataset, "b.nc", engine=engine, **options)
    assert results == [True]
    for reader in ("netcdf4", "h5netcdf"):
        both = (
            xr.load_dataset(x, engine=reader, group=options.get("group")) for x in ("a.nc", "b.nc")
        )
        xr.testing.assert_identical(*both)


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": {"z": ZLIB | {"least_significant_digit": 1}}},
        {"encoding": {"z": ZLIB | {"significant_digits": 3}}},
        {"format": "NETCDF3_64BIT"},
        {"format": "NETCDF4_CLASSIC", "encoding": {"z": ZLIB}},
        {"engine": "scipy"},
        {"engine": "h5netcdf", "encoding": {"z": {"compression": "lzf"}}},
    ],
)
def test_other_options_of_to_netcdf_give_what_they_do_from_numpy(options):
    reader = "h5netcdf" if options.get("engine") == "h5netcdf" else "netcdf4"
    paths = write(lazy(DATASET), "a.nc", **options), write(DATASET, "b.nc", **options)
    xr.testing.assert_identical(*(xr.load_dataset(path, engine=reader) for path in paths))


def test_to_netcdf_adds_to_a_file_and_leaves_one_that_can_grow():
    write(lazy(DATASET[["z"]]), "a.nc", unlimited_dims="time", encoding={"z": ZLIB})
    write(lazy(DATASET + 1), "a.nc", mode="a")
    xr.testing.assert_equal(xr.load_dataset("a.nc"), DATASET + 1)
    with netCDF4.Dataset("a.nc", "a") as file:
        file["a"][22] = 1
        assert file["z"][21:].mask.all()


def test_to_netcdf_past_the_thresholds_of_hdf5():
    many = xr.Dataset({f"v{i}": ("x", cw.arange(3) + i) for i in range(700)})
    many["long"] = ("y", cw.arange(60_000))
    write(many, "a.nc", encoding={"long": {"zlib": True, "chunksizes": (2,)}})
    with h5py.File("a.nc") as file:
        assert file["long"].id.get_num_chunks() == 30_000
        np.testing.assert_array_equal(file["long"], np.arange(60_000))
        assert [file[f"v{i}"][2] for i in range(700)] == list(range(2, 702))


def smooth(rng):
    return np.cumsum(rng.normal(size=(80, 256, 256)), -1).astype("float32")


@pytest.mark.parametrize(
    ("make", "codec"),
    [
        (smooth, "blosc"),
        (lambda rng: np.round(smooth(rng) * 8) * np.pi, "zstd"),
        (lambda rng: np.tile(smooth(rng)[:1], (80, 1, 1)), None),
        (lambda rng: np.maximum(smooth(rng) - 9, 0).round(2), None),
    ],
)
def test_a_codec_that_the_engine_chooses_takes_no_more_room(make, codec, tmp_path):
    values = make(np.random.default_rng(0))
    dataset = xr.Dataset({"t": (DIMS, values)})
    write(lazy(dataset).chunk(time=16, lat=-1, lon=-1), "a.zarr")
    write(dataset, "b.zarr", encoding={"t": {"chunks": (16, 256, 256)}})
    np.testing.assert_array_equal(xr.load_dataset("a.zarr", consolidated=True).t, values)
    assert zarr.open("a.zarr/t").nbytes_stored() <= 1.05 * zarr.open("b.zarr/t").nbytes_stored()
    chosen = json.loads((tmp_path / "a.zarr/t/zarr.json").read_text())["codecs"][1]["name"]
    assert codec in (None, chosen)


def test_a_codec_that_the_script_names_stays():
    dataset = lazy(xr.Dataset({"t": (DIMS, smooth(np.random.default_rng(0)))}))
    write(dataset, "a.zarr", encoding={"t": {"compressors": zarr.codecs.ZstdCodec()}})
    assert zarr.open("a.zarr/t").compressors == (zarr.codecs.ZstdCodec(),)


def test_dump_to_store_writes_the_values():
    with xr.backends.NetCDF4DataStore.open("a.nc", "w") as store:
        lazy(DATASET).dump_to_store(store)
    xr.testing.assert_identical(xr.load_dataset("a.nc"), DATASET)
