"""Print docs/reference.md, from the package's signatures and docstrings."""

import importlib
import inspect
import pkgutil
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import chunkwise as cw
from chunkwise import _core

_INTRODUCTION = """\
# Reference

<!-- Written by tools/write_reference.py. -->

Every public name of the Python package, with the first sentence of its `help`. [Python](python.md)
explains how they fit together, and [what `**layout` is](python.md#layout). The command has
[its own page](command-line.md). For [C++](cpp.md) and [C](c.md), the headers in
`include/chunkwise/` are the reference.
"""

#: The files of the functions that the catalogue lacks, under each heading. Any others go last.
_SECTIONS = {
    "Opening and saving": ["storage", "_save", "pickling", "verify", "array", "layout"],
    "Making arrays": ["wrap", "dlpack", "random"],
    "Element-wise functions": [],
    "Reductions and scans": [],
    "Windows and gaps": [],
    "Calculus and interpolation": [],
    "Rearranging": [],
    "Sorting and searching": [],
    "Products": [],
    "Linear algebra": [],
    "Fourier transforms": [],
    "Your own functions": ["udf", "libraries", "block_functions"],
    "Other functions": [],
}
_TOPICS = {operation.name: operation.topic for operation in _core.catalogue()}
_TOPICS |= {"expr": "Element-wise functions", "fromfunction": "Making arrays"}
_MADE_BY_CALLING = ("config", "mpi.Run", "mpi.Team")
_LIKE_NUMPYS = re.compile(r"Return the lazy (element-wise )?result of `numpy\.")


def public_names(owner: Any) -> list[str]:
    listed = getattr(owner, "__all__", None) if inspect.ismodule(owner) else None
    if owner in (cw.Array, cw.random.Generator):  # They inherit members from private classes.
        listed = dir(owner)
    return sorted(name for name in listed or vars(owner) if not name.startswith("_"))


def _summary(thing: Any) -> str:
    paragraph = " ".join(inspect.cleandoc(thing.__doc__ or "").split("\n\n")[0].split())
    return re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0].replace("|", r"\|")


def _parameters(function: Any, is_method: bool = False) -> str:
    kept = list(inspect.signature(function).parameters.values())[is_method:]
    plain = inspect.Signature([p.replace(annotation=p.empty) for p in kept])
    return re.sub(r"<[^>]*>", "...", str(plain)).replace("'", '"')


def _table(rows: Iterable[tuple[str, str]]) -> str:
    return "| name | does |\n|---|---|\n" + "".join(f"| {name} | {text} |\n" for name, text in rows)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _section_of(name: str, function: Any) -> str:
    file = Path(inspect.getfile(function)).stem
    by_file = next((title for title in _SECTIONS if file in _SECTIONS[title]), "Other functions")
    return _TOPICS.get(name) or _TOPICS.get(function.__name__, by_file)


def _function_rows(functions: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Those that only name their counterpart in NumPy share a row for each signature."""
    alike = defaultdict(list)
    for name, function in functions.items():
        if _LIKE_NUMPYS.match(function.__doc__ or ""):
            alike[_parameters(function)].append(name)
        elif name != function.__name__ and "." not in name and function.__name__ in functions:
            yield f"`{name}`", f"The same as `{function.__name__}`."
        else:
            yield f"`{name}{_parameters(function)}`", _summary(function)
    for parameters, names in alike.items():
        yield _listed(names), f"As in NumPy, with the arguments `{parameters}`."


def _is_documented(member: property) -> bool:
    """nanobind gives a property that has no docstring its signature in place of one."""
    return bool(member.__doc__) and not str(member.__doc__).startswith("(self)")


def _class_section(name: str, cls: type) -> str:
    rows, as_functions, attributes = [], [], []
    fields = getattr(cls, "__annotations__", {})
    for member_name in sorted({*public_names(cls), *(f for f in fields if f[0] != "_")}):
        member = getattr(cls, member_name, None)
        if inspect.isfunction(member) and any(member is value for value in vars(cw).values()):
            as_functions.append(member_name)
        elif inspect.isfunction(member):
            rows.append((f"`{member_name}{_parameters(member, True)}`", _summary(member)))
        elif isinstance(member, property) and _is_documented(member):
            rows.append((f"`{member_name}`", _summary(member)))
        else:
            attributes.append(member_name)
    if attributes:
        rows.insert(0, (_listed(attributes), "Attributes."))
    if as_functions:
        rows.append((_listed(as_functions), "The functions of these names, as methods."))
    call = _parameters(cls) if name in _MADE_BY_CALLING else ""
    return f"### `{name}{call}`\n\n{_summary(cls)}\n" + (f"\n{_table(rows)}" if rows else "")


def reference() -> str:
    modules = [info.name for info in pkgutil.iter_modules(cw.__path__) if info.name[0] != "_"]
    things = {name: getattr(cw, name) for name in public_names(cw) if name not in modules}
    for prefix in modules:
        module = importlib.import_module(f"chunkwise.{prefix}")
        things |= {f"{prefix}.{name}": getattr(module, name) for name in public_names(module)}
    sections: dict[str, dict[str, Any]] = {title: {} for title in _SECTIONS}
    classes, errors = [], []
    dtypes: list[str] = []
    constants: list[str] = []
    for name, thing in things.items():
        if inspect.isfunction(thing):
            sections.setdefault(_section_of(name, thing), {})[name] = thing
        elif inspect.isclass(thing) and issubclass(thing, Exception):
            errors.append((f"`{name}`", _summary(thing)))
        elif inspect.isclass(thing):
            classes.append(_class_section(name, thing))
        else:
            (dtypes if isinstance(thing, np.dtype) else constants).append(name)
    parts = [_INTRODUCTION]
    parts += [f"## {title}\n\n{_table(_function_rows(fs))}" for title, fs in sections.items() if fs]
    parts += ["## Classes\n", *classes, f"## Exceptions\n\n{_table(errors)}"]
    parts.append(f"## Dtypes and constants\n\n- {_listed(dtypes)}\n- {_listed(constants)}\n")
    return "\n".join(parts)


if __name__ == "__main__":
    print(reference(), end="")
