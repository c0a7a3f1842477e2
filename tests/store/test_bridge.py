"""Stores of zarr-python, file systems of fsspec, and file objects."""

import asyncio
import gc
import gzip
import io
import pickle
import sys
import threading
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.storage import FsspecStore, LocalStore, MemoryStore, WrapperStore, ZipStore

import chunkwise as cw
from support import assert_same, run_python
from support.single_files import ARRAYS, write_array
from support.single_files import VALUES as FILE_VALUES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

VALUES = np.random.default_rng(0).random((40, 30))
SMALL = {"chunk_shape": (16, 12), "block_shape": (8, 6)}


class Watched(WrapperStore):
    """Calls `self.rule(verb, key)` before each request, and notes the ranges that are read."""

    def __init__(self, store=None):
        super().__init__(store or MemoryStore())
        self.rule, self.reads = lambda verb, key: None, []

    async def get(self, key, prototype, byte_range=None):
        self.reads.append((key, byte_range))
        if waiting := self.rule("get", key):
            await waiting
        return await super().get(key, prototype, byte_range)

    async def set(self, key, value):
        self.rule("set", key)
        await super().set(key, value)

    def fail(self, verb, ending, error):
        def rule(asked, key):
            if asked == verb and key.endswith(ending):
                raise error

        self.rule = rule

    def content(self):
        return {key: value.to_bytes() for key, value in self._store._store_dict.items()}


def memory_url():
    return f"memory://{uuid.uuid4().hex}/a.zarr"


#: Each gives an empty place that both zarr-python and chunkwise take.
PLACES = {
    "memory": lambda folder: MemoryStore(),
    "local": lambda folder: LocalStore(folder / "a"),
    "wrapped": lambda folder: WrapperStore(LocalStore(folder / "a")),
    "path in a store": lambda folder: zarr.storage.StorePath(MemoryStore(), "in/a"),
    "fsspec store": lambda folder: FsspecStore.from_url(memory_url()),
    "mapper": lambda folder: fsspec.get_mapper(memory_url()),
    "url": lambda folder: memory_url(),
}


@pytest.fixture(params=PLACES)
def place(request, tmp_path):
    return PLACES[request.param](tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shards": (16, 12)},
        {"shards": {"shape": (16, 12), "index_location": "start"}},
        {"zarr_format": 2},
        {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    ],
)
def test_what_zarr_python_wrote_is_read(place, options):
    options = dict(options)
    group = zarr.create_group(place, zarr_format=options.pop("zarr_format", 3))
    group.create_array("g/a", shape=VALUES.shape, dtype="f8", chunks=(8, 6), **options)[:20] = 1
    group.create_array("b", data=VALUES, chunks=(8, 6), **options)
    opened = cw.open(place)
    assert list(opened) == ["b", "g"] and "c" not in opened
    assert_same(opened["b"], VALUES)
    assert_same(opened["b"][17, 5:], VALUES[17, 5:])
    assert_same(opened["g/a"], group["g/a"][...])
    assert_same(cw.open(group["b"]), VALUES)
    assert cw.verify(place).arrays == 2


@pytest.mark.parametrize("format", ["zarr3", "zarr2"])
def test_what_is_saved_changed_and_replaced_is_read_by_zarr_python(place, format):
    def stored(name):
        return zarr.open_group(place, mode="r")[name][...]

    group = cw.save({"a": VALUES, "g/b": VALUES + 1}, place, format=format, **SMALL)
    np.testing.assert_array_equal(stored("g/b"), VALUES + 1)
    group["a"][3:19, 7] = 5
    group["a"].append(VALUES)
    group["a"].resize((70, 25))
    del group["g"]
    expected = np.concatenate([VALUES, VALUES])
    expected[3:19, 7] = 5
    np.testing.assert_array_equal(stored("a"), expected[:70, :25])
    assert list(zarr.open_group(place, mode="r")) == ["a"]
    with pytest.raises(FileExistsError):
        cw.save({"c": VALUES}, place)
    cw.save({"c": cw.open(place)["a"][::-1]}, place, format=format, overwrite=True)
    np.testing.assert_array_equal(stored("c"), expected[69::-1, :25])
    assert list(cw.open(place)) == ["c"]


def test_two_handles_of_one_store_know_of_each_other(place):
    cw.asarray(VALUES).save(place, **SMALL)
    reading, writing = cw.open(place), cw.open(place, mode="r+")
    earlier = reading + 1
    writing[...] = reading[::-1]
    assert_same(reading, VALUES[::-1])
    with pytest.raises(cw.StaleError):
        np.asarray(earlier)


class Database(zarr.abc.store.Store):
    """A user's own store. Nothing tells that two objects of it have the same keys."""

    supports_writes = supports_deletes = supports_listing = True
    __eq__ = object.__eq__

    def __init__(self, rows):
        super().__init__()
        self.rows = rows

    async def get(self, key, prototype, byte_range=None):
        value = await self.rows.get(key, prototype, byte_range)
        await asyncio.sleep(0.001)
        return value

    async def set(self, key, value):
        await self.rows.set(key, value)

    def list_prefix(self, prefix):
        return self.rows.list_prefix(prefix)

    list = list_dir = delete = exists = get_partial_values = None


def ways_to_one_place(kind, folder):
    """Return a function that gives each writer a store, or a client, of its own."""
    memory, url = MemoryStore(), memory_url()
    (folder / "link").symlink_to(folder)
    local = [folder / "a", WrapperStore(LocalStore(folder / "link/a"))]
    return {
        "one store": lambda writer: memory,
        "own class": lambda writer: Database(memory),
        "url": lambda writer: url,
        "clients": lambda writer: (
            FsspecStore.from_url(url)
            if writer % 2
            else fsspec.get_mapper(url, skip_instance_cache=True)
        ),
        "path and link": lambda writer: local[writer % 2],
    }[kind]


@pytest.mark.parametrize("kind", ["one store", "own class", "url", "clients", "path and link"])
def test_threads_that_change_one_chunk_lose_nothing(kind, tmp_path):
    writers, rounds = 4, 10
    way = ways_to_one_place(kind, tmp_path)
    cw.zeros((writers + 1, rounds), "i4").save(way(0))
    start = threading.Barrier(writers, timeout=60)

    def write(writer):
        array = cw.open(way(writer), mode="r+")
        start.wait()
        for step in range(rounds):
            array[writer, step] = 1
            counts = array[-1]
            counts += 1

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(writers)))
    assert cw.open(way(0)).tolist() == [[1] * rounds] * writers + [[writers * rounds] * rounds]


def test_a_write_within_a_write_to_a_like_store_does_not_wait_for_itself():
    outer, inner = (cw.zeros(3).save(Database(MemoryStore())) for _ in range(2))
    outer.update_blocks(lambda *block: inner.fill(1))
    assert inner.tolist() == [1, 1, 1]


def test_writes_on_the_workers_of_a_write_wait_only_for_each_other():
    workers, rounds = 3, 5
    outer = cw.zeros((workers, 1000)).save(Database(MemoryStore()), chunk_shape=(1, 1000))
    memory = MemoryStore()
    cw.zeros(1).save(Database(memory))
    start = threading.Barrier(workers, timeout=60)

    def count(block):
        counter = cw.open(Database(memory), mode="r+")
        start.wait()
        for _ in range(rounds):
            counter += 1
        return block

    ones = cw.asarray(np.ones(outer.shape), block_shape=(1, 1000))
    with cw.config(threads=workers):
        outer[...] = cw.map_blocks(count, ones, dtype="f8")
    assert cw.open(Database(memory)).tolist() == [workers * rounds]
    assert (outer == 1).all()


def test_two_stores_are_not_taken_for_one():
    first, second = (cw.save({"a": VALUES + n}, MemoryStore()) for n in (0, 1))
    second["a"] = first["a"]
    assert_same(second["a"], VALUES)


def test_xarray_opens_a_store_and_keeps_it_from_being_erased(place):
    dataset = xr.Dataset(
        {"t": (("time", "x"), VALUES)}, {"time": xr.date_range("2001", periods=40)}
    )
    dataset.to_zarr(place)
    opened = xr.open_dataset(place, engine="chunkwise")
    with pytest.raises(ValueError, match="has yet to be read"):
        (opened + 1).to_zarr(place, mode="w")
    xr.testing.assert_identical(opened.compute(), dataset)


def test_a_file_url_is_a_path(tmp_path):
    assert cw.save({"a": VALUES}, f"file://{tmp_path}/g").path == str(tmp_path / "g")


def test_a_zip_store(tmp_path):
    with ZipStore(tmp_path / "a.zip", mode="w") as store:
        cw.save({"a": VALUES}, store, **SMALL)
    with ZipStore(tmp_path / "a.zip", mode="r") as store:
        np.testing.assert_array_equal(zarr.open_group(store, mode="r")["a"][...], VALUES)
        assert_same(cw.open(store)["a"][9], VALUES[9])


def test_a_part_of_a_shard_takes_two_ranges():
    store = Watched()
    zarr.create_array(store, data=VALUES, chunks=(8, 6), shards=(40, 30))
    store.reads.clear()
    assert_same(cw.open(store)[9, :6], VALUES[9, :6])
    index, block = (part for key, part in store.reads if key == "c/0/0")
    assert index.suffix == 25 * 16 + 4 and block.end - block.start < 500


def test_many_chunks_are_asked_for_at_once():
    store, all_have_come, waiting = Watched(), asyncio.Event(), []
    zarr.create_array(store, data=VALUES, chunks=(1, 30))

    def rule(_verb, key):
        if key.startswith("c/"):
            waiting.append(key)
            if len(waiting) == 32:
                all_have_come.set()
            return asyncio.wait_for(all_have_come.wait(), 60)

    store.rule = rule
    assert_same(cw.open(store), VALUES)


class Expired(Exception):
    pass


@pytest.mark.parametrize("error", [Expired("renew it"), KeyError("c"), FileNotFoundError("token")])
@pytest.mark.parametrize("key", ["zarr.json", "c/2/1"])
def test_an_exception_of_the_store_reaches_the_caller_and_is_no_absence(key, error):
    store = Watched()
    zarr.create_array(store, data=VALUES, chunks=(8, 6))
    store.fail("get", key, error)
    with pytest.raises(type(error)) as caught:
        cw.open(store).mean().item()
    assert caught.value is error


@pytest.mark.parametrize("key", ["c/2/1", "zarr.json"])
def test_a_save_that_fails_leaves_nothing(key):
    store = Watched()
    store.fail("set", key, Expired())
    with pytest.raises(Expired):
        cw.save({"a": VALUES}, store, **SMALL)
    assert store.content() == {}


def test_an_overwrite_that_fails_leaves_the_old_values_or_names_the_new(tmp_path):
    store = Watched()
    old = cw.asarray(VALUES).save(store, **SMALL)
    content = store.content()
    for verb, key in (("get", "c/2/1"), ("set", "")):
        store.fail(verb, key, Expired())
        with pytest.raises(Expired):
            (old + 1).save(store, overwrite=True)
        assert store.content() == content
    store.fail("set", "c/0/0", Expired())
    with cw.config(temp_dir=tmp_path), pytest.raises(OSError, match="kept at") as caught:
        (old + 1).save(store, overwrite=True)
    assert isinstance(caught.value.__cause__, Expired) and "zarr.json" not in store.content()
    assert_same(cw.open(str(caught.value).rpartition(" at ")[2]), VALUES + 1)


@pytest.mark.parametrize("kind", [lambda path: MemoryStore(), LocalStore], ids=["memory", "local"])
def test_a_read_only_store_refuses_writes_before_any_work(kind, tmp_path):
    writable = kind(tmp_path / "a")
    cw.asarray(VALUES).save(writable)
    store, calls = writable.with_read_only(True), []
    costly = cw.map_blocks(lambda *blocks: calls.append(blocks), cw.asarray(VALUES), dtype="f8")
    for write in (
        lambda: costly.save(store, overwrite=True),
        lambda: cw.save({"a": costly}, store, overwrite=True),
        lambda: cw.create(store, 3, "f4", overwrite=True),
        lambda: cw.convert(writable, store, overwrite=True),
        lambda: cw.open(store, mode="r+"),
    ):
        with pytest.raises(ValueError, match="read-only"):
            write()
    assert not calls


def test_a_store_lives_as_long_as_its_arrays_and_no_pickle_holds_it():
    store = Watched()
    store.token = "hunter2"
    lazy = cw.asarray(VALUES).save(store)[3] + 1
    alive, data = weakref.ref(store), pickle.dumps(lazy)
    del store
    gc.collect()
    assert b"hunter2" not in data
    assert_same(pickle.loads(data), VALUES[3] + 1)
    del lazy
    for _ in range(500):  # A thread in the background may still be letting go of it.
        gc.collect()
        if alive() is None:
            break
        threading.Event().wait(0.01)
    assert alive() is None
    with pytest.raises(FileNotFoundError, match="Python store that this process does not have"):
        pickle.loads(data)


def test_a_plain_url_of_another_scheme_opens_again_from_its_pickle():
    url = memory_url()
    data = pickle.dumps(cw.asarray(VALUES).save(url)[3])
    gc.collect()
    assert cw.save({}, f"{url}2").path == f"{url}2"
    assert_same(pickle.loads(data), VALUES[3])


@pytest.mark.parametrize("array", ARRAYS)
def test_a_single_file_by_a_chained_url(array, tmp_path):
    write_array(tmp_path, array)
    options = {"simplecache": {"cache_storage": str(tmp_path / "cache")}}
    opened = cw.open(f"simplecache::file://{tmp_path}/{array}", storage_options=options)
    assert_same(opened, FILE_VALUES)


def test_files_are_saved_matched_and_joined_through_fsspec():
    folder = memory_url().removesuffix("/a.zarr")
    for day in range(3):
        xr_day = xr.Dataset({"t": (("time", "x"), VALUES[day : day + 1])}, {"time": [day]})
        cw.save(xr_day, f"{folder}/day{day}.nc")
    for options in (None, {"skip_instance_cache": True}):
        assert_same(
            cw.open(f"{folder}/day*.nc/t", concat="time", storage_options=options), VALUES[:3]
        )


@pytest.mark.parametrize(
    "opening",
    [
        lambda path: open(path, "rb"),  # noqa: SIM115
        lambda path: io.BytesIO(path.read_bytes()),
        lambda path: gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(path.read_bytes(), 1))),
        lambda path: fsspec.open(path).open(),
    ],
    ids=["file", "bytes", "gzip", "fsspec"],
)
@pytest.mark.parametrize("array", [name for name in ARRAYS if "folder" not in name])
def test_a_file_object_is_read_and_keeps_its_position(array, opening, tmp_path):
    write_array(tmp_path, array)
    name, _, inner = array.partition("/")
    with opening(tmp_path / name) as file:
        file.seek(5)
        opened = cw.open(file)
        assert_same(opened[inner] if inner else opened, FILE_VALUES)
        assert file.tell() == 5


def test_xarray_takes_file_objects_and_bytes(tmp_path):
    dataset = xr.Dataset({"t": (("time", "x"), VALUES)}, {"time": np.arange(40)})
    contents = [bytes(dataset.isel(time=slice(i, i + 10)).to_netcdf()) for i in range(0, 40, 10)]
    xr.testing.assert_equal(xr.load_dataset(contents[0], engine="chunkwise"), dataset.head(time=10))
    joined = xr.open_mfdataset(list(map(io.BytesIO, contents)), engine="chunkwise")
    xr.testing.assert_identical(joined.compute(), dataset)
    assert_same(cw.open(map(io.BytesIO, contents), concat="time")["t"], VALUES)


def test_bad_files_and_options(tmp_path, monkeypatch):
    write_array(tmp_path, "four.nc/v")
    with open(tmp_path / "four.nc") as text, pytest.raises(TypeError, match="not as text"):
        cw.open(text)
    with open(tmp_path / "four.nc", "rb") as file:
        array = cw.open(file)["v"]
    with pytest.raises(ValueError, match="closed file"):
        np.asarray(array)
    with pytest.raises(cw.DataError, match="plain file"):
        cw.open(io.BytesIO(b"no array" * 99))
    with pytest.raises(ValueError, match="only read"):
        cw.asarray(VALUES).save(io.BytesIO())
    with pytest.raises(FileNotFoundError):
        cw.open(MemoryStore())
    for thing in (tmp_path, MemoryStore()):
        with pytest.raises(TypeError, match="only for a URL"):
            cw.open(thing, storage_options={"anon": True})
    monkeypatch.setitem(sys.modules, "adlfs", None)
    with pytest.raises(ImportError, match="adlfs"):
        cw.open("az://container/a.zarr")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match=r"chunkwise\[fsspec\]"):
        cw.open("az://container/a.zarr")


def test_python_ends_quietly_while_requests_are_under_way():
    code = """
import asyncio, chunkwise as cw, numpy as np, zarr
class Stalling(zarr.storage.WrapperStore):
    async def get(self, key, *rest):
        if key == "c/0":
            raise ConnectionError("stop")
        if key.startswith("c/"):
            await asyncio.sleep(600)
        return await super().get(key, *rest)
memory = zarr.storage.MemoryStore()
zarr.create_array(memory, data=np.arange(1, 100), chunks=(1,))
try:
    with cw.config(threads=1):
        np.asarray(cw.open(Stalling(memory)))
except ConnectionError as error:
    print(error)
"""
    assert run_python(code, timeout=120).stdout == "stop\n"


def in_memory_with_a_folder_marker():
    store = MemoryStore({"a/": zarr.core.buffer.cpu.Buffer.from_bytes(b"")})
    return zarr.storage.StorePath(store, "a")


def with_a_relative_path():
    from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper

    system = AsyncFileSystemWrapper(fsspec.filesystem("file", auto_mkdir=True), asynchronous=True)
    return FsspecStore(system, path="relative.zarr")


@pytest.mark.parametrize("make", [in_memory_with_a_folder_marker, with_a_relative_path])
def test_no_old_chunk_outlasts_a_replacement(tmp_path, monkeypatch, make):
    monkeypatch.chdir(tmp_path)
    store = make()
    for values in ([1, 2, 3, 4], [0, 0, 7, 8]):
        cw.asarray(values).save(store, overwrite=True, chunk_shape=(2,), block_shape=(2,))
        assert np.asarray(cw.open(store)).tolist() == values


def test_a_store_that_cannot_delete_is_not_replaced(tmp_path):
    with ZipStore(tmp_path / "a.zip", mode="w") as store:
        cw.arange(3).save(store)
        with pytest.raises(ValueError, match="cannot replace"):
            cw.arange(5).save(store, overwrite=True)
    assert_same(cw.open(tmp_path / "a.zip"), np.arange(3))
