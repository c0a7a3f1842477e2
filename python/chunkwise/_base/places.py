"""Tells whether two ways to name stored data lead to the same data.

A place is an absolute path or a URL. A store that has neither gets a URL made of its identity.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakValueDictionary

#: The adapters of the stores that the engine has open, by the URLs under which it knows them.
mounted: WeakValueDictionary[str, Any] = WeakValueDictionary()


def class_names(kind: type) -> list[str]:
    """Name a class and its bases as in "zarr.Array", so that no package need be imported."""
    return [f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__]


def _of_path(path: str | bytes | os.PathLike[Any]) -> str:
    text = os.fsdecode(path)
    if (root := re.match("store://[^/]*", text)) and (adapter := mounted.get(root[0])):
        return f"{adapter.place}{text[root.end() + 1 :]}".rstrip("/")
    if "://" in text:
        # fsspec chains protocols, of which the last is the storage. netCDF's options follow a "#".
        text = text.rpartition("::")[2].partition("#mode=")[0]
    text = re.sub(r"^(file|local):(//)?", "", text)
    if "://" not in text:
        return os.path.abspath(os.path.expanduser(text))
    return re.sub("^s3a:", "s3:", text).rstrip("/")


def in_file_system(system: Any, path: str) -> str:
    """Return the place of a path in a file system of fsspec."""
    system = getattr(system, "sync_fs", system)
    if "fsspec.DirFileSystem" in class_names(type(system)):
        return in_file_system(system.fs, f"{system.path}/{path}")
    if "fsspec.CachingFileSystem" in class_names(type(system)):
        return in_file_system(system.fs, path)
    return _of_path(system.unstrip_protocol(path))


def inside(place: str, *keys: str | None) -> str:
    parts = [part for key in keys for part in (key or "").split("/") if part not in ("", ".")]
    return "/".join([place, *parts])


def _of_session(store: Any) -> str:
    """An Icechunk session gives a new store each time, and those of one session are equal."""
    for reference in mounted.valuerefs():
        other = getattr(adapter := reference(), "base", None)
        if adapter is not None and type(other) is type(store) and other == store:
            return str(adapter.place.rstrip("/"))
    return f"object://{os.urandom(8).hex()}"


#: For each class of another package, the place of one of its objects.
_PLACES: dict[str, Callable[[Any], str]] = {
    "zarr.Array": lambda array: place_of(array.store_path),
    "zarr.Group": lambda group: place_of(group.store_path),
    "zarr.StorePath": lambda key: inside(place_of(key.store), key.path),
    "zarr.WrapperStore": lambda store: place_of(store._store),
    "zarr.LocalStore": lambda store: _of_path(store.root),
    "zarr.ZipStore": lambda store: _of_path(store.path),
    "zarr.MemoryStore": lambda store: place_of(store._store_dict),
    "zarr.ObjectStore": lambda store: place_of(store.store),
    "zarr.FsspecStore": lambda store: in_file_system(store.fs, store.path),
    "icechunk.IcechunkStore": _of_session,
    "obstore.LocalStore": lambda store: _of_path(store.prefix or "/"),
    "obstore.S3Store": lambda store: inside(f"s3://{store.config['bucket']}", store.prefix),
    "obstore.GCSStore": lambda store: inside(f"gs://{store.config['bucket']}", store.prefix),
    "obstore.AzureStore": lambda store: inside(
        f"abfs://{store.config['container_name']}", store.prefix
    ),
    "fsspec.FSMap": lambda mapping: in_file_system(mapping.fs, mapping.root),
    "fsspec.AbstractBufferedFile": lambda file: in_file_system(file.fs, file.path),
}


def place_of(thing: Any) -> str:
    """Take a path, a URL, an open file, a mapping, or a store, array or group of zarr-python."""
    if isinstance(thing, str | bytes | os.PathLike):
        return _of_path(thing)
    for kind in class_names(type(thing)):
        if kind in _PLACES:
            return _PLACES[kind](thing)
    if hasattr(thing, "seek") and isinstance(name := getattr(thing, "name", None), str | bytes):
        return _of_path(name)
    return f"object://{id(thing)}"


def identity(place: str) -> Hashable | None:
    """Return what all names of a place share, links too. None if nothing is at a local path."""
    if "://" in place:
        return place
    try:
        status = os.stat(place)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _s3_names(url: str) -> list[str]:
    """Return what S3 would call a URL of HTTP, whose bucket is in its path or in its host."""
    match = re.fullmatch(r"https?://([^/]+)/([^?]+).*", url)
    if match is None:
        return []
    host, key = match.groups()
    return [f"s3://{key}", f"s3://{host.partition('.s3')[0]}/{key}"]


class Surroundings(dict[str, frozenset[Hashable]]):
    """Maps a place to its identity and those of all that hold it. Each is looked up once."""

    def __missing__(self, place: str) -> frozenset[Hashable]:
        own = identity(place)
        outer = _s3_names(place)
        parent = os.path.dirname(place)
        if parent != place and ("://" in parent) == ("://" in place):
            outer.append(parent)
        if own is not None and "://" not in place and os.path.islink(place):
            outer.append(os.path.realpath(place))
        found = frozenset({own} - {None}).union(*(self[other] for other in outer))
        self[place] = found
        return found
