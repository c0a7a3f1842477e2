"""Our variables beside Dask's, chunks that are asked for, and `map_blocks` against Dask's."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support.counting import Counted

pytestmark = pytest.mark.filterwarnings("ignore:.*onsolidated metadata")

VALUES = np.random.default_rng(0).normal(280, 10, (40, 6, 8))
PLAIN = xr.DataArray(
    VALUES,
    {"time": xr.date_range("2000", periods=40, freq="11D"), "lat": np.arange(6.0)},
    ("time", "lat", "lon"),
    "t",
).assign_coords(area=(("lat", "lon"), VALUES[0]))


@pytest.fixture
def source():
    return Counted(VALUES, (10, 3, 8))


@pytest.fixture
def ours(source):
    return PLAIN.copy(data=source.array)


@pytest.mark.parametrize(
    "combine",
    [
        lambda a, b: a - 2 * b,
        lambda a, b: b / (a + 1),
        lambda a, b: np.hypot(b, a),
        lambda a, b: b.where(a > 280, a),
        lambda a, b: xr.concat([b, a], "time"),
        lambda a, b: xr.corr(a, b**2, "time"),
        lambda a, b: a.groupby("time.month") - b.groupby("time.month").mean(),
        lambda a, b: xr.apply_ufunc(np.add, b, a, dask="parallelized"),
    ],
)
def test_a_variable_of_dasks_is_an_operand(combine, ours, source):
    result = combine(ours, PLAIN.chunk(time=7))
    assert isinstance(result.data, cw.Array) and not source.reads
    xr.testing.assert_allclose(result.compute(), combine(PLAIN, PLAIN))


def test_a_dataset_of_both_kinds_is_computed_and_written(ours, tmp_path):
    mixed = xr.Dataset({"a": ours, "b": PLAIN.chunk(time=7) + 1})
    expected = xr.Dataset({"a": PLAIN, "b": PLAIN + 1})
    mixed.to_zarr(tmp_path / "a.zarr")
    mixed.to_netcdf(tmp_path / "a.nc", encoding={name: {"zlib": True} for name in "ab"})
    written = [xr.load_dataset(tmp_path / name) for name in ("a.zarr", "a.nc")]
    for result in (mixed.compute(), mixed.persist(), mixed.unify_chunks(), *written):
        xr.testing.assert_equal(result, expected)
    xr.testing.assert_allclose(
        mixed.groupby("time.year").mean().compute(), expected.groupby("time.year").mean()
    )


def test_dask_gets_numpy_chunks_lazily(ours, source):
    theirs = da.from_array(source.array, chunks=5)
    handed_over = ours.chunk(time=5, chunked_array_type="dask").data
    assert not source.reads
    for array in (theirs, handed_over):
        assert type(array.blocks[0].compute()) is np.ndarray
        np.testing.assert_array_equal(array.compute(), VALUES)


def test_a_data_frame_of_dasks(ours):
    pytest.importorskip("pyarrow", reason="Dask's data frames need it")
    frame = ours.to_dataset().to_dask_dataframe().compute()
    np.testing.assert_array_equal(frame["t"], VALUES.ravel())


@pytest.mark.parametrize(
    "follow",
    [
        lambda t: t,
        lambda t: np.sqrt(t * t.lat).where(t > 0).astype("float32"),
        lambda t: t.T,
        lambda t: t.mean("lat"),
        lambda t: t.isel(lat=0),
        lambda t: t[7:38, 1:],
        lambda t: t[::-4, ::3],
        lambda t: t.expand_dims("run"),
        lambda t: t.ffill("time").cumsum("lon"),
        lambda t: xr.concat([t, t], "time"),
        lambda t: t.chunk(lat=-1).copy(),
    ],
)
def test_the_chunks_that_were_asked_for_pass_on_as_with_dask(follow, ours):
    sizes = {"time": 15, "lat": 4, "lon": -1}
    assert follow(ours.chunk(sizes)).chunks == follow(PLAIN.chunk(sizes)).chunks


@pytest.mark.parametrize("options", [{}, {"chunks": {"time": 4}}, {"parallel": True}])
def test_many_files_are_ours_and_have_dasks_chunks(options, tmp_path):
    for year, part in PLAIN.groupby("time.year"):
        part.to_netcdf(tmp_path / f"{year}.nc")
    ours = xr.open_mfdataset(f"{tmp_path}/*.nc", engine="chunkwise", **options).t
    assert isinstance(ours.data, cw.Array)
    assert ours.chunks == xr.open_mfdataset(f"{tmp_path}/*.nc", **options).t.chunks
    xr.testing.assert_identical(ours.compute(), PLAIN)


def centred(x, scale=1):
    assert type(x.data) is np.ndarray
    return (x - x.mean()) * scale


def halves(x):
    return x.coarsen(time=2).mean()


@pytest.mark.parametrize("sizes", [{"time": 16}, {"time": (4, 30, 6), "lat": 4}, {"lon": -1}])
@pytest.mark.parametrize(
    "call",
    [
        lambda t: t.map_blocks(centred),
        lambda t: t[:2:-1].map_blocks(centred),
        lambda t: xr.map_blocks(centred, t.T, [t.drop_vars("area").isel(lon=0)], template=t.T),
        lambda t: xr.map_blocks(centred, t, kwargs={"scale": 3}, template=t),
        lambda t: t.map_blocks(
            lambda x: xr.Dataset(
                {"a": x.cumsum("time"), "b": x.max("lon", skipna=True) if x.size else x.sum("lon")}
            )
        ),
        lambda t: t.map_blocks(
            halves, template=halves(t).chunk(time=tuple(n // 2 for n in t.chunksizes["time"]))
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_map_blocks_gives_what_dask_does(call, sizes, ours, source):
    result = call(ours.chunk(sizes))
    assert not source.reads
    xr.testing.assert_allclose(result.compute(), call(PLAIN.chunk(sizes)).compute())


def test_map_blocks_can_be_pickled_and_sliced():
    t = PLAIN.copy(data=cw.asarray(VALUES)).chunk(time=16).map_blocks(centred)
    expected = PLAIN.chunk(time=16).map_blocks(centred)
    xr.testing.assert_allclose(pickle.loads(pickle.dumps(t))[20:30].compute(), expected[20:30])


def test_map_blocks_keeps_the_budget_without_asked_chunks():
    sizes = []

    def note(x):
        sizes.append(x.nbytes)
        return x + 1

    t = xr.DataArray(Counted(np.zeros((64, 128, 128)), (4, 128, 128)).array)
    with cw.config(memory="8MiB"):
        assert t.map_blocks(note).sum() == t.size
    assert max(sizes) == 4 * 128 * 128 * 8


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x[1:], "positions along 'time'"),
        (lambda x: x.assign_coords(lat=x.lat + 1), "other labels of 'lat'"),
        (lambda x: x.assign_coords(area=x.area * 2), "changed the coordinate 'area'"),
        (lambda x: x.drop_vars("area"), "differ in coords"),
    ],
)
def test_map_blocks_refuses_a_result_unlike_its_template(function, message, ours):
    t = ours.chunk(time=16)
    with pytest.raises(ValueError, match=message):
        t.map_blocks(function, template=t).compute()


def test_a_function_on_time_series_reads_maps_once():
    source = Counted(np.ones((64, 128, 128)), (1, 128, 128))
    t = xr.DataArray(source.array, dims=("time", "lat", "lon"))
    options = {"input_core_dims": [["time"]], "kwargs": {"axis": -1}, "dask": "parallelized"}
    with cw.config(memory="8MiB"):
        assert (xr.apply_ufunc(np.sum, t, **options) == 64).all()
    assert list(source.reads.values()) == [1] * 64


def test_writes_that_wait_are_computed_by_dask(ours, source, tmp_path):
    waiting = [
        ours.to_zarr(tmp_path / "a.zarr", compute=False),
        ours.to_netcdf(tmp_path / "a.nc", compute=False),
    ]
    assert not source.reads
    dask.compute(*waiting)
    for name in ("a.zarr", "a.nc"):
        xr.testing.assert_identical(xr.load_dataarray(tmp_path / name), PLAIN)


def test_appends_that_wait_can_be_made_in_any_order(ours, tmp_path):
    path, steps = tmp_path / "a.zarr", ours.drop_vars("area").chunk(time=1)
    waiting = [steps[:1].to_zarr(path, compute=False)]
    waiting += [steps[i : i + 1].to_zarr(path, append_dim="time", compute=False) for i in (1, 2)]
    for write in reversed(waiting):
        write.compute()
    np.testing.assert_array_equal(xr.load_dataarray(path), VALUES[:3])


def test_map_blocks_makes_objects_chunk_by_chunk(ours):
    def as_objects(x):
        return centred(x).astype(object) if x.size else x.astype(object)

    found, wanted = (x.chunk(time=16, lat=4).map_blocks(as_objects) for x in (ours, PLAIN))
    xr.testing.assert_allclose(found.astype(float), wanted.astype(float))


def test_map_blocks_takes_a_coarsened_template(ours):
    t = ours.chunk(time=16)
    xr.testing.assert_allclose(t.map_blocks(halves, template=halves(t)).compute(), halves(PLAIN))


def test_other_data_may_come_with_arguments_that_hold_themselves():
    loop = []
    loop.append(loop)
    assert xr.apply_ufunc(lambda x, other: x, PLAIN, kwargs={"other": loop}).equals(PLAIN)
