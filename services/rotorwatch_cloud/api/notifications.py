"""Notification routes, and what was sent on them. No answer holds a URL.

`delivery` is imported where it is needed, since Apprise is slow to load.
"""

from typing import Annotated, Any
from zoneinfo import available_timezones

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from rotorwatch.config import Strict
from rotorwatch.errors import InputError
from rotorwatch_cloud.api import mail_server, operator_checks
from rotorwatch_cloud.api.access import ADMIN, VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Time, columns_as, equal
from rotorwatch_cloud.notifications import queue, routing
from rotorwatch_cloud.notifications.destinations import WEBHOOK
from rotorwatch_cloud.notifications.keys import ENCRYPTED, Keys
from rotorwatch_cloud.notifications.summary import Weekday
from rotorwatch_cloud.notifications.tables import DEFAULT_MIN_GRADE, notifications, routes
from rotorwatch_cloud.refusals import Refused, found
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.store.fields import Grade

router = APIRouter(tags=["notifications"])
router.include_router(mail_server.router)
router.include_router(operator_checks.router)


def _known_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("not a time zone, such as Europe/Oslo")
    return name


Url = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00-\x1f]*$"),
    Field(description="Mail addresses, an https:// address or an Apprise URL. It is never given back."),
]


class RouteSettings(Strict):
    name: Line = Field(examples=["Control room"])
    site_id: Id | None = Field(default=None, description="Null is every site.")
    min_grade: Annotated[int, Field(ge=1, le=4)] = DEFAULT_MIN_GRADE
    escalate_after_s: float = Field(
        default=0,
        ge=0,
        le=86_400,
        description="0 is told at once. Otherwise it is told only of alerts left unacknowledged this long.",
    )
    time_zone: Annotated[Line, AfterValidator(_known_zone)] = "UTC"
    enabled: bool = True
    alerts: bool = Field(default=True, description="False is a route for the weekly summary alone.")
    updates: bool = Field(default=False, description="It is also told what becomes of each of its alerts.")
    summary_day: Weekday | None = Field(default=None, description="Null is no weekly summary.")
    summary_hour: int = Field(default=7, ge=0, le=23, description="In its time zone.")


class NewRoute(RouteSettings):
    url: Url


class RouteChange(RouteSettings):
    """Only the fields that are given change."""

    name: Line = ""
    url: Url = ""


class Route(BaseModel):
    id: int
    name: str
    service: str = Field(examples=["E-Mail"])
    site_id: int | None
    min_grade: Grade
    escalate_after_s: float
    time_zone: str
    enabled: bool
    alerts: bool
    updates: bool
    summary_day: Weekday | None
    summary_hour: int
    failing_since: Time | None
    error: str | None = Field(examples=["the server answered 403"])
    refused: list[str] | None = Field(description="Mail addresses that missed a message which others got.")
    encrypted: bool = Field(description="False for an earlier version's route, until there is a key.")
    signing_secret: str | None = Field(
        default=None, description="Of a signed webhook, and only in the answer that made it."
    )


class Notification(BaseModel):
    id: int
    route_id: int
    route: str
    kind: queue.Kind
    alert_id: int | None = Field(description="Null for a test message or a summary.")
    grade: Grade
    escalation: bool
    state: queue.State
    raised_at: Time
    due_at: Time
    attempts: int
    sent_at: Time | None
    reason: str | None = Field(description="Why it was dropped, why the last attempt failed, or who refused.")


_SHOWN = routes.c[*(name for name in Route.model_fields if name not in ("encrypted", "signing_secret"))]
_ROUTES = Listing(
    sql.select(*_SHOWN, routes.c.url.startswith(ENCRYPTED).label("encrypted")),
    [routes.c.id],
    columns_as(Route),
)
_SCHEDULE = ("summary_day", "summary_hour", "time_zone", "enabled")
_NOTIFICATIONS = Listing(
    sql.select(notifications), [notifications.c.id], columns_as(Notification), descending=True
)


def _route(cloud: Cloud, route_id: int) -> Route:
    return found(_ROUTES.all(cloud, routes.c.id == route_id), "route")


def _save(cloud: Cloud, values: dict[str, Any], route_id: int | None = None) -> Route:
    """A route that was failing stays so until something is delivered, and its messages are tried at once."""
    from rotorwatch_cloud.notifications.delivery import service_name

    keys, secret = Keys(cloud.settings), None
    if "url" in values:
        values |= {"service": service_name(values["url"]), "url": keys.encrypt(values["url"])}
    with cloud.write() as tx:
        routing.lock(tx)
        _check_route(tx, values, route_id or 0)
        if route_id is None:
            new = routes.insert().values(**values, summarised_at=tx.now)
            route_id = tx.db.execute(new.returning(routes.c.id)).scalar_one()
        before = found(list(tx.db.execute(sql.select(routes).where(routes.c.id == route_id))), "route")
        if any(name in values and values[name] != getattr(before, name) for name in _SCHEDULE):
            values["summarised_at"] = tx.now
        if values.get("service", WEBHOOK) != WEBHOOK:
            values["signing_secret"] = None
        elif "url" in values and not (before.signing_secret and keys.opens(before.signing_secret)):
            secret = routing.new_signing_secret()
            values["signing_secret"] = keys.encrypt(secret)
        if values:
            routing.update(tx, route_id, **values)
        if "url" in values:
            queue.retry_now(tx, route_id)
            routing.review(tx, routes.c.id == route_id)
    return _route(cloud, route_id).model_copy(update={"signing_secret": secret})


def _check_route(tx: Transaction, values: dict[str, Any], route_id: int) -> None:
    if values.get("site_id") is not None:
        operator_checks.require_site(tx.db, values["site_id"])
    namesake = sql.select(routes.c.id).where(routes.c.name == values.get("name"), routes.c.id != route_id)
    if tx.db.scalar(namesake):
        raise InputError(f"there is already a route named {values['name']}")


class NotificationStatus(BaseModel):
    routes_on: int = Field(description="With none, nobody is told of an alert.")


@router.get("/notification-status", dependencies=[VIEWER])
def get_notification_status(cloud: TheCloud) -> NotificationStatus:
    with cloud.read() as db:
        on = sql.select(sql.func.count()).where(routes.c.enabled, routes.c.alerts)
        return NotificationStatus(routes_on=db.execute(on).scalar_one())


@router.get("/notification-routes", dependencies=[ADMIN])
def list_routes(cloud: TheCloud, paging: Paging) -> Page[Route]:
    return _ROUTES.page(cloud, paging)


@router.post("/notification-routes", dependencies=[ADMIN], status_code=201)
def add_route(cloud: TheCloud, body: NewRoute) -> Route:
    return _save(cloud, body.model_dump())


@router.patch("/notification-routes/{id}", dependencies=[ADMIN])
def change_route(cloud: TheCloud, id: Id, body: RouteChange) -> Route:
    return _save(cloud, body.model_dump(exclude_unset=True), id)


@router.post("/notification-routes/{id}/remove", dependencies=[ADMIN], status_code=204)
def remove_route(cloud: TheCloud, id: Id) -> None:
    """Its URL is erased, and its retries and its alert end. The record of what it was sent stays."""
    _route(cloud, id)
    with cloud.write() as tx:
        routing.remove(tx, id)


@router.post("/notification-routes/{id}/signing-secret", dependencies=[ADMIN])
def replace_signing_secret(cloud: TheCloud, id: Id) -> Route:
    """The old one signs nothing more."""
    route, secret = _route(cloud, id), routing.new_signing_secret()
    signed = routes.update().where(routes.c.id == id, routes.c.service == WEBHOOK)
    with cloud.write() as tx:
        if not tx.db.execute(signed.values(signing_secret=Keys(cloud.settings).encrypt(secret))).rowcount:
            raise Refused("only a signed webhook has a signing secret")
    return route.model_copy(update={"signing_secret": secret})


def _send(cloud: Cloud, route: Route, kind: queue.Kind) -> Notification:
    with cloud.write() as tx:
        notification_id = queue.enqueue(tx, route, kind)
    return _NOTIFICATIONS.all(cloud, notifications.c.id == notification_id)[0]


@router.post("/notification-routes/{id}/test", dependencies=[ADMIN], status_code=202)
def send_test_message(cloud: TheCloud, id: Id) -> Notification:
    """It goes through the queue, as a real one does, and is tried once."""
    return _send(cloud, _route(cloud, id), "test")


@router.post("/notification-routes/{id}/summary", dependencies=[ADMIN], status_code=202)
def send_summary(cloud: TheCloud, id: Id) -> Notification:
    """Of the last seven days, now. The weekly one comes all the same."""
    route = _route(cloud, id)
    if not route.enabled:
        raise Refused("the route is switched off")
    return _send(cloud, route, "summary")


@router.get("/notifications", dependencies=[VIEWER])
def list_notifications(
    cloud: TheCloud,
    paging: Paging,
    alert_id: Id | None = None,
    route_id: Id | None = None,
    state: queue.State | None = None,
) -> Page[Notification]:
    """Who was told of what, newest first."""
    columns = notifications.c["alert_id", "route_id", "state"]
    return _NOTIFICATIONS.page(cloud, paging, *equal(*zip(columns, (alert_id, route_id, state), strict=True)))
