"""All functions of xarray that are replaced, where it offers no hook, and how that is checked.

An Array can reach xarray with no call to this package, as in `xr.DataArray(a)`, so a function is
replaced as soon as its module is imported. A call that holds no Array goes to the original. Any
other goes to a handler in this subpackage, which gets the original as its first argument.

Before a handler first runs, the original is checked. A handler that only prepares the arguments or
the result needs the parameters that it names. One that computes in the original's place needs the
code whose behaviour it copies, which is known by a digest.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .. import _core

Function = Callable[..., Any]

#: The releases whose functions have the digests below.
CHECKED_RELEASES = "xarray 2026.9 to 2026.12"

#: Set during a call on our variables in which xarray chunks others with its default manager.
prefers_our_manager = ContextVar("prefers_our_manager", default=False)

_HOLDERS = {
    "Variable": lambda variable: [variable._data],
    "DataArray": lambda array: [array._variable, *array._coords.values()],
    "Dataset": lambda dataset: dataset._variables.values(),
    "DataTree": lambda tree: [x for node in tree.subtree for x in node.variables.values()],
    "GroupBy": lambda groups: [groups._original_obj],
    "ResolvedGrouper": lambda grouper: [grouper.obj, grouper.group],
    "Rolling": lambda rolling: [rolling.obj],
    "RollingExp": lambda rolling: [rolling.obj],
}


@functools.lru_cache(maxsize=512)
def _contents_of(kind: type) -> Function | None:
    if kind in (list, tuple):  # A long list of numbers or labels is not searched.
        return lambda items: items if len(items) <= 64 or hasattr(items[0], "dims") else ()
    if kind is dict:
        return dict.values
    bases = (base.__name__ for base in kind.__mro__ if base.__module__.startswith("xarray."))
    return next((_HOLDERS[name] for name in bases if name in _HOLDERS), None)


def _has_ours(things: Iterable[Any], depth: int) -> bool:
    for thing in things:
        if isinstance(thing, _core.Handle):
            return True
        contents = _contents_of(type(thing))  # type: ignore[arg-type]
        if contents is not None and depth > 0 and _has_ours(contents(thing), depth - 1):
            return True
    return False


def holds_ours(*things: Any, **named: Any) -> bool:
    """Whether any of the things is an Array, or an object of xarray's that has one."""
    # Enough for a list of groupbys. A user's list may hold itself.
    return _has_ours((*things, *named.values()), depth=4)


# These are quicker, for the functions that xarray calls all the time.


def _is_array(data: Any = None, *_: Any, **named: Any) -> bool:
    return isinstance(named.get("x", data), _core.Handle)


def _is_given_array(_self: Any, data: Any = None, *_: Any, **__: Any) -> bool:
    return isinstance(data, _core.Handle)


def _has_array(variable: Any, *_: Any, **__: Any) -> bool:
    return isinstance(variable._data, _core.Handle)


def _has_lazy_key(_variable: Any, key: Any) -> bool:
    return holds_ours(key)


def _always(*_: Any, **__: Any) -> bool:
    """For a handler that looks deeper, since an Array may also lie in a Dask graph."""
    return True


def _names_our_manager(manager: Any) -> bool:
    return type(manager).__module__.startswith("chunkwise.") or (
        manager is None and prefers_our_manager.get()
    )


def _is_given_our_manager(*_: Any, chunked_array_type: Any = None, **__: Any) -> bool:
    return _names_our_manager(chunked_array_type)


def _names_our_engine(*_: Any, engine: Any = None, **__: Any) -> bool:
    return isinstance(engine, str) and engine == "chunkwise"


def _is_not_imported(mod: str) -> bool:
    return ("dask.array" if mod == "dask" else mod) not in sys.modules


def _is_without_dask(x: Any) -> bool:
    return sys.modules.get("dask") is None


class Replacement(NamedTuple):
    #: A module, and a function or a class's member in it.
    target: str
    #: A module of this subpackage, and a function in it.
    handler: str
    digests: str = ""
    applies: Callable[..., bool] = holds_ours


R = Replacement
REPLACEMENTS = [
    # Taking arrays in, selecting, and changing in place
    R("xarray.core.variable:as_compatible_data", "variables.adopt", applies=_is_array),
    R("xarray.core.dataarray:DataArray.__init__", "variables.construct", applies=_is_given_array),
    R("xarray.core.variable:Variable.data", "variables.data_of", applies=_has_array),
    R("xarray.core.variable:Variable.values", "values.values_of", applies=_has_array),
    R("xarray.core.variable:Variable._inplace_binary_op", "variables.update", applies=_has_array),
    R("xarray.backends.api:_protect_dataset_variables_inplace", "variables.leave_uncached"),
    R("xarray.core.indexing:as_indexable", "selecting.indexable", "", _is_array),
    R("xarray.core.variable:Variable.__getitem__", "selecting.look_up", applies=_has_lazy_key),
    R(
        "xarray.core.variable:Variable._broadcast_indexes",
        "selecting.evaluate_key",
        "",
        _has_lazy_key,
    ),
    R("xarray.core.dataset:Dataset._isel_fancy", "selecting.evaluate_indexers"),
    R("xarray.core.accessor_dt:_get_date_field", "variables.on_numpy_times"),
    R("xarray.core.accessor_dt:_round_field", "variables.on_numpy_times"),
    R("xarray.core.accessor_dt:_strftime", "variables.on_numpy_times"),
    # Many files
    R("xarray.backends.api:open_mfdataset", "many_files.open_many", applies=_names_our_engine),
    # Chunks
    R("xarray.core.variable:Variable.chunk", "chunking.chunk_variable", applies=_has_array),
    R("xarray.core.dataset:Dataset.chunk", "chunking.chunk_dataset"),
    R("xarray.backends.api:_chunk_ds", "chunking.chunk_opened", "3a4fa118 a98d2ff3"),
    R("xarray.core.common:get_chunksizes", "chunking.sizes_of_chunks", applies=_always),
    R(
        "xarray.namedarray.parallelcompat:get_chunked_array_type",
        "chunking.our_manager",
        "c6e92a1c 8314a1d9",
    ),
    R("xarray.core.dataset:Dataset.to_dask_dataframe", "chunking.to_dask_dataframe"),
    R("dask.array.core:from_array", "chunking.to_dask", applies=_is_array),
    # xarray imports Dask and others just to learn that an array is not theirs, which takes as long
    # as reading a gigabyte. These change no answer.
    R(
        "xarray.namedarray.pycompat:array_type",
        "imports.no_types",
        "1bdeb43a b710adca",
        _is_not_imported,
    ),
    R(
        "xarray.namedarray.utils:is_dask_collection",
        "imports.is_not_dasks",
        "3f2fa369 0d886472",
        _is_without_dask,
    ),
    R(
        "xarray.namedarray.parallelcompat:guess_chunkmanager",
        "chunking.our_manager",
        "eaeba69b",
        _names_our_manager,
    ),
    R(
        "xarray.structure.chunks:_maybe_chunk",
        "chunking.chunk_member",
        "efa35225 7af57350",
        _is_given_our_manager,
    ),
    R("xarray.core.dataset:Dataset.interp", "chunking.with_our_manager"),
    # Users' functions
    R("xarray.computation.apply_ufunc:apply_ufunc", "gufuncs.apply_ufunc"),
    R("xarray.core.parallel:map_blocks", "map_blocks.map_blocks", "e02622f1"),
    # Groups
    R("xarray.core.utils:contains_only_chunked_or_numpy", "groups.keep_from_flox"),
    R("xarray.core.groupby:ResolvedGrouper.__post_init__", "labels.resolve", "8119476d"),
    R("xarray.core.groupby:GroupBy._raise_if_by_is_chunked", "labels.with_labels_loaded"),
    R("xarray.core.groupby:GroupBy.groups", "labels.with_labels_loaded"),
    R("xarray.core.groupby:GroupBy.sizes", "labels.with_labels_loaded"),
    R("xarray.core.groupby:GroupBy._first_or_last", "groups.first_or_last"),
    R("xarray.core.groupby:GroupBy._binary_op", "groups.arithmetic"),
    R("xarray.core.groupby:GroupBy.quantile", "groups.quantile", "639a96e1 01a39ac8"),
    R("xarray.core.groupby:DataArrayGroupByBase.reduce", "groups.reduce", "0a50ed09 2553d1b5"),
    R("xarray.core.groupby:DatasetGroupByBase.reduce", "groups.reduce", "e64600ee 564612b7"),
    # Along an axis
    R(
        "xarray.computation.rolling:DataArrayRolling._array_reduce",
        "lanes.rolling",
        "9ab86d2a 0dddcd3a",
    ),
    R("xarray.computation.rolling_exp:RollingExp.mean", "lanes.exponential_mean", "c3c64a43"),
    R("xarray.core.duck_array_ops:push", "lanes.fill_forward", "c62b521f"),
    R("xarray.core.missing:_bfill", "lanes.fill_backward", "75b3d167"),
    R("xarray.core.variable:Variable.rank", "lanes.rank", "3f9463f9"),
    R("xarray.core.variable:Variable.quantile", "lanes.quantile", "a42d5888 912cc8c9"),
    R("xarray.core.dataarray:DataArray.idxmax", "lanes.label_of_greatest"),
    R("xarray.core.dataarray:DataArray.idxmin", "lanes.label_of_least"),
    R("xarray.computation.rolling:Coarsen.__init__", "lanes.coarsen"),
    R("xarray.core.missing:interp_na", "fitting.fill_gaps", "f17530b2"),
    R("xarray.core.missing:interpolate_variable", "fitting.interpolate", "7339483d d8c3b8e6"),
    R("xarray.computation.fit:polyfit", "fitting.polyfit"),
    R("xarray.core.duck_array_ops:least_squares", "fitting.least_squares", "31a8e544"),
    # Writing
    R("xarray.backends.writers:to_netcdf", "writers.to_netcdf", applies=_always),
    R("xarray.backends.writers:to_zarr", "writers.to_zarr", applies=_always),
    R("xarray.backends.writers:_datatree_to_netcdf", "writers.to_netcdf", applies=_always),
    R("xarray.backends.writers:_datatree_to_zarr", "writers.to_zarr", applies=_always),
    R("xarray.backends.writers:save_mfdataset", "writers.save_mfdataset", applies=_always),
    R("xarray.backends.writers:dump_to_store", "writers.dump_to_store", applies=_always),
    R(
        "xarray.backends.zarr:ZarrStore.set_variables",
        "writers.define_zarr_arrays",
        applies=_always,
    ),
    R("xarray.backends.api:delayed_close_after_writes", "writers.write_later", applies=_always),
]

#: The original of each target that has been replaced.
originals: dict[str, Function] = {}
#: The targets that their modules turned out to lack.
_not_found: list[str] = []


def _refuse(target: str) -> RuntimeError:
    package = target.partition(".")[0]
    return RuntimeError(
        f"chunkwise {_core.version()} does not work with {package} "
        f"{sys.modules[package].__version__}, in which {target.replace(':', '.')} has changed. "
        f"It was checked with {CHECKED_RELEASES}; install one of those, or a later chunkwise"
    )


def digest(function: Function) -> str:
    """Sum up what the function does, whatever its comments, annotations and messages."""
    import ast
    import hashlib
    import textwrap

    def words(node: Any) -> list[str]:
        if isinstance(node, list):
            return [word for item in node for word in words(item)]
        if isinstance(node, ast.JoinedStr) or (isinstance(node, str) and " " in node):
            return []
        if not isinstance(node, ast.AST):
            return [] if node is None else [repr(node)]
        # Only later Pythons have the last two.
        ignored = ("annotation", "returns", "decorator_list", "type_params", "is_lazy")
        fields = [value for name, value in ast.iter_fields(node) if name not in ignored]
        return [type(node).__name__, *words(fields)]

    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    return hashlib.sha256(" ".join(words(tree)).encode()).hexdigest()[:8]


def _takes_same_arguments(handler: Function, original: Function) -> bool:
    own = list(inspect.signature(handler).parameters.values())[1:]
    theirs = list(inspect.signature(original).parameters)
    # A name with an underscore in front stands for any parameter in that place.
    in_order = [x.name for x in own if x.kind is x.POSITIONAL_OR_KEYWORD]
    named = {x.name for x in own if x.kind is x.KEYWORD_ONLY}
    return (
        len(in_order) <= len(theirs)
        and all(a == b or a.startswith("_") for a, b in zip(in_order, theirs))
        and named <= set(theirs)
    )


@functools.cache
def _checked_handler(row: Replacement) -> Function | None:
    """Return None if the original is not the one that the handler was written for."""
    module, name = row.handler.split(".")
    handler: Function = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    original = originals[row.target]
    is_known = not row.digests or digest(original) in row.digests.split()
    return handler if is_known and _takes_same_arguments(handler, original) else None


@functools.cache
def _moved_modules() -> list[str]:
    """Return the targets whose modules are gone."""

    def exists(module: str) -> bool:
        try:
            return module in sys.modules or importlib.util.find_spec(module) is not None
        except ModuleNotFoundError:
            return False

    targets = (row.target for row in REPLACEMENTS if row.target.startswith("xarray."))
    return [target for target in targets if not exists(target.partition(":")[0])]


def check_all_are_there() -> None:
    """Raise if xarray has renamed or moved a function, which would then run in our place."""
    for target in _not_found or _moved_modules():
        raise _refuse(target)


def _dispatcher(row: Replacement, original: Function) -> Function:
    applies = row.applies

    @functools.wraps(original)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if applies(*args, **kwargs):
            if handler := _checked_handler(row):
                return handler(original, *args, **kwargs)
            if holds_ours(*args, **kwargs):
                raise _refuse(row.target)
        return original(*args, **kwargs)

    return dispatch


def _relay(*args: Any, _chunkwise: Function, **kwargs: Any) -> Any:
    return _chunkwise(*args, **kwargs)


def _replace(row: Replacement, module: ModuleType) -> None:
    class_name, _, name = row.target.partition(":")[2].rpartition(".")
    owner = getattr(module, class_name, None) if class_name else module
    found: Any = getattr(owner, name, None)
    if isinstance(found, property) and found.fget is not None:
        originals[row.target] = found.fget
        setattr(owner, name, found.getter(_dispatcher(row, found.fget)))
    elif isinstance(found, FunctionType) and (class_name or found.__closure__):
        originals[row.target] = found
        setattr(owner, name, _dispatcher(row, found))
    elif isinstance(found, FunctionType):
        # Other modules and scripts have imported it by name, so the function itself must change.
        original = FunctionType(found.__code__, found.__globals__, name, found.__defaults__)
        original.__kwdefaults__ = found.__kwdefaults__
        originals[row.target] = found.__wrapped__ = original  # type: ignore[attr-defined]
        found.__kwdefaults__ = {"_chunkwise": _dispatcher(row, original)}
        found.__code__, found.__defaults__ = _relay.__code__, None
    else:
        _not_found.append(row.target)


def _replace_in(module: ModuleType) -> None:
    for row in REPLACEMENTS:
        if row.target.partition(":")[0] == module.__name__:
            _replace(row, module)


_MODULES = {row.target.partition(":")[0] for row in REPLACEMENTS}


class _Finder:
    """Lets the other finders find a module, and replaces its functions once it has been run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _MODULES:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (one.find_spec(name, path, target) for one in later if hasattr(one, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # The loader of a zip file serves other modules too.
                _replace_in(module)

        spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec


def install() -> None:
    for name in _MODULES:
        if sys.modules.get(name) is not None:
            _replace_in(importlib.import_module(name))  # It waits for a thread that imports it.
    sys.meta_path.insert(0, _Finder())
