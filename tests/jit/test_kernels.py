"""The kernel cache, and kernels for other CPUs than this one."""

import platform
import sys
from pathlib import Path

import pytest

from support import ROOT, run_python
from support.programs import run

PROGRAM = """
import sys, numpy as np, chunkwise as cw
size, first, second = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
x = np.arange(size, dtype="float32")
assert np.array_equal(cw.wrap(x) * first + second, x * first + second)
"""


def evaluate(cache, size=100, constants=(2, 3)):
    run_python(PROGRAM, size, *constants, env={"CHUNKWISE_CACHE_DIR": str(cache)})
    return {file: file.stat().st_ino for file in Path(cache).glob("llvmcache-*")}


def test_new_constants_and_shapes_reuse_the_kernel_on_disk(tmp_path):
    kernels = evaluate(tmp_path)
    assert len(kernels) == 1
    assert evaluate(tmp_path, 12345, (7, 7)) == kernels


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:200] + b"?" + b[201:]]
)
def test_a_damaged_cache_entry_is_compiled_again(tmp_path, damage):
    (file,) = evaluate(tmp_path)
    whole = file.read_bytes()
    file.write_bytes(damage(whole))
    evaluate(tmp_path)
    assert file.read_bytes() == whole


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert not evaluate(tmp_path / "file" / "cache")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="these are x86 CPUs")
@pytest.mark.parametrize(("cpu", "flag"), [("x86-64", "sse2"), ("haswell", "avx2")])
def test_kernels_for_older_cpus_equal_numpy(cpu, flag):
    if flag not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this CPU cannot run {flag}")
    chosen = "four_ulp or edge_cases or casts or special_exponents or fused or stages or broadcast"
    tests = ROOT / "tests" / "api" / "test_elementwise.py"
    done = run(
        [sys.executable, "-m", "pytest", tests, "-k", chosen], env={"CHUNKWISE_JIT_CPU": cpu}
    )
    assert " passed" in done.stdout


def test_an_unknown_cpu_is_named():
    done = run_python(PROGRAM, 9, 2, 3, env={"CHUNKWISE_JIT_CPU": "abacus"}, status=1)
    assert "names no CPU that LLVM knows: 'abacus'" in done.stderr


@pytest.mark.large
def test_kernels_that_were_not_used_for_long_are_unloaded():
    code = """
import itertools, numpy as np, chunkwise as cw
x = np.arange(1.0, 9.0)
formulas = itertools.product([np.add, np.subtract, np.multiply, np.maximum], repeat=6)
def evaluate(formula):
    lazy, expected = cw.wrap(x), x
    for step in formula:
        lazy, expected = step(lazy, 3.0), step(expected, 3.0)
    assert np.array_equal(lazy, expected)
for count in (1100, 300):
    for formula in itertools.islice(formulas, count):
        evaluate(formula)
    print(len(open("/proc/self/maps").readlines()))
evaluate([np.add] * 6)
"""
    first, second = map(int, run_python(code, env={"CHUNKWISE_CACHE_DIR": ""}).stdout.split())
    assert second - first < 100
