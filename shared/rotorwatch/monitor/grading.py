"""How serious a fault is, and which comes first. The classifier's confidence never sets a grade."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from rotorwatch.monitor.reading import BEARING_FAULTS, Fault, FaultType
from rotorwatch.plant.schema import Limits, Machine, Point
from rotorwatch.signals.units import conversion, quantity

PLAN_RATIO = 0.5
"""The paper's smallest fault. A ratio never grades above 2: 3 um of whirl on a quiet shaft is not severe."""
SIGNIFICANT_CHANGE = 0.25
"""Of the alert limit, after ISO 20816."""
LEAST_GRADE: dict[FaultType, int] = {"oil_whip": 3}
# Among equal grades: a cause before what may only be its symptom, and a name before no name.
_RANK: dict[FaultType, int] = {
    "outer_race": 0,
    "inner_race": 0,
    "rolling_element": 0,
    "imbalance": 2,
    "unknown": 3,
}


def severity(line_amplitude: float, one_x_amplitude: float) -> int:
    """Algorithm 2: the grade from a fault's line over the 1X line."""
    return 1 if line_amplitude < PLAN_RATIO * one_x_amplitude else 2


def limits_of(
    machine: Machine, point: Point, rpm: float | None
) -> tuple[Limits | None, Literal["rack", "iso"] | None]:
    """The rack's setpoints, or else zone boundaries B/C and C/D after ISO 20816-3, in the point's unit."""
    if point.limits:
        return point.limits, "rack"
    if point.acts_as == "radial" and quantity(point.unit) == "displacement" and rpm:
        factor = conversion("um", point.unit) / rpm**0.5
        return Limits(alert=9000 * factor, danger=13200 * factor), "iso"
    if point.acts_as == "casing" and quantity(point.unit) == "velocity":
        casing = machine.casing_of(point)
        # With no power given, the large machine's zones: a fallback should err toward silence.
        medium = bool(casing and casing.power_kw and casing.power_kw <= 300)
        rigid = bool(casing and casing.foundation == "rigid")
        alert, danger = ((7.1, 11.0), (4.5, 7.1), (2.8, 4.5))[medium + rigid]
        factor = conversion("mm/s", point.unit)
        return Limits(alert=alert * factor, danger=danger * factor), "iso"
    return None, None


def level_grade(level: float, limits: Limits | None, baseline: float | None) -> int:
    """The least grade that a point's level gives its faults: 0 if it says nothing."""
    if limits is None:
        return 0
    if level >= limits.alert:
        return 4 if level >= limits.danger else 3
    return 2 if baseline is not None and level - baseline > SIGNIFICANT_CHANGE * limits.alert else 0


def ranked(faults: Sequence[Fault], by_level: int) -> tuple[Fault, ...]:
    """The faults, most important first, with `by_level` raising those that account for the level."""
    if by_level:
        sizes = [max((line.amplitude for line in fault.evidence), default=0.0) for fault in faults]
        faults = [
            replace(fault, grade=max(fault.grade, by_level))
            if size >= 0.5 * max(sizes) or fault.type in BEARING_FAULTS
            else fault
            for fault, size in zip(faults, sizes, strict=True)
        ]
    if len(faults) == 1:
        return (faults[0],)
    return tuple(
        sorted(faults, key=lambda fault: (-fault.grade, _RANK.get(fault.type, 1), -fault.confidence))
    )
