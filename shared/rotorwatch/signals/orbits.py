"""What two probes at one bearing show together."""

from typing import Any

import numpy as np

DEFAULT_ANGLES_DEG = (-45.0, 45.0)
"""X right of top and Y left of it, counter-clockwise seen from the driver."""


def circle_weights(x_angle_deg: float, y_angle_deg: float, *, clockwise: bool) -> tuple[complex, complex]:
    """(a, b) such that a X + b Y is the shaft's position in a plane where rotation is positive."""
    x, y = np.radians([x_angle_deg, y_angle_deg]) * (-1 if clockwise else 1)
    return complex(-1j * np.exp(1j * y) / np.sin(y - x)), complex(1j * np.exp(1j * x) / np.sin(y - x))


def full_spectrum(x: Any, y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """The radii of the forward and reverse circles, from two probes' lines and `circle_weights`.

    Each is a complex number, or an array of them."""
    return abs(a * x + b * y) / 2, abs(a * x.conjugate() + b * y.conjugate()) / 2
