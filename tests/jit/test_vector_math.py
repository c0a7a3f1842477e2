"""Math functions where glibc's libmvec lacks them, as it does most before glibc 2.35."""

import platform
import sys
from pathlib import Path

import pytest

from support import ROOT, run_python
from support.bitcode import compile_c
from support.programs import run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="libmvec is used on x86")

LATER_FUNCTIONS = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cosh", "exp2", "expm1",
    "hypot", "log10", "log1p", "log2", "sinh", "tan", "tanh",
]  # fmt: skip

EACH_FUNCTION = """
import sys, numpy as np, chunkwise as cw
for dtype in ("float32", "float64"):
    x = cw.wrap(np.ones(100, dtype))
    results = (getattr(cw, name)(*[x] * getattr(np, name).nin) for name in sys.argv[1:])
    np.asarray(sum(results))
"""

USERS_FUNCTION = """
import math, sys, numpy as np, chunkwise as cw
x = np.linspace(-5, 5, 1001)
result = cw.load_library("user", sys.argv[1]).tail(cw.wrap(x))
np.testing.assert_array_max_ulp(np.asarray(result), np.vectorize(math.erfc)(x), 5)
"""


@pytest.fixture
def without_libmvec(tmp_path):
    """An environment in which that library is empty."""
    run(["cc", "-shared", "-x", "c", "/dev/null", "-o", tmp_path / "libmvec.so.1"])
    return {"LD_LIBRARY_PATH": str(tmp_path)}


def machine_code(cache):
    return b"".join(file.read_bytes() for file in cache.glob("llvmcache-*"))


def test_no_function_falls_back_to_scalar_calls(without_libmvec, tmp_path):
    cache = {"CHUNKWISE_CACHE_DIR": str(tmp_path)}
    run_python(EACH_FUNCTION, *LATER_FUNCTIONS, env=without_libmvec | cache)
    code = machine_code(tmp_path)
    for name in LATER_FUNCTIONS:
        assert f"Sleef_{name}f".encode() in code and f"Sleef_{name}d".encode() in code


@pytest.mark.parametrize(("cpu", "flag"), [("", "sse2"), ("x86-64", "sse2"), ("haswell", "avx2")])
def test_the_functions_are_as_accurate(cpu, flag, without_libmvec):
    if flag not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this CPU cannot run {flag}")
    tests = [ROOT / "tests/api/test_elementwise.py", "-k", "four_ulp"]
    done = run(
        [sys.executable, "-m", "pytest", *tests], env=without_libmvec | {"CHUNKWISE_JIT_CPU": cpu}
    )
    assert " passed" in done.stdout


def test_an_old_system_may_share_its_cache_with_a_new_one(without_libmvec, tmp_path):
    library = compile_c("#include <math.h>\ndouble tail(double x) { return erfc(x); }")
    cache = {"CHUNKWISE_CACHE_DIR": str(tmp_path)}
    run_python(USERS_FUNCTION, library, env=cache)
    run_python(USERS_FUNCTION, library, env=without_libmvec | cache)
    assert b"Sleef_erfc" in machine_code(tmp_path)
