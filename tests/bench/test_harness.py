"""The benchmark does not count wrong results, and its rows are the ones it names."""

import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from bench import breadth, breadth_xarray
from bench.field import field
from bench.harness import (
    OURS,
    Outcome,
    Row,
    Settings,
    WrongResult,
    agrees,
    matches,
    measure,
    report,
)
from bench.jobs import JOBS

EXPECTED = np.linspace(1, 2, 100_000)


def row(**contenders):
    return Row("row", contenders, matches(EXPECTED), prepare=lambda: None)


def test_one_wrong_value_of_ours_stops_the_race():
    wrong = EXPECTED.copy()
    wrong[-1] = np.nextafter(2, 3)
    with pytest.raises(WrongResult):
        measure(row(chunkwise=lambda: wrong), repeats=1)


def test_peers_that_do_not_do_the_job_are_left_out():
    peers = {"a": lambda: EXPECTED * 2, "b": lambda: 1 / 0, "c": None, "d": lambda: EXPECTED + 1e-5}
    outcome = measure(row(chunkwise=EXPECTED.copy, **peers), repeats=1)
    assert outcome.absent == {"a": "wrong", "b": "fails", "c": "cannot"}
    assert outcome.best_peer == "d"


def test_the_fastest_peer_counts():
    assert Outcome({OURS: 2.0, "slow": 9.0, "fast": 5.0}).ratio == 2.5
    assert Outcome({OURS: 2.0}).ratio is None


def test_nan_agrees_only_with_nan():
    assert agrees(np.array([np.nan, 1]), np.array([np.nan, 1]), 0)
    assert not agrees(np.array([np.nan, 1]), np.array([1, 1]), 1e-3)
    assert not agrees(np.ones(1), np.ones(2), 1e-3)


def test_a_missed_goal_is_said(capsys):
    report("speed", 2.9, least=3)
    report("memory", 500, most=512)
    missed, met = capsys.readouterr().out.splitlines()
    assert missed.endswith("MISSED)") and met.endswith("met)")


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_each_row_passes_its_check_and_only_on_its_own_operands(job):
    operands = [field(seed, (6, 20, 30)) for seed in range(4)]
    arrays = [cw.asarray(values) for values in operands]
    check = job.check(operands[:3])
    assert check(job.evaluate(arrays[:3]), True)
    assert not check(job.evaluate(arrays[1:]), True)


@pytest.mark.parametrize("shape", [(10, 10, 10), (50, 90, 130)])
def test_each_everyday_call_equals_numpy(shape, tmp_path):
    rows = breadth.rows(breadth.operands(shape, rows=25), Settings(2, 1, frozenset(), tmp_path))
    verdicts = {row.name: row.is_right(row.contenders[OURS](), True) for row in rows}
    assert verdicts == dict.fromkeys(breadth.CALLS, True)


@pytest.mark.filterwarnings("ignore")
def test_each_everyday_call_of_xarray_equals_the_default(tmp_path):
    with xr.set_options(use_numbagg=False, use_bottleneck=True):
        rows = breadth_xarray.rows((400, 10, 12), Settings(2, 1, frozenset(), tmp_path))
        verdicts = {row.name: row.is_right(row.contenders[OURS](), True) for row in rows}
    assert verdicts == dict.fromkeys(breadth_xarray.CALLS, True)
