from pathlib import Path

from support.newest import run_newest_tests


def test_with_the_newest_zarr_python():
    run_newest_tests(Path(__file__).with_name("newest_zarr.py"))
