import functools
import json
from pathlib import Path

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
