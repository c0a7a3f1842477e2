"""The script that both engines run: python climatology_script.py ENGINE THREADS SOURCE TARGET.

ENGINE is "chunkwise", or the steps in each of Dask's chunks. It prints its seconds, without the
imports, and its peak resident bytes.
"""

import re
import sys
import time
from pathlib import Path
from typing import Any

import dask.array
import xarray as xr
from zarr.codecs import BloscCodec

STEPS = 8
LZ4 = BloscCodec(cname="lz4", clevel=5, shuffle="shuffle")


def script(source: str, target: str, **opening: Any) -> None:
    months = xr.open_dataset(source, consolidated=False, **opening)["t"].groupby("time.month")
    climatology = months.mean().persist()
    anomaly = months - climatology
    result = xr.Dataset({"climatology": climatology, "anomaly": anomaly.chunk(time=STEPS)})
    encoding = {name: {"compressors": [LZ4]} for name in result}
    result.to_zarr(target, encoding=encoding, consolidated=False)


def main(engine: str, threads: str, source: str, target: str) -> None:
    opening: dict[str, Any]
    if engine == "chunkwise":
        import chunkwise as cw

        cw.config(threads=int(threads))
        xr.set_options(chunk_manager="chunkwise")
        opening = {"engine": "chunkwise"}
    else:
        dask.config.set(scheduler="threads", num_workers=int(threads))
        opening = {"engine": "zarr", "chunks": {"time": int(engine)}}
    xr.backends.list_engines()  # Imports them. xarray imports Dask for either, if it is installed.
    start = time.perf_counter()
    script(source, target, **opening)
    seconds = time.perf_counter() - start
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(seconds, 1024 * int(peak))


if __name__ == "__main__":
    main(*sys.argv[1:])
