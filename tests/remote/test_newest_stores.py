from pathlib import Path

from support.newest import run_newest_tests


def test_with_icechunk_obstore_and_references():
    run_newest_tests(Path(__file__).with_name("newest_stores.py"))
