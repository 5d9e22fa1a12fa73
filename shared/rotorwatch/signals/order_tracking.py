"""From samples even in time to samples even in shaft angle."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.spectra import SAMPLES_PER_REV, fast_length, hann, refine_peaks, rfft
from rotorwatch.signals.waveform import Samples

SPEED_SEARCH = 0.065
"""How far from its nominal speed a shaft is looked for. Motors slip, and nameplates are rounded."""
HARMONICS = np.arange(1, 9)
PROMINENT = 4.0
"""A peak counts at this multiple of the local median, which noise reaches on one line in 65,000."""
Value = TypeVar("Value", bound=np.floating)

_TOP_ORDER = SAMPLES_PER_REV / 2
_COMBS = np.linspace(1 - SPEED_SEARCH, 1 + SPEED_SEARCH, 261)[:, None] * HARMONICS
_OVERSAMPLING = 3
"""Of the low-passed signal, which keeps cubic interpolation within 0.2 % up to 8X."""


class Tracked(NamedTuple):
    samples: Samples
    """Whole revolutions, 32 samples each."""
    rpm: float
    confirmed: bool
    """Whether marks or shaft lines showed the speed. Otherwise it is the nominal one."""
    rpm_per_s: float | None = None


def track(
    samples: Samples, rate_hz: float, *, nominal_rpm: float = 0.0, marks: NDArray[np.float64] | None = None
) -> Tracked:
    """Put an asynchronous record on the order grid, by keyphasor marks or else by the speed it shows."""
    if marks is not None:
        rpms = 60 * rate_hz / np.diff(marks)
        slope = np.polyfit((marks[1:] + marks[:-1]) / (2 * rate_hz), rpms, 1)[0]
        rpm = 60 * rate_hz * (len(marks) - 1) / (marks[-1] - marks[0])
        return Tracked(resample_at_marks(samples, marks), float(rpm), True, float(slope))
    period = 60 * rate_hz / nominal_rpm
    smooth, scale = _low_pass(samples, period / (1 + SPEED_SEARCH))
    length = len(samples) * scale
    found = _speed_ratio(smooth[: int(length) : _OVERSAMPLING], period * scale / _OVERSAMPLING)
    step = period * scale / (found or 1.0)
    # A record cut to whole nominal revolutions keeps its last one: the window all but hides the overhang.
    positions = np.arange(int(length / step + 0.15) * SAMPLES_PER_REV) * (step / SAMPLES_PER_REV)
    return Tracked(_cubic(smooth, positions), nominal_rpm * (found or 1.0), found is not None)


def resample_at_marks(samples: Samples, marks: NDArray[np.float64]) -> Samples:
    """(..., n) samples at 32 a revolution between once-a-turn `marks`, given as fractional sample indices.

    The angle between marks follows a cubic, and aliases are removed in the angle domain, so both hold
    while the speed changes.
    """
    dense = 4 * SAMPLES_PER_REV
    smooth, scale = _low_pass(samples, float(np.diff(marks).min()))
    positions = _cubic(marks, np.arange((len(marks) - 1) * dense) / dense)
    by_angle, step = _low_pass(_cubic(smooth, positions * scale), dense)
    return _cubic(by_angle, np.arange(0, len(positions), dense // SAMPLES_PER_REV) * step)


def _low_pass(samples: Samples, period: float) -> tuple[Samples, float]:
    """The signal below 16 cycles a `period` of samples, oversampled, and its samples per original one."""
    count = samples.shape[-1]
    length = fast_length(count + min(count, int(2 * period) + 16))
    # The FFT joins the end to the start. Bridge them by fading between their point reflections, since a
    # step or a kink there would ring into the record.
    gap = length - count
    fade = np.cos(np.arange(gap, dtype=np.float32) * (np.pi / 2 / gap)) ** 2
    reach = np.minimum(np.arange(1, gap + 1), count - 1)
    after = 2 * samples[..., -1:] - samples[..., count - 1 - reach]
    before = 2 * samples[..., :1] - samples[..., reach[::-1]]
    spectrum = rfft(np.concatenate([samples, after * fade + before * (1 - fade)], axis=-1))
    kept = min(int(length * _TOP_ORDER / period) + 1, spectrum.shape[-1])
    new_length = fast_length(2 * _OVERSAMPLING * kept)
    smooth = np.fft.irfft(spectrum[..., :kept] * np.float32(new_length), new_length)
    return smooth.astype(np.float32, copy=False), new_length / length


def _cubic(values: NDArray[Value], positions: NDArray[np.floating]) -> NDArray[Value]:
    """Four-point Lagrange interpolation along the last axis."""
    if values.shape[-1] < 4:
        return np.asarray(np.interp(positions, np.arange(len(values)), values), values.dtype)
    first = np.clip(positions.astype(np.intp) - 1, 0, values.shape[-1] - 4)
    t = (positions - first).astype(values.dtype)
    a, b, c, d = (values[..., offset:].take(first, axis=-1) for offset in range(4))
    result: NDArray[Value] = a + t * (
        b - a + (t - 1) / 2 * (c - 2 * b + a + (t - 2) / 3 * (d - 3 * (c - b) - a))
    )
    return result


def _speed_ratio(samples: Samples, period: float) -> float | None:
    """True speed over nominal, from the comb of harmonics that fits the spectrum's peaks best."""
    revolutions = len(samples) / period
    if revolutions < 3:
        return None
    orders, prominence = _peaks(samples, period)
    if len(orders) == 0:
        return None
    nearest = np.searchsorted((orders[1:] + orders[:-1]) / 2, _COMBS)
    fit = np.exp(-(((orders[nearest] - _COMBS) / (0.2 / revolutions + 0.001 * HARMONICS)) ** 2))
    best = np.argmax((fit * np.log(prominence[nearest]) / np.sqrt(HARMONICS)).sum(axis=1))
    matched, peaks = fit[best] > 0.3, nearest[best]
    # One stray line fits some comb by chance; 1X itself, or three harmonics together, do not.
    if not (matched[0] or matched.sum() >= 3):
        return None
    weights = (HARMONICS * np.minimum(prominence[peaks], 1000)) ** 2 * matched
    return float(orders[peaks] / HARMONICS @ weights / weights.sum())


def _peaks(samples: Samples, period: float) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """The nominal orders of the peaks that stand out, and their height over the median around them."""
    length = fast_length(len(samples))
    per_order = length / period
    spectrum = np.abs(rfft((samples - samples.mean()) * hann(len(samples), length), length))
    width = max(int(per_order), 24)
    bands = min(int((HARMONICS[-1] + 1) * per_order / width) + 1, len(spectrum) // width)
    if bands == 0:
        return np.empty(0), np.empty(0)
    spectrum = spectrum[: bands * width]
    # A short record's lines are mostly the skirts of its harmonics, so its floor is a lower quantile.
    rank = width // 2 if per_order > 16 else width // 3
    floor = np.partition(spectrum.reshape(bands, width), rank)[:, rank].repeat(width) + 1e-4 * spectrum.max()
    middle = spectrum[1:-1]
    at = 1 + np.flatnonzero(
        (middle > spectrum[:-2]) & (middle >= spectrum[2:]) & (middle > PROMINENT * floor[1:-1])
    )
    offset, height = refine_peaks(spectrum[at[:, None] + (-1, 0, 1)], length / len(samples))
    return (at + offset) / per_order, height / floor[at]
