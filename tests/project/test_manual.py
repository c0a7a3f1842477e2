"""The manual names all that is public, and its links lead somewhere."""

import re
import sys

import pytest

import chunkwise as cw
from chunkwise import mpi
from support import ROOT, run_cli
from support.programs import run

DOCS = ROOT / "docs"


@pytest.mark.parametrize(
    ("tool", "made"), [("write_reference.py", "reference.md"), ("draw_chart.py", "speed.svg")]
)
def test_what_a_tool_makes_is_up_to_date(tool, made):
    written = run([sys.executable, ROOT / "tools" / tool]).stdout
    remedy = f"run: .venv/bin/python tools/{tool} > docs/{made}"
    assert (DOCS / made).read_text() == written, remedy


def test_the_reference_has_every_public_name():
    listed = set(re.findall(r"`(?:random\.|mpi\.)?(\w+)", (DOCS / "reference.md").read_text()))
    classes = (cw.Array, cw.Group, cw.random.Generator, mpi.Team, mpi.Run)
    public = {*dir(cw), *cw.random.__all__, *mpi.__all__}.union(*map(vars, classes))
    assert {name for name in public if not name.startswith("_")} - listed <= {"mpi", "random"}


def test_every_command_and_flag_is_in_the_manual():
    page = (DOCS / "command-line.md").read_text()
    commands = re.findall(r"^  (\w+)   ", run_cli("--help").stdout, re.MULTILINE)
    assert "plot" in commands
    for command in commands:
        options, _, examples = run_cli(command, "--help").stdout.partition("Examples:")
        assert f"chunkwise {command} " in examples and f"`chunkwise {command} " in page
        assert set(re.findall(r"--[\w-]+", options)) <= set(re.findall(r"--[\w-]+", page))


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert set(re.findall(r"\(docs/(.*?)\)", table)) == {page.name for page in DOCS.glob("*.md")}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
