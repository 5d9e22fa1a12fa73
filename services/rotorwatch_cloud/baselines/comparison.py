"""A machine's profiles as its edge last described them, with any candidate beside the one in use."""

import cmath
import math
from datetime import datetime

import orjson
import sqlalchemy as sql
from pydantic import BaseModel, Field

from rotorwatch.protocol.messages import MachineIntent, ProfileSummary, Proposal
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Vector
from rotorwatch_cloud.baselines.approved import Approved
from rotorwatch_cloud.baselines.decisions import current_intent, overhauls
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.store.schema import alerts, bindings, decisions, edges, machines, manifests, points


class PointComparison(BaseModel):
    point: str
    unit: str | None
    previous: PointLevels
    candidate: PointLevels
    overall_change: float | None = Field(description="As a share of the previous level: 0.5 is half again.")
    one_x_change: float | None = Field(description="The size of the difference between the 1X vectors.")


class Candidate(BaseModel):
    id: str
    doubts: list[str] = Field(description="Reasons to suspect the assembly. Approving needs a comment then.")
    points: list[PointComparison]


class Baseline(BaseModel):
    overhauls: list[datetime] = Field(description="Oldest first. Trends start at the last.")
    pending: bool = Field(description="The edge has not yet taken the latest decision in.")
    learning: float | None = Field(description="Progress, 0-1, of a first baseline or a candidate.")
    profiles: list[ProfileSummary] = Field(description="Newest first.")
    candidate: Candidate | None
    proposal: Proposal | None = Field(description="That something is normal, with any `refusal` of the edge.")
    outlasts_overhaul: bool = Field(
        description="The profile in use is younger than the latest overhaul, so no candidate follows."
    )
    unapproved: list[Candidate] = Field(
        description="Past profiles that nobody approved. Restoring one is an approval."
    )


def baseline_of(db: sql.Connection, machine_id: int) -> Baseline:
    declared = (bindings.c.edge_id == edges.c.id) & (bindings.c.version == edges.c.manifest)
    current = (manifests.c.edge_id == edges.c.id) & (manifests.c.version == edges.c.manifest)
    query = (
        sql.select(machines.c.layout, bindings.c.name, edges.c.status, manifests.c.content)
        .join_from(machines, edges, edges.c.id == machines.c.edge_id)
        .outerjoin(bindings, declared & (bindings.c.machine_id == machines.c.id))
        .outerjoin(manifests, current)
    )
    row = found(list(db.execute(query.where(machines.c.id == machine_id))), "machine")
    manifest = orjson.loads(row.content or "{}")
    profiles = [ProfileSummary.model_validate(p) for p in manifest.get("profiles", {}).get(row.name, ())]
    applied = MachineIntent.model_validate(manifest.get("applied", {}).get(row.name, {}))
    intent = current_intent(db, machine_id)

    newest = {profile.status: profile for profile in reversed(profiles)}
    own = db.execute(
        sql.select(*points.c["name", "definition", "baseline"]).where(points.c.machine_id == machine_id)
    )
    units, previous = {}, dict(newest["active"].levels) if "active" in newest else {}
    for name, definition, baseline in own:
        units[name] = definition["unit"]
        if baseline and name not in previous:
            previous[name] = Approved.model_validate(baseline).in_unit(units[name])

    def compared(profile: ProfileSummary, *doubts: str) -> Candidate:
        return Candidate(
            id=profile.id,
            doubts=[*doubts, *profile.warnings, *_standing_faults(db, machine_id)],
            points=[
                _compare(point, units.get(point), previous.get(point, PointLevels()), levels)
                for point, levels in profile.levels.items()
            ],
        )

    # Until the edge has heard of a further overhaul, it still offers what it learned before that one.
    offered = newest.get("candidate") if applied.overhauled_at == intent.overhauled_at else None
    heard = (
        applied.proposal
        if applied.proposal and intent.proposal and applied.proposal.at == intent.proposal.at
        else None
    )
    if offered and offered.origin == "proposal" and not heard:
        offered = None
    candidate = offered and compared(offered)
    chosen = set(db.scalars(sql.select(decisions.c.profile).where(decisions.c.machine_id == machine_id)))
    never_approved = [
        profile
        for profile in profiles
        if profile.status == "past"
        and (
            not profile.used
            if profile.used is not None
            else profile.origin == "overhaul" and profile.id not in chosen
        )
    ]
    return Baseline(
        overhauls=overhauls(db, machine_id),
        pending=intent.supersedes(applied),
        learning=(row.status or {}).get("learning", {}).get(row.name),
        profiles=profiles,
        candidate=candidate,
        proposal=heard or intent.proposal,
        outlasts_overhaul=bool(
            intent.overhauled_at
            and applied.overhauled_at == intent.overhauled_at
            and "active" in newest
            and not newest["active"].void_as
            and not (
                intent.chosen_at
                and intent.chosen_at > intent.overhauled_at
                and newest["active"].origin in ("overhaul", "proposal")
            )
        ),
        unapproved=[compared(profile, "It was never approved.") for profile in never_approved],
    )


def _standing_faults(db: sql.Connection, machine_id: int) -> list[str]:
    own = alerts.c.machine_id == machine_id, alerts.c.active, alerts.c.fault.is_not(None)
    titles = db.scalars(sql.select(alerts.c.title).where(*own))
    return [f"An alert stands, and this baseline may hide its cause: {title}" for title in titles]


def _compare(point: str, unit: str | None, previous: PointLevels, candidate: PointLevels) -> PointComparison:
    before, after = previous.overall, candidate.overall
    return PointComparison(
        point=point,
        unit=unit,
        previous=previous,
        candidate=candidate,
        overall_change=after / before - 1 if before and after is not None else None,
        one_x_change=_distance(previous.one_x, candidate.one_x),
    )


def _distance(one: Vector | None, other: Vector | None) -> float | None:
    if one is None or other is None:
        return None
    if one.phase_deg is None or other.phase_deg is None:
        return abs(other.amplitude - one.amplitude)
    return abs(cmath.rect(other.amplitude, math.radians(other.phase_deg - one.phase_deg)) - one.amplitude)
