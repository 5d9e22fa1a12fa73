"""Everything that needs a point's history: Eq. 19's running mode, and what a single record cannot show."""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from math import inf, log
from typing import TypeVar

from rotorwatch.monitor import deep_surge, operating_state
from rotorwatch.monitor.channel import can_surge
from rotorwatch.monitor.deep_surge import Swings
from rotorwatch.monitor.grading import LEAST_GRADE, ranked
from rotorwatch.monitor.quality import NE107
from rotorwatch.monitor.reading import Fault, FaultType, Reading
from rotorwatch.monitor.rotor.naming import INSTABILITIES
from rotorwatch.plant.schema import Machine, Plant, Point
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.units import conversion, quantity

FROZEN_REPEATS = 2
"""One repeat may be a source sending again after a reconnect."""
SPEED_STEP = 0.015
"""More than the error of a speed found without a keyphasor."""
SPEED_JUMP = 0.15
"""Between two records, however far apart: the machine has only just got here."""
WHIP_SPEED_CHANGE = 0.04
WHIP_HZ_WITHIN = 0.015
"""Whirl follows the speed. A line that stays this close while the speed changes by more is whip."""
_KEPT_IN_TRANSIENTS = (*INSTABILITIES, "axial_shift")

Value = TypeVar("Value", bound=Hashable)


def mode(values: Sequence[Value]) -> Value:
    """The commonest value; of equally common ones, the latest."""
    return max(reversed(values), key=values.count)


def running_mode(values: Sequence[Value], window: int) -> list[Value]:
    """Eq. 19: each value becomes the mode of the last `window`."""
    return [mode(values[max(end - window, 0) : end]) for end in range(1, len(values) + 1)]


class Smoother:
    """Gives one reading for each that it takes. A stopped machine or a bad signal passes at once."""

    def __init__(self, plant: Plant, window: int = 9) -> None:
        self._histories = {
            machine.name: {point.name: _History(machine, point, window) for point in machine.points}
            for machine in plant.machines
        }

    def update(self, readings: Iterable[Reading]) -> list[Reading]:
        histories = self._histories
        return [histories[reading.machine][reading.point].update(reading) for reading in readings]


class _History:
    def __init__(self, machine: Machine, point: Point, window: int) -> None:
        self._votes: deque[tuple[Fault, ...]] = deque(maxlen=window)
        self._faulty = self._streak = 0
        self._verdict: list[tuple[FaultType, int]] = []
        self._fingerprint: float | None = None
        self._repeats = 0
        self._revolutions = 0
        self._axial = point.acts_as == "axial"
        self._speed: tuple[float, float] = (0.0, 0.0)
        self._transient_until_s = -inf
        self._instability: tuple[float, float] | None = None
        self._whipping = False
        self._surge: Fault | None = None
        self._surge_until_s = -inf
        casing = machine.casing_of(point)
        self._surely_surges = bool(casing and casing.type in ("compressor", "fan"))
        self._position = self._gap = self._level = None
        if can_surge(machine, point) and quantity(point.unit) == "displacement":
            swing_um = deep_surge.AXIAL_SWING_UM if self._axial else deep_surge.RADIAL_SWING_UM
            self._per_volt = conversion("um", point.unit) / deep_surge.GAP_V_PER_UM
            self._position = Swings(swing_um * conversion("um", point.unit))
            self._gap = Swings(swing_um * deep_surge.GAP_V_PER_UM)
        self._bursts = Swings(deep_surge.BURST_SHARE) if can_surge(machine, point) else None
        self._bursting = False
        if self._surely_surges and not self._axial:
            self._level = Swings(log(deep_surge.BURST_RATIO))

    def update(self, reading: Reading) -> Reading:
        state, rpm = reading.state, reading.rpm
        if state == "stopped" or state == "bad_signal":
            return reading
        if reading.fingerprint != self._fingerprint or self._axial:
            self._fingerprint, self._repeats = reading.fingerprint, 0
        elif reading.fingerprint is not None:
            self._repeats += 1
            if self._repeats >= FROZEN_REPEATS:
                return replace(reading, state="bad_signal", faults=(), reason="frozen", ne107=NE107["frozen"])
        self._revolutions += REVOLUTIONS
        if self._position or self._level:
            self._watch_for_surge(reading)
        if reading.faults or self._bursting:
            self._watch_for_bursts(reading)
        if rpm and abs(rpm - self._speed[0]) > SPEED_STEP * rpm:
            self._note_speed(reading, rpm)
        if self._transient_until_s > -inf:
            reading = self._while_ramping(reading)

        faults = self._whip_refined(reading) if reading.faults else ()
        votes = self._votes
        if len(votes) == votes.maxlen and votes[0]:
            self._faulty -= 1
        votes.append(faults)
        if not faults and not self._faulty and not self._surge:
            return reading
        self._faulty += bool(faults)
        verdict = [(fault.type, fault.grade) for fault in faults]
        unbroken = len(votes) > 1 and votes[-2] and verdict == self._verdict
        self._verdict, self._streak = verdict, self._streak + 1 if unbroken else 1
        if faults is reading.faults and self._streak >= len(votes) and not self._surge:
            return reading  # the window is all one verdict
        return self._smoothed(reading)

    def _smoothed(self, reading: Reading) -> Reading:
        votes = self._votes
        faults: Sequence[Fault] = ()
        if 2 * self._faulty > len(votes) or (2 * self._faulty == len(votes) and votes[-1]):
            faults = _commonest([vote for vote in votes if vote])
            if reading.state == "transient":
                faults = [fault for fault in faults if fault.type in _KEPT_IN_TRANSIENTS]
        if self._surge and self._time_s(reading) > self._surge_until_s:
            self._surge = None
        if self._surge:  # past the running mode, which would erase it
            faults = [*(fault for fault in faults if fault.type != "surge"), self._surge]
        if faults:
            ordered = ranked(faults, 0)
            return reading if ordered == reading.faults else replace(reading, state="fault", faults=ordered)
        return replace(reading, state="healthy", faults=()) if reading.faults else reading

    def _time_s(self, reading: Reading) -> float:
        """Records with no time are taken to follow each other without a gap."""
        if reading.measured_at:
            return reading.measured_at.timestamp()
        return 60 * self._revolutions / (reading.rpm or 3000.0)

    def _note_speed(self, reading: Reading, rpm: float) -> None:
        now_s = self._time_s(reading)
        (before, before_s), self._speed = self._speed, (rpm, now_s)
        if before and reading.measured_at:
            change, took_s = abs(rpm - before) / rpm, now_s - before_s
            if change > operating_state.RAMP_PER_S * took_s > 0:
                self._transient_until_s = now_s + min(1.5 * took_s, 5.0)
            elif change > SPEED_JUMP:
                self._transient_until_s = now_s

    def _while_ramping(self, reading: Reading) -> Reading:
        if not 0 <= self._transient_until_s - self._time_s(reading) <= 5.0:
            self._transient_until_s = -inf
            return reading
        faults = tuple(fault for fault in reading.faults if fault.type in _KEPT_IN_TRANSIENTS)
        return replace(reading, state="fault" if faults else "transient", faults=faults)

    def _watch_for_surge(self, reading: Reading) -> None:
        if (
            self._position
            and reading.position is not None
            and (swing := self._position.moved(reading.position))
        ):
            self._swung(self._position, reading, swing, "position")
        if self._gap and reading.gap_v is not None and (swing := self._gap.moved(reading.gap_v)):
            self._swung(self._gap, reading, swing * self._per_volt, "gap")
        level = reading.overall.value if reading.overall else 0.0
        if self._level and level > 0 and self._level.moved(log(level)):
            self._swung(self._level, reading, level, "level")

    def _watch_for_bursts(self, reading: Reading) -> None:
        lines = [fault.evidence[0].amplitude for fault in reading.faults if fault.type == "surge"]
        if self._bursts and reading.one_x and (lines or self._bursting):
            if not self._bursting:
                self._bursts.moved(0.0)
            self._bursting = bool(lines)
            if share := self._bursts.moved(sum(lines) / (reading.one_x.amplitude or inf)):
                self._swung(self._bursts, reading, share * reading.one_x.amplitude, "lowest line")

    def _swung(self, swings: Swings, reading: Reading, size: float, what: str) -> None:
        now_s = self._time_s(reading)
        hz = swings.cycling_hz(now_s)
        # With neither times nor a machine type, swings are as likely to be unrelated records.
        if hz and (reading.measured_at or self._surely_surges):
            self._surge = deep_surge.surge_fault(hz, reading.rpm, size, what)
            self._surge_until_s = now_s + deep_surge.HOLD_S

    def _whip_refined(self, reading: Reading) -> tuple[Fault, ...]:
        """Whirl whose frequency has stopped following the speed is whip, at whatever order it has sunk to."""
        for fault in reading.faults:
            line = fault.evidence[0] if fault.evidence else None
            if not (line and reading.rpm and line.spectrum == "direct" and 0.1 < line.order < 0.5):
                continue
            if self._instability and abs(line.hz / self._instability[1] - 1) < WHIP_HZ_WITHIN:
                self._whipping |= abs(reading.rpm / self._instability[0] - 1) > WHIP_SPEED_CHANGE
            elif fault.type == "oil_whirl":
                self._instability, self._whipping = (reading.rpm, line.hz), False
            else:
                continue
            if self._whipping and fault.type != "oil_whip":
                note = "Its frequency stayed put while the speed changed."
                whip = replace(
                    fault, type="oil_whip", grade=max(fault.grade, LEAST_GRADE["oil_whip"]), note=note
                )
                return tuple(whip if other is fault else other for other in reading.faults)
        return reading.faults


def _commonest(votes: Sequence[tuple[Fault, ...]]) -> list[Fault]:
    """Faults in at least half of the votes, or else the commonest: each as last seen, at its modal grade."""
    by_type: dict[str, list[Fault]] = {}
    for vote in reversed(votes):
        for fault in vote:
            by_type.setdefault(fault.type, []).append(fault)
    common = [found for found in by_type.values() if 2 * len(found) >= len(votes)] or [
        max(by_type.values(), key=len)
    ]
    graded = [(found[0], mode([fault.grade for fault in reversed(found)])) for found in common]
    return [fault if fault.grade == grade else replace(fault, grade=grade) for fault, grade in graded]
