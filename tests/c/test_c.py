"""The C interface, from C and from Fortran."""

import re

import numpy as np
import xarray as xr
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


def manual_examples():
    """Each begins with a comment that names its file."""
    blocks = re.findall(
        r"```(?:c|fortran)\n(.*?)```", (ROOT / "docs" / "c.md").read_text(), re.DOTALL
    )
    return {block.split()[1]: block for block in blocks}


def run_example(name, ranks, folder):
    (folder / name).write_text(manual_examples()[name])
    return compile_and_run(folder / name, ranks, folder)


def test_each_example_of_the_manual_has_a_test_below():
    assert list(manual_examples()) == [
        "wind.c",
        "simulation.c",
        "simulation.f90",
        "diagnostics.f90",
    ]


def test_the_manual_computes_on_arrays_in_c(tmp_path):
    for name, value in (("u", 3.0), ("v", 4.0)):
        zarr.create_array(tmp_path / "era.zarr", name=name, data=np.full((2, 3), value))
    assert float(run_example("wind.c", 1, tmp_path)) == 5
    assert (zarr.open_array(tmp_path / "wind.zarr")[...] == 5).all()


def test_the_manual_restarts_a_simulation_in_c(tmp_path):
    run_example("simulation.c", 2, tmp_path)
    run_mpi(3, [tmp_path / "a.out", 32], cwd=tmp_path)
    series = xr.open_zarr(tmp_path / "sim.zarr/series", chunks=None)
    assert series["total"].to_series().to_dict() == {step: step * 32 * 48 for step in range(1, 33)}
    assert series["step_u"].values.tolist() == [5, 10, 15, 20, 25, 30]
    assert (series["u"] == series["step_u"]).all()


def test_the_manual_writes_a_simulation_in_fortran(tmp_path):
    run_example("simulation.f90", 2, tmp_path)
    series = zarr.open_array(tmp_path / "sim.zarr/series/u")[...]
    assert series.shape == (20, 32, 48)
    assert (series == np.arange(1, 21)[:, None, None]).all()


def test_the_manual_goes_on_from_a_restart_file_of_its_own_in_fortran(tmp_path):
    run_example("diagnostics.f90", 1, tmp_path)
    run([tmp_path / "a.out"], cwd=tmp_path)
    for key, steps in (("series", np.arange(1, 451)), ("aside/1/series", np.arange(201, 251))):
        series = xr.open_zarr(tmp_path / "diagnostics.zarr" / key, chunks=None)
        np.testing.assert_array_equal(series["step"], steps)
        np.testing.assert_allclose(series["mean"], 280 + steps / 100)
        assert series["mean"].encoding["dtype"] == np.int16
