"""A regression on speed and load that knows where it has no data. It is recursive Bayesian least squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.stored import Array

Quantities = NDArray[Any]
"""One number for each of a `Usual`'s quantities: a change from the baseline, as a share of its scale."""
Terms = NDArray[np.float64]


class Place(NamedTuple):
    """An operating point, in per cent away from commissioning."""

    speed: float
    loads: Sequence[float]
    soon: Sequence[float]
    late: Sequence[float]
    """These two are the loads as the metal feels them."""

    @classmethod
    def of_baseline(cls, loads: int) -> Self:
        return cls(0.0, *[[0.0] * loads] * 3)

    @property
    def way(self) -> float:
        """How far that is, in points of load."""
        loads = max(sum(map(abs, each)) for each in (self.loads, self.late))
        return loads + abs(self.speed) * tuning.BY_SPEED / tuning.BY_LOAD

    def terms(self) -> Terms:
        """Each is scaled by how much it may matter, so that every weight has a prior of unit variance."""
        terms = [tuning.AT_FIRST, tuning.BY_SPEED * self.speed, tuning.BY_SPEED * self.speed**2 / 10]
        for now, soon, late in zip(self.loads, self.soon, self.late, strict=True):
            bends = [0.0] * (2 * tuning.KNOTS + 2)
            knot, part = divmod(min(max(soon / tuning.KNOT_POINTS + tuning.KNOTS, 0.0), 2 * tuning.KNOTS), 1)
            bends[int(knot) : int(knot) + 2] = tuning.BY_BEND * (1 - part), tuning.BY_BEND * part
            terms += (tuning.BY_LOAD * soon, tuning.BY_LAG * (now - soon), tuning.BY_LAG * (late - soon))
            terms += bends[:-1]
        return np.array(terms)


@dataclass(frozen=True, slots=True)
class Fit:
    weights: Array
    """(terms, quantities)"""
    covariance: Array
    """(terms, terms), the same for every quantity."""

    @classmethod
    def blank(cls, terms: int, quantities: int) -> Self:
        return cls(np.zeros((terms, quantities), np.complex64), np.eye(terms))

    def at(self, terms: Terms) -> tuple[Quantities, float]:
        """What it expects, and the standard error of that."""
        return terms @ self.weights, max(float(terms @ self.covariance @ terms), 0.0) ** 0.5

    def taught(self, terms: Terms, off: Quantities, hours: float) -> "Fit":
        """By a block that was `off` what it expected. Where it is sure already, that hardly moves it."""
        lean = self.covariance @ terms
        gain = lean / (terms @ lean + tuning.HOURS_SCATTER**2 / min(hours, 1.0))
        return Fit(self.weights + np.outer(gain, off).astype("c8"), self.covariance - np.outer(gain, lean))

    def shifted(self, by: Quantities) -> "Fit":
        """Everywhere."""
        weights = self.weights.copy()
        weights[0] += by / tuning.AT_FIRST
        return Fit(weights, self.covariance)
