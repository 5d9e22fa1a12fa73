"""A point's verdict over time: Eq. 19's running mode, joined with what a single record cannot show."""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from rotorwatch.monitor.conclusion import ranked
from rotorwatch.monitor.history.deep_surge import SurgeWatch
from rotorwatch.monitor.history.speed_changes import RampWatch, WhipWatch
from rotorwatch.monitor.measure.quality import NE107
from rotorwatch.plant.schema import Machine, Plant, Point
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import Fault, Reading, State

FROZEN_REPEATS = 2
"""One repeat may be a source sending again after a reconnect."""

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
        self._records = 0
        self._axial = point.acts_as == "axial"
        self._running: State = "healthy"
        """Of the last reading with no fault."""
        self._ramp, self._whip = RampWatch(), WhipWatch()
        self._surge = (
            None if FAULTS["surge"].ruled_out(machine, point) else SurgeWatch(machine, point, self._time_s)
        )

    def update(self, reading: Reading) -> Reading:
        if reading.state in ("stopped", "bad_signal"):
            return reading
        if reading.fingerprint != self._fingerprint or self._axial:
            self._fingerprint, self._repeats = reading.fingerprint, 0
        elif reading.fingerprint is not None:
            self._repeats += 1
            if self._repeats >= FROZEN_REPEATS:
                return replace(reading, state="bad_signal", faults=(), reason="frozen", ne107=NE107["frozen"])
        self._records += 1
        surge = None
        if self._surge:
            self._surge.see(reading)
            surge = self._surge.fault
        reading = self._ramp.refined(reading)

        faults = self._whip.refined(reading) if reading.faults else ()
        votes = self._votes
        if len(votes) == votes.maxlen and votes[0]:
            self._faulty -= 1
        votes.append(faults)
        if not faults:
            self._running = reading.state
            return self._smoothed(reading, surge) if self._faulty or surge else reading
        self._faulty += 1
        verdict = [(fault.type, fault.grade) for fault in faults]
        unbroken = len(votes) > 1 and votes[-2] and verdict == self._verdict
        self._verdict, self._streak = verdict, self._streak + 1 if unbroken else 1
        if faults is reading.faults and self._streak >= len(votes) and not surge:
            return reading  # the window is all one verdict
        return self._smoothed(reading, surge)

    def _smoothed(self, reading: Reading, surge: Fault | None) -> Reading:
        votes = self._votes
        faults: Sequence[Fault] = ()
        if 2 * self._faulty > len(votes) or (2 * self._faulty == len(votes) and votes[-1]):
            faults = _commonest([vote for vote in votes if vote])
            if reading.state == "transient":
                faults = [fault for fault in faults if FAULTS[fault.type].in_transients]
        if surge:  # past the running mode, which would erase it
            faults = [*(fault for fault in faults if fault.type != "surge"), surge]
        if faults:
            ordered = ranked(faults, 0)
            return reading if ordered == reading.faults else replace(reading, state="fault", faults=ordered)
        return replace(reading, state=self._running, faults=()) if reading.faults else reading

    def _time_s(self, reading: Reading) -> float:
        """Records with no time are taken to follow each other without a gap."""
        if reading.measured_at:
            return reading.measured_at.timestamp()
        return 60 * REVOLUTIONS * self._records / (reading.rpm or 3000.0)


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
