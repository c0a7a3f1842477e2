"""Keeps xarray from overwriting what the dataset that it is about to write has yet to read.

A script may write a result over its input, because with other engines the result is in memory by
then. xarray erases the path, or resizes and overwrites arrays, before it evaluates lazy variables.
"""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import xarray as xr

from .. import _core
from .._arrays.array import Array
from .._base.places import Surroundings, identity, inside, place_of
from .data import result_of
from .reads import places_read, uses_chunkwise, variables_of


def _members(written: Any) -> Iterator[tuple[str, Any]]:
    """Yield each variable of a Dataset or a DataTree, with its path from the root."""
    is_tree = isinstance(written, xr.DataTree)
    for group, node in written.subtree_with_keys if is_tree else [(".", written)]:
        for name, variable in node.variables.items():
            yield f"{group}/{name}".removeprefix("./"), variable


def reads_from(data: Any, places: Mapping[Hashable, str], around: Surroundings) -> set[str]:
    """Return those of the places, which are given by their identities, in which `data` reads."""
    return {places[key] for read in places_read(data) for key in around[read] & places.keys()}


def existing(places: Sequence[str]) -> dict[Hashable, str]:
    return {key: place for place in places if (key := identity(place)) is not None}


def refuse_readers(datasets: Sequence[Any], erased: Sequence[str]) -> None:
    places = existing(erased)
    members = [member for written in datasets for member in _members(written)]
    if not places or not uses_chunkwise(variable for _, variable in members):
        return
    around = Surroundings()
    for name, variable in members:
        if found := reads_from(variable._data, places, around):
            raise ValueError(
                f"cannot write to {min(found)}, from which the lazy variable {name!r} has yet to "
                "be read; call .load() first, or use chunkwise.save(..., overwrite=True)"
            )


def _evaluate(variables: Mapping[str, Any]) -> None:
    """Replace the data of the variables by values that read no file."""
    ours = [variable for variable in variables.values() if isinstance(variable._data, Array)]
    others = {name: x for name, x in variables.items() if not isinstance(x._data, Array)}
    chunked = {name: x.nbytes for name, x in others.items() if x.chunks is not None}
    if sum(chunked.values()) > _core.memory():
        raise ValueError(
            f"the Dask variables {list(chunked)} read arrays that this write replaces, and exceed "
            'the memory budget; open the dataset with engine="chunkwise"'
        )
    for variable in others.values():
        variable.load()
    for variable, values in zip(ours, _core.set_aside([x._data for x in ours])):
        variable._data = result_of(values, variable._data)


def _with_readers_evaluated(written: Any, group: str, append_dim: Hashable | None) -> Any:
    """Return what to write into an existing Zarr group, whose arrays it may read."""
    replaced = existing([inside(group, name) for name, _ in _members(written)])
    if not replaced or not uses_chunkwise(variables_of(written)):
        return written
    written, around = written.copy(deep=False), Surroundings()
    endangered = {}
    for name, variable in _members(written):
        found = reads_from(variable._data, replaced, around)
        if isinstance(variable._data, Array) and append_dim not in variable.dims:
            found.discard(inside(group, name))  # The chunk manager's `store` sees to this.
        if found:
            endangered[name] = variable
    _evaluate(endangered)
    return written


def safe_to_write(written: Any, target: Any, is_zarr: bool, options: Mapping[str, Any]) -> Any:
    """Return what one of xarray's writers may write in place of `written`, or raise."""
    if target is None:
        return written
    place = place_of(target)
    mode, group, append_dim, region = map(options.get, ("mode", "group", "append_dim", "region"))
    if not is_zarr or os.path.isfile(place):  # Any write to a netCDF or zip file disturbs readers.
        refuse_readers([written], [place])
    elif mode == "w":
        refuse_readers([written], [inside(place, group)])
    elif mode != "w-" and (mode, append_dim, region) != (None, None, None):
        return _with_readers_evaluated(written, inside(place, group), append_dim)
    return written


def keep_recorded_chunks(written: Any, target: Any, options: dict[str, Any]) -> None:
    """Have `to_zarr` drop no chunk of a local array that we saved, since it would count as lost."""
    if target is None or options.get("write_empty_chunks", False) is not None:
        return
    group = inside(place_of(target), options.get("group"))
    records = (inside(group, name, "chunkwise.json") for name, _ in _members(written))
    if options["mode"] != "w" and any(map(os.path.exists, records)):
        options["write_empty_chunks"] = True
