"""Users, passwords and tokens. No user exists until an admin adds one, and no secret is stored as it is."""

import hashlib
import secrets
import threading
import unicodedata
from functools import cache
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sql
from pwdlib import PasswordHash

from rotorwatch.errors import InputError
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import tokens, users

Role = Literal["viewer", "operator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""
MIN_PASSWORD_LENGTH = 12

_HASHER = PasswordHash.recommended()
_HASHING = threading.Semaphore(2)
"""Argon2 takes 64 MB a password."""


class Caller(NamedTuple):
    id: int
    name: str
    role: Role
    token_id: int


class NewToken(NamedTuple):
    id: int
    token: str
    expires_at: float | None


def normal_name(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower()


def hash_password(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise InputError(f"a password needs at least {MIN_PASSWORD_LENGTH} characters")
    with _HASHING:
        return _HASHER.hash(unicodedata.normalize("NFKC", password))


@cache
def _decoy_hash() -> str:
    return hash_password(secrets.token_hex())


def password_matches(user: Any, password: str) -> bool:
    """Takes as long for a user who does not exist, so that names cannot be found by timing."""
    stored = (user and not user.disabled and user.password_hash) or _decoy_hash()
    with _HASHING:
        return _HASHER.verify(unicodedata.normalize("NFKC", password), stored)


def find_user(db: sql.Connection, name: str) -> Any:
    return db.execute(sql.select(users).where(users.c.name == normal_name(name))).first()


def add_user(tx: Transaction, name: str, role: Role, password_hash: str | None) -> int:
    """Without a password a user cannot sign in, but can hold tokens: right for another program."""
    name = normal_name(name)
    if not (0 < len(name) <= 120 and name.isprintable()):
        raise InputError("a user's name is 1 to 120 printable characters")
    row = {"name": name, "role": role, "password_hash": password_hash}
    added = dialect.upsert(tx.db, users, [row], key=("name",), update=False, returning=("id",))
    if not added:
        raise InputError(f"there is already a user named {name}")
    return int(added[0][0])


def change_user(tx: Transaction, user_id: int, **values: object) -> None:
    """A new password, or being disabled, revokes all the user's tokens."""
    dialect.lock(tx.db, "users")
    admins = sql.select(users.c.id).where(users.c.role == "admin", ~users.c.disabled)
    steps_down = values.get("disabled") or values.get("role", "admin") != "admin"
    if steps_down and tx.db.scalars(admins).all() == [user_id]:
        raise InputError("this is the last admin: add or enable another first")
    if values:
        tx.db.execute(users.update().where(users.c.id == user_id).values(values))
    if values.get("password_hash") or values.get("disabled"):
        revoke_tokens(tx, tokens.c.user_id == user_id)


def issue_token(
    tx: Transaction, user_id: int, name: str, lifetime_s: float | None = None, ticket_of: int | None = None
) -> NewToken:
    if tx.db.scalar(sql.select(users.c.disabled).where(users.c.id == user_id)):
        raise InputError("the user is disabled, and can hold no token")
    token, expires_at = f"rw_{secrets.token_urlsafe(32)}", lifetime_s and tx.now + lifetime_s
    row = {"user_id": user_id, "digest": _digest(token), "name": name, "ticket_of": ticket_of}
    inserted = tokens.insert().values(**row, created_at=tx.now, expires_at=expires_at).returning(tokens.c.id)
    return NewToken(tx.db.execute(inserted).scalar_one(), token, expires_at)


def revoke_tokens(tx: Transaction, *which: Any) -> int:
    return tx.db.execute(tokens.update().where(*which).values(revoked=True)).rowcount


def authenticate(db: sql.Connection, token: str, now: float) -> Caller | None:
    return _caller(db, now, tokens.c.digest == _digest(token), tokens.c.ticket_of.is_(None))


def redeem_ticket(db: sql.Connection, ticket: str, now: float) -> Caller | None:
    """A ticket opens only the stream, and only while the token that it was issued to is good."""
    query = sql.select(tokens.c.ticket_of).where(
        tokens.c.digest == _digest(ticket), tokens.c.expires_at > now
    )
    token_id = db.scalar(query)
    return None if token_id is None else holder(db, token_id, now)


def holder(db: sql.Connection, token_id: int, now: float) -> Caller | None:
    return _caller(db, now, tokens.c.id == token_id)


def _caller(db: sql.Connection, now: float, *which: Any) -> Caller | None:
    query = (
        sql.select(users.c.id, users.c.name, users.c.role, tokens.c.id)
        .join(tokens, tokens.c.user_id == users.c.id)
        .where(*which, ~tokens.c.revoked, ~users.c.disabled)
        .where(tokens.c.expires_at.is_(None) | (tokens.c.expires_at > now))
    )
    row = db.execute(query).first()
    return Caller(*row) if row else None


def _digest(token: str) -> str:
    """A token is 256 random bits, so a quick hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()
