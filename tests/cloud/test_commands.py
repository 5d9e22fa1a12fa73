"""`rotorwatch admin` and `rotorwatch serve`, as typed."""

import socket
import subprocess

import pytest
from typer.testing import CliRunner

from rotorwatch.errors import InputError
from rotorwatch_cloud.admin import app
from rotorwatch_cloud.settings import load_settings
from rotorwatch_cloud.store import schema
from tests.cloud.rig import START, Edge
from tests.end_to_end.stack import ROTORWATCH


@pytest.fixture
def admin(lite, tmp_path):
    def run(*words, stdin=None):
        result = CliRunner().invoke(
            app, [*words, "--data-dir", str(tmp_path)], input=stdin, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    return run


def test_an_admin_adds_a_user_and_issues_and_revokes_a_token(admin, lite):
    admin("add-user", "[bold]shift", "--role", "operator", stdin="twelve letters\r\n")
    assert "[bold]shift" in admin("users")
    assert lite.client().post("login", json={"name": "[bold]shift", "password": "twelve letters"}).is_success
    client = lite.client(admin("add-token", "[bold]shift", "--name", "historian").strip())
    admin("change-user", "[bold]shift", "--role", "viewer")
    assert client.get("me").json()["role"] == "viewer"
    admin("revoke-token", admin("tokens").splitlines()[-1].split()[0])
    assert client.get("me").status_code == 401


def test_an_admin_sees_why_reports_are_refused_and_moves_the_machine(admin, lite):
    spare = Edge("spare")
    lite.send(spare.manifest(), spare.report(START), b"junk", edge=spare)
    assert "belongs to another edge" in admin("dead-letters")
    assert admin("replay-dead-letters", "--edge", "spare") == "0 stored, 2 still dead.\n"
    assert "1 of its dead letters are now stored" in admin("move-machine", "1", "spare")
    assert admin("discard-dead-letters", "spare") == "1 discarded.\n"
    admin("rename", "machine", "1", "K-2")
    assert admin("machines").split()[-4:] == ["K-2", "works", "spare", "False"]
    assert admin("failing-work").count("\n") == 1


def test_a_retired_edge_is_not_missed_and_comes_back_with_its_machines(admin, lite):
    admin("retire-edge", "edge-1")
    lite.now += 3600
    lite.listen()
    lite.settle()
    lite.watch_platform()
    assert lite.alerts() == lite.items("machines") == lite.items("edges") == []
    lite.send(lite.edge.status(lite.now), lite.edge.report(lite.now))
    assert [machine["state"] for machine in lite.items("machines")] == ["healthy"]
    assert len(lite.rows(schema.machines)) == 1


@pytest.mark.parametrize(
    "words",
    [
        ("add-token", "nobody"),
        ("move-machine", "1", "nowhere"),
        ("rename", "point", "1", "P1"),
        ("add-user", "a"),
    ],
)
def test_a_mistake_is_named(admin, words):
    with pytest.raises(InputError, match=r"nobody|nowhere|taken|12 characters"):
        admin(*words, stdin="")


def test_settings_come_from_the_environment_and_a_wrong_one_is_named_without_its_password(monkeypatch):
    monkeypatch.setenv("ROTORWATCH_BROKER_URL", "mqtts://localhost")
    monkeypatch.setenv("ROTORWATCH_BROKER_CA_FILE", "/ca.pem")
    monkeypatch.setenv("ROTORWATCH_BROKER_PASSWORD", "12345")
    monkeypatch.setenv("ROTORWATCH_CORS_ORIGINS", "https://a.example,https://b.example")
    settings = load_settings()
    assert (settings.broker.ca_file.name, len(settings.cors_origins)) == ("ca.pem", 2)
    assert settings.broker.password.get_secret_value() == "12345"
    monkeypatch.setenv("ROTORWATCH_DATABASE_URL", "mysql://user:secret@localhost/db")
    with pytest.raises(InputError, match="database_url") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("exposed", [{"host": "0.0.0.0"}, {"redis_url": "redis://:secret@cache.invalid"}])
def test_clear_text_beyond_loopback_is_refused_unless_it_is_asked_for(exposed):
    with pytest.raises(InputError, match="needs TLS") as refusal:
        load_settings(**exposed).refuse_clear_text(serves_api=True)
    assert "secret" not in str(refusal.value)
    load_settings(**exposed, insecure=True).refuse_clear_text(serves_api=True)
    load_settings(host="0.0.0.0", redis_url="rediss://cache.invalid").refuse_clear_text(serves_api=False)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["detect"], "no service named detect"), (["ingest"], "DATABASE_URL"), ([], "cannot listen")],
)
def test_serve_names_what_stops_it_in_one_line(words, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("ROTORWATCH_EMBEDDED_BROKER_PORT", "0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*ROTORWATCH, "serve", *words, "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, check=False, timeout=120
        )
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1), ended.stderr
    assert cause in ended.stderr
