import functools
import gc
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from glab.errors import UnsupportedError
from tests.gl.probe import standalone_context

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--without-compute",
        action="store_true",
        help="for a driver with no compute shaders, as on macOS: skip the tests that ask for one",
    )


def pytest_collection_finish():
    """Spare every later garbage collection a scan of all the modules and collected tests."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except UnsupportedError as error:
        if item.config.getoption("--without-compute") and "needs compute shaders" in str(error):
            pytest.skip("needs compute shaders")
        raise


@pytest.fixture
def computes(request):
    """Whether the driver is meant to have compute shaders."""
    return not request.config.getoption("--without-compute")


@pytest.fixture(scope="session")
def recorded():
    """Read one of the files recorded from TensorFlow.js."""

    @functools.cache
    def read(name):
        lines = (Path(__file__).parent / "data" / f"{name}.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    return read


@pytest.fixture(scope="session")
def shared_context():
    return standalone_context()


@pytest.fixture
def ctx(shared_context):
    """An application's own context, current on this thread. Tests share it, and its shaders."""
    with shared_context:
        yield shared_context


@pytest.fixture
def new_context():
    """Make a context, which becomes current and is released after the test."""
    made = []

    def make():
        made.append(standalone_context())
        return made[-1]

    yield make
    for context in made:
        context.release()
