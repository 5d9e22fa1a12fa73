"""A casing's 2X that has doubled and stays so. One record scatters too much to show that."""

from collections import deque
from math import inf
from statistics import median

from rotorwatch.monitor.history import tuning
from rotorwatch.plant.rates import Rates
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.units import quantity
from rotorwatch.signals.velocity import TO_VELOCITY
from rotorwatch.verdicts.reading import Evidence, Fault, Reading
from rotorwatch.verdicts.usual import ONE_X, TWO_X


class TwoXWatch:
    def __init__(self, point: Point) -> None:
        self._sensitivity, self._to_velocity = point.sensitivity, 2.0 ** TO_VELOCITY[quantity(point.unit)]
        self._growths: deque[float] = deque(maxlen=tuning.TWO_X_RECORDS)
        self._seen_s, self._standing = -inf, False

    @classmethod
    def of(cls, machine: Machine, point: Point) -> "TwoXWatch | None":
        """Only for a casing sensor, whose 2X is not its own two blades'."""
        return cls(point) if point.acts_as == "casing" and 2 not in Rates.at(machine, point).orders else None

    def refined(self, faults: tuple[Fault, ...], reading: Reading, time_s: float) -> tuple[Fault, ...]:
        """Another fault may account for the 2X, so a record that has one is not counted."""
        usual = reading.usual
        if faults or not (usual and len(reading.harmonics) and reading.rpm):
            return faults
        one_x, two_x = (usual.gain * float(reading.harmonics[at]) for at in (ONE_X, TWO_X))
        was = abs(usual.values[TWO_X])
        if abs(time_s - self._seen_s) >= tuning.TWO_X_APART_S or not reading.measured_at:
            # Load raises every harmonic.
            loaded = max(one_x / (abs(usual.values[ONE_X]) or inf), 1.0) ** 0.5
            material = (two_x - was) * self._to_velocity > tuning.TWO_X_SHARE * abs(usual.values[ONE_X])
            self._growths.append(two_x / ((was or inf) * loaded) if material else 1.0)
            self._seen_s = time_s
            tuned = tuning.TWO_X_CLEARED if self._standing else tuning.TWO_X_GROWTH
            least = max(tuned - 1, usual.spreads[TWO_X] / (was or inf))
            self._standing = (
                len(self._growths) == tuning.TWO_X_RECORDS
                and median(self._growths) > 1 + least / self._sensitivity
            )
        if not self._standing:
            return faults
        growth = median(self._growths)
        evidence = Evidence("direct", 2.0, reading.rpm / 30, growth * was, was)
        return (
            Fault.by_rule("misalignment", 1, evidence, f"2X has stayed at {growth:.1f} times its baseline."),
        )
