"""What shows as the speed changes from record to record: a ramp, and whirl turning into whip."""

from dataclasses import replace
from math import inf

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.measure.tuning import RAMP_PER_S, TURNING_RPM
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch.verdicts.reading import Fault, Reading


class RampWatch:
    """Finds the run-ups and coast-downs of timed records whose source gives no acceleration."""

    def __init__(self) -> None:
        self._rpm = self._last_rpm = 0.0
        self._stepped_s = self._last_s = self._changing_until_s = self._passing_until_s = -inf
        self._rising = self._starting = False

    def passing(self, time_s: float) -> bool:
        """Whether this is a real start or stop, which has more room under the limits."""
        return 0 <= self._passing_until_s - time_s <= tuning.NEXT_SLOW_STEP_S

    def changing(self, reading: Reading, time_s: float) -> bool:
        """Take in a record, and say whether the speed is changing too fast for a baseline to hold."""
        if reading.operating == "stopped":
            self._rpm = self._last_rpm = TURNING_RPM
            self._stepped_s, self._last_s, self._rising = time_s, time_s, True
        elif rpm := reading.rpm:
            if abs(rpm - self._rpm) > tuning.SPEED_STEP * rpm:
                if self._rpm:
                    self._step(reading, rpm, time_s)
                self._rpm, self._stepped_s = rpm, time_s
            self._last_rpm, self._last_s = rpm, time_s
        return time_s <= self._changing_until_s <= time_s + tuning.NEXT_STEP_S

    def _step(self, reading: Reading, rpm: float, time_s: float) -> None:
        change, since_s, rising = abs(rpm - self._rpm) / rpm, time_s - self._stepped_s, rpm > self._rpm
        fast = change > RAMP_PER_S * since_s > 0
        if fast or change > tuning.SPEED_JUMP:
            self._changing_until_s = time_s + fast * min(1.5 * since_s, tuning.NEXT_STEP_S)
        at_once = abs(rpm - self._last_rpm) > tuning.SPEED_STEP * rpm
        took_s = time_s - self._last_s if at_once and since_s > tuning.NEXT_STEP_S else since_s
        # A speed that hunts keeps turning back. A start or stop goes on the way that it began.
        onward = 0 < took_s <= tuning.PASSAGE_S and (
            rising == self._rising or since_s > tuning.NEXT_SLOW_STEP_S
        )
        below = reading.operating == "transient"
        self._starting = onward and rising and (below or (self._starting and reading.basis != "baseline"))
        self._rising, self._passing_until_s = rising, -inf
        if onward and (below or self._starting or change > RAMP_PER_S * took_s):
            longest_s = tuning.NEXT_STEP_S if at_once else tuning.NEXT_SLOW_STEP_S
            self._passing_until_s = time_s + min(1.5 * took_s, longest_s)


class WhipWatch:
    """Whirl whose frequency has stopped following the speed is whip, at whatever order it has sunk to."""

    def __init__(self) -> None:
        self._rpm = self._hz = 0.0
        self._whipping = False

    def refined(self, faults: tuple[Fault, ...], rpm: float | None) -> tuple[Fault, ...]:
        for fault in faults:
            line = fault.evidence[0] if fault.evidence else None
            if fault.foreign or not (line and rpm and line.spectrum == "direct" and 0.1 < line.order < 0.5):
                continue
            if abs(line.hz - self._hz) < tuning.WHIP_HZ_WITHIN * self._hz:
                self._whipping |= abs(rpm / self._rpm - 1) > tuning.WHIP_SPEED_CHANGE
            elif fault.type == "oil_whirl":
                self._rpm, self._hz, self._whipping = rpm, line.hz, False
            else:
                continue
            if self._whipping and fault.type != "oil_whip":
                note = "Its frequency stayed put while the speed changed."
                grade = max(fault.grade, FAULTS["oil_whip"].least_grade)
                whip = replace(Fault.by_rule("oil_whip", grade, line, note), evidence=fault.evidence)
                return tuple(whip if other is fault else other for other in faults)
        return faults
