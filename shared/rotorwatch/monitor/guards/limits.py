"""A point's limits, and the grade that a level earns against them."""

from math import inf
from typing import Literal

from rotorwatch.plant.schema import Limits, Machine, Point
from rotorwatch.signals.units import conversion, quantity

SIGNIFICANT_CHANGE = 0.25
"""Of the alert limit, after ISO 20816."""


class LevelLimits:
    """A point's alert and danger levels in its unit: the rack's setpoints, or else zone boundaries B/C and
    C/D after ISO 20816-3. Both are infinite for an accelerometer with no setpoints."""

    def __init__(self, machine: Machine, point: Point) -> None:
        self.source: Literal["rack", "iso"] | None = "iso"
        self._rpm_power = 0.0
        if point.limits:
            self.source, alert, danger, unit = "rack", point.limits.alert, point.limits.danger, point.unit
        elif point.acts_as == "radial" and quantity(point.unit) == "displacement":
            self._rpm_power, alert, danger, unit = -0.5, 9000.0, 13200.0, "um"
        elif point.acts_as == "casing" and quantity(point.unit) == "velocity":
            casing = machine.casing_of(point)
            # With no power given, the large machine's zones: a fallback should err toward silence.
            medium = bool(casing and casing.power_kw and casing.power_kw <= 300)
            rigid = bool(casing and casing.foundation == "rigid")
            (alert, danger), unit = ((7.1, 11.0), (4.5, 7.1), (2.8, 4.5))[medium + rigid], "mm/s"
        else:
            self.source, alert, danger, unit = None, inf, inf, point.unit
        self._alert, self._danger = (
            alert * conversion(unit, point.unit),
            danger * conversion(unit, point.unit),
        )

    def alert(self, rpm: float) -> float:
        alert: float = self._alert * rpm**self._rpm_power
        return alert

    def at(self, rpm: float | None) -> Limits | None:
        if self.source is None or (self._rpm_power and not rpm):
            return None
        factor = (rpm or 1.0) ** self._rpm_power
        return Limits(alert=self._alert * factor, danger=self._danger * factor)

    def breached(self, level: float, usual: float | None, rpm: float) -> bool:
        """A setpoint is the site's word, but a machine may always have run above an ISO zone."""
        alert = self.alert(rpm)
        return level >= alert and (
            self.source == "rack" or usual is None or level > usual + SIGNIFICANT_CHANGE * alert
        )

    def grade(self, level: float, usual: float | None, rpm: float) -> int:
        """The least grade that a level gives the faults behind it: 0 if it says nothing."""
        alert = self.alert(rpm)
        if level >= alert:
            return 4 if level >= self._danger * rpm**self._rpm_power else 3
        return 2 if usual is not None and level - usual > SIGNIFICANT_CHANGE * alert else 0
