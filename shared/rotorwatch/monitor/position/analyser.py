"""Thrust position and each journal's place in its bearing, against their baselines."""

from collections.abc import Mapping, Sequence
from math import isfinite
from operator import attrgetter
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat

from rotorwatch.monitor.analyser import Findings, Learned
from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning, Record
from rotorwatch.monitor.models.network import OnnxModel
from rotorwatch.monitor.position import tuning
from rotorwatch.signals.units import PROBE_V_PER_UM
from rotorwatch.verdicts.reading import Evidence, Fault

_STATUS = attrgetter("status")
_NOTHING, _UNJUDGED = Findings(), Findings((), ("shaft_position",))


class PositionBaseline(Learned):
    """In the point's unit. An axial point has one for all speeds."""

    mean: float
    spread: NonNegativeFloat
    from_gap: bool = False
    """Whether a journal's came from the gap voltage, and not from the waveform's mean."""

    @classmethod
    def of(cls, positions: Sequence[float], *, from_gap: bool = False) -> Self | None:
        return (
            cls(mean=float(np.mean(positions)), spread=float(np.std(positions)), from_gap=from_gap)
            if positions
            else None
        )

    def scaled(self, factor: float) -> Self:
        return self.model_copy(update={"mean": self.mean * factor, "spread": self.spread * factor})

    def without_references(self) -> None:
        return None


class PositionAnalyser:
    model: OnnxModel | None = None

    def __init__(
        self, learned: Mapping[Channel, Sequence[PositionBaseline | None]], model: Path | None
    ) -> None:
        self._learned = learned
        self._any = any(channel.axial or own for channel, own in learned.items())

    @staticmethod
    def learn(channel: Channel, healthy: HealthyRunning) -> list[PositionBaseline | None]:
        if channel.axial:
            return [PositionBaseline.of(healthy.positions)]
        journals = [_learn_journal(records) for records in healthy.bands]
        return journals if any(journals) else []

    def examine(self, batch: Batch) -> dict[int, Findings]:
        found = {}
        for index, row in enumerate(batch.rows if self._any or any(map(_STATUS, batch.captures)) else ()):
            if row.channel.axial and row.regime:
                found[index] = _thrust(row, next(iter(self._learned[row.channel]), None))
            elif (
                (row.status or self._learned[row.channel])
                and row.waveform
                and row.regime not in (None, "stopped")
            ):
                findings = _journal(row, self._learned[row.channel])
                if findings is not _NOTHING:
                    found[index] = findings
        return found


def _thrust(row: Row, baseline: PositionBaseline | None) -> Findings:
    """The baseline counts only under the thrust of steady running. Limits are the guards' business."""
    point, position = row.channel.point, row.position
    if position is None:
        return Findings((), ("axial_shift",), "The thrust waveform has no DC, so it holds no position.")
    if baseline is None or row.regime != "steady":
        return (
            Findings()
            if point.limits
            else Findings((), ("axial_shift",), "Thrust position needs limits or a baseline.")
        )
    material = (
        tuning.SHIFT_ALERT_SHARE * point.limits.alert
        if point.limits
        else tuning.SHIFT_UM * row.channel.per_um
    )
    shift = abs(position - baseline.mean) / max(
        material / point.sensitivity, tuning.DEVIATIONS * baseline.spread
    )
    evidence = Evidence("position", 0.0, 0.0, position, baseline.mean)
    return Findings(
        [Fault.by_rule("axial_shift", 2 if shift > tuning.PLAN_SHIFT else 1, evidence)] if shift > 1 else ()
    )


def _journal(row: Row, baselines: Sequence[PositionBaseline | None]) -> Findings:
    channel = row.channel
    near = row.band if row.band is not None else channel.nearest_band(row.rpm or 0.0)
    baseline = baselines[near] if baselines and near is not None else None
    position = _journal_position(row, from_gap=baseline.from_gap if baseline else True)
    if baseline is None or position is None or row.regime != "steady":
        # A probe that gives no gap does not measure this, any more than a machine with no thrust probe.
        return _UNJUDGED if baseline or position is not None else _NOTHING
    per_um = channel.per_um
    shift_um = abs(position - baseline.mean) / per_um
    room_um = tuning.OFF_SPEED_UM if row.band is None else 0.0
    if shift_um < tuning.JOURNAL_UM / channel.point.sensitivity + room_um:
        return _NOTHING
    if shift_um < tuning.DEVIATIONS * baseline.spread / per_um + room_um:
        return _NOTHING
    way = "toward" if position > baseline.mean else "away from"
    note = f"The journal has moved {shift_um:.0f} um {way} the probe."
    evidence = Evidence("position", 0.0, 0.0, position, baseline.mean)
    return Findings(
        [Fault.by_rule("shaft_position", 3 if shift_um >= tuning.WIPED_UM else 2, evidence, note)]
    )


def _journal_position(row: Row, *, from_gap: bool) -> float | None:
    """Along a radial probe, in its unit, where the record gives it in this way."""
    per_um, gap_v = row.channel.per_um, row.status.gap_v if row.status else None
    if row.channel.casing or not per_um:
        return None
    if from_gap:
        return gap_v / PROBE_V_PER_UM * per_um if gap_v is not None and isfinite(gap_v) else None
    return row.position if abs(row.position or 0.0) > tuning.LEAST_GAP_UM * per_um else None


def _learn_journal(records: Sequence[Record]) -> PositionBaseline | None:
    for from_gap in (True, False):
        given = [_journal_position(record.row, from_gap=from_gap) for record in records if record.row]
        if len(positions := [position for position in given if position is not None]) >= len(records) / 2:
            return PositionBaseline.of(positions, from_gap=from_gap)
    return None
