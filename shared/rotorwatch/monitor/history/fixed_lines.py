"""A line that stays at the mains, or at one frequency as the speed changes, is not the rotor's."""

from collections import deque
from dataclasses import replace
from math import remainder
from statistics import fmean

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.rotor.naming import as_foreign
from rotorwatch.verdicts.reading import Evidence, Fault
from rotorwatch.verdicts.wording import sentences

_OF_ONE_LINE = ("surge", "oil_whirl", "rub", "looseness", "unknown")


class FixedLineWatch:
    """Nearness to the mains is no evidence, since whirl often lies there. Forward precession overrules."""

    def __init__(self, mains_hz: int | None, critical_rpm: float | None) -> None:
        self._mains_hz = (mains_hz,) if mains_hz else (50, 60)
        self._lowest_hz = min(self._mains_hz) - tuning.NEAR_MAINS_HZ
        self._highest_hz = max(self._mains_hz) + tuning.NEAR_MAINS_HZ
        self._critical_hz = critical_rpm and critical_rpm / 60
        self._seen_hz: deque[float] = deque(maxlen=tuning.MAINS_RECORDS)
        self._hz = self._rpm = 0.0
        self._fixed = False

    def refined(self, faults: tuple[Fault, ...], rpm: float) -> tuple[Fault, ...]:
        for fault in faults:
            if (
                fault.type in _OF_ONE_LINE
                and len(fault.evidence) == 1
                and self._may_be_foreign(fault.evidence[0])
            ):
                judged = self._judged(fault, fault.evidence[0].hz, rpm)
                if judged is fault:
                    break
                twin = judged.foreign and any(f.type == "unknown" and f is not fault for f in faults)
                return tuple(judged if f is fault else f for f in faults if not (twin and f is fault))
        return faults

    def _judged(self, fault: Fault, hz: float, rpm: float) -> Fault:
        if abs(hz - self._hz) > tuning.WHIP_HZ_WITHIN * self._hz:
            self._hz, self._rpm, self._fixed = hz, rpm, False
            self._seen_hz.clear()
        self._seen_hz.append(hz)
        for mains_hz in self._mains_hz:
            if abs(hz - mains_hz) < tuning.NEAR_MAINS_HZ:
                enough = len(self._seen_hz) >= tuning.FEWEST_MAINS_RECORDS
                if enough and abs(fmean(self._seen_hz) - mains_hz) < tuning.MAINS_WITHIN_HZ:
                    return as_foreign(fault, f"The line stays at {mains_hz} Hz: it is pickup from the mains.")
                rival = f"Mains pickup would lie here too, but stay within 0.1 Hz of {mains_hz}."
                return fault if fault.foreign else replace(fault, note=sentences(fault.note, rival))
        if self._critical_hz and abs(hz / self._critical_hz - 1) > tuning.AWAY_FROM_CRITICAL:
            self._fixed |= abs(rpm / self._rpm - 1) > tuning.WHIP_SPEED_CHANGE
        if self._fixed:
            why = f"The line kept to {hz:.1f} Hz as the speed changed, far from the critical: a neighbour's."
            return as_foreign(fault, why)
        return fault

    def _may_be_foreign(self, line: Evidence) -> bool:
        """It has no direction, is not locked to the shaft, and lies where its staying put would tell."""
        if line.precession or not (self._critical_hz or self._lowest_hz < line.hz < self._highest_hz):
            return False
        halves, thirds, within = 2 * line.order, 3 * line.order, tuning.LOCKED_WITHIN
        return (
            line.spectrum == "direct"
            and abs(remainder(halves, 1)) > 2 * within
            and abs(remainder(thirds, 1)) > 3 * within
        )
