"""Pack a finished build into one wheel that needs only glibc, libstdc++ and zlib of the system.

usage: make_wheel.py BUILD_FOLDER OUTPUT_FOLDER
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from notices import write_notices

HERE = Path(__file__).resolve().parent


def _run(module: str, *arguments: object) -> None:
    # auditwheel looks for patchelf, which is beside this Python.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{module} failed:\n{done.stdout}{done.stderr}")


def _only(folder: Path, pattern: str = "*") -> Path:
    (found,) = folder.glob(pattern)
    return found


def make_wheel(build: Path, output: Path, scratch: Path) -> Path:
    plain, repaired, unpacked = (scratch / name for name in ("plain", "repaired", "unpacked"))
    _run(
        "pip",
        *("wheel", HERE.parents[1], "--no-deps", "--no-build-isolation", "--wheel-dir", plain),
        f"--config-settings=cmake.source-dir={HERE}",
        f"--config-settings=cmake.define.BUILT={build}",
    )
    _run("auditwheel", "repair", _only(plain), "--zip-compression-level=0", "--wheel-dir", repaired)
    _run("wheel", "unpack", _only(repaired), "--dest", unpacked)
    write_notices(_only(unpacked))
    output.mkdir(parents=True, exist_ok=True)
    for old in output.glob("chunkwise-*.whl"):
        old.unlink()
    _run("wheel", "pack", _only(unpacked), "--dest-dir", output)
    return _only(output, "chunkwise-*.whl")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="chunkwise-wheel-") as folder:
        wheel = make_wheel(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(folder))
    print(f"{wheel} ({wheel.stat().st_size / 1e6:.1f} MB)")
