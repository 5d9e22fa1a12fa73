"""One conclusion from all a machine's points. It ranks and places the edge's findings, and grades nothing."""

from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

from pydantic import Field, GetPydanticSchema
from typing_extensions import TypedDict

from rotorwatch.verdicts.catalogue import FAULTS, FaultType, Part, urgency
from rotorwatch.verdicts.reading import Evidence, FoundBy, LimitSource
from rotorwatch_cloud.detection.events import Event, grade_of, is_level_alone
from rotorwatch_cloud.store.fields import Grade, Instant
from rotorwatch_cloud.store.layout import Layout, PointLayout

ASSUMES_PEAK = "Its setpoints give no detector, and are taken as peak: set limits.detector."
SLIGHT_SHARE = 0.25
"""Of the alert limit: what ISO 20816 calls a significant change."""
_NAMED_BONUS = 1.5
"""In grades: a named fault explains an `unknown` up to one grade worse, but not two."""
_RECOVERING_PENALTY = 1.25
_URGENCY = {fault: -rank for rank, fault in enumerate(FAULTS)}
_EVIDENCE_POINTS = 16


class Location(TypedDict):
    part: Part
    casings: list[str]
    description: str


class Rival(TypedDict):
    """What else it could be, and the check that would tell."""

    explanation: str
    check: str


class PointEvidence(TypedDict):
    """What one point showed when it last had the fault."""

    point_id: int
    point: str
    fault: FaultType
    grade: Grade
    confidence: float
    seen_at: Instant
    rpm: float | None
    level: float | None
    unit: str
    alert_limit: float | None
    danger_limit: float | None
    lines: list[Annotated[Any, GetPydanticSchema(lambda _, schema_of: schema_of(Evidence))]]
    note: str | None
    limits_from: NotRequired[LimitSource | None]
    found_by: NotRequired[Annotated[FoundBy | None, Field(description="Only a model gives a confidence.")]]


class Conclusion(TypedDict):
    fault: FaultType
    summary: Annotated[str, Field(examples=["Oil whirl at the compressor drive end bearing"])]
    grade: Annotated[Grade, Field(description="The worst on the machine, which may be another fault's.")]
    urgency: NotRequired[Annotated[str, Field(examples=["Act this shift"])]]
    confidence: float
    location: Location
    rivals: list[Rival]
    also: Annotated[list[FaultType], Field(description="Other faults present.")]
    evidence: Annotated[list[PointEvidence], Field(description="The leading point first.")]
    onset_at: Instant
    last_seen_at: Instant
    recovering: Annotated[bool, Field(description="No longer seen, but not yet for long enough.")]


def conclude(layout: Layout, events: Sequence[Event]) -> Conclusion | None:
    findings = [(event, layout["points"].get(event["point"])) for event in events if event["finding"]]
    ranked = sorted(
        ((e, point) for e, point in findings if point), key=lambda pair: _rank(*pair), reverse=True
    )
    if not ranked:
        return None
    lead, lead_point = ranked[0]
    fault, known = lead["condition"], FAULTS[lead["condition"]]
    present = [event for event, _ in ranked if not event["recovering"]]
    evidence = [_point_evidence(*pair) for pair in ranked]
    agreeing = [point for event, point in ranked if event["condition"] == fault]
    location = _locate(known.part, agreeing, layout["casings"])

    rivals = [Rival(explanation=name, check=check) for name, check in known.rivals.items()]
    if fault == "oil_whirl" and lead_point["bearing_type"] == "tilting_pad":
        rivals[0]["check"] += " Tilting pads seldom whirl unless worn or starved, so check this first."
    if len(agreeing) == 1 and len(layout["points"]) > 1 and known.part in ("rotor", "coupling"):
        rivals.append(
            Rival(
                explanation="The sensor or its mounting",
                check="Only one point shows it: compare with a portable analyser.",
            )
        )
    label = "Level over its limit" if _is_a_bare_level(lead) else known.label
    grade = max(grade_of(event) for event in present or [event for event, _ in ranked])
    return Conclusion(
        fault=fault,
        summary=f"{label} {location['description']}",
        urgency=urgency(fault, grade),
        grade=grade,
        confidence=evidence[0]["confidence"],
        location=location,
        rivals=rivals,
        also=sorted(
            {e["condition"] for e in present if not _is_a_bare_level(e)} - {fault},
            key=lambda name: -_URGENCY[name],
        ),
        evidence=evidence[:_EVIDENCE_POINTS],
        onset_at=min(event["started_at"] for event, _ in ranked),
        last_seen_at=max(event["last_seen_at"] for event, _ in ranked),
        recovering=not present,
    )


def calls_for_an_alert(layout: Layout, events: Sequence[Event]) -> bool:
    """A small line that is not the rotor's is only shown, since a neighbour may start and stop every day."""
    return not all(_is_slight_and_foreign(event, layout["points"].get(event["point"])) for event in events)


def _is_slight_and_foreign(event: Event, point: PointLayout | None) -> bool:
    finding = event["finding"]
    if not (finding and point and finding.get("foreign") and event["peak_grade"] == 1):
        return False
    return bool(finding["size"] < SLIGHT_SHARE * (point["alert"] or point["baseline"] or 0.0))


def _is_a_bare_level(event: Event) -> bool:
    return is_level_alone(event) and event["condition"] == "unknown"


def _rank(event: Event, point: PointLayout) -> tuple[float, int, float, int]:
    standing = grade_of(event) + _NAMED_BONUS * (event["condition"] != "unknown")
    standing -= _RECOVERING_PENALTY * event["recovering"]
    lines = event["finding"]["evidence"] if event["finding"] else ()
    growth = max((abs(line["amplitude"] - (line["baseline"] or 0)) for line in lines), default=0.0)
    strength = growth / (point["alert"] or point["baseline"] or 1.0)
    return standing, _URGENCY[event["condition"]], strength, -int(event["point"])


def _point_evidence(event: Event, point: PointLayout) -> PointEvidence:
    finding = event["finding"]
    assert finding is not None
    return PointEvidence(
        point_id=int(event["point"]),
        point=point["name"],
        fault=finding["type"],
        grade=finding["grade"],
        confidence=finding["confidence"],
        seen_at=event["last_seen_at"],
        rpm=event["rpm"],
        level=event["level"],
        unit=point["unit"],
        alert_limit=point["alert"],
        danger_limit=point["danger"],
        lines=finding["evidence"],
        note=" ".join(filter(None, (finding["note"], ASSUMES_PEAK if point.get("assumes_peak") else None)))
        or None,
        limits_from=point.get("limits_from"),
        found_by=finding.get("found_by"),
    )


def _locate(part: Part, agreeing: Sequence[PointLayout], train: Sequence[str]) -> Location:
    """`agreeing` are the points that show the fault, the strongest first."""
    lead, casing = agreeing[0], agreeing[0]["casing"]
    if (casing is None and not (part == "bearing" and lead["location"])) or part == "unknown":
        return Location(part=part, casings=[casing] if casing else [], description=f"at {lead['name']}")
    casings = [casing] if casing else []
    if part == "coupling" and casing:
        index = train.index(casing)
        neighbours = [*train[max(index - 1, 0) : index], *train[index + 1 : index + 2]]
        shared = [point["casing"] for point in agreeing if point["casing"] in neighbours]
        if shared or len(neighbours) == 1:
            casings = sorted([casing, (shared or neighbours)[0] or ""], key=train.index)
            return Location(part=part, casings=casings, description=f"at the {'-'.join(casings)} coupling")
        return Location(part=part, casings=casings, description=f"at a coupling of the {casing}")
    if part == "bearing":
        place = " ".join(filter(None, (casing, lead["location"])))
        description = (
            f"at the {place} bearing" if lead["location"] else f"at the {place} bearing by {lead['name']}"
        )
    else:
        description = {
            "rotor": f"of the {casing} rotor",
            "thrust_bearing": f"at the {casing} thrust bearing",
        }.get(part, f"in the {casing}")
    return Location(part=part, casings=casings, description=description)
