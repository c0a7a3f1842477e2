"""How many requests the metadata of remote netCDF files takes, and that they overlap."""

import contextlib
import itertools
import threading

import netCDF4
import numpy as np
import pytest
import xarray as xr

import chunkwise as cw
from support import assert_same, shared_data
from support.proxy import Answer

NOISE = np.random.default_rng(0).random((1, 300, 300))


def write_scattered(path, day, variables):
    """Each header follows the values of the variable before, as xarray leaves them."""
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "y", "x"), (None, *NOISE.shape[1:])):
            file.createDimension(name, length)
        for number in range(variables):
            variable = file.createVariable(f"v{number}", "f8", ("time", "y", "x"))
            variable.setncatts({f"note{i}": "text" * i for i in range(12)})
            variable[:] = NOISE + day + number
            file.sync()
        file.createVariable("time", "f8", ("time",))[:] = [day]
        file.createVariable("x", "f4", ("x",))[:] = np.arange(300)


class Overlap:
    """A rule that holds each request a moment, and notes the most that were there at once."""

    def __init__(self):
        self.lock, self.now, self.most = threading.Lock(), 0, 0

    def __call__(self, request):
        with self.lock:
            self.now += 1
            self.most = max(self.most, self.now)
        threading.Event().wait(0.1)
        answer = request.forward()
        with self.lock:
            self.now -= 1
        return answer


def test_scattered_headers_are_fetched_together(web):
    write_scattered(web.folder / "a.nc", 0, variables=40)
    web.proxy.rule = overlap = Overlap()
    opened = xr.open_dataset(f"{web.url}/a.nc", engine="chunkwise")
    assert overlap.most >= 8 and len(web.proxy.requests) <= 60
    xr.testing.assert_identical(opened.compute(), xr.load_dataset(web.folder / "a.nc"))


def test_a_request_that_fails_once_does_not_change_what_is_read(web):
    """The HDF5 library keeps a header that it has read only half of."""
    write_scattered(web.folder / "a.nc", 0, variables=3)
    expected = list(describe(cw.open(web.folder / "a.nc")))
    assert list(describe(cw.open(f"{web.url}/a.nc"))) == expected
    for refused in range(1, len(web.proxy.requests)):
        count = itertools.count()
        web.proxy.rule = lambda _, count=count, n=refused: Answer(403) if next(count) == n else None
        try:
            group = cw.open(f"{web.url}/a.nc")
        except PermissionError:
            continue
        with contextlib.suppress(PermissionError):
            assert list(describe(group)) == expected
        assert list(describe(group)) == expected


@pytest.mark.parametrize("inner", ["", "/v1"])
def test_the_headers_of_many_files_are_read_once_and_together(web, inner):
    for day in range(40):
        write_scattered(web.folder / f"{day}.nc", day, variables=2)
    web.proxy.rule = overlap = Overlap()
    joined = cw.open([f"{web.url}/{day}.nc{inner}" for day in range(40)], concat="time")
    assert overlap.most >= 8
    values = joined if inner else joined["v1"]
    assert_same(values[:, 7], NOISE[:, 7] + np.arange(40)[:, None] + 1)
    assert [one.headers["range"][:8] for one in web.proxy.requests].count("bytes=0-") == 40


def describe(group):
    for name in group:
        try:
            member = group[name]
        except cw.DataError:
            yield name
            continue
        yield name, repr(member.attrs)
        if isinstance(member, cw.Group):
            yield from describe(member)
        else:
            yield (
                member.dims,
                member.shape,
                member.size and repr(member[(-1,) * member.ndim].tolist()),
            )


def test_other_programs_files_read_as_they_do_on_a_disk(web):
    files = [x for x in shared_data("netcdf").rglob("*.nc") if x.read_bytes()[:4] == b"\x89HDF"]
    assert len(files) > 10
    for number, file in enumerate(files):
        (web.folder / f"{number}.nc").write_bytes(file.read_bytes())
        remote, local = cw.open(f"{web.url}/{number}.nc"), cw.open(file)
        assert list(describe(remote)) == list(describe(local)), file
