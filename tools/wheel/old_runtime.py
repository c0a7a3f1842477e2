"""Lets a new GCC link programs that run on the C++ runtime of RHEL 8.

Programs link against the shared libstdc++ of GCC 7, and take only what that lacks from the
compiler's static one, as with Red Hat's own toolsets. So a process has one runtime, the
system's, and exceptions and streams pass between all its libraries.
"""

import re
from pathlib import Path

from programs import run

#: GCC 7's is the last runtime that manylinux_2_28 allows.
PACKAGES = ("libstdcxx-ng=7.5.0=*_20", "libgcc-ng=7.5.0=*_20")


def prepare_linking(environment: Path, toolchain: Path, folder: Path) -> None:
    """Fill `folder`, which the linker searches first, from the `environment` of PACKAGES."""
    shared = environment / "lib/libstdc++.so.6"
    static = run(
        toolchain / "bin/x86_64-conda-linux-gnu-g++", "-print-file-name=libstdc++.a"
    ).strip()
    folder.mkdir(exist_ok=True)
    # An object that is taken for one new function must not bring a second `set_terminate` along.
    old = re.findall(r"(?m) [BDRT] (\w+)", run("nm", "--dynamic", "--defined-only", shared))
    new = re.findall(r"(?m) [BDRT] (\w+)", run("nm", "--defined-only", static))
    in_both, additions = folder / "in_both.txt", folder / "libstdc++_additions.a"
    in_both.write_text("".join(f"{name}\n" for name in sorted(set(old) & set(new))))
    run("objcopy", f"--localize-symbols={in_both}", static, additions)
    (folder / "libstdc++.so").write_text(f'INPUT("{shared}" "{additions}")\n')
    (folder / "libgcc_s.so").write_text(f'GROUP("{environment}/lib/libgcc_s.so.1" -lgcc)\n')
