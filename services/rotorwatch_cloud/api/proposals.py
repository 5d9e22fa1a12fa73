"""Proposing, from an alert, that a period, or one line, joins the baseline."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import AwareDatetime, Field

from rotorwatch.errors import InputError
from rotorwatch.protocol.messages import Proposal
from rotorwatch_cloud.alerts.actions import Act
from rotorwatch_cloud.alerts.ledger import Ledger
from rotorwatch_cloud.api.access import Operator, TheCloud
from rotorwatch_cloud.api.alert_actions import Words
from rotorwatch_cloud.api.alerts import Alert, get_alert
from rotorwatch_cloud.api.deciding import Remark, decide
from rotorwatch_cloud.api.listing import Id
from rotorwatch_cloud.baselines.comparison import Baseline
from rotorwatch_cloud.baselines.decisions import current_intent
from rotorwatch_cloud.refusals import Refused
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import NO_NEW_REPORTS, mark
from rotorwatch_cloud.store.schema import alerts

router = APIRouter(tags=["overhauls"])

SAME_LINE = 0.03
"""In orders: about the spectrum's resolution."""


class Normal(Remark):
    comment: Words = Field(description="Why it is normal.")
    since: AwareDatetime | None = Field(default=None, description="Default: the alert's onset.")
    until: AwareDatetime | None = Field(
        default=None, description="Default: now, or when it was last seen if it is over."
    )
    order: float | None = Field(
        default=None, gt=0, description="Of one direct line of its evidence, to accept only that."
    )
    version: Id | None = Field(
        default=None, description="The alert's, as you saw it; 409 if it has moved on."
    )


def _line(alert: Alert, order: float | None) -> dict[str, Any]:
    if order is None:
        return {}
    for diagnosis in filter(None, (alert.diagnosis, alert.peak)):
        for seen in diagnosis["evidence"]:
            if any(
                line.spectrum == "direct" and abs(line.order - order) <= SAME_LINE for line in seen["lines"]
            ):
                return {"order": order, "point": seen["point"]}
    raise InputError(f"the alert's evidence has no line at {order:g}X in a direct spectrum")


@router.post("/alerts/{id}/normal")
def propose_normal(cloud: TheCloud, caller: Operator, id: Id, body: Normal) -> Baseline:
    """The edge makes a candidate from its recordings, for approval. It lifts no limit."""
    alert = get_alert(cloud, id)
    if alert.machine_id is None or alert.diagnosis is None:
        raise Refused("only a machine's fault can be taken for normal")
    machine_id = alert.machine_id

    def change(tx: Transaction, baseline: Baseline, now: datetime) -> dict[str, Any]:
        since = body.since or alert.onset_at
        until = min(body.until or (now if alert.active else alert.last_seen_at), now)
        if since >= until:
            raise InputError("the period must begin before it ends, and lie in the past")
        if not (
            active := next((profile for profile in baseline.profiles if profile.status == "active"), None)
        ):
            raise Refused("the machine has no baseline yet for this to join")
        if baseline.candidate or baseline.pending or active.void_as:
            raise Refused("another change of its baseline is under way: approve or withdraw that first")
        proposal = Proposal(at=now, since=since, until=until, **_line(alert, body.order))
        mark(tx, "alerts", {machine_id: NO_NEW_REPORTS})  # the alerts stage locks in this order
        ledger = Ledger(tx, alerts.c.id == id)
        if body.version not in (None, ledger.alerts[0].version):
            raise Refused("the alert has changed since you saw it")
        said = proposal.model_dump(mode="json", include={"since", "until", "order"})
        Act(caller.name, tx.now, body.comment).record(ledger.alerts[0], "proposed_normal", **said)
        ledger.save()
        return {"proposal": proposal}

    return decide(cloud, machine_id, caller, "propose", body, change)


@router.post("/machines/{id}/proposal/withdraw")
def withdraw_proposal(cloud: TheCloud, caller: Operator, id: Id, body: Remark | None = None) -> Baseline:
    """Drop a proposal that is not yet approved. To undo an approved one, restore the profile before it."""

    def change(tx: Transaction, baseline: Baseline, now: datetime) -> dict[str, Any]:
        if current_intent(tx.db, id).proposal is None:
            raise Refused("the machine has no proposal to withdraw")
        return {}

    return decide(cloud, id, caller, "retract", body, change)
