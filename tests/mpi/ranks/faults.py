"""On 4 ranks: what goes wrong, with each kind of server. A hang ends at the job's time limit."""

import contextlib
import errno
import os
import resource
import sys
from pathlib import Path

import numpy as np
import pytest
from mpi4py import MPI

import chunkwise as cw
from chunkwise.mpi import Run, Team
from support.spreading import LAYOUTS, SHAPE, assert_filled, blank, field, meet, share_of

FOLDER = Path(sys.argv[1])
WORLD = MPI.COMM_WORLD
PARTITION = {"chunk_shape": (2, 10, 17), "block_shape": (1, 10, 17)}
SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)


@contextlib.contextmanager
def all_raise(team, kind, words):
    with pytest.raises(kind, match=words) as caught:
        yield caught
    assert len(set(team.comm.allgather(str(caught.value)))) == 1


def on_one_rank(team, action):
    team.comm.Barrier()
    if team.rank == 0:
        action()
    team.comm.Barrier()


def fields(step, part):
    return {"u": share_of(field(step), part)}


def open_run(team, path, part):
    run = Run(team, path, keep=1)
    run.define("u", part, **PARTITION)
    return run


@contextlib.contextmanager
def checkpointed(team, path):
    """Give a run with step 1 saved, and check afterwards that it restarts from that."""
    part = LAYOUTS["blocks"](team)
    with open_run(team, path, part) as run:
        run.timestep(1, fields(1, part))
        run.checkpoint(1, fields(1, part))
        yield run, part
    with open_run(team, path, part) as run:
        u = blank(part)
        assert run.restart({"u": u}).step == 1
        assert_filled(u, field(1), part)


@scenario
def a_rank_without_data_takes_part_and_the_file_is_the_same(team, folder):
    part = team.boxes(SHAPE, [np.s_[:, :, :]] if team.rank == 1 else [])
    assert field()[part.box].shape == part.padded_shape == (SHAPE if team.rank == 1 else (0, 0, 0))
    team.write(folder / "one", field() if team.rank == 1 else None, part, **PARTITION)
    part = LAYOUTS["cyclic"](team)
    team.write(folder / "all", share_of(field(), part), part, **PARTITION)
    assert contents(folder / "one") == contents(folder / "all")

    part = team.distribute(2, "block")
    assert part.local_shape == (int(team.rank < 2),)
    team.write(folder / "short", np.array([7, 8])[part.box], part)
    assert np.asarray(cw.open(folder / "short")).tolist() == [7, 8]


def contents(folder):
    files = {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
    assert len(files) == 9
    return files


@scenario
def ghost_cells_with_compression_give_the_file_of_a_packed_buffer(team, folder):
    part = team.distribute(SHAPE, ("block", None, None), ghosts=3)
    team.write(folder / "padded", share_of(field(), part), part, codec="zstd", **PARTITION)
    part = team.distribute(SHAPE, ("block", None, None))
    team.write(folder / "packed", field()[part.box], part, codec="zstd", **PARTITION)
    assert contents(folder / "padded") == contents(folder / "packed")


@scenario
def one_rank_fails_while_reading(team, folder):
    part = LAYOUTS["slabs"](team)
    team.write(folder, share_of(field(), part), part, **PARTITION)
    last = folder / "c/6/0/0"
    on_one_rank(team, lambda: last.write_bytes(b"damaged" + last.read_bytes()[7:]))
    with all_raise(team, cw.DataError, r"rank [1-3]: .*c/6/0/0.*checksum"):
        team.read(folder, blank(part), part)
    with all_raise(team, FileNotFoundError, "absent"):
        team.read(folder / "absent", blank(part), part)


@scenario
def a_full_disk_in_the_background_raises_at_the_next_call_and_prunes_nothing(team, folder):
    with checkpointed(team, folder) as (run, part):
        chunk = folder / "series/u/c/1/6/0/0"
        on_one_rank(team, lambda: (chunk.parent.mkdir(parents=True), chunk.symlink_to("/dev/full")))
        run.timestep(2, fields(2, part))
        with all_raise(team, OSError, "time step 2 was not saved: rank .*c/1/6/0/0") as caught:
            run.checkpoint(2, fields(2, part))
        assert caught.value.errno == errno.ENOSPC
        assert sorted(os.listdir(folder / "checkpoints")) == ["1", "zarr.json"]
        assert cw.open(folder / "series")["u"].shape[0] == 1

        on_one_rank(team, chunk.unlink)
        run.timestep(2, fields(3, part))
        u = blank(part)
        run.read_timestep(2, {"u": u})
        assert_filled(u, field(3), part)


@scenario
def one_server_cannot_write_its_part_of_a_checkpoint(team, folder):
    if team.size < WORLD.size:
        return  # The limit can be set only on a server that computes.
    with checkpointed(team, folder) as (run, part):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        if team.rank == 2:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
        with all_raise(team, OSError, "rank 2: cannot write .*/u/c/.*File too large"):
            run.checkpoint(2, fields(2, part))
        with all_raise(team, OSError, "rank 2: cannot write .*File too large"):
            team.write(folder / "whole", share_of(field(), part), part, **PARTITION)
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert not (folder / "whole").exists()


@scenario
def a_server_that_does_not_see_the_run_fails_the_write(team, folder):
    if team.size < WORLD.size:
        return  # There is only one server.
    with checkpointed(team, folder) as (run, part):
        on_one_rank(team, lambda: (folder / "zarr.json").rename(folder / "hidden"))
        with all_raise(team, FileNotFoundError, "rank 1: cannot see .* must share that folder"):
            run.checkpoint(2, fields(2, part))
        run.timestep(2, fields(2, part))
        with all_raise(team, FileNotFoundError, "time step 2 was not saved: rank 1: cannot see"):
            run.wait()
        on_one_rank(team, lambda: (folder / "hidden").rename(folder / "zarr.json"))


@scenario
def one_rank_cannot_encode(team, folder):
    part = team.distribute(team.size, "block")
    with all_raise(team, OverflowError, "rank 1: .*300 does not fit int8"):
        team.write(folder, np.array([300 if team.rank == 1 else 3]), part, dtype="int8")
    assert not folder.exists()


@scenario
def small_steps_come_together_from_any_distribution(team, folder):
    parts = {name: make(team) for name, make in LAYOUTS.items()}
    with Run(team, folder) as run:
        for name, part in parts.items():
            run.define(name, part, dtype="f4")
        for step in range(3):
            run.timestep(step, {name: share_of(field(step), part) for name, part in parts.items()})
    for name in parts:
        stored = cw.open(folder / "series" / name)
        assert stored.chunk_shape[0] > 1
        np.testing.assert_array_equal(stored, np.float32([field(step) for step in range(3)]))


@scenario
def a_small_step_that_is_refused_leaves_the_others(team, folder):
    with checkpointed(team, folder) as (run, part):
        line = team.distribute(team.size, "block")
        run.define("p", line, dtype="int8", attrs={"scale_factor": 0.5})
        run.timestep(2, {"p": np.array([1.5])})
        with all_raise(team, OverflowError, "series/p: 300 is packed to 600, which does not fit"):
            run.timestep(3, {"p": np.array([300.0 if team.rank == 1 else 3.0]), **fields(3, part)})
        with all_raise(team, ValueError, "steps must increase"):
            run.timestep(2, {"p": np.array([2.5])})
        with all_raise(team, ValueError, "disagree about the step"):
            run.restart({}, step=team.rank)
        with all_raise(team, KeyError, "no array 'p' at step 1"):
            run.read_timestep(1, {"p": np.zeros(1)})
        assert cw.open(folder / "series/p").tolist() == [[1.5] * team.size]


@scenario
def a_second_job_on_one_run_is_refused(team, folder):
    with checkpointed(team, folder), Team(team.comm) as second:
        part = LAYOUTS["slabs"](second)
        with open_run(second, folder, part) as run:
            with all_raise(team, BlockingIOError, "in use by another job"):
                run.restart({"u": blank(part)})
            with all_raise(team, BlockingIOError, "in use by another job"):
                run.checkpoint(2, fields(2, part))
            u = blank(part)
            run.read_timestep(1, {"u": u})
            assert_filled(u, field(1), part)


@scenario
def ranks_disagree(team, folder):
    odd = team.rank == 1
    with checkpointed(team, folder) as (run, part):
        u = share_of(field(), part)
        with all_raise(
            team, ValueError, r"disagree about the shape: rank 0 has \(8,\), and rank 1"
        ):
            team.distribute(9 if odd else 8, "block")
        with all_raise(team, ValueError, "disagree about the shape"):
            team.boxes((9, 1) if odd else 9, [])
        with all_raise(team, ValueError, "rank 1: the buffer of 'u' has the shape"):
            run.checkpoint(2, {"u": u[1:] if odd else u})
        with all_raise(team, ValueError, "disagree about the dtype"):
            run.checkpoint(2, {"u": u.astype("f4") if odd else u})
        with all_raise(team, ValueError, "disagree about the step"):
            run.checkpoint(2 + odd, {"u": u})
        with all_raise(team, ValueError, "disagree about the arrays"):
            run.checkpoint(2, {} if odd else {"u": u})
        with all_raise(team, ValueError, "disagree about attrs"):
            run.checkpoint(2, {"u": u}, attrs={"odd": odd, "long": "x" * 50_000})
        with all_raise(team, ValueError, "disagree about which call to make"):
            (run.timestep if odd else run.checkpoint)(2, {"u": u})
        with all_raise(team, ValueError, "disagree about codec"):
            run.define("v", part, codec="lz4" if odd else "zstd")
        with all_raise(team, ValueError, "disagree about the path"):
            Run(team, folder / str(odd))
        with all_raise(team, TypeError, "rank 1: 'str' object"):
            run.checkpoint("2" if odd else 2, {"u": u})
        with all_raise(team, KeyError, "rank 1: 'v' is not defined"):
            run.timestep(2, {"v" if odd else "u": u})
    with all_raise(team, ValueError, "disagree about servers"):
        Team(team.comm, servers=1 + odd)
    with all_raise(team, TypeError, "'float' object"):
        Team(team.comm, servers=1.0 if odd else 1)


@scenario
def boxes_leave_a_gap_or_overlap(team, _folder):
    first, size = 4 * team.rank, 4 * team.size
    with all_raise(team, ValueError, r"gap: no rank holds the element at \(7,\)"):
        team.boxes(size, [slice(first, first + 4 - (team.rank == 1))])
    # The count of elements is right here.
    with all_raise(team, ValueError, "overlaps"):
        team.boxes(size, [slice(first - (team.rank == 1), first + 4 - (team.rank == 1))])
    with all_raise(team, ValueError, "does not lie inside"):
        team.boxes(size - 1, [slice(first, first + 4)])


def one_rank_raises_in_its_own_code(folder, quitter, **options):
    words = "bad physics" if WORLD.rank == quitter else f"rank {quitter} has left.*bad physics"
    with pytest.raises(RuntimeError, match=words), Team(WORLD, **options) as team:
        if team.is_server:
            team.serve()
        with checkpointed(team, folder) as (run, part):
            if quitter == 2 and team.size < WORLD.size:
                run.timestep(2, fields(2, part))  # It then waits for the others, but not for ever.
            if WORLD.rank == quitter:
                raise RuntimeError("bad physics" + "!" * 50_000)
            run.checkpoint(2, fields(2, part), attrs={"long": "x" * 50_000})
    meet(WORLD)
    assert sorted(os.listdir(folder / "checkpoints")) == ["1", "zarr.json"]


def all_ranks_raise_and_the_last_step_is_saved(folder, **options):
    with pytest.raises(RuntimeError, match="blow-up"), Team(WORLD, **options) as team:
        if team.is_server:
            team.serve()
        with checkpointed(team, folder) as (run, part):
            run.timestep(2, fields(2, part))
            raise RuntimeError("blow-up")
    np.testing.assert_array_equal(cw.open(folder / "series")["u"][1], field(2))


for dedicated in (False, True):
    for function in SCENARIOS:
        if WORLD.rank == 0:
            print(function.__name__, f"{dedicated=}", flush=True)
        with Team(WORLD, dedicated=dedicated) as members:
            if members.is_server:
                members.serve()
            else:
                function(members, FOLDER / f"{function.__name__}-{dedicated}")
    all_ranks_raise_and_the_last_step_is_saved(FOLDER / f"all-{dedicated}", dedicated=dedicated)
    for rank in range(3):
        one_rank_raises_in_its_own_code(FOLDER / f"{rank}-{dedicated}", rank, dedicated=dedicated)
