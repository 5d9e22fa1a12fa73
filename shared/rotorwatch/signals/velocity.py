"""Vibration velocity within a band, as ISO 20816 measures a casing."""

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.spectra import fast_length, hann, rfft
from rotorwatch.signals.units import BASE_UNITS, Unit, conversion, quantity
from rotorwatch.signals.waveform import Samples

HIGHEST_HZ = 1000.0
SLOW_RPM = 600.0
"""The band starts at 10 Hz, and at 2 Hz on a machine slower than this."""
_HANN_BANDWIDTH = 1.5
_HANN_REACH = 2.5
"""In bins: how far the main lobe of a line, or of drift, spreads."""


def band_velocity_mm_s(samples: Samples, rate_hz: float, unit: Unit, rpm: float | None) -> float:
    """The RMS of (n,) samples of any quantity. `rpm` is the machine's running speed."""
    length, bin_hz = fast_length(len(samples)), rate_hz / len(samples)
    lines = rfft((samples - samples.mean()) * hann(len(samples), length), length)
    hz = np.arange(min(int(HIGHEST_HZ * length / rate_hz) + 1, len(lines))) * (rate_hz / length)
    return velocity_of_lines_mm_s(np.abs(lines[: len(hz)]), hz, bin_hz, unit, rpm)


def velocity_of_lines_mm_s(
    amplitudes: NDArray[np.floating], hz: NDArray[np.floating], bin_hz: float, unit: Unit, rpm: float | None
) -> float:
    """The same from a Hann spectrum's peak amplitudes, at frequencies `hz` that may be closer than its
    bins."""
    lowest_hz = 2.0 if rpm and rpm < SLOW_RPM else 10.0
    lowest_hz = min(lowest_hz, (rpm or np.inf) / 60 - _HANN_REACH * bin_hz)  # never cut into 1X
    inside = (hz >= max(lowest_hz, _HANN_REACH * bin_hz)) & (hz <= HIGHEST_HZ)
    if len(hz) < 2 or not inside.any():
        return 0.0
    turning, kind = 2 * np.pi * hz[inside].astype(float), quantity(unit)
    to_mm_s = turning / 1000 if kind == "displacement" else 1000 / turning if kind == "acceleration" else 1.0
    velocities = amplitudes[inside].astype(float) * to_mm_s * conversion(unit, BASE_UNITS[kind])
    return float(np.sqrt(np.square(velocities).sum() / 2 * hz[1] / (_HANN_BANDWIDTH * bin_hz)))
