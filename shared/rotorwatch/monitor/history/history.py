"""A point's verdict over time. Persistence is decided here, once: the cloud only ends events."""

from collections.abc import Iterable
from dataclasses import replace
from math import inf

from rotorwatch.monitor.conclusion import with_breach
from rotorwatch.monitor.history.deep_surge import SurgeWatch
from rotorwatch.monitor.history.fixed_lines import FixedLineWatch
from rotorwatch.monitor.history.hold import Hold
from rotorwatch.monitor.history.long_view import LongView
from rotorwatch.monitor.history.memory import Memories
from rotorwatch.monitor.history.speed_changes import RampWatch, WhipWatch
from rotorwatch.monitor.history.tuning import FROZEN_REPEATS
from rotorwatch.monitor.history.votes import Votes
from rotorwatch.monitor.measure.quality import NE107
from rotorwatch.plant.schema import Machine, Plant, Point
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch.verdicts.reading import Fault, Reading, State
from rotorwatch.verdicts.wording import sentences


class History:
    """Each step gives one reading for each that it takes."""

    def __init__(
        self, plant: Plant, window: int = 9, hold_s: float = 0.0, memories: Memories | None = None
    ) -> None:
        """It adds what takes days to learn to `memories`, for the caller to keep."""
        kept = {} if memories is None else memories
        self._points = {
            (machine.name, point.name): _PointHistory(machine, point, window, plant.mains_hz, kept)
            for machine in plant.machines
            for point in machine.points
        }
        self._holds = {key: Hold(hold_s) for key in self._points}

    def update(self, readings: Iterable[Reading]) -> list[Reading]:
        """Names go by the last `window` records.
        A level over its limit, a stop and a bad signal pass at once."""
        verdicts, when, time_s = [], None, None
        for reading in readings:
            if reading.measured_at is not when:  # a capture's readings share theirs
                when = reading.measured_at
                time_s = when.timestamp() if when else None
            verdicts.append(self._points[reading.machine, reading.point].update(reading, time_s))
        return verdicts

    def hold(self, verdicts: Iterable[Reading], time_s: float) -> list[Reading]:
        """From `update`'s verdicts on one capture, those to report: a better one must last for `hold_s`."""
        return [self._holds[verdict.machine, verdict.point].update(verdict, time_s) for verdict in verdicts]


class _PointHistory:
    def __init__(
        self, machine: Machine, point: Point, window: int, mains_hz: int | None, memories: Memories
    ) -> None:
        self._votes, self._ramp, self._whip = (Votes(window), RampWatch(), WhipWatch())
        self._surge = None if FAULTS["surge"].ruled_out(machine, point) else SurgeWatch(machine, point)
        self._fixed_lines = FixedLineWatch(mains_hz, machine.shaft_of(point).first_critical_rpm)
        self._long = LongView(machine, point, memories)
        self._previous: Reading | None = None
        """The last in steady running."""
        self._may_freeze = point.acts_as != "axial"
        self._fingerprint: float | None = None
        self._repeats, self._untimed_s = 0, 0.0

    def update(self, reading: Reading, time_s: float | None) -> Reading:
        if time_s is None:  # such records are taken to follow each other without a gap
            time_s = self._untimed_s = self._untimed_s + 60 * REVOLUTIONS / (reading.rpm or 3000.0)
        elif reading.operating == "stopped":
            self._ramp.stopped(time_s)
        elif reading.rpm:
            self._ramp.see(reading, reading.rpm, time_s)
        if reading.fingerprint is not None and self._may_freeze:
            self._repeats = self._repeats + 1 if reading.fingerprint == self._fingerprint else 0
            self._fingerprint = reading.fingerprint
            if self._repeats >= FROZEN_REPEATS:
                frozen = replace(reading, reason="frozen", ne107=NE107["frozen"])
                return _with(frozen, reading.faults if reading.breach else (), "bad_signal")
        operating, breach, own = reading.operating, reading.breach, reading.faults
        # A record that has a breach and no fault has shown the monitor its own ramp.
        passing = breach is not None and (not own or self._ramp.passing(time_s))
        if operating == "stopped":
            self._votes.clear()
            self._long.stopped()
        elif (
            operating == "transient"
            and self._previous
            and 2 * (reading.rpm or inf) < (self._previous.rpm or 0)
        ):
            self._long.stopped()
        if operating in ("stopped", "bad_signal"):
            return _with(reading, with_breach((), breach, passing=passing), operating)
        if passing or self._ramp.changing(time_s):
            operating = "transient"
        if own:
            steady = operating == "healthy"
            named = tuple(
                [f for f in own if f.found_by != "limit" and (steady or FAULTS[f.type].in_transients)]
            )
            own = self._whip.refined(self._fixed_lines.refined(named, reading.rpm or inf), reading.rpm)
        if operating == "healthy":
            long = self._long
            if own or not 0 < time_s - long.sampled_s < long.rests_s:
                own, unjudged = long.refined(own, reading, self._previous, time_s)
                if unjudged:
                    note = sentences(reading.note, "This load has yet to be learned.")
                    reading = replace(reading, not_assessed=(*reading.not_assessed, *unjudged), note=note)
            self._previous = reading
        faults = self._votes.cast(own, time_s)
        if faults and operating != "healthy":
            faults = [fault for fault in faults if FAULTS[fault.type].in_transients]
        if (
            breach
            and not (passing and breach.may_pass)
            and own
            and all(f.type != own[0].type for f in faults)
        ):
            faults = own  # the votes are of something else, which is not what passed the limit
        if self._surge:
            self._surge.see(reading, time_s)
            if surge := self._surge.fault:  # past the votes, which would erase it
                faults = [*(fault for fault in faults if fault.type != "surge"), surge]
        return _with(
            reading, with_breach(faults, breach, passing=passing) if faults or breach else (), operating
        )


def _with(reading: Reading, faults: tuple[Fault, ...], operating: State) -> Reading:
    if operating == reading.operating and faults == reading.faults:
        return reading
    return replace(reading, state="fault" if faults else operating, faults=faults, operating=operating)
