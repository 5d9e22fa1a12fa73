"""The latest values from status-only sources, merged into the same machine's captures until stale."""

import math
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from rotorwatch.plant.schema import Plant, Point
from rotorwatch.signals.waveform import Capture, ChannelStatus

MAX_AGE_S = 10.0
"""A speed or gap read further than this from a capture's own time says nothing about that capture."""


@dataclass(slots=True)
class _Snapshot:
    channels: dict[str, ChannelStatus]
    rpm: dict[str, float]
    """By point."""
    process: dict[str, float]
    axial: tuple[str, ...]
    read_at: datetime
    stale_after_s: float
    expires: float
    """Monotonic."""


def _finite(values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if math.isfinite(value)}


def _cleaned(status: ChannelStatus) -> ChannelStatus:
    """A register that holds NaN has no value; without its position an axial point cannot be judged."""
    gap_v, position_um, direct = (
        value if value is not None and math.isfinite(value) else None
        for value in (status.gap_v, status.position_um, status.direct)
    )
    ok = status.ok and (position_um is not None or status.position_um is None)
    return replace(status, ok=ok, gap_v=gap_v, position_um=position_um, direct=direct)


def _together(own: ChannelStatus, rack: ChannelStatus) -> ChannelStatus:
    """A source's own values, with the rack's for those that it lacks. Either may say Not OK."""
    lacking = {
        name: getattr(rack, name) for name in ("gap_v", "position_um", "direct") if getattr(own, name) is None
    }
    return replace(own, ok=own.ok and rack.ok, **lacking)


def _over_setpoint(point: Point, *statuses: ChannelStatus | None) -> bool:
    return all(
        point.limits and status and (status.direct or 0.0) >= point.limits.alert for status in statuses
    )


class RackStatus:
    """Snapshots are replaced whole, so threads need no lock."""

    def __init__(self, plant: Plant) -> None:
        self._machines = {machine.name: machine for machine in plant.machines}
        self._snapshots: dict[str, dict[str, _Snapshot]] = {}

    def follow(self, plant: Plant, sources: Collection[str]) -> None:
        """Forget the machines and sources that have gone."""
        self._machines |= {machine.name: machine for machine in plant.machines}
        self._snapshots = {
            machine.name: {source: each for source, each in snapshots.items() if source in sources}
            for machine in plant.machines
            if (snapshots := self._snapshots.get(machine.name))
        }

    def update(
        self,
        source: str,
        machine_name: str,
        channels: Mapping[str, ChannelStatus],
        shaft_rpm: Mapping[str, float],
        process: Mapping[str, float],
        now: datetime,
        stale_after_s: float,
    ) -> dict[str, ChannelStatus]:
        """Keep a source's values, and return those that are judged without a waveform.

        These are thrust, and any level that is over its setpoint twice running, since one may be a spike.
        """
        machine = self._machines[machine_name]
        known = _finite(shaft_rpm)
        rpm = {}
        for point in machine.points:
            own = machine.shaft_of(point)
            for shaft in (*machine.shafts, own):  # a shaft's own speed has the last word
                if shaft.name in known and (ratio := machine.speed_ratio(own, shaft)):
                    rpm[point.name] = known[shaft.name] * ratio
        cleaned = {name: _cleaned(status) for name, status in channels.items()}
        axial = {
            point.name: replace(status, rpm=rpm.get(point.name))
            for point in machine.points
            if point.acts_as == "axial"
            and (status := cleaned.get(point.name))
            and (status.position_um is not None or status.stale or not status.ok)
        }
        expires = time.monotonic() + stale_after_s
        snapshot = _Snapshot(cleaned, rpm, _finite(process), tuple(axial), now, stale_after_s, expires)
        others = self._snapshots.get(machine_name, {})
        self._snapshots[machine_name] = {**others, source: snapshot}
        before = others[source].channels if source in others else {}
        return axial | {
            point.name: replace(cleaned[point.name], rpm=rpm.get(point.name))
            for point in machine.points
            if point.acts_as != "axial"
            and _over_setpoint(point, before.get(point.name), cleaned.get(point.name))
        }

    def merge_into(self, capture: Capture) -> None:
        """Fill in what the capture does not say itself."""
        for snapshot in self._snapshots.get(capture.machine, {}).values():
            age_s = abs(((capture.measured_at or snapshot.read_at) - snapshot.read_at).total_seconds())
            if age_s > snapshot.stale_after_s:
                continue
            capture.process = {**snapshot.process, **capture.process}
            status, fresh = dict(capture.status), age_s <= MAX_AGE_S
            for point in dict.fromkeys([*(waveform.point for waveform in capture.waveforms), *status]):
                # A stale gateway does not spoil a fresh waveform, and Not OK stands until it is taken back.
                if (rack := snapshot.channels.get(point)) and not rack.stale and (fresh or not rack.ok):
                    status[point] = _together(status.get(point, ChannelStatus()), rack)
            capture.status = status
            for waveform in capture.waveforms:
                if waveform.rpm is None and fresh:
                    waveform.rpm = snapshot.rpm.get(waveform.point)

    def gone_stale(self, now: datetime) -> list[Capture]:
        """Captures that mark the axial points of silent sources as stale, again after each further wait."""
        captures = []
        for machine, snapshots in list(self._snapshots.items()):
            for snapshot in snapshots.values():
                if snapshot.axial and snapshot.expires <= time.monotonic():
                    snapshot.expires = time.monotonic() + min(snapshot.stale_after_s, 1.0)
                    points = (point.name for point in self._machines[machine].points)
                    stale = {point: ChannelStatus(stale=True) for point in points if point in snapshot.axial}
                    captures.append(Capture(machine, (), now, stale))
        return captures

    def latest(self, machine: str, point: str) -> tuple[ChannelStatus | None, float | None]:
        """What the rack last said of a point, and its speed."""
        snapshots = self._snapshots.get(machine, {}).values()
        return (
            next((s.channels[point] for s in snapshots if point in s.channels), None),
            next((s.rpm[point] for s in snapshots if point in s.rpm), None),
        )
