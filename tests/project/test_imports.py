"""The Python package has no circle of imports, and its subpackages stand in an order.

Imports inside functions count. Those for type checkers alone do not.
"""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from support import ROOT

#: Lowest first. The modules beside these folders stand above them all.
ORDER = ["_core", "_base", "_arrays", "_user", "_ranks", "_stored", "_xarray"]
#: They make the methods of Array, which can save it, pickle it and run other libraries' ufuncs.
METHODS_OF_ARRAY = {"chunkwise._arrays.array", "chunkwise._arrays.numpy_protocols"}

SOURCES = {
    ".".join(path.relative_to(ROOT / "python").with_suffix("").parts): path
    for path in (ROOT / "python" / "chunkwise").rglob("*.py")
}
MODULES = {*SOURCES, "chunkwise._core", "chunkwise._arrays.operations"}


def imported_by(node, package):
    """Yield the package's modules that the code imports when it runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom):
        base = resolve_name("." * node.level + (node.module or ""), package)
        yield from MODULES & {base, *(f"{base}.{alias.name}" for alias in node.names)}
    elif isinstance(node, ast.Import):
        yield from MODULES & {alias.name for alias in node.names}
    for child in ast.iter_child_nodes(node):
        yield from imported_by(child, package)


IMPORTS = {
    name: set(imported_by(ast.parse(path.read_text()), name.rpartition(".")[0]))
    for name, path in SOURCES.items()
}


def height(module):
    part = module.split(".")[1]
    return ORDER.index(part) if part in ORDER else len(ORDER)


def test_imports_inside_functions_count_and_those_for_types_do_not():
    assert "chunkwise._ranks.dask_ranks" in IMPORTS["chunkwise._ranks.cluster"]
    assert "chunkwise._arrays.array" not in IMPORTS["chunkwise._arrays.operands"]


def test_each_subpackage_has_a_place_in_the_order():
    assert {name.split(".")[1] for name in SOURCES if name.count(".") > 1} <= set(ORDER)


def test_only_the_methods_of_array_import_a_higher_subpackage():
    upward = {name for name, used in IMPORTS.items() if any(height(x) > height(name) for x in used)}
    assert upward == METHODS_OF_ARRAY


def test_no_module_imports_itself_through_others():
    TopologicalSorter(IMPORTS).prepare()  # Its error lists the circle.
