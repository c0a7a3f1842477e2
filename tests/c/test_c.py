"""The C interface, from C and from Fortran."""

import re

import numpy as np
import pytest
import zarr

from support import BUILD, ROOT
from support.mpi import run_mpi
from support.programs import run

HEADER = ROOT / "include" / "chunkwise" / "chunkwise.h"
MODULE = ROOT / "c" / "chunkwise.f90"
COMPILERS = {
    ".c": ["mpicc", "-std=c99", "-Wall", "-Wextra", "-pedantic", f"-I{ROOT / 'include'}"],
    ".f90": ["mpifort", "-std=f2018", "-Wall", MODULE],
}


def compile_and_run(source, ranks, folder):
    library = [f"-L{BUILD / 'c'}", f"-Wl,-rpath,{BUILD / 'c'}", "-lchunkwise_c"]
    run([*COMPILERS[source.suffix], "-O2", "-Werror", source, *library, "-o", "a.out"], cwd=folder)
    return run_mpi(ranks, [folder / "a.out"], cwd=folder)


def test_a_program_in_c(tmp_path):
    u = np.arange(60.0).reshape(6, 10)
    zarr.create_array(tmp_path / "u.zarr", data=u)
    zarr.create_array(tmp_path / "v.zarr", data=np.ones((6, 10)), attributes={"scale_factor": 9})
    compile_and_run(ROOT / "tests" / "c" / "program.c", 3, tmp_path)

    total, wrapped, once = (zarr.open(tmp_path / f"{n}.zarr") for n in ("sum", "wrapped", "once"))
    np.testing.assert_array_equal(total[...], u + 2, strict=True)
    assert total.metadata.dimension_names == ("y", "x")
    np.testing.assert_array_equal(wrapped[...], (u + 2).astype("int32"), strict=True)
    assert wrapped.attrs["units"] == "K"
    np.testing.assert_array_equal(once[...], u + 200)
    series = zarr.open_group(tmp_path / "run.zarr")["series"]
    np.testing.assert_array_equal(series["t"][...], [u, u + 100, u + 200])
    assert series["time"][...].tolist() == [0, 0.5, 1]
    assert not (tmp_path / "x.zarr").exists()


def test_a_team_that_is_never_closed_saves_its_last_step(tmp_path):
    assert "not saved" not in compile_and_run(ROOT / "tests" / "c" / "unclosed.c", 2, tmp_path)
    assert zarr.open_group(tmp_path / "run.zarr")["series/u"][...].tolist() == [[1, 2, 1, 2]]


def test_a_program_in_fortran(tmp_path):
    compile_and_run(ROOT / "tests" / "c" / "program.f90", 2, tmp_path)
    series = zarr.open_group(tmp_path / "run.zarr")["series"]
    i, j = np.ogrid[1:5, 1:10]
    np.testing.assert_array_equal(series["u"][...], [10 * i + j])
    assert (series["step"][0], series["time"][0]) == (7, 0.25)
    waves = zarr.open_array(tmp_path / "waves.zarr")[...]
    np.testing.assert_array_equal(waves, np.array([1 + 2j, 3 - 4j], "complex64"), strict=True)


def test_the_module_has_each_function_with_the_same_arguments():
    def arguments(pattern, text):
        found = re.findall(pattern, text.replace("&\n", ""))
        return {name: re.findall(r"(\w+)\s*(?:,|$)", listed) for name, listed in found}

    in_c = arguments(r"\n\w[\w* ]* (chunkwise_\w+)\((?:void|([^)]*))\)", HEADER.read_text())
    in_fortran = arguments(
        r"(?:function|subroutine) (chunkwise_\w+)\(([^)]*)\)", MODULE.read_text()
    )
    del in_fortran["chunkwise_text"]
    assert in_fortran == in_c
    assert "chunkwise_run_restart" in in_c


@pytest.mark.parametrize(("language", "suffix"), [("c", ".c"), ("fortran", ".f90")])
def test_the_examples_of_the_manual(language, suffix, tmp_path):
    page = (ROOT / "docs" / "c.md").read_text()
    source = tmp_path / f"example{suffix}"
    source.write_text(re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1])
    for name, value in (("u", 3.0), ("v", 4.0)):
        zarr.create_array(tmp_path / "era.zarr", name=name, data=np.full((2, 3), value))
    if language == "c":
        assert float(compile_and_run(source, 1, tmp_path)) == 5
        assert (zarr.open_array(tmp_path / "wind.zarr")[...] == 5).all()
    else:
        compile_and_run(source, 2, tmp_path)
        series = zarr.open_array(tmp_path / "sim.zarr/series/u")[...]
        assert series.shape == (20, 32, 48)
        assert (series == np.arange(1, 21)[:, None, None]).all()
