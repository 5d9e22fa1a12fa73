"""What a virtual fault adds to the shaft's orbit. Sizes are multiples of the machine's healthy 1X."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray


@dataclass
class Signature:
    lines: list[tuple[float, float]] = field(default_factory=list)
    """Order and size. Their phases are random."""
    one_x: complex = 0j
    """Added to the healthy 1X, taken as 1."""
    harmonics: NDArray[np.complex128] = field(default_factory=lambda: np.zeros(15, complex))
    """1X to 15X with their phases, counted from the healthy 1X's peak."""
    aligned: bool = False
    """Whether `lines` all peak together instead."""
    floor: float = 0.0
    """The RMS of added broadband noise."""
    unsteady: float = 0.0
    """How much the lines vary from one revolution to the next."""
    wander: float = 0.0
    """How far their timing strays, in turns."""
    precession: float | None = None
    """Of its greatest line that is no harmonic. If that is flat, so are the others."""
    lead_precession: float | None = None
    """That line's own instead, where it is a mode that the others only drive."""
    roundness: tuple[float, float] = (-0.3, 0.6)
    """The range of its harmonics' precession."""
    orbit: NDArray[np.complex128] | None = None
    """32 revolutions of motion, as x + iy with the healthy 1X's forward circle at 1."""
    needs_pair: bool = False
    """Whether only precession tells it from another class."""
    critical_order: float | None = None

    def add_family(self, rng: Generator, orders: np.ndarray, sizes: np.ndarray, scatter: float) -> None:
        self.lines += zip(orders, sizes * rng.lognormal(0, scatter, len(orders)), strict=True)

    def stands_out_beside(self, misaligned: "Signature") -> bool:
        """Whether it adds any line below 1X, or more above 2X than that misalignment alone could."""
        if self.orbit is not None:
            return not self.needs_pair
        above = np.linalg.norm(
            [*(size for order, size in self.lines if order > 2), *np.abs(self.harmonics[2:])]
        )
        two_x = abs(misaligned.harmonics[1]) or misaligned.lines[0][1]
        return any(order < 2 and order % 1 for order, _ in self.lines) or bool(above > 0.65 * two_x)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def turn(rng: Generator, widest: float = np.pi) -> complex:
    return complex(np.exp(1j * rng.uniform(-widest, widest)))
