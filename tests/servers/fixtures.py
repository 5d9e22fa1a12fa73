"""Real servers as fixtures. A missing program skips the test, or fails it under CI=true."""

import os

import pytest

from tests.servers.processes import Mosquitto, Postgres, Process, Redis, free_port, wait_until
from tests.servers.programs import MissingProgram, require

__all__ = ["Mosquitto", "Postgres", "Process", "Redis", "free_port", "need", "wait_until"]


def need(program):
    """The program's path."""
    try:
        return require(program)
    except MissingProgram as error:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(str(error))


@pytest.fixture
def mosquitto():
    need("mosquitto")
    with Mosquitto() as server:
        yield server


@pytest.fixture
def redis_server():
    need("redis-server")
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_cluster():
    need("initdb")
    # Killing the server loses nothing without fsync; only a power cut would.
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture
def postgres(postgres_cluster):
    """A running server whose `url` names a new, empty database."""
    url = postgres_cluster.start().new_database()
    yield postgres_cluster
    postgres_cluster.start().drop_database(url)


@pytest.fixture(scope="session")
def chromium_path():
    """For Playwright's `executable_path`."""
    return need("chromium")
