"""Programs from conda-forge, installed into the build folder on first use."""

import fcntl
import os
import shutil

import pytest

from .places import BUILD
from .programs import run


def conda_prefix(name, *packages):
    """Return the folder of the environment `name`, which holds `packages`."""
    prefix = BUILD / "conda" / name
    prefix.parent.mkdir(exist_ok=True)
    with open(prefix.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            if not shutil.which("micromamba"):
                give_up = pytest.fail if os.environ.get("CI") else pytest.skip
                give_up(f"micromamba is needed to install {' '.join(packages)}")
            run(["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *packages])
            (prefix / "installed").touch()
    return prefix


def netcdf_prefix():
    """Debian's netCDF has a broken NCZarr, so the peer comes from conda-forge."""
    return conda_prefix("netcdf", "libnetcdf=4.10")
