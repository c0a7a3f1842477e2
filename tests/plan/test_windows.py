"""Sliding windows are one node, so their length costs no planning and no memory."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import chunkwise as cw
from support import assert_same, run_python
from support.strategies import make_values

VALUES = make_values((3, 3000), "int32")


@pytest.mark.parametrize("length", [1, 2, 513, 1500, 2400, 3000])
@pytest.mark.parametrize(
    "key",
    [np.s_[...], np.s_[1, 0], np.s_[:, :, -1], np.s_[:, ::-7, ::3], np.s_[:, -600:, :700]],
    ids=str,
)
def test_a_part_of_long_windows_equals_numpy(length, key):
    array = cw.asarray(VALUES, block_shape=(2, 256))
    with cw.config(memory="4MiB"):
        windows = cw.sliding_window_view(array, length, axis=1)
        assert_same(windows[key], sliding_window_view(VALUES, length, axis=1)[key])


def test_one_long_window_takes_little_memory():
    run_python("""
import re
import chunkwise as cw

def peak_mib():
    return int(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1024

a = cw.arange(200_000).compute()
a.sum().item()
before = peak_mib()
assert cw.sliding_window_view(a, 100_000)[7].sum().item() == sum(range(7, 100_007))
assert peak_mib() - before < 32, peak_mib() - before
""")
