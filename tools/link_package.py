"""Make a build folder hold the Python package as if it were installed there.

The sources are linked, not copied, so an edit takes effect without a build.
"""

import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def link_sources(package: Path) -> None:
    for link in package.rglob("*"):
        if link.is_symlink() and not link.exists():
            link.unlink()
    sources = ROOT / "python" / "chunkwise"
    for source in sources.rglob("*"):
        link = package / source.relative_to(sources)
        if source.is_file() and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)


def write_metadata(site: Path) -> None:
    """Write what `importlib.metadata` needs to find the package's entry points."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    folder = site / "chunkwise.dist-info"
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n"
    )
    lines = []
    for group, entries in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (folder / "entry_points.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    link_sources(Path(sys.argv[1], "chunkwise"))
    write_metadata(Path(sys.argv[1]))
