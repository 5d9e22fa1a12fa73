"""Overhauls over REST: recording one, comparing its candidate baseline, approving and restoring."""

from datetime import datetime
from typing import Any

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import AwareDatetime, BaseModel, Field

from rotorwatch.errors import InputError
from rotorwatch_cloud.api.access import VIEWER, Operator, TheCloud
from rotorwatch_cloud.api.deciding import Remark, decide
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Time, columns_as
from rotorwatch_cloud.baselines.comparison import Baseline, Candidate, baseline_of
from rotorwatch_cloud.baselines.decisions import Action, current_intent, recording_of
from rotorwatch_cloud.ingest.decoding import plausible
from rotorwatch_cloud.refusals import Refused
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.store.schema import decisions

router = APIRouter(tags=["overhauls"])


class Overhaul(Remark):
    ended_at: AwareDatetime | None = Field(default=None, description="When the work ended. Default: now.")


class Withdrawal(Remark):
    ended_at: AwareDatetime | None = Field(
        default=None, description="Of the overhaul that you mean; 409 if it is not the latest."
    )


class Decision(BaseModel):
    id: int
    at: Time
    actor: str | None = Field(description="Null is Rotorwatch itself.")
    action: Action
    overhauled_at: Time | None = Field(description="This and `profile` are as the decision left them.")
    profile: str | None
    comment: str | None
    detail: dict[str, Any] | None = Field(description="The profile `in_use` before it, and any `proposal`.")


def _require_answer(candidate: Candidate, body: Remark | None) -> None:
    if candidate.doubts and not (body and body.comment):
        raise InputError(
            f"say in a comment why this is healthy all the same. {' '.join(candidate.doubts):.500}"
        )


@router.get("/machines/{id}/baseline", dependencies=[VIEWER])
def get_baseline(cloud: TheCloud, id: Id) -> Baseline:
    with cloud.read() as db:
        return baseline_of(db, id)


@router.get("/machines/{id}/decisions", dependencies=[VIEWER])
def list_decisions(cloud: TheCloud, id: Id, paging: Paging) -> Page[Decision]:
    """The audit trail of overhauls and baselines, newest first."""
    listing = Listing(sql.select(decisions), [decisions.c.id], columns_as(Decision), descending=True)
    return listing.page(cloud, paging, decisions.c.machine_id == id)


@router.post("/machines/{id}/overhauls")
def record_overhaul(cloud: TheCloud, caller: Operator, id: Id, body: Overhaul | None = None) -> Baseline:
    """Trends restart, slow-roll and phase references are void, and the edge learns a candidate baseline."""

    def change(tx: Transaction, baseline: Baseline, now: datetime) -> dict[str, Any]:
        ended_at = (body.ended_at if body else None) or now
        if not plausible(ended_at.timestamp(), now.timestamp()):
            raise InputError("record an overhaul once it has ended, and with its real date")
        ended_at = min(ended_at, now)
        if baseline.overhauls and ended_at <= (last := baseline.overhauls[-1]):
            raise Refused(f"the overhaul of {last:%Y-%m-%dT%H:%M:%SZ} is no earlier: withdraw it first")
        return {"overhauled_at": ended_at}

    return decide(cloud, id, caller, "overhaul", body, change)


@router.post("/machines/{id}/overhauls/withdraw")
def withdraw_overhaul(cloud: TheCloud, caller: Operator, id: Id, body: Withdrawal | None = None) -> Baseline:
    """Take back the latest overhaul, if it was a mistake. Trends and the baseline from before it return."""

    def change(tx: Transaction, baseline: Baseline, now: datetime) -> dict[str, Any]:
        if not baseline.overhauls:
            raise Refused("the machine has no overhaul to withdraw")
        *earlier, last = baseline.overhauls
        if body and body.ended_at and abs((body.ended_at - last).total_seconds()) > 0.001:
            raise Refused("that overhaul is already withdrawn, or a later one has been recorded")
        fields: dict[str, Any] = {"overhauled_at": max(earlier, default=None)}
        recorded, chosen_at = recording_of(tx.db, id, last), current_intent(tx.db, id).chosen_at
        if recorded and chosen_at and chosen_at.timestamp() >= recorded.at:
            used = (p.id for p in baseline.profiles if p.used is not False and p.created_at < last)
            if before := (recorded.detail or {}).get("in_use") or next(used, None):
                fields |= {"profile": before, "chosen_at": now}
        return fields

    return decide(cloud, id, caller, "withdraw", body, change)


@router.post("/machines/{id}/profiles/{profile}/approve")
def approve_profile(
    cloud: TheCloud, caller: Operator, id: Id, profile: Line, body: Remark | None = None
) -> Baseline:
    """Judge the machine against its candidate from now on."""

    def change(tx: Transaction, baseline: Baseline, now: datetime) -> dict[str, Any]:
        if not baseline.candidate or baseline.candidate.id != profile:
            raise Refused(f"{profile} is not the machine's candidate")
        _require_answer(baseline.candidate, body)
        return {"profile": profile, "chosen_at": now}

    return decide(cloud, id, caller, "approve", body, change)


@router.post("/machines/{id}/profiles/{profile}/restore")
def restore_profile(
    cloud: TheCloud, caller: Operator, id: Id, profile: Line, body: Remark | None = None
) -> Baseline:
    """Go back to an earlier profile. One from before an overhaul comes back without its references.

    One that was never approved needs a comment, as a doubted candidate does.
    """

    def change(tx: Transaction, baseline: Baseline, now: datetime) -> dict[str, Any]:
        # While an approval is still on its way, restoring the active profile is how to call it off.
        allowed = ("past", "active") if baseline.pending else ("past",)
        if not any(each.id == profile and each.status in allowed for each in baseline.profiles):
            raise Refused(f"{profile} is not one of the machine's past profiles")
        for candidate in baseline.unapproved:
            if candidate.id == profile:
                _require_answer(candidate, body)
        return {"profile": profile, "chosen_at": now}

    return decide(cloud, id, caller, "restore", body, change)
