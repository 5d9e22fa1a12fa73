"""What a source is given: the way into the agent, and what it may know of it."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo

from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Plant
from rotorwatch.signals.units import Quantity, quantity
from rotorwatch.signals.waveform import Capture, ChannelStatus
from rotorwatch_edge.host.clock import TOLERANCE_S
from rotorwatch_edge.intake.queue import Flush, Intake, SourceBatch, Stopped
from rotorwatch_edge.intake.rack_status import RackStatus
from rotorwatch_edge.sources import STALE_AFTER_S
from rotorwatch_edge.sources.source_time import SourceTime

log = logging.getLogger(__name__)


def quantities(plant: Plant) -> dict[str, dict[str, Quantity]]:
    return {m.name: {p.name: quantity(p.unit) for p in m.points} for m in plant.machines}


def within(plant: Plant, captures: Sequence[Capture]) -> list[Capture]:
    """What a plant still has of captures that were taken under an earlier one."""
    known = quantities(plant)
    return [
        replace(
            capture,
            waveforms=[w for w in capture.waveforms if points.get(w.point) == quantity(w.unit)],
            status={name: status for name, status in capture.status.items() if name in points},
        )
        for capture in captures
        if (points := known.get(capture.machine))
    ]


class Feed:
    """One source's handle on the agent. Any thread may call it."""

    def __init__(
        self,
        name: str,
        plant: Plant,
        *,
        intake: Intake,
        rack: RackStatus,
        time_zone: tzinfo = UTC,
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
        may_be_behind_s: Callable[[], float] = lambda: TOLERANCE_S,
        marks: Mapping[str, str] | None = None,
        stale_after_s: float = STALE_AFTER_S,
        checking: bool = False,
    ) -> None:
        self.name = name
        self.follow(plant)
        self.time_zone = time_zone
        """`put` reads times without a zone in this one."""
        self.now = now
        self.marks = dict(marks or {})
        """The source's notes of what it has handed over, such as files read. Change them through `put`."""
        self.stale_after_s = stale_after_s
        self.checking = checking
        """True under `edge check`, when a source must move, delete and set aside nothing."""
        self.stopping = threading.Event()
        self.problem: str | None = None
        """A sentence that the source may set, and clear, on trouble that does not stop it."""
        self.heard_at: float | None = None
        """Monotonic time of the latest delivery."""
        self._time = SourceTime(time_zone, may_be_behind_s)
        self._intake = intake
        self._rack = rack

    def follow(self, plant: Plant) -> None:
        """A source that keeps anything made from `plant` must notice when it is replaced."""
        self._quantities = quantities(plant)
        self.plant = plant

    @property
    def clock_problem(self) -> str | None:
        return self._time.problem

    def wait(self, seconds: float) -> bool:
        """Sleep, and say whether to go on: `while feed.wait(1.0): poll()`."""
        return not self.stopping.wait(max(seconds, 0.0))

    def put(
        self,
        captures: Sequence[Capture],
        *,
        marks: Mapping[str, str | None] | None = None,
        timeout_s: float | None = None,
    ) -> None:
        """Hand over captures, all or none, waiting while the agent is behind. The agent then owns them.

        `marks` (None deletes one) show in `self.marks` at once, and are stored in the same transaction as
        these captures' verdicts. So after any restart `self.marks` tells exactly what has been reported.

        Raises InputError for a capture that does not fit the plant, `Busy` after `timeout_s`, and
        `Stopped`, which a source need not catch, once the agent is shutting down.
        """
        if self.stopping.is_set():
            raise Stopped
        plant = self.plant
        for capture in captures:
            self._check(capture)
        known = self.clock_problem
        self._time.stamp(captures, self.now())
        if self.clock_problem and not known:
            log.warning("source %s: %s", self.name, self.clock_problem)
        for capture in captures:
            self._rack.merge_into(capture)
        self._intake.put(SourceBatch(self.name, captures, marks or {}, plant=plant), timeout_s)
        for key, value in (marks or {}).items():
            if value is None:
                self.marks.pop(key, None)
            else:
                self.marks[key] = value
        if captures:
            self.heard_at = time.monotonic()

    def flush(self) -> bool:
        """Store the verdicts on all that was put, and say whether the disk took them. It costs a summary."""
        durable = Flush()
        self._intake.put(SourceBatch(self.name, (), {}, durable), None)
        while not durable.wait(0.2):
            if self.stopping.is_set():
                raise Stopped
        return durable.on_disk

    def put_status(
        self,
        machine: str,
        *,
        channels: Mapping[str, ChannelStatus] | None = None,
        rpm: Mapping[str, float] | None = None,
        process: Mapping[str, float] | None = None,
    ) -> None:
        """Give the rack's present values: `channels` by point, `rpm` by shaft, `process` by name.

        Until they go stale they fill what other sources' captures of the machine lack. Axial points, and
        levels over their setpoints, are judged at once. Values that are not finite are left out.
        """
        self._check(Capture(machine, (), status=channels or {}))
        judged = self._rack.update(
            self.name, machine, channels or {}, rpm or {}, process or {}, self.now(), self.stale_after_s
        )
        self.put([Capture(machine, (), status=judged)] if judged else [])
        self.heard_at = time.monotonic()

    def _check(self, capture: Capture) -> None:
        points = self._quantities.get(capture.machine)
        if points is None:
            raise InputError(f"there is no machine named {capture.machine}")
        for name in (*(waveform.point for waveform in capture.waveforms), *capture.status):
            if name not in points:
                raise InputError(f"{capture.machine} has no point named {name}")
        for waveform in capture.waveforms:
            if quantity(waveform.unit) != points[waveform.point]:
                raise InputError(f"{waveform.point} measures {points[waveform.point]}, not {waveform.unit}")
