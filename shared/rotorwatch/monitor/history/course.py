"""Where a healthy 1X goes with load and speed, and the evidence, added up, that it has left that course.

Vectors are ratios to the baseline's 1X. Loads are per cent away from commissioning, and so is the speed.
"""

from collections.abc import Sequence
from math import exp

import numpy as np
from pydantic import BaseModel, Field

from rotorwatch.monitor.history import tuning


class Course(BaseModel):
    """It is learned over the first two days of running, and then never moves. An edge keeps it on disk."""

    learned_s: float = 0.0
    blocks: int = 0
    products: list[list[float]] = Field(default_factory=list)
    """While it learns: the sums of products of the terms and the vector's two parts."""
    lowest: list[float] = Field(default_factory=list)
    highest: list[float] = Field(default_factory=list)
    """Of each load and the speed. The fit does not reach beyond them."""
    weights: list[complex] = Field(default_factory=list)
    """Of the terms, once it is learned."""
    scatter: float = 0.0
    """Of a block about the fit."""
    beyond: dict[str, tuple[int, complex]] = Field(default_factory=dict)
    """Operating points met later, each with its blocks so far and its own offset from the fit."""
    felt: list[float] = Field(default_factory=list)
    """The loads as the metal feels them, late."""
    departure: complex = 0j
    """From the course, averaged over hours."""
    departed_s: float | None = None
    """When that was last small."""
    standing: bool = False

    def feel(self, loads: Sequence[float], elapsed_s: float) -> None:
        kept = exp(-elapsed_s / tuning.WARMING_S)
        self.felt = [now + kept * (was - now) for now, was in zip(loads, self.felt or loads, strict=True)]

    def expected(self, place: Sequence[float]) -> complex | None:
        """None until it is learned, and at an operating point that is still new."""
        if not self.weights:
            return None
        blocks, offset = (
            self.beyond.get(cell, (0, 0j)) if (cell := self._cell(place)) else (tuning.CELL_BLOCKS, 0j)
        )
        return self._fitted(place) + offset if blocks >= tuning.CELL_BLOCKS else None

    def within_reach(self, ratio: complex, place: Sequence[float]) -> bool:
        """Where nothing is expected yet: whether the change in operating point could have made this."""
        if self.weights:
            way, off = _distance(place, self._inside(place)), ratio - self._fitted(place) - self.departure
        else:
            way = max(_distance(place, [0.0] * len(place)), _distance([*self.felt, 0.0], [0.0] * len(place)))
            off = ratio - 1
        return abs(off) < min(tuning.REACH + tuning.REACH_A_POINT * way, tuning.FURTHEST_REACH)

    def take(self, ratio: complex, place: Sequence[float], lasted_s: float) -> None:
        """A block's means."""
        if (expected := self.expected(place)) is not None:
            share = 1 - exp(-min(lasted_s, tuning.LONGEST_BLOCK_S) / tuning.EVIDENCE_S)
            self.departure += share * (ratio - expected - self.departure)
        elif self.standing or not self.within_reach(ratio, place):
            return
        elif self.weights:
            blocks, offset = self.beyond.get(cell := self._cell(place), (0, 0j))
            own = ratio - self._fitted(place) - self.departure
            self.beyond[cell] = blocks + 1, offset + (own - offset) / (blocks + 1)
        else:
            self._learn(ratio, place, lasted_s)

    def _learn(self, ratio: complex, place: Sequence[float], lasted_s: float) -> None:
        self.lowest = np.minimum(place, self.lowest or place).tolist()
        self.highest = np.maximum(place, self.highest or place).tolist()
        row = np.array([*self._terms(place), ratio.real, ratio.imag])
        products = np.outer(row, row) + (self.products or 0.0)
        self.products, self.blocks = products.tolist(), self.blocks + 1
        self.learned_s += min(lasted_s, tuning.LONGEST_BLOCK_S)
        if self.learned_s < tuning.LEARN_S:
            return
        # A term that did not vary gets no weight.
        ridge = np.diag([0.0, *[tuning.RIDGE * self.blocks] * (len(row) - 3)])
        weights = np.linalg.solve(products[:-2, :-2] + ridge, products[:-2, -2:])
        left = np.trace(products[-2:, -2:]) - np.sum(weights * products[:-2, -2:])
        self.weights = [complex(*pair) for pair in weights.tolist()]
        self.scatter, self.products = float(max(left, 0.0) / self.blocks) ** 0.5, []
        # What crept in while it learned is a departure too: the course must pass by the baseline.
        if abs(off := self.weights[0] - 1) > tuning.REACH:
            self.weights[0] -= off

    def _terms(self, place: Sequence[float]) -> list[float]:
        *loads, speed = (value / 100 for value in self._inside(place))
        felt = [value / 100 for value in self._inside([*self.felt, 0.0])[:-1]]
        return [1.0, *loads, *felt, *(4 * value**2 for value in felt), 10 * speed]

    def _fitted(self, place: Sequence[float]) -> complex:
        return sum((weight * term for weight, term in zip(self.weights, self._terms(place), strict=True)), 0j)

    def _inside(self, place: Sequence[float]) -> list[float]:
        return [min(max(v, low), high) for v, low, high in zip(place, self.lowest, self.highest, strict=True)]

    def _cell(self, place: Sequence[float]) -> str:
        """How far a place lies beyond those that the fit saw, in steps. Empty within them."""
        widths = [tuning.CELL_LOAD] * (len(place) - 1) + [tuning.CELL_SPEED]
        steps = [
            round((v - near) / width)
            for v, near, width in zip(place, self._inside(place), widths, strict=True)
        ]
        return " ".join(map(str, steps)) if any(steps) else ""


def _distance(one: Sequence[float], other: Sequence[float]) -> float:
    """In points of load."""
    *loads, speed = (abs(a - b) for a, b in zip(one, other, strict=True))
    return sum(loads) + speed * tuning.CELL_LOAD / tuning.CELL_SPEED
