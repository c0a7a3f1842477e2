"""Changing arrays in place, against NumPy and zarr-python."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import chunkwise as cw
from support import assert_same
from support.keys import basic_keys, keys, outer_keys
from support.strategies import arrays, make_case, make_values, shapes

seeds = st.integers(0, 999)


@st.composite
def view_steps(draw, shape):
    """A function that makes the same view of a chunkwise array and of a NumPy array."""
    axes, size = range(len(shape)), math.prod(shape)
    kind = draw(st.sampled_from(["key", "key", "new axis", "permute", "flip", "reshape"]))
    if kind == "key":
        key = np.index_exp[draw(basic_keys(shape))]
        # Without an ellipsis, an integer for each axis gives a value and no view.
        return lambda x: x[key if ... in key else (*key, ...)]
    if kind == "new axis":
        axis = draw(st.integers(0, len(shape)))
        return lambda x: np.expand_dims(x, axis)
    if kind == "permute":
        order = draw(st.permutations(axes))
        return lambda x: np.permute_dims(x, order)
    if kind == "flip" and shape:
        axis = draw(st.sampled_from(axes))
        return lambda x: np.flip(x, axis)
    rows = draw(st.sampled_from([n for n in range(1, size + 1) if size % n == 0] or [1]))
    new_shape = draw(st.sampled_from([(size,), (rows, size // rows), (rows, 1, size // rows)]))
    return lambda x: x.reshape(new_shape)


def write_through_views(data, array, values):
    """Write to both through the same chain of views."""
    # NumPy's reshape may copy, so its side follows the elements' numbers.
    numbers = np.arange(values.size).reshape(values.shape)
    for _ in range(data.draw(st.integers(1, 4))):
        step = data.draw(view_steps(numbers.shape))
        array, numbers = step(array), step(numbers)
    # Repeats matter most along axes of extent 1, which may stand for none of the array's.
    repeats = [
        (*[slice(None)] * axis, [0] * count)
        for axis, side in enumerate(numbers.shape)
        for count in (2, 3)
        if side == 1
    ]
    key = data.draw(keys(numbers.shape) | st.sampled_from(repeats or [...]))
    try:
        chosen = np.asarray(numbers[key])
    except IndexError:
        return
    if data.draw(st.booleans()):
        array[key] = values.flat[chosen] = make_values(chosen.shape, "int32", seed=data.draw(seeds))
    else:
        array[key] += 3
        values.flat[chosen] = np.add(values.flat[chosen], 3)


class Changes(RuleBasedStateMachine):
    @initialize(
        case=arrays(
            shapes(min_dims=1, max_dims=3, max_side=7),
            "int32",
            styles=("ramp", "runs"),
            places=("memory", "disk"),
            codecs=("lz4", "none"),
        )
    )
    def start(self, case):
        self.array, self.values, self.path = case.array, case.values.copy(), case.path
        self.earlier = None if self.path else (self.array + 0, self.values.copy())

    def axis(self, data):
        return data.draw(st.integers(0, self.values.ndim - 1))

    def slices(self, data, axis, count):
        shape = (*self.values.shape[:axis], count, *self.values.shape[axis + 1 :])
        return make_values(shape, "int32", seed=data.draw(seeds))

    @rule(data=st.data(), as_scalar=st.booleans())
    def assign(self, data, as_scalar):
        key = data.draw(keys(self.values.shape))
        try:
            shape = self.values[key].shape
        except IndexError:
            return
        new = make_values(() if as_scalar else shape, "int32", seed=data.draw(seeds))
        self.array[key] = self.values[key] = new

    @rule(data=st.data())
    def assign_outer(self, data):
        key, numpy_key = data.draw(outer_keys(self.values.shape))
        new = make_values(self.values[numpy_key].shape, "int32", seed=data.draw(seeds))
        self.array.oindex[key] = self.values[numpy_key] = new

    @rule(data=st.data())
    def add_to_a_view(self, data):
        key = data.draw(basic_keys(self.values.shape))
        self.array[key] += 3
        self.values[key] += 3

    @rule(data=st.data())
    def assign_from_itself(self, data):
        axis = self.axis(data)
        self.array[...] = cw.flip(self.array, axis=axis) + self.array - self.array.sum()
        self.values[...] = np.flip(self.values, axis) + self.values - self.values.sum()

    @rule(data=st.data())
    def assign_through_a_reshape(self, data):
        key = data.draw(st.slices(self.values.size))
        self.values = np.ascontiguousarray(self.values)
        new = make_values(self.values.reshape(-1)[key].shape, "int32", seed=data.draw(seeds))
        self.array.reshape(-1)[key] = self.values.reshape(-1)[key] = new

    @rule(data=st.data())
    def write_through_a_chain_of_views(self, data):
        write_through_views(data, self.array, self.values)

    @rule(data=st.data())
    def resize(self, data):
        shape = data.draw(shapes(self.values.ndim, self.values.ndim))
        self.array.resize(shape)
        kept = tuple(slice(min(pair)) for pair in zip(shape, self.values.shape, strict=True))
        resized = np.zeros(shape, "int32")
        resized[kept] = self.values[kept]
        self.values = resized

    @rule(data=st.data(), count=st.integers(0, 3))
    def append(self, data, count):
        axis = self.axis(data)
        new = self.slices(data, axis, count)
        self.array.append(new, axis=axis)
        self.values = np.concatenate([self.values, new], axis)

    @rule(data=st.data(), count=st.integers(1, 3), scattered=st.booleans())
    def insert(self, data, count, scattered):
        axis = self.axis(data)
        place = st.integers(-self.values.shape[axis], self.values.shape[axis])
        places = [data.draw(place) for _ in range(count if scattered else 1)]
        new = self.slices(data, axis, count)
        self.array.insert(places if scattered else places[0], new, axis=axis)
        self.values = np.insert(self.values, places, new, axis)

    @rule(data=st.data())
    def delete(self, data):
        axis = self.axis(data)
        side = self.values.shape[axis]
        place = st.integers(-side, side - 1)
        which = data.draw(
            st.slices(side) | place | st.lists(place, min_size=1) if side else st.slices(0)
        )
        self.array.delete(which, axis=axis)
        self.values = np.delete(self.values, which, axis)

    @invariant()
    def equals_numpy(self):
        assert_same(self.array, self.values)
        if self.path:
            reopened = zarr.open_array(self.path, mode="r")[...]
            np.testing.assert_array_equal(reopened, self.values, strict=True)
        else:
            assert_same(*self.earlier)


TestChanges = Changes.TestCase
TestChanges.settings = settings(max_examples=settings().max_examples, stateful_step_count=10)


@given(arrays(dtype="int16", places=("wrapped",)), st.data())
def test_assigning_to_wrapped_memory_equals_numpy(case, data):
    key, values = data.draw(keys(case.values.shape)), case.values.copy()
    try:
        new = make_values(values[key].shape, "int16", seed=1)
    except IndexError:
        return
    case.array[key] = values[key] = new
    assert_same(case.array, values)


@given(arrays(shapes(max_dims=3, max_side=7), "int32", places=("wrapped",)), st.data())
def test_writing_to_wrapped_memory_through_views_equals_numpy(case, data):
    values = case.values.copy()
    write_through_views(data, case.array, values)
    assert_same(case.array, values)


@pytest.fixture(params=["memory", "disk", "wrapped"])
def case(request):
    layout = {"chunk_shape": (8, 32), "block_shape": (4, 16)}
    if request.param == "wrapped":
        layout = {"order": "C", "step": 1}
    return make_case(make_values((50, 70), "float64"), request.param, layout)


def test_overlapping_assignments_read_the_old_values(case):
    for a in (case.array, case.values):
        a[1:] = a[:-1]
        a[:, :-3] = a[:, 3:]
        a[:50, :50] = a[:50, :50].T
        a[:10] = (
            np.concatenate([a[20:25], a[:5]]) if a is case.values else cw.concat([a[20:25], a[:5]])
        )
    assert_same(case.array, case.values)


def test_repeats_on_a_new_axis_leave_the_rest_of_the_block(case):
    for a in (case.array, case.values):
        a[None, :2, :16][[0, 0]] = np.arange(64).reshape(2, 2, 16)
        a[8:12, 16:20, None][..., [0] * 4] = -1
    assert_same(case.array, case.values)


@pytest.mark.parametrize("rows", [50, 20], ids=["all", "a part"])
def test_a_wrapped_array_of_the_same_store_gives_the_old_values(tmp_path, rows):
    values = make_values((50, 3), "int32")
    a = cw.wrap(values).save(tmp_path / "a", chunk_shape=(4, 3))
    with cw.config(threads=1):
        a[:rows] = cw.wrap(zarr.open_array(tmp_path / "a"))[:rows][::-1]
    assert_same(a, np.concatenate([values[:rows][::-1], values[rows:]]))


def test_updating_from_itself_and_another_array(case):
    other = make_values((70,), "float32")
    case.array[...] = case.array + 2 * cw.asarray(other)
    assert_same(case.array, case.values + 2 * other)


def test_a_view_sees_writes_and_its_writes_reach_the_base(case):
    view, expected = case.array[::-2].T[3:], case.values[::-2].T[3:]
    for base, part in ((case.array, view), (case.values, expected)):
        base[1] = 5
        part[:2, [1, 1, 4]] = [1, 2, 3]
        part *= 2
    assert_same(view, expected)
    assert_same(case.array, case.values)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda a: a.__setitem__(50, 0), IndexError),
        (lambda a: a.__setitem__([0, 1, 50], 0), IndexError),
        (lambda a: a.__setitem__(0, np.zeros(69)), ValueError),
        (lambda a: a.__iadd__(np.zeros((2, 50, 70))), ValueError),
        (lambda a: a.__iand__(1), TypeError),
        (lambda a: cw.broadcast_to(a, (2, 50, 70)).__setitem__(0, 0), ValueError),
        (lambda a: cw.sliding_window_view(a, 2, axis=0).__setitem__(0, 0), ValueError),
        (lambda a: a.append(np.zeros((2, 69))), ValueError),
        (lambda a: a.append(np.zeros((2, 70)), axis=2), np.exceptions.AxisError),
        (lambda a: a.insert(51, 0), IndexError),
        (lambda a: a.delete(50), IndexError),
        (lambda a: a.resize((5,)), ValueError),
        (lambda a: a.resize((-1, 5)), ValueError),
        (lambda a: a[1:].resize((5, 5)), ValueError),
    ],
)
def test_a_bad_change_raises_and_changes_nothing(case, change, error):
    with pytest.raises(error):
        change(case.array)
    assert_same(case.array, case.values)


def test_assignment_casts_as_numpy_does():
    a = cw.asarray(np.zeros(3, np.int8))
    a[0], a[1:] = 2.9, np.array([-1.5, 3.5])
    assert_same(a, np.array([2, -1, 3], np.int8))
    for too_large in (300, np.int64(300)):
        with pytest.raises(OverflowError):
            a[0] = too_large
    for nan in (float("nan"), np.float32("nan")):
        with pytest.raises(ValueError, match="NaN"):
            a[0] = nan
    with pytest.raises(TypeError, match="float64 to int8"):
        a += 0.5


@pytest.mark.parametrize("place", ["memory", "disk", "wrapped"])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_assigning_by_a_large_mask(place, dtype):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, 900)).astype(dtype)
    layout = {"order": "C", "step": 1} if place == "wrapped" else {"chunk_shape": (300, 400)}
    a = make_case(values.copy(), place, layout).array
    mask = rng.random(values.shape) < 0.5
    for array in (a, values):
        array[array.real < 0] = 0
        array[array.real > 3] = np.nan
        array.T[::-1][mask.T] = array[0, 0] + 1
        array.reshape(900, 1000)[mask.reshape(900, 1000)[::-1]] = 7
        array[mask] += 1
        array.T[::-1][mask.T] = np.arange(mask.sum())
        array[200:][mask[200:]] = array[:800][mask[200:]] * 2
        array[~mask] = [5]
    np.testing.assert_array_equal(np.asarray(a), values, strict=True)


@pytest.mark.parametrize("make", [cw.asarray, cw.wrap])
def test_elements_swap_as_in_numpy(make):
    a = make(np.array([1, 2, 3]))
    a[0], a[2] = a[2], a[0]
    assert_same(a, np.array([3, 2, 1]))


def test_an_expression_is_computed_on_its_first_write_and_leaves_its_operands():
    a = cw.asarray([1, 2, 3])
    doubled = a * 2
    view = doubled[1:]
    doubled += 1
    assert doubled.nbytes_stored is None
    view[0] = 0
    assert doubled.nbytes_stored is not None
    assert_same(doubled, np.array([3, 0, 7]))
    assert_same(a, np.array([1, 2, 3]))


def test_an_expression_over_a_stored_array_raises_after_a_write(tmp_path):
    stored = cw.arange(9).save(tmp_path / "a")
    other_handle = cw.open(tmp_path / "a")
    expression, view = other_handle + 1, other_handle[:2]
    stored[0] = 5
    with pytest.raises(RuntimeError, match=str(tmp_path / "a")):
        np.asarray(expression)
    assert_same(view, np.array([5, 1]))


def test_a_handle_notices_what_other_programs_do_to_its_array(tmp_path):
    path = tmp_path / "a"
    zarr.create_array(path, data=np.arange(4.0), chunks=(2,))
    a = cw.open(path)
    zarr.open_array(path).append(np.ones(2))
    assert_same(a, np.arange(4.0))
    zarr.create_array(path, data=np.arange(4), chunks=(2,), overwrite=True)
    with pytest.raises(cw.StaleError, match="another program"):
        np.asarray(a)
    assert_same(a, np.arange(4))
    path.rename(tmp_path / "moved")
    with pytest.raises(cw.StaleError, match="removed"):
        np.asarray(a)


def test_updating_a_member_in_place_keeps_its_layout(tmp_path):
    group = cw.create_group(tmp_path / "g")
    group.create("a", (100,), "float32", chunk_shape=(10,), codec="zstd")
    group["a"] += 1
    assert group["a"].chunk_shape == (10,)
    assert_same(group["a"], np.ones(100, "float32"))


def test_read_only_arrays_say_how_to_write(tmp_path):
    cw.arange(9).save(tmp_path / "a", attrs={"scale_factor": 0.5})
    with pytest.raises(ValueError, match="decode=False"):
        cw.open(tmp_path / "a", "r+")[0] = 1
    with pytest.raises(ValueError, match=r"r\+"):
        cw.open(tmp_path / "a", decode=False)[1:].__iadd__(1)


def test_shrinking_and_growing_shows_the_fill_value(tmp_path):
    a = cw.create(tmp_path / "a", (4, 6), "int8", fill_value=-1, chunk_shape=(2, 3))
    a[...] = 1
    corner, far = a[:1, :1], a[3]
    a.resize((1, 1))
    assert int(corner.sum()) == 1
    with pytest.raises(RuntimeError, match="resized"):
        np.asarray(far)
    a.resize((4, 6))
    assert_same(a, np.where(np.arange(24).reshape(4, 6) == 0, 1, -1).astype("int8"))


def chunk_files(path):
    files = [file for file in (path / "c").rglob("*") if file.is_file()]
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def test_an_append_touches_only_the_edge(tmp_path):
    a = cw.create(tmp_path / "a", (0, 20), "float32", chunk_shape=(4, 10), block_shape=(2, 5))
    values = make_values((11, 20), "float32")
    a.append(values[:9])
    before = chunk_files(tmp_path / "a")
    a.append(values[9])
    a.append(values[10:])
    after = chunk_files(tmp_path / "a")
    assert {file.parent.name for file in after if after[file] != before[file]} == {"2"}
    assert_same(a, values)


def test_a_large_mask_touches_only_the_chunks_that_it_selects_from(tmp_path):
    a = cw.zeros(900_000, dtype="int8").save(tmp_path, chunk_shape=(300_000,))
    before = chunk_files(tmp_path)
    a[np.arange(900_000) > 600_000] = 1
    assert [file.name for file, now in chunk_files(tmp_path).items() if now != before[file]] == [
        "2"
    ]


@pytest.mark.parametrize("place", ["memory", "disk"])
def test_many_small_writes_do_not_make_the_array_grow(place):
    layout = {"chunk_shape": (64, 64), "block_shape": (16, 16), "codec": "none"}
    a = make_case(make_values((64, 64), "float32"), place, layout).array
    size = a.nbytes_stored
    for i in range(100):
        a[i % 64, 7 * i % 64] = i
    assert a.nbytes_stored == size


def test_threads_with_a_handle_each_write_to_one_block(tmp_path):
    group = cw.create_group(tmp_path / "g")
    group.create("v", (32, 100), "int64")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda row: group["v"].__setitem__(row, row + 1), range(32)))
    assert_same(group["v"], np.repeat(np.arange(1, 33), 100).reshape(32, 100))


def test_threads_write_to_one_array_without_losing_updates():
    a = cw.zeros((4, 50), dtype="int64").compute()

    def count(row):
        for _ in range(30):
            view = a[row]
            view += 1

    threads = [threading.Thread(target=count, args=(i % 4,)) for i in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(a, np.full((4, 50), 60))


def test_values_that_do_not_fit_a_large_mask_change_nothing(tmp_path):
    values = np.arange(10**6)
    a = cw.asarray(values).save(tmp_path / "a")
    with pytest.raises(ValueError, match="broadcast"):
        a[values % 2 == 0] = values[:499_999]
    assert_same(a, values)


def test_handles_that_assign_arrays_through_disjoint_large_masks_keep_all(tmp_path):
    values = np.arange(1_200_000)
    cw.zeros(values.shape, dtype="int64").save(tmp_path / "a", chunk_shape=(200_000,))

    def assign(rest):
        cw.open(tmp_path / "a", "r+")[values % 3 == rest] = values[rest::3]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(assign, range(3)))
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "a")[:], values)


@pytest.mark.parametrize("value", [0, -0.0, 3, np.nan, True, 2 + 1j])
def test_a_write_to_a_constant_array_keeps_the_rest_and_its_padding(value):
    a, expected = cw.full((70, 301, 203), value), np.full((70, 301, 203), value)
    for array in (a, expected):
        array[5, 6] = 1
    a.resize((71, 310, 210))
    assert np.asarray(a).tobytes() == np.pad(expected, [(0, 1), (0, 9), (0, 7)]).tobytes()


@pytest.mark.parametrize("value", [0, 7])
def test_a_write_to_a_terabyte_of_one_value_does_not_compute_it(value):
    a = cw.full((100_000, 100_000 if value else 1_250_000), float(value))
    with cw.config(progress=lambda progress: sizes.append(progress.bytes_total)):
        sizes = [0]
        a[0, 0] = 1
    assert max(sizes) < 2**20
    assert (a[0, :2].tolist(), a[-1, -1].item()) == ([1, value], value)


@pytest.mark.parametrize("format", ["zarr3", "zarr2"])
@pytest.mark.parametrize(("shape", "axis"), [((0, 1000), 0), ((1000, 0), 1), ((1, 500), 0)])
def test_an_array_made_for_appending_has_chunks_of_a_few_slices(shape, axis, format, tmp_path):
    values = np.zeros(shape, "float32")
    a = cw.asarray(values).save(tmp_path / "a", format=format)
    assert 8 <= a.chunk_shape[axis] <= 32
    for step in range(40):
        added = np.full((*shape[:axis], 1, *shape[axis + 1 :]), step, "float32")
        a.append(added, axis)
        values = np.concatenate([values, added], axis)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "a")[:], values, strict=True)


@pytest.mark.parametrize("reads_target", [False, True])
def test_an_array_assigned_through_a_large_mask_leaves_other_chunks_alone(reads_target, tmp_path):
    values = np.random.default_rng(0).random((2000, 1000), "float32")
    a = cw.create(tmp_path / "a", values.shape, "float32", keep_bits=4, chunk_shape=(400, 1000))
    cw.open(tmp_path / "a", "r+")[:1600] = values[:1600]
    mask = np.zeros(values.shape, bool)
    mask[:400] = True
    a[mask] = a[mask] * 0 + 1 if reads_target else np.ones(400_000)
    values[:400], values[1600:] = 1, 0
    assert_same(a, values)
    assert not (tmp_path / "a/c/4").exists()


def test_members_of_one_time_step_can_be_joined_and_written_by_dask(tmp_path):
    paths = [tmp_path / f"{step}.zarr" for step in range(3)]
    for step, path in enumerate(paths):
        bounds = xr.Dataset({"bounds": (("time", "end"), [[step, step + 1]])}, {"time": [step]})
        cw.save(bounds, path)
    xr.open_mfdataset(paths, engine="zarr").to_zarr(tmp_path / "all", consolidated=False)
    assert zarr.open_array(tmp_path / "all/bounds")[:, 1].tolist() == [1, 2, 3]


def test_one_slice_is_not_padded_for_a_lossy_codec(tmp_path):
    assert cw.ones((1, 20, 32)).save(tmp_path / "a", codec="zfp:rate=8").chunk_shape[0] == 1
