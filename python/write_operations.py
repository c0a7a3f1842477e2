"""Write the modules that have a typed Python function for each operation in the engine's catalogue.

A name such as "fft.rfft" goes into the public module of its namespace. All others go into
_arrays/operations.py, which also gets the methods of the random generator, from their bindings.

usage: write_operations.py PACKAGE, the folder that holds the built `_core`
"""

from __future__ import annotations

import importlib
import re
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chunkwise._core import Operation, Parameter

#: The docstring of each namespace's module. python/CMakeLists.txt lists their files too.
_NAMESPACES = {
    "fft": "Discrete Fourier transforms, as in `numpy.fft` and the array API standard.",
    "linalg": "Linear algebra, as in `numpy.linalg` and the array API standard.",
    "ndimage": "Filters, labels and measurements of images, as in `scipy.ndimage`.",
}

_HEADER = '''\
"""{doc}"""

# The build writes this file from the engine's catalogue: do not edit it.
# mypy: disable-error-code="no-any-return"
from __future__ import annotations

from collections.abc import Iterable
from math import nan
from typing import TYPE_CHECKING, Any, SupportsFloat, SupportsIndex

from chunkwise._arrays import decompositions, sets
from chunkwise._arrays.operands import (
    ArrayLike, as_argument, as_array, as_operand, as_scalar, deliver
)
from chunkwise._arrays.sequences import as_coordinates, as_sparse_rows
from chunkwise._base.arguments import (
    Ints, as_axes, as_axis, as_int, as_shape, as_text, optional_shape
)
from chunkwise._base.devices import Device, check_device
from chunkwise._base.dtypes import as_dtype, optional_dtype
from chunkwise._core import DrawOptions, Generator, call

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from chunkwise._arrays.array import Array

__all__ = {names}
'''

_DRAWS = '''\
class Draws:
    """The methods of `random.Generator` that take only a distribution's parameters."""

    _engine: Generator
'''
_DRAW = '''
    def {name}(self, {declared}size: Ints | None = None, dtype: DTypeLike | None = None) -> Array:
        """{doc}"""
        options = DrawOptions(optional_shape(size), optional_dtype(dtype))
        return self._engine.{name}({passed}options)
'''

#: For each type of parameter: its annotation, and what checks it and brings it into a plain form.
_TYPES = {
    "array": ("ArrayLike", "as_array({0})"),
    "arrays": ("Iterable[ArrayLike]", "[as_array(each) for each in {0}]"),
    "operand": ("ArrayLike", "as_operand({0})"),
    "scalar": ("ArrayLike", 'as_scalar({0}, "{0}")'),
    "flag": ("bool", "bool({0})"),
    "real": ("SupportsFloat", "float({0})"),
    "integer": ("SupportsIndex", 'as_int({0}, "{0}")'),
    "int": ("SupportsIndex", 'as_int({0}, "{0}", bits=32)'),
    "shape": ("Ints", 'as_shape({0}, "{0}")'),
    "axis": ("SupportsIndex", "as_axis({0})"),
    "axis list": ("Ints", "as_axes({0})"),
    "axes": ("Ints | None", "None if {0} is None else as_axes({0})"),
    "text": ("str", 'as_text({0}, "{0}")'),
    "dtype": ("DTypeLike", "as_dtype({0})"),
    "any": ("Any", 'as_argument({0}, "{0}")'),
    "out": ("Any", ""),
    "device": ("Device | None", ""),
    "ignored": ("object", ""),
    "operands": ("Iterable[ArrayLike]", "[as_operand(each) for each in {0}]"),
    "coordinates": ("ArrayLike | Iterable[ArrayLike]", "as_coordinates({0})"),
    "sparse": ("Any", "as_sparse_rows({0})"),
    "texts": (
        "str | Iterable[str]",
        '[as_text(each, "{0}") for each in ([{0}] if isinstance({0}, str) else {0})]',
    ),
}
#: Parameters that the engine takes as they come, but that hold arrays or text. The names tell
#: their types.
_TYPES_BY_NAME = {
    "varargs": "operands",
    "choicelist": "operands",
    "coords": "coordinates",
    "new_coords": "coordinates",
    "points": "coordinates",
    "matrix": "sparse",
    "mode": "texts",
}
_RESULTS = {
    "array": "Array",
    "arrays": "tuple[Array, ...]",
    "shape": "tuple[int, ...]",
    "any": "Any",
}
#: The class that names the parts of the result, where an operation gives several arrays.
_NAMED_TUPLES = {
    "linalg.eig": "decompositions.EigResult",
    "linalg.eigh": "decompositions.EighResult",
    "linalg.qr": "decompositions.QRResult",
    "linalg.slogdet": "decompositions.SlogdetResult",
    "linalg.svd": "decompositions.SVDResult",
    "linalg.svd_truncated": "decompositions.SVDResult",
    "unique_all": "sets.UniqueAllResult",
    "unique_counts": "sets.UniqueCountsResult",
    "unique_inverse": "sets.UniqueInverseResult",
}
#: Python has its own, in python_only.py.
_LEFT_OUT = {"astype"}


def _namespace(name: str) -> str:
    return name.rpartition(".")[0]


def _member(name: str) -> str:
    return name.rpartition(".")[2]


def _type_of(parameter: Parameter) -> tuple[str, str]:
    is_open = parameter.type == "any"
    return _TYPES[_TYPES_BY_NAME.get(parameter.name, "any") if is_open else parameter.type]


def _declaration(parameter: Parameter) -> str:
    if not parameter.type:
        return parameter.name
    annotation = _type_of(parameter)[0] + " | None" * parameter.takes_none
    if parameter.is_variadic:
        return f"*{parameter.name}: {annotation.removeprefix('Iterable[').removesuffix(']')}"
    return f"{parameter.name}: {annotation}" + (parameter.fallback and f" = {parameter.fallback}")


def _argument(parameter: Parameter) -> str:
    """Return no text for a parameter that the engine does not take."""
    converted = parameter.type and _type_of(parameter)[1].format(parameter.name)
    return (
        f"None if {parameter.name} is None else {converted}" if parameter.takes_none else converted
    )


def _function(operation: Operation) -> str:
    name, parameters = operation.name, operation.parameters
    types = {parameter.type for parameter in parameters}
    result = f"call({', '.join([repr(name), *filter(None, map(_argument, parameters))])})"
    if "out" in types:
        result = f"deliver({result}, out)"
    result_type = _RESULTS[operation.result_type]
    if name in _NAMED_TUPLES and operation.result_type == "arrays":
        result_type = _NAMED_TUPLES[name]
        result = f"{result_type}(*{result})"
    elif name in _NAMED_TUPLES:
        result = f"decompositions.named_if_several({_NAMED_TUPLES[name]}, {result})"
    lines = [
        f"def {_member(name)}({', '.join(map(_declaration, parameters))}) -> {result_type}:",
        textwrap.fill(
            f'"""{operation.doc}"""', 96, initial_indent="    ", subsequent_indent="    "
        ),
        *["    check_device(device)"] * ("device" in types),
        f"    return {result}",
    ]
    return "\n".join(lines) + "\n"


def _draw(name: str, binding: object) -> str:
    """Return the method for a binding, or no text if it has no docstring below its signature."""
    signature, _, doc = str(binding.__doc__).partition("\n\n")
    operands = re.findall(r"(\w+): Operand( = [^,]+)?", signature)
    declared = "".join(f"{operand}: ArrayLike{default}, " for operand, default in operands)
    passed = "".join(f"as_operand({operand}), " for operand, _ in operands)
    return doc and _DRAW.format(name=name, declared=declared, doc=doc, passed=passed)


def _alias(alias: str, name: str) -> str:
    """Return the statement for an alias, whose operation is in its own namespace or in none."""
    if _namespace(alias) == _namespace(name):
        return f"{_member(alias)} = {_member(name)}\n"
    return f"from chunkwise._arrays.operations import {name} as {_member(alias)}\n"


def module_text(catalogue: list[Operation], namespace: str, doc: str) -> str:
    operations = {
        each.name: each
        for each in catalogue
        if _namespace(each.name) == namespace and each.name not in _LEFT_OUT
    }
    aliases = {
        alias: each.name
        for each in catalogue
        for alias in each.aliases
        if _namespace(alias) == namespace and alias not in operations
    }
    parts = [
        _HEADER.format(doc=doc, names=sorted(map(_member, [*operations, *aliases]))),
        *map(_function, operations.values()),
        "".join(_alias(alias, name) for alias, name in aliases.items()),
    ]
    return "\n\n".join(parts)


def draws_text(generator: type) -> str:
    draws = [_draw(name, method) for name, method in vars(generator).items() if name[0] != "_"]
    return _DRAWS + "".join(draws)


def write_modules(package: Path) -> None:
    # By itself, since the package cannot be imported before these modules are there.
    sys.path.insert(0, str(package))
    core = importlib.import_module("_core")
    catalogue = core.catalogue()
    if unknown := {_namespace(each.name) for each in catalogue} - {"", *_NAMESPACES}:
        raise ValueError(f"_NAMESPACES lacks {sorted(unknown)}")
    main = module_text(catalogue, "", "The operations that are in no namespace.")
    (package / "_arrays").mkdir(exist_ok=True)
    (package / "_arrays" / "operations.py").write_text(f"{main}\n\n{draws_text(core.Generator)}")
    for namespace, doc in _NAMESPACES.items():
        (package / f"{namespace}.py").write_text(module_text(catalogue, namespace, doc))


if __name__ == "__main__":
    write_modules(Path(sys.argv[1]))
