"""Gathers one machine's steady, warm running until there is enough to commission from."""

import errno
import math
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Literal
from uuid import uuid4

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.packed import pack, unpack
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.measurement import measure
from rotorwatch.monitor.measure.tuning import SLOW_ROLL
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.spectra import ONE_X_TWO_X
from rotorwatch.signals.units import conversion, detector, detector_gain
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Reading, Vector
from rotorwatch_edge.config import CommissioningSettings
from rotorwatch_edge.host.storage import RESERVE_BYTES, is_nearly_full

SLOW_ROLL_RECORDS = 8
FEWEST_RECORDS = 20
"""Large captures are learned from fewer records, to fit the quota, but never from fewer than this."""
FIRST_RECORDS = (3, 5)
"""From so many records on, and of at most so many, a point's first levels guard its learning."""
GROWN = 1.3
"""Times the first level. A fault that has raised it so far may have been creeping in for some time."""
PATIENCE_S = 2 * 86_400.0
"""How long a silent point holds the others up. A daily export must fit in it."""

Kind = Literal["steady", "slow"]


class Learner:
    """Records wait on disk, a file a capture, so a restart goes on from where it was.

    It takes only records later than `after`, the date of an overhaul. If the result will be `reviewed`, it
    takes faulty ones too, since the analyst needs to see what assembly did. Otherwise nobody checks it, so
    a point is not learned while it is at fault: by absolute rules, or for having outgrown its first levels.
    """

    def __init__(
        self,
        folder: Path,
        machine: Machine,
        points: Collection[str],
        settings: CommissioningSettings,
        *,
        after: datetime | None,
        reviewed: bool,
    ) -> None:
        self.points, self.after, self.reviewed = frozenset(points), after, reviewed
        self._folder, self._settings = folder, settings
        self._slow_rpm = {
            point.name: SLOW_ROLL * (machine.rated_rpm(machine.shaft_of(point)) or 0.0)
            for point in machine.points
            if point.acts_as == "radial"
        }
        self._counts: dict[Kind, Counter[str]] = {"steady": Counter(), "slow": Counter()}
        self._taken_s: dict[str, float] = {}
        self._usable_s: dict[str, float] = {}
        self._broken: set[str] = set()
        self._now_s = 0.0
        self.first_at: datetime | None = None
        self.blocked: dict[str, str] = {}
        """Points that wait because they show a fault, with the fault."""
        self.first_levels: dict[str, PointLevels] = {}
        self._first: dict[str, list[tuple[float, float, float]]] = {}
        self._units = {point.name: point.unit for point in machine.points if point.acts_as != "axial"}
        self._searches = {point.name: Channel(machine, point).search for point in machine.points}
        self._stored_bytes = 0
        self._record_bytes: dict[str, int] = {}
        self._count_stored()
        self._cold = after is not None and not self._counts["steady"]
        self._warming_since_s: float | None = None

    @property
    def _records(self) -> int:
        """How many a point learns from. Points not yet seen are taken to be like the others."""
        sizes = self._record_bytes.values()
        round_bytes = 1.05 * len(self.points) * sum(sizes) / len(sizes) if sizes else 1
        fitting = int(self._settings.max_mb * 1e6 / max(round_bytes, 1)) - SLOW_ROLL_RECORDS
        return min(self._settings.records, max(fitting, FEWEST_RECORDS))

    @property
    def progress(self) -> float:
        return min(self._counts["steady"].total() / (self._records * len(self.points)), 1.0)

    @property
    def ready(self) -> set[str]:
        """The points to commission now. A dead, faulty or long silent one does not hold the others up."""
        counts, records = self._counts["steady"], self._records
        done = {point for point, count in counts.items() if count >= records}
        if not done or self.first_at is None:
            return set()
        awaited = (
            (self.points if self.reviewed else counts.keys()) - done - self._broken - self.blocked.keys()
        )
        first_s = self.first_at.timestamp()
        if any(self._now_s - self._usable_s.get(point, first_s) < PATIENCE_S for point in awaited):
            return set()
        return done

    def offer(self, capture: Capture, readings: Sequence[Reading]) -> None:
        """Keep what is steady and due of a capture, and a little slow roll. Raises OSError."""
        assert capture.measured_at is not None
        if self.after and capture.measured_at < self.after:
            return
        self._now_s = now_s = capture.measured_at.timestamp()
        warm = self._warm(readings)
        records = self._records
        spacing_s = self._settings.duration_s / records
        steady, slow = set(), set()
        for reading in readings:
            if (point := reading.point) not in self.points:
                continue
            (self._broken.add if reading.state == "bad_signal" else self._broken.discard)(point)
            self.blocked.pop(point, None)
            if self._rolling_slowly(reading):
                wanted = self._counts["slow"][point] < SLOW_ROLL_RECORDS
                slow |= {point} if wanted and reading.state != "fault" else set()  # a bow is not runout
            elif not (self.reviewed or all(fault.foreign and fault.grade == 1 for fault in reading.faults)):
                self.blocked[point] = reading.faults[0].type
                if self._counts["steady"][point] > FIRST_RECORDS[1] and self._has_grown(reading):
                    self._keep_only_the_first()
            elif warm and reading.state in ("healthy", "fault"):
                self._usable_s[point] = now_s
                due = abs(now_s - self._taken_s.get(point, 0.0)) >= spacing_s
                steady |= {point} if due and self._counts["steady"][point] < records else set()
        self._keep("slow", capture, slow)
        self._keep("steady", capture, steady)

    def captures(self, points: Collection[str]) -> Iterator[Capture]:
        for kind in self._counts:
            yield from self._stored(kind, points)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _has_grown(self, reading: Reading) -> bool:
        first = self.first_levels.get(reading.point)
        return bool(first and reading.overall and reading.overall.value > GROWN * (first.overall or math.inf))

    def _keep_only_the_first(self) -> None:
        """The later records may hold the fault's beginnings."""
        for path in sorted(self._folder.glob("steady-*.rwc"))[FIRST_RECORDS[1] :]:
            path.unlink()
        self._count_stored()

    def _count_stored(self) -> None:
        self._stored_bytes = sum(path.stat().st_size for path in self._folder.glob("*.rwc"))
        for kind, counts in self._counts.items():
            counts.clear()
            for capture in self._stored(kind, self.points):
                self._count(kind, capture)

    def _note_first_levels(self, capture: Capture) -> None:
        """The highest of the first few, so that a point that scatters gets more room."""
        for waveform in capture.waveforms:
            first, unit = self._first.setdefault(waveform.point, []), self._units.get(waveform.point)
            if self.reviewed or unit is None or len(first) >= FIRST_RECORDS[1]:
                continue
            measured = measure([waveform], [self._searches[waveform.point]])
            factor = conversion(waveform.unit, unit)
            overall = factor * (measured.span if detector(unit) == "pp" else measured.rms)[0]
            first.append((overall, *(factor * detector_gain(unit) * measured.amplitudes[0, ONE_X_TWO_X])))
            if len(first) >= FIRST_RECORDS[0]:
                overall, one_x, two_x = np.max(first, axis=0).tolist()
                self.first_levels[waveform.point] = PointLevels(
                    rpm=measured.rpm[0], overall=overall, one_x=Vector(one_x), two_x=Vector(two_x)
                )

    def _rolling_slowly(self, reading: Reading) -> bool:
        slow_rpm = self._slow_rpm.get(reading.point, 0.0)
        return reading.state != "bad_signal" and 0 < (reading.rpm or 0.0) < slow_rpm

    def _warm(self, readings: Sequence[Reading]) -> bool:
        """A machine that was running when the edge started counts as warm."""
        if any(reading.state == "stopped" or self._rolling_slowly(reading) for reading in readings):
            if not any(
                reading.state == "healthy" and not self._rolling_slowly(reading) for reading in readings
            ):
                self._cold, self._warming_since_s = True, None
        elif self._cold and any(
            reading.rpm and reading.state in ("healthy", "fault") for reading in readings
        ):
            if self._warming_since_s is None:
                self._warming_since_s = self._now_s
            self._cold = abs(self._now_s - self._warming_since_s) < self._settings.warm_up_s
        return not self._cold

    def _keep(self, kind: Kind, capture: Capture, points: Collection[str]) -> None:
        if points:
            kept = _only(capture, points)
            self._folder.mkdir(parents=True, exist_ok=True)
            content = pack([kept])
            if self._stored_bytes + len(content) > self._settings.max_mb * 1e6:
                raise OSError(errno.EDQUOT, "its records need more room than commissioning.max_mb")
            if is_nearly_full(self._folder, RESERVE_BYTES + len(content)):  # the rest is the outbox's
                raise OSError(errno.ENOSPC, "the data disk is nearly full")
            (self._folder / f"{kind}-{self._now_s:017.6f}-{uuid4().hex[:8]}.rwc").write_bytes(content)
            self._stored_bytes += len(content)
            self._count(kind, kept)

    def _stored(self, kind: Kind, points: Collection[str]) -> Iterator[Capture]:
        for path in sorted(self._folder.glob(f"{kind}-*.rwc")):
            with suppress(OSError, InputError):  # cut short by a crash or a full disk
                for capture in unpack(path.read_bytes()):
                    if not (self.after and capture.measured_at and capture.measured_at < self.after):
                        yield _only(capture, points)

    def _count(self, kind: Kind, capture: Capture) -> None:
        assert capture.measured_at is not None
        if kind == "steady":
            self._note_first_levels(capture)
            self._record_bytes |= {each.point: each.samples.nbytes for each in capture.waveforms}
        self.first_at = min(self.first_at or capture.measured_at, capture.measured_at)
        for point in {waveform.point for waveform in capture.waveforms} | capture.status.keys():
            self._counts[kind][point] += 1
            self._taken_s[point] = self._usable_s[point] = capture.measured_at.timestamp()


def _only(capture: Capture, points: Collection[str]) -> Capture:
    return replace(
        capture,
        waveforms=[waveform for waveform in capture.waveforms if waveform.point in points],
        status={point: status for point, status in capture.status.items() if point in points},
    )
