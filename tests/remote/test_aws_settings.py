"""Where keys, regions and endpoints come from, and where keys never go."""

import numpy as np
import pytest

import chunkwise as cw
from support.compare import assert_same
from support.proxy import Answer, Proxy, s3_error
from support.servers import ACCESS_KEY, SECRET_KEY

VALUES = np.arange(12)
KEYS = f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"


@pytest.fixture
def stored(s3):
    cw.asarray(VALUES).save(s3.url)
    s3.proxy.requests.clear()
    return s3


@pytest.fixture
def home(stored, monkeypatch, tmp_path):
    """The folder ~/.aws, with no keys in the environment."""
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "CONFIG_FILE", "SHARED_CREDENTIALS_FILE"):
        monkeypatch.delenv(f"AWS_{name}")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".aws").mkdir()
    return tmp_path / ".aws"


def test_without_keys_requests_are_anonymous(s3, monkeypatch):
    public = s3.url.replace("data", "public")
    cw.asarray(VALUES).save(public)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    monkeypatch.setenv("AWS_NO_SIGN_REQUEST", "YES")
    assert_same(cw.open(public), VALUES)
    for name in ("NO_SIGN_REQUEST", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY"):
        monkeypatch.delenv(f"AWS_{name}")
    assert_same(cw.open(public), VALUES)
    with pytest.raises(PermissionError, match="anonymous"):
        cw.open(s3.url)
    with pytest.raises(PermissionError, match="anonymous"):
        cw.asarray(VALUES).save(public, overwrite=True)


def test_a_wrong_key_is_refused_and_not_shown(stored, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush")
    with pytest.raises(PermissionError, match="SignatureDoesNotMatch") as caught:
        cw.open(stored.url)
    assert "hush" not in str(caught.value) and ACCESS_KEY not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        f"[default]\n{KEYS}",
        f"\ufeff[default]\n{KEYS}".replace("\n", "\r\n"),
        f"# mine\n[other]\naws_access_key_id=no\n\n [ default ] ; yes\n{KEYS.replace(' = ', '=')}",
        f"[default]\n\t{KEYS.replace('aws_', 'AWS_')}".replace("key\n", "key  # new\n").rstrip(),
        f"[default]\n{KEYS}s3 =\n  aws_access_key_id = nested\n",
        f'[default]\naws_access_key_id = "{ACCESS_KEY}"\naws_secret_access_key: {SECRET_KEY}',
    ],
)
def test_a_credentials_file_as_people_write_it(stored, home, text):
    (home / "credentials").write_bytes(text.encode())
    assert_same(cw.open(stored.url), VALUES)


def test_profiles(stored, home, monkeypatch):
    (home / "credentials").write_text(f"[default]\n{KEYS.replace('test', 'no')}[work]\n{KEYS}")
    (home / "config").write_text(
        f"[profile work]\nregion = eu-west-3\n[profile alone]\n{KEYS}[profile sso]\nsso_session = x"
    )
    for name, region in (("work", "eu-west-3"), ("alone", "us-east-1")):
        monkeypatch.setenv("AWS_PROFILE", name)
        assert_same(cw.open(stored.url), VALUES)
        assert f"/{region}/s3/" in stored.proxy.requests[-1].headers["authorization"]
    for name, words in (("sso", "export-credentials"), ("typo", "'typo' is in neither")):
        monkeypatch.setenv("AWS_PROFILE", name)
        with pytest.raises(ValueError, match=words):
            cw.open(stored.url)
    (home / "credentials").write_text(f"[default]\n{KEYS}", encoding="utf-16")
    with pytest.raises(ValueError, match="not UTF-8"):
        cw.open(stored.url)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("AWS_SECRET_ACCESS_KEY", "", "only one of"),
        ("AWS_SESSION_TOKEN", "hush\nx: y", "line break"),
        ("AWS_REGION", "a/b", "not the name of an AWS region"),
        ("AWS_ENDPOINT_URL_S3", "{origin}", "AWS_ENDPOINT_URL"),
        ("AWS_ENDPOINT_URL_S3", "http://me:hush@{origin}", "AWS_ENDPOINT_URL"),
    ],
)
def test_bad_settings_are_named(s3, monkeypatch, name, value, words):
    monkeypatch.setenv(name, value.format(origin=s3.proxy.url.removeprefix("http://")))
    with pytest.raises(ValueError, match=words) as caught:
        cw.open(s3.url)
    assert "hush" not in str(caught.value) and not s3.proxy.requests


def test_the_bucket_names_its_region(stored):
    elsewhere = s3_error(301, "PermanentRedirect", **{"x-amz-bucket-region": "ap-south-1"})
    stored.proxy.rule = lambda request: (
        None if "/ap-south-1/" in request.headers["authorization"] else elsewhere
    )
    assert_same(cw.open(stored.url), VALUES)
    assert sum("/us-east-1/" in one.headers["authorization"] for one in stored.proxy.requests) == 1


def test_a_token_is_signed_and_no_redirect_gets_it(s3, monkeypatch):
    public = s3.url.replace("data", "public")
    cw.asarray(VALUES).save(public)
    monkeypatch.setenv("AWS_SESSION_TOKEN", " to/ken+==\n")
    with Proxy(s3.server.port) as other:
        s3.proxy.rule = lambda request: Answer(307, headers={"location": other.url + request.path})
        assert_same(cw.open(public), VALUES)
    headers = s3.proxy.requests[-1].headers
    assert headers["x-amz-security-token"] == "to/ken+=="
    assert ";x-amz-security-token" in headers["authorization"]
    assert other.requests
    for request in other.requests:
        assert not {"authorization", "x-amz-security-token"} & request.headers.keys()
