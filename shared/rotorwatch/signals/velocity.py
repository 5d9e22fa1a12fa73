"""Vibration velocity within a band, as ISO 20816 measures a casing."""

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.record_spectra import HANN_BANDWIDTH, spectra_of
from rotorwatch.signals.spectra import Amplitudes
from rotorwatch.signals.units import BASE_UNITS, Quantity, Unit, conversion, quantity
from rotorwatch.signals.waveform import Samples

Floats = NDArray[np.float64]

HIGHEST_HZ = 1000.0
SLOW_RPM = 600.0
"""The band starts at 10 Hz, and at 2 Hz on a machine slower than this."""
TO_VELOCITY: dict[Quantity, int] = {"displacement": 1, "velocity": 0, "acceleration": -1}
"""The power of frequency that turns each quantity into velocity."""
_HANN_REACH = 2.5
"""In bins: how far the main lobe of a line, or of drift, spreads."""


def band_velocity_mm_s(samples: Samples, rate_hz: float, unit: Unit, rpm: float | None) -> float:
    """The RMS of (n,) samples of any quantity. `rpm` is the machine's running speed."""
    spectra = spectra_of((samples - samples.mean())[None], 1)
    bin_hz = np.array([rate_hz / spectra.length])
    return float(velocities_mm_s(spectra.amplitudes, bin_hz, bin_hz, unit, np.array([rpm or np.inf]))[0])


def velocities_mm_s(
    amplitudes: Amplitudes, step_hz: Floats, bin_hz: Floats, unit: Unit, rpm: Floats
) -> Floats:
    """The same from (n, lines) peak amplitudes of Hann spectra, whose lines may be closer than their bins."""
    lowest_hz = np.minimum(
        np.where(rpm < SLOW_RPM, 2.0, 10.0), rpm / 60 - _HANN_REACH * bin_hz
    )  # never cut 1X
    lowest_hz = np.maximum(lowest_hz, _HANN_REACH * bin_hz)
    lines = np.arange(1.0, min(int(HIGHEST_HZ / step_hz.min()) + 1, amplitudes.shape[1]))
    inside = (lines >= (lowest_hz / step_hz)[:, None]) & (lines <= (HIGHEST_HZ / step_hz)[:, None])
    power = TO_VELOCITY[quantity(unit)]
    sums = np.square(amplitudes[:, 1 : len(lines) + 1] * inside, dtype=float) @ lines ** (2 * power)
    to_mm_s = (2 * np.pi * step_hz / 1000) ** power * conversion(unit, BASE_UNITS[quantity(unit)])
    return np.asarray(to_mm_s * np.sqrt(sums / 2 * step_hz / (HANN_BANDWIDTH * bin_hz)))
