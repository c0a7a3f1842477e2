"""`chunkwise.save`. It takes xarray's objects too, so it stands above all subpackages."""

import sys
from collections.abc import Mapping
from typing import Any, Unpack

from . import _core
from ._arrays.operands import ArrayLike
from ._base.layout import Layout, format_text
from ._base.locations import Location, StorageOptions, as_location
from ._ranks import calls, cluster
from ._stored.storage import Group


def save(
    arrays: Mapping[str, ArrayLike] | Any,
    path: Location,
    attrs: Mapping[str, Any] | None = None,
    format: str | None = None,
    overwrite: bool = False,
    *,
    comm: Any = None,
    client: Any = None,
    storage_options: StorageOptions = None,
    **layout: Unpack[Layout],
) -> Group:
    """Save several arrays into one new group, sharing their reads. `attrs` are the group's.

    `arrays` may also be an xarray Dataset or DataArray, which is saved with its coordinates.
    `comm`, `client` and `storage_options` are as for `Array.save`.
    """
    path = as_location(path, storage_options, writes=True)
    xarray = sys.modules.get("xarray")
    if xarray and isinstance(arrays, xarray.Dataset | xarray.DataArray | xarray.DataTree):
        from ._xarray.saving import members_of

        arrays, own_attrs = members_of(arrays, _core.format_of_save(path, format_text(format)))
        attrs = own_attrs if attrs is None else attrs
    if isinstance(arrays, Group):
        return arrays.save(path, attrs, format, overwrite, comm=comm, client=client, **layout)
    if not isinstance(arrays, Mapping):
        raise TypeError("save takes a mapping of names to arrays; for one array, use a.save(path)")
    options = (None, None, attrs, format, overwrite, layout)
    call = (calls.save_all, list(arrays.values()), path, list(arrays), *options)
    return Group(cluster.evaluate(comm, client, *call))
