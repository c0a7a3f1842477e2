"""Libraries of LLVM bitcode, and the registry."""

import random

import numpy as np
import pytest

import chunkwise as cw
from support import assert_close, assert_identical, assert_same, run_cli, run_python, scratch_path
from support.bitcode import compile_c

SOURCE = """
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

float poly(float a) { return (a - 1.35f) * (a - 4.45f) * (a - 8.5f); }
double times(double a, double b) { return a * b; }
double wave(double x) { return x > 1 ? sin(x) : exp(x); }
float root(float x, float y) { return powf(sqrtf(x), y); }
int quotient(int a, int b) { return a / b; }
bool flip(bool on, int8_t a, uint16_t b) { return on != (a < b); }
uint8_t bump(uint8_t x) { return x + 1; }
uint32_t half(uint32_t x) { return x / 2; }
double answer(void) { return 42; }
long fibonacci(long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
double kernel(long i) { static const double table[] = {3, 1, 4, 1, 5}; return table[i % 5]; }
double first(const double* values) { return values[0]; }
"""

X = np.random.default_rng(0).uniform(0, 3, (37, 53))


@pytest.fixture(autouse=True)
def _empty_registry():
    yield
    for name in cw.libraries():
        cw.unregister(name)


@pytest.fixture(scope="module")
def path():
    return compile_c(SOURCE, "-g")


@pytest.fixture
def lib(path):
    return cw.load_library("lib", path)


def text_ir(text):
    path = scratch_path().with_suffix(".ll")
    path.write_text(text)
    return path


def adding(number):
    return text_ir(
        f"define double @f(double %x) {{\n%y = fadd double %x, {number}\nret double %y}}"
    )


@pytest.mark.parametrize("options", [["-O0"], ["-O3", "-march=native"], ["-S"], ["-Os", "-fPIC"]])
def test_any_of_clangs_forms_gives_numpys_bits(options):
    x = X.astype("float32")
    lib = cw.load_library("lib", compile_c(SOURCE, *options))
    result = lib.poly(cw.asarray(x, block_shape=(8, 20)))
    assert_identical(result, (x - 1.35) * (x - 4.45) * (x - 8.5))


def test_signatures_come_from_the_module(lib):
    assert lib.flip.signature == ((cw.bool, cw.int8, cw.uint16), cw.bool)
    assert lib.half.signature == ((cw.uint32,), cw.uint32)
    assert lib.answer.signature == ((), cw.float64)
    assert {"poly", "kernel"} < set(dir(lib)) and "first" not in dir(lib)


SIGNS = """
unsigned next(unsigned x) { return x + 1; }
unsigned long scaled(unsigned char x) { return 18000000000000000000ul + x; }
unsigned mask(_Bool on) { return on ? 0xFFFFFFFF : 0; }
double widened(unsigned x) { return x; }
enum level { LOW, HIGH = 0x80000000 };
enum level highest(void) { return HIGH; }

int clamped(int x, int low) { return x < low ? low : x; }
long difference(long a, long b) { return 2 * a - b; }
int truncated(double x) { return x; }
double halved(int x) { return x / 2.0; }
"""
TOP_BIT_SET = [
    ("next", (2**31 - 1,), 2**31),
    ("scaled", (1,), 18 * 10**18 + 1),
    ("mask", (True,), 2**32 - 1),
    ("highest", (), 2**31),
]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_without_debug_information_an_unsigned_integer_is_never_negative(level):
    lib = cw.load_library("lib", compile_c(SIGNS, level))
    n = np.arange(5, dtype="int32")
    assert_same(lib.next(n), n + 1)
    for name, arguments, _ in [*TOP_BIT_SET, ("widened", (n - 1,), None)]:
        with pytest.raises(ValueError, match="compile it with -g"):
            np.asarray(getattr(lib, name)(*arguments))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_without_debug_information_signed_arithmetic_shows_the_sign(level):
    lib = cw.load_library("lib", compile_c(SIGNS, level))
    n = np.arange(-5, 5, dtype="int32")
    assert_same(lib.clamped(n, -2), np.maximum(n, -2))
    assert_same(lib.difference(n, 3), 2 * n.astype("int64") - 3)
    assert_same(lib.truncated(n / 2), (n / 2).astype("int32"))
    assert_same(lib.halved(n), n / 2)


def test_debug_information_gives_the_sign():
    lib = cw.load_library("lib", compile_c(SIGNS, "-g"))
    for name, arguments, expected in TOP_BIT_SET:
        assert getattr(lib, name)(*arguments).item() == expected


def test_each_kind_of_type_passes_in_and_out(lib):
    n = np.arange(300)
    on, a, b = n % 3 == 0, n.astype("int8"), (n * 400 % 70).astype("uint16")
    assert_same(lib.flip(on, a, b), on != (a < b))
    assert_same(lib.bump(n.astype("uint8")), n.astype("uint8") + 1)
    assert_same(lib.half(2**32 - 1), np.uint32(2**31 - 1))
    assert_same(lib.answer() + n, n + 42.0)
    assert_same(lib.kernel(n), np.array([3.0, 1, 4, 1, 5])[n % 5])
    assert_same(lib.fibonacci(n[:8]), np.array([0, 1, 1, 2, 3, 5, 8, 13]))


def test_math_is_accurate_and_independent_of_the_partition(lib):
    x = np.where(X > 2.9, np.nan, X)
    whole = np.asarray(lib.wave(x))
    assert_close(lib.wave(x), np.where(x > 1, np.sin(x), np.exp(x)))
    assert_same(lib.wave(cw.asarray(x, block_shape=(5, 7))), whole)
    single = x.astype("float32")
    assert_close(lib.root(single, 1.5), np.sqrt(single) ** 1.5)


def test_a_function_fuses_with_its_neighbours_but_into_no_multiply_add(lib):
    result = lib.times(X, X[0]) - lib.times(X, X[0] + 1e-9)
    assert result.explain().count("pass ") == 1
    assert_identical(result, X * X[0] - X * (X[0] + 1e-9))
    np.testing.assert_allclose(lib.times(X, 2).sum(axis=0), (X * 2).sum(axis=0))


@pytest.mark.parametrize("size", [1, 15, 17])
def test_a_function_sees_no_value_beyond_the_end(lib, size):
    divisors = np.arange(1, size + 1, dtype="int32")  # A zero would trap.
    assert_same(lib.quotient(100, divisors), 100 // divisors)


def test_strings_and_the_command_call_functions(lib, path, tmp_path):
    assert_same(cw.expr("lib.times(x, 3)[1:] + 1", x=X), X[1:] * 3 + 1)
    cw.asarray(X).save(tmp_path / "x.zarr")
    libraries = ["--library", f"a={path}", "--library", f"b={adding(0.5)}"]
    run_cli("eval", *libraries, "b.f(a.times(x, x))", "x=x.zarr", "-o", "y.zarr", cwd=tmp_path)
    assert_same(cw.open(tmp_path / "y.zarr"), X * X + 0.5)
    assert "NAME=FILE" in run_cli("eval", "1", "--library", path, status=2).stderr
    assert "cannot load" in run_cli("eval", "1", "--library", f"a={__file__}", status=1).stderr


def test_replacing_a_library_changes_only_new_arrays():
    cw.load_library("lib", adding(1.0))
    old = cw.expr("lib.f(x)", x=X)
    assert_same(old, X + 1)
    cw.load_library("lib", adding(2.0))
    new = cw.expr("lib.f(x)", x=X)
    assert list(cw.libraries()) == ["lib"]
    cw.unregister("lib")
    assert_same(new, X + 2)
    assert_same(old * new, (X + 1) * (X + 2))
    with pytest.raises(cw.ExpressionError, match="no library is loaded"):
        cw.expr("lib.f(x)", x=X)
    with pytest.raises(KeyError, match="lib"):
        cw.unregister("lib")


def test_the_disk_cache_knows_a_library_by_its_content(tmp_path):
    code = "import chunkwise as cw; print(float(cw.load_library('l', 'l.ll').f(1.0)))"
    for number in (1.0, 2.0, 1.0):
        adding(number).rename(tmp_path / "l.ll")
        assert float(run_python(code, cwd=tmp_path).stdout) == 1 + number


def test_a_registered_function_joins_a_library(lib):
    extended = cw.register("lib", lambda x, k: x * k, name="scale")
    assert "scale" in dir(extended) and "scale" not in dir(lib)
    x = X.astype("float32")
    assert_same(cw.expr("lib.scale(x, 2.0)", x=x), x * 2)
    assert_same(cw.expr("lib.times(lib.scale(x, float64(2)), 1)", x=x), x * np.float64(2))


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("lib.times(x)", TypeError, "lib.times takes 2 arguments, not 1"),
        ("lib.poly(x)", TypeError, "argument 1 of lib.poly is float64.*astype"),
        ("lib.quotient(1, 2.5)", TypeError, "argument 2"),
        ("lib.bump(256)", OverflowError, "256"),
        ("lib.first(x)", TypeError, "cannot be called"),
        ("lib.nope(x)", cw.ExpressionError, "unknown function 'lib.nope'; the library has answer"),
        ("lib.times(x, b=1)", cw.ExpressionError, "by position"),
        ("lib.times(x, x[:2, :2])", ValueError, "broadcast"),
    ],
)
def test_a_wrong_call_is_refused(lib, text, error, message):
    with pytest.raises(error, match=message):
        cw.expr(text, x=X)


@pytest.mark.parametrize("name", ["", "a.b", "1a", "np"])
def test_a_name_that_strings_cannot_use_is_refused(path, name):
    with pytest.raises(ValueError, match="name"):
        cw.load_library(name, path)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("int g(int); int f(int x) { return g(x); }", [], "unresolved symbol 'g'"),
        ("extern int v; int f(int x) { return v; }", [], "unresolved symbol 'v'"),
        ("int f(int x) { return x; }", ["--target=wasm32"], "target wasm32"),
        ("_Thread_local int v; int f(int x) { return v++; }", [], "thread-local"),
        (
            "void abort(void); __attribute__((constructor)) void f() { abort(); }",
            [],
            "constructors",
        ),
        ('int f(int x) { __asm__("nonsense"); return x; }', [], "cannot"),
        ("int v = 1;", [], "exports no function"),
    ],
)
def test_a_module_that_cannot_run_here_is_refused(source, options, message):
    with pytest.raises(ValueError, match=message):
        cw.load_library("bad", compile_c(source, *options))
    assert not cw.libraries()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n\nint f(int x);", "not valid bitcode or text IR.*line 3"),
        ("define i32 @f() {\n%a = add i32 %a, 1\nret i32 %a}", "not valid IR"),
        (
            "declare i32 @llvm.amdgcn.workitem.id.x()\n"
            "define i32 @f() {\n%a = call i32 @llvm.amdgcn.workitem.id.x()\nret i32 %a}",
            "cannot be compiled",
        ),
    ],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        cw.load_library("bad", text_ir(text))


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        cw.load_library("bad", tmp_path / "absent.bc")


def test_bitcode_of_a_newer_llvm_is_refused(tmp_path):
    def char6(text):
        """The producer's name is stored in six bits a letter, the lowest first."""
        letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
        return "".join(f"{letters.index(letter):06b}" for letter in reversed(text))

    content = compile_c("int f(int x) { return x; }").read_bytes()
    bits = f"{int.from_bytes(content, 'little'):b}".replace(char6("LLVM19"), char6("LLVM99"))
    (tmp_path / "new.bc").write_bytes(int(bits, 2).to_bytes(len(content), "little"))
    with pytest.raises(ValueError, match="LLVM 99, which is newer"):
        cw.load_library("bad", tmp_path / "new.bc")


def test_damaged_bitcode_never_ends_the_process(path, tmp_path, capfd):
    rng, content, refused = random.Random(0), path.read_bytes(), 0
    for number in range(40):
        damaged = bytearray(content[: rng.randrange(len(content))] if number < 5 else content)
        for _ in range(3):
            damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
        (tmp_path / "damaged.bc").write_bytes(damaged)
        try:
            cw.load_library("damaged", tmp_path / "damaged.bc")
        except ValueError:
            refused += 1
    assert refused > 20
    assert capfd.readouterr().err == ""


def test_many_arguments_are_split_between_kernels():
    names = [f"x{n}" for n in range(32)]
    source = (
        f"long add({', '.join(f'long {name}' for name in names)}) {{return {'+'.join(names)};}}"
    )
    add = cw.load_library("wide", compile_c(source)).add
    rows = np.arange(94 * 20).reshape(94, 20)
    total = add(*rows[:32])
    total = add(add(total, *rows[32:63]), *rows[63:])
    assert_same(total, rows.sum(axis=0))
