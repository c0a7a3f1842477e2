"""What the array API standard adds to NumPy's names: the namespace, devices, dtypes and DLPack."""

import numpy as np
import pytest

import chunkwise as cw
from support import assert_same
from support.special_types import assert_near

VALUES = np.arange(12, dtype="float32").reshape(3, 4)
INFO, NUMPYS_INFO = cw.__array_namespace_info__(), np.__array_namespace_info__()


def standardized(x):
    """Use only the standard, as a library that knows nothing of chunkwise does."""
    xp = x.__array_namespace__()
    ranks = xp.astype(xp.argsort(xp.sort(-x, axis=0), axis=1), xp.result_type(x, 1.5))
    return xp.concat([ranks, xp.ones_like(x, device=x.device) * xp.finfo(x.dtype).eps])


def test_code_for_the_standard_runs_on_either_library():
    assert_same(standardized(cw.asarray(VALUES)), standardized(VALUES))


def test_versions():
    a = cw.zeros(1)
    for version in (None, "2021.12", np.__array_api_version__, cw.__array_api_version__):
        assert a.__array_namespace__(api_version=version) is cw
    with pytest.raises(ValueError, match=r"2020\.10"):
        a.__array_namespace__(api_version="2020.10")


@pytest.mark.parametrize("kind", [None, "bool", "integral", ("real floating", "complex floating")])
def test_inspection_equals_numpys(kind):
    assert INFO.dtypes(kind=kind) == NUMPYS_INFO.dtypes(kind=kind)
    assert INFO.default_dtypes() == NUMPYS_INFO.default_dtypes()
    assert INFO.devices() == (INFO.default_device(),) == (VALUES.device,)


def test_the_stated_number_of_axes_is_the_limit():
    most = INFO.capabilities()["max dimensions"]
    assert cw.zeros([1] * most).ndim == most
    with pytest.raises(ValueError, match="axes"):
        cw.zeros([1] * (most + 1))


def test_questions_about_dtypes_take_arrays():
    a = cw.zeros(1, cw.complex64)
    info = cw.finfo(a)
    assert (info.bits, info.dtype, info.eps) == (32, cw.float32, 2**-23)
    assert type(info.max) is type(info.smallest_normal) is float
    assert cw.iinfo(cw.zeros(1, cw.int8)).min == -128
    assert cw.result_type(a, cw.float64) == cw.complex128
    assert cw.can_cast(a, cw.complex128)
    assert not cw.can_cast(a, cw.float64)
    assert cw.isdtype(a.dtype, ("bool", "complex floating"))


@pytest.mark.parametrize(
    "call",
    """
    cw.asarray(a, device=d); cw.astype(a, "i1", device=d); cw.from_dlpack(a, device=d)
    cw.zeros(1, device=d); cw.ones(1, device=d); cw.empty(1, device=d); cw.full(1, 2, device=d)
    cw.zeros_like(a, device=d); cw.ones_like(a, device=d); cw.empty_like(a, device=d)
    cw.full_like(a, 2, device=d); cw.arange(2, device=d); cw.linspace(0, 1, device=d)
    cw.eye(2, device=d); a.to_device(d)
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
)
def test_the_cpu_is_the_only_device(call):
    names = {"cw": cw, "a": cw.zeros(2)}
    assert eval(call, names | {"d": "cpu"}).device == "cpu"
    with pytest.raises(ValueError, match="cuda"):
        eval(call, names | {"d": "cuda"})


@pytest.mark.parametrize("make", [cw.asarray, cw.from_dlpack])
@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("library", [np.array, cw.asarray])
def test_copy_says_whether_writes_are_shared(make, copy, library):
    given = library(VALUES)
    result = make(given, copy=copy)
    given[0, 0] = 7
    assert result[0, 0].item() == (0 if copy else 7)


def test_a_reshape_is_a_view_unless_it_copies():
    a = cw.asarray(VALUES)
    view, copied = cw.reshape(a, -1, copy=False), cw.reshape(a, -1, copy=True)
    a[0, 0] = 7
    assert (view[0].item(), copied[0].item()) == (7, 0)


@pytest.mark.parametrize(
    ("given", "options"),
    [([1, 2], {}), (VALUES, {"dtype": "float64"}), (VALUES, {"codec": "lz4"})],
)
def test_what_needs_a_copy_is_refused_without_one(given, options):
    with pytest.raises(ValueError, match="copy"):
        cw.asarray(given, copy=False, **options)


@pytest.mark.parametrize("dtype", ["bool", "uint16", "float16", "complex128"])
def test_dlpack_goes_both_ways(dtype):
    values = VALUES.astype(dtype)[::-1, ::2]
    exported = np.from_dlpack(cw.from_dlpack(values).T)
    np.testing.assert_array_equal(exported, values.T, strict=True)


def test_dlpack_keeps_memory_read_only():
    values = VALUES.copy()
    values.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        cw.from_dlpack(values)[0] = 1


def test_dlpack_refuses_before_it_evaluates():
    huge = cw.zeros((10**6, 10**6))
    for options in ({"copy": False}, {"dl_device": (2, 0)}):
        with pytest.raises(BufferError):
            huge.__dlpack__(**options)
    with pytest.raises(BufferError, match="datetime64"):
        huge.astype("int64").astype("M8[s]").__dlpack__()
    with pytest.raises(ValueError, match="stream"):
        huge.__dlpack__(stream=1)


@pytest.mark.parametrize(
    "ends", [(0, 3), (np.float32(0.1), 2), (np.int8(1), np.int8(9)), (1j, 2), (np.complex64(1), 3j)]
)
@pytest.mark.parametrize(("num", "endpoint"), [(7, True), (7, False), (1, True)])
def test_linspace_takes_its_dtype_from_its_ends(ends, num, endpoint):
    values, step = cw.linspace(*ends, num, endpoint, retstep=True)
    expected, expected_step = np.linspace(*ends, num, endpoint, retstep=True)
    assert_near(values, expected)
    assert step == pytest.approx(expected_step, nan_ok=True)


@pytest.mark.parametrize("indexing", ["xy", "ij"])
def test_sparse_grids_equal_numpys(indexing):
    vectors = np.arange(2), np.arange(3.0), np.arange(4)
    ours = np.meshgrid(*map(cw.asarray, vectors), sparse=True, indexing=indexing)
    for grid, expected in zip(
        ours, np.meshgrid(*vectors, sparse=True, indexing=indexing), strict=True
    ):
        assert_same(grid, expected)
