from pathlib import Path

import pytest

from tests.cli.running import runner


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    return runner(monkeypatch, capfd, tmp_path)


@pytest.mark.parametrize(
    "words", ["add-user ann --no-password", "users", "backup a.gz", "users --data-dir typo"]
)
def test_the_wrong_folder_makes_no_database(run, words):
    outcome = run(f"admin {words}")
    assert (outcome.status, list(Path().iterdir())) == (2, [])
    assert f"there is no database in {Path.cwd()}" in outcome.errors[0]


def test_data_dir_works_on_either_side_and_a_new_database_is_announced(run):
    assert "Making a new database" in run("admin --data-dir here add-user ann --no-password").errors[0]
    assert "ann" in run("admin users --data-dir here").out
    assert (
        run("admin --data-dir here backup a.gz").status
        == run("admin --data-dir there restore a.gz").status
        == 0
    )
    assert "ann" in run("admin --data-dir there users").out
    assert run("admin users").status == 2


def test_one_admin_is_always_left_and_a_disabled_user_gets_no_token(run):
    def admin(words):
        return run(f"admin --data-dir here {words}")

    admin("add-user ann --role admin --no-password")
    for change in ("--disable", "--role viewer"):
        assert "last admin" in admin(f"change-user ann {change}").errors[0]
    admin("add-user bob --role admin --no-password")
    assert admin("change-user ann --disable").status == 0
    assert (admin("add-token ann")[:2], admin("change-user bob --disable").status) == ((2, ""), 2)


def test_a_first_admin_starts_an_installation_aloud_and_a_person_is_asked_first(run, monkeypatch):
    words = "admin add-user me --role admin --no-password"
    with monkeypatch.context() as at_a_terminal:
        at_a_terminal.setattr("sys.stdin.isatty", lambda: True)
        at_a_terminal.setattr("typer.confirm", lambda *_, **__: False)
        assert (run(words).status, list(Path().iterdir())) == (2, [])
    assert run(words).errors == [f"Making a new database in {Path.cwd() / 'rotorwatch-data'}"]
    assert "me" in run("admin users").out
