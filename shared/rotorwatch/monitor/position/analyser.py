"""Thrust position: the signed DC value of an axial probe, against the site's limits and its baseline."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat

from rotorwatch.monitor.analyser import Findings, Learned
from rotorwatch.monitor.guards.limits import LevelLimits
from rotorwatch.monitor.measure.bands import HealthyRunning
from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.models.network import OnnxModel
from rotorwatch.monitor.position import tuning
from rotorwatch.signals.units import conversion
from rotorwatch.verdicts.reading import Evidence, Fault


class PositionBaseline(Learned):
    """In the point's unit. An axial point has one for all speeds."""

    mean: float
    spread: NonNegativeFloat

    @classmethod
    def of(cls, positions: Sequence[float]) -> Self | None:
        return cls(mean=float(np.mean(positions)), spread=float(np.std(positions))) if positions else None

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

    @staticmethod
    def learn(channel: Channel, healthy: HealthyRunning) -> list[PositionBaseline | None]:
        return [PositionBaseline.of(healthy.positions)] if channel.axial else []

    def examine(self, batch: Batch) -> dict[int, Findings]:
        return {
            index: self._thrust(row)
            for index, row in enumerate(batch.rows)
            if row.channel.axial and row.regime not in (None, "stopped")
        }

    def _thrust(self, row: Row) -> Findings:
        """The baseline counts only under the thrust of steady running."""
        channel, limits, position = row.channel, row.channel.point.limits, row.position
        assert position is not None
        baseline = next(iter(self._learned[channel]), None) if row.regime == "steady" else None
        grade = LevelLimits(channel.machine, channel.point).grade(abs(position), None, 1.0)
        if not grade and baseline:
            material = (
                tuning.SHIFT_ALERT_SHARE * limits.alert
                if limits
                else tuning.SHIFT_UM * conversion("um", channel.unit)
            )
            least = max(material / channel.point.sensitivity, tuning.DEVIATIONS * baseline.spread)
            shift = abs(position - baseline.mean) / least
            grade = 2 if shift > tuning.PLAN_SHIFT else 1 if shift > 1 else 0
        if grade:
            evidence = Evidence("position", 0.0, 0.0, position, baseline.mean if baseline else None)
            return Findings([Fault("axial_shift", 1.0, grade, (evidence,))])
        if limits is None and baseline is None:
            return Findings((), ("axial_shift",), "Thrust position needs limits or a baseline.")
        return Findings()
