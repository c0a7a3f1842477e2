"""Runs the examples in README.md, docs/ and examples/.

Blocks marked `python` or `sh` run in the order of their page, in a folder that holds era.zarr,
and a page's Python blocks share their variables. Shell blocks that call `./dev` or `pip install`
are left out, since they would rebuild the project.
"""

import os
import re
import sys

import numpy as np
import pytest
import zarr

from support import BUILD, ROOT, mpi, run_python
from support.programs import run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [page for page in PAGES if re.search("```(python|sh)", page.read_text())]
# tests/c builds the first two, and test_installed.py a project with the third.
BUILT_ELSEWHERE = {("c.md", "c"), ("c.md", "fortran"), ("installing.md", "cmake")}
PATH = {
    "PATH": os.pathsep.join(
        [str(BUILD / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]]
    )
}


def as_program(page):
    """Return one Python program that runs a page's examples."""
    steps = ["import subprocess", "names = {'__name__': '__main__'}"]
    for block in re.finditer(r"^```(\w*)[^\n]*\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        language, code = block.groups()
        if language == "python":
            padded = "\n" * page.count("\n", 0, block.start(2)) + code  # Keeps the line numbers.
            steps.append(f"exec({padded!r}, names)")
        elif language == "sh" and not re.search(r"\./dev\b|pip install", code):
            steps.append(
                f"subprocess.run(['bash', '-euo', 'pipefail', '-c', {code!r}], check=True)"
            )
    return "\n".join(steps)


@pytest.fixture
def era(tmp_path):
    group = zarr.create_group(tmp_path / "era.zarr")
    rng = np.random.default_rng(0)
    for name, mean, units in (("u", 5, "m s-1"), ("v", 0, "m s-1"), ("t", 285, "K")):
        group.create_array(
            name,
            data=rng.normal(mean, 4, (24, 90, 180)).astype("float32"),
            chunks=(6, 90, 180),
            dimension_names=("time", "lat", "lon"),
            attributes={"units": units},
        )
    return group


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page, era, tmp_path):
    run_python(as_program(page.read_text()), cwd=tmp_path, env=PATH | mpi.ENVIRONMENT)


def test_no_example_is_passed_over():
    for page in PAGES:
        for indent, language in re.findall(r"^( *)```(\w+)", page.read_text(), re.MULTILINE):
            runs = not indent and language in ("python", "sh")
            runs |= not indent and (page.name, language) == ("cpp.md", "cpp")
            assert runs or language == "text" or (page.name, language) in BUILT_ELSEWHERE, page


@pytest.mark.parametrize("block", ["python\nassert False", "sh\nfalse | cat\ntrue"])
def test_a_broken_example_fails(block):
    run_python(as_program(f"Text\n\n```{block}\n```\n"), status=1)


def test_the_examples_of_the_cpp_page_print_what_it_shows(era, tmp_path):
    page = (ROOT / "docs/cpp.md").read_text()
    examples = re.findall(
        r"^```cpp\n(.*?)^```\n\n```text\n([^`]*)```", page, re.MULTILINE | re.DOTALL
    )
    assert len(examples) == page.count("```cpp") > 1
    (first, *bodies), outputs = zip(*examples)
    # One program runs them all, since each compilation takes seconds.
    steps = "".join(f"{{\n{body}}}\nstd::cout.copyfmt(std::ios(nullptr));\n" for body in bodies)
    program = first.replace("int main()", "void first()") + f"int main() {{\nfirst();\n{steps}}}\n"
    (tmp_path / "page.cpp").write_text(program)
    library = BUILD / "src"
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lchunkwise"]
    run(["g++", *flags, "page.cpp", *linking, "-o", "page"], cwd=tmp_path)
    assert run([tmp_path / "page"], cwd=tmp_path).stdout == "".join(outputs)


def test_the_cpp_example(era, tmp_path):
    printed = run([BUILD / "examples" / "example_wind"], cwd=tmp_path).stdout
    expected = np.sqrt(era["u"][...] ** 2 + era["v"][...] ** 2)
    assert float(printed) == pytest.approx(expected.max(), rel=1e-5)
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "wind.zarr")[...], expected)


def test_the_demo(tmp_path):
    printed = run([sys.executable, ROOT / "examples" / "demo.py", tmp_path], env=PATH).stdout
    assert "equal NumPy's bit for bit" in printed


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mandelbrot", r"area: 1\.5\d"),
        # A cap of that radius has (1 - cos(5000 / 6371)) / 2 of the sphere.
        ("great_circle", r"(?s)583\d km.*14\.6%"),
        ("smooth", r"whole array: \d\.\de-1[56]"),
    ],
)
def test_an_example_of_a_users_function(name, expected):
    assert re.search(expected, run([sys.executable, ROOT / "examples" / f"{name}.py"]).stdout)


def test_the_cpp_generator(tmp_path):
    run([BUILD / "examples" / "example_ripples"], cwd=tmp_path)
    expected = np.outer(np.sin(np.arange(1000) / 20), np.cos(np.arange(1500) / 30))
    np.testing.assert_allclose(zarr.open_array(tmp_path / "ripples.zarr")[...], expected)
