"""Changes on S3 that are cut short, or that meet those of another process."""

import itertools
import json

import numpy as np
import pytest

import chunkwise as cw
from support.changes import CHANGES, LAYOUT, OLD, assert_nothing_comes_back, outcome
from support.compare import assert_same
from support.proxy import Answer, s3_error
from support.writers import run_together


def dying_at(number):
    """Return a rule by which no request gets through, from the write of that number on."""
    writes = []

    def rule(request):
        if request.method != "GET" or len(writes) > number:
            writes.append(request)
        return Answer(403) if len(writes) > number else None

    return rule, writes


@pytest.mark.parametrize("name", [name for name in CHANGES if name not in ("convert", "delete")])
def test_a_crash_at_each_write_in_turn(s3, name):
    change = CHANGES[name]
    seen = set()
    for number in itertools.count():
        url = f"{s3.url}/{number}"
        if not change.makes_array:
            cw.wrap(OLD).save(url, **LAYOUT)
        s3.proxy.rule, writes = dying_at(number)
        try:
            change.run(url)
            message = None
        except PermissionError as error:
            message = str(error)
        s3.proxy.rule = lambda request: None
        found = outcome(url, name)
        seen.add(found)
        assert found == "new" or message
        if found == "none" and not change.makes_array:
            assert name in ("overwrite", "reverse", "insert")
            with pytest.raises(cw.DataError, match="has not finished") as caught:
                cw.open(url)
            (kept,) = (word for word in str(caught.value).split() if word.endswith(".new"))
            cw.convert(kept.lstrip("("), url, overwrite=True)
            assert outcome(url, name) == "new"
        elif name in ("append", "shrink"):
            assert_nothing_comes_back(url)
        elif name == "assign":
            change.run(url)
        else:
            cw.wrap(OLD).save(url, overwrite=True)
        assert not [key for key in s3.server.keys(url) if ".chunkwise-" in key]
        if len(writes) <= number:
            break
    assert seen >= {"none" if change.makes_array else "old", "new"}


def before_first(s3, method, ending, step):
    """Call `step` just before the first such request reaches the server."""
    steps = [step]

    def rule(request):
        if steps and request.method == method and request.path.endswith(ending):
            steps.pop()()

    s3.proxy.rule = rule
    return steps


@pytest.mark.parametrize("stored", [False, True])
def test_a_chunk_that_another_writes_meanwhile(s3, stored):
    array = cw.create(s3.url, (4,), "i4")
    if stored:
        array[3] = 9
    code = "cw.open(path, mode='r+')[1] = 2"
    before_first(s3, "PUT", "c/0", lambda: run_together(code, s3.url, 1))
    array[0] = 1
    assert_same(array, np.array([1, 2, 0, 9 * stored], "i4"))


def test_a_long_chunk_that_another_writes_meanwhile(s3):
    values = np.arange(9_000_000, dtype="i4")
    array = cw.wrap(values).save(s3.url, chunk_shape=values.shape, codec="none")
    steps = [lambda: run_together("cw.open(path, mode='r+')[-1] = -2", s3.url, 1)]
    s3.proxy.rule = lambda request: (
        steps.pop()() if steps and request.method == "POST" and "uploadId" in request.path else None
    )
    array[0] = -1
    assert not steps
    assert (array[0].item(), array[1].item(), array[-1].item()) == (-1, 1, -2)


@pytest.mark.parametrize(("form", "ending"), [("zarr3", "x/zarr.json"), ("zarr2", "x/.zattrs")])
def test_attributes_that_another_sets_meanwhile(s3, form, ending):
    array = cw.arange(3).save(s3.url, name="x", format=form)
    code = "cw.open(path, mode='r+')['x'].attrs['theirs'] = 2"
    before_first(s3, "PUT", ending, lambda: run_together(code, s3.url, 1))
    array.attrs["ours"] = 1
    assert cw.open(s3.url)["x"].attrs == {"theirs": 2, "ours": 1}


def test_a_member_that_another_adds_meanwhile(s3):
    group = cw.save({"x": cw.arange(3)}, s3.url)
    code = "cw.arange(3).save(path, name='theirs')"
    root = f"{s3.url.removeprefix('s3:/')}/zarr.json"
    before_first(s3, "PUT", root, lambda: run_together(code, s3.url, 1))
    group["ours"] = cw.arange(3)
    listed = json.loads(s3.server.get(f"{s3.url}/zarr.json"))["consolidated_metadata"]["metadata"]
    assert list(listed) == ["ours", "theirs", "x"]


def test_many_writes_to_one_chunk_at_once(s3):
    cw.create(s3.url, (10, 3), "i4")
    code = """if True:
        array = cw.open(path, mode="r+")
        for row in range(10):
            array[row, me] = 3 * row + me + 1
    """
    run_together(code, s3.url)
    assert_same(cw.open(s3.url), np.arange(1, 31, dtype="i4").reshape(10, 3))


@pytest.mark.parametrize("trouble", ["the answer is lost", "no conditions", "a conflict"])
def test_a_conditional_write_outlasts(s3, trouble):
    array = cw.arange(4).save(s3.url)
    met = []

    def rule(request):
        if "if-match" not in request.headers or (met and trouble != "no conditions"):
            return None
        met.append(request)
        if trouble == "the answer is lost":
            request.forward()
            return Answer(0, cut=-1)
        if trouble == "a conflict":
            return s3_error(409, "ConditionalRequestConflict")
        return s3_error(501, "NotImplemented")

    s3.proxy.rule = rule
    array[1:3] += 10
    assert met
    assert_same(array, np.array([0, 11, 12, 3]))


def test_verify(s3):
    cw.save({"x": cw.wrap(OLD)}, s3.url, **LAYOUT)
    assert cw.verify(s3.url) == cw.Verification(1, 2, 0, ())
    s3.server.put(f"{s3.url}/x/c/1/0", b"x" + s3.server.get(f"{s3.url}/x/c/1/0")[1:])
    assert [one.path for one in cw.verify(s3.url).damage] == [f"{s3.url}/x/c/1/0"]
    s3.proxy.rule = lambda request: Answer(403) if "/c/" in request.path else None
    with pytest.raises(PermissionError):
        cw.verify(s3.url)
