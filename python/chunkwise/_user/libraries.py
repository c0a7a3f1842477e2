"""The registry of users' functions, which expression strings call as `library.function(...)`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import _core
from .._arrays.operands import ArrayLike, Scalar, as_array, as_operand, as_scalar
from .._base.arguments import PathLike, as_path, as_text
from .._base.dtypes import DType

if TYPE_CHECKING:
    from .._arrays.array import Array

__all__ = [
    "Library",
    "LibraryFunction",
    "get_include",
    "libraries",
    "load_library",
    "register",
    "unregister",
]


@dataclass(frozen=True, repr=False)
class LibraryFunction:
    """Call a scalar function on arrays; pass a block function to `map_blocks` or `generate`."""

    _library: _core.Library
    name: str

    @property
    def signature(self) -> tuple[tuple[DType, ...], DType] | None:
        """The types of a scalar function's parameters and result. None if it is from Python."""
        found = self._library.signature(self.name)
        return None if found is None else (tuple(found.parameters), found.result)

    def __call__(self, /, *args: ArrayLike) -> Array:
        return self._library.call(self.name, [as_operand(x) for x in args])

    def __repr__(self) -> str:
        return f"<chunkwise function {self._library.name()}.{self.name}>"

    def _bind(self, params: Mapping[str, Any]) -> _core.BlockFunction:
        numbers: dict[Any, Scalar] = {
            key: as_scalar(x, f"parameter {key!r}") for key, x in params.items()
        }
        return self._library.block_function(self.name, numbers)


class Library:
    """Has each function as an attribute, and `dir` lists them. It never changes."""

    def __init__(self, handle: _core.Library) -> None:
        self.__handle = handle

    def __dir__(self) -> list[str]:
        return self.__handle.functions() + self.__handle.block_functions()

    def __getattr__(self, name: str) -> LibraryFunction:
        if name.startswith(("__", "_Library__")):
            raise AttributeError(name)
        if name not in self.__handle.block_functions():
            try:
                self.__handle.signature(name)
            except (KeyError, TypeError) as error:
                raise AttributeError(*error.args) from None
        return LibraryFunction(self.__handle, name)

    def __repr__(self) -> str:
        return f"<chunkwise library {self.__handle.name()}: {', '.join(dir(self))}>"


def get_include() -> str:
    """Return the folder that a compiler needs for `#include <chunkwise/block_function.h>`."""
    return str(Path(_core.__file__).with_name("include"))


def load_library(name: str, path: PathLike) -> Library:
    """Register the functions in a file of LLVM bitcode or text IR, in place of any old library."""
    return Library(_core.load_library(as_text(name, "a library's name"), as_path(path)))


def register(library: str, function: Callable[..., ArrayLike], name: str | None = None) -> Library:
    """Add a udf, or any function of arrays, to a library. It replaces one of the same name."""
    if not callable(function):
        raise TypeError(f"register takes a function, not {type(function).__name__}")

    def call(operands: Sequence[Any]) -> Array:
        return as_array(function(*(x[0].type(x[1]) if type(x) is tuple else x for x in operands)))

    if name is None:
        name = getattr(function, "__name__", None) or getattr(function, "name", "")
    names = as_text(library, "a library's name"), as_text(name, "a function's name")
    return Library(_core.register_function(*names, call))


def unregister(library: str) -> None:
    """Remove a library from the registry. Arrays that were made with it stay valid."""
    _core.unregister(as_text(library, "a library's name"))


def libraries() -> dict[str, Library]:
    """Return the registered libraries by name."""
    return {handle.name(): Library(handle) for handle in _core.libraries()}
