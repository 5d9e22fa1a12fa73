"""Signing in and out, and the admin's users and tokens."""

from typing import Annotated, Any

import sqlalchemy as sql
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, Field, StringConstraints

from rotorwatch.config import Strict
from rotorwatch_cloud import accounts
from rotorwatch_cloud.accounts import Role
from rotorwatch_cloud.api.access import ADMIN, Admin, TheCloud, Viewer, unauthorised
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Time, columns_as, equal
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store.schema import tokens, users

router = APIRouter(tags=["users"])
Password = Annotated[str, StringConstraints(min_length=1, max_length=1024)]


class User(BaseModel):
    id: int
    name: str = Field(examples=["control-room"])
    role: Role
    disabled: bool = False


class Token(BaseModel):
    id: int
    user_id: int
    name: str
    created_at: Time
    expires_at: Time | None
    revoked: bool


class IssuedToken(BaseModel):
    id: int
    token: str = Field(description="Shown only this once.")
    expires_at: Time | None
    user: User


class Credentials(Strict):
    name: Line
    password: Password


class PasswordChange(Strict):
    password: Password
    new_password: Password


class NewUser(Strict):
    name: Line
    role: Role
    password: Password | None = Field(default=None, description="Without one, the user can only hold tokens.")


class UserChange(Strict):
    role: Role | None = None
    password: Password | None = None
    disabled: bool | None = None


class TokenRequest(Strict):
    user_id: Id
    name: Line = Field(examples=["historian"])
    lifetime_s: float | None = Field(default=None, gt=0, le=10 * 366 * 86_400)


_USERS = Listing(sql.select(users), [users.c.id], columns_as(User))
_TOKENS = Listing(sql.select(tokens), [tokens.c.id], columns_as(Token))


def _user(cloud: Cloud, user_id: int) -> User:
    return found(_USERS.all(cloud, users.c.id == user_id), "user")


def _issue(cloud: Cloud, user_id: int, name: str, lifetime_s: float | None) -> IssuedToken:
    user = _user(cloud, user_id)
    with cloud.write() as tx:
        issued = accounts.issue_token(tx, user_id, name, lifetime_s)
    return IssuedToken.model_validate({**issued._asdict(), "user": user})


def _verified(request: Request, cloud: Cloud, name: str, password: str) -> Any:
    attempt = accounts.normal_name(name), request.client.host if request.client else ""
    request.app.state.login_limit.attempt(*attempt)
    with cloud.read() as db:
        user = accounts.find_user(db, name)
    if not accounts.password_matches(user, password):
        return None
    request.app.state.login_limit.succeeded(*attempt)
    return user


@router.post("/login")
def login(request: Request, cloud: TheCloud, body: Credentials) -> IssuedToken:
    """The one route that needs no token."""
    if user := _verified(request, cloud, body.name, body.password):
        return _issue(cloud, user.id, "sign-in", cloud.settings.session_s)
    raise unauthorised("wrong name or password")


@router.post("/logout", status_code=204)
def logout(cloud: TheCloud, caller: Viewer) -> None:
    """Revokes the token that it is called with."""
    with cloud.write() as tx:
        accounts.revoke_tokens(tx, tokens.c.id == caller.token_id)


@router.get("/me")
def get_me(caller: Viewer) -> User:
    return User(id=caller.id, name=caller.name, role=caller.role)


@router.post("/me/password")
def change_password(request: Request, cloud: TheCloud, caller: Viewer, body: PasswordChange) -> IssuedToken:
    """Revokes all your tokens, and gives you a new one."""
    if not _verified(request, cloud, caller.name, body.password):
        raise HTTPException(403, "wrong password")
    password_hash = accounts.hash_password(body.new_password)
    with cloud.write() as tx:
        accounts.change_user(tx, caller.id, password_hash=password_hash)
    return _issue(cloud, caller.id, "sign-in", cloud.settings.session_s)


@router.get("/users", dependencies=[ADMIN])
def list_users(cloud: TheCloud, paging: Paging) -> Page[User]:
    return _USERS.page(cloud, paging)


@router.post("/users", dependencies=[ADMIN], status_code=201)
def add_user(cloud: TheCloud, body: NewUser) -> User:
    password_hash = body.password and accounts.hash_password(body.password)
    with cloud.write() as tx:
        user_id = accounts.add_user(tx, body.name, body.role, password_hash)
    return _user(cloud, user_id)


@router.patch("/users/{id}")
def change_user(cloud: TheCloud, caller: Admin, id: Id, body: UserChange) -> User:
    """Users are disabled, never deleted, because the audit trail names them."""
    if id == caller.id and (body.disabled or body.role not in (None, "admin")):
        raise HTTPException(409, "another admin must do that, so that one is always left")
    values = body.model_dump(exclude_none=True, exclude={"password"})
    if body.password:
        values["password_hash"] = accounts.hash_password(body.password)
    with cloud.write() as tx:
        accounts.change_user(tx, id, **values)
    return _user(cloud, id)


@router.get("/tokens", dependencies=[ADMIN])
def list_tokens(cloud: TheCloud, paging: Paging, user_id: Id | None = None) -> Page[Token]:
    return _TOKENS.page(cloud, paging, tokens.c.ticket_of.is_(None), *equal((tokens.c.user_id, user_id)))


@router.post("/tokens", dependencies=[ADMIN], status_code=201)
def issue_token(cloud: TheCloud, body: TokenRequest) -> IssuedToken:
    """A token has its user's role."""
    return _issue(cloud, body.user_id, body.name, body.lifetime_s)


@router.post("/tokens/{id}/revoke", dependencies=[ADMIN])
def revoke_token(cloud: TheCloud, id: Id) -> Token:
    with cloud.write() as tx:
        accounts.revoke_tokens(tx, tokens.c.id == id)
    return found(_TOKENS.all(cloud, tokens.c.id == id), "token")
