"""Separate projects build against the installed package, which has been moved after installing."""

import shlex
import shutil

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support import BUILD, ROOT
from support.programs import run

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(separate CXX Fortran)
find_package(chunkwise 0.1 REQUIRED)
add_executable(wind wind.cpp)
target_link_libraries(wind PRIVATE chunkwise::chunkwise)
add_executable(element element.f90 ${chunkwise_FORTRAN_SOURCE})
target_link_libraries(element PRIVATE chunkwise::c)
"""

FORTRAN = """
program element
  use chunkwise
  type(c_ptr) :: u
  real(c_double), target :: values(6, 9)
  if (chunkwise_open(chunkwise_text("era.zarr/u"), array=u) /= chunkwise_ok) error stop
  if (chunkwise_evaluate(u, chunkwise_view(values)) /= chunkwise_ok) error stop
  print *, values(2, 3)
end program
"""

CPP = """
#include <chunkwise/config.hpp>
#include <cstdio>
int main() { std::puts(std::string(chunkwise::version()).c_str()); }
"""

C = """
#include <chunkwise/chunkwise.h>
#include <stdio.h>
int main(void) {
  chunkwise_array* array;
  if (chunkwise_open("absent.zarr", NULL, &array) != CHUNKWISE_OK) puts(chunkwise_message());
}
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run(["cmake", "--install", BUILD, "--prefix", folder / "first"])
    yield (folder / "first").rename(folder / "moved here")
    shutil.rmtree(folder)


def test_a_cmake_project(prefix, tmp_path):
    u, v = np.random.default_rng(0).normal(size=(2, 6, 9))
    era = zarr.create_group(tmp_path / "era.zarr")
    era["u"], era["v"] = u, v
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(ROOT / "examples/wind.cpp", tmp_path)
    (tmp_path / "element.f90").write_text(FORTRAN)
    run(["cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"], cwd=tmp_path)
    run(["cmake", "--build", "build"], cwd=tmp_path)

    expected = np.sqrt(u * u + v * v)
    printed = run([tmp_path / "build/wind"], cwd=tmp_path).stdout
    assert float(printed) == pytest.approx(expected.max(), rel=1e-5)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "wind.zarr")[...], expected)
    assert float(run([tmp_path / "build/element"], cwd=tmp_path).stdout) == pytest.approx(u[1, 2])
    assert (
        str(BUILD) not in run(["ldd", tmp_path / "build/wind", tmp_path / "build/element"]).stdout
    )


@pytest.mark.parametrize(
    ("package", "compiler", "source", "expected"),
    [
        ("chunkwise", "c++ -std=c++20 -x c++", CPP, cw.__version__),
        ("chunkwise-c", "cc -x c", C, "absent.zarr"),
    ],
    ids=["c++", "c"],
)
def test_pkg_config(prefix, tmp_path, package, compiler, source, expected):
    (folder,) = prefix.rglob("pkgconfig")
    flags = run(["pkg-config", "--cflags", "--libs", package], env={"PKG_CONFIG_PATH": str(folder)})
    (tmp_path / "source").write_text(source)
    run([*compiler.split(), "source", *shlex.split(flags.stdout)], cwd=tmp_path)
    assert expected in run([tmp_path / "a.out"], env={"LD_LIBRARY_PATH": str(folder.parent)}).stdout


def test_the_command_and_all_headers_are_installed(prefix):
    assert run([prefix / "bin/chunkwise", "eval", "6 * 7"]).stdout == "42\n"
    installed = {path.name for path in (prefix / "include/chunkwise").iterdir()}
    assert installed > {path.name for path in (ROOT / "include/chunkwise").iterdir()}
