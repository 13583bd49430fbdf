import functools
import json
from pathlib import Path

import moderngl
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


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
    return moderngl.create_context(standalone=True, backend="egl")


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
        made.append(moderngl.create_context(standalone=True, backend="egl"))
        return made[-1]

    yield make
    for context in made:
        context.release()
