"""Settings for all Python tests. Helpers and strategies are in `support`."""

import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

# Set before any test imports the engine, and inherited by the programs that tests start.
_KERNEL_CACHE = os.environ["CHUNKWISE_CACHE_DIR"] = tempfile.mkdtemp(prefix="chunkwise-kernels-")
for _name in ("CHUNKWISE_THREADS", "CHUNKWISE_MEMORY"):
    os.environ.pop(_name, None)

settings.register_profile(
    "quick",
    max_examples=40,
    stateful_step_count=15,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
# For a search by hand: pytest --hypothesis-profile=thorough
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=1000, derandomize=False
)
settings.load_profile("quick")


@pytest.fixture
def roomy_path(tmp_path):
    """A folder for gigabytes, which goes with the test. pytest keeps `tmp_path` for three runs."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--large", action="store_true", help="run only the tests marked large")


def pytest_collection_modifyitems(config, items):
    chosen, others = [], []
    for item in items:
        is_large = item.get_closest_marker("large") is not None
        (chosen if is_large == config.getoption("large") else others).append(item)
    items[:] = chosen
    config.hook.pytest_deselected(items=others)


def pytest_unconfigure():
    shutil.rmtree(_KERNEL_CACHE, ignore_errors=True)
