"""Options, threads and signals."""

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
