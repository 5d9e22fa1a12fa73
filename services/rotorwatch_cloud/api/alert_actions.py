"""Acting on alerts. Actions on one alert take turns, and each is recorded or refused."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Self

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import Field, StringConstraints, model_validator

from rotorwatch.config import Strict
from rotorwatch.errors import InputError
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch_cloud.accounts import Caller, find_user
from rotorwatch_cloud.alerts import actions
from rotorwatch_cloud.alerts.alert import Verdict
from rotorwatch_cloud.alerts.ledger import Ledger
from rotorwatch_cloud.api.access import Operator, TheCloud
from rotorwatch_cloud.api.alerts import Alert, get_alert
from rotorwatch_cloud.api.listing import Id, Line, Page
from rotorwatch_cloud.refusals import Refused, found
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.work import NO_NEW_REPORTS, mark
from rotorwatch_cloud.store.schema import alerts, audit, users

router = APIRouter(tags=["alerts"])

LONGEST_SHELF_S = 30 * 86_400
"""Anything longer is out of service."""
Words = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000, pattern=r"^[^\x00]*$"),
    Field(examples=["Oil cooler bypass found open."]),
]


class Action(Strict):
    comment: Words | None = None
    seen_fault: FaultType | None = Field(
        default=None, description="The `fault` that you saw; 409 if it now names another."
    )
    version: Id | None = Field(
        default=None, description="The `version` that you saw; 409 if it has moved on."
    )
    request_id: Line | None = Field(
        default=None,
        description="Your own. A request that repeats it is answered, and not carried out again.",
    )


class Comment(Action):
    comment: Words


class Shelving(Action):
    duration_s: float = Field(default=8 * 3600, gt=0, le=LONGEST_SHELF_S)


class Assignment(Action):
    assignee: Line | None = Field(description="A user's name, or null for nobody.")


class Closing(Action):
    finding: Verdict
    actual_fault: FaultType | None = Field(default=None, description="With `wrong_type`: what it was.")
    actual_text: Line | None = Field(
        default=None, description="The same in your own words, where no type fits."
    )

    @property
    def found(self) -> actions.Finding:
        return actions.Finding(self.finding, self.actual_fault, self.actual_text)

    @model_validator(mode="after")
    def _names_the_fault(self) -> Self:
        if (self.finding == "wrong_type") != bool(self.actual_fault or self.actual_text):
            raise ValueError("actual_fault or actual_text goes with the finding wrong_type, and only with it")
        return self


def _act(
    cloud: Cloud, alert_id: int, caller: Caller, body: Action | None, action: Callable[..., None]
) -> Alert:
    body = body or Action()
    machine_id = get_alert(cloud, alert_id).machine_id
    with cloud.write() as tx:
        if machine_id:  # sets the timer for a shelf; first, because the alerts stage locks in this order
            mark(tx, "alerts", {machine_id: NO_NEW_REPORTS})
        ledger = Ledger(tx, alerts.c.id == alert_id)
        alert = found(ledger.alerts, "alert")
        if not (body.request_id and _already_done(tx.db, alert_id, caller, body.request_id)):
            if body.version not in (None, alert.version):
                state = alert.state.replace("_", " ")
                raise Refused(f"the alert has changed since you saw it: it is now {state}")
            if body.seen_fault not in (None, alert.fault):
                raise Refused(f"the diagnosis has changed since you saw it: it is now {alert.title}")
            action(alert, actions.Act(caller.name, tx.now, body.comment, body.request_id))
            ledger.save()
    return get_alert(cloud, alert_id)


def _already_done(db: sql.Connection, alert_id: int, caller: Caller, request_id: str) -> bool:
    own = sql.select(audit.c.detail).where(audit.c.alert_id == alert_id, audit.c.actor == caller.name)
    return any(detail and detail.get("request_id") == request_id for detail in db.scalars(own).all())


def _plain_route(path: str, action: Callable[..., None], meaning: str) -> None:
    @router.post(f"/alerts/{{id}}/{path}", name=action.__name__, description=meaning)
    def act(cloud: TheCloud, caller: Operator, id: Id, body: Action | None = None) -> Alert:
        return _act(cloud, id, caller, body, action)


_plain_route(
    "acknowledge",
    actions.acknowledge,
    "It alarms again on news: a higher grade, another fault or a marked worsening.",
)
_plain_route("unshelve", actions.unshelve, "End a shelf early. It alarms again if it is still active.")
_plain_route("out-of-service", actions.take_out_of_service, "Silent at any grade, until returned to service.")
_plain_route("return-to-service", actions.return_to_service, "It alarms again if it is still active.")


@router.post("/alerts/{id}/shelve")
def shelve(cloud: TheCloud, caller: Operator, id: Id, body: Shelving | None = None) -> Alert:
    """Silent until the time is up or there is news. The default is one shift."""
    body = body or Shelving()
    return _act(cloud, id, caller, body, partial(actions.shelve, duration_s=body.duration_s))


@router.post("/alerts/{id}/assign")
def assign(cloud: TheCloud, caller: Operator, id: Id, body: Assignment) -> Alert:
    assignee = None
    if body.assignee:
        with cloud.read() as db:
            user = find_user(db, body.assignee)
        if user is None or user.disabled:
            raise InputError(f"there is no user named {body.assignee}")
        if user.role == "viewer":
            raise InputError(f"{user.name} is a viewer, and cannot act on an alert")
        assignee = user.name
    return _act(cloud, id, caller, body, partial(actions.assign, assignee=assignee))


@router.post("/alerts/{id}/comment")
def comment(cloud: TheCloud, caller: Operator, id: Id, body: Comment) -> Alert:
    return _act(cloud, id, caller, body, actions.comment)


@router.post("/alerts/{id}/close")
def close(cloud: TheCloud, caller: Operator, id: Id, body: Closing) -> Alert:
    """Final. If the condition worsens, changes or outlasts the repair, a new alert opens and `follows` it."""
    return _act(cloud, id, caller, body, partial(actions.close, finding=body.found))


@router.post("/alerts/{id}/finding")
def correct_finding(cloud: TheCloud, caller: Operator, id: Id, body: Closing) -> Alert:
    """Of a closed alert. The earlier finding stays in the audit trail."""
    return _act(cloud, id, caller, body, partial(actions.correct_finding, finding=body.found))


@router.get("/assignees")
def list_assignees(cloud: TheCloud, _: Operator) -> Page[str]:
    """The users who can act on an alert."""
    able = sql.select(users.c.name).where(~users.c.disabled, users.c.role != "viewer")
    with cloud.read() as db:
        return Page(items=list(db.scalars(able.order_by(users.c.name))), next=None)
