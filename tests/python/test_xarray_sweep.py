"""A few hundred calls of xarray's API, on our engine and on the default one.

Each is an expression in the dataset `ds`, its variables, and the names of `helpers`.
"""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.groupers import BinGrouper, SeasonGrouper, SeasonResampler, UniqueGrouper

import chunkwise as cw

pytestmark = pytest.mark.filterwarnings("ignore")

MOMENTS = ["sum", "mean", "std", "var", "min", "max", "median"]
REDUCTIONS = [*MOMENTS, "prod", "count"]
QUANTILE_METHODS = """inverted_cdf averaged_inverted_cdf closest_observation hazen weibull linear
    interpolated_inverted_cdf median_unbiased normal_unbiased lower higher midpoint nearest"""
PAD_MODES = "constant edge linear_ramp maximum mean median minimum reflect symmetric wrap"
GROUPINGS = [
    "groupby('time.month')",
    "groupby('time.season')",
    "groupby(basin)",
    "groupby_bins('lat', [-90, -35, -32, 5, 40])",
    "groupby(['time.year', 'time.month'])",
    "resample(time='QS-DEC')",
    "resample(time='10D')",
]


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


ELEMENTS = lines("""
    t - 273.15
    2 ** -u + t // 7 % 3
    np.hypot(t, u)
    np.maximum(t, t.lat)
    -n + ~n
    (t > 280) & (u < 0) | (n == 3)
    t.round(1)
    t.clip(275, 285)
    t.clip(min=u + 280)
    t.astype('float64')
    u.astype('int16')
    t.where(t > 280)
    t.where(u > 0, n)
    n.where(n > 3)
    ds.where(basin > 0)
    xr.where(t > 280, 1, 0)
    xr.where(t.lat > 0, t, u, keep_attrs=True)
    t.fillna(u)
    t.isnull()
    n.notnull()
    n.isin([1, 5])
    t.combine_first(u[10:])
    (t + 1j * u).conj().imag
    xr.zeros_like(t)
    xr.ones_like(ds[['t', 'n']], dtype=float)
    xr.full_like(n, 7)
    t * t.time.dt.days_in_month
    ds[['t', 'u']] * 2 - ds[['t', 'u']].isel(time=0)
    ds[['t', 'u']].map(np.cos)
    ds.assign(speed=np.sqrt(t**2 + u**2))
    t.pipe(abs).assign_attrs(a=1)
    t.copy()
    ds.copy(deep=True)
    t.where(t.data > 280, u.data)
""")
SELECTIONS = lines("""
    t[3]
    t[::-2, 1:4, [0, 5, 2]]
    ds.isel(time=slice(5, 40, 3), lat=-1)
    t.isel(time=[4, 1], lon=[2, 2, 7])
    t.isel(lat=points, lon=points + 1)
    t.isel(time=points, lon=points)
    t.sel(time='2000-06')
    t.sel(time=t.time.dt.month == 7)
    t.sel(lat=[12, -44], lon=100, method='nearest')
    t.loc['2001', -50:10]
    t.head(time=3).tail(lat=2).thin(lon=2)
    t.drop_sel(lat=[-50])
    t.drop_isel(time=[0, 9])
    t.where(t.lat > 0, drop=True)
    t.T
    ds.transpose('lon', ...)
    t.expand_dims(run=3).squeeze()
    t[:1].squeeze('time', drop=True)
    t.rename(lat='y').swap_dims(lon='name')
    t.sortby('lat', ascending=False)
    t.sortby('name')
    t.reindex(lat=[-50, 0, 50])
    n.reindex(lat=[-50, 0, 50])
    t.reindex(lat=[-41, 3], method='ffill')
    t.reindex_like(u[::2], fill_value=0)
    xr.align(t[:30], u[10:], join='outer')[1]
    xr.broadcast(t[0], u[:, 0, 0].drop_vars(['lat', 'lon', 'name']))[0]
    t[0].broadcast_like(u)
    t.shift(time=2, lon=-1)
    n.shift(time=-2)
    n.shift(lat=1, fill_value=0)
    t.roll(lon=3, roll_coords=True)
    t.diff('time', 2)
    xr.concat([t, u], 'run')
    xr.concat([ds.isel(time=slice(9)), ds.isel(time=slice(20, 30))], 'time', data_vars='minimal')
    xr.merge([t[:40], u[20:]], join='outer', compat='override')
    ds[['t', 'u']].to_dataarray()
    t.to_dataset('lat')
    ds[['t', 'u']].to_stacked_array('z', ['time'])
    t.stack(cell=['lat', 'lon'])
    t.stack(cell=['lon', 'lat']).unstack()
    t.stack(cell=['lat', 'lon'])[:, ::5].unstack()
    n.drop_vars('name').stack(cell=['lat', 'lon'])[:, 3:].unstack(fill_value=-1)
    t.assign_coords(y=t.time.dt.year, d=t.time.dt.dayofyear).set_index(time=['y', 'd']).unstack()
    t.chunk(time=7).isel(time=slice(3, 30))
    ds.chunk({'lat': 2}).unify_chunks()
    t.convert_calendar('noleap')
    t.resample(time='5D').ffill()
    t.resample(time='5D').nearest()
    t.resample(time='5D').asfreq()
""") + [f"u.pad(lat=2, time=(0, 3), mode={mode!r})" for mode in PAD_MODES.split()]
STATISTICS = [
    *(f"{x}.{name}({dim})" for name in REDUCTIONS for x, dim in [("w", "'time'"), ("n", "'lon'")]),
    *(f"ds[['t', 'u', 'n']].{name}(['lat', 'lon'])" for name in MOMENTS),
    *(f"t.{name}('time', skipna=False)" for name in MOMENTS),
    *(f"t.quantile([0.1, 0.7], 'time', method={name!r})" for name in QUANTILE_METHODS.split()),
    *(f"t.weighted(weights).{name}(['lat', 'lon'])" for name in [*MOMENTS[:4], "sum_of_weights"]),
    *(f"t.coarsen(time=7, lat=2, boundary='pad').{name}()" for name in [*MOMENTS, "count"]),
    *lines("""
    t.mean()
    t.std('time', ddof=1, keep_attrs=False)
    t.sum('time', min_count=55)
    t.max('lat', keepdims=True)
    (t > 290).any('time')
    (t > 270).all(['lat', 'lon'])
    t.quantile(0.5)
    u.quantile(0.9, ['lon', 'time'], skipna=False)
    n.quantile([0.25], 'lat')
    ds[['t', 'u']].quantile(0.3, 'lon')
    u.argmax('time')
    u.argmin()
    t.idxmax('time')
    u.idxmin('lat')
    t.reduce(np.nanpercentile, 'time', q=30)
    t.cumsum('time')
    n.cumsum(['lat', 'lon'])
    w.cumprod('lon', skipna=False)
    t.rank('time')
    n.rank('lon', pct=True)
    ds[['t', 'u']].rank('lat')
    t.weighted(weights).quantile(0.5, dim='lat')
    t.coarsen(time=12).construct(time=['year', 'step'])
    xr.corr(t, u, 'time')
    xr.cov(t, u[:, 0, 0], 'time')
    xr.corr(t, u, ['lat', 'lon'], weights=weights)
    xr.dot(u, weights)
    u @ u.rename(lon='other').drop_vars('name')
    xr.cross(u[:, :3], u[:, :3] ** 2, dim='lat')
"""),
]
WINDOWS = [
    *(f"t.rolling(time=5).{name}()" for name in [*MOMENTS, "count"]),
    *(f"t.rolling(time=12, center=True, min_periods=2).{name}()" for name in MOMENTS),
    *(f"n.rolling(lat=2, lon=3).{name}()" for name in ["sum", "mean", "max"]),
    *(f"u.cumulative('time').{name}()" for name in ["sum", "mean", "max", "std"]),
    *lines("""
    w.rolling(time=3).prod()
    u.rolling(time=4).argmax()
    t.rolling(time=6).std(ddof=1)
    t.rolling(time=70, min_periods=3).mean()
    t.rolling(time=3, lon=4, center={'lon': True}).mean()
    (t > 280).rolling(time=9).sum()
    ds[['t', 'u', 'area']].rolling(time=3).mean(keep_attrs=False)
    t.rolling(time=3).construct('window', stride=2)
    t.rolling(time=3).reduce(np.ptp)
    t.rolling(time=11, center=True).construct('k').weighted(kernel).mean('k')
    u.rolling(time=11, center=True).construct('k').dot(kernel)
    t.rolling_exp(time=5).mean()
    t.rolling_exp(time=0.3, window_type='alpha').sum()
    t.ffill('time')
    t.ffill('lon', limit=1)
    t.bfill('time', limit=2)
    ds[['t', 'n']].bfill('lat')
    t.interpolate_na('time')
    t.interpolate_na('time', limit=1, use_coordinate=False)
    t.interpolate_na('time', max_gap='40D')
    t.interpolate_na('lon', max_gap=100)
    t.interpolate_na('time', method='nearest')
    t.interpolate_na('lon', fill_value='extrapolate')
    ds[['t', 'u']].interpolate_na('lat')
"""),
]
NUMERICS = lines("""
    u.interp(lat=[-60, -50, 0, 10, 33.3])
    t.interp(lat=t.lat)
    t.interp(lat=3.5, lon=[10, 200])
    n.interp(lon=[22.5, 100], method='nearest')
    t.interp(lat=points * 9.0, lon=points * 40.5)
    t.interp(lat=points * 9.0, lon=points * 40.5, method='nearest')
    u.interp(lat=area[:2].rename(lat='y', lon='x').drop_vars(['y', 'x', 'name']).compute())
    u.interp(time=['2000-03-07', '2001-01-01'])
    u.interp(lat=[-70, 70], kwargs={'fill_value': 'extrapolate'})
    u.interp(lat=[-70, 7], kwargs={'fill_value': -1.0})
    u.interp(lat=points * 20.0, lon=points * 1.0, kwargs={'fill_value': None})
    u[:, ::-1].interp(lat=[1, 2])
    u.interp(lat=[1, 2], method='cubic')
    u[:, 0, 0].interp(time=u.time[3:5])
    ds.interp_like(ds.isel(lon=slice(1, None)).assign_coords(lon=ds.lon[1:] - 3))
    u.resample(time='9D').interpolate()
    t.differentiate('lat')
    u.differentiate('time', edge_order=2, datetime_unit='D')
    u.integrate('lon')
    u.integrate('time', 'D')
    u.cumulative_integrate('lat')
    u.polyfit('time', 1)
    t.polyfit('time', 2)
    t.polyfit('lat', 1, full=True)
    u.polyfit('lon', 2, skipna=False, cov=True)
    n.polyfit('lon', 1, w=np.arange(1.0, 9))
    ds[['t', 'u']].polyfit('lat', 1)
    t - xr.polyval(t.time, t.polyfit('time', 1).polyfit_coefficients)
    xr.apply_ufunc(np.fft.rfft, u, **along_lon, exclude_dims={'lon'}, dask='allowed')
    xr.apply_ufunc(np.sinc, t, dask='parallelized')
    xr.apply_ufunc(np.ma.masked_less, u, 0, dask='parallelized')
    xr.apply_ufunc(np.add, t, t.lat, dask='parallelized', output_dtypes=[float])
    xr.apply_ufunc(np.ptp, u, input_core_dims=[['time']], vectorize=True, dask='parallelized')
    xr.apply_ufunc(np.vecdot, u, t[:, 0], input_core_dims=[['time']] * 2, dask='parallelized')
    xr.apply_ufunc(np.modf, u, output_core_dims=[[], []], dask='parallelized')[1]
    xr.apply_ufunc(np.sort, ds[['t', 'u']], **along_lon, dask='parallelized')
    t.chunk(time=7).map_blocks(lambda x: x - x.mean('lon'))
    ds.chunk(lat=(1, 3, 2)).map_blocks(lambda x: x[['t', 'u', 'area']] * x.lat)
    t.chunk(lat=4).map_blocks(lambda x: x.max('time'), template=t.max('time'))
""")
GROUPS = [
    *(f"w.{by}.{name}()" for by in GROUPINGS for name in REDUCTIONS),
    *(f"ds.drop_vars('stamp').{by}.mean()" for by in GROUPINGS),
    *(f"n.{by}.{name}()" for by in GROUPINGS for name in ["sum", "max"]),
    *(f"t.{by}.{call}" for by in GROUPINGS for call in ["first()", "quantile([0.2, 0.5])"]),
    *(f"t.{by} - t.{by}.mean()" for by in GROUPINGS[:3]),
    *lines("""
    t.groupby('time.month').mean(...)
    t.groupby('time.month').max(['time', 'lon'], skipna=False)
    t.groupby('time.month').mean('lat')
    t.groupby('time.year').std(ddof=1, keep_attrs=False)
    t.groupby('time.month').sum(min_count=5)
    t.groupby('time.month').last(skipna=False)
    t.groupby('time.month').quantile(0.9, method='hazen')
    ds[['t', 'u']].groupby('time.month').quantile(0.9)
    (t > 285).groupby('time.month').any()
    (t > 270).resample(time='YS').all()
    (t > 280).resample(time='YS').sum()
    t.groupby('time.year').cumsum()
    t.resample(time='YS').cumsum()
    w.groupby('time.season').cumprod()
    ds[['t', 'u']].groupby('time.year').cumsum()
    t.groupby('lat').mean(...)
    t.groupby('name').mean()
    t.T.groupby('time.month').mean()
    t.groupby(basin.where(basin > 0)).mean()
    t.groupby(time=SeasonGrouper(['DJF', 'JJAS'])).mean()
    t.groupby(time=SeasonGrouper(['DJFM', 'MAMJ'])).mean()
    t.resample(time=SeasonResampler(['DJF', 'MAM', 'JJA', 'SON'])).max()
    t.groupby(lat=BinGrouper([-60, 0, 60]), name=UniqueGrouper()).mean()
    ds.resample(time='YS').max()
    ds.rename(lon='x').assign(z=lambda d: d.u * 1j).drop_vars('stamp').groupby('time.year').sum()
    t.groupby('time.month') - t.groupby('time.month').mean().month
    ds[['t', 'n', 'stamp']].groupby('time.year').first()
    t.resample(time='MS', closed='right', label='right').mean()
    t.groupby('time.month').map(lambda x: x - x.mean('time'))
    t.resample(time='YS').map(lambda x: x.max('time') - x.min('time'))
    t.groupby('time.year').reduce(np.ptp)
    t.groupby('time.month') / in_memory.t.groupby('time.month').std()
    ds[['t', 'u']].groupby('time.month') - in_memory[['t', 'u']].groupby('time.month').mean()
    t.groupby('time.month').fillna(t.groupby('time.month').mean())
    t.groupby('time.month').where(t.groupby('time.month').mean() > 280)
    t.groupby_bins(u, [-9, -1, 0, 0.5, 50, 60]).mean()
    t.groupby_bins(n, [0, 2, 5], include_lowest=True).max()
    t.groupby_bins(n, [0, 2, 5], right=False).std()
    t.groupby_bins(u[:, 0, 0], [-9, 0, 9]).median()
    t.groupby_bins(u[0], [-9, 0, 9]).first()
    t.assign_coords(k=n).groupby(k=UniqueGrouper(labels=np.arange(9))).sum()
"""),
]
LAZY = ELEMENTS + SELECTIONS + STATISTICS + WINDOWS + NUMERICS + GROUPS

#: These need some values at once, under Dask too or because they make objects.
EAGER = lines("""
    t.dropna('time', thresh=44)
    t.where(t > 305, drop=True)
    t[t.mean(['lat', 'lon']) > 280]
    t.isel(lat=u.argmax('lat'))
    t.sel(time=u.mean(['lat', 'lon']).idxmax())
    t.isel(u.argmax(['lat', 'lon']))
    t.sortby(u[:, 0, 0])
    t.idxmax('time').dt.dayofyear
    u.idxmax('time').dt.floor('7D').dt.strftime('%Y')
    t.groupby('time.season').mean().idxmax('season')
    t.convert_calendar('360_day', align_on='year').idxmin('time')
    ds.convert_calendar('noleap').assign(day=lambda x: x.time).where(u[0] > 0)
    t.groupby(n).mean()
    t.groupby_bins(u, 4).count()
    t.groupby_bins(u[:, 0, 0], [-9, 0, 9]).map(lambda x: x.max('time'))
    (by := t.groupby_bins(u.mean(['lat', 'lon']), [-9, 0, 9])) - by.mean()
    xr.DataArray([len(x) for x in t.groupby_bins(u, [-9, 0, 9]).groups.values()])
    xr.apply_ufunc(lambda a: 0 if 1 < a < 2 else a / 3, u + 9, vectorize=True, dask='parallelized')
    t.weighted(abs(u)).mean('time')
    n.astype(str)
    xr.apply_ufunc(np.ptp, t, input_core_dims=[['time']], vectorize=True)
    u.curvefit('lat', lambda x, a, b: a * x + b)
    xr.DataArray.from_series(t.to_series())
    xr.Dataset.from_dataframe(ds[['t', 'n']].to_dataframe())
    xr.Dataset.from_dict(ds[['u']].to_dict())
    xr.merge([t[:40], t[20:]], join='outer', compat='no_conflicts')
    t.persist()
    t.as_numpy()
""")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng, dims = np.random.default_rng(0), ("time", "lat", "lon")
    shape, time = (60, 6, 8), pd.date_range("2000-01-01", periods=60, freq="17D")
    t = rng.normal(280, 10, shape).astype("float32")
    t[rng.random(shape) < 0.1] = t[:, 5, 7] = np.nan
    dataset = xr.Dataset(
        {
            "u": (dims, rng.normal(size=shape)),
            "t": (dims, t, {"units": "K"}),
            "w": (dims, t / np.float32(280), {"units": "1"}),
            "n": (dims, rng.integers(0, 9, shape, "int16")),
            "area": (dims[1:], 1 + rng.random(shape[1:])),
            "stamp": ("time", time + pd.Timedelta("1D")),
            "level": 2.5,
        },
        {
            "time": time,
            "lat": ("lat", np.linspace(-50, 50, 6), {"units": "degrees_north"}),
            "lon": np.arange(8) * 45.0,
            "name": ("lon", list("cabbacad")),
        },
        {"title": "a test"},
    )
    path = tmp_path_factory.mktemp("sweep") / "a.nc"
    dataset.to_netcdf(path, encoding={"t": {"zlib": True, "chunksizes": (16, 4, 8)}})
    return path


def helpers(ds, in_memory):
    basin = xr.DataArray(np.arange(48).reshape(6, 8) % 7 % 4, in_memory.area.coords, name="basin")
    return {
        **globals(),
        **ds.data_vars,
        "ds": ds,
        "in_memory": in_memory,
        "basin": basin.drop_vars("name"),
        "weights": np.cos(np.deg2rad(ds.lat)),
        "points": xr.DataArray([4, 0, 4, 2], dims="point"),
        "kernel": xr.DataArray(np.hanning(13)[1:-1], dims="k"),
        "along_lon": {"input_core_dims": [["lon"]], "output_core_dims": [["lon"]]},
        "groupers": (BinGrouper, SeasonGrouper, SeasonResampler, UniqueGrouper),
    }


def expected_of(call, path):
    ds = xr.load_dataset(path, engine="netcdf4")
    # A script for Dask says how to chunk, which the default engine needs no manager for.
    with pytest.MonkeyPatch.context() as patch, xr.set_options(use_flox=False, use_numbagg=False):
        for kind in (xr.DataArray, xr.Dataset):
            patch.setattr(kind, "chunk", lambda self, *sizes, **named: self)
        with xr.set_options(use_bottleneck="fill" in call or "max_gap" in call):
            return eval(call, helpers(ds, ds))


def assert_same_result(result, expected, call):
    assert type(result) is type(expected)
    if isinstance(expected, xr.DataArray):
        assert result.name == expected.name
        result, expected = result._to_temp_dataset(), expected._to_temp_dataset()
    assert list(result.data_vars) == list(expected.data_vars) and result.attrs == expected.attrs
    assert set(result.coords) == set(expected.coords)
    assert set(result.xindexes) == set(expected.xindexes)
    for name, wanted in expected.variables.items():
        own = result.variables[name]
        assert (own.dims, own.attrs) == (wanted.dims, wanted.attrs), name
        # SciPy makes float64 of float32, which xarray undoes from version 2026.12 on.
        may_be_narrow = "interp" in call and own.dtype == "float32"
        assert own.dtype == wanted.dtype or may_be_narrow or wanted.dtype.kind in "UO", name
        if wanted.dtype.kind in "fc":
            scale = np.nanmax(abs(wanted.values), initial=0)
            np.testing.assert_allclose(own, wanted, rtol=1e-4, atol=1e-5 * scale, err_msg=name)
        else:
            assert own.equals(wanted), name


def run(call, path):
    """Return the result on our engine, and the bytes of the largest pass that the call ran."""
    names = helpers(xr.open_dataset(path, engine="chunkwise"), xr.load_dataset(path))
    passes = [0]
    with cw.config(progress=lambda now: passes.append(now.bytes_total)):
        return eval(call, names), max(passes)


@pytest.mark.parametrize("call", LAZY)
def test_a_lazy_call(call, path):
    result, largest_pass = run(call, path)
    large = [result] if isinstance(result, xr.DataArray) else list(result.values())
    assert any(isinstance(x.data, cw.Array) for x in large)
    assert largest_pass < 60 * 6 * 8 * 2, "it has read a whole variable"
    assert_same_result(result.compute(), expected_of(call, path), call)


@pytest.mark.parametrize("call", EAGER)
def test_a_call_that_needs_values(call, path):
    assert_same_result(run(call, path)[0].compute(), expected_of(call, path), call)
