"""Compiling C to LLVM bitcode."""

import subprocess

from .places import ROOT, scratch_path


def compile_c(source, *options):
    """Return the path of a new bitcode file. Later options win over earlier ones."""
    path = scratch_path().with_suffix(".bc")
    command = ["clang-19", "-O2", "-c", "-emit-llvm", f"-I{ROOT / 'include'}", "-x", "c"]
    subprocess.run([*command, *options, "-", "-o", path], input=source, text=True, check=True)
    return path
