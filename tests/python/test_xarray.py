"""xarray on chunkwise's arrays, against xarray on NumPy's."""

import pickle
import sys

import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support import ROOT, run_python, shared_data
from support.counting import Counted

pytestmark = pytest.mark.filterwarnings("ignore:.*onsolidated metadata")

DIMS = ("time", "lat", "lon")
VALUES = np.random.default_rng(0).normal(280, 10, (50, 6, 8)).astype("float32")
VALUES[::7, 2, 3] = VALUES[:, 0, 0] = np.nan
COORDS = {
    "time": xr.date_range("2000-01-01", periods=50, freq="17D"),
    "lat": np.linspace(-50, 50, 6),
    "lon": np.arange(8) * 45.0,
}
PLAIN = xr.DataArray(VALUES, COORDS, DIMS, "t", {"units": "K"})
DATASET = xr.Dataset(
    {"t": PLAIN, "warm": PLAIN > 280, "count": ("lat", np.arange(6, dtype="int16")), "level": 2.5},
    {"station": ("lon", list("abcdefgh")), "area": (DIMS[1:], VALUES[1] * 2)},
    {"title": "a test"},
)
PACKED = {"t": {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -9999}}
ENGINES = ["chunkwise", "netcdf4"]
POINTS = xr.DataArray([4, 0, 4], dims="point")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counted():
    source = Counted(VALUES, (20, 3, 8))
    return PLAIN.copy(data=source.array), source.reads


def months(t):
    return t.groupby("time.month")


def weighted(t):
    return t.weighted(np.cos(np.deg2rad(t.lat)))


def spread(t):
    options = {"input_core_dims": [["time"]], "kwargs": {"axis": -1}}
    return xr.apply_ufunc(np.ptp, t, dask="parallelized", **options)


ONE_READ = {
    "arithmetic": lambda t: np.sqrt(abs(t - 273.15)) * t.lat + 1,
    "where": lambda t: t.where(t > 280).fillna(0) + xr.where(t.lat > 0, t, -1),
    "mean": lambda t: t.mean("time"),
    "std": lambda t: t.std(["lat", "lon"], ddof=1),
    "sum": lambda t: t.sum("time", min_count=45),
    "weighted": lambda t: weighted(t).mean(["lat", "lon"]),
    "rolling": lambda t: t.rolling(time=5, center=True, min_periods=2).mean(),
    "groupby": lambda t: months(t).mean(),
    "groupby of a dataset": lambda t: months(t.to_dataset()).mean()["t"],
    "groupby of an expression": lambda t: months((t - 273).T[::2]).mean(skipna=False),
    "groupby std": lambda t: t.groupby("time.season").std(),
    "groupby sum": lambda t: months(t).sum(),
    "groupby over all axes": lambda t: months(t).max(...),
    "groupby count": lambda t: t.groupby_bins("lon", [-1, 100, 400]).count(),
    "idxmax": lambda t: t.idxmax("time"),
    "polyfit": lambda t: t.polyfit("time", 1).polyfit_coefficients,
    "resample": lambda t: t.resample(time="MS").mean(),
}
LAZY = ONE_READ | {
    "anomaly": lambda t: months(t) - months(t).mean(),
    "sel": lambda t: t.sel(time=slice("2000-03", "2001-02"), lat=[-50, 10]).isel(lon=-1),
    "nearest": lambda t: t.sel(lat=12, lon=[50, 300], method="nearest"),
    "points": lambda t: t.isel(lat=POINTS, lon=POINTS + 1),
    "points apart": lambda t: t.isel(time=POINTS, lon=POINTS),
    "renamed": lambda t: t.rename(lat="y").T + t.isel(lat=0, drop=True),
    "sorted": lambda t: t.sortby("lat", ascending=False).copy(deep=True),
    "aligned": lambda t: xr.align(t[:30], t[10:], join="outer")[0],
    "shifted": lambda t: t.shift(time=2) - t.roll(lon=1) + t.diff("time"),
    "rolling in two": lambda t: t.rolling(lat=2, lon=3).max(),
    "rolling std": lambda t: t.rolling(time=4).std(),
    "coarsen": lambda t: t.coarsen(time=4, boundary="pad").mean(),
    "weighted std": lambda t: weighted(t).std("lat"),
    "concat": lambda t: xr.concat([t, t * 2], "run").astype("float64").clip(270, 550).round(1),
    "stack": lambda t: t.stack(cell=["lat", "lon"]).cumsum("time"),
    "median": lambda t: months(t).median(),
    "quantile": lambda t: t[:, 1:].quantile([0.1, 0.5], "time"),
    "first": lambda t: months(t).first(),
    "full_like": lambda t: xr.full_like(t, 3) + t,
    "apply_ufunc": spread,
    "bare arrays": lambda t: t.where(t.data > 275, t.data * 2),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", LAZY)
def test_an_operation_stays_lazy_and_equals_the_default(name):
    lazy, reads = counted()
    result, expected = LAZY[name](lazy), LAZY[name](PLAIN)
    assert isinstance(result.data, cw.Array)
    assert not reads
    computed = result.compute()
    assert type(computed.data) is np.ndarray and computed.dtype == expected.dtype
    xr.testing.assert_allclose(computed, expected, rtol=1e-5, atol=1e-4)
    if name in ONE_READ:
        assert list(reads.values()) == [1] * 6


def test_the_anomaly_reads_the_data_twice_even_with_its_climatology():
    lazy, reads = counted()
    climatology = months(lazy).mean()
    xr.Dataset({"climatology": climatology, "anomaly": months(lazy) - climatology}).compute()
    assert list(reads.values()) == [2] * 6


@pytest.mark.parametrize(
    "operation",
    [
        lambda t: t.fillna(0).idxmax("time"),
        lambda t: t.interp(lat=[0, 5]),
        lambda t: t.dropna("time", thresh=47),
        lambda t: t.where(t.lat > 0, drop=True),
        lambda t: t.interpolate_na("time"),
        lambda t: t.fillna(0).polyfit("time", 1).polyfit_coefficients,
        lambda t: xr.corr(t, t * t, "time"),
        lambda t: t.isin([VALUES[1, 1, 1]]),
        lambda t: t.differentiate("lat"),
        lambda t: t[t.mean(["lat", "lon"]) > 280],
        lambda t: t.isel(lat=t.fillna(0).argmax("lat")) + t.idxmin("lon"),
        lambda t: months(t) - months(t).mean().compute(),
        lambda t: pickle.loads(pickle.dumps(t)),
        lambda t: t.isel(time=t[:, 1].mean("lon").drop_vars("lat").argmax("time")),
        lambda t: t.sel(time=t.mean(["lat", "lon"]).idxmin()),
        lambda t: t.groupby(t[1] > 280).mean(),
        lambda t: t.groupby_bins(t[:, 1, 1], 3).mean(),
        lambda t: xr.apply_ufunc(lambda x: x - x.mean(), t[:, 1]),
        lambda t: xr.apply_ufunc(np.ptp, t, input_core_dims=[["time"]], vectorize=True),
        lambda t: xr.apply_ufunc(np.sinc, t, dask="parallelized", output_dtypes="float32"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_other_operations_equal_the_default(operation):
    result = operation(counted()[0]).compute()
    xr.testing.assert_allclose(result, operation(PLAIN), rtol=1e-4, atol=1e-3)


def test_a_dataset_whose_variables_have_other_chunks_has_an_anomaly():
    lazy = xr.Dataset({"t": counted()[0], "u": PLAIN.copy(data=Counted(VALUES, (7, 6, 2)).array)})
    for climatology in (months(lazy).mean(), months(lazy).mean().compute()):
        anomaly = months(lazy) - climatology
        assert isinstance(anomaly["u"].data, cw.Array)
        expected = months(PLAIN) - months(PLAIN).mean()
        xr.testing.assert_allclose(anomaly["u"].compute(), expected, atol=1e-4)


def test_a_groupby_is_kept_from_flox(monkeypatch):
    monkeypatch.setattr("xarray.core._aggregations.flox_available", True)
    monkeypatch.setitem(sys.modules, "flox.xarray", None)
    with pytest.raises(ImportError):
        months(PLAIN).mean()
    assert isinstance(months(counted()[0]).mean().data, cw.Array)


def test_a_deep_copy_does_not_follow_writes():
    original = PLAIN.copy(data=cw.wrap(VALUES.copy()))
    duplicate = original.copy(deep=True)
    original[0] = 1
    duplicate[1] = 2
    assert (original[0] == 1).all() and (duplicate[1] == 2).all()
    xr.testing.assert_equal(duplicate[0], PLAIN[0])
    xr.testing.assert_equal(original[1], PLAIN[1])


def test_the_climatology_and_anomaly_of_ostia_equal_the_default_engines_without_dask():
    code = """
import sys
sys.modules["dask"] = None
import chunkwise as cw, xarray as xr

def script(**options):
    months = xr.open_dataset(sys.argv[1], **options)["surface_temperature"].groupby("time.month")
    return months.mean(), months - months.mean()

for ours, theirs in zip(script(engine="chunkwise"), script()):
    assert isinstance(ours.data, cw.Array) and ours.dtype == theirs.dtype
    # NumPy sums in float32, in which 300 K is exact to 3e-5.
    xr.testing.assert_allclose(ours.compute(), theirs, rtol=0, atol=7e-5)
"""
    run_python(code, shared_data("netcdf/iris-sample-data/ostia_monthly.nc"))


@pytest.mark.parametrize(
    "path",
    [
        "netcdf/iris-sample-data/ostia_monthly.nc",
        "netcdf/iris-sample-data/A1B_north_america.nc",
        "netcdf/iris-sample-data/SOI_Darwin.nc",
        "netcdf/iris-sample-data/atlantic_profiles.nc",
        "netcdf/iris-sample-data/vlstr_type.nc",
        "netcdf/geocat-datafiles/rectilinear_grid_3D.nc",
        "netcdf/netcdf4-python/ubyte.nc",
        "real/sst.zarr",
        "real/wind.zarr",
    ],
)
def test_real_files_open_as_with_the_default_engine(path):
    ours = xr.open_dataset(shared_data(path), engine="chunkwise")
    theirs = xr.open_dataset(shared_data(path))
    xr.testing.assert_identical(ours.load(), theirs)
    assert all(ours[n].dtype == x.dtype for n, x in theirs.items() if x.dtype.kind not in "OUT")


def write(dataset, path, **options):
    if path.endswith(".nc"):
        dataset.to_netcdf(path, **options)
    else:
        dataset.to_zarr(path, zarr_format=2 if path.endswith("2.zarr") else 3, **options)
    return path


PATHS = ["a.nc", "a.zarr", "a2.zarr"]


@pytest.mark.filterwarnings("ignore:The data type")
@pytest.mark.parametrize(
    "options", [{}, {"decode_cf": False}, {"mask_and_scale": False}, {"drop_variables": "t"}]
)
@pytest.mark.parametrize("path", PATHS)
def test_the_options_of_decoding_are_xarrays(path, options):
    write(DATASET, path, encoding=PACKED)
    ours = xr.open_dataset(path, engine="chunkwise", **options)
    theirs = xr.open_dataset(path, **options)
    assert isinstance(ours["count"].data, cw.Array)
    if options != {"decode_cf": False}:  # chunkwise reads netCDF's booleans as booleans.
        xr.testing.assert_identical(ours, theirs)
    xr.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("cache", [True, False])
def test_load_reads_a_dataset_that_was_just_opened(cache):
    dataset = xr.open_dataset(write(DATASET, "a.nc"), engine="chunkwise", cache=cache)
    assert "chunkwise" in repr(dataset["t"]) and dataset["t"].chunks is not None
    assert all(type(x.data) is np.ndarray for x in dataset.load().variables.values())


def test_groups_open_alone_and_as_a_tree():
    tree = xr.DataTree.from_dict({"/": PLAIN.coords.to_dataset(), "/a/b": PLAIN.to_dataset()})
    tree.to_zarr("tree.zarr")
    ours = xr.open_datatree("tree.zarr", engine="chunkwise")
    assert isinstance(ours["a/b/t"].data, cw.Array)
    xr.testing.assert_identical(ours.compute(), tree)
    inner = xr.open_dataset("tree.zarr", engine="chunkwise", group="/a/b")
    np.testing.assert_array_equal(inner["t"], VALUES)


def test_an_array_with_no_names_opens():
    np.save("a.npy", np.ones((2, 3, 2)))
    assert xr.open_dataarray("a.npy", engine="chunkwise").dims == ("dim_2", "dim_3", "dim_2_1")


def test_what_is_no_path_is_refused():
    with pytest.raises(TypeError, match="a file or a store, not a float"):
        xr.open_dataset(1.5, engine="chunkwise")


@pytest.mark.parametrize(
    ("engine", "manager"), [("chunkwise", None), (None, "chunkwise"), ("chunkwise", "dask")]
)
def test_many_files_open_as_one(engine, manager):
    for year, part in DATASET.groupby("time.year"):
        part.to_netcdf(f"{year}.nc")
    options = {"data_vars": "minimal", "coords": "minimal", "compat": "override"}
    joined = xr.open_mfdataset("*.nc", engine=engine, chunked_array_type=manager, **options)
    assert type(joined["t"].data).__module__.startswith(manager or "chunkwise")
    xr.testing.assert_identical(joined.compute(), DATASET)
    xr.testing.assert_allclose(months(joined["t"]).mean().compute(), months(DATASET.t).mean())


@pytest.mark.filterwarnings("ignore:The data type")
@pytest.mark.parametrize("encoding", [{}, PACKED], ids=["plain", "packed"])
@pytest.mark.parametrize("path", PATHS)
def test_xarray_writes_what_it_would_from_numpy(path, encoding):
    lazy = xr.open_dataset(write(DATASET, "source.nc"), engine="chunkwise")
    written = xr.open_dataset(write(lazy, path, encoding=encoding))
    expected = xr.open_dataset(write(DATASET, "expected" + path, encoding=encoding))
    xr.testing.assert_identical(written, expected)


@pytest.mark.parametrize("store", ["a.zarr", zarr.storage.MemoryStore()], ids=["local", "other"])
def test_to_zarr_appends_and_writes_regions_across_chunks(store):
    lazy = counted()[0].to_dataset()
    lazy.isel(time=slice(23)).chunk(time=7, chunked_array_type="chunkwise").to_zarr(store)
    lazy.isel(time=slice(23, 50)).to_zarr(store, append_dim="time")
    (-lazy.isel(time=slice(5, 9))).to_zarr(store, region="auto")
    expected = PLAIN.copy()
    expected[5:9] *= -1
    written = xr.open_zarr(store, chunks=None)["t"]
    assert written.encoding["chunks"] == (7, 3, 8)
    xr.testing.assert_equal(written, expected)


@pytest.mark.parametrize("writing", ["to_netcdf('a.nc')", "to_zarr('a.zarr')", "to_zarr(store)"])
def test_writing_takes_bounded_memory(writing):
    code = f"""
import re, chunkwise as cw, netCDF4, xarray as xr, zarr
def peak():
    return int(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0]) / 1024
def write(steps):
    a = xr.DataArray(cw.arange(steps * 1.0)[:, None, None] + cw.zeros((512, 512)), name="a")
    (a - a.mean("dim_0")).{writing[:-1]}, mode="w")
store = zarr.storage.MemoryStore()
cw.config(memory="64MiB")
write(2)
before = peak()
write(192)
print(peak() - before)
"""
    assert float(run_python(code).stdout) < 384 / 3


@pytest.mark.filterwarnings("ignore:The data type")
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("path", "format"), [("b.nc", None), ("b.zarr", None), ("b.zarr", "zarr2")]
)
def test_save_writes_a_dataset_with_its_coordinates(path, format, engine):
    source = xr.open_dataset(write(DATASET, "a.nc", encoding=PACKED), engine=engine)
    saved = cw.save(source, path, format=format)
    assert cw.open(path, decode=False)["t"].dtype == "int16" and saved["warm"].dtype == bool
    xr.testing.assert_identical(xr.open_dataset(path), xr.open_dataset("a.nc"))


@pytest.mark.parametrize(
    "write",
    [
        lambda summary: cw.save(summary, "a.zarr"),
        lambda summary: summary.to_zarr("a.zarr"),
        lambda summary: summary.to_zarr(zarr.storage.MemoryStore()),
        lambda summary: summary.to_netcdf("a.nc", encoding={"max": {"zlib": True}}),
    ],
)
def test_the_variables_of_a_dataset_share_their_reads(write):
    source = Counted(np.tile(VALUES, (1, 8, 8)), (20, 48, 64))
    groups = months(xr.DataArray(source.array, {"time": xr.date_range("2000", periods=50)}, DIMS))
    write(xr.Dataset({"mean": groups.mean(), "max": groups.max(), "sum": groups.sum(min_count=4)}))
    assert set(source.reads.values()) == {1}


def test_save_takes_a_data_array():
    lazy = counted()[0]
    cw.save(lazy.rename(None), "b.nc", attrs={"title": "mine"})
    xr.testing.assert_identical(
        xr.open_dataset("b.nc"), xr.Dataset({"data": PLAIN}, attrs={"title": "mine"})
    )


def test_a_printed_scalar_shows_its_value():
    mean = counted()[0].astype(float).mean()
    for text in (repr(mean), repr(mean.to_dataset()), mean._repr_html_()):
        assert f"{np.nanmean(VALUES):.1f}"[:-1] in text


def test_no_module_of_the_adapter_looks_at_its_callers():
    sources = [path.read_text() for path in (ROOT / "python" / "chunkwise").rglob("*.py")]
    assert not [text for text in sources if "_getframe" in text or "currentframe" in text]


def test_a_script_imports_no_dask():
    write(DATASET, "a.nc")
    code = """
import sys, chunkwise, xarray as xr
t = xr.open_mfdataset(["a.nc"], engine="chunkwise").t.chunk(time=9)
t.interp(lat=[3, 4]).groupby("time.month").mean().compute()
assert "dask" not in sys.modules
assert xr.DataArray([1, 2]).chunk(1).data.dask
"""
    run_python(code)


def test_first_passes_on_the_variables_that_are_not_grouped():
    lazy = xr.open_dataset(write(DATASET, "a.nc"), engine="chunkwise")
    first = lazy.groupby("time.year").first().compute()
    xr.testing.assert_identical(first.t, DATASET.t.groupby("time.year").first())
    assert first["count"].values.tolist() == [list(range(6))] * 3
