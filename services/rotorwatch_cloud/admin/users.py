"""Users and tokens."""

import sys
from pathlib import Path
from typing import Annotated

import sqlalchemy as sql
import typer

from rotorwatch.errors import InputError
from rotorwatch_cloud import accounts
from rotorwatch_cloud.accounts import Role
from rotorwatch_cloud.admin.terminal import DataDir, ItemId, show, writing
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.store.schema import tokens, users

app = typer.Typer()


def _new_password_hash() -> str:
    """Never an argument, which other users of the machine could see."""
    if sys.stdin.isatty():
        return accounts.hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return accounts.hash_password(sys.stdin.readline().rstrip("\r\n"))


def _user_id(tx: Transaction, name: str) -> int:
    if user := accounts.find_user(tx.db, name):
        return int(user.id)
    raise InputError(f"there is no user named {name}")


@app.command("users")
def list_users(data_dir: DataDir = None) -> None:
    """List the users."""
    show(data_dir, sql.select(*users.c["id", "name", "role", "disabled"]).order_by(users.c.name))


@app.command()
def add_user(
    name: str,
    role: Role = "viewer",
    password: Annotated[bool, typer.Option(help="Without one, the user can only hold tokens.")] = True,
    data_dir: DataDir = None,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    password_hash = _new_password_hash() if password else None
    with writing(data_dir, "first admin" if role == "admin" else "if named") as tx:
        accounts.add_user(tx, name, role, password_hash)


@app.command()
def first_admin(password_file: Path, data_dir: DataDir = None) -> None:
    """Add the user `admin` with the password in a file, unless there are users already."""
    with writing(data_dir, "first admin") as tx:
        if tx.db.scalar(sql.select(users.c.id).limit(1)) is None:
            try:
                password = password_file.read_text(encoding="utf-8-sig").strip()
            except (OSError, UnicodeError) as error:
                raise InputError(f"{password_file}: not a readable text file") from error
            accounts.add_user(tx, "admin", "admin", accounts.hash_password(password))


@app.command()
def change_user(
    name: str,
    role: Role | None = None,
    password: Annotated[bool, typer.Option("--password", help="Set a new one.")] = False,
    disabled: Annotated[bool | None, typer.Option("--disable/--enable")] = None,
    data_dir: DataDir = None,
) -> None:
    """Change a user. A new password, or --disable, revokes all their tokens."""
    values = {"role": role, "disabled": disabled, "password_hash": _new_password_hash() if password else None}
    with writing(data_dir) as tx:
        accounts.change_user(tx, _user_id(tx, name), **{k: v for k, v in values.items() if v is not None})


@app.command("tokens")
def list_tokens(data_dir: DataDir = None) -> None:
    """List the tokens, without their secrets."""
    columns = tokens.c["name", "created_at", "expires_at", "revoked"]
    query = sql.select(tokens.c.id, users.c.name.label("user"), *columns).join(users)
    show(data_dir, query.where(tokens.c.ticket_of.is_(None)).order_by(tokens.c.id))


@app.command()
def add_token(
    user: str,
    name: Annotated[str, typer.Option(help="What it is for.")] = "token",
    days: Annotated[int | None, typer.Option(min=1, max=3660, help="Default: until it is revoked.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new token with the user's role. It cannot be shown again."""
    with writing(data_dir) as tx:
        issued = accounts.issue_token(tx, _user_id(tx, user), name, days and days * 86_400.0)
    typer.echo(issued.token)


@app.command()
def revoke_token(token_id: ItemId, data_dir: DataDir = None) -> None:
    """Revoke a token at once."""
    with writing(data_dir) as tx:
        if not accounts.revoke_tokens(tx, tokens.c.id == token_id):
            raise InputError(f"there is no token {token_id}")
