import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

pytest_plugins = ["tests.servers.fixtures", "tests.servers.receivers"]

RECORDINGS = Path(os.environ.get("ROTORWATCH_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def recordings():
    """The folder of measured recordings, which are not part of the repository."""
    if not RECORDINGS.is_dir():
        pytest.skip("measured recordings not found: set ROTORWATCH_DATA")
    return RECORDINGS


@pytest.fixture(autouse=True)
def _logging_on():
    """A command that a test runs in this process may switch logging off."""
    yield
    logging.disable(logging.NOTSET)
