from typer.testing import CliRunner

from rotorwatch_cloud import accounts, admin
from rotorwatch_cloud.store import schema


def test_the_first_admin_is_added_once_and_a_later_start_resets_no_password(lite, tmp_path):
    for password in ("the first password", "another password"):
        (tmp_path / "password").write_text(f"{password}\r\n")
        words = ["first-admin", str(tmp_path / "password"), "--data-dir", str(tmp_path)]
        assert CliRunner().invoke(admin.app, words, catch_exceptions=False).exit_code == 0
    (user,) = lite.rows(schema.users)
    assert user.role == "admin" and accounts.password_matches(user, "the first password")
