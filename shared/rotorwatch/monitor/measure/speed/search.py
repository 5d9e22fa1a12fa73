"""What is known of a shaft before a record of it is read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.speed.landmarks import Landmark

Floats = NDArray[np.float64]
HARMONICS = np.arange(1.0, 9)


@dataclass(frozen=True)
class Search:
    """What is known of a point's shaft before its record is read."""

    mains_hz: tuple[int, ...] = (50, 60)
    usual_rpm: float = 0.0
    """Where a fixed speed was while its baseline was learned."""
    range_rpm: tuple[float, float] | None = None
    """Of a variable speed: its least operating speed, and its rated one."""
    orders: tuple[float, ...] = ()
    """Lines beside its harmonics that follow it: vanes, a mesh, other shafts, and what its baseline saw."""
    to_velocity: int = 0
    """The power of frequency that turns the point's amplitudes into velocities."""
    casing: bool = False
    trust: tuple[float, ...] = (1.0,) * len(HARMONICS)
    """How much each harmonic counts in refining the speed."""
    mesh: float = 0.0
    """A gear's order, which gives the speed more exactly than any harmonic."""
    slip: float = 0.0
    """How far off the `orders` that are no whole ones may be, beyond a belt."""
    landmarks: tuple[tuple[float, Sequence[Landmark]], ...] = ()
    """Of a variable speed's baseline, with each band's speed."""

    @cached_property
    def packed(self) -> bytes:
        """Its usual speed, two mains and `trust`, so that a batch's are gathered in one step."""
        return np.array([self.usual_rpm, self.mains_hz[0], self.mains_hz[-1], *self.trust]).tobytes()

    @cached_property
    def landmark_table(self) -> Floats:
        """(bands, lines, 2): orders and amplitudes. A band with fewer repeats its own."""
        return np.array(
            [np.resize(marks or [Landmark(1, 0)], (tuning.LANDMARKS, 2)) for _, marks in self.landmarks]
        )

    @cached_property
    def nearby(self) -> "Search":
        """For a record whose speed is already known to within a few per cent."""
        return replace(self, range_rpm=None)
