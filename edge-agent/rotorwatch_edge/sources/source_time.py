"""When a source's captures were measured, which is what it says unless that cannot be right."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, UTC, datetime, timedelta, tzinfo

from rotorwatch.protocol.messages import EARLIEST_MEASUREMENT
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.host.clock import TOLERANCE_S

KEPT_PACE_S = 15.0
"""Old times that keep the wall clock's pace for this long are a wrong clock. A backlog gains on it."""
JITTER_S, JITTER_SHARE = 3.0, 0.02
"""How far the lag may vary meanwhile: in seconds, plus a share of the time that it has lasted."""
LIVE_DELIVERIES, LIVE_INTERVAL_S = 5, 60.0
"""A source that delivers less often may simply export late, so its clock must also have stepped back."""
LATEST_EXPORT_S = 2 * 86_400.0
"""A lag of more counts as a step back, which the edge may have been restarted too lately to see."""


def in_zone(stated: datetime, zone: tzinfo, now: datetime) -> datetime:
    if stated.tzinfo is not None:
        return stated
    stated = stated.replace(tzinfo=zone)
    repeated = stated.replace(fold=1)  # the hour that comes twice as summer time ends
    ambiguous = stated.utcoffset() != repeated.utcoffset()
    just_repeated = ambiguous and timedelta(0) <= now - repeated < timedelta(hours=1)
    return repeated if just_repeated else stated


@dataclass(slots=True)
class _Lag:
    """Deliveries of one machine that have all been about as far behind."""

    lag_s: float
    since: datetime
    stepped_back: bool
    deliveries: int = 1
    wrong: bool = False


class SourceTime:
    def __init__(self, zone: tzinfo, may_be_behind_s: Callable[[], float]) -> None:
        self._zone, self._may_be_behind_s = zone, may_be_behind_s
        self._newest: dict[str, datetime] = {}
        self._lags: dict[str, _Lag] = {}
        self._problems: dict[str, str] = {}

    @property
    def problem(self) -> str | None:
        return next(iter(list(self._problems.values())), None)

    def stamp(self, captures: Sequence[Capture], now: datetime) -> None:
        """Give each capture of one delivery its time, in UTC. The edge's own clock may be the wrong one."""
        believed: dict[str, list[tuple[Capture, datetime]]] = {}
        for capture in captures:
            stated, capture.measured_at = capture.measured_at, now
            if stated is not None:
                stated = in_zone(stated, self._zone, now)
                ahead_s = (stated - now).total_seconds() if stated >= EARLIEST_MEASUREMENT else math.inf
                if ahead_s < self._may_be_behind_s() and stated.year < MAXYEAR:
                    believed.setdefault(capture.machine, []).append((capture, stated.astimezone(UTC)))
                else:
                    self._doubt(capture.machine, stated, now)
        for machine, own in believed.items():
            newest = max(stated for _, stated in own)
            behind_s = self._wrongly_behind_s(machine, newest, now)
            if behind_s or (newest - now).total_seconds() > TOLERANCE_S:
                self._doubt(machine, newest, now)
            else:
                self._problems.pop(machine, None)
            for capture, stated in own:
                capture.measured_at = stated + timedelta(seconds=behind_s)

    def _doubt(self, machine: str, stated: datetime, now: datetime) -> None:
        self._problems.setdefault(
            machine,
            f"its clock read {stated:%Y-%m-%d %H:%M %Z} when the edge's read {now:%Y-%m-%d %H:%M %Z}; "
            "check both, and time_zone",
        )

    def _wrongly_behind_s(self, machine: str, newest: datetime, now: datetime) -> float:
        lag_s, lag = (now - newest).total_seconds(), self._lags.get(machine)
        before = self._newest.get(machine, newest)
        self._newest[machine] = min(max(before, newest), now)
        if lag_s <= TOLERANCE_S:
            self._lags.pop(machine, None)
            return 0.0
        lasted_s = (now - lag.since).total_seconds() if lag else 0.0
        room_s = TOLERANCE_S if lag and lag.wrong else min(JITTER_S + JITTER_SHARE * lasted_s, TOLERANCE_S)
        if lag is None or abs(lag_s - lag.lag_s) > room_s:
            stepped_back = (before - newest).total_seconds() > TOLERANCE_S or lag_s > LATEST_EXPORT_S
            self._lags[machine] = _Lag(lag_s, now, stepped_back)
            return 0.0
        lag.deliveries += 1
        live = lag.deliveries >= max(LIVE_DELIVERIES, lasted_s / LIVE_INTERVAL_S)
        lag.wrong |= lasted_s >= KEPT_PACE_S and (live or lag.stepped_back)
        lag.lag_s = min(lag.lag_s, lag_s) if lag.wrong else lag.lag_s  # the least delay shows the clock best
        return lag.lag_s * lag.wrong
