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
from rotorwatch_cloud.store.schema import alerts, users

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
    version: Id | None = Field(
        default=None, description="The `version` that you saw; 409 if it has moved on."
    )


class Comment(Action):
    comment: Words


class Shelving(Action):
    duration_s: float = Field(default=8 * 3600, gt=0, le=LONGEST_SHELF_S)


class Assignment(Action):
    assignee: Line | None = Field(description="A user's name, or null for nobody.")


class Closing(Action):
    finding: Verdict
    actual_fault: FaultType | None = Field(default=None, description="What it was: needed with `wrong_type`.")

    @model_validator(mode="after")
    def _names_the_fault(self) -> Self:
        if (self.finding == "wrong_type") != (self.actual_fault is not None):
            raise ValueError("actual_fault goes with the finding wrong_type, and only with it")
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
        if body.version not in (None, alert.version):
            raise Refused(f"the alert has changed since version {body.version}: it is now {alert.state}")
        action(alert, actions.Act(caller.name, tx.now, body.comment))
        ledger.save()
    return get_alert(cloud, alert_id)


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
        assignee = user.name
    return _act(cloud, id, caller, body, partial(actions.assign, assignee=assignee))


@router.post("/alerts/{id}/comment")
def comment(cloud: TheCloud, caller: Operator, id: Id, body: Comment) -> Alert:
    return _act(cloud, id, caller, body, actions.comment)


@router.post("/alerts/{id}/close")
def close(cloud: TheCloud, caller: Operator, id: Id, body: Closing) -> Alert:
    """Final. If the condition worsens, changes or outlasts the repair, a new alert opens."""
    return _act(
        cloud, id, caller, body, partial(actions.close, finding=body.finding, actual_fault=body.actual_fault)
    )


@router.get("/assignees")
def list_assignees(cloud: TheCloud, _: Operator) -> Page[str]:
    with cloud.read() as db:
        names = db.scalars(sql.select(users.c.name).where(~users.c.disabled).order_by(users.c.name))
        return Page(items=list(names), next=None)
