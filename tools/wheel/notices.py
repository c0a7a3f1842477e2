"""The licences of the code that others wrote and the wheel holds."""

import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

#: Debian's packages whose code or data is compiled in.
_COMPILED_IN = (
    "fonts-dejavu-core",
    "gemmi-dev",  # Only its copy of pocketfft.
    "libcli11-dev",
    "libhwy-dev",
    "libopenblas-dev",
    "librandom123-dev",
    "libstb-dev",
    "libutfcpp-dev",
    "llvm-19-dev",
    "nlohmann-json3-dev",
    "zlib1g",
)
#: The same from PyPI. C-Blosc2 has copies of LZ4, Zstandard, ZFP and zlib-ng, whose licences
#: are those of Debian's libraries.
_FROM_PYPI = ("blosc2", "nanobind")

_HEADING = """\
This wheel holds code of the projects below, each under the licence in the file of its name.
The files of Debian's packages refer to texts in /usr/share/common-licenses; those are in common/.

The libraries in chunkwise.libs/ are Debian's builds, changed only in their names and search paths,
and may be replaced. `apt-get source NAME=VERSION` gives their source. The exception is libjbig,
which holds nothing of JBIG-KIT: it is chunkwise's own, and only lets libtiff load.

"""


def _grafted_packages(wheel: Path) -> set[str]:
    """Return the Debian packages that auditwheel took libraries from. Any other origin raises."""
    # The file with the name of libjbig is a stand-in of our own.
    libraries = (x for x in (wheel / "chunkwise.libs").iterdir() if not x.match("libjbig-*"))
    patterns = [re.sub(r"(.*)-[0-9a-f]{8}\.", r"*/\1.", library.name) for library in libraries]
    found = subprocess.check_output(["dpkg-query", "--search", *patterns], text=True)
    return {line.partition(": ")[0] for line in found.splitlines()}


def _copy_debian_licence(package: str, folder: Path) -> str:
    query = ["dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}", package]
    source = subprocess.check_output(query, text=True)
    text = Path("/usr/share/doc", package.partition(":")[0], "copyright").read_bytes()
    (folder / f"{source.partition('=')[0]}.txt").write_bytes(text)
    return source


def _copy_python_licence(name: str, folder: Path) -> str:
    package = metadata.distribution(name)
    (file,) = (f for f in package.files or () if re.search(r"-info/licenses/LICENSE[^/]*$", str(f)))
    shutil.copy(file.locate(), folder / f"{name}.txt")
    return f"{name} {package.version}, from PyPI"


def _copy_robin_map_licence(folder: Path) -> str:
    """nanobind has this library, whose licence stands only at the top of its headers."""
    header = "nanobind/ext/robin_map/include/tsl/robin_map.h"
    text = metadata.distribution("nanobind").locate_file(header).read_text()
    (folder / "robin-map.txt").write_text(text[: text.index("*/") + 3])
    return "robin-map, from nanobind"


def write_notices(wheel: Path) -> None:
    """Add the licences to an unpacked wheel that auditwheel has repaired."""
    (dist_info,) = wheel.glob("*.dist-info")
    folder = dist_info / "licenses" / "bundled"
    shutil.copytree("/usr/share/common-licenses", folder / "common")
    packages = _grafted_packages(wheel).union(_COMPILED_IN)
    sources = {_copy_debian_licence(package, folder) for package in packages}
    sources |= {_copy_python_licence(name, folder) for name in _FROM_PYPI}
    sources.add(_copy_robin_map_licence(folder))
    (folder / "README.txt").write_text(_HEADING + "".join(f"{line}\n" for line in sorted(sources)))
