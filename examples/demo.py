"""Generate wind components in a folder, then compute their speed with the command and in Python."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import chunkwise as cw

SHAPE = (128, 512, 512)


def component(phase: float) -> cw.Array:
    """Return a lazy field of travelling waves, in metres per second."""

    def waves(t: cw.Array, y: cw.Array, x: cw.Array) -> cw.Array:
        return 9 * cw.sin(y / 70 + t / 30 + phase) + 4 * cw.cos((x - y) / 23 - t / 9 + phase)

    field = cw.fromfunction(waves, SHAPE, dtype=cw.float32)
    field.dims = ("time", "y", "x")
    field.attrs["units"] = "m s-1"
    return field


def run(command: str) -> None:
    print(f"\n$ {command}", flush=True)
    subprocess.run(shlex.split(command), check=True)


def compare_in_memory() -> None:
    era = cw.open_group("era.zarr")
    u, v = cw.compute(era["u"], era["v"])
    plain_u, plain_v = np.asarray(u), np.asarray(v)
    cw.sqrt(u**2 + v**2).compute()  # Compiles the kernel.

    start = time.perf_counter()
    speed = cw.sqrt(u**2 + v**2).compute()
    middle = time.perf_counter()
    expected = np.sqrt(plain_u**2 + plain_v**2)
    end = time.perf_counter()

    np.testing.assert_array_equal(np.asarray(speed), expected, strict=True)
    np.testing.assert_array_equal(np.asarray(cw.open("wind.zarr")), expected, strict=True)
    print("\nsqrt(u**2 + v**2) in memory:")
    print(f"  chunkwise, compressed  {1000 * (middle - start):5.0f} ms")
    print(f"  NumPy, plain           {1000 * (end - middle):5.0f} ms")
    print("The results in memory and on disk equal NumPy's bit for bit.")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    print(f"Writing two float32 fields of shape {SHAPE} to {folder}/era.zarr")
    cw.save({"u": component(0), "v": component(2)}, "era.zarr", keep_bits=10, overwrite=True)
    run('chunkwise eval "sqrt(u**2 + v**2)" u=era.zarr/u v=era.zarr/v -o wind.zarr --overwrite')
    run("chunkwise info wind.zarr")
    run('chunkwise eval "max(wind)" wind=wind.zarr')
    compare_in_memory()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
