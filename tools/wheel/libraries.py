"""What the libraries in a wheel need beyond auditwheel's repair, to work anywhere."""

import hashlib
import re
import shutil
import tempfile
from pathlib import Path

from programs import only, run

#: Libraries under the GPL that others link and chunkwise never calls, and what stands in for each.
_STAND_INS = {"libjbig": "no_jbig", "libgomp": "no_openmp"}

_STAND_IN_SOURCES = Path(__file__).resolve().parent / "stand_ins"


def _engine(wheel: Path) -> Path:
    return only(wheel, "chunkwise/**/libchunkwise.so*")


def _bundled(wheel: Path) -> list[Path]:
    return sorted((wheel / "chunkwise.libs").iterdir())


def _programs(wheel: Path) -> list[Path]:
    own = [only(wheel, "chunkwise/_core.*.so"), wheel / "chunkwise/bin/chunkwise", _engine(wheel)]
    return own + _bundled(wheel)


def _replace_needed(wheel: Path, old: str, new: str) -> None:
    for program in _programs(wheel):
        if old in run("patchelf", "--print-needed", program).split():
            run("patchelf", "--replace-needed", old, new, program)


def _graft_expat(wheel: Path, toolchain: Path | None) -> None:
    """auditwheel leaves Expat to the system, but small containers lack it."""
    if found := re.search(r"(libexpat\.(\S+)) => (\S+)", run("ldd", _engine(wheel))):
        old_name, suffix, systems = found.groups()
        path = toolchain / "lib" / old_name if toolchain else Path(systems)
        name = f"libexpat-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}.{suffix}"
        copy = shutil.copy(path, wheel / "chunkwise.libs" / name)
        run("patchelf", "--set-soname", name, "--remove-rpath", copy)
        _replace_needed(wheel, old_name, name)


def _put_in_stand_ins(wheel: Path) -> None:
    for name, stand_in in _STAND_INS.items():
        for library in wheel.glob(f"chunkwise.libs/{name}-*"):
            # Under the old name, threadpoolctl would take it for OpenMP and call it.
            new = library.with_name(f"libchunkwise_{stand_in}.so")
            source = _STAND_IN_SOURCES / f"{stand_in}.c"
            options = ["-shared", "-fPIC", f"-Wl,-soname,{new.name}"]
            if (versions := source.with_suffix(".map")).exists():
                options.append(f"-Wl,--version-script={versions}")
            run("cc", *options, source, "-o", new)
            library.unlink()
            _replace_needed(wheel, library.name, new.name)


def _rename_symbols(wheel: Path) -> None:
    """Keep our calls from reaching another copy of a library.

    The loader prefers whatever was loaded with RTLD_GLOBAL, as MPI does with its own hwloc, and
    often with HDF5 or libcurl.
    """
    exported = run("nm", "--dynamic", "--defined-only", *_bundled(wheel))
    imported = run("nm", "--dynamic", "--undefined-only", *_programs(wheel))
    # Names of C++ and of the linker start with an underscore. Kernels look up SLEEF's by name.
    names = set(re.findall(r"(?m) [BDRTVWi] (?!_|Sleef_)(\w+)", exported))
    names -= set(re.findall(r"(\w+)@GLIBC_", imported))
    with tempfile.NamedTemporaryFile("w") as table:
        table.writelines(f"{name} cw_{name}\n" for name in sorted(names))
        table.flush()
        run("patchelf", "--rename-dynamic-symbols", table.name, *_programs(wheel))


def _forget_folder(wheel: Path, folder: Path) -> None:
    """conda's libraries look for certificates, settings and plugins where they were installed.

    On another machine anybody might own that folder, so it becomes one that cannot exist.
    """
    known = bytes(folder)
    for program in _programs(wheel):
        program.write_bytes(
            program.read_bytes().replace(known, b"/nonexistent".ljust(len(known), b"/"))
        )


def adapt_libraries(wheel: Path, toolchain: Path | None) -> None:
    """Change an unpacked wheel. `toolchain` is the conda environment of its libraries, if any."""
    _graft_expat(wheel, toolchain)
    _put_in_stand_ins(wheel)
    _rename_symbols(wheel)
    if toolchain:
        _forget_folder(wheel, toolchain)
