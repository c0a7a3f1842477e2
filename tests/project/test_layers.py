"""The check that keeps each folder to its layer can fail, and does so for the right reasons."""

import sys

import pytest

from support import ROOT
from support.programs import run

CLEAN = {
    "src/CMakeLists.txt": "set(layers base jit exec)",
    "include/chunkwise/array.hpp": "#include <vector>",
    "src/base/a.hpp": '#include <fmt/core.h>\n#include "chunkwise/array.hpp"',
    "src/jit/b.hpp": '#include <llvm/IR/Module.h>\n#include "base/a.hpp"',
    "src/exec/c.hpp": '#include "jit/b.hpp"',
    "cli/d.hpp": '#include <CLI/CLI.hpp>\n#include "chunkwise/array.hpp"',
    "cli/e.cpp": '#include "d.hpp"',
}


def check(root, files, status):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return run([sys.executable, ROOT / "tools" / "check_layers.py", root], status=status).stderr


def test_a_clean_tree_passes(tmp_path):
    assert check(tmp_path, CLEAN, status=0) == ""


@pytest.mark.parametrize(
    ("name", "header", "reason"),
    [
        ("src/base/x.cpp", '"jit/b.hpp"', "may use only base"),
        ("src/jit/deep/x.cpp", '"../../exec/c.hpp"', "may use only base, jit"),
        ("src/exec/x.cpp", "<llvm/IR/Module.h>", "only src/jit"),
        ("src/extra/x.cpp", "<vector>", "in no layer"),
        ("include/chunkwise/x.hpp", "<fmt/core.h>", "public header"),
        ("include/chunkwise/x.hpp", '"base/a.hpp"', "public header"),
        ("c/x.cpp", "<base/a.hpp>", "only include/chunkwise"),
        ("cli/x.cpp", "<base/a.hpp>", "only include/chunkwise"),
        ("python/x.cpp", '"../src/exec/c.hpp"', "only include/chunkwise"),
    ],
)
def test_a_forbidden_include_is_named(tmp_path, name, header, reason):
    (complaint,) = check(tmp_path, CLEAN | {name: f"#include {header}"}, status=1).splitlines()
    assert complaint.startswith(name)
    assert reason in complaint
