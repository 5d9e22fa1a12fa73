"""Events from verdicts, with the hysteresis that ends them. A pure fold over reports in measurement time."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from rotorwatch.verdicts.catalogue import FAULTS, NEED_A_BASELINE
from rotorwatch_cloud.settings import Settings

BAD_SIGNAL = "bad_signal"
SILENT = "silent"
SENSOR_CONDITIONS = (BAD_SIGNAL, SILENT)
"""An event's condition is one of these, or else a fault type."""
UNAPPROVED = "unapproved"
"""The basis of a reading whose baseline has replaced another, and that nobody has approved."""
CLEAR_READINGS = 3
"""With `clear_after_s`, so that two good readings either side of a silence do not end an event."""

Finding = dict[str, Any]
"""A `Fault`, as stored."""


class Verdict(NamedTuple):
    """What detection needs of a `PointReport`. It is stored as a list, so fields are only ever added."""

    point: str
    state: str
    basis: str
    rpm: float | None
    level: float | None
    faults: Sequence[Finding]
    not_assessed: Sequence[str]
    reason: str | None
    operating: str | None = None
    tentative: Sequence[str] | None = None

    @property
    def steady(self) -> bool:
        return self.state in ("healthy", "fault") and self.operating is None


Latest = tuple[str, float, float, float | None, float | None]
"""A point's state, when that was measured, when the point was last heard, its speed and running level."""


class Sighting(TypedDict):
    finding: Finding | None
    rpm: float | None
    level: float | None
    last_seen_at: float


class Event(Sighting):
    """Its sighting is the latest, except that no start, stop or other speed lowers a grade."""

    point: str
    condition: str
    started_at: float
    reason: str | None
    basis: str
    """`baseline` once any sighting has rested on one."""
    unsteady: NotRequired[bool]
    """Its sighting was in a start, a stop or a standstill, or through a bad signal."""
    peak_grade: int
    peak: NotRequired[Sighting]
    """The highest level at the highest grade, and when that grade was last seen."""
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


def open_events(state: Detection) -> list[Event]:
    return [event for events in state["open"].values() for event in events.values()]


def grade_of(sighting: Sighting) -> int:
    return int(sighting["finding"]["grade"]) if sighting["finding"] else 0


def is_level_alone(sighting: Sighting) -> bool:
    """Whether it is a level over a limit, with no other fault to account for it."""
    return bool(sighting["finding"] and sighting["finding"].get("found_by") == "limit")


def at_its_peak(event: Event) -> Event:
    return cast(Event, {**event, **event.get("peak", {}), "recovering": False})


def advance(
    state: Detection, at: float, received_at: float, verdicts: Sequence[Sequence[Any]], settings: Settings
) -> list[Event]:
    """Fold one report's `Verdict`s into `state`, and return the events that it ended."""
    ended: list[Event] = []
    latest, all_open = state["latest"], state["open"]
    for verdict in verdicts:
        point, point_state, _, rpm, level = verdict[:5]
        before = latest.get(point)
        if point_state != "healthy" and point_state != "fault":
            level = before[4] if before else None
        latest[point] = (point_state, at, max(received_at, before[2]) if before else received_at, rpm, level)
        if point in all_open or point_state == "fault" or point_state == BAD_SIGNAL:
            ended += _judge(all_open.setdefault(point, {}), at, Verdict(*verdict), settings)
            if not all_open[point]:
                del all_open[point]
    state["through"] = at
    return ended


def _judge(events: dict[str, Event], at: float, verdict: Verdict, settings: Settings) -> list[Event]:
    seen: dict[str, Finding | None] = {fault["type"]: fault for fault in reversed(verdict.faults)}
    if verdict.state == BAD_SIGNAL or verdict.reason:
        seen[BAD_SIGNAL] = None
    for condition, finding in seen.items():
        if condition in events or condition not in (verdict.tentative or ()):
            sighting = Sighting(finding=finding, rpm=verdict.rpm, level=verdict.level, last_seen_at=at)
            events[condition] = _sighted(events.get(condition), condition, sighting, verdict, settings)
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
            event["settled_at"] = at
            ended.append(events.pop(condition))
    return ended


def _sighted(
    before: Event | None, condition: str, now: Sighting, verdict: Verdict, settings: Settings
) -> Event:
    at, shown, unsteady, peak = now["last_seen_at"], now, not verdict.steady, now
    basis = "absolute" if is_level_alone(now) else verdict.basis
    if before:
        if not _takes_over(before, now, verdict, settings):
            shown, unsteady = before, before.get("unsteady", False)
        peak = max(now, before.get("peak", now), key=lambda each: (grade_of(each), abs(each["level"] or 0)))
        peak = {**peak, "last_seen_at": at} if grade_of(now) == grade_of(peak) else peak
        basis = "baseline" if before["basis"] == "baseline" else basis
    return Event(
        point=verdict.point,
        condition=condition,
        started_at=before["started_at"] if before else at,
        last_seen_at=at,
        finding=shown["finding"],
        rpm=shown["rpm"],
        level=shown["level"],
        unsteady=unsteady,
        reason=verdict.reason,
        basis=basis,
        peak_grade=max(grade_of(now), before["peak_grade"] if before else 0),
        peak=peak,
        clear_since=None,
        clear_readings=0,
        recovering=False,
        settled_at=None,
    )


def _takes_over(event: Event, now: Sighting, verdict: Verdict, settings: Settings) -> bool:
    """A machine that trips at grade 4 is still at grade 4 when it has stopped."""
    rise, comparable = grade_of(now) - grade_of(event), _comparable(event, verdict, settings)
    if event.get("unsteady"):
        return rise > 0 or verdict.steady or comparable
    return rise > 0 or (verdict.steady and (comparable or rise == 0))


def _comparable(event: Event, verdict: Verdict, settings: Settings) -> bool:
    if event["rpm"] is None or verdict.rpm is None:
        return event["rpm"] is None
    return abs(verdict.rpm - event["rpm"]) <= settings.comparable_speed * abs(event["rpm"])


def _speaks_against(event: Event, verdict: Verdict, settings: Settings) -> bool:
    """Whether a reading that lacks the event's condition would have shown it, were it still there."""
    if event["condition"] == BAD_SIGNAL:
        return True
    # The name rests on days of history, which a restarted edge has forgotten.
    symptoms = FAULTS["shaft_crack"].symptoms if event["condition"] == "shaft_crack" else ()
    if any(fault["type"] in symptoms for fault in verdict.faults):
        return False
    unsteady, comparable = event.get("unsteady"), _comparable(event, verdict, settings)
    gross = event["basis"] != "baseline" and event["condition"] in NEED_A_BASELINE
    if event["basis"] != "baseline" and (is_level_alone(event) or (gross and grade_of(event) >= 3)):
        # A limit holds at any speed and against any baseline, so any running under it speaks against it.
        measured = verdict.level is not None or event["level"] is None
        return measured and (verdict.steady or bool(unsteady and comparable and verdict.state == "transient"))
    same_rules = gross and event["basis"] == verdict.basis != "learning"
    if not verdict.steady or (event["condition"] in verdict.not_assessed and not same_rules):
        return False
    if verdict.basis == UNAPPROVED or (event["basis"] == "baseline" and verdict.basis != "baseline"):
        return False
    return bool(unsteady or comparable)
