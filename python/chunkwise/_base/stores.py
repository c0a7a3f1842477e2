"""Python's stores, file systems and files, in the one form that the engine's bridge takes.

Only bytes cross the bridge. Up to 64 of the engine's threads call an adapter at once, and each
waits for its own answer.
"""

from __future__ import annotations

import contextlib
import inspect
import io
import itertools
import os
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

from . import icechunk_files
from .places import class_names, in_file_system, place_of

#: What zarr-python takes to mean that a file system has no such file.
_ABSENT = (FileNotFoundError, IsADirectoryError, NotADirectoryError)
#: What is written to these stays in memory, until a call that only their owner can make.
_WRITE_NOWHERE = {"fsspec.ReferenceFileSystem", "fsspec.AbstractArchiveFileSystem"}
#: Of these stores it is known which objects share their keys.
_SELF_CONTAINED = {"zarr.MemoryStore", "icechunk.IcechunkStore"}


class Adapter:
    """As `BridgedStore` in bridge.hpp. A store that does not list or write leaves those out."""

    #: Followed by a key, it is the place of that key.
    place: str
    identity: str
    lists = writes = holds_only_nodes = has_file_parts = False

    def _is_at(self, place: str, client: object) -> None:
        self.place = place
        # Two servers may have buckets of one name, so a URL says nothing without its client.
        is_url = "://" in place and not place.startswith("object://")
        self.identity = f"{id(client)} {place}" if is_url else place

    def get(self, key: str, start: int, stop: int | None) -> Any:
        raise NotImplementedError

    def size(self, key: str) -> int:
        raise NotImplementedError


class ZarrStore(Adapter):
    """A `Store` of zarr-python. Its calls run on that library's event loop, as it expects."""

    def __init__(self, store: Any) -> None:
        from zarr.abc import store as interface
        from zarr.core.buffer import cpu
        from zarr.core.sync import sync

        self._store = self.base = store
        while "zarr.WrapperStore" in class_names(type(self.base)):
            self.base = self.base._store
        self._interface, self._buffers, self._wait = interface, cpu.buffer_prototype, sync
        self.holds_only_nodes = "icechunk.IcechunkStore" in class_names(type(self.base))
        # A session turns read-only with its commit, which its store's flag does not follow.
        is_closed = self.holds_only_nodes and self.base.session.read_only
        self.writes = bool(store.supports_writes and not store.read_only and not is_closed)
        self.lists = bool(store.supports_listing)
        client = getattr(self.base, "fs", getattr(self.base, "store", self.base))
        self._is_at(place_of(store).rstrip("/") + "/", getattr(client, "sync_fs", client))
        if self.place.startswith("object://") and _SELF_CONTAINED.isdisjoint(
            class_names(type(self.base))
        ):
            # Another object of its class may lead to the same keys.
            self.identity = f"{self.place} object://{type(client).__name__}/"
        sync(store._ensure_open())
        # A wrapper or a subclass may want to see each read.
        is_plain_session = class_names(type(store))[0] == "icechunk.IcechunkStore"
        self._folder = icechunk_files.local_folder(store.session) if is_plain_session else None
        self.has_file_parts = self._folder is not None

    def file_part(self, key: str) -> tuple[bytes, int, int] | None:
        assert self._folder is not None
        return self._wait(icechunk_files.file_part(self._store.session, self._folder, key))

    def get(self, key: str, start: int, stop: int | None) -> Any:
        part: Any = None
        if stop is not None:
            part = self._interface.RangeByteRequest(start, stop)
        elif start < 0:
            part = self._interface.SuffixByteRequest(-start)
        value = self._wait(self._store.get(key, self._buffers, part))
        return None if value is None else value.as_numpy_array()

    def size(self, key: str) -> int:
        if type(self._store).getsize is self._interface.Store.getsize:  # That gets the value.
            return 0
        try:
            return int(self._wait(self._store.getsize(key)))
        except _ABSENT:
            return 0

    async def _listed(self, method: str, prefix: str, enough: int | None = None) -> list[str]:
        found = []
        listing: AsyncIterator[str] = getattr(self._store, method)(prefix)
        async for key in listing:
            # A folder's own marker, or a neighbour's key, must not use up `enough`.
            if enough is None or (key.startswith(prefix) and key[len(prefix) :].strip("/")):
                found.append(key)
            if len(found) == enough:
                break
        return found

    def names(self, prefix: str) -> list[str]:
        return list(self._wait(self._listed("list_dir", prefix)))

    def keys(self, prefix: str, enough: int | None) -> list[str]:
        start = prefix and prefix + "/"
        # Icechunk refuses to list below anything but the root, an array or a group.
        if self.holds_only_nodes and start and self.get(start + "zarr.json", 0, None) is None:
            return []
        found = self._wait(self._listed("list_prefix", start, enough))
        return [key.removeprefix(start) for key in found if key.startswith(start)]

    def put(self, key: str, value: bytes) -> None:
        # A replacement begins with a trial key, which such a store would keep.
        if not self._store.supports_deletes and key.rpartition("/")[2].startswith(".chunkwise-"):
            raise ValueError(f"a {type(self.base).__name__} cannot replace what it holds")
        self._wait(self._store.set(key, self._buffers.buffer.from_bytes(value)))

    def remove(self, key: str) -> None:
        self._wait(self._store.delete(key))


class FileSystem(Adapter):
    """A file system of fsspec, around one of its paths. That is the key `self.key`."""

    def __init__(self, system: Any, path: str, key: str | None = None) -> None:
        """`key` stands for `path`. By default it is all of that but its root or its server."""
        self._system, self._query = system, ""
        is_web = "://" in path
        if is_web:
            path, mark, query = path.partition("?")
            self._query = mark + query
        path = path.rstrip("/")
        own = "/".join(path.split("/")[3:]) if is_web else path.lstrip("/")
        self.key = own if key is None else key
        self._root = path.removesuffix(own) + ("/" if is_web and not own else "")
        if not self.key.endswith(own):  # The file system spells the path in a way of its own.
            self._root = path + "/"
        #: The server, which begins the keys of a URL but not the paths of its file system.
        self._host = self.key.removesuffix(own)
        self._top = "" if is_web else self.key.partition("/")[0]
        self._secrets = [x for x in (self._query, self._root.rpartition("@")[0]) if x]
        kinds = class_names(type(system))
        self.lists = not is_web
        self.writes = not is_web and _WRITE_NOWHERE.isdisjoint(kinds)
        self._is_at(in_file_system(system, path).removesuffix(self.key), system)
        # s3fs would ask for the size of each value first, to fetch a long one in parts.
        cuts_up = "s3fs.S3FileSystem" in kinds and (
            "max_concurrency" in inspect.signature(system._cat_file).parameters
        )
        self._in_one_request = {"max_concurrency": 1} if cuts_up else {}
        # A cache would hand one thread the file that another is still downloading, and FTP has a
        # single connection.
        turns = 1 if "fsspec.FTPFileSystem" in kinds else 64
        is_cache = "fsspec.CachingFileSystem" in kinds
        self._locks = [threading.Lock() for _ in range(turns * (is_cache or not system.async_impl))]

    def _path(self, key: str) -> str:
        # Above a bucket there are only other buckets, which are not to be asked.
        if self._top and key.partition("/")[0] != self._top:
            raise FileNotFoundError(key)
        inner = (key + "/").removeprefix(self._host).strip("/")
        return (self._root + inner if inner else self._root.rstrip("/")) + self._query

    @contextlib.contextmanager
    def _using(self, key: str) -> Iterator[str]:
        locks = self._locks
        try:
            with locks[hash(key) % len(locks)] if locks else contextlib.nullcontext():
                yield self._path(key)
        except Exception as error:
            if isinstance(error, _ABSENT) or not self._secrets:
                raise
            # Its message may quote the URL's password or signature, escaped in any way.
            status = getattr(error, "status", None)
            raise OSError(f"cannot read {key}: {type(error).__name__} {status or ''}") from None

    def get(self, key: str, start: int, stop: int | None) -> Any:
        with contextlib.suppress(*_ABSENT), self._using(key) as path:
            if start == 0 and stop is None:
                return self._system.cat_file(path, **self._in_one_request)
            return self._system.cat_file(path, start=start, end=stop)
        return None

    def size(self, key: str) -> int:
        with contextlib.suppress(*_ABSENT), self._using(key) as path:
            info = self._system.info(path)
            return int(info.get("size") or 0) if info["type"] == "file" else 0
        return 0

    def _below(self, prefix: str, enough: int | None, is_deep: bool) -> list[str]:
        with contextlib.suppress(*_ABSENT), self._using(prefix) as path:
            self._system.invalidate_cache(path)
            if not is_deep:
                found = self._system.ls(path, detail=False)
            elif enough is None:
                found = self._system.find(path)
            else:
                walk = self._system.walk(path, on_error="raise")
                found = (f"{folder}/{name}" for folder, _, names in walk for name in names if name)
            start = (path.strip("/") + "/").lstrip("/")
            keys = (x.strip("/") for x in found)
            below = (key.removeprefix(start) for key in keys if key and key.startswith(start))
            return list(itertools.islice(below, enough))
        return []

    def names(self, prefix: str) -> list[str]:
        return self._below(prefix, None, is_deep=False)

    def keys(self, prefix: str, enough: int | None) -> list[str]:
        return self._below(prefix, enough, is_deep=True)

    def put(self, key: str, value: bytes) -> None:
        with self._using(key) as path:
            if not self._system.async_impl:  # Object stores have no folders.
                self._system.makedirs(os.path.dirname(path), exist_ok=True)
            self._system.pipe_file(path, value)

    def remove(self, key: str) -> None:
        with contextlib.suppress(*_ABSENT), self._using(key) as path:
            self._system.rm_file(path)


class OpenFile(Adapter):
    """A binary file that is open for reading, as a store whose one key is `self.key`."""

    def __init__(self, file: Any) -> None:
        if isinstance(file, io.TextIOBase):
            raise TypeError('the file must be open in the mode "rb", not as text')
        self._file, self._lock = file, threading.Lock()
        name = getattr(file, "path", getattr(file, "name", None))
        name = os.path.basename(name.partition("?")[0]) if isinstance(name, str) else ""
        self.key = name if name.strip(".") else "file"
        self._is_at(place_of(file).removesuffix(self.key), file)
        # fsspec's remote files have one position, but can fetch many ranges at once.
        is_buffered = "fsspec.AbstractBufferedFile" in class_names(file.__class__)
        self._fetches = is_buffered and file.fs.async_impl and file.size is not None
        with self._keeping_position():
            file.seek(0, os.SEEK_END)
            self._size: int = file.tell()

    @contextlib.contextmanager
    def _keeping_position(self) -> Iterator[None]:
        with self._lock:
            position = self._file.tell()
            yield
            self._file.seek(position)

    def get(self, key: str, start: int, stop: int | None) -> Any:
        if key != self.key:
            return None
        start, stop, _ = slice(start, stop).indices(self._size)
        if self._fetches and start < stop:
            return self._file._fetch_range(start, stop)
        parts = []
        with self._keeping_position():
            self._file.seek(start)
            while start < stop and (part := self._file.read(stop - start)):
                parts.append(part)
                start += len(part)
        return b"".join(parts)

    def size(self, key: str) -> int:
        return self._size if key == self.key else 0
