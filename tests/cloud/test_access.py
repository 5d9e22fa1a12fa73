import re

import pytest

from rotorwatch_cloud import accounts
from rotorwatch_cloud.store import schema
from tests.cloud.rig import HOUR, new_token

PASSWORD = "correct horse b\u00e4ttery"


def least_role(method, path):
    """Stated here on its own, so that a new route is refused by default until someone decides."""
    if re.match(r"(users|tokens|dead-letters|notification-routes|mail-server)\b", path):
        return "admin"
    if path in ("logout", "me/password", "stream/ticket") or (method == "get" and path != "assignees"):
        return "viewer"
    return (
        "operator"
        if re.match(r"alerts/|assignees|machines/{id}/(overhauls|profiles|capture|proposal)", path)
        else "admin"
    )


def test_every_route_refuses_a_missing_token_a_wrong_one_and_too_low_a_role(lite):
    clients = {role: lite.client(new_token(lite.cloud, role)) for role in accounts.ROLES}
    strangers = [
        lite.client(),
        lite.client("rw_guess"),
        lite.client(clients["admin"].post("stream/ticket").json()["ticket"]),
    ]
    paths = lite.app.openapi()["paths"]
    routes = [(method, path.removeprefix("/api/v1/")) for path in paths for method in paths[path]]
    assert len(routes) > 35
    for method, path in sorted(routes, key=lambda route: route[1] == "logout"):
        if path == "login":
            continue
        url, least = re.sub(r"{\w+}", "999", path), accounts.ROLES.index(least_role(method, path))
        for stranger in strangers:
            assert stranger.request(method, url).status_code == 401, path
        for rank, client in enumerate(clients.values()):
            status = client.request(
                method, url, params={"after": "no"} if path == "stream" else None
            ).status_code
            assert status == 403 if rank < least else status not in (401, 403), (path, rank, status)


def _sign_in(rig, name="Operator-1 ", password=PASSWORD):
    return rig.client().post("login", json={"name": name, "password": password})


@pytest.fixture
def user(lite):
    return lite.api.post(
        "users", json={"name": "operator-1", "role": "operator", "password": PASSWORD}
    ).json()


def test_a_new_installation_has_no_user(lite):
    assert lite.rows(schema.users) == []
    assert _sign_in(lite, "admin", "admin").status_code == 401


def test_signing_in_gives_a_token_that_expires_and_neither_secret_is_stored(lite, user):
    token = _sign_in(lite, password=PASSWORD.replace("\u00e4", "a\u0308")).json()["token"]
    assert lite.client(token).get("me").json() == user
    stored = str(lite.rows(schema.users) + lite.rows(schema.tokens))
    assert "$argon2" in stored and PASSWORD not in stored and token not in stored
    lite.now += 13 * HOUR
    assert lite.client(token).get("me").status_code == 401


@pytest.mark.parametrize("ending", ["logout", "revoke", "disable", "new password"])
def test_a_token_and_its_stream_tickets_can_be_ended(lite, user, ending):
    issued = lite.api.post("tokens", json={"user_id": user["id"], "name": "historian"}).json()
    client = lite.client(issued["token"])
    ticket = client.post("stream/ticket").json()["ticket"]
    {
        "logout": lambda: client.post("logout"),
        "revoke": lambda: lite.api.post(f"tokens/{issued['id']}/revoke"),
        "disable": lambda: lite.api.patch(f"users/{user['id']}", json={"disabled": True}),
        "new password": lambda: client.post(
            "me/password", json={"password": PASSWORD, "new_password": "x" * 12}
        ),
    }[ending]().raise_for_status()
    assert (
        client.get("me").status_code
        == lite.client().get("stream", params={"ticket": ticket}).status_code
        == 401
    )


def test_a_stream_ticket_lasts_a_minute(lite):
    ticket = lite.api.post("stream/ticket").json()["ticket"]
    with lite.cloud.read() as db:
        assert accounts.redeem_ticket(db, ticket, lite.now + 59)
        assert not accounts.redeem_ticket(db, ticket, lite.now + 61)


def test_guessing_is_limited_and_then_even_the_right_password_waits(lite, user):
    assert [_sign_in(lite, password="guess").status_code for _ in range(5)] == [401] * 5
    refused = _sign_in(lite, "OPERATOR-1")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "300")


def test_short_passwords_taken_names_and_locking_oneself_out_are_refused(lite):
    assert (
        lite.api.post("users", json={"name": "a", "role": "viewer", "password": "short"}).status_code == 422
    )
    assert lite.api.post("users", json={"name": "ADMIN", "role": "viewer"}).status_code == 422
    assert lite.api.patch(f"users/{lite.get('me')['id']}", json={"role": "viewer"}).status_code == 409
