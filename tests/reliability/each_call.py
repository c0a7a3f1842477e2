"""Makes each change again and again, with a fault at each file system call in turn.

Run with faults.c preloaded: each_call.py FOLDER FAULT FORMAT
"""

import ctypes
import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

import numpy as np

import chunkwise as cw
from support.changes import CHANGES, LAYOUT, OLD, assert_nothing_comes_back, outcome

READS, GROWS, REMOVES = 1, 2, 4
#: The kinds of calls, the errno value, and whether all later calls fail too.
FAULTS = {
    "error": (READS | GROWS | REMOVES, errno.EIO, False),
    "full": (GROWS, errno.ENOSPC, True),
    "kill": (GROWS | REMOVES, 0, False),
    "error without locks": (GROWS, errno.EIO, False),
    "kill without locks": (GROWS, 0, False),
}
faults = ctypes.CDLL(None)


def run_with_fault(change, fault, number):
    """Return whether the change came as far as the fault, and whether it reported success."""
    kinds, code, lasts = FAULTS[fault]
    plan = (kinds, ctypes.c_long(number), ctypes.c_long(2**30 if lasts else number), code)
    if fault.startswith("kill"):
        if (child := os.fork()) == 0:
            faults.faults_arm(*plan)
            change()
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status != 0, status == 0
    faults.faults_arm(*plan)
    try:
        change()
        succeeded = True
    except OSError as error:
        assert error.errno == code, error
        succeeded = False
    return faults.faults_disarm() > number, succeeded


def check(folder, name, fault, form):
    change = CHANGES[name]
    work = folder / "work"
    path = str(work / ("a" if form.startswith("zarr") else f"a.{form}"))
    seen = set()
    for number in itertools.count():
        print(name, "with a fault at call", number)
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(folder / "model", work / "source")
        if not change.makes_array:
            if form.startswith("zarr"):
                shutil.copytree(folder / "model", path)
            else:
                cw.wrap(OLD).save(path)
        reached, succeeded = run_with_fault(lambda: change.run(path), fault, number)
        found = outcome(path, name)
        seen.add(found)
        assert found == "new" or not succeeded
        assert found != "none" or change.makes_array
        if fault == "full" or not reached:
            assert not list(work.rglob(".chunkwise-*"))
        if found != "new":
            change.run(path)
            assert outcome(path, name) == "new"
        if name in ("append", "shrink"):
            assert_nothing_comes_back(path)
        if not fault.endswith("without locks"):
            if found == "new":
                cw.wrap(OLD).save(path, overwrite=True)
            assert not list(work.rglob(".chunkwise-*"))
        if not reached:
            break
    assert seen >= {"none" if change.makes_array else "old", "new"}


def main(folder, fault, form):
    cw.config(threads=1)
    if fault.endswith("without locks"):
        faults.faults_drop_extras()
    layout = {"chunk_shape": LAYOUT["chunk_shape"], "format": form} if form == "zarr2" else LAYOUT
    cw.wrap(OLD).save(folder / "model", **layout)
    names = list(CHANGES) if form.startswith("zarr") else ["convert", "overwrite"]
    for name in names:
        # Children would each compile what the change needs.
        shutil.copytree(folder / "model", folder / name / "source")
        if not CHANGES[name].makes_array:
            shutil.copytree(folder / "model", folder / name / "a")
        CHANGES[name].run(str(folder / name / "a"))
        assert np.array_equal(cw.open(folder / name / "a"), CHANGES[name].new)
        check(folder, name, fault, form)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
