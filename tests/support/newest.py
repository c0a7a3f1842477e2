"""A Python from conda-forge with the newest libraries, and our package built for it."""

import contextlib
import fcntl
import functools
import shutil
import sys

from .conda import conda_prefix
from .places import BUILD, ROOT, scratch_path
from .programs import run


@contextlib.contextmanager
def _one_at_a_time(name):
    with open(BUILD / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def conda_python(version):
    return conda_prefix(f"python-{version}", f"python={version}", "pip") / "bin" / "python"


@functools.cache
def stable_module():
    """Return the extension module for Python 3.12 and later, which uses the ordinary build."""
    source, build = ROOT / "tools/wheel/stable_abi", BUILD / "stable-abi"
    nanobind = run([sys.executable, "-m", "nanobind", "--cmake_dir"]).stdout.strip()
    settings = [
        f"-DPython_EXECUTABLE={conda_python('3.12')}",
        f"-Dnanobind_DIR={nanobind}",
        f"-DLIBRARY={BUILD / 'src/libchunkwise.so'}",
    ]
    with _one_at_a_time("stable-abi"):
        run(["cmake", "-S", source, "-B", build, "-G", "Ninja", *settings])
        run(["cmake", "--build", build], timeout=1200)
    return build / "_core.abi3.so"


@functools.cache
def newest_python(packages="newest"):
    """Return the program with that list of packages, and the folder that holds ours for it."""
    python = conda_prefix(packages, "python=3.13", "pip") / "bin" / "python"
    requirements = ROOT / "tools" / "requirements" / f"{packages}.txt"
    with _one_at_a_time(packages):
        run([python, "-m", "pip", "install", "--quiet", "-r", requirements], timeout=1200)
    site = scratch_path().with_suffix("")
    shutil.copytree(BUILD / "python" / "site", site, ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(stable_module(), site / "chunkwise")
    return python, site


def run_newest_tests(path):
    """Run a file of tests that need those libraries. Its name keeps pytest from finding it."""
    python, site = newest_python()
    command = [python, "-m", "pytest", "-q", "--confcutdir", path.parent, "-p", "no:cacheprovider"]
    run([*command, path], env={"PYTHONPATH": str(site)}, cwd=ROOT, timeout=1200)


if __name__ == "__main__":
    # For the benchmark: runs that Python with these arguments.
    import os
    import subprocess

    program, package = newest_python("bench")
    environment = os.environ | {"PYTHONPATH": str(package)}
    sys.exit(subprocess.call([program, *sys.argv[1:]], env=environment, cwd=ROOT))
