"""netCDF's own library and tools, as the judges of what we read and write."""

import netCDF4
import numpy as np

from .conda import netcdf_prefix
from .programs import run


def ncdump(*arguments):
    """Return what netCDF 4.10's ncdump prints, with each run of white space as one space."""
    prefix = netcdf_prefix()
    plugins = {"HDF5_PLUGIN_PATH": str(prefix / "lib/hdf5/plugin")}
    return " ".join(run([prefix / "bin/ncdump", *arguments], env=plugins).stdout.split())


def open_raw(path, mode="r", **options):
    """Return a dataset whose variables give their stored values."""
    dataset = netCDF4.Dataset(path, mode, **options)
    dataset.set_auto_maskandscale(False)
    dataset.set_auto_chartostring(False)
    return dataset


def assert_values(array, expected):
    """Same shape, dtype and values, whatever the peer's byte order and kind of strings."""
    actual, expected = np.asarray(array), np.asarray(expected)
    if actual.dtype.kind in "OT":
        assert actual.shape == expected.shape
        assert actual.tolist() == expected.tolist()
    else:
        native = expected.astype(expected.dtype.newbyteorder("="))
        np.testing.assert_array_equal(actual, native, strict=True)


def assert_attrs(attrs, peer):
    expected = {name: peer.getncattr(name) for name in peer.ncattrs()}
    assert list(attrs) == list(expected)
    for name, value in expected.items():
        value = value.decode().strip("\0") if isinstance(value, bytes) else value
        if isinstance(value, str) and "\N{REPLACEMENT CHARACTER}" in value:
            value = peer.getncattr(name, encoding="latin-1")
        np.testing.assert_equal(attrs[name], np.asarray(value).tolist(), err_msg=name)


def assert_same_group(group, peer):
    """`group`, opened with decode=False, shows all that netCDF4-python shows in `peer`."""
    assert list(group) == sorted([*peer.variables, *peer.groups])
    assert_attrs(group.attrs, peer)
    for name, variable in peer.variables.items():
        array = group[name]
        assert_values(array, variable[...])
        assert_attrs(array.attrs, variable)
        if not any(dim.startswith("phony_dim") for dim in variable.dimensions):
            assert tuple(array.dims or ()) == variable.dimensions
    for name, member in peer.groups.items():
        assert_same_group(group[name], member)
