"""A machine's faults as the one condition that its alert follows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, FAULTS
from rotorwatch_cloud.alerts.alert import Condition, Key, Size
from rotorwatch_cloud.detection.events import Event, at_its_peak, is_level_alone
from rotorwatch_cloud.diagnosis.conclusion import Conclusion, conclude
from rotorwatch_cloud.health.assessment import Health, recommended_action
from rotorwatch_cloud.store.layout import Layout

FAULT = "fault"
"""One condition for every fault type, so that `unknown`, then whirl, then whip is one alert."""
MARKED_LEVEL, MARKED_SIZE = 1.5, 2.0
"""The growth of a point's level, or of a fault's own lines, that is news. Load alone makes less."""


def at_their_worst(machine: Any, faults: Sequence[Event]) -> Condition | None:
    """Last seen when its highest grade was."""
    if (peak := conclude(machine.layout, [at_its_peak(event) for event in faults])) is None:
        return None
    seen_at = max(
        (seen["seen_at"] for seen in peak["evidence"] if seen["grade"] == peak["grade"]), default=0.0
    )
    names, sizes = _parts(machine.layout, [at_its_peak(event) for event in faults])
    return replace(_fault_condition(machine, peak, None), last_seen_at=seen_at, names=names, sizes=sizes)


def _parts(layout: Layout, present: Sequence[Event]) -> tuple[list[str], dict[str, Size]]:
    """The faults in words, and how large each is at each point."""
    names: dict[str, None] = {}
    sizes = {}
    for event in present:
        if not ((finding := event["finding"]) and (point := layout["points"].get(event["point"]))):
            continue
        fault = FAULTS[event["condition"]].label.lower()
        sizes[f"the level at {point['name']}"] = Size(abs(event["level"] or 0.0), MARKED_LEVEL)
        if not is_level_alone(event) or point.get("axial"):
            size = finding.get("size") or max(
                (abs(line["amplitude"]) for line in finding["evidence"]), default=0.0
            )
            sizes[f"the {fault} at {point['name']}"] = Size(size, MARKED_SIZE)
            # A rotor's fault spreads along its train as it grows, but each rolling bearing fails by itself.
            place = " ".join(filter(None, (point["casing"], point["location"])))
            placed = place and event["condition"] in ANY_BEARING_FAULT
            names[f"{fault} at the {place}" if placed else fault] = None
    return list(names), sizes


def _fault_condition(machine: Any, conclusion: Conclusion, body: Health | None) -> Condition:
    advice = recommended_action(conclusion)
    return Condition(
        key=Key("machine", machine.id, FAULT),
        title=f"{machine.name}: {conclusion['summary']}",
        grade=conclusion["grade"],
        fault=conclusion["fault"],
        onset_at=conclusion["onset_at"],
        last_seen_at=conclusion["last_seen_at"],
        recovering=conclusion["recovering"],
        detail={
            "diagnosis": conclusion,
            "also": conclusion["also"],
            "trend": body and body["trend"],
            "advice": advice,
        },
        machine_id=machine.id,
        edge_id=machine.edge_id,
        site_id=machine.site_id,
    )


def present_faults(machine: Any, conclusion: Conclusion, present: Sequence[Event]) -> Condition:
    condition = _fault_condition(machine, conclusion, machine.body)
    condition.names, condition.sizes = _parts(machine.layout, present)
    condition.peak = at_their_worst(machine, present)
    return condition
