"""Notification routes, what was sent on them, and the sites' operator checks. No answer holds a URL."""

from typing import Annotated, Any
from zoneinfo import available_timezones

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from rotorwatch.config import Strict
from rotorwatch.errors import InputError
from rotorwatch_cloud.api.access import ADMIN, VIEWER, TheCloud
from rotorwatch_cloud.api.alert_actions import Words
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Time, columns_as, equal
from rotorwatch_cloud.notifications import queue
from rotorwatch_cloud.notifications.checks import DEFAULT_CHECKS, checks_of
from rotorwatch_cloud.notifications.tables import DEFAULT_MIN_GRADE, notifications, operator_checks, routes
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.fields import Grade
from rotorwatch_cloud.store.schema import sites

router = APIRouter(tags=["notifications"])


def _known_zone(name: str) -> str:
    if name not in available_timezones():
        raise ValueError("not a time zone, such as Europe/Oslo")
    return name


Url = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00-\x1f]*$"),
    Field(description="An Apprise URL. It is never given back."),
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
    failing_since: Time | None
    error: str | None = Field(examples=["the server answered 403"])


class Notification(BaseModel):
    id: int
    route_id: int
    route: str
    alert_id: int | None = Field(description="Null is a test message.")
    grade: Grade
    escalation: bool
    state: queue.State
    raised_at: Time
    due_at: Time
    attempts: int
    sent_at: Time | None
    reason: str | None = Field(description="Why it was dropped, or why the last attempt failed.")


class Check(BaseModel):
    condition: str = Field(examples=["oil_whirl"])
    text: str
    edited: bool


class CheckChange(Strict):
    condition: Line
    text: Words | None = Field(description="Null brings back the default.")


_ROUTES = Listing(sql.select(*routes.c[*Route.model_fields]), [routes.c.id], columns_as(Route))
_NOTIFICATIONS = Listing(
    sql.select(notifications), [notifications.c.id], columns_as(Notification), descending=True
)


def _route(cloud: Cloud, route_id: int) -> Route:
    return found(_ROUTES.all(cloud, routes.c.id == route_id), "route")


def _require_site(db: sql.Connection, site_id: int) -> None:
    found(list(db.scalars(sql.select(sites.c.id).where(sites.c.id == site_id))), "site")


def _with_service(values: dict[str, Any]) -> dict[str, Any]:
    from rotorwatch_cloud.notifications.delivery import service_of

    if "url" not in values:
        return values
    service = str(service_of(values["url"]).service_name)
    return values | {"service": service, "failing_since": None, "error": None}


def _check_route(tx: Transaction, values: dict[str, Any], route_id: int = 0) -> None:
    dialect.lock(tx.db, "routes")
    if values.get("site_id") is not None:
        _require_site(tx.db, values["site_id"])
    namesake = sql.select(routes.c.id).where(routes.c.name == values.get("name"), routes.c.id != route_id)
    if tx.db.scalar(namesake):
        raise InputError(f"there is already a route named {values['name']}")


class NotificationStatus(BaseModel):
    routes_on: int = Field(description="With none, nobody is told of an alert.")


@router.get("/notification-status", dependencies=[VIEWER])
def get_notification_status(cloud: TheCloud) -> NotificationStatus:
    with cloud.read() as db:
        return NotificationStatus(
            routes_on=db.execute(sql.select(sql.func.count()).where(routes.c.enabled)).scalar_one()
        )


@router.get("/notification-routes", dependencies=[ADMIN])
def list_routes(cloud: TheCloud, paging: Paging) -> Page[Route]:
    return _ROUTES.page(cloud, paging)


@router.post("/notification-routes", dependencies=[ADMIN], status_code=201)
def add_route(cloud: TheCloud, body: NewRoute) -> Route:
    values = _with_service(body.model_dump())
    with cloud.write() as tx:
        _check_route(tx, values)
        route_id = tx.db.execute(routes.insert().values(values).returning(routes.c.id)).scalar_one()
    return _route(cloud, route_id)


@router.patch("/notification-routes/{id}", dependencies=[ADMIN])
def change_route(cloud: TheCloud, id: Id, body: RouteChange) -> Route:
    if values := _with_service(body.model_dump(exclude_unset=True)):
        with cloud.write() as tx:
            _check_route(tx, values, id)
            tx.db.execute(routes.update().where(routes.c.id == id).values(values))
    return _route(cloud, id)


@router.post("/notification-routes/{id}/remove", dependencies=[ADMIN], status_code=204)
def remove_route(cloud: TheCloud, id: Id) -> None:
    """Its URL is erased. The record of what it was sent stays."""
    _route(cloud, id)
    with cloud.write() as tx:
        tx.db.execute(routes.delete().where(routes.c.id == id))


@router.post("/notification-routes/{id}/test", dependencies=[ADMIN], status_code=202)
def send_test_message(cloud: TheCloud, id: Id) -> Notification:
    """It goes through the queue, as a real one does, and is tried once."""
    route = _route(cloud, id)
    with cloud.write() as tx:
        notification_id = queue.enqueue(tx, route)
    return _NOTIFICATIONS.all(cloud, notifications.c.id == notification_id)[0]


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


@router.get("/sites/{id}/checks", dependencies=[VIEWER])
def list_checks(cloud: TheCloud, id: Id) -> Page[Check]:
    """What the site's operators are asked to check, by fault type or condition."""
    with cloud.read() as db:
        _require_site(db, id)
        checks = checks_of(db, id).items()
    items = [Check(condition=key, text=text, edited=text != DEFAULT_CHECKS[key]) for key, text in checks]
    return Page(items=items, next=None)


@router.post("/sites/{id}/checks", dependencies=[ADMIN])
def change_check(cloud: TheCloud, id: Id, body: CheckChange) -> Page[Check]:
    if body.condition not in DEFAULT_CHECKS:
        raise InputError(f"condition: use one of {', '.join(DEFAULT_CHECKS)}")
    with cloud.write() as tx:
        _require_site(tx.db, id)
        if body.text:
            dialect.upsert(tx.db, operator_checks, [{"site_id": id, **body.model_dump()}])
        else:
            own = operator_checks.c.site_id == id, operator_checks.c.condition == body.condition
            tx.db.execute(operator_checks.delete().where(*own))
    return list_checks(cloud, id)
