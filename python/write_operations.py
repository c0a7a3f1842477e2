"""Write the module that has a typed Python function for each operation in the engine's catalogue.

It also gets the methods of the random generator, from their bindings.

usage: write_operations.py PACKAGE/_arrays/operations.py, where PACKAGE holds the built `_core`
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

_HEADER = '''\
"""The operations of the engine's catalogue. The build writes this file: do not edit it."""

# mypy: disable-error-code="no-any-return"
from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, SupportsFloat, SupportsIndex

from .._base.arguments import Ints, as_axes, as_axis, as_int, as_shape, as_text, optional_shape
from .._base.devices import Device, check_device
from .._base.dtypes import as_dtype, optional_dtype
from .._core import DrawOptions, Generator, call
from .operands import ArrayLike, as_argument, as_array, as_operand, as_scalar, deliver
from .sets import UniqueAllResult, UniqueCountsResult, UniqueInverseResult

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from .array import Array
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
}
_RESULTS = {
    "array": "Array",
    "arrays": "tuple[Array, ...]",
    "shape": "tuple[int, ...]",
    "any": "Any",
}
_NAMED_TUPLES = {
    f"unique_{kind}": f"Unique{kind.title()}Result" for kind in ("all", "counts", "inverse")
}
#: Python has its own, in python_only.py.
_LEFT_OUT = {"astype"}


def _declaration(parameter: Parameter) -> str:
    if not parameter.type:
        return parameter.name
    annotation = _TYPES[parameter.type][0] + " | None" * parameter.takes_none
    if parameter.is_variadic:
        return f"*{parameter.name}: {annotation.removeprefix('Iterable[').removesuffix(']')}"
    return f"{parameter.name}: {annotation}" + (parameter.fallback and f" = {parameter.fallback}")


def _argument(parameter: Parameter) -> str:
    """Return no text for a parameter that the engine does not take."""
    converted = parameter.type and _TYPES[parameter.type][1].format(parameter.name)
    return (
        f"None if {parameter.name} is None else {converted}" if parameter.takes_none else converted
    )


def _function(operation: Operation) -> str:
    name, parameters = operation.name, operation.parameters
    types = {parameter.type for parameter in parameters}
    result = f"call({', '.join([repr(name), *filter(None, map(_argument, parameters))])})"
    if "out" in types:
        result = f"deliver({result}, out)"
    if name in _NAMED_TUPLES:
        result = f"{_NAMED_TUPLES[name]}(*{result})"
    result_type = _NAMED_TUPLES.get(name, _RESULTS[operation.result_type])
    lines = [
        f"def {name}({', '.join(map(_declaration, parameters))}) -> {result_type}:",
        textwrap.fill(
            f'"""{operation.doc}"""', 96, initial_indent="    ", subsequent_indent="    "
        ),
        *["    check_device(device)"] * ("device" in types),
        f"    return {result}",
        *(f"\n\n{alias} = {name}" for alias in operation.aliases),
    ]
    return "\n".join(lines) + "\n"


def _draw(name: str, binding: object) -> str:
    """Return the method for a binding, or no text if it has no docstring below its signature."""
    signature, _, doc = str(binding.__doc__).partition("\n\n")
    operands = re.findall(r"(\w+): Operand( = [^,]+)?", signature)
    declared = "".join(f"{operand}: ArrayLike{default}, " for operand, default in operands)
    passed = "".join(f"as_operand({operand}), " for operand, _ in operands)
    return doc and _DRAW.format(name=name, declared=declared, doc=doc, passed=passed)


def module_text(catalogue: list[Operation], generator: type) -> str:
    operations = [operation for operation in catalogue if operation.name not in _LEFT_OUT]
    names = sorted(name for each in operations for name in (each.name, *each.aliases))
    draws = [_draw(name, method) for name, method in vars(generator).items() if name[0] != "_"]
    parts = [
        f"{_HEADER}\n__all__ = {names}\n",
        *map(_function, operations),
        _DRAWS + "".join(draws),
    ]
    return "\n\n".join(parts)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    # By itself, since the package cannot be imported before this module is there.
    sys.path.insert(0, str(path.parents[1]))
    path.parent.mkdir(exist_ok=True)
    core = importlib.import_module("_core")
    path.write_text(module_text(core.catalogue(), core.Generator))
