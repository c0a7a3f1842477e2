"""The suite that every store passes, for the stores that need a server."""

from support.places import BUILD
from support.programs import run


def run_suite(kinds, settings):
    done = run([BUILD / "tests" / "store_tests", f"--gtest_filter=*/{kinds}"], env=settings)
    assert "[       OK ]" in done.stdout


def test_http(web):
    run_suite("*http", {"STORE_TESTS_HTTP_URL": web.url, "STORE_TESTS_HTTP_FOLDER": web.folder})


def test_s3(s3):
    run_suite("s3", {"STORE_TESTS_S3_URL": s3.url})
