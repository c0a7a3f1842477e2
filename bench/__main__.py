"""Runs the chosen races. The exit status tells whether results were right, not whether fast."""

import argparse
import importlib.metadata
import os
import re
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

import chunkwise as cw

from . import (
    breadth,
    breadth_programs,
    breadth_xarray,
    budget,
    climatology,
    collective,
    commands,
    compression,
    images,
    in_memory,
    many_files,
    netcdf,
    numerics,
    on_disk,
    operators,
    pyramid,
    remote,
    scripts,
    serial_share,
    startup,
    stores,
    user_functions,
    variety,
)
from .data import Skipped
from .harness import Settings

RACES: dict[str, Callable[[Settings], None]] = {
    "compile": numerics.compile_time,  # First, while no kernel is compiled.
    "import": startup.import_time,
    "numpy": in_memory.numpy,
    "numpy-float64": in_memory.numpy_float64,
    "numpy-formulas": variety.expressions,
    "numpy-shapes": variety.shapes,
    "numpy-int16": variety.int16,
    "numpy-avx2": variety.avx2,
    "breadth": breadth.breadth,
    "breadth-xarray": breadth_xarray.breadth_xarray,
    "breadth-programs": breadth_programs.breadth_programs,
    "partitions": variety.partitions,
    "scaling": variety.scaling,
    "numba": in_memory.numba,
    "blosc2": in_memory.blosc2,
    "same-codec": in_memory.same_codec,
    "threads": in_memory.threads,
    "serial-share": serial_share.serial_share,
    "zarr-io": on_disk.zarr_io,
    "disk": on_disk.disk,
    "xarray": climatology.climatology,
    "scripts": scripts.scripts,
    "more-scripts": scripts.more_scripts,
    "blosc2-io": on_disk.blosc2_io,
    "netcdf": netcdf.netcdf,
    "pyramid": pyramid.pyramid,
    "many-files": many_files.many_files,
    "commands": commands.commands,
    "commands-deflated": commands.commands_deflated,
    "s3": remote.s3,
    "bridge": stores.bridge,
    "icechunk": stores.icechunk,
    "collective": collective.collective,
    "pack": compression.pack,
    "favor": compression.favor,
    "favor-cost": compression.favor_cost,
    "median": numerics.median,
    "matmul": numerics.matmul,
    "normals": numerics.normals,
    "operators": operators.operators,
    "operator-costs": operators.costs,
    "images": images.images,
    "bitcode": user_functions.bitcode,
    "udf": user_functions.udf,
    "numpy-unrounded": in_memory.numpy_unrounded,
    "numpy-real": in_memory.numpy_real,
    "budget-anomaly": budget.anomaly,
    "budget-chunk": budget.foreign_chunk,
    "budget-rechunk": budget.rechunk,
    "budget-median": budget.median,
    "budget-matmul": budget.matmul,
    "budget-operators": operators.within_budget,
    "budget-images": images.within_budget,
}

#: The races whose figures the README has.
HEADLINES = ("scripts", "numpy", "numpy-unrounded", "numpy-real", "breadth", "numba", "same-codec")

_PACKAGES = (
    "numpy",
    "numexpr",
    "numba",
    "bottleneck",
    "numbagg",
    "blosc2",
    "netCDF4",
    "tensorstore",
    "zarr",
    "zarrs",
    "xarray",
    "dask",
    "dask-array",
    "dask-image",
    "flox",
    "scipy",
    "tifffile",
    "imagecodecs",
)


def _parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:<18}{run.__doc__}" for name, run in RACES.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        epilog=f"races:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "races", nargs="*", metavar="RACE", help=f"'all', or by default {' '.join(HEADLINES)}"
    )
    parser.add_argument("--rows", default="", help="only these rows or fields, as in mean3,TREFHT")
    parser.add_argument("--repeats", type=int, default=5, help="take the best of this many")
    parser.add_argument("--threads", type=int, default=cw.config().threads, help="for everyone")
    arguments = parser.parse_args()
    arguments.races = RACES.keys() if arguments.races == ["all"] else arguments.races or HEADLINES
    if unknown := set(arguments.races) - RACES.keys():
        parser.error(f"unknown race {min(unknown)!r}; the races are {', '.join(RACES)}")
    if min(arguments.repeats, arguments.threads) < 1:
        parser.error("--repeats and --threads must be at least 1")
    return arguments


def _print_setting(threads: int, repeats: int) -> None:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{cpu[1] if cpu else os.uname().machine}, {threads} threads, best of {repeats}")
    versions = (f"{name} {importlib.metadata.version(name)}" for name in _PACKAGES)
    print(f"chunkwise {cw.__version__}", *versions, sep=", ")
    print("A ratio is the fastest peer's time over chunkwise's.")


def main() -> int:
    arguments = _parse_arguments()
    os.environ["CHUNKWISE_CACHE_DIR"] = ""
    cw.config(threads=arguments.threads)
    threadpool_limits({"libscipy_openblas": arguments.threads})  # NumPy's BLAS
    _print_setting(arguments.threads, arguments.repeats)
    rows = frozenset(filter(None, arguments.rows.split(",")))
    failed = []
    for name, run in RACES.items():
        if name not in arguments.races:
            continue
        with tempfile.TemporaryDirectory(prefix="chunkwise-bench-") as scratch:
            try:
                run(Settings(arguments.threads, arguments.repeats, rows, Path(scratch)))
            except Skipped as reason:
                print(f"\n{name} is skipped: {reason}")
            except Exception:
                traceback.print_exc()
                failed.append(name)
    if failed:
        print(f"\nFAILED: {', '.join(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
