"""Events from verdicts, with persistence and hysteresis. A pure fold over reports in measurement time."""

from collections.abc import Sequence
from typing import Any, TypedDict

from rotorwatch_cloud.settings import Settings

BAD_SIGNAL = "bad_signal"
SILENT = "silent"
SENSOR_CONDITIONS = (BAD_SIGNAL, SILENT)
"""An event's condition is one of these, or else a fault type."""

SURE = 0.9
"""A named fault this confident needs no second sighting, even at grade 1."""
CLEAR_READINGS = 3
"""With `clear_after_s`, so that two good readings either side of a silence do not end an event."""


class Finding(TypedDict):
    """`rotorwatch.verdicts.reading.Fault`, as stored."""

    type: str
    confidence: float
    grade: int
    evidence: list[dict[str, Any]]
    note: str | None


Verdict = tuple[str, str, str, float | None, float | None, Sequence[Finding], Sequence[str], str | None]
"""Point id, state, basis, rpm, level, faults, faults not assessed, and the reason for a bad signal."""
Latest = tuple[str, float, float, float | None, float | None]
"""A point's state, when that was measured, when the point was last heard, its speed and running level."""


class Event(TypedDict):
    point: str
    condition: str
    started_at: float
    last_seen_at: float
    confirmed: bool
    """False while it waits to persist. Until then it is not stored or shown."""
    finding: Finding | None
    """The latest, like the next four."""
    reason: str | None
    basis: str
    rpm: float | None
    level: float | None
    peak_grade: int
    clear_since: float | None
    """The start of the present unbroken run of readings that speak against it; its end, once it has ended."""
    clear_readings: int
    recovering: bool
    """Some reading has spoken against it since it was last seen."""
    settled_at: float | None


class Detection(TypedDict):
    """A machine's state after every report up to `through`."""

    through: float
    open: dict[str, dict[str, Event]]
    """By point, then condition."""
    latest: dict[str, Latest]
    silent: dict[str, float]
    """When each silent point was last heard. Unlike the rest, this depends on the server's clock."""


def blank() -> Detection:
    return Detection(through=0.0, open={}, latest={}, silent={})


def confirmed_events(state: Detection) -> list[Event]:
    return [event for events in state["open"].values() for event in events.values() if event["confirmed"]]


def advance(
    state: Detection, at: float, received_at: float, verdicts: Sequence[Verdict], settings: Settings
) -> list[Event]:
    """Fold one report into `state`, and return the events that it ended."""
    ended: list[Event] = []
    latest, all_open = state["latest"], state["open"]
    for verdict in verdicts:
        point, point_state, _, rpm, level = verdict[:5]
        before = latest.get(point)
        if point_state != "healthy" and point_state != "fault":
            level = before[4] if before else None
        latest[point] = (point_state, at, max(received_at, before[2]) if before else received_at, rpm, level)
        if point in all_open or point_state == "fault" or point_state == BAD_SIGNAL:
            ended += _judge(all_open.setdefault(point, {}), at, verdict, settings)
            if not all_open[point]:
                del all_open[point]
    state["through"] = at
    return ended


def _judge(events: dict[str, Event], at: float, verdict: Verdict, settings: Settings) -> list[Event]:
    _, state, _, _, _, faults, _, _ = verdict
    seen: dict[str, Finding | None] = {fault["type"]: fault for fault in reversed(faults)}
    if state == BAD_SIGNAL:
        seen[BAD_SIGNAL] = None
    for condition, finding in seen.items():
        events[condition] = _sighted(events.get(condition), condition, finding, at, verdict, settings)

    ended = []
    for condition, event in list(events.items()):
        if condition in seen:
            continue
        if not _speaks_against(event, verdict, settings):
            event["clear_since"], event["clear_readings"] = None, 0
            continue
        since = event["clear_since"] = event["clear_since"] or at
        event["clear_readings"] += 1
        event["recovering"] = True
        if event["clear_readings"] >= CLEAR_READINGS and at - since >= settings.clear_after_s:
            del events[condition]
            event["settled_at"] = at
            if event["confirmed"]:
                ended.append(event)
    return ended


def _sighted(
    before: Event | None,
    condition: str,
    finding: Finding | None,
    at: float,
    verdict: Verdict,
    settings: Settings,
) -> Event:
    point, _, basis, rpm, level, _, _, reason = verdict
    started_at = before["started_at"] if before else at
    beyond_doubt = finding is not None and (
        finding["grade"] > 1 or (finding["confidence"] >= SURE and condition != "unknown")
    )
    return Event(
        point=point,
        condition=condition,
        started_at=started_at,
        last_seen_at=at,
        confirmed=beyond_doubt
        or at - started_at >= settings.persist_s
        or bool(before and before["confirmed"]),
        finding=finding,
        reason=reason,
        basis=basis,
        rpm=rpm,
        level=level,
        peak_grade=max(finding["grade"] if finding else 0, before["peak_grade"] if before else 0),
        clear_since=None,
        clear_readings=0,
        recovering=False,
        settled_at=None,
    )


def _speaks_against(event: Event, verdict: Verdict, settings: Settings) -> bool:
    """Whether a reading that lacks the event's condition would have shown it, were it still there."""
    _, state, basis, rpm, _, _, not_assessed, _ = verdict
    if event["condition"] == BAD_SIGNAL:
        return True
    if state not in ("healthy", "fault") or event["condition"] in not_assessed:
        return False
    if event["basis"] == "baseline" and basis != "baseline":
        return False
    if event["rpm"] is None or rpm is None:
        return event["rpm"] is None
    return abs(rpm - event["rpm"]) <= settings.comparable_speed * abs(event["rpm"])
