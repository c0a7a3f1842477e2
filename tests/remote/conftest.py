import itertools
from types import SimpleNamespace

import pytest

import chunkwise as cw
from support import servers
from support.proxy import Proxy

_numbers = itertools.count()


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """Even a test that starts no S3 server has an endpoint on loopback."""
    for name in servers.outside_settings():
        monkeypatch.delenv(name)
    with Proxy(upstream_port=None) as unused:
        for name, value in servers.s3_environment(unused.url).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", unused.url)
        with cw.config(threads=2):
            yield
        assert not unused.requests


@pytest.fixture(scope="session")
def nginx():
    with servers.nginx() as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs():
    with servers.seaweedfs() as server:
        yield server


@pytest.fixture
def web(nginx):
    """An empty folder, and its URL through a proxy."""
    name = f"site{next(_numbers)}"
    (nginx.root / name).mkdir()
    with Proxy(nginx.port) as proxy:
        yield SimpleNamespace(
            folder=nginx.root / name, name=name, url=f"{proxy.url}/{name}", proxy=proxy
        )


@pytest.fixture
def s3(seaweedfs, no_outside_settings, monkeypatch):
    """An unused prefix, which chunkwise reaches through a proxy."""
    with Proxy(seaweedfs.port) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield SimpleNamespace(url=f"s3://data/test{next(_numbers)}", proxy=proxy, server=seaweedfs)
