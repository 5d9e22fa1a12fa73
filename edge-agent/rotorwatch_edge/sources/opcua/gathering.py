"""From single nodes' values to captures."""

import json
import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from asyncua import ua

from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.units import conversion
from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.opcua.settings import Settings

QUEUE_SIZE = 32
"""Values a node that the server holds between publishing, and that are kept here to match by time."""
MAX_HELD_CAPTURES = 256
MAX_GAPS = 20
REPEAT_STATUS_S = 5.0
"""A server reports only changes, so while it answers, a steady value is as fresh as any."""

Gap = tuple[datetime, datetime]
"""The times of the waveforms on either side of an outage."""


def gaps_of(feed: Feed, point: str) -> list[Gap]:
    stored = json.loads(feed.marks.get(f"gaps\t{point}", "[]"))
    return [(datetime.fromisoformat(after), datetime.fromisoformat(before)) for after, before in stored]


def gaps_mark(point: str, gaps: list[Gap]) -> dict[str, str | None]:
    return {f"gaps\t{point}": json.dumps(gaps[-MAX_GAPS:], default=datetime.isoformat) if gaps else None}


def source_time(value: ua.DataValue) -> datetime:
    stated: datetime = value.SourceTimestamp or value.ServerTimestamp or datetime.now(UTC)
    return stated.replace(tzinfo=UTC)


def _numbers(value: ua.DataValue) -> Any:
    """NaN for whatever is not a number."""
    try:
        return np.array(value.Value.Value, dtype=np.float64).reshape(-1)
    except (AttributeError, TypeError, ValueError):
        return np.full(1, np.nan)


@dataclass(slots=True)
class Moment:
    """Waveforms that were measured together, by point."""

    when: datetime
    since: float
    values: dict[str, ua.DataValue]


class Gatherer:
    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._settings, self._feed = settings, feed
        self.points = {nodes.waveform: name for name, nodes in settings.points.items() if nodes.waveform}
        """By node."""
        self.scalars: defaultdict[str, deque[ua.DataValue]] = defaultdict(lambda: deque(maxlen=QUEUE_SIZE))
        self.held: list[Moment] = []
        self.expected = len(self.points)
        self.together = timedelta(seconds=settings.together_s)
        self._latest = {point: feed.marks.get(point) for point in self.points.values()}
        self._resumed: set[str] = set()
        self._status_due_s = math.inf

    @property
    def _machine(self) -> Machine:
        return self._feed.plant.machine(self._settings.machine)

    def take(self, node: str, value: ua.DataValue) -> None:
        if node not in self.points:
            self.scalars[node].append(value)
            self._status_due_s = 0.0
            return
        point, when = self.points[node], source_time(value)
        latest = self._latest[point]
        if value.StatusCode.is_good():
            if latest == when.isoformat():  # after a reconnect the server sends its last value again
                self._resumed.add(point)
            else:
                self._latest[point] = when.isoformat()
                self.hold(point, when, value)
        elif value.StatusCode.value != ua.StatusCodes.BadWaitingForInitialData:
            # A failure is news now, though it may keep the time of the last good value.
            old = latest is not None and when <= datetime.fromisoformat(latest)
            self.hold(point, self._feed.now() if old else when, value)

    def hold(self, point: str, when: datetime, value: ua.DataValue) -> None:
        near = (m for m in self.held if point not in m.values and abs(m.when - when) <= self.together)
        if moment := min(near, key=lambda m: abs(m.when - when), default=None):
            moment.values[point] = value
        else:
            self.held.append(Moment(when, time.monotonic(), {point: value}))

    def hand_over(self, *, everything: bool = False) -> None:
        """While the agent is behind this blocks the client, and the server's queues hold what comes."""
        captures = []
        marks: dict[str, str | None] = {}
        self.held.sort(key=lambda moment: moment.when)
        while self.held:
            first = self.held[0]
            complete = (
                len(first.values) >= self.expected or time.monotonic() - first.since > self._settings.gather_s
            )
            if not (complete or everything or len(self.held) > MAX_HELD_CAPTURES):
                break
            captures.append(self.capture(self.held.pop(0)))
            for point, value in first.values.items():
                if value.StatusCode.is_good():
                    marks |= self._marks(point, source_time(value))
        if captures:
            self._feed.put(captures, marks=marks)
        if time.monotonic() >= self._status_due_s and not (everything and self._status_due_s):
            self._status_due_s = time.monotonic() + min(REPEAT_STATUS_S, self._settings.stale_after_s / 3)
            self._feed.put_status(
                self._settings.machine,
                channels={name: self._status(name, None) for name in self._settings.points},
                rpm={shaft: self._number(node, None) for shaft, node in self._settings.speeds.items()},
                process=self._process(None),
            )

    def _marks(self, point: str, when: datetime) -> dict[str, str | None]:
        """A connection's first waveform ends an outage, whose history is then owed."""
        marks: dict[str, str | None] = {point: when.isoformat()}
        last = self._feed.marks.get(point)
        if point not in self._resumed and last and (after := datetime.fromisoformat(last)) < when:
            marks |= gaps_mark(point, [*gaps_of(self._feed, point), (after, when)])
        self._resumed.add(point)
        return marks

    def _value(self, node: str, when: datetime | None) -> ua.DataValue | None:
        """The node's value at that source time, or else the earliest that is kept; the latest for None."""
        values = self.scalars[node]
        if when is None or not values:
            return values[-1] if values else None
        before = next((value for value in reversed(values) if source_time(value) <= when), values[0])
        after = next((value for value in values if when < source_time(value) <= when + self.together), before)
        return min(before, after, key=lambda value: abs(source_time(value) - when))

    def _number(self, node: str | float, when: datetime | None) -> float:
        if not isinstance(node, str):
            return node
        value = self._value(node, when)
        return (
            float(np.append(_numbers(value), np.nan)[0]) if value and value.StatusCode.is_good() else math.nan
        )

    def _process(self, when: datetime | None) -> dict[str, float]:
        values = {name: self._number(node, when) for name, node in self._settings.process.items()}
        return {name: value for name, value in values.items() if math.isfinite(value)}

    def _status(
        self, name: str, when: datetime | None, waveform: ua.DataValue | None = None
    ) -> ChannelStatus:
        """The status is that of what the point is judged on: its waveform, or its position."""
        nodes, own = self._settings.points[name], self._machine.point(name).unit
        unit = nodes.unit or own
        judged = waveform or (self._value(nodes.position, when) if nodes.position else None)
        gap_v, direct = (self._number(node or math.nan, when) for node in (nodes.gap, nodes.direct))
        return ChannelStatus(
            ok=not (judged and judged.StatusCode.is_bad()),
            stale=bool(judged and judged.StatusCode.is_uncertain()),
            gap_v=gap_v if math.isfinite(gap_v) else None,
            direct=direct * conversion(unit, own) if math.isfinite(direct) else None,
            position_um=self._number(nodes.position, when) * conversion(unit, "um")
            if nodes.position and judged and judged.StatusCode.is_good()
            else None,
        )

    def _rpm(self, point: Point, when: datetime) -> float | None:
        machine, speeds = self._machine, self._settings.speeds
        own = machine.shaft_of(point)
        for shaft in (own, *machine.shafts):
            rpm = self._number(speeds.get(shaft.name, math.nan), when)
            if math.isfinite(rpm) and (ratio := machine.speed_ratio(own, shaft)):
                return rpm * ratio
        return None

    def capture(self, moment: Moment) -> Capture:
        when, values, waveforms = moment.when, moment.values, []
        for name, nodes in self._settings.points.items():
            if name in values:
                point = self._machine.point(name)
                samples = _numbers(values[name]).clip(-3e38, 3e38).astype(np.float32)
                unit, rpm = nodes.unit or point.unit, self._rpm(point, when)
                waveforms.append(
                    Waveform(name, samples, unit, rpm, nodes.samples_per_rev, nodes.sample_rate_hz)
                )
        status = {name: self._status(name, when, value) for name, value in values.items()}
        return Capture(self._machine.name, waveforms, when, status, self._process(when))
