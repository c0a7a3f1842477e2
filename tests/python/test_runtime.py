"""Options, threads and signals."""

import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same, run_python


def endless():
    """Return a reduction that would take days."""
    line = cw.wrap(np.linspace(0, 1, 10**5))
    return cw.sin(line[:, None, None] * line[:, None] + line[:10_000]).sum()


def test_options_last_until_the_end_of_the_block():
    before = cw.config()
    with pytest.raises(ZeroDivisionError), cw.config(threads=7, memory="64MiB"):
        with cw.config(threads=3) as inner:
            assert (inner.threads, inner.memory) == (3, 64 * 2**20)
        assert cw.config().threads == 7
        raise ZeroDivisionError
    assert repr(cw.config()) == repr(before)


def test_a_block_also_undoes_what_was_set_within_it_and_can_be_used_again():
    before = repr(cw.config())
    with cw.config(threads=5) as block:
        for count in range(1, 4):
            cw.config(threads=count, memory="32MiB")
        assert cw.config().threads == 3
    assert repr(cw.config()) == before
    with block, block:
        assert cw.config().threads == 5
    assert repr(cw.config()) == before


def test_a_block_reaches_the_threads_that_have_none():
    reports = []
    with cw.config(progress=reports.append), ThreadPoolExecutor(1) as pool:
        pool.submit(cw.arange(5).compute).result()
    assert reports[-1].bytes_total == 40


def test_blocks_in_two_threads_keep_their_own_options():
    before, barrier = repr(cw.config()), threading.Barrier(2)

    def work(count):
        reports = []
        with cw.config(threads=count, progress=reports.append):
            barrier.wait()
            cw.arange(count).compute()
            seen = cw.config().threads, {report.bytes_total for report in reports}
            barrier.wait()
        return seen

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, [3, 5])) == [(3, {24}), (5, {40})]
    assert repr(cw.config()) == before


def test_blocks_in_two_tasks_end_in_the_order_in_which_they_began():
    async def work(count):
        reports = []
        with cw.config(progress=reports.append):
            await asyncio.sleep(0)
            cw.arange(count).compute()
        return {report.bytes_total for report in reports}

    async def both():
        return await asyncio.gather(work(3), work(5))

    before = repr(cw.config())
    assert asyncio.run(both()) == [{24}, {40}]
    assert repr(cw.config()) == before


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_job_keeps_within_a_limit_on_mapped_memory(limit, tmp_path):
    code = f"""
import resource
resource.setrlimit(resource.{limit}, (2**30, 2**30))
import chunkwise as cw
print(cw.config().memory < 2**28)
# The operand of the transposed sum is as large as the limit.
a = cw.cumsum(cw.ones((2**13, 2**14), "int64"), axis=0)
print(int((a.T - a.max()).max()))
"""
    env = {"OPENBLAS_NUM_THREADS": "1", "CHUNKWISE_MEMORY": "", "CHUNKWISE_THREADS": ""}
    assert run_python(code, env=env, cwd=tmp_path).stdout.split() == ["True", "0"]


def test_options_from_the_environment_and_for_good():
    code = "import chunkwise as cw; cw.config(memory=2**28); print(cw.config())"
    printed = run_python(code, env={"CHUNKWISE_THREADS": "5"}).stdout
    assert "threads=5, memory=268435456" in printed
    failed = run_python("import chunkwise", env={"CHUNKWISE_MEMORY": "lots"}, status=1)
    assert "CHUNKWISE_MEMORY" in failed.stderr


@pytest.mark.parametrize(
    "options", [{"threads": 0}, {"threads": 2**40}, {"memory": "lots"}, {"memory": -1}], ids=str
)
def test_a_bad_option_changes_nothing(options):
    before = repr(cw.config())
    with pytest.raises(ValueError):
        cw.config(**options)
    assert repr(cw.config()) == before


def test_progress(capsys):
    reports = []
    lazy = cw.wrap(np.ones((1000, 1000))) * 2
    with cw.config(progress=reports.append):
        lazy.compute()
    assert reports[-1].bytes_done == reports[-1].bytes_total > 0
    assert reports[-1].pass_number == reports[-1].passes
    assert capsys.readouterr().err == ""


def test_ctrl_c_from_a_thread_that_runs_during_the_evaluation(tmp_path):
    # The timer's thread can only send the signal if the evaluation has released the GIL.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    lazy = endless()
    try:
        for evaluate in (lazy.item, lambda: lazy.save(tmp_path / "out.zarr")):
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
                evaluate()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert os.listdir(tmp_path) == []
    assert cw.asarray([1, 2]).sum().item() == 3


def test_threads_share_one_array():
    a = cw.asarray(np.zeros((16, 64)), block_shape=(4, 16))

    def work(row):
        a[row] = np.full(64, row)
        return (a[row] + cw.wrap(np.ones(64))).sum().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(16))) == [64 * (row + 1) for row in range(16)]
    assert_same(a, np.repeat(np.arange(16.0), 64).reshape(16, 64))


def test_a_forked_child_can_compute():
    code = """
import multiprocessing, numpy as np, chunkwise as cw
def total(k):
    return (cw.asarray(np.ones((1000, 1000))) * k).sum().item()
total(1)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(total, [2, 3]).get(60))
"""
    assert run_python(code).stdout == "[2000000.0, 3000000.0]\n"


def test_a_child_can_use_the_arrays_that_other_threads_were_using(tmp_path):
    code = f"""
import os, signal, threading, numpy as np, chunkwise as cw
in_memory = cw.zeros(1000).compute()
stored = cw.create({str(tmp_path / "a.zarr")!r}, shape=(1000,), dtype="float64")
def use(array, place):
    array[place] = place
    assert array[place].item() == place
def keep_using(array):
    while not done:
        use(array, 1)
done = False
threads = [threading.Thread(target=keep_using, args=(a,)) for a in (in_memory, stored)]
for thread in threads:
    thread.start()
status = 0
for place in range(2, 30):
    if os.fork() == 0:
        signal.alarm(60)
        use(in_memory, place)
        use(stored, place)
        os._exit(0)
    if status := os.wait()[1]:
        break
done = True
for thread in threads:
    thread.join()
print(status, stored[:30].sum().item(), in_memory[2:].sum().item())
"""
    assert run_python(code).stdout == f"0 {float(sum(range(30)))} 0.0\n"


def test_exit_is_clean_with_python_objects_still_in_the_engine():
    code = """
import numpy as np, chunkwise as cw
cw.config(progress=lambda now: None)
kept = cw.wrap(np.ones(3)) + cw.wrap(np.ones(3, ">f8"))
print(kept.sum().item())
"""
    done = run_python(code)
    assert (done.stdout, done.stderr) == ("6.0\n", "")


@pytest.mark.parametrize(
    "work",
    [
        "np.asarray(cw.arange(10) + 1)",
        "cw.generate(spin, (10**6,), int).sum().item()",
        "with cw.config(progress=spin): cw.sin(cw.arange(1e15)).sum().item()",
        "cw.sin(cw.arange(1e10)).round(1).save('a.zarr')",
        "with contextlib.suppress(IndexError): cw.arange(10)[10]",
    ],
    ids=["short calls", "block function", "progress", "save", "errors"],
)
def test_exit_is_clean_while_a_daemon_thread_computes(work, tmp_path):
    code = f"""
import contextlib, sys, threading, time, numpy as np, chunkwise as cw
def spin(*_):
    while True:
        pass
def keep_working():
    while True:
        {work}
threading.Thread(target=keep_working, daemon=True).start()
time.sleep(0.2)
sys.exit(3)
"""
    assert run_python(code, status=3, cwd=tmp_path).stderr == ""
    assert not (tmp_path / "a.zarr").exists()
