"""What every analyser does: it learns its own part of a profile, and examines a batch to give findings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from rotorwatch.config import Strict
from rotorwatch.monitor.measure.batch import Batch
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.monitor.models.network import OnnxModel
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Fault


class Findings(NamedTuple):
    """An analyser grades its faults by their own growth. `Monitor` raises grades by level, and ranks."""

    faults: Sequence[Fault] = ()
    not_assessed: tuple[FaultType, ...] = ()
    note: str | None = None


class Learned(Strict):
    """What one analyser learned of a point in one band of speed."""

    def scaled(self, factor: float) -> Self:
        """The same in another unit."""
        raise NotImplementedError

    def without_references(self) -> Self | None:
        """What an overhaul leaves of it, which moves the keyphasor and the probes."""
        return self


class Analyser(Protocol):
    model: OnnxModel | None

    def __init__(self, learned: Mapping[Channel, Sequence[Any]], model: Path | None) -> None:
        """`learned` has every channel, with what `learn` gave for it, or nothing."""

    @staticmethod
    def learn(channel: Channel, healthy: HealthyRunning) -> Sequence[Learned | None]:
        """One for each band of speed, or none at all for a point that is not its business."""

    def examine(self, batch: Batch) -> dict[int, Findings]:
        """By row, for those that it has something to say of."""
