"""Tells whether two ways to name stored data lead to the same data.

A place is an absolute path or a URL. A store that has neither gets a URL made of its identity.
"""

from __future__ import annotations

import os
import re
from collections.abc import Hashable
from typing import Any


def is_a(thing: object, package: str, name: str) -> bool:
    """`isinstance` for a class of a package that need not be installed."""
    return any(
        kind.__name__ == name and kind.__module__.partition(".")[0] == package
        for kind in type(thing).__mro__
    )


def _of_path(path: str | bytes | os.PathLike[Any]) -> str:
    text = os.fsdecode(path)
    if "://" in text:
        # fsspec chains protocols, of which the last is the storage. netCDF's options follow a "#".
        text = text.rpartition("::")[2].partition("#mode=")[0]
    text = re.sub(r"^(file|local):(//)?", "", text)
    if "://" not in text:
        return os.path.abspath(os.path.expanduser(text))
    return re.sub("^s3a:", "s3:", text).rstrip("/")


def _in_file_system(system: Any, path: str) -> str:
    """Return the place of a path in a file system of fsspec."""
    system = getattr(system, "sync_fs", system)
    if is_a(system, "fsspec", "DirFileSystem"):
        return _in_file_system(system.fs, f"{system.path}/{path}")
    if is_a(system, "fsspec", "CachingFileSystem"):
        return _in_file_system(system.fs, path)
    return _of_path(system.unstrip_protocol(path))


def _of_obstore(store: Any) -> str:
    if is_a(store, "obstore", "LocalStore"):
        return _of_path(store.prefix or "/")
    if is_a(store, "obstore", "S3Store"):
        return inside(f"s3://{store.config['bucket']}", store.prefix)
    return f"object://{id(store)}"


def inside(place: str, *keys: str | None) -> str:
    parts = [part for key in keys for part in (key or "").split("/") if part not in ("", ".")]
    return "/".join([place, *parts])


def place_of(thing: Any) -> str:
    """Take a path, a URL, an open file, a mapping, or a store, array or group of zarr-python."""
    if isinstance(thing, str | bytes | os.PathLike):
        return _of_path(thing)
    if is_a(thing, "zarr", "Array") or is_a(thing, "zarr", "Group"):
        return place_of(thing.store_path)
    if is_a(thing, "zarr", "StorePath"):
        return inside(place_of(thing.store), thing.path)
    if is_a(thing, "zarr", "WrapperStore"):
        return place_of(thing._store)
    if is_a(thing, "zarr", "LocalStore"):
        return _of_path(thing.root)
    if is_a(thing, "zarr", "ZipStore"):
        return _of_path(thing.path)
    if is_a(thing, "zarr", "MemoryStore"):
        return place_of(thing._store_dict)
    if is_a(thing, "zarr", "ObjectStore"):
        return _of_obstore(thing.store)
    if is_a(thing, "fsspec", "FSMap"):
        return _in_file_system(thing.fs, thing.root)
    if is_a(thing, "zarr", "FsspecStore") or is_a(thing, "fsspec", "AbstractBufferedFile"):
        return _in_file_system(thing.fs, thing.path)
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
