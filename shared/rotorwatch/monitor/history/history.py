"""A point's verdict over time. Persistence is decided here, once: the cloud only ends events."""

from collections.abc import Iterable
from dataclasses import replace
from math import inf

from rotorwatch.monitor.conclusion import with_breach
from rotorwatch.monitor.history.casing_two_x import TwoXWatch
from rotorwatch.monitor.history.deep_surge import SurgeWatch
from rotorwatch.monitor.history.fixed_lines import FixedLineWatch
from rotorwatch.monitor.history.hold import Hold
from rotorwatch.monitor.history.load import may_follow_load
from rotorwatch.monitor.history.long_view import LongView
from rotorwatch.monitor.history.memory import Memories
from rotorwatch.monitor.history.speed_changes import RampWatch, WhipWatch
from rotorwatch.monitor.history.sudden_noise import SuddenNoiseWatch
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
            machine.name: {
                p.name: _PointHistory(machine, p, window, plant.mains_hz, kept) for p in machine.points
            }
            for machine in plant.machines
        }
        self._holds = {name: {point: Hold(hold_s) for point in own} for name, own in self._points.items()}

    def update(self, readings: Iterable[Reading]) -> list[Reading]:
        """Names go by the last `window` records.
        A level over its limit, a stop and a bad signal pass at once."""
        verdicts, when, time_s, machines = [], None, None, self._points
        for reading in readings:
            if reading.measured_at is not when:  # a capture's readings share theirs
                when = reading.measured_at
                time_s = when.timestamp() if when else None
            verdicts.append(machines[reading.machine][reading.point].update(reading, time_s))
        return verdicts

    def hold(self, verdicts: Iterable[Reading], time_s: float) -> list[Reading]:
        """From `update`'s verdicts on one capture, those to report: a better one must last for `hold_s`."""
        return [self._holds[verdict.machine][verdict.point].update(verdict, time_s) for verdict in verdicts]


class _PointHistory:
    def __init__(
        self, machine: Machine, point: Point, window: int, mains_hz: int | None, memories: Memories
    ) -> None:
        self._votes, self._ramp, self._whip = (Votes(window), RampWatch(), WhipWatch())
        self._surge = None if FAULTS["surge"].ruled_out(machine, point) else SurgeWatch(machine, point)
        self._fixed_lines = FixedLineWatch(mains_hz, machine.shaft_of(point).first_critical_rpm)
        self._long = LongView(machine, point, memories)
        self._two_x = TwoXWatch.of(machine, point)
        self._noise = SuddenNoiseWatch() if point.acts_as == "casing" else None
        self._may_freeze = point.acts_as != "axial"
        self._fingerprint: float | None = None
        self._repeats, self._untimed_s = 0, 0.0

    def update(self, reading: Reading, time_s: float | None) -> Reading:
        operating, breach, own, changing = reading.operating, reading.breach, reading.faults, False
        if time_s is None:  # such records are taken to follow each other without a gap
            time_s = self._untimed_s = self._untimed_s + 60 * REVOLUTIONS / (reading.rpm or 3000.0)
        else:
            changing = self._ramp.changing(reading, time_s)
        if (fingerprint := reading.fingerprint) is not None:
            self._repeats = self._repeats + self._may_freeze if fingerprint == self._fingerprint else 0
            self._fingerprint = fingerprint
            if self._repeats >= FROZEN_REPEATS:
                frozen = replace(reading, reason="frozen", ne107=NE107["frozen"])
                return _with(frozen, own if breach else (), "bad_signal")
        # A record that has a breach and no fault has shown the monitor its own ramp.
        passing = breach is not None and (not own or self._ramp.passing(time_s))
        if operating != "healthy":
            self._long.unsteady(reading)
            if operating == "stopped":
                self._votes.clear()
            if operating != "transient":
                return _with(reading, with_breach((), breach, passing=passing), operating)
        steady = not (passing or changing) and operating == "healthy"
        if own:
            if breach or not steady:
                own = tuple(
                    [f for f in own if f.found_by != "limit" and (steady or FAULTS[f.type].in_transients)]
                )
            own = self._whip.refined(self._fixed_lines.refined(own, reading.rpm or inf), reading.rpm)
        if steady:
            long = self._long
            if not 0 < time_s - long.sampled_s < long.rests_s or (own and any(map(may_follow_load, own))):
                own, unjudged = long.refined(own, reading, time_s)
                if unjudged:
                    note = sentences(reading.note, "This load has yet to be learned.")
                    reading = replace(reading, not_assessed=(*reading.not_assessed, *unjudged), note=note)
            if self._two_x:
                own = self._two_x.refined(own, reading, time_s)
        faults = self._votes.cast(own, time_s)
        if self._noise and self._noise.stands(own if steady else (), time_s):
            faults = faults or own
        if faults and not steady:
            faults = tuple([fault for fault in faults if FAULTS[fault.type].in_transients])
        if (
            breach
            and not (passing and breach.may_pass)
            and own
            and all(f.type != own[0].type for f in faults)
        ):
            faults = own  # the votes are of something else, which is not what passed the limit
        if self._surge and (
            surge := self._surge.see(reading, time_s)
        ):  # past the votes, which would erase it
            faults = (*(fault for fault in faults if fault.type != "surge"), surge)
        if faults is reading.faults and steady and not breach:  # as the monitor ranked and graded them
            return reading
        return _with(
            reading, with_breach(faults, breach, passing=passing), "healthy" if steady else "transient"
        )


def _with(reading: Reading, faults: tuple[Fault, ...], operating: State) -> Reading:
    if operating == reading.operating and faults == reading.faults:
        return reading
    return replace(reading, state="fault" if faults else operating, faults=faults, operating=operating)
