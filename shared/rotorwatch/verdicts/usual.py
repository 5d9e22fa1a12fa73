"""A baseline in the few numbers that history follows over load and time."""

from collections.abc import Mapping
from typing import NamedTuple

ONE_X, TWO_X, POSITION, QUANTITIES = 0, 1, 15, 16
"""Places among the quantities, which are 1X to 15X and then the journal's position."""


class Usual(NamedTuple):
    """One band of speed. Lines are as a reading measures them."""

    key: str
    """The same for as long as its 1X is, whatever the point's name and unit."""
    rpm: float
    load: Mapping[str, float]
    values: tuple[complex, ...]
    spreads: tuple[float, ...]
    scales: tuple[float, ...]
    """What a change of each is a share of."""
    phased: tuple[bool, bool]
    """Whether 1X and 2X are vectors, whose angle is the phase lag. All else is real."""
    gain: float
    """From a peak amplitude to the point's detector."""
    per_volt: float | None
    """Position for a volt of gap. It is 0 where the waveform's mean gives it, and None where nothing does."""
    casing: bool
