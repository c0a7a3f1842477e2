"""Saves to one place on S3 at the same time, and servers that have no conditional requests."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pytest

import chunkwise as cw
from support.changes import LAYOUT, OLD
from support.compare import assert_same
from support.proxy import Answer, before_first, long_after, s3_error
from support.writers import run_together


def test_overwrites_at_once_leave_one_of_them_whole(s3):
    def save(number):
        try:
            cw.wrap(OLD + number).save(s3.url, overwrite=True, **LAYOUT)
        except cw.StaleError:
            return None
        return number

    # First with nothing there, and then with an array.
    for numbers in ((1, 2, 3), (4, 5, 6)):
        with ThreadPoolExecutor(3) as pool:
            winners = set(pool.map(save, numbers))
        values = np.asarray(cw.open(s3.url))
        number = values[0, 0] - OLD[0, 0]
        assert number in winners
        np.testing.assert_array_equal(values, OLD + number)
        assert s3.server.keys(s3.url) == ["c/0/0", "c/1/0", "chunkwise.json", "zarr.json"]


def test_saves_that_meet_a_long_overwrite_are_refused(s3):
    cw.save({"x": cw.wrap(OLD)}, s3.url, **LAYOUT)
    errors = []

    def meet():
        rivals = [
            lambda: cw.arange(3).save(s3.url, overwrite=True),
            lambda: cw.arange(3).save(f"{s3.url}/y"),
        ]
        with ThreadPoolExecutor(2) as pool:
            errors.extend(job.exception() for job in list(map(pool.submit, rivals)))

    before_first(s3.proxy, "PUT", "x/c/1/0", meet)
    cw.save({"x": cw.wrap(-OLD)}, s3.url, overwrite=True, **LAYOUT)
    assert [type(error) for error in errors] == [cw.StaleError] * 2
    assert list(cw.open(s3.url)) == ["x"]
    assert_same(cw.open(s3.url)["x"], -OLD)


def test_an_overwrite_waits_for_an_assignment(s3):
    array = cw.wrap(OLD).save(s3.url, **LAYOUT)
    has_looked = threading.Event()

    def note_waiting(request):
        if "list-type" in request.path and "numbers" in request.path:
            has_looked.set()

    with ThreadPoolExecutor(1) as pool:
        jobs = []

        def overwrite():
            s3.proxy.rule = note_waiting
            code = "cw.arange(28).reshape(7, 4).save(path, overwrite=True, chunk_shape=(1, 4))"
            jobs.append(pool.submit(run_together, code, s3.url, 1))
            has_looked.wait(60)

        before_first(s3.proxy, "PUT", "c/0/0", overwrite)
        array[:4] = -1
    jobs[0].result()
    assert has_looked.is_set()
    assert_same(cw.open(s3.url), np.arange(28).reshape(7, 4))


def test_appends_at_once_lose_no_rows(s3):
    cw.create(s3.url, (0,), "i8", chunk_shape=(4,))
    code = """if True:
        for value in range(me, 9, count):
            while True:
                try:
                    cw.open(path, mode="r+").append([value])
                    break
                except cw.StaleError:
                    pass
    """
    run_together(code, s3.url)
    assert sorted(cw.open(s3.url).tolist()) == list(range(9))


def test_a_save_that_was_taken_for_dead_stops(s3):
    cw.wrap(OLD).save(s3.url, **LAYOUT)

    def take_over():
        s3.proxy.rule = long_after
        cw.wrap(OLD + 1).save(s3.url, overwrite=True, **LAYOUT)

    before_first(s3.proxy, "PUT", "c/1/0", take_over)
    with pytest.raises(cw.StaleError):
        cw.wrap(-OLD).save(s3.url, overwrite=True, **LAYOUT)
    assert_same(cw.open(s3.url), OLD + 1)


def test_an_overwrite_drops_the_parts_that_a_killed_save_had_sent(s3):
    key = f"{s3.url.removeprefix('s3://')}/c/0"
    s3.server.put(f"{s3.url}/.chunkwise-0123456789abcdef", b"")
    assert s3.server.request("POST", key, {"uploads": ""})[0] == 200
    query = {"uploads": "", "prefix": key.removeprefix("data/")}
    assert b"<Upload>" in s3.server.request("GET", "data", query)[1]
    cw.wrap(OLD).save(s3.url, overwrite=True)
    assert b"<Upload>" not in s3.server.request("GET", "data", query)[1]


def without_conditions(s3, kind):
    """Return a rule for a server that has them, ignores them, or refuses them."""

    def rule(request):
        if kind == "honours" or not {"if-match", "if-none-match"} & request.headers.keys():
            return None
        if kind == "refuses":
            return s3_error(501, "NotImplemented")
        return request.forward_without_conditions(s3.server)

    return rule


@pytest.mark.parametrize("kind", ["ignores", "refuses"])
def test_writers_of_one_chunk_keep_all_values_without_conditions(s3, kind):
    cw.create(s3.url, (4, 3), "i4")
    s3.proxy.rule = without_conditions(s3, kind)
    code = """if True:
        array = cw.open(path, mode="r+")
        for row in range(4):
            array[row, me] = 3 * row + me + 1
    """
    run_together(code, s3.url)
    assert_same(cw.open(s3.url), np.arange(1, 13, dtype="i4").reshape(4, 3))
    assert s3.server.keys(s3.url) == ["c/0/0", "chunkwise.json", "zarr.json"]


@pytest.mark.parametrize("kind", ["honours", "ignores", "refuses"])
@pytest.mark.parametrize(("is_there", "error"), [(False, FileExistsError), (True, cw.StaleError)])
def test_of_two_saves_of_one_file_the_later_raises(s3, kind, is_there, error):
    url = f"{s3.url}/a.npy"
    if is_there:
        cw.wrap(OLD).save(url)
    server = without_conditions(s3, kind)
    steps = [lambda: cw.wrap(OLD + 1).save(url, overwrite=True)]

    def rule(request):
        if steps and request.method == "PUT":
            steps.pop()()
        return server(request)

    s3.proxy.rule = rule
    with pytest.raises(error, match=r"a\.npy"):
        cw.wrap(-OLD).save(url, overwrite=is_there)
    np.testing.assert_array_equal(np.load(io.BytesIO(s3.server.get(url))), OLD + 1)


def test_a_variable_that_another_adds_to_a_file_meanwhile_is_kept(s3):
    url = f"{s3.url}/a.nc"
    cw.wrap(OLD).save(url, name="first")
    code = "cw.arange(3).save(path, name='theirs')"
    before_first(s3.proxy, "PUT", "a.nc", lambda: run_together(code, url, 1))
    with pytest.raises(cw.StaleError):
        cw.wrap(OLD).save(url, name="ours")
    with netCDF4.Dataset("a.nc", memory=s3.server.get(url)) as dataset:
        assert set(dataset.variables) == {"first", "theirs"}


def test_a_file_whose_answer_is_lost_is_no_rival_of_itself(s3):
    lost = []

    def rule(request):
        if request.method == "PUT" and request.path.endswith("a.npy") and not lost:
            lost.append(request.forward())
            return Answer(0, cut=-1)

    s3.proxy.rule = rule
    assert_same(cw.wrap(OLD).save(f"{s3.url}/a.npy"), OLD)
    assert lost
