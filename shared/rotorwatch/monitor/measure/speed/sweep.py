"""Whether the speed changes within a record that has no speed signal: its lines all move by one ratio."""

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure import tuning
from rotorwatch.signals.record_spectra import Spectra, fast_length_above, medians_around, spectra_of

_STEP = 0.0025
"""Of the logarithmic axis, on which a change of speed is a shift."""
_LOWEST_BIN, _TOP_ORDER, _FLOOR_BINS = 3, 48, 64


def smeared(spectra: Spectra, bin_hz: NDArray[np.float64], rpm: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The rows that are worth `sweep_per_s`: their tallest line is not sharp, or is only the mains."""
    amplitudes, rows = spectra.amplitudes, np.arange(len(bin_hz))
    top = np.clip(amplitudes.argmax(axis=1), 2, amplitudes.shape[1] - 3)
    beside = amplitudes[rows, top - 2] + amplitudes[rows, top + 2]
    hum = np.abs(top[:, None] - np.array([100, 120]) / bin_hz[:, None]).min(axis=1) < 1
    hum &= np.abs(top - rpm / 60 / bin_hz) > 1  # unless that is 1X
    return np.asarray((beside > tuning.SMEARED * amplitudes[rows, top]) | hum)


def sweep_per_s(spectra: Spectra, at: int, bin_hz: float, shaft_hz: float) -> float:
    """As a share of the speed; 0 where it is steady, or nothing shows."""
    if spectra.segments * shaft_hz / bin_hz < tuning.SWEEP_TURNS:
        return 0.0
    top = min(int(_TOP_ORDER * shaft_hz / bin_hz), spectra.amplitudes.shape[1])
    if spectra.segments > 1:
        ends, apart_s = spectra.of_segments[at, [0, -1], :top], (spectra.segments - 1) / bin_hz
    else:
        low_passed = np.fft.irfft(spectra.lines[at, 0, :top], 4 * fast_length_above(top // 2 + 1))
        halves = spectra_of(low_passed[None].astype(np.float32, copy=False), 2)
        ends, apart_s = halves.of_segments[0, :, : top // 2], 0.5 / bin_hz
    if (bins := ends.shape[1]) < _FLOOR_BINS:
        return 0.0
    places = np.exp(np.arange(np.log(_LOWEST_BIN), np.log(bins - 1), _STEP))
    weights = np.sqrt(places * _STEP)  # so that each bin counts once
    first, last = (
        weights
        * np.interp(places, np.arange(bins), np.log(np.maximum(end / floor / tuning.SWEEP_OVER_FLOOR, 1)))
        for end in ends
        for floor in [medians_around(end, _FLOOR_BINS) + 1e-3 * end.max() + 1e-30]
    )
    reach = round(tuning.WIDEST_SWEEP / _STEP)
    fits = np.correlate(np.pad(last, reach), first)
    best = int(fits.argmax())
    shift, whole = (best - reach) * _STEP, np.sqrt((first @ first) * (last @ last))
    moved = abs(shift) > tuning.LEAST_SWEEP and fits[best] > tuning.SWEEP_OVER_STEADY * fits[reach]
    return (
        shift / apart_s
        if moved and fits[best] > max(tuning.SWEEP_FIT * whole, tuning.SWEEP_EVIDENCE)
        else 0.0
    )
