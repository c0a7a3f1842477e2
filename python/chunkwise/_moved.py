"""Finds what stored pickles name by a module of an earlier release."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

#: The subpackages that now have the modules. Those of `_xarray` had its name as their prefix.
_HOMES = {
    "_arrays": "array blocks dlpack indexing inspection wrap",
    "_base": "layout",
    "_ranks": "distribution",
    "_stored": "pickling storage verify zarr_codec",
    "_user": "block_functions libraries udf",
}
#: Their functions are now written from the catalogue, or are in `_arrays.python_only`.
_DISSOLVED = ("creation", "linalg", "manipulation", "math", "sorting", "statistics")


def _successors(name: str) -> list[str]:
    """Return the modules that have what an old one had, other than the package's public names."""
    old = name.removeprefix("chunkwise._")
    if old.startswith("xarray_"):
        return [name.replace("xarray_", "xarray.", 1)]
    if old == "expressions":
        return ["chunkwise._user.recipes"]
    if old in _DISSOLVED:
        return ["chunkwise._arrays.sets"]
    return [f"chunkwise.{home}.{old}" for home, names in _HOMES.items() if old in names.split()]


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        has_moved = name.startswith("chunkwise._") and _successors(name)
        return ModuleSpec(name, self) if has_moved else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for successor in [*_successors(module.__name__), "chunkwise"]:
            vars(module).update(vars(importlib.import_module(successor)) | vars(module))


def let_pickles_find_moved_modules() -> None:
    sys.meta_path.append(_Finder())
