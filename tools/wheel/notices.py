"""The licences of the code that others wrote and the wheel holds."""

import json
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

#: Debian's packages whose code or data is compiled in, each with the package of conda-forge that
#: takes its place in a manylinux wheel, if there is one.
_COMPILED_IN = {
    "fonts-dejavu-core": None,
    "gemmi-dev": None,  # Only its copy of pocketfft.
    "libcli11-dev": "cli11",
    "libhwy-dev": None,
    "libopenblas-dev": "openblas",
    "librandom123-dev": None,
    "libstb-dev": None,
    "libutfcpp-dev": None,
    "llvm-19-dev": "llvmdev",
    "nlohmann-json3-dev": "nlohmann_json",
    "zlib1g": "zlib",
}
#: The same from PyPI. C-Blosc2 has copies of LZ4, Zstandard, ZFP and zlib-ng, whose licences
#: are those of the separate libraries.
_FROM_PYPI = ("blosc2", "nanobind")

_HEADING = """\
This wheel holds code of the projects below, each under the licence in the file or folder of its
name. The files of Debian's packages refer to texts in /usr/share/common-licenses; those are in
common/. Like every program that GCC builds, it also holds parts of GCC's runtime, which the GCC
Runtime Library Exception frees of all conditions.

The libraries in chunkwise.libs/ are the builds of Debian or conda-forge. Only their names, the
names of their symbols and their search paths are changed, by tools/wheel of chunkwise's source,
with which they may be replaced. `apt-get source NAME=VERSION` gives the source of Debian's. That of
conda-forge's is named in the recipe beside each licence. The libraries named libchunkwise_no_* are
chunkwise's own, and only let others load.

"""


def _grafted_names(wheel: Path) -> list[str]:
    """Return the names that the bundled libraries had before."""
    names = (library.name for library in (wheel / "chunkwise.libs").iterdir())
    others = (name for name in names if not name.startswith("libchunkwise_no_"))
    return [re.sub(r"(.*)-[0-9a-f]{8}\.", r"\1.", name) for name in others]


def _debian_packages(libraries: list[str]) -> set[str]:
    """Return the packages that hold these libraries. Any other origin raises."""
    query = ["dpkg-query", "--search", *(f"*/{name}" for name in libraries)]
    found = subprocess.check_output(query, text=True)
    return {line.partition(": ")[0] for line in found.splitlines()}


def _copy_conda_licence(package: dict[str, Any], folder: Path) -> str:
    source = f"{package['name']} {package['version']} {package['build']}, from conda-forge"
    if re.search(r"\bA?GPL", package["license"]):
        sys.exit(f"the wheel must not hold {source}, which is under {package['license']}")
    info = Path(package["extracted_package_dir"], "info")
    copy = shutil.copytree(info / "licenses", folder / package["name"])
    # The two tools that build conda's packages name their recipes differently.
    for recipe in (*info.glob("recipe/meta.yaml"), *info.glob("recipe/recipe.yaml")):
        shutil.copy(recipe, copy)
    return f"{source}: {package['license']}"


def _copy_conda_licences(libraries: list[str], toolchain: Path, folder: Path) -> set[str]:
    """Any library of another origin raises, except for Highway, which is Debian's."""
    records = [json.loads(file.read_text()) for file in toolchain.glob("conda-meta/*.json")]
    packages = {record["name"]: record for record in records}
    owners = {file: record["name"] for record in records for file in record["files"]}
    names = {owners[f"lib/{name}"] for name in libraries if not name.startswith("libhwy.")}
    names.update(filter(None, _COMPILED_IN.values()))
    return {_copy_conda_licence(packages[name], folder) for name in names}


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


def write_notices(wheel: Path, toolchain: Path | None) -> None:
    """Add the licences to an unpacked wheel, whose libraries are Debian's or `toolchain`'s."""
    (dist_info,) = wheel.glob("*.dist-info")
    folder = dist_info / "licenses" / "bundled"
    shutil.copytree("/usr/share/common-licenses", folder / "common")
    if toolchain:
        sources = _copy_conda_licences(_grafted_names(wheel), toolchain, folder)
        packages = {name for name, instead in _COMPILED_IN.items() if instead is None}
    else:
        sources = set()
        packages = _debian_packages(_grafted_names(wheel)).union(_COMPILED_IN)
    sources |= {_copy_debian_licence(package, folder) for package in packages}
    sources |= {_copy_python_licence(name, folder) for name in _FROM_PYPI}
    sources.add(_copy_robin_map_licence(folder))
    (folder / "README.txt").write_text(_HEADING + "".join(f"{line}\n" for line in sorted(sources)))
