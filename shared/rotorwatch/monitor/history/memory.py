"""All that history knows of a baseline and that takes days to learn. An edge keeps it on disk."""

from collections.abc import MutableMapping
from dataclasses import dataclass, field

import numpy as np

from rotorwatch.monitor.history.course import Course
from rotorwatch.monitor.history.march import March
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.usual import ONE_X, Usual


@dataclass(slots=True)
class Step:
    """An imbalance that came between two records. No later record shows that it did."""

    began_s: float
    ended_s: float | None = None

    def covers(self, time_s: float) -> bool:
        """Even once it has ended, since a restart may read the last records again."""
        return self.ended_s is None or self.began_s <= time_s < self.ended_s


@dataclass(slots=True)
class Memory:
    course: Course | None = None
    march: March = field(default_factory=March)
    basis: list[float] = field(default_factory=list)
    """The baseline's sizes when this began. One that differs has been widened by a person."""
    lasting: list[FaultType] = field(default_factory=list)
    """What the course has found."""
    step: Step | None = None
    """The latest."""
    inherited: list[FaultType] | None = None
    """What stood when an earlier memory was lost.
    Nothing is left to judge it by, so only a person ends it."""

    @property
    def standing(self) -> list[FaultType]:
        standing = [*(self.inherited or ()), *self.lasting]
        if self.step and self.step.ended_s is None and "imbalance" not in standing:
            standing.append("imbalance")
        return [*standing, "shaft_crack"] if self.march.crack else standing

    @property
    def would_be_missed(self) -> bool:
        return bool(self.standing or self.inherited is not None or (self.course and self.course.learned))

    def inherit(self, kind: FaultType) -> None:
        if kind not in self.standing and not (self.course and self.course.learned):
            self.inherited = [*(self.inherited or ()), kind]

    def followed(self, usual: Usual) -> list[bool]:
        """Which of the quantities are still as the course learned them."""
        basis = (np.abs(usual.values) + usual.spreads) / usual.scales[ONE_X]
        self.basis = self.basis or basis.tolist()
        return list(np.isclose(basis, self.basis))


Memories = MutableMapping[str, Memory]
"""By `key_of` a baseline."""


def key_of(usual: Usual) -> str:
    return " ".join([usual.key, *usual.load])
