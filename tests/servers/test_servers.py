import psycopg
import pytest

from tests.servers.fixtures import need
from tests.servers.processes import listening


@pytest.mark.parametrize("name", ["mosquitto", "redis_server"])
def test_a_killed_server_comes_back_on_its_port(name, request):
    server = request.getfixturevalue(name)
    server.kill()
    assert not listening(server.port)
    server.start()
    assert listening(server.port)


def test_postgres_keeps_what_was_committed_before_a_kill(postgres):
    with psycopg.connect(postgres.url) as connection:
        connection.execute("CREATE TABLE kept AS SELECT 7 AS n")
    postgres.kill()
    postgres.start()
    with psycopg.connect(postgres.url) as connection:
        assert connection.execute("SELECT n FROM kept").fetchall() == [(7,)]


@pytest.mark.parametrize(("ci", "outcome"), [("true", pytest.fail), ("", pytest.skip)])
def test_a_missing_program_skips_a_test_and_fails_it_in_ci(ci, outcome, monkeypatch):
    monkeypatch.setenv("CI", ci)
    with pytest.raises(outcome.Exception, match="apt-get install"):
        need("a-program-that-nobody-has")
