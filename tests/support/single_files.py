"""One array in each format that is a file of its own, written by that format's own library."""

import blosc2
import h5py
import netCDF4
import numpy as np

VALUES = np.random.default_rng(0).random((200, 24, 32)).astype("f4")
WORDS = [f"day {number}" for number in range(len(VALUES))]


def _netcdf(path, format, **options):
    with netCDF4.Dataset(path, "w", format=format) as dataset:
        for dim, length in zip("tyx", (None, *VALUES.shape[1:])):
            dataset.createDimension(dim, length)
        dataset.createVariable("v", "f4", tuple("tyx"), **options)[:] = VALUES
        dataset.createVariable("t", "i4", "t")[:] = range(len(VALUES))
        if format == "NETCDF4":
            dataset.createVariable("words", str, "t")[:] = np.array(WORDS, object)


def _hdf5(path, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("g/v", data=VALUES, **options)


def _blosc2(path, blocks=(5, 12, 32), **options):
    blosc2.asarray(VALUES, urlpath=str(path), chunks=(50, 24, 32), blocks=blocks, **options)


_DELTA = {"filters": [blosc2.Filter.DELTA, blosc2.Filter.SHUFFLE], "filters_meta": [0, 0]}
_WRITERS = {
    "classic.nc/v": lambda path: _netcdf(path, "NETCDF3_CLASSIC"),
    "four.nc/v": lambda path: _netcdf(path, "NETCDF4", compression="zlib", chunksizes=(1, 24, 32)),
    "contiguous.h5/g/v": _hdf5,
    "szip.h5/g/v": lambda path: _hdf5(path, compression="szip", chunks=(50, 24, 32)),
    "frame.b2nd": _blosc2,
    "uneven.b2nd": lambda path: _blosc2(path, (7, 10, 32), cparams=_DELTA),
    "folder.b2nd": lambda path: _blosc2(path, contiguous=False),
    "plain.npy": lambda path: np.save(path, VALUES),
}
ARRAYS = tuple(_WRITERS)


def write_array(folder, array):
    """Make the file that holds one of `ARRAYS`, and return its path."""
    path = folder / array.split("/")[0]
    _WRITERS[array](path)
    return path
