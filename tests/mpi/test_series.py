"""The series of a run as simulations write it: small steps, several rhythms, packing, restarts."""

import os
import random
import shutil
import sys
import warnings

import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from chunkwise.mpi import Checkpoint, Run, Team
from support import ROOT, run_python
from support.peers import open_tensorstore
from support.programs import run as run_program

FROZEN = ROOT / "tests" / "data" / "run"
#: Small steps are gathered, unless they are given a partition.
BOTH_WAYS = pytest.mark.parametrize("layout", [{}, {"chunk_shape": 2}], ids=["gathered", "chunked"])
PACKING = {"scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -32768}


@pytest.fixture
def team():
    with Team() as team:
        yield team


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sim.zarr"


@pytest.fixture
def line(team):
    return team.distribute(3, "block")


@pytest.fixture
def open_run(team, line, path):
    def open_run(names="u", **options):
        run = Run(team, path)
        for name in names.split():
            run.define(name, line, dims="x", **options)
        return run

    return open_run


def values(step):
    return np.arange(3.0) + step


def stacked(steps):
    return np.stack([values(step) for step in steps])


def series(path):
    return xr.open_zarr(path / "series", chunks=None)


def steps_of(array):
    return array[array.dims[0]].values.tolist()


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_ten_thousand_steps_of_ten_scalars_make_few_files(team, path):
    names = [f"d{i}" for i in range(10)]
    with Run(team, path) as run:
        for name in names:
            run.define(name, team.distribute((), ()))
        for step in range(10_000):
            run.timestep(step, {name: step + i / 16 for i, name in enumerate(names)}, time=step / 2)
    assert len(list(path.rglob("*"))) < 200
    stored = series(path)
    assert_equal(stored["time"].values, np.arange(10_000) / 2)
    for i, name in enumerate(names):
        assert_equal(stored[name].values, np.arange(10_000) + i / 16)
    assert_equal(open_tensorstore(path / "series/d0").read().result(), np.arange(10_000.0))


@pytest.mark.parametrize(("length", "rows"), [(4096, 8), (4097, 1)])
def test_steps_on_either_side_of_the_largest_that_is_gathered(team, path, length, rows):
    """The second job goes on amid a chunk, and writes more than may wait in memory."""
    count = 600 if rows > 1 else 20
    for first, end in ((0, 13), (11, count)):
        with Run(team, path) as run:
            run.define("u", team.distribute(length, "block"))
            run.restart({}, step=max(first - 1, 0))
            for step in range(first, end):
                run.timestep(step, {"u": np.arange(length) + step})
    stored = zarr.open_array(path / "series/u")
    assert (stored.shards or stored.chunks)[0] == rows
    assert_equal(stored[...], np.arange(length) + np.arange(count)[:, None])
    assert_equal(series(path / "aside/1")["u"].values, stored[11:13])


@pytest.mark.parametrize("call", ["run.wait()", "run.checkpoint(49, {})", "run.close()"])
def test_what_was_written_before_a_call_returned_outlasts_a_kill(open_run, path, call):
    code = f"""
import os, sys, numpy as np
from chunkwise.mpi import Run, Team
team = Team()
run = Run(team, sys.argv[1])
run.define("u", team.distribute(3, "block"), dims="x")
for step in range(50):
    run.timestep(step, {{"u": np.arange(3.0) + step}})
{call}
os._exit(0)
"""
    run_program([sys.executable, "-c", code, path])
    with open_run() as run:
        run.restart({}, step=49)
        run.timestep(50, {"u": values(50)})
    assert_equal(series(path)["u"].values, stacked(range(51)))


def test_the_child_of_a_fork_does_not_save_its_parents_steps(path):
    code = """
import os, sys
from chunkwise.mpi import Run, Team
with Team() as team:
    run = Run(team, sys.argv[1])
    run.define("e", team.distribute((), ()))
    for step in range(3):
        run.timestep(step, {"e": 1.0})
    gate, opener = os.pipe()
    if os.fork() == 0:
        os.read(gate, 1)
        del run
        os._exit(0)
    run.timestep(3, {"e": 1.0})
    run.close()
    os.write(opener, b"x")
    os.wait()
"""
    run_python(code, path)
    assert steps_of(series(path)["e"]) == [0, 1, 2, 3]


def test_steps_that_cannot_be_saved_stop_a_checkpoint_and_wait_for_the_next(open_run, path):
    with open_run() as run:
        run.timestep(0, {"u": values(0)})
        run.checkpoint(0, {"u": values(0)})
        for step in (1, 2, 3):
            run.timestep(step, {"u": values(step)})
        obstacle = path / "series/step/chunkwise.json"
        obstacle.unlink()
        obstacle.mkdir()
        with pytest.raises(IsADirectoryError, match="time steps were not saved"):
            run.checkpoint(3, {"u": values(3)})
        obstacle.rmdir()
        assert sorted(os.listdir(path / "checkpoints")) == ["0", "zarr.json"]
        run.checkpoint(3, {"u": values(3)})
        assert_equal(series(path)["u"].values, stacked(range(4)))


@BOTH_WAYS
def test_arrays_with_the_same_steps_share_an_axis(open_run, path, layout):
    with open_run("e u v late", **layout) as run:
        for step in range(7):
            run.timestep(step, {"e": values(step)}, time=step)
            if step % 3 == 0:
                run.timestep(step, {"u": values(step), "v": values(1)})
            if step == 4:
                run.wait()
                cw.open(path / "series/time", mode="r+").attrs["units"] = "days since 2000-01-01"
            if step > 4:
                run.timestep(step, {"late": values(step)}, time=step)
        u = np.zeros(3)
        assert run.read_timestep(3, {"u": u}) == 3
        assert_equal(u, values(3))
        with pytest.raises(KeyError, match="no array 'u' at step 4"):
            run.read_timestep(4, {"u": u})
    for stored in (series(path), xr.open_dataset(path / "series", engine="chunkwise")):
        axes = {name: array.dims[0] for name, array in stored.items()}
        assert axes == {"e": "step", "u": "step_u", "v": "step_u", "late": "step_late"}
        assert_equal((stored["u"] * stored["v"]).values, stacked([0, 3, 6]) * values(1))
        assert stored["u"]["time_u"].dt.day.values.tolist() == [1, 4, 7]
        assert_equal(stored["late"].sel(step_late=6).values, values(6))


def saved_axes(team, path):
    """`distribute` lets the work in the background end, and saves nothing."""
    team.distribute((), ())
    return {name: (array.dims[0], len(array)) for name, array in series(path).items()}


def test_a_call_for_each_array_does_not_part_their_axis(open_run, team, path):
    with open_run("u v", chunk_shape=2) as run:
        run.timestep(0, {"u": values(0), "v": values(0)})
        for step in (1, 2, 3):
            run.timestep(step, {"u": values(step)})
            assert saved_axes(team, path) == dict.fromkeys("uv", ("step", step))
            run.timestep(step, {"v": values(step)})
            assert saved_axes(team, path) == dict.fromkeys("uv", ("step", step + 1))


def test_steps_are_saved_while_one_array_after_another_ends(open_run, team, path):
    names = "abcdefgh"
    with open_run(" ".join(names), chunk_shape=2) as run:
        for step in range(len(names)):
            run.timestep(step, dict.fromkeys(names[step:], values(step)))
            assert saved_axes(team, path)["h"][1] >= step - 1


def test_many_new_arrays_and_attributes_do_not_each_take_a_save(open_run, team, path):
    """Each save rewrites the list of all arrays, so the time would grow with their square."""
    names, listings = [f"d{i}" for i in range(40)], set()
    with Run(team, path) as run:
        for name in names:
            run.define(name, team.distribute((), ()))
            run.timestep(0, {name: 1.0})
            listings.add((path / "series/zarr.json").read_text())
    with Run(team, path) as run:
        run.restart({}, step=0)
        for name in names:
            run.define(name, team.distribute((), ()), attrs={"units": "K"})
            listings.add((path / "series/zarr.json").read_text())
    assert len(listings) < 20
    assert [array.attrs["units"] for array in series(path).values()] == ["K"] * len(names)


def test_an_axis_avoids_the_names_of_arrays(open_run, line, path):
    with open_run("u time_u") as run:
        run.timestep(0, {"u": values(0), "time_u": values(5)})
        run.timestep(1, {"time_u": values(6)})
        run.wait()
        run.define("step_u_", line)
        with pytest.raises(ValueError, match="step_u_ is there already, and labels steps"):
            run.timestep(2, {"step_u_": values(0)})
        run.define("w", line, dims="time_u_")
        with pytest.raises(ValueError, match="the dimension 'time_u_', which labels steps"):
            run.timestep(2, {"w": values(0)})
    assert series(path)["u"].dims[0] == "step_u_"
    assert_equal(series(path)["time_u"].values, stacked([5, 6]))


def test_a_second_call_for_a_step_adds_only_other_arrays_at_the_same_time(open_run, path):
    with open_run("u v") as run:
        run.timestep(0, {"u": values(0)}, time=1)
        with pytest.raises(ValueError, match="steps must increase"):
            run.timestep(0, {"u": values(9), "v": values(9)})
        with pytest.raises(ValueError, match="has the time 1 already, and this call gives 2"):
            run.timestep(0, {"v": values(9)}, time=2)
    assert list(cw.open(path / "series")) == ["step", "time", "u"]


def assert_holds(folder, written):
    """`written` has, for each step, the seed of each array's values."""
    stored = series(folder)
    assert stored["step"].values.tolist() == list(written)
    assert set(stored.data_vars) == {name for seeds in written.values() for name in seeds}
    assert set(cw.open(folder / "series")) == set(stored.variables)
    for name, array in stored.items():
        own = [step for step, seeds in written.items() if name in seeds]
        assert steps_of(array) == own
        assert array["time" + array.dims[0][4:]].values.tolist() == [step / 2 for step in own]
        assert (array.dims[0] == "step") == (len(own) == len(written))
        assert_equal(array.values, stacked(written[step][name] for step in own))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.filterwarnings("ignore:.*starts anew")
def test_random_jobs_leave_what_a_dictionary_would(open_run, line, path, seed):
    rng, written, asides = random.Random(seed), {}, 0
    for _ in range(4):
        with open_run("a b c") as run:
            run.define("big", line, dims="x", chunk_shape=2)
            step = rng.randint(0, max(written, default=0) + 1)
            assert run.restart({}, step=step) == Checkpoint(step, {})
            if lost := {later: written.pop(later) for later in list(written) if later > step}:
                asides += 1
                assert_holds(path / f"aside/{asides}", lost)
            chances = {name: rng.choice([0, 0.5, 1, 1]) for name in ("a", "b", "c", "big")}
            for _ in range(rng.randint(1, 6)):
                step += rng.randint(1, 3)
                seeds = {name: rng.random() for name in chances if rng.random() < chances[name]}
                fields = {name: values(seed) for name, seed in seeds.items()}
                if len(fields) > 1 and rng.random() < 0.3:
                    run.timestep(step, dict([fields.popitem()]))
                    run.wait()
                run.timestep(step, fields, time=step / 2)
                written[step] = seeds
        assert_holds(path, written)


def test_a_restart_without_fields_puts_later_checkpoints_aside_and_does_not_warn(open_run, path):
    with open_run() as run:
        for step in range(5):
            run.timestep(step, {"u": values(step)})
            if step % 2:
                run.checkpoint(step, {"u": values(step)})
    with open_run() as run, warnings.catch_warnings(action="error"):
        run.restart({}, step=2)
    assert steps_of(series(path)["u"]) == [0, 1, 2]
    assert steps_of(series(path / "aside/1")["u"]) == [3, 4]
    assert sorted(os.listdir(path / "checkpoints")) == ["1", "zarr.json"]
    assert_equal(zarr.open_array(path / "aside/1/checkpoints/3/u")[...], values(3))


@pytest.mark.parametrize("defines_first", [True, False])
def test_a_later_job_adds_attributes_without_a_step(open_run, line, path, defines_first):
    with open_run(attrs={"units": "C", "note": "kept"}) as run:
        run.timestep(0, {"u": values(0)})
    attrs = {"units": "K", "valid_max": np.inf}
    with open_run("u" * defines_first, attrs=attrs) as run:
        run.restart({}, step=0)
        if not defines_first:
            run.define("u", line, attrs=attrs)
    assert series(path)["u"].attrs["units"] == "K"
    stored = cw.open(path / "series/u").attrs
    assert (stored["note"], stored["valid_max"]) == ("kept", np.inf)


@BOTH_WAYS
@pytest.mark.parametrize("held", ["f4", "f8"])
def test_floats_are_packed_as_xarray_packs_them(open_run, path, layout, held):
    u = np.array([273.156, np.nan, 12.3449], held)
    with open_run(dtype="int16", attrs=PACKING | {"units": "K"}, **layout) as run:
        run.timestep(0, {"u": u})
        run.checkpoint(0, {"u": u})
        back = np.zeros(3, held)
        run.read_timestep(0, {"u": back})
        np.testing.assert_allclose(back, u, atol=0.0051)
    variable = xr.Variable("x", u.astype("f8"), encoding=PACKING | {"dtype": "int16"})
    expected = xr.conventions.encode_cf_variable(variable).values
    assert_equal(zarr.open_array(path / "series/u")[0], expected)
    np.testing.assert_allclose(series(path)["u"].values[0], u, atol=0.0051)
    exact = xr.open_zarr(path / "checkpoints/0", chunks=None)["u"]
    assert_equal(exact.values, u)
    assert exact.attrs == {"units": "K"}


@BOTH_WAYS
@pytest.mark.parametrize(
    ("dtype", "attrs", "value", "kind", "words"),
    [
        ("i2", PACKING, 601, OverflowError, "does not fit int16"),
        ("i2", PACKING, -np.inf, OverflowError, "does not fit int16"),
        ("i2", PACKING, -54.53, OverflowError, "marks missing values"),
        ("i8", {"scale_factor": 1}, 2.0**63, OverflowError, "does not fit int64"),
        ("u1", {"add_offset": 0}, -0.6, OverflowError, "does not fit uint8"),
        ("i2", {"scale_factor": 1}, np.nan, ValueError, "without the attribute _FillValue"),
    ],
)
def test_a_value_that_cannot_be_packed_is_refused(
    open_run, path, layout, dtype, attrs, value, kind, words
):
    with open_run(dtype=dtype, attrs=attrs, **layout) as run:
        run.timestep(0, {"u": values(0)})
        with pytest.raises(kind, match=f"series/u: .*{words}"):
            run.timestep(1, {"u": np.array([0, value, 0], float)})
            run.wait()
        run.timestep(1, {"u": values(1)})
    np.testing.assert_allclose(series(path)["u"].values, stacked([0, 1]), atol=0.005)


def test_a_single_array_is_packed_too_and_may_be_unsigned(team, line, path):
    attrs = {"scale_factor": -0.5, "_Unsigned": "true"}
    team.write(path, np.float16([0, -1.25, -127.5]), line, dtype="i1", attrs=attrs)
    assert zarr.open_array(path)[...].tolist() == [0, 2, -1]
    assert cw.open(path).tolist() == [0, -1, -127.5]


@pytest.mark.parametrize("scale", [0, "small", np.nan])
def test_a_scale_that_is_of_no_use_is_refused(open_run, scale):
    run = open_run(dtype="i2", attrs={"scale_factor": scale})
    with run, pytest.raises(ValueError, match="scale_factor (cannot|must) be"):
        run.timestep(0, {"u": values(0)})


def test_a_later_job_cannot_pack_in_another_way(open_run, path):
    with open_run(dtype="i2", attrs=PACKING) as run:
        run.timestep(0, {"u": values(0)})
    with open_run(dtype="i2", attrs=PACKING | {"scale_factor": 0.1}) as run:
        run.restart({}, step=0)
        with pytest.raises(ValueError, match="would change its earlier steps"):
            run.timestep(1, {"u": values(1)})
    np.testing.assert_allclose(series(path)["u"].values, stacked([0]), atol=0.005)


@pytest.mark.parametrize("attrs", [{"scale_factor": 2}, {"add_offset": 1}])
def test_a_later_job_cannot_give_plain_values_a_scale(open_run, path, attrs):
    with open_run() as run:
        run.timestep(0, {"u": values(0)})
    with open_run(attrs=attrs) as run:
        run.restart({}, step=0)
        with pytest.raises(ValueError, match="would change its earlier steps"):
            run.timestep(1, {"u": values(1)})
    with open_run(attrs={"missing_value": 3.0}) as run:
        run.restart({}, step=0)
        run.timestep(1, {"u": values(1)})
    assert_equal(series(path)["u"].values, np.array([[0, 1, 2], [1, 2, np.nan]]))


@BOTH_WAYS
def test_rounding_leaves_the_steps_of_an_earlier_job_alone(open_run, path, layout):
    u = np.array([np.pi, -1e-9, np.nan])
    for step, bits in enumerate([None, 4]):
        with open_run(keep_bits=bits, **layout) as run:
            run.restart({}, step=0)
            run.timestep(step, {"u": u})
    assert_equal(series(path)["u"].values, np.stack([u, cw.asarray(u, keep_bits=4)]))
    assert series(path)["u"].values[1, 0] == 3.125


def test_a_run_of_version_1_gains_an_array_and_its_last_step_opens_aside(team, path):
    shutil.copytree(FROZEN / "version-1", path)
    u = np.zeros((3, 4))
    with Run(team, path) as run:
        run.define("u", team.distribute((3, 4), ("block", None)), dtype="f4")
        run.define("e", team.distribute((), ()))
        run.restart({"u": u})
        run.timestep(11, {"e": 7})
        run.timestep(12, {"e": 8, "u": u})
    stored = series(path)
    assert (steps_of(stored["u"]), steps_of(stored["e"])) == ([0, 10, 12], [11, 12])
    assert_equal(stored["u"].values[:2], series(FROZEN / "version-1")["u"].values[:2])
    assert series(path / "aside/1").equals(series(FROZEN / "version-1").isel(step=[2]))


def test_a_run_of_version_2_restarts_and_grows(open_run, line, path):
    shutil.copytree(FROZEN / "version-2", path)
    u = np.zeros(3)
    with open_run("e u") as run:
        run.define("packed", line, dtype="i2", attrs={"scale_factor": 0.5})
        assert run.restart({"u": u}) == Checkpoint(2, {"dt": 0.5})
        assert_equal(u, values(2))
        run.timestep(5, {name: values(5) for name in ("e", "u", "packed")}, time=2.5)
    written = {0: "e u", 1: "e packed", 2: "e u packed", 5: "e u packed"}
    assert_holds(
        path, {step: dict.fromkeys(names.split(), step) for step, names in written.items()}
    )
    assert_holds(path / "aside/1", {3: {"e": 3, "packed": 3}})
