"""Pack a finished build into one wheel that needs only glibc, libstdc++ and zlib of the system.

usage: make_wheel.py BUILD_FOLDER OUTPUT_FOLDER
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from notices import write_notices

HERE = Path(__file__).resolve().parent


def _run(*command: object) -> str:
    # The tools are beside this Python.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    words = list(map(str, command))
    done = subprocess.run(words, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _only(folder: Path, pattern: str = "*") -> Path:
    (found,) = folder.glob(pattern)
    return found


def _graft_expat(wheel: Path) -> None:
    """auditwheel leaves Expat to the system, but small containers lack it."""
    library = _only(wheel, "chunkwise/**/libchunkwise.so*")
    if found := re.search(r"(libexpat\.(\S+)) => (\S+)", _run("ldd", library)):
        old_name, suffix, path = found.groups()
        name = f"libexpat-{hashlib.sha256(Path(path).read_bytes()).hexdigest()[:8]}.{suffix}"
        _run("patchelf", "--set-soname", name, shutil.copy(path, wheel / "chunkwise.libs" / name))
        _run("patchelf", "--replace-needed", old_name, name, library)


def _replace_jbig(wheel: Path) -> None:
    """Debian's libtiff brings along JBIG-KIT, which is under the GPL."""
    for library in wheel.glob("chunkwise.libs/libjbig-*"):
        soname = f"-Wl,-soname,{library.name}"
        _run("cc", "-shared", "-fPIC", soname, HERE / "no_jbig.c", "-o", library)


def make_wheel(build: Path, output: Path, scratch: Path) -> Path:
    plain, repaired, unpacked = (scratch / name for name in ("plain", "repaired", "unpacked"))
    _run(
        "pip",
        *("wheel", HERE.parents[1], "--no-deps", "--no-build-isolation", "--wheel-dir", plain),
        f"--config-settings=cmake.source-dir={HERE}",
        f"--config-settings=cmake.define.BUILT={build}",
    )
    _run("auditwheel", "repair", _only(plain), "--zip-compression-level=0", "--wheel-dir", repaired)
    _run("wheel", "unpack", _only(repaired), "--dest", unpacked)
    _graft_expat(_only(unpacked))
    _replace_jbig(_only(unpacked))
    write_notices(_only(unpacked))
    output.mkdir(parents=True, exist_ok=True)
    for old in output.glob("chunkwise-*.whl"):
        old.unlink()
    _run("wheel", "pack", _only(unpacked), "--dest-dir", output)
    return _only(output, "chunkwise-*.whl")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="chunkwise-wheel-") as folder:
        wheel = make_wheel(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(folder))
    print(f"{wheel} ({wheel.stat().st_size / 1e6:.1f} MB)")
