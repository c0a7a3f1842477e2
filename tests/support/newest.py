"""A Python from conda-forge with the newest libraries, and our package built for it."""

import fcntl
import functools
import shutil

from .conda import conda_prefix
from .places import BUILD, ROOT, scratch_path
from .programs import run


@functools.cache
def newest_python(packages="newest"):
    """Return the program with that list of packages, and the folder that holds ours for it."""
    python = conda_prefix(packages, "python=3.13", "pip") / "bin" / "python"
    build, site = BUILD / f"{packages}-python", scratch_path().with_suffix("")
    build.mkdir(exist_ok=True)
    with open(build / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        requirements = ROOT / "tools" / "requirements" / f"{packages}.txt"
        run([python, "-m", "pip", "install", "--quiet", "-r", requirements], timeout=1200)
        source, library = ROOT / "tests/python/bindings_alone", next(BUILD.rglob("libchunkwise.so"))
        settings = [f"-DPython_EXECUTABLE={python}", f"-DLIBRARY={library}"]
        run(["cmake", "-S", source, "-B", build, "-G", "Ninja", *settings])
        run(["cmake", "--build", build], timeout=1200)
        shutil.copytree(BUILD / "python" / "site", site, ignore=shutil.ignore_patterns("*.so"))
        shutil.copy(next(build.glob("_core.*.so")), site / "chunkwise")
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
    import sys

    program, package = newest_python("bench")
    environment = os.environ | {"PYTHONPATH": str(package)}
    sys.exit(subprocess.call([program, *sys.argv[1:]], env=environment, cwd=ROOT))
