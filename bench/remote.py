"""The race on S3: SeaweedFS on this machine, behind a proxy that delays each request."""

import contextlib
import itertools
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import chunkwise as cw

from .harness import OURS, Row, Settings, Values, Work, matches, race, report, timed

_DELAY = 0.05
_CHUNKS = 1000
_CHUNK_SHAPE = (1, 128, 128)


@contextlib.contextmanager
def _slow_s3() -> Iterator[None]:
    """Start the server in a process of its own, and lead all clients to it alone."""
    command = [sys.executable, "-m", "support.proxy", str(_DELAY)]
    tests = Path(__file__).parents[1] / "tests"
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=tests, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdout is not None
        settings = dict(word.split("=", 1) for word in server.stdout.readline().split())
        if not settings:
            raise RuntimeError("the S3 server did not start")
        for name, value in os.environ.items():
            if not name.startswith("AWS_") and not name.lower().endswith("_proxy"):
                settings[name] = value
        with mock.patch.dict(os.environ, settings, clear=True):
            yield


def _open_tensorstore(key: str, **more: Any) -> Any:
    import tensorstore

    kvstore = {
        "driver": "s3",
        "bucket": "data",
        "path": key,
        "endpoint": os.environ["AWS_ENDPOINT_URL"],
        "aws_region": "us-east-1",
        "aws_credentials": {"type": "environment"},
    }
    context = {"s3_request_concurrency": {"limit": 64}}  # As many as chunkwise has.
    spec = {"driver": "zarr3", "kvstore": kvstore, "context": context, **more}
    return tensorstore.open(spec).result()


def _read(key: str) -> Values:
    return np.asarray(cw.open(f"s3://data/{key}"))


def _read_with_tensorstore(key: str) -> Values:
    return np.asarray(_open_tensorstore(key).read().result())


def s3(settings: Settings) -> None:
    """1,000 chunks on S3 with 50 ms added to each request, against TensorStore"""
    values = np.random.default_rng(0).random((_CHUNKS, *_CHUNK_SHAPE[1:]), np.float32)
    keys = (f"written{number}" for number in itertools.count())

    def write() -> str:
        key = next(keys)
        cw.wrap(values).save(f"s3://data/{key}", chunk_shape=_CHUNK_SHAPE, block_shape=_CHUNK_SHAPE)
        return key

    def write_with_tensorstore(metadata: object) -> str:
        key = next(keys)
        _open_tensorstore(key, metadata=metadata, create=True).write(values).result()
        return key

    with _slow_s3():
        model = write()
        metadata = _open_tensorstore(model).spec().to_json()["metadata"]
        readers = {
            OURS: partial(_read, model),
            "TensorStore": partial(_read_with_tensorstore, model),
        }
        writers: dict[str, Work] = {
            OURS: write,
            "TensorStore": partial(write_with_tensorstore, metadata),
        }
        rows = [
            Row("read", readers, matches(values)),
            Row("write", writers, matches(values, read=_read_with_tensorstore)),
        ]
        race(f"S3, {1000 * _DELAY:.0f} ms away: {_CHUNKS:,} chunks of 64 KiB", rows, settings)
        if settings.wants("read"):
            report("opening and reading 1,000 chunks", timed(readers[OURS]), " s", most=3)
