"""Teams and runs in one process, without MPI."""

import os
import re
import shutil
from pathlib import Path

import google_crc32c
import numpy as np
import pytest
import tensorstore
import xarray as xr
import zarr

import chunkwise as cw
from chunkwise.mpi import Checkpoint, Run, Team
from support import ROOT, run_python
from support.spreading import LAYOUTS, SHAPE, assert_filled, blank, field

FROZEN = ROOT / "tests" / "data" / "run" / "version-1"


@pytest.fixture
def team():
    with Team() as team:
        yield team


@pytest.fixture
def part(team):
    return LAYOUTS["slabs"](team)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sim.zarr"


@pytest.fixture
def open_run(team, part, path):
    def open_run(keep=None, **options):
        run = Run(team, path, keep=keep)
        run.define("u", part, **{"chunk_shape": (7, 10, 17)} | options)
        return run

    return open_run


@pytest.fixture
def saved(open_run):
    """Steps 0 to 6, with checkpoints of 1, 3 and 5."""
    with open_run() as run:
        for step in range(7):
            run.timestep(step, {"u": field(step)}, time=step / 4)
            if step % 2:
                run.checkpoint(step, {"u": field(step)}, attrs={"at": step})


def assert_equal(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def series(path):
    return xr.open_zarr(path / "series", chunks=None)


def checkpoints(path):
    return sorted(int(folder.name) for folder in path.glob("checkpoints/[0-9]*"))


def files(path):
    return {file.relative_to(path): file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_a_single_process_imports_no_mpi_and_need_not_close(path):
    code = """
import sys, numpy as np
from chunkwise.mpi import Run, Team
team = Team()
run = Run(team, sys.argv[1])
run.define("u", team.distribute(3, "block"))
run.timestep(4, {"u": np.arange(3)})
assert team.comm is None and not team.is_server and "mpi4py" not in sys.modules
assert "libmpi" not in open("/proc/self/maps").read()
"""
    run_python(code, path)
    assert series(path)["u"].values.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("stored", ["i1", "u1", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("held", ["i1", "i8", "u8"])
def test_an_integer_is_stored_in_another_dtype_only_if_it_fits(team, path, held, stored):
    part = team.boxes((1,), [np.s_[:]])
    room, own = np.iinfo(stored), np.iinfo(held)
    for value in {room.min - 1, room.min, room.max, room.max + 1, own.min, own.max}:
        if not own.min <= value <= own.max:
            continue
        values = [np.array([value], held)]
        if room.min <= value <= room.max:
            team.write(path, values, part, dtype=stored, overwrite=True)
            assert zarr.open_array(path)[:].tolist() == [value]
        else:
            with pytest.raises(OverflowError, match=f"{value} does not fit {room.dtype}"):
                team.write(path, values, part, dtype=stored, overwrite=True)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u2", "i8", "f2", "f4", ">f8", "c8", "c16", "M8[s]", "m8[ms]", "S3", "U2"]
)
@pytest.mark.filterwarnings("ignore:.*does not have a Zarr V3 specification")
def test_each_dtype_comes_back(team, path, dtype):
    values = (np.arange(35).reshape(5, 7) % 4).astype(dtype)
    part = team.boxes((5, 7), [np.s_[:, :3], np.s_[:, 3:]])
    with Run(team, path) as run:
        run.define("u", part)
        run.timestep(0, {"u": [values[box] for box in part.boxes]})
        run.checkpoint(0, {"u": [values[box] for box in part.boxes]})
        expected = values.astype(values.dtype.newbyteorder("="))
        back = np.ones_like(expected)
        run.restart({"u": [back[box] for box in part.boxes]})
    assert_equal(back, expected)
    assert_equal(zarr.open_array(path / "series/u")[0], expected)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (1, 1, 1, 1, 2)])
def test_odd_shapes(team, path, shape):
    values = field(0, shape)
    part = team.distribute(shape, ["block"] * len(shape))
    team.write(path / "whole", values, part)
    assert_equal(zarr.open_array(path / "whole")[...], values)
    with Run(team, path / "run") as run:
        run.define("u", part)
        run.timestep(0, {"u": values})
        run.checkpoint(0, {"u": values})
        for read in (run.restart, lambda fields: run.read_timestep(0, fields)):
            back = np.zeros(shape)
            read({"u": back})
            assert_equal(back, values)
    assert_equal(series(path / "run")["u"].values, values[None])


BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
TRANSPOSED = [{"name": "transpose", "configuration": {"order": [2, 0, 1]}}, BYTES]
SHARDED = {"chunk_shape": [2, 5, 6], "codecs": [BYTES], "index_codecs": [BYTES]}


@pytest.mark.parametrize(
    "layout",
    [
        {"codec": "none"},
        {"codec": "gzip", "block_shape": (3, 3, 3)},
        {"favor": "size"},
        {"codec": TRANSPOSED},
        {"codec": TRANSPOSED, "chunk_shape": (7, 10, 17)},
        {
            "chunk_shape": (4, 10, 12),
            "codec": [
                {"name": "sharding_indexed", "configuration": SHARDED | {"index_location": "start"}}
            ],
        },
    ],
    ids=["none", "gzip", "favor", "transposed", "transposed-chunks", "index-first"],
)
def test_tensorstore_reads_each_layout(open_run, path, layout):
    values = field()
    values[:6] = 0  # Whole blocks of the fill value.
    with open_run(**{"chunk_shape": None} | layout) as run:
        run.timestep(0, {"u": values})
        run.checkpoint(0, {"u": values})
    for key, expected in (("series/u", values[None]), ("checkpoints/0/u", values)):
        spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path / key)}}
        assert_equal(tensorstore.open(spec).result().read().result(), expected)


def test_buffers_may_have_any_strides(team, part, path):
    views = [field()[::-1, :, ::-1], np.broadcast_to(field()[0], SHAPE), field(0, SHAPE[::-1]).T]
    for values in views:
        team.write(path, values, part, overwrite=True)
        back = np.zeros((13, 20, 17))
        team.read(path, back[::-1, ::2], part)
        assert_equal(back[::-1, ::2], values)
        assert not back[:, 1::2].any()


@pytest.mark.parametrize("name", ["a.npy", "a.nc", "a.b2nd", "a.zarr"])
def test_read_takes_any_stored_array(team, tmp_path, name):
    member = {"name": "u"} if name == "a.nc" else {}
    cw.wrap(field(dtype="f4")).save(tmp_path / name, **member)
    part = LAYOUTS["boxes"](team)
    local = blank(part)
    team.read(tmp_path.joinpath(name, *member.values()), local, part)
    assert_filled(local, field(dtype="f4").astype("f8"), part)


def test_write_replaces_only_arrays_and_only_when_told(team, part, path):
    team.write(path, field(1), part, dims=("z", "y", "x"), attrs={"units": "K"})
    stored = zarr.open_array(path)
    assert (stored.metadata.dimension_names, stored.attrs["units"]) == (("z", "y", "x"), "K")
    with pytest.raises(FileExistsError, match="overwrite"):
        team.write(path, field(2), part)
    assert_equal(stored[...], field(1))
    (path.parent / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError):
        team.write(path.parent, field(2), part, overwrite=True)
    assert sorted(os.listdir(path.parent)) == ["notes.txt", "sim.zarr"]


@pytest.mark.parametrize(
    "lossy", [{"dtype": "f2"}, {"keep_bits": 6}, {"codec": "zfp:precision=14"}], ids=str
)
def test_only_the_series_loses_values(open_run, lossy):
    u = np.zeros(SHAPE)
    with open_run(**lossy) as run:
        run.timestep(0, {"u": field()})
        run.checkpoint(0, {"u": field()})
        run.read_timestep(0, {"u": u})
        assert 0 < abs(u - field()).max() < 40
        run.restart({"u": u})
        assert_equal(u, field())


def test_a_checkpoint_and_the_series_hold_different_arrays(open_run, team, path):
    with open_run() as run:
        run.define("seed", team.distribute((), ()))
        run.timestep(0, {"u": field()})
        run.checkpoint(0, {"seed": np.uint64(2**64 - 1)})
        seed = np.zeros((), np.uint64)
        run.restart({"seed": seed})
        assert seed == 2**64 - 1
        with pytest.raises(KeyError, match="has no array 'u'"):
            run.restart({"u": field()})
    assert list(series(path)) == ["u"]


def test_attrs_and_times_come_back_exactly(open_run):
    attrs = {"dt": 0.1 + 0.2, "limit": np.inf, "note": "Zürich\n°C", "rng": {"state": 2**127 + 1}}
    with open_run() as run:
        for step, time in enumerate([None, 0.1 + 0.2, -np.inf, 5e-324]):
            run.timestep(step, {"u": field()}, time=time)
            assert run.read_timestep(step, {}) == time
        run.checkpoint(2**62, {}, attrs=attrs)
        assert run.restart({}) == Checkpoint(2**62, attrs)


def test_the_buffer_is_free_when_timestep_returns(open_run, path):
    u = np.empty(SHAPE)
    with open_run(codec="none") as run:
        for step in range(3):
            u[...] = field(step)
            run.timestep(step, {"u": u})
            u[...] = 0
        run.wait()
        assert_equal(series(path)["u"].values, np.stack([field(step) for step in range(3)]))


def test_only_the_newest_checkpoints_are_kept(open_run, path):
    with open_run(keep=2) as run:
        for step in (8, 9, 10, 100):
            run.checkpoint(step, {"u": field(step)})
    assert checkpoints(path) == [10, 100]
    assert os.listdir(path / ".work") == []


@pytest.mark.usefixtures("saved")
def test_rewind_then_append_leaves_no_old_steps(open_run, path):
    u = np.zeros(SHAPE)
    with open_run(chunk_shape=(13, 5, 17), codec="gzip") as run:
        assert run.restart({"u": u}, step=3) == Checkpoint(3, {"at": 3})
        assert_equal(u, field(3))
        assert sorted(os.listdir(path / "series/u/c")) == ["0", "1", "2", "3"]
        run.timestep(4, {"u": np.zeros(SHAPE)}, time=9)
        with pytest.raises(KeyError, match="no step 5"):
            run.read_timestep(5, {"u": u})
    assert series(path)["time"].values.tolist() == [0, 0.25, 0.5, 0.75, 9]
    assert_equal(series(path)["u"].values, np.stack([*map(field, range(4)), np.zeros(SHAPE)]))
    assert checkpoints(path) == [1, 3]
    assert_equal(zarr.open_array(path / "aside/1/checkpoints/5/u")[...], field(5))


def test_without_a_checkpoint_the_series_starts_anew(open_run, path):
    with open_run() as run:
        run.timestep(3, {"u": field(3)})
    with open_run(dtype="f4") as run:
        with pytest.warns(RuntimeWarning, match="no checkpoint.*now in .*aside/1/series"):
            assert run.restart({"u": field()}) is None
        assert series(path).sizes["step"] == 0
        run.timestep(0, {"u": field(0)})
    assert_equal(series(path)["u"].values, field(0, dtype="f4")[None])
    assert_equal(series(path / "aside/1")["u"].sel(step=3).values, field(3))


@pytest.mark.filterwarnings("ignore:.*starts anew")
def test_coordinates_and_attrs_that_the_user_adds_to_the_series_stay(open_run, team, path):
    def add(dim, length):
        line = team.distribute(length, [None])
        team.write(path / "series" / dim, np.arange(length) / 2, line, dims=dim, overwrite=True)

    for job in range(3):  # The second rewinds to nothing, and the third to a checkpoint.
        with open_run(dims=("z", "y", "x")) as run:
            run.restart({})
            if job == 0:
                add("z", 13)
            run.timestep(job, {"u": field(job)})
            if job == 0:
                add("y", 10)
                cw.open(path / "series", mode="r+").attrs["title"] = "heat"
                run.timestep(9, {"u": field()})
            else:
                run.checkpoint(job, {})
    stored = xr.open_zarr(path / "series", chunks=None, consolidated=True)
    assert stored.attrs["title"] == "heat"
    assert_equal(stored["u"].sel(z=1.5, y=0.5).values, np.stack([field(1)[3, 1], field(2)[3, 1]]))


def test_attrs_and_groups_that_the_user_adds_outlast_steps_and_restarts(open_run, path):
    with open_run() as run:
        run.timestep(0, {"u": field()}, time=1)
        run.checkpoint(0, {})
        cw.open(path / "series/time", mode="r+").attrs["units"] = "days since 2000-01-01"
        zarr.open_array(path / "series/u").attrs["units"] = "K"
        cw.save({"mask": np.ones(2), "fine/mask": np.arange(3)}, path / "series/grid")
        run.timestep(1, {"u": field()}, time=9)
        run.restart({})
        run.timestep(2, {"u": field()}, time=2)
    assert series(path)["time"].dt.day.values.tolist() == [2, 3]
    assert series(path)["u"].attrs["units"] == "K"
    grid = zarr.open_group(path / "series", use_consolidated=True)["grid"]
    assert sorted(grid) == ["fine", "mask"]
    assert grid["fine/mask"][...].tolist() == [0, 1, 2]


@pytest.mark.usefixtures("saved")
def test_a_short_array_with_an_axis_of_steps_does_not_cut_the_series(open_run, path):
    cw.ones(2).save(path / "series/mean", dims="step", chunk_shape=1)
    with open_run() as run, pytest.raises(cw.DataError, match="series/mean has an axis of steps"):
        run.restart({})


def test_the_first_step_does_not_delete_the_users_array_with_an_axis_of_steps(open_run, path):
    with open_run() as run:
        run.restart({})
        cw.arange(5).save(path / "series/forcing", dims="step")
        with pytest.raises(ValueError, match="series/forcing has an axis of steps.*move it away"):
            run.timestep(0, {"u": field()})
    assert zarr.open_array(path / "series/forcing")[...].tolist() == [0, 1, 2, 3, 4]


def test_a_last_step_that_fails_is_reported_though_nothing_is_closed(path, capfd):
    team = Team()
    run = Run(team, path)
    run.define("u", team.distribute(3, "block"), chunk_shape=3)
    run.timestep(0, {"u": np.ones(3)})
    run.wait()
    (path / "series/u/c/1").mkdir()
    (path / "series/u/c/1/0").symlink_to("/dev/full")
    run.timestep(4, {"u": np.ones(3)})
    del run, team
    assert re.search("time step 4 was not saved: .*No space left", capfd.readouterr().err)
    assert series(path)["step"].values.tolist() == [0]


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


DAMAGE = [Path.unlink, flip_a_bit, lambda file: os.truncate(file, 9)]


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize("damage", DAMAGE, ids=["lost", "flipped", "cut"])
@pytest.mark.parametrize("key", ["u/c/1/0/0", "u/zarr.json", "zarr.json", "manifest"])
def test_a_damaged_checkpoint_goes_aside_and_the_one_before_loads(open_run, path, key, damage):
    damage(path / "checkpoints/5" / key)
    u = np.zeros(SHAPE)
    with open_run() as run, pytest.warns(RuntimeWarning, match=f"5 is damaged .*5/{key}.*aside/1"):
        assert run.restart({"u": u}).step == 3
    assert_equal(u, field(3))
    assert checkpoints(path) == [1, 3]
    assert (path / "aside/1/checkpoints/5").is_dir()
    assert series(path).sizes["step"] == 4


@pytest.mark.usefixtures("saved")
def test_with_no_sound_checkpoint_restart_raises_each_time_and_changes_nothing(open_run, path):
    for chunk in path.glob("checkpoints/*/u/c/0/0/0"):
        chunk.unlink()
    before = files(path)
    for _ in range(2):
        with open_run() as run:
            with pytest.raises(cw.DataError, match="(?s)cannot restart.*5 is.*3 is.*1 is damaged"):
                run.restart({"u": field()})
            with pytest.raises(FileExistsError, match="call restart"):
                run.checkpoint(9, {"u": field()})
    assert files(path) == before


@pytest.mark.usefixtures("saved")
def test_a_damaged_series_stops_a_restart_until_it_is_moved_away(open_run, path):
    flip_a_bit(path / "series/step/c/0")
    before = files(path)
    with open_run() as run:
        with pytest.raises(cw.DataError, match="step/c/0.*checksum.*move .*series away"):
            run.restart({}, step=3)
        assert files(path) == before
        (path / "series").rename(path / "old")
        assert run.restart({}).step == 5
        run.timestep(6, {"u": field()})
    assert series(path)["step"].values.tolist() == [6]


@pytest.mark.usefixtures("saved")
def test_a_refused_call_changes_nothing(open_run, team, path):
    before = files(path)
    with open_run() as run:
        for write in (run.timestep, run.checkpoint):
            with pytest.raises(FileExistsError, match="call restart before writing"):
                write(9, {"u": field()})
        with pytest.raises(KeyError, match="no checkpoint of step 2"):
            run.restart({"u": field()}, step=2)
        with pytest.raises(TypeError, match="holds float64, and the buffer float32"):
            run.restart({"u": field(dtype="f4")})
        run.define("u", team.distribute((2, 3), (None, None)))
        with pytest.raises(ValueError, match=r"has the shape \(13, 10, 17\)"):
            run.restart({"u": np.zeros((2, 3))})
    assert files(path) == before


@pytest.mark.usefixtures("saved")
def test_steps_must_increase_and_match_the_series(open_run):
    with open_run() as run:
        run.restart({})
        for write in (run.timestep, run.checkpoint):
            with pytest.raises(ValueError, match="steps must increase"):
                write(5, {"u": field()})
        with pytest.raises(ValueError, match="holds float64 .* this step has float32"):
            run.timestep(6, {"u": field(dtype="f4")})


@pytest.mark.usefixtures("saved")
def test_restart_empties_the_work_folder_and_nothing_else(open_run, path):
    mine = [path / "notes.txt", path / "checkpoints/5.bak/x", path / "series/.DS_Store"]
    for file in (*mine, path / ".work/checkpoint/u/c/0"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("text")
    with open_run(keep=1) as run:
        assert run.restart({}).step == 5
        assert os.listdir(path / ".work") == []
        run.checkpoint(6, {})
    assert all(file.exists() for file in mine)


def test_a_folder_of_other_things_is_no_run(team, tmp_path):
    zarr.create_group(tmp_path / "group")
    (tmp_path / "file").write_text("mine")
    before = files(tmp_path)
    for place in (tmp_path, tmp_path / "group", tmp_path / "file"):
        with pytest.raises(FileExistsError, match="not a run"):
            Run(team, place)
    assert files(tmp_path) == before


def test_a_path_and_a_name_may_be_any_text(team, part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder, name = os.fsdecode(b"new/r\xfcn [1] *?"), "température {0} *"
    with Run(team, folder + "/") as run:
        monkeypatch.chdir("/")
        run.define(name, part)
        for step in (0, 1):
            run.timestep(step, {name: field(step)})
            run.checkpoint(step, {name: field(step)})
        u = np.zeros(SHAPE)
        run.restart({name: u}, step=0)
    assert_equal(u, field(0))
    assert (tmp_path / folder / "series" / name).is_dir()


def test_an_exception_unlocks_the_run_and_keeps_its_steps(path):
    with pytest.raises(ZeroDivisionError), Team() as team, Run(team, path) as run:
        run.define("u", LAYOUTS["slabs"](team))
        run.timestep(0, {"u": field()})
        raise ZeroDivisionError
    with pytest.raises(ValueError, match="closed"):
        run.wait()
    assert series(path).sizes["step"] == 1
    with Team() as team, Run(team, path) as run:
        assert run.restart({}, step=0) == Checkpoint(0, {})


ROUNDING = {"name": "numcodecs.bitround", "configuration": {"keepbits": 3}}
BAD_CALLS = [
    ("Team(servers=2)", ValueError, "needs at least 2 ranks"),
    ("Team(dedicated=True)", ValueError, "needs at least 2 ranks"),
    ("Team(servers=0)", ValueError, "at least 1"),
    ("Team(max_message_bytes='2GiB')", ValueError, "max_message_bytes must be from"),
    ("Team('world')", TypeError, "mpi4py"),
    ("team.serve()", ValueError, "only a dedicated server"),
    ("team.distribute((4, 4), ['block'])", ValueError, "for each of its axes"),
    ("team.distribute(4, ['Block'])", ValueError, "not 'Block'"),
    ("team.distribute(4, [('cyclic', 0)])", ValueError, "at least 1 long"),
    ("team.distribute(4, 'cyclic', ghosts=1)", ValueError, "can have no ghost cells"),
    ("team.distribute(4, 'block', ghosts=-1)", ValueError, "ghosts must be"),
    ("team.distribute(4, 'block', grid=2)", ValueError, "2 places for 1 compute ranks"),
    ("team.distribute(-4, 'block')", ValueError, "negative"),
    ("team.distribute((2**40, 2**40), [None] * 2)", ValueError, "too"),
    ("team.boxes(4, [(0, 4)])", TypeError, "tuple of slices"),
    ("team.boxes(4, [np.s_[::2]])", ValueError, "no step"),
    ("team.boxes(4, [np.s_[:-1]])", ValueError, "does not lie inside"),
    ("team.boxes(4, [])", ValueError, "gap"),
    ("team.boxes(4, [np.s_[:2], np.s_[2:]]).box", ValueError, "has 2 boxes"),
    ("team.write(path, u, Team().distribute(SHAPE, [None] * 3))", ValueError, "another team"),
    ("team.write(path, u, SHAPE)", TypeError, "distribute or boxes"),
    ("team.write(path, None, part)", ValueError, "must be given"),
    ("team.write(path, u.astype('T'), part)", TypeError, "fixed length"),
    ("team.write(path, np.ma.masked_less(u, 9), part)", TypeError, "mask"),
    ("team.write(path, u, part, dtype='i4')", TypeError, "cannot be stored as int32"),
    ("team.write(path, u, part, dims=('x', 'y'))", ValueError, "dim"),
    ("team.write(path, u, part, chunks=(2, 2, 2))", TypeError, "unexpected keyword 'chunks'"),
    ("team.write(path.with_suffix('.nc'), u, part)", ValueError, "only Zarr v3"),
    ("team.write(path.with_suffix('.zip'), u, part)", ValueError, "only Zarr v3"),
    ("team.read(path, u.tolist(), part)", TypeError, "must be a NumPy array"),
    ("team.read(path, u.astype('>f8'), part)", TypeError, "byte order"),
    ("team.read(path, np.broadcast_to(1.0, SHAPE), part)", ValueError, "read-only"),
    ("Run(team, path, keep=0)", ValueError, "keep must be at least 1"),
    ("Run(team, 'http://127.0.0.1/sim.zarr')", ValueError, "is a URL"),
    ("Run(team, '')", ValueError, "empty"),
    ("run.define('time', part)", ValueError, "keeps the name"),
    ("run.define('../u', part)", ValueError, "slash"),
    ("run.define('..', part)", ValueError, "name"),
    ("run.define('zarr.json', part)", ValueError, "name"),
    ("run.define('v', part, dims=('step', 'y', 'x'))", ValueError, "adds that axis"),
    ("run.define('v', part, codec='lzma2')", ValueError, "codec"),
    ("run.define('v', part, codec=[ROUNDING, BYTES])", ValueError, "bitround"),
    ("run.timestep(-1, {'u': u})", ValueError, "negative"),
    ("run.timestep(0.5, {'u': u})", TypeError, "integer"),
    ("run.timestep(0, u)", TypeError, "map names to buffers"),
    ("run.checkpoint(0, {'u': u}, attrs={'x': object()})", TypeError, "JSON"),
    ("run.read_timestep(0, {'u': u})", KeyError, "no step 0"),
]


@pytest.mark.parametrize(("call", "kind", "words"), BAD_CALLS, ids=[row[0] for row in BAD_CALLS])
def test_a_bad_call_says_why_and_writes_nothing(team, part, path, open_run, call, kind, words):
    with open_run() as run, pytest.raises(kind, match=re.escape(words)):
        eval(call, globals(), {"team": team, "part": part, "path": path, "run": run, "u": field()})
    assert os.listdir(path.parent) == []


def frozen_values(step):
    return np.arange(12.0).reshape(3, 4) + step


def test_a_run_of_format_version_1_restarts_and_grows(team, path):
    shutil.copytree(FROZEN, path)
    u = np.zeros((3, 4))
    with Run(team, path) as run:
        run.define("u", team.distribute((3, 4), ("block", None)), dtype="f4")
        assert run.restart({"u": u}) == Checkpoint(10, {"dt": 0.5})
        assert_equal(u, frozen_values(10))
        run.timestep(30, {"u": frozen_values(30)}, time=15)
    assert series(path)["time"].values.tolist() == [0, 5, 15]
    assert_equal(series(path)["u"].values, np.float32([*map(frozen_values, (0, 10, 30))]))


@pytest.mark.parametrize("key", ["zarr.json", "series/zarr.json", "checkpoints/10/manifest"])
def test_a_later_format_version_is_refused_and_left_alone(team, path, key):
    shutil.copytree(FROZEN, path)
    text = re.sub(r'(chunkwise_\w+": |chunkwise checkpoint )1', r"\g<1>3", (path / key).read_text())
    if key.endswith("manifest"):
        body = text[: text.rindex("end ")].encode()
        text = f"{body.decode()}end {google_crc32c.value(body):08x}\n"
    (path / key).write_text(text)
    before = files(path)
    with pytest.raises(ValueError, match="later release"), Run(team, path) as run:
        run.restart({})
    assert files(path).items() - before.items() <= {(Path(".lock"), b"")}
    assert files(path).keys() >= before.keys()
