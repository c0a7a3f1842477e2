"""Check that each folder includes only what the architecture allows it to."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

_INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
_STANDARD_HEADER = re.compile(r"[a-z_]+|stdint\.h")
_API_CLIENTS = ("c", "cli", "python", "examples")


def layer_order(root: Path) -> list[str]:
    """Return the folders of src/, lowest first, as the build lists them."""
    listed = re.search(r"set\(layers\s([^)]*)\)", (root / "src" / "CMakeLists.txt").read_text())
    if listed is None:
        raise ValueError("src/CMakeLists.txt has no `set(layers ...)`")
    return listed[1].split()


def _locate(root: Path, source: Path, header: str) -> tuple[str, ...]:
    """Return the parts of a header's path in the project, or none if it is not ours."""
    for folder in (source.parent, root / "src", root / "include"):
        path = (folder / header).resolve()
        if path.is_file() and path.is_relative_to(root):
            return path.relative_to(root).parts
    return ()


def _objection(
    source: tuple[str, ...], header: str, target: tuple[str, ...], layers: list[str]
) -> str | None:
    if header.startswith(("llvm/", "llvm-c/")) and source[:2] != ("src", "jit"):
        return "only src/jit may include LLVM"
    if header == "mpi.h" and source[0] not in ("include", "examples"):
        return "only the adapter in include/chunkwise may include MPI"
    if target[:1] == ("include",):
        return None
    if source[0] == "include":
        is_adapter = (source[-1], header) == ("mpi_transport.hpp", "mpi.h")
        standard = _STANDARD_HEADER.fullmatch(header) or is_adapter
        return None if standard else "a public header may include only public and standard ones"
    if not target:
        return None
    if source[0] in _API_CLIENTS:
        return None if target[0] == source[0] else f"{source[0]}/ may use only include/chunkwise"
    allowed = layers[: layers.index(source[1]) + 1]
    if target[0] == "src" and target[1] in allowed:
        return None
    return f"src/{source[1]} may use only {', '.join(allowed)}"


def violations(root: Path) -> Iterator[str]:
    root = root.resolve()
    layers = layer_order(root)
    for folder in ("include", "src", *_API_CLIENTS):
        for source in sorted((root / folder).rglob("*")):
            if source.suffix not in (".c", ".cpp", ".h", ".hpp", ".inc"):
                continue
            name = source.relative_to(root)
            if folder == "src" and name.parts[1] not in layers:
                yield f"{name}: is in no layer that src/CMakeLists.txt lists"
                continue
            for number, line in enumerate(source.read_text().splitlines(), 1):
                if include := _INCLUDE.match(line):
                    target = _locate(root, source, include[1])
                    if reason := _objection(name.parts, include[1], target, layers):
                        yield f"{name}:{number}: includes {include[1]}, but {reason}"


if __name__ == "__main__":
    found = list(violations(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]))
    sys.exit("\n".join(found) or None)
