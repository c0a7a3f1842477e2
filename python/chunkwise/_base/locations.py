"""Turns whatever names stored data into a path that the engine opens."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Protocol, TypeAlias

from .. import _core
from . import places, stores
from .arguments import PathLike, as_path


class _Object(Protocol):
    """A store or a file. Their classes belong to packages that need not be installed."""


Location: TypeAlias = PathLike | _Object
StorageOptions: TypeAlias = Mapping[str, Any] | None

_OWN_URL = re.compile("(https?|s3|gc?s|store)://", re.IGNORECASE)
_STORES = {"zarr.Store", "zarr.StorePath", "zarr.Array", "zarr.Group", "icechunk.Session"}
_FILES = {"fsspec.FSMap", "fsspec.OpenFile", "upath.UPath"}


class _MountedPath(bytes):
    """A path into a Python store, which the engine can open for as long as this object lives."""

    mount: _core.Mount


def _mounted(adapter: stores.Adapter, label: str, key: str) -> bytes:
    mount = _core.mount(adapter, re.sub(r"\W", "", label))
    places.mounted[mount.url] = adapter
    path = _MountedPath(as_path(f"{mount.url}/{key}"))
    path.mount = mount
    return path


def _require(package: str, purpose: str) -> None:
    if find_spec(package) is None:
        raise ImportError(f"{purpose} needs {package}: pip install 'chunkwise[{package}]'")


def _blocking(options: Mapping[str, Any]) -> dict[str, Any]:
    """Scripts for zarr-python ask fsspec for coroutines, and the engine's threads want to wait."""
    return {
        key: _blocking(value) if type(value) is dict and key != "fo" else value
        for key, value in options.items()
        if key != "asynchronous"
    }


def _file_system(url: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    _require("fsspec", "storage_options=" if options else f"a URL of {url.partition(':')[0]}://")
    from fsspec.core import url_to_fs

    options = _blocking(options)
    if url.startswith("s3://"):  # s3fs would let only ten of the engine's requests run at once.
        options["config_kwargs"] = {"max_pool_connections": 64} | (
            options.get("config_kwargs") or {}
        )
    system, path = url_to_fs(url, **options)
    return system, path


def _open_url(url: str) -> stores.Adapter:
    """The engine calls this for a scheme that it lacks. Such a URL is all that a pickle needs."""
    return stores.FileSystem(*_file_system(url, {}), key=url.partition("://")[2].strip("/"))


def _in_file_system(system: Any, path: str, label: str) -> bytes:
    adapter = stores.FileSystem(system, path)
    return _mounted(adapter, label, adapter.key)


def _of_text(text: str, options: Mapping[str, Any]) -> bytes:
    if text.startswith(("gs://", "gcs://")) and options == {"token": "anon"}:
        options = {}
    scheme, is_url, rest = text.partition("://")
    if "/" in scheme or not (is_url or (options and "::" in text)):
        if options:
            raise TypeError("storage_options= is only for a URL")
        return as_path(text)
    if not options and scheme == "file" and rest.startswith("/"):
        return as_path(rest)
    is_plain = not re.search("::|[@?#]|^[^/]*:", rest) and "::" not in scheme and rest[:1] != "/"
    if not options and (_OWN_URL.match(text) or is_plain):
        return as_path(text)
    return _in_file_system(*_file_system(text, options), text.partition(":")[0])


def _of_store(store: Any, kinds: list[str], writes: bool) -> bytes:
    _require("zarr", "a Zarr store")
    from zarr.storage import FsspecStore, LocalStore, ObjectStore

    key = ""
    if "icechunk.Session" in kinds:
        store = store.store
    elif "zarr.Store" not in kinds and not kinds[0].startswith("zarr."):
        store = ObjectStore(store)
    elif "zarr.Store" not in kinds:
        place = getattr(store, "store_path", store)
        store, key = place.store, place.path
    if type(store) is FsspecStore and store.path:
        # It lists nothing unless its path is spelled as its file system spells it.
        path = getattr(store.fs, "sync_fs", store.fs)._strip_protocol(store.path)
        if path != store.path:
            store = FsspecStore(store.fs, store.read_only, path, store.allowed_exceptions)
    if type(store) is not LocalStore:
        return _mounted(stores.ZarrStore(store), type(store).__name__, key)
    # The engine's own way with folders is faster, and keeps writers apart.
    if writes and store.read_only:
        raise ValueError(f"the store of {store.root} is read-only")
    return as_path(store.root.absolute() / key)


def _is_store(kinds: list[str]) -> bool:
    return not _STORES.isdisjoint(kinds) or kinds[0].startswith("obstore.")


def is_object(thing: Any) -> bool:
    """Whether it is a store or a file. Some of those can be iterated, as a list of paths can."""
    kinds = places.class_names(type(thing))
    return _is_store(kinds) or not _FILES.isdisjoint(kinds) or hasattr(thing, "seek")


def as_location(thing: Any, options: StorageOptions = None, writes: bool = False) -> bytes:
    """Take a path, a URL, a file, or a store of zarr-python, Icechunk, obstore or fsspec."""
    if isinstance(thing, _MountedPath):
        return thing
    if isinstance(thing, str | bytes) or not is_object(thing):
        return _of_text(os.fsdecode(thing), options or {})
    if options:
        raise TypeError("storage_options= is only for a URL")
    kinds = places.class_names(type(thing))
    if _is_store(kinds):
        return _of_store(thing, kinds, writes)
    if "fsspec.OpenFile" in kinds and thing.compression:
        thing = thing.open()
    elif not _FILES.isdisjoint(kinds):
        path = thing.root if "fsspec.FSMap" in kinds else thing.path
        return _in_file_system(thing.fs, path, type(thing.fs).__name__)
    if writes:
        raise ValueError("a file object is only read; save to a path, or use to_bytes")
    adapter = stores.OpenFile(thing)
    return _mounted(adapter, "file", adapter.key)


_core.set_url_opener(_open_url)
