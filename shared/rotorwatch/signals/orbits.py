"""What two probes at one bearing show together."""

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.spectra import Amplitudes, Lines

DEFAULT_ANGLES_DEG = (-45.0, 45.0)
"""X right of top and Y left of it, counter-clockwise seen from the driver."""


def circle_weights(x_angle_deg: float, y_angle_deg: float, *, clockwise: bool) -> tuple[complex, complex]:
    """(a, b) such that a X + b Y is the shaft's position in a plane where rotation is positive."""
    x, y = np.radians([x_angle_deg, y_angle_deg]) * (-1 if clockwise else 1)
    return complex(-1j * np.exp(1j * y) / np.sin(y - x)), complex(1j * np.exp(1j * x) / np.sin(y - x))


def full_spectrum(
    x: Lines, y: Lines, a: complex | NDArray[np.complexfloating], b: complex | NDArray[np.complexfloating]
) -> tuple[Amplitudes, Amplitudes]:
    """The radii of each line's forward and reverse circles, from two probes' lines and `circle_weights`."""
    forward, reverse = np.abs(a * x + b * y) / 2, np.abs(a * x.conj() + b * y.conj()) / 2
    return forward.astype(np.float32), reverse.astype(np.float32)
