"""Compiling C to LLVM bitcode."""

import subprocess

import chunkwise as cw

from .places import scratch_path


def compile_c(source, *options):
    """Return the path of a new bitcode file. Later options win over earlier ones."""
    path = scratch_path().with_suffix(".bc")
    command = ["clang-19", "-O2", "-c", "-emit-llvm", f"-I{cw.get_include()}", "-x", "c"]
    subprocess.run([*command, *options, "-", "-o", path], input=source, text=True, check=True)
    return path
