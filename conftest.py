"""Fixtures that every test may use."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public score files, which is kept beside the checkout."""
    folder = Path(__file__).parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public score files are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def expected(shared_data):
    """The right answers for the public score files."""
    return json.loads((shared_data / "expected.json").read_text())
