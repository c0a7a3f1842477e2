"""Descriptions read no values, and what is stored cannot drive a terminal or a page."""

import html.parser
import re
import shutil

import numpy as np
import pytest
import xarray as xr
import zarr

import chunkwise as cw
from support import run_cli

MARKUP = "<img src=x onerror='f(\"&amp;\")'>"
CONTROLS = "a\x1b[2J\x07\x9b\rb"


class Page(html.parser.HTMLParser):
    def __init__(self, thing):
        super().__init__()
        self.tags, self.texts, self.open_tags = set(), [], []
        self.feed(thing._repr_html_())
        assert self.open_tags == []

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.open_tags.append(tag)

    def handle_endtag(self, tag):
        assert self.open_tags.pop() == tag

    def handle_data(self, data):
        self.texts.append(data)


def has_controls(text):
    return bool(re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text))


def make_group(path, name):
    group = zarr.create_group(path, attributes={name: name})
    values = np.ones((2, 3), "float32")
    group.create_array(name, data=values, dimension_names=(name, "x"), attributes={name: [name]})
    return cw.open(path)


def test_a_group_lists_its_members_with_every_chunk_damaged(tmp_path):
    group = make_group(tmp_path / "g.zarr", "t")
    zarr.create_group(tmp_path / "g.zarr/run")
    (tmp_path / "g.zarr/t/c/0/0").write_bytes(b"damaged")
    assert repr(group).splitlines()[1:] == ["  run  group", "  t    float32  (t: 2, x: 3)  24 B"]
    assert {"run", "(t: 2, x: 3)", "1 attribute"} <= set(Page(group).texts)
    assert {"float32 (t: 2, x: 3)", "stored", "(2, 3)"} <= set(Page(group["t"]).texts)
    assert "a view or a lazy expression" in Page(group["t"].mean()).texts
    with pytest.raises(cw.DataError):
        group["t"].mean().item()


def test_an_unreadable_member_hides_no_other(tmp_path):
    group = make_group(tmp_path / "g.zarr", "t")
    shutil.copytree(tmp_path / "g.zarr/t", tmp_path / "g.zarr/bad")
    (tmp_path / "g.zarr/bad/zarr.json").write_text("{")
    assert re.search(r"bad +unreadable .*zarr.json.*\n  t +float32", repr(group))


def test_the_members_of_joined_files_are_not_compared(tmp_path):
    for day in (0, 1):
        members = {"t": ("time", [1.0]), "mask": ("x", [day])}
        xr.Dataset(members, {"time": [day]}).to_netcdf(tmp_path / f"{day}.nc")
    group = cw.open(tmp_path / "*.nc", concat="time")
    assert repr(group).splitlines()[1:] == ["  mask", "  t", "  time"]
    assert "float64 (time: 2)" in Page(group["t"]).texts


def test_arrays_in_memory():
    a = cw.asarray(np.zeros((1024, 256), "int32"))
    assert "in memory" in Page(a).texts
    assert any(text.startswith("1.0 MiB, compressed to") for text in Page(a).texts)
    assert "in memory" not in Page(cw.wrap(np.zeros(3))).texts
    assert "7.1 PiB" in Page(cw.zeros((10**5,) * 3)).texts


def test_long_descriptions_are_cut(tmp_path):
    attrs = {f"a{n}": "x" * 10_000 for n in range(200)}
    group = cw.create_group(tmp_path / "g.zarr", attrs=attrs)
    for n in range(32):
        group.create_group(f"g{n}")
    assert repr(group).endswith("\n  and 2 more")
    assert "The first 100 of 200 attributes" in Page(group).texts
    assert len(group._repr_html_()) < 100_000


def test_markup_stays_text(tmp_path):
    group = make_group(tmp_path / MARKUP, MARKUP)
    for page in Page(group), Page(group[MARKUP]):
        assert MARKUP in page.texts
        assert "img" not in page.tags


def test_control_characters_reach_no_terminal(tmp_path):
    path = tmp_path / CONTROLS
    group = make_group(path, CONTROLS)
    a = group[CONTROLS]
    texts = [repr(group), repr(a), repr(a.attrs), (a + 1).explain(), run_cli("info", path).stdout]
    texts.append(run_cli("eval", "a", f"a={path}/absent", status=1).stderr)
    cw.asarray(np.array([CONTROLS])).save(tmp_path / "text.zarr")
    texts.append(run_cli("eval", "a", f"a={tmp_path}/text.zarr").stdout)
    (path / CONTROLS / "c/0/0").write_bytes(b"damaged")
    for fail in (
        lambda: group["absent"],
        lambda: a[:, :2] + a.T[:2],
        a.tolist,
        lambda: cw.open(path / "b"),
    ):
        with pytest.raises((KeyError, ValueError, OSError, cw.DataError), match=r"\[2J") as caught:
            fail()
        texts.append(str(caught.value))
    assert [text for text in texts if has_controls(text)] == []
