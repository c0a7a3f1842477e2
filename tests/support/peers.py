"""Other implementations of Zarr, as readers of what we write."""

from pathlib import Path

import numpy as np
import tensorstore
import zarr


def open_tensorstore_on_s3(endpoint, url, driver="zarr3", context=None, **spec):
    bucket, path = url.removeprefix("s3://").split("/", 1)
    kvstore = {
        "driver": "s3",
        "bucket": bucket,
        "path": path,
        "endpoint": endpoint,
        "aws_region": "us-east-1",
        "aws_credentials": {"type": "environment"},
    }
    return tensorstore.open(
        {"driver": driver, "kvstore": kvstore, **spec}, context=context
    ).result()


def open_tensorstore(path, **spec):
    kvstore = {"driver": "file", "path": str(path)}
    driver = "zarr" if Path(path, ".zarray").exists() else "zarr3"
    return tensorstore.open({"driver": driver, "kvstore": kvstore, **spec}).result()


def assert_peers_read(path, expected):
    """zarr-python and TensorStore both read exactly the bits of `expected`."""
    for actual in (zarr.open_array(path, mode="r")[...], open_tensorstore(path).read().result()):
        actual = np.asarray(actual, np.asarray(actual).dtype.newbyteorder("="))
        np.testing.assert_array_equal(actual, expected, strict=True)
        assert actual.tobytes() == expected.tobytes()
