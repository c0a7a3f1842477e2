"""Installs the package in each way that users do, and uses it in a new virtual environment.

The quick test packs the ordinary build. The large ones compile the engine again.
"""

import re
import shutil
import site
import sys
import zipfile

import numpy as np
import pytest
import zarr
from PIL import Image

from support import BUILD, ROOT
from support.newest import conda_python, stable_module
from support.programs import run

OLDEST, NEWEST = "3.11", "3.15"
HOUR = 3600

# What every system with Python has.
SYSTEM = r"ld-linux|lib(c|m|mvec|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so"

BESIDE_OTHERS = """
import importlib, sys
import numpy as np
for name in sys.argv[1:]:
    importlib.import_module(name)
import blosc2, chunkwise as cw, h5py, netCDF4, numba
assert cw.__file__.startswith(sys.prefix)

x = np.arange(12.0).reshape(3, 4)
with h5py.File("theirs.h5", "w") as file:
    file.create_dataset("x", data=x, compression="gzip")
with netCDF4.Dataset("theirs.nc", "w") as file:
    axes = [file.createDimension(name, n) for name, n in zip("ab", x.shape)]
    file.createVariable("x", "f8", axes, compression="zstd")[:] = x
blosc2.asarray(x, urlpath="theirs.b2nd")
total = sum(cw.open(path) for path in ("theirs.h5/x", "theirs.nc/x", "theirs.b2nd"))
result = cw.udf(lambda value: value + 1)(total) @ x.T
expected = numba.njit(lambda x: 3 * x + 1)(x) @ x.T
result.save("ours.nc", name="y")
result.save("ours.b2nd")
readers = [h5py.File("ours.nc")["y"], netCDF4.Dataset("ours.nc")["y"], blosc2.open("ours.b2nd")]
for theirs in readers:
    assert (theirs[:] == expected).all()
"""


# What an MPI might have loaded for all to see.
OTHER_VERSIONS = """
#include <stdlib.h>
void hwloc_topology_init(void) { abort(); }
void H5open(void) { abort(); }
"""

ON_AN_OLD_SYSTEM = """
import os, numpy as np, chunkwise as cw
x = np.linspace(-1, 1, 1001)
np.testing.assert_array_max_ulp(np.asarray(cw.tan(cw.wrap(x))), np.tan(x), 5)
try:
    cw.open("absent.zarr")
except FileNotFoundError:
    print(os.confstr("CS_GNU_LIBC_VERSION"), open("/proc/self/maps").read())
"""

# xarray's functions are known by their syntax trees, which change with Python.
WITH_XARRAY = """
from chunkwise._xarray import replacements
for row in replacements.REPLACEMENTS:
    if row.target.startswith("xarray."):
        __import__(row.target.partition(":")[0])
        assert replacements._checked_handler(row), row.target
"""


@pytest.fixture(autouse=True)
def outside_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def install(python, folder, what):
    """Return a new virtual environment in `folder`, into which pip has installed `what`."""
    environment = folder / "a new environment"
    run([python, "-m", "venv", "--without-pip", environment])
    pip = [python, "-m", "pip", "--python", environment / "bin/python"]
    run([*pip, "install", "--no-compile", what], timeout=HOUR)
    return environment


def check_files(wheel, licences):
    assert wheel.stat().st_size < 80e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        texts = {n.partition("/licenses/")[2]: archive.read(n) for n in names if "/licenses/" in n}
    assert {"chunkwise/py.typed", "chunkwise/_core.pyi"} <= set(names)
    assert b"Copyright" in texts["LICENSE"]
    for name in ("blosc2", "hdf5", "random123", "sleef", *licences):
        own = [text for path, text in texts.items() if re.match(f"bundled/(lib)?{name}", path)]
        assert re.search(rb"Copyright|Licen[sc]e", b"".join(own)), name
    assert {"bundled/common/Apache-2.0", "bundled/common/LGPL-3"} <= texts.keys()
    under_the_gpl = r"/lib(jbig|gomp|gfortran|quadmath|stdc\+\+|gcc_s|readline)"
    assert [name for name in names if re.search(under_the_gpl, name)] == []


def check_the_readmes_example(bin_folder, folder):
    u, v = np.random.default_rng(0).normal(size=(2, 6, 9, 5)).astype("float32")
    era = zarr.create_group(folder / "era.zarr")
    era["u"], era["v"] = u, v
    readme = (ROOT / "README.md").read_text()
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    command = re.search(r"^chunkwise eval .*", readme, re.MULTILINE)[0]
    printed = run([bin_folder / "python", "-c", example], cwd=folder).stdout
    run(["/bin/sh", "-c", command], cwd=folder, env={"PATH": str(bin_folder)})
    wind = np.sqrt(u**2 + v**2)
    assert float(printed) == wind.max()
    np.testing.assert_array_equal(zarr.open_array(folder / "wind.zarr")[...], wind)
    run(
        [bin_folder / "chunkwise", "plot", "anomaly.zarr", "--slice", "0", "-o", "a.png"],
        cwd=folder,
    )
    Image.open(folder / "a.png").verify()


def check_libraries(environment):
    """Each program finds all but the system's own libraries inside the environment."""
    (package,) = environment.glob("lib/*/site-packages/chunkwise")
    for program in (package / "bin/chunkwise", *package.glob("_core.*.so")):
        found = dict(re.findall(r"(\S+) => (.*)", run(["ldd", program]).stdout))
        assert any(name.startswith("libchunkwise") for name in found)
        outside = [name for name, path in found.items() if not path.startswith(str(environment))]
        assert [name for name in outside if not re.match(SYSTEM, name)] == []


def check_extras(python):
    listing = (
        "import importlib.metadata as m; print(*m.metadata('chunkwise').get_all('Provides-Extra'))"
    )
    extras = run([python, "-c", listing]).stdout.split()
    uses = {
        "numba": "udf(lambda x: x)",
        "mpi": "compute(1, comm=1)",
        "dask": "compute(1, client=1)",
    }
    for extra, use in uses.items():
        failure = run([python, "-c", f"import chunkwise as cw; cw.{use}"], status=1).stderr
        assert f"pip install 'chunkwise[{extra}]'" in failure and extra in extras


def check_beside_others(environment, folder):
    others = ["numba", "h5py", "netCDF4", "blosc2"]
    with_others = {"PYTHONPATH": site.getsitepackages()[0]}
    for name, order in (("first", ["chunkwise", *others]), ("last", [*others, "chunkwise"])):
        (folder / name).mkdir()
        program = [environment / "bin/python", "-c", BESIDE_OTHERS, *order]
        run(program, cwd=folder / name, env=with_others)

    (folder / "others.c").write_text(OTHER_VERSIONS)
    run(["cc", "-shared", "-fPIC", "others.c", "-o", "others.so"], cwd=folder)
    command = [environment / "bin/chunkwise", "eval", "sum(x)", "x=first/theirs.h5/x"]
    assert "66" in run(command, cwd=folder, env={"LD_PRELOAD": str(folder / "others.so")}).stdout


def check_wheel(wheel, python, folder):
    """Return an environment of that Python, in which the wheel has been seen to work."""
    folder.mkdir()
    environment = install(python, folder, wheel)
    check_libraries(environment)
    check_the_readmes_example(environment / "bin", folder)
    return environment


def check_on_an_old_system(environment, toolchain, folder):
    """Use the glibc of RHEL 8, and the oldest C++ runtime that the tag allows."""
    glibc = toolchain / "x86_64-conda-linux-gnu/sysroot/lib64"
    runtime = toolchain.with_name("old-runtime") / "lib"
    loader = [glibc / "ld-2.28.so", "--library-path", f"{glibc}:{runtime}"]
    # This Python would prefer the runtime of its own environment.
    old = {"LD_PRELOAD": f"{runtime}/libgcc_s.so.1 {runtime}/libstdc++.so.6"}
    printed = run([*loader, environment / "bin/python", "-c", ON_AN_OLD_SYSTEM], env=old).stdout
    assert printed.startswith("glibc 2.28") and "libmvec-2.28" in printed
    assert set(re.findall(r"libstdc\+\+\S*", printed)) == {"libstdc++.so.6.0.24"}
    (command,) = environment.glob("lib/*/site-packages/chunkwise/bin/chunkwise")
    assert "float32" in run([*loader, command, "info", "wind.zarr"], cwd=folder).stdout


# One test, so that no second worker packs the wheels again.
def test_wheels_of_the_ordinary_build(roomy_path):
    has_later_pythons = shutil.which("micromamba")
    options = ["--stable-module", stable_module()] if has_later_pythons else []
    run([sys.executable, ROOT / "tools/wheel/make_wheel.py", BUILD, roomy_path / "dist", *options])

    (wheel,) = roomy_path.glob("dist/*-cp311-cp311-manylinux*")
    check_files(wheel, ["curl", "llvm-toolchain-19"])
    environment = check_wheel(wheel, sys.executable, roomy_path / OLDEST)
    check_extras(environment / "bin/python")
    check_beside_others(environment, roomy_path)

    newest = conda_python(NEWEST)  # Without micromamba, this skips the rest.
    (wheel,) = roomy_path.glob("dist/*-cp312-abi3-manylinux*")
    python = check_wheel(wheel, newest, roomy_path / NEWEST) / "bin/python"
    xarray = re.search(r"xarray==\S+", (ROOT / "tools/requirements/newest.txt").read_text())[0]
    run([newest, "-m", "pip", "--python", python, "install", "--no-compile", xarray])
    run([python, "-c", WITH_XARRAY])


@pytest.mark.large
def test_the_manylinux_wheels(roomy_path):
    pythons = {OLDEST: "cp311-cp311", "3.12": "cp312-abi3", NEWEST: "cp312-abi3"}
    programs = {version: conda_python(version) for version in pythons}
    work = BUILD / "manylinux"
    run([sys.executable, ROOT / "tools/wheel/manylinux.py", work, roomy_path], timeout=HOUR)
    for version, tags in pythons.items():
        (wheel,) = roomy_path.glob(f"*-{tags}-manylinux_2_28_x86_64.whl")
        check_files(wheel, ["curl", "llvmdev", "openssl"])
        environment = check_wheel(wheel, programs[version], roomy_path / version)
        check_on_an_old_system(environment, work / "toolchain", roomy_path / version)
        for library in environment.glob("lib/*/site-packages/chunkwise*/**/*.so*"):
            assert bytes(work) not in library.read_bytes(), library
        if version == OLDEST:
            check_beside_others(environment, roomy_path)


@pytest.mark.large
@pytest.mark.parametrize("version", [OLDEST, NEWEST])
def test_pip_installs_the_last_commit_from_source(version, roomy_path):
    python = sys.executable if version == OLDEST else conda_python(version)
    environment = install(python, roomy_path, f"git+{ROOT.as_uri()}")
    check_the_readmes_example(environment / "bin", roomy_path)
