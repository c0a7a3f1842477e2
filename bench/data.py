"""The operands: synthetic fields, and real ones from the sample data beside the checkout."""

import functools
import json
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .field import field
from .harness import MIB, Settings, Values

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data"

_REAL_FOLDERS = ("real/", "netcdf/geocat-datafiles/", "netcdf/iris-sample-data/", "zarr/xcube/")
#: Smaller arrays are coordinates and bounds.
_LEAST_FIELD_SIZE = 5000


class Skipped(Exception):
    """A race needs what this machine lacks, such as the sample data."""


def _sample(path: str) -> Path:
    if not SAMPLES.is_dir():
        raise Skipped(f"the sample data is not at {SAMPLES}")
    return SAMPLES / path


@functools.lru_cache(maxsize=1)
def synthetic(keep_bits: int = 10) -> list[Values]:
    return [field(seed, keep_bits=keep_bits) for seed in range(3)]


def read_netcdf(path: Path, name: str) -> Values:
    """Return a variable's stored values, as netCDF4-python reads them."""
    import netCDF4

    with netCDF4.Dataset(path) as dataset:
        dataset.set_auto_maskandscale(False)
        return np.asarray(dataset[name][...])


def _read_stored(store: str, array: str) -> Values:
    """Return a sample's stored values, as another library reads them."""
    if store.endswith(".nc"):
        return read_netcdf(_sample(store), array)
    import zarr

    if not store.endswith(".zip"):
        return np.asarray(zarr.open_array(_sample(store), path=array, mode="r")[...])
    with zarr.storage.ZipStore(_sample(store), mode="r") as archive:
        return np.asarray(zarr.open_array(archive, path=array, mode="r")[...])


def repeated(store: str, array: str) -> list[Values]:
    """Return a real field repeated along time to 256 MiB, from three different first steps.

    Missing values are NaN, as a user who opens the store sees them.
    """
    import xarray

    dataset = xarray.open_zarr(_sample(store), chunks=None, consolidated=False, decode_times=False)
    values = dataset[array].to_numpy()
    steps = np.arange(256 * MIB // values[0].nbytes)
    return [
        values.take(steps + third * len(values) // 3, axis=0, mode="wrap") for third in range(3)
    ]


def real_fields(settings: Settings) -> Iterator[tuple[str, Values]]:
    """Yield each distinct real float field. Its row has the array's name."""
    seen = set()
    for entry in json.loads(_sample("expected.json").read_text()):
        if (
            entry["store"].startswith(_REAL_FOLDERS)
            and entry["dtype"].startswith("float")
            and math.prod(entry["shape"]) >= _LEAST_FIELD_SIZE
            and settings.wants(entry["array"])
            and entry["sha256"] not in seen
        ):
            seen.add(entry["sha256"])
            name = f"{Path(entry['store']).name[:12]}/{entry['array']}"
            yield name, _read_stored(entry["store"], entry["array"])
