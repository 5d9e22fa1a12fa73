"""What shows as the speed changes from record to record: a ramp, and whirl turning into whip."""

from dataclasses import replace

from rotorwatch.monitor.measure.tuning import RAMP_PER_S
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch.verdicts.reading import Fault, Reading

SPEED_STEP = 0.015
"""More than the error of a speed found without a keyphasor."""
SPEED_JUMP = 0.15
"""Between two records, however far apart: the machine has only just got here."""
LONGEST_HOLD_S = 5.0
"""A ramp that goes on takes its next step within this time."""
WHIP_SPEED_CHANGE = 0.04
WHIP_HZ_WITHIN = 0.015
"""Whirl follows the speed. A line that stays this close while the speed changes by more is whip."""


class RampWatch:
    """Finds the run-ups and coast-downs of timed records whose source gives no acceleration."""

    def __init__(self) -> None:
        self._rpm = self._at_s = 0.0
        self._until_s: float | None = None

    def refined(self, reading: Reading) -> Reading:
        rpm = reading.rpm
        if not (rpm and reading.measured_at):
            return reading
        if abs(rpm - self._rpm) > SPEED_STEP * rpm:
            now_s = reading.measured_at.timestamp()
            change, took_s = abs(rpm - self._rpm) / rpm, now_s - self._at_s
            if self._rpm and change > RAMP_PER_S * took_s > 0:
                self._until_s = now_s + min(1.5 * took_s, LONGEST_HOLD_S)
            elif self._rpm and change > SPEED_JUMP:
                self._until_s = now_s
            self._rpm, self._at_s = rpm, now_s
        if self._until_s is None:
            return reading
        if not 0 <= self._until_s - reading.measured_at.timestamp() <= LONGEST_HOLD_S:
            self._until_s = None
            return reading
        faults = tuple(fault for fault in reading.faults if FAULTS[fault.type].in_transients)
        return replace(reading, state="fault" if faults else "transient", faults=faults)


class WhipWatch:
    """Whirl whose frequency has stopped following the speed is whip, at whatever order it has sunk to."""

    def __init__(self) -> None:
        self._rpm = self._hz = 0.0
        self._whipping = False

    def refined(self, reading: Reading) -> tuple[Fault, ...]:
        for fault in reading.faults:
            line = fault.evidence[0] if fault.evidence else None
            if not (line and reading.rpm and line.spectrum == "direct" and 0.1 < line.order < 0.5):
                continue
            if abs(line.hz - self._hz) < WHIP_HZ_WITHIN * self._hz:
                self._whipping |= abs(reading.rpm / self._rpm - 1) > WHIP_SPEED_CHANGE
            elif fault.type == "oil_whirl":
                self._rpm, self._hz, self._whipping = reading.rpm, line.hz, False
            else:
                continue
            if self._whipping and fault.type != "oil_whip":
                note = "Its frequency stayed put while the speed changed."
                whip = replace(
                    fault, type="oil_whip", grade=max(fault.grade, FAULTS["oil_whip"].least_grade), note=note
                )
                return tuple(whip if other is fault else other for other in reading.faults)
        return reading.faults
