"""What `progress=True` shows. Reports and the clock are staged where the text is compared."""

import os
import pty
import sys
import termios

import numpy as np
import pytest
from jupyter_client.manager import run_kernel

import chunkwise as cw
from chunkwise._base import progress as _progress

GIB = 2**30


@pytest.fixture
def play(monkeypatch):
    def play(*reports):
        bar = _progress.ProgressBar()
        for seconds, *fields in reports:
            monkeypatch.setattr(_progress, "monotonic", lambda seconds=seconds: seconds)
            bar(cw.Progress(*fields))

    return play


def test_a_log_gets_few_lines_with_the_rate_and_the_time_left(play, capsys):
    play(*[(n, 1, 2, n * GIB, 4000 * GIB) for n in range(1, 15)], (4000, 1, 2, *[4000 * GIB] * 2))
    assert capsys.readouterr().err.splitlines() == [
        "pass 1/2   0% of 3.9 TiB  1.0 GiB/s  1:06:29 left",
        "pass 1/2 100% of 3.9 TiB  1.0 GiB/s",
    ]


def test_an_evaluation_after_an_interrupted_one_has_its_own_rate(play, capsys):
    play((0, 1, 1, 500, 1000), (900, 1, 1, 10, 1000), (910, 1, 1, 110, 1000))
    assert capsys.readouterr().err == "pass 1/1  11% of 1000 B  10 B/s  1:29 left\n"


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (71, "[#####-----] pass 1/1  50% of 4.0 GiB  512.0 MiB/s  0:04 left"),
        (20, "pass 1/1  50% of 4."),
    ],
)
def test_a_terminal_gets_a_bar_that_fits_and_is_erased(play, monkeypatch, columns, expected):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    with open(terminal, "w") as stream, open(screen, "rb", buffering=0) as shown:
        monkeypatch.setattr(sys, "stderr", stream)
        play((0, 1, 1, GIB, 4 * GIB), (2, 1, 1, 2 * GIB, 4 * GIB), (6, 1, 1, 4 * GIB, 4 * GIB))
        os.write(terminal, b"\n")
        lines = shown.readline().decode().rstrip().split("\r")
    assert lines[2:] == [expected + "\x1b[K", "\x1b[K"]


def test_a_real_evaluation(capsys):
    with cw.config(progress=True):
        (cw.wrap(np.ones((1024, 1024))) * 2).compute()
    assert "pass 1/1 100% of 8.0 MiB" in capsys.readouterr().err


def test_a_notebook_gets_one_bar_and_the_html_of_an_array():
    cell = """
import time, chunkwise as cw
cw.config(progress=True, threads=1)
def slow(block):
    time.sleep(0.06)
    return block
a = cw.zeros(2**16).compute(block_shape=(2**13,))
cw.map_blocks(slow, a, dtype=a.dtype).compute()
"""
    messages = []
    with run_kernel(kernel_name="python3") as kernel:
        reply = kernel.execute_interactive(cell, output_hook=messages.append, timeout=120)
    assert reply["content"]["status"] == "ok"
    shown = [(m["msg_type"], m["content"]["data"]) for m in messages if "data" in m["content"]]
    assert "chunkwise.Array</b>" in shown.pop()[1]["text/html"]
    assert shown[-1][0] == "update_display_data"
    assert '<progress value="1.000"' in shown[-1][1]["text/html"]
    assert any("/s" in data["text/plain"] and "left" in data["text/plain"] for _, data in shown)
