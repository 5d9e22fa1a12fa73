"""Finds a machine's starts and stops from its speed, and keeps their vectors for the next report."""

from collections import deque
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

from rotorwatch.protocol.messages import RunPart
from rotorwatch.verdicts.reading import Reading
from rotorwatch.verdicts.runs import PointStep, Step
from rotorwatch_edge.reporting.tally import wire_number, wire_vector

SPEED_STEP = 0.005
"""Of the highest speed: some 200 steps a run, which resolves a critical with an amplification of 40."""
WHOLE_RUN = 0.6
"""A change of speed is a start or stop once its lower end is this share of its upper end."""
PAUSE_S, SOAK_S = 900.0, 4 * 3600.0
"""How long the speed may hold before a change has proved to be a run, and after."""
REPORT_VECTORS = 4096
"""In one report, which keeps it far under the size of a packet."""


class _Moment(NamedTuple):
    at: float
    rpm: float
    readings: Sequence[Reading]


class RunWatch:
    def __init__(self) -> None:
        self._lead: str | None = None
        self._leg: list[_Moment] = []
        """The latest stretch in which the speed has moved one way."""
        self._run: tuple[_Moment, _Moment] | None = None
        """Its first step, and its last so far."""
        self._latest: _Moment | None = None
        self._due: deque[tuple[float, Step]] = deque()

    @property
    def waiting(self) -> bool:
        return bool(self._due)

    @property
    def full(self) -> bool:
        return bool(self._due) and len(self._due) * len(self._due[-1][1].points) >= REPORT_VECTORS

    def see(self, readings: Sequence[Reading], at: float) -> None:
        lead = None
        for reading in readings:
            if reading.rpm is not None or reading.operating == "stopped":
                lead = lead or reading
                if reading.point == self._lead:
                    lead = reading
                    break
        if lead is None:
            return
        if lead.point != self._lead:  # another point may be on another shaft
            self._lead, self._latest, self._run = lead.point, None, None
        before, now = self._latest, _Moment(at, lead.rpm or 0.0, readings)
        self._latest = now
        if before is None or at <= before.at:
            self._leg, self._run = [now], None
            return
        last = self._leg[-1]
        top = max(now.rpm, self._leg[0].rpm, self._run[0].rpm if self._run else 0.0)
        if abs(now.rpm - last.rpm) <= SPEED_STEP * top and bool(now.rpm) == bool(last.rpm):
            return
        if self._run and self._goes_on(*self._run, before, now):
            self._run, self._leg = (self._run[0], now), [now]
            self._due.append((self._run[0].at, _step(now)))
            return
        turned = (now.rpm - last.rpm) * (last.rpm - self._leg[0].rpm) <= 0
        if turned or before.at - last.at > PAUSE_S:
            self._leg = [before]
        self._leg.append(now)
        low, high = sorted((self._leg[0].rpm, now.rpm))
        if low <= WHOLE_RUN * high:
            self._due.extend((self._leg[0].at, _step(moment)) for moment in self._leg)
            self._run, self._leg = (self._leg[0], now), [now]

    @staticmethod
    def _goes_on(first: _Moment, last: _Moment, before: _Moment, now: _Moment) -> bool:
        return (now.rpm - last.rpm) * (last.rpm - first.rpm) > 0 and before.at - last.at < SOAK_S

    def take(self) -> tuple[RunPart, ...] | None:
        taken, vectors = [], 0
        while self._due and vectors < REPORT_VECTORS:
            taken.append(self._due.popleft())
            vectors += max(len(taken[-1][1].points), 4)
        parts = (
            RunPart(began_at=datetime.fromtimestamp(began, UTC), steps=tuple(step for _, step in steps))
            for began, steps in groupby(taken, key=lambda each: each[0])
        )
        return tuple(parts) or None


def _step(moment: _Moment) -> Step:
    points = {
        reading.point: PointStep(
            wire_number(reading.rpm, 5),
            wire_number(reading.overall.value) if reading.overall else None,
            wire_vector(reading.one_x),
            wire_vector(reading.one_x_compensated),
            wire_number(reading.gap_v, 5),
        )
        for reading in moment.readings
        if not reading.reason
    }
    return Step(moment.at, round(moment.rpm, 1), points)
