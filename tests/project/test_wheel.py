"""Packs the build as `./dev wheel` does, and uses the wheel in a new virtual environment."""

import re
import shutil
import site
import sys
import zipfile
from pathlib import Path

import numpy as np
import zarr
from PIL import Image

from support import BUILD, ROOT
from support.programs import run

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


def check_files(wheel):
    assert wheel.stat().st_size < 80e6
    assert "manylinux" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        assert {"chunkwise/py.typed", "chunkwise/_core.pyi"} <= set(archive.namelist())
        texts = {Path(n).name: archive.read(n) for n in archive.namelist() if "/licenses/" in n}
    for name in ("LICENSE", "blosc2.txt", "curl.txt", "hdf5.txt", "llvm-toolchain-19.txt"):
        assert b"Copyright" in texts[name]
    assert {"Apache-2.0", "LGPL-3"} <= texts.keys()


def check_has_no_jbig(environment):
    """Debian's libtiff links JBIG-KIT, which is under the GPL."""
    (library,) = environment.glob("lib/*/site-packages/chunkwise.libs/libjbig*")
    assert b"jbg_dec_in" in library.read_bytes() and b"arith_encode" not in library.read_bytes()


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


# One test, so that no second worker packs the wheel again.
def test_the_wheel(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run([sys.executable, ROOT / "tools/wheel/make_wheel.py", BUILD, tmp_path / "dist"])
    (wheel,) = (tmp_path / "dist").iterdir()
    check_files(wheel)

    environment = tmp_path / "a new environment"
    python = environment / "bin/python"
    run([sys.executable, "-m", "venv", "--without-pip", environment])
    run([sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", wheel])
    check_libraries(environment)
    check_has_no_jbig(environment)
    check_the_readmes_example(environment / "bin", tmp_path)
    check_extras(python)

    others = ["numba", "h5py", "netCDF4", "blosc2"]
    with_others = {"PYTHONPATH": site.getsitepackages()[0]}
    for name, order in (("first", ["chunkwise", *others]), ("last", [*others, "chunkwise"])):
        (tmp_path / name).mkdir()
        run([python, "-c", BESIDE_OTHERS, *order], cwd=tmp_path / name, env=with_others)
    shutil.rmtree(environment)
