"""Pack a finished build into wheels that need only glibc, libstdc++ and zlib of the system."""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from libraries import adapt_libraries
from notices import write_notices
from programs import only, run

HERE = Path(__file__).resolve().parent


def _unpacked_wheel(build: Path, scratch: Path, platform: str) -> Path:
    """Return a folder with the package and the shared libraries that it needs."""
    plain, repaired, unpacked = (scratch / name for name in ("plain", "repaired", "unpacked"))
    run(
        "pip",
        *("wheel", HERE.parents[1], "--no-deps", "--no-build-isolation", "--wheel-dir", plain),
        f"--config-settings=cmake.source-dir={HERE}",
        f"--config-settings=cmake.define.BUILT={build}",
    )
    options = ("--plat", platform, "--only-plat", "--zip-compression-level=0")
    run("auditwheel", "repair", only(plain), *options, "--wheel-dir", repaired)
    run("wheel", "unpack", only(repaired), "--dest", unpacked)
    return only(unpacked)


def _switch_to_stable_abi(wheel: Path, module: Path) -> None:
    old = only(wheel, "chunkwise/_core.*.so")
    search_path = run("patchelf", "--print-rpath", old).strip()
    old.unlink()
    run("patchelf", "--force-rpath", "--set-rpath", search_path, shutil.copy(module, old.parent))
    tags = only(wheel, "*.dist-info/WHEEL")
    tags.write_text(re.sub(r"(?m)^Tag: \w+-\w+-", "Tag: cp312-abi3-", tags.read_text()))


def make_wheels(
    build: Path,
    output: Path,
    stable_module: Path | None = None,
    toolchain: Path | None = None,
    platform: str = "auto",
) -> list[Path]:
    """Replace the wheels in `output` with one for the Python of `build`.

    With `stable_module` there is a second one, for Python 3.12 and later. `toolchain` is the conda
    environment that the libraries come from, if they are not Debian's.
    """
    with tempfile.TemporaryDirectory(prefix="chunkwise-wheel-") as scratch:
        wheel = _unpacked_wheel(build, Path(scratch), platform)
        adapt_libraries(wheel, toolchain)
        write_notices(wheel, toolchain)
        output.mkdir(parents=True, exist_ok=True)
        for old in output.glob("chunkwise-*.whl"):
            old.unlink()
        run("wheel", "pack", wheel, "--dest-dir", output)
        if stable_module:
            _switch_to_stable_abi(wheel, stable_module)
            run("wheel", "pack", wheel, "--dest-dir", output)
    wheels = sorted(output.glob("chunkwise-*.whl"))
    for packed in wheels:
        print(f"{packed} ({packed.stat().st_size / 1e6:.1f} MB)")
    return wheels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--stable-module", type=Path, help="what stable_abi/ has built")
    arguments = parser.parse_args()
    make_wheels(arguments.build.resolve(), arguments.output, arguments.stable_module)
