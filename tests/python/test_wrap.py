"""Live views of other people's memory and arrays."""

import array
import gc
import weakref

import netCDF4
import numpy as np
import pytest
import zarr

import chunkwise as cw
from support import assert_same

VALUES = np.arange(60.0).reshape(3, 4, 5)


def unaligned(values):
    memory = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    memory[...] = values
    return memory


def record_field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


ARRANGEMENTS = {
    "C": np.array,
    "Fortran": np.asfortranarray,
    "reversed": lambda values: values.copy()[::-1, :, ::-2],
    "unaligned": unaligned,
    "record field": record_field,
    "no axes": lambda values: np.array(values[1, 1, 1]),
    "empty": lambda values: values.copy()[:, :0],
}


@pytest.mark.parametrize("arrange", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_a_numpy_array_is_live_both_ways(arrange):
    memory = arrange(VALUES)
    wrapped = cw.wrap(memory)
    doubled = wrapped * 2
    memory += 1
    assert_same(doubled, memory * 2)
    assert_same(cw.asarray(memory), memory)
    expected = memory - 7
    wrapped -= 7
    np.testing.assert_array_equal(memory, expected)


def test_the_other_byte_order():
    memory = VALUES.astype(VALUES.dtype.newbyteorder())
    wrapped = cw.wrap(memory)
    assert_same(cw.asarray(memory), VALUES)
    memory += 1
    assert_same(wrapped + memory, 2 * (VALUES + 1))


def test_buffers():
    numbers = array.array("i", [1, 2, 3])
    cw.wrap(numbers)[1] = 9
    assert numbers.tolist() == [1, 9, 3]
    assert_same(cw.wrap(b"ab"), np.array([97, 98], "uint8"))


@pytest.mark.parametrize("memory", [b"ab", np.broadcast_to(np.uint8(1), (2,))], ids=type)
def test_read_only_memory_stays_so(memory):
    with pytest.raises(ValueError, match="read-only"):
        cw.wrap(memory)[0] = 0


def test_the_memory_lives_exactly_as_long_as_it_is_needed():
    memory = VALUES.copy()
    alive = weakref.ref(memory)
    lazy = cw.wrap(memory) + 1
    del memory
    assert_same(lazy, VALUES + 1)
    assert alive() is not None
    del lazy
    gc.collect()
    assert alive() is None


class Sliceable:
    shape, dtype, chunks = VALUES.shape, VALUES.dtype, (1, 2, 5)

    def __init__(self, read=VALUES.__getitem__):
        self.read = read
        self.keys = []

    def __getitem__(self, key):
        self.keys.append(key)
        return self.read(key)


def test_only_the_chunks_needed_are_read():
    source = Sliceable()
    assert_same(cw.wrap(source)[2, 2:, ::2] + 1, VALUES[2, 2:, ::2] + 1)
    assert [key[:2] for key in source.keys] == [np.s_[2:3, 2:4]]


def test_a_zarr_python_array():
    stored = zarr.create_array({}, data=VALUES, chunks=(2, 3, 2))
    wrapped = cw.wrap(stored)
    stored[0] = 0
    assert_same(wrapped.T, stored[...].T)


def test_an_exception_from_the_object_reaches_the_caller():
    problem = ConnectionError("gone")

    def fail(key):
        raise problem

    with pytest.raises(ConnectionError) as caught:
        cw.wrap(Sliceable(fail)).sum().item()
    assert caught.value is problem


@pytest.mark.parametrize("read", [lambda key: VALUES, lambda key: VALUES[key].astype("float32")])
def test_an_object_that_returns_something_else_is_caught(read):
    with pytest.raises(ValueError, match="returned"):
        np.asarray(cw.wrap(Sliceable(read)))


def test_an_object_may_itself_use_chunkwise():
    inner = cw.asarray(VALUES, block_shape=(1, 2, 2))
    assert_same(cw.wrap(Sliceable(lambda key: np.asarray(inner[key] * 2))) + 1, VALUES * 2 + 1)


def test_a_netcdf_variables_missing_values_are_not_unmasked(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as dataset:
        dataset.createDimension("x", 3)
        variable = dataset.createVariable("v", "f4", "x")
        variable[:2] = 1
        for use in (cw.asarray, lambda x: np.asarray(cw.wrap(x))):
            with pytest.raises(TypeError, match="mask"):
                use(variable)


def test_a_list_cannot_be_live():
    with pytest.raises(TypeError, match="asarray"):
        cw.wrap([1, 2])
