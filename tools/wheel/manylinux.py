"""Build the manylinux_2_28 wheels, with the compiler and the libraries of conda-forge.

usage: manylinux.py WORK_FOLDER OUTPUT_FOLDER
"""

import os
import shutil
import sys
from pathlib import Path

from make_wheel import make_wheels
from old_runtime import PACKAGES, prepare_linking
from programs import run

HERE = Path(__file__).resolve().parent
REQUIREMENTS = HERE.parent / "requirements"
PLATFORM = "manylinux_2_28_x86_64"

#: What conda-forge lacks, or has in a form that does not suit.
_DEBIANS_HEADERS = ("Random123", "gemmi", "hwy", "stb", "utf8cpp")
_DEBIANS_HIGHWAY = "/usr/lib/x86_64-linux-gnu/libhwy.so.1"


def install(work: Path) -> None:
    """Fill `work` with the toolchain. What another toolchain has built there is dropped."""
    wanted = f"{work}\n{PACKAGES}\n{(REQUIREMENTS / 'conda.txt').read_text()}"
    stamp = work / "installed"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("Installing the toolchain from conda-forge", flush=True)
    for name in ("toolchain", "old-runtime", "python-3.12", "engine", "stable-abi"):
        shutil.rmtree(work / name, ignore_errors=True)
    # The licences are read from the downloaded packages, so these stay here.
    create = ("env", f"CONDA_PKGS_DIRS={work / 'packages'}", "micromamba", "create", "--yes")
    create_in = (*create, "--override-channels", "--channel", "conda-forge", "--prefix")
    run(*create_in, work / "toolchain", "--file", REQUIREMENTS / "conda.txt")
    run(*create_in, work / "old-runtime", "--no-deps", *PACKAGES)
    run(*create_in, work / "python-3.12", "python=3.12")
    for name in _DEBIANS_HEADERS:
        (work / "toolchain/include" / name).symlink_to(Path("/usr/include", name))
    shutil.copy(_DEBIANS_HIGHWAY, work / "toolchain/lib")
    prepare_linking(work / "old-runtime", work / "toolchain", work / "runtime")
    stamp.write_text(wanted)


def _build(source: Path, folder: Path, settings: dict[str, object], *targets: str) -> None:
    run(
        *("cmake", "-S", source, "-B", folder, "-G", "Ninja"),
        *("--toolchain", HERE / "toolchain.cmake", "-DCMAKE_BUILD_TYPE=Release"),
        *(f"-D{name}={value}" for name, value in settings.items()),
    )
    jobs = len(os.sched_getaffinity(0))
    run("cmake", "--build", folder, "--parallel", jobs, "--target", *targets, shows_progress=True)


def build(work: Path) -> Path:
    """Build the engine once and the bindings twice. Return those for the stable ABI."""
    python = work / "toolchain/bin/python"
    run(python, "-I", "-m", "pip", "install", "-r", REQUIREMENTS / "build.txt")
    for_engine = {
        "Python_EXECUTABLE": python,
        "CHUNKWISE_PYTHON": "ON",
        "CMAKE_DISABLE_FIND_PACKAGE_MPI": "ON",
    }
    _build(HERE.parents[1], work / "engine", for_engine, "cli", "python_module")
    for_bindings = {
        "Python_EXECUTABLE": work / "python-3.12/bin/python",
        "nanobind_DIR": run(python, "-I", "-m", "nanobind", "--cmake_dir").strip(),
        "LIBRARY": work / "engine/src/libchunkwise.so",
    }
    _build(HERE / "stable_abi", work / "stable-abi", for_bindings, "_core")
    return work / "stable-abi/_core.abi3.so"


def confirm(wheel: Path) -> None:
    """The wheel has changed since auditwheel repaired it, so auditwheel looks at it again."""
    report = " ".join(run("auditwheel", "show", wheel).split())
    if f'consistent with the following platform tag: "{PLATFORM}"' not in report:
        wheel.unlink()
        sys.exit(f"auditwheel does not confirm {PLATFORM}: {report}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder, output = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    install(folder)
    module = build(folder)
    for made in make_wheels(folder / "engine", output, module, folder / "toolchain", PLATFORM):
        confirm(made)
