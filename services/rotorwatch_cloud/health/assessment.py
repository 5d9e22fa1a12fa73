"""A machine's health, as a pure function of its points' latest verdicts and its conclusion."""

from collections.abc import Iterable
from typing import TypedDict

from rotorwatch.verdicts.catalogue import advice
from rotorwatch_cloud.detection.events import BAD_SIGNAL, SILENT, Detection
from rotorwatch_cloud.diagnosis.conclusion import ASSUMES_PEAK, Conclusion
from rotorwatch_cloud.health.index import GRADE_CAPS, point_index
from rotorwatch_cloud.health.trend import Trend
from rotorwatch_cloud.store.layout import Layout

SENSORS_ALONE = 2
"""More points than this with one problem share a cause, such as the keyphasor, and share an alert."""


class SensorProblem(TypedDict):
    point_id: int
    point: str
    condition: str
    reason: str | None
    onset_at: float
    last_seen_at: float
    recovering: bool


class Health(TypedDict):
    state: str
    """A reading's states, or `stale` before the first."""
    grade: int
    index: float | None
    measured_at: float | None
    oldest_measured_at: float
    rpm: float | None
    conclusion: Conclusion | None
    trend: Trend | None
    advice: str | None
    sensors: list[SensorProblem]


def assess(
    layout: Layout, detection: Detection, conclusion: Conclusion | None, trend: Trend | None
) -> Health:
    grade = conclusion["grade"] if conclusion else 0
    indexes, states, times, rpm = [], set(), [], None
    for key, point in layout["points"].items():
        state, measured_at, _, speed, level = detection["latest"].get(key) or ("stale", 0.0, 0.0, None, None)
        states.add(state)
        times.append(measured_at)
        rpm = speed if rpm is None else rpm
        if level is not None:
            # Only the edge knows whether a zone is passed: it limits the band, and knows the exemptions.
            floor = GRADE_CAPS[2] if point.get("limits_from") == "iso" and grade < 3 else 0.0
            indexes.append(max(point_index(level, point), floor))
    return Health(
        state=_state(states, conclusion),
        grade=grade,
        index=round(min(GRADE_CAPS[grade], *indexes), 1) if indexes else GRADE_CAPS[grade] if grade else None,
        measured_at=max(times) or None,
        oldest_measured_at=min(times),
        rpm=rpm,
        conclusion=conclusion,
        trend=trend,
        advice=_advice(conclusion, trend),
        sensors=_sensor_problems(layout, detection),
    )


def leave_unwatched(layout: Layout, problems: Iterable[SensorProblem]) -> bool:
    """Whether these problems take in every point that measures vibration."""
    vibration = {key for key, point in layout["points"].items() if not point.get("axial")}
    return (vibration or layout["points"].keys()) <= {str(problem["point_id"]) for problem in problems}


def silent_since(layout: Layout, body: Health) -> float | None:
    """When the machine fell silent, where that is more than a point or two."""
    silent = [problem for problem in body["sensors"] if problem["condition"] == SILENT]
    if silent and (len(silent) > SENSORS_ALONE or leave_unwatched(layout, silent)):
        return min(problem["onset_at"] for problem in silent)
    return None


def _state(states: set[str], conclusion: Conclusion | None) -> str:
    """A fault stands until its events end, unless the machine has stopped. `healthy` needs every point."""
    if "stopped" in states and "fault" not in states:
        return "stopped"
    if conclusion:
        return "fault"
    return next(
        (state for state in ("fault", BAD_SIGNAL, "stale", "transient") if state in states), "healthy"
    )


def recommended_action(conclusion: Conclusion) -> str:
    guessed = any(ASSUMES_PEAK in (seen["note"] or "") for seen in conclusion["evidence"])
    return advice(conclusion["fault"], conclusion["grade"]) + f" {ASSUMES_PEAK}" * guessed


def _advice(conclusion: Conclusion | None, trend: Trend | None) -> str | None:
    if conclusion:
        return recommended_action(conclusion)
    if trend and trend["time_to_limit"]:
        return f"No fault is diagnosed, but {trend['point']} is rising. Review its trend."
    return None


def _sensor_problems(layout: Layout, detection: Detection) -> list[SensorProblem]:
    bad = [events[BAD_SIGNAL] for events in detection["open"].values() if BAD_SIGNAL in events]
    spans = [
        (e["point"], BAD_SIGNAL, e["reason"], e["started_at"], e["last_seen_at"], e["recovering"])
        for e in bad
    ]
    spans += [(point, SILENT, None, since, since, False) for point, since in detection["silent"].items()]
    return [
        SensorProblem(
            point_id=int(point),
            point=layout["points"][point]["name"],
            condition=condition,
            reason=reason,
            onset_at=onset_at,
            last_seen_at=last_seen_at,
            recovering=recovering,
        )
        for point, condition, reason, onset_at, last_seen_at, recovering in spans
        if point in layout["points"]
    ]
