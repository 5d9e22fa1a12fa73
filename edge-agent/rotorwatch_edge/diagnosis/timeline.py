"""Captures that come out of step: an old record after a new one, and points on different clocks."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from rotorwatch.signals.waveform import Capture

LATE_S = 60.0
"""Sources differ by less than this in how soon they deliver."""


def _points(capture: Capture) -> list[str]:
    return [waveform.point for waveform in capture.waveforms] or list(capture.status)


class Lateness:
    """A late capture is history: it is diagnosed and reported, and ends no fault of the present."""

    def __init__(self) -> None:
        self._newest_s: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self.last_heard_late: set[tuple[str, str]] = set()
        """By machine and point. Until a newer capture comes, its source's clock may have stepped back."""

    def is_late(self, capture: Capture, now_s: float) -> bool:
        assert capture.measured_at
        time_s, newest = capture.measured_at.timestamp(), self._newest_s[capture.machine]
        points = _points(capture)
        # A time in the future must not make the present look like the past.
        late = time_s < now_s - LATE_S and bool(points)
        if late and all(time_s < newest.get(point, time_s) - LATE_S for point in points):
            self.last_heard_late.update((capture.machine, point) for point in points)
            return True
        for point in points:
            newest[point] = time_s
        if self.last_heard_late:
            self.last_heard_late.difference_update((capture.machine, point) for point in points)
        return False


@dataclass(slots=True)
class _Machine:
    time_s: float
    points: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Each one's own last time, and how far that is usually behind the machine's."""


class OneClock:
    """Reports a machine on its leading clock, where two collectors' captures alternate.

    Each step between their clocks would otherwise pass for a gap, and cost a report."""

    def __init__(self, gap_s: float) -> None:
        self._gap_s = gap_s
        self._machines: dict[tuple[str, str], _Machine] = {}

    def aligned(self, source: str, capture: Capture) -> Capture:
        assert capture.measured_at
        time_s = capture.measured_at.timestamp()
        point = capture.waveforms[0].point if capture.waveforms else next(iter(capture.status), "")
        machine = self._machines.get((source, capture.machine))
        if machine is None:
            machine = self._machines[source, capture.machine] = _Machine(time_s)
        behind_s = machine.time_s - time_s
        own_s, usual_s = machine.points.get(point, (time_s, 0.0))
        kept_pace = 0 <= time_s - own_s < self._gap_s and abs(behind_s - usual_s) < self._gap_s
        if kept_pace and usual_s >= self._gap_s / 2 and behind_s > 0:
            machine.points[point] = time_s, usual_s
            return replace(capture, measured_at=datetime.fromtimestamp(machine.time_s, UTC))
        machine.time_s, machine.points[point] = time_s, (time_s, behind_s if time_s >= own_s else 0.0)
        return capture
