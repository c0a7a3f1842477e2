"""`diff` tells whether two datasets hold the same, however they are stored."""

import numpy as np
import pytest

from support import run_cli, shared_data
from support.climate import model_run, refusal_of

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore")]

RUN = model_run("noleap", 40)


@pytest.fixture(autouse=True)
def source(here):
    RUN.to_netcdf("a.nc")


def diff(other, *words, status):
    other.to_netcdf("b.nc")
    return run_cli("diff", "a.nc", "b.nc", *words, status=status).stdout.splitlines()


def test_the_same_data_in_any_form():
    other = RUN.drop_encoding().transpose("lon", ...).assign_attrs(history="other")
    other.assign_coords(lat=other.lat.astype("float32")).to_zarr("b.zarr")
    np.save("t.npy", RUN.t)
    RUN.isel(time=slice(9)).to_netcdf("part1.nc")
    RUN.isel(time=slice(9, None)).to_netcdf("part2.nc")
    for pair in (
        "a.nc b.zarr",
        "a.nc/t b.zarr/t",
        "t.npy a.nc/t",
        "b.zarr a.nc/pr",
        "part*.nc a.nc",
    ):
        assert run_cli("diff", *pair.split()).stdout == ""


def test_a_real_file_with_groups_equals_its_copy():
    path = shared_data("netcdf/geocat-datafiles/nc4uvt.nc")
    run_cli("convert", path, "copy.zarr")
    run_cli("diff", path, "copy.zarr")
    run_cli(
        "eval", "t + 1", f"t={path}/grp1/T", "-o", "copy.zarr", "--name", "grp1/T", "--overwrite"
    )
    assert run_cli("diff", path, "copy.zarr", status=1).stdout.startswith("grp1/T: ")


def test_values_that_differ_are_counted_and_found():
    other = RUN.copy(deep=True)
    other.pr[7, 2, 3] += 0.5
    other.pr[9, 0, 1] = np.nan
    assert diff(other, status=1) == [
        "pr: 2 of 1920 values differ, first at [time=7, lat=2, lon=3], by at most 0.5; "
        "1 are missing on one side"
    ]
    assert len(diff(other, "--atol", "1e9", status=1)) == 1
    diff(other, "--var", "t", status=0)
    diff(other, "--isel", "time=:9", "--atol", "0.51", status=0)
    diff(other, "--isel", "time=:9", "--atol", "0.49", status=1)


@pytest.mark.parametrize(("rtol", "status"), [("1.1e-3", 0), ("0.9e-3", 1)])
def test_a_relative_tolerance(rtol, status):
    diff(RUN.assign(pr=RUN.pr * 1.001), "--rtol", rtol, status=status)


@pytest.mark.parametrize(
    ("other", "line"),
    [
        (RUN.drop_vars("pr"), "pr: only in a.nc"),
        (RUN.assign(u=RUN.pr), "u: only in b.nc"),
        (RUN.assign(t=RUN.t.assign_attrs(units="degC")), "t: the units are 'K' and 'degC'"),
        (RUN.assign_coords(lat=RUN.lat + 0.25), "lat: 6 of 6 values differ"),
        (RUN.isel(lon=slice(4)), "lon: the axes are (lon: 8) and (lon: 4)"),
        (model_run("noleap", 40, start="1999-11-21").drop_encoding(), "time: 40 of 40 values"),
        (model_run("360_day", 40), "time: the calendars are noleap and 360_day"),
        (RUN.assign(pr=RUN.pr.where(RUN.lat > 0, np.inf)), "pr: 960 of 1920"),
    ],
)
def test_what_no_tolerance_hides(other, line):
    assert any(own.startswith(line) for own in diff(other, "--atol", "1", "--rtol", "1", status=1))


def test_integers_and_text_are_compared_exactly():
    RUN.assign(n=2**62, name="Oslo").to_netcdf("a.nc")
    lines = diff(RUN.assign(n=2**62 + 1, name="Olso"), status=1)
    assert [line.split(":")[0] for line in lines] == ["n", "name"]


def test_bad_input():
    assert "two paths" in refusal_of("diff a.nc", 2)
    assert "from 0 up" in refusal_of("diff a.nc a.nc --atol -1", 2)
    assert "absent.nc" in refusal_of("diff a.nc absent.nc")


def test_a_field_that_names_a_projection_is_compared():
    marked = RUN.assign(pr=RUN.pr.assign_attrs(grid_mapping_name="latitude_longitude"))
    marked.to_netcdf("a.nc")
    assert "pr" in diff(marked.assign(pr=marked.pr.copy(data=marked.pr + 1)), status=1)[0]


def test_one_large_label_hides_no_difference_of_small_ones():
    levels = RUN.assign_coords(level=[1e-3, 1e9])
    levels.to_netcdf("a.nc")
    other = levels.assign_coords(level=[1.0, 1e9])
    assert "level" in diff(other, "--atol", "1e-9", status=1)[0]


def test_large_integers_with_a_fill_value_are_compared_exactly():
    def counts(last):
        return RUN.assign(n=("k", np.int64([-1, last]), {"_FillValue": -1}))

    counts(2**53).to_netcdf("a.nc")
    assert diff(counts(2**53 + 1), status=1)[0].startswith("n")
    diff(counts(2**53), status=0)
