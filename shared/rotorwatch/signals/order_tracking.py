"""From samples even in time to samples even in shaft angle."""

from collections import defaultdict
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.spectra import LINES, REVOLUTIONS, SAMPLES_PER_REV, Lines, fast_length, rfft
from rotorwatch.signals.waveform import Samples

Value = TypeVar("Value", bound=np.floating)

_TOP_ORDER = SAMPLES_PER_REV / 2
_OVERSAMPLING = 3
"""Of the low-passed signal, which keeps cubic interpolation within 0.2 % up to 8X."""
_OVERHANG = 0.15
"""A record cut to whole nominal revolutions keeps its last one: the window all but hides what it lacks."""
_LEAST_PER_REV = 33
_FRAME = 1280
"""Holds 32 revolutions at the most samples a revolution that `fast_length` leaves."""
_ONE_WINDOW_UP_TO = 40
_WINDOWS_AT_ONCE = 128
"""So that a long record takes no more memory for them than a batch does."""
_GRID = np.arange(LINES, dtype=np.float32)


class Tracked(NamedTuple):
    samples: Samples
    """Whole revolutions, 32 samples each."""
    rpm: float
    rpm_per_s: float


def track(samples: Samples, rate_hz: float, marks: NDArray[np.float64]) -> Tracked:
    """Put an asynchronous record on the order grid by its keyphasor's marks."""
    rpms = 60 * rate_hz / np.diff(marks)
    slope = np.polyfit((marks[1:] + marks[:-1]) / (2 * rate_hz), rpms, 1)[0]
    rpm = 60 * rate_hz * (len(marks) - 1) / (marks[-1] - marks[0])
    return Tracked(resample_at_marks(samples, marks), float(rpm), float(slope))


def whole_revolutions(turns: NDArray[np.floating]) -> NDArray[np.intp]:
    return (turns + _OVERHANG).astype(np.intp)


def order_lines_at(lines: Lines, turns: NDArray[np.float64]) -> tuple[Lines, NDArray[np.float32]]:
    """What `order_lines` gives, from the FFTs (n, bins) of records that each hold so many steady `turns`.

    Nothing is resampled: each window is as long as its revolutions, and its spectrum is read between the
    bins. The complex lines are the middle window's, with phase from its centre.
    """
    least = np.ceil(turns * _LEAST_PER_REV).astype(int)
    pairs = (least >= _ONE_WINDOW_UP_TO * _LEAST_PER_REV) * ((least // _LEAST_PER_REV - 1) // REVOLUTIONS)
    alike: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
    for row, shape in enumerate(zip(map(fast_length, least.tolist()), pairs.tolist(), strict=True)):
        alike[shape].append(row)
    middle, amplitudes = (
        np.empty((len(turns), LINES), np.complex64),
        np.empty((len(turns), LINES), np.float32),
    )
    for (length, beside), members in alike.items():
        step = max(_WINDOWS_AT_ONCE // (2 * beside + 1), 1)
        for first in range(0, len(members), step):
            rows = slice(first, first + step) if len(alike) == 1 else members[first : first + step]
            windows = _windows(lines[rows, : length // 2 + 1], turns[rows], length, beside)
            sizes = np.abs(windows)
            middle[rows] = windows[:, beside]
            amplitudes[rows] = np.sqrt(np.square(sizes).mean(axis=1)) if beside else sizes[:, 0]
    return middle, amplitudes


def _windows(lines: Lines, turns: NDArray[np.float64], length: int, pairs: int) -> Lines:
    """(n, windows, 512): a window in the middle of each record, and so many `pairs` either side of it."""
    count, half = len(turns), min(length, _FRAME) // 2
    low_passed = np.fft.irfft(lines, length)  # 1 / length of its size
    per_rev = length / turns
    width = (np.clip(whole_revolutions(turns), 1, REVOLUTIONS) * per_rev).astype(np.float32)[:, None]
    if pairs:
        centres = length // 2 + (length - width) / 2 * np.linspace(-1, 1, 2 * pairs + 1)
        frames = np.lib.stride_tricks.sliding_window_view(
            np.pad(low_passed, [(0, 0), (half, half)]), 2 * half, 1
        )
        framed = frames[np.arange(count)[:, None], centres.astype(np.intp)]
    else:
        framed = low_passed[:, None, length // 2 - half : length // 2 + half]
    window = np.arange(half + 1, dtype=np.float32) * (np.float32(2 * np.pi) / width)
    np.cos(np.minimum(window, np.float32(np.pi), out=window), out=window)
    window += 1
    window *= 8 * half * length / width
    # With its centre at the first sample, and padded to twice its length, a window's spectrum is smooth.
    padded = np.zeros((count, 2 * pairs + 1, 4 * half), np.float32)
    np.multiply(framed[..., half:], window[:, None, :half], out=padded[..., :half])
    np.multiply(framed[..., :half], window[:, None, half:0:-1], out=padded[..., -half:])
    spectra = rfft(padded).reshape(-1, 2 * half + 1)
    steps = np.repeat(4 * half / (REVOLUTIONS * per_rev), 2 * pairs + 1).astype(np.float32)
    return _between(spectra, steps[:, None] * _GRID).reshape(count, -1, LINES)


def _between(spectra: Lines, places: NDArray[np.float32]) -> Lines:
    """Four-point Lagrange interpolation of each row of `spectra` at that row of `places`."""
    first = np.maximum(np.floor(places), 1)
    at = first.astype(np.intp)
    at += np.arange(-1, spectra.size - 1, spectra.shape[1])[:, None]
    t, flat = np.empty(places.shape, np.complex64), spectra.reshape(-1)
    t.real = t.imag = places - first
    # As pairs of reals, since numpy would make each real factor complex.
    around = (flat[offset:].take(at, mode="wrap").view(np.float32) for offset in range(4))
    return _lagrange(t.view(np.float32), *around).view(np.complex64)


def _lagrange(t: NDArray[Value], *around: NDArray[Value]) -> NDArray[Value]:
    """The cubic through four values at -1, 0, 1 and 2. It works in their place."""
    a, b, c, d = around
    d -= c
    c -= b  # the first difference
    a -= b
    a += c  # the second
    d -= c
    d -= a  # the third
    d *= (t + 1) * (1 / 3)
    d += a
    d *= (t - 1) * 0.5
    d += c
    d *= t
    d += b
    return d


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
    around = (values[..., offset:].take(first, axis=-1) for offset in range(4))
    return _lagrange((positions - first - 1).astype(values.dtype), *around)
