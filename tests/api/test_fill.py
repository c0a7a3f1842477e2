"""Filling gaps, against pandas and xarray; `ffill` through each interface."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support import BUILD, ROOT, assert_same, run_cli
from support import strategies as cws
from support.counting import Counted
from support.programs import run
from support.ranks import on_ranks


def with_gaps(shape, dtype="f4", share=0.7):
    rng = np.random.default_rng(0)
    values = rng.integers(-1000, 1000, shape).astype(dtype)
    values[rng.random(shape) < share] = "NaT" if values.dtype.kind in "mM" else np.nan
    return values


def filled_by_pandas(values, axis, limit=None):
    """pandas fills the positions, so that every dtype can be checked."""
    own = np.indices(values.shape)[axis]
    lanes = np.moveaxis(np.where(np.isnan(values), np.nan, own), axis, 0)
    table = pd.DataFrame(lanes.reshape(len(lanes), np.prod(lanes.shape[1:], dtype=int)))
    found = np.moveaxis(table.ffill(limit=limit).to_numpy(float).reshape(lanes.shape), 0, axis)
    return np.take_along_axis(values, np.where(np.isnan(found), own, found).astype(int), axis)


VALUES = with_gaps((60, 70, 80))
LAYOUT = {"block_shape": (4, 30, 30), "chunk_shape": (8, 30, 30)}
EXPECTED = filled_by_pandas(VALUES, 0, 5)


@given(
    cws.shapes(min_dims=1, max_side=20, max_dims=3),
    st.sampled_from(["f2", "f4", "f8", "c8", "c16", "M8[s]", "m8[ns]"]),
    st.sampled_from([0, 0.3, 0.9, 1]),
    st.none() | st.integers(1, 25),
    st.data(),
)
def test_any_partition_equals_pandas(shape, dtype, share, limit, data):
    values = with_gaps(shape, dtype, share)
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    array = cw.asarray(values, **data.draw(cws.partitions(shape)))
    filled = np.asarray(cw.ffill(array, axis, limit))
    np.testing.assert_array_equal(filled, filled_by_pandas(values, axis, limit), strict=True)
    backwards = np.flip(filled_by_pandas(np.flip(values, axis), axis, limit), axis)
    np.testing.assert_array_equal(cw.bfill(array, axis, limit), backwards)


@given(
    cws.shapes(min_dims=2, max_dims=2, min_side=1, max_side=40),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from([0.3, 0.9, 1]),
    st.none() | st.integers(1, 9),
    st.data(),
)
def test_lines_across_gaps_equal_pandas(shape, dtype, share, limit, data):
    values = with_gaps(shape, dtype, share)
    values[values > 950] = np.inf
    values[values < -950] = -np.inf
    axis = data.draw(st.integers(0, 1))
    array = cw.asarray(values, **data.draw(cws.partitions(shape)))
    expected = pd.DataFrame(values).interpolate(axis=axis, limit=limit, limit_area="inside")
    assert_same(cw.interpolate_na(array, axis, limit), expected.to_numpy())


@pytest.mark.parametrize(
    ("start", "max_gap"),
    [(0.5, None), (7, 20), (np.datetime64("2020", "ns"), np.timedelta64(20, "ns"))],
)
def test_lines_between_uneven_coordinates_equal_xarray(start, max_gap):
    steps = np.random.default_rng(1).integers(1, 9, 60).cumsum()
    field = xr.DataArray(VALUES[:, 0].astype(float), {"t": steps}, ("t", "x"))
    expected = field.interpolate_na("t").values
    if max_gap is not None:
        known = pd.DataFrame(np.where(field.notnull(), steps[:, None], np.nan))
        expected[(known.bfill() - known.ffill() > 20).to_numpy()] = np.nan
    filled = cw.interpolate_na(field.values, 0, coords=start + steps, max_gap=max_gap)
    np.testing.assert_allclose(filled, expected, atol=1e-12)


@pytest.mark.parametrize("memory", ["1MiB", "1GiB"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_gaps_longer_than_a_block_are_filled_from_one_read(memory, axis):
    values = with_gaps((90, 100, 110), share=0.97)
    source = Counted(values, (4, 30, 30))
    with cw.config(memory=memory):
        assert_same(cw.ffill(source.array, axis), filled_by_pandas(values, axis))
    assert set(source.reads.values()) == {1}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("axis", [0, 1])
def test_more_lanes_than_fill_a_vector(dtype, axis):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((150, 75), dtype)).mask(rng.random((150, 75)) < 0.5)
    a = cw.asarray(np.moveaxis(frame.to_numpy(), 0, axis), block_shape=(37, 37))
    for ours, pandas in [
        (cw.ffill(a, axis), frame.ffill()),
        (cw.bfill(a, axis, 2), frame.bfill(limit=2)),
        (cw.interpolate_na(a, axis, 2), frame.interpolate(limit=2, limit_area="inside")),
        (cw.ewm_mean(a, 0.3, axis, min_periods=3), frame.ewm(alpha=0.3, min_periods=3).mean()),
    ]:
        with cw.config(memory="1MiB"):
            np.testing.assert_allclose(np.moveaxis(ours, axis, 0), pandas, rtol=1e-6)


def test_strings_and_the_command(tmp_path):
    array = cw.wrap(VALUES).save(tmp_path / "a.zarr", dims=("time", "y", "x"), **LAYOUT)
    assert_same(cw.expr("ffill(a, 0, limit=5)", a=array), EXPECTED)
    run_cli("eval", "a.ffill('time', 5)", "a=a.zarr", "-o", "b.zarr", cwd=tmp_path)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "b.zarr")[...], EXPECTED)


def test_a_pickle_and_a_cluster(tmp_path):
    lazy = cw.ffill(cw.wrap(VALUES).save(tmp_path / "a.zarr", **LAYOUT), 0, limit=5)
    assert_same(pickle.loads(pickle.dumps(lazy)), EXPECTED)
    for result in on_ranks(3, lambda comm: lazy.compute(comm=comm)):
        assert_same(result, EXPECTED)


def test_cpp(tmp_path):
    cw.wrap(VALUES).save(tmp_path / "a.zarr", **LAYOUT)
    (tmp_path / "fill.cpp").write_text("""
        #include <chunkwise/chunkwise.hpp>
        int main() { chunkwise::ffill(chunkwise::open_array("a.zarr"), 0, 5).save("b.zarr"); }
    """)
    libraries = BUILD / "src"
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lchunkwise"]
    run(["c++", "-std=c++20", f"-I{ROOT / 'include'}", "fill.cpp", *linking], cwd=tmp_path)
    run([tmp_path / "a.out"], cwd=tmp_path)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "b.zarr")[...], EXPECTED)


def test_integers_have_no_gaps_and_bad_input_raises():
    assert_same(cw.ffill(cw.arange(5), 0), np.arange(5))
    with pytest.raises(ValueError, match="greater than 0"):
        cw.ffill(VALUES, 0, limit=0)
    with pytest.raises(np.exceptions.AxisError):
        cw.ffill(VALUES, 3)
    for coords, message in ([0, 1], "needs 3 coordinates"), ([0, 2, 2], "must increase"):
        with pytest.raises(ValueError, match=message):
            cw.interpolate_na([1, np.nan, 2], 0, coords=coords)


@pytest.mark.parametrize("first", [0, -3.25, 1e9])
@pytest.mark.parametrize("step", [0.1, 0.25, 86400e9])
def test_gaps_between_evenly_spaced_coordinates_equal_numpys_lines(first, step):
    rng = np.random.default_rng(0)
    coords, values = first + np.arange(500) * step, rng.normal(size=500).astype("float32")
    values[1:-1][rng.random(498) < 0.5] = np.nan
    known = ~np.isnan(values)
    expected = np.interp(coords, coords[known], values[known]).astype("float32")
    assert_same(cw.interpolate_na(cw.asarray(values), 0, coords=coords), expected)
