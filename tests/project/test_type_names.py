"""Two types of one name link without a word, and then run each other's inline functions."""

import re
from collections import Counter

from support import ROOT

DEFINITION = re.compile(r"(?:struct|class|enum class) (\w+)(?: final)?(?: : .*)? \{")


def linked_types(source):
    """Yield the full names of the types at namespace level that other files could share."""
    namespaces = []
    for line in source.splitlines():
        if opened := re.fullmatch(r"namespace ?(.*?) \{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := DEFINITION.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


def test_no_type_is_defined_twice():
    files = [file for top in ("include", "src") for file in (ROOT / top).rglob("*.[ch]pp")]
    counts = Counter(name for file in files for name in linked_types(file.read_text()))
    assert counts["chunkwise::Array"] == 1
    assert [name for name, count in counts.items() if count > 1] == []


def test_a_type_in_an_unnamed_namespace_is_its_files_own():
    source = "namespace a {\nnamespace {\nstruct B {};\n}  // namespace\nclass C final : D {\n};"
    assert list(linked_types(source)) == ["a::C"]
