"""Order spectra of synchronous samples. Time is the last axis, so each function takes a batch."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.waveform import Samples

SAMPLES_PER_REV = 32
REVOLUTIONS = 32
"""Of a full window, and so the number of lines an order."""
LINES = SAMPLES_PER_REV * REVOLUTIONS // 2
ONE_X_TWO_X = slice(REVOLUTIONS, 2 * REVOLUTIONS + 1, REVOLUTIONS)
ORDERS = np.arange(LINES, dtype=np.float32) / REVOLUTIONS

_WINDOWS_AT_ONCE = 64
_SCALLOP = 0.6430, 0.2758
"""A Hann peak b bins from a line is (1 - b**2) / sinc(b) times as high. These give that to 0.01 %."""

Amplitudes = NDArray[np.float32]
Lines = NDArray[np.complex64]


def rfft(samples: Samples, length: int | None = None) -> Lines:
    """The FFT over its length. With any other scaling numpy works in double precision, eight times slower."""
    return np.fft.rfft(samples, length, norm="forward").astype(np.complex64, copy=False)


@lru_cache
def fast_length(least: int) -> int:
    """A length with no prime factor above 5, at most a fifth over `least`."""
    return min(base << max(-(-least // base) - 1, 0).bit_length() for base in (16, 18, 20, 24, 25, 27, 30))


def order_spectrum(samples: Samples) -> Amplitudes:
    """The paper's spectrum, 2|FFT|/L with no window: (..., L) samples give (..., L / 2) peak amplitudes."""
    amplitudes: Amplitudes = 2 * np.abs(rfft(samples)[..., : samples.shape[-1] // 2])
    return amplitudes


@lru_cache(maxsize=32)
def hann(length: int, padded: int = 1) -> Samples:
    """A periodic Hann window, scaled so that a tone reads its peak amplitude in `rfft(..., padded)`."""
    return np.asarray(
        (1 - np.cos(2 * np.pi * np.arange(length) / length)) * (2 * padded / length), np.float32
    )


def order_lines(centred: Samples, samples_per_rev: int) -> tuple[Lines, Amplitudes]:
    """Hann spectra on the common grid of 512 lines, 1/32 order apart, of (..., n) samples with no DC.

    Returns the first window's complex lines and the RMS-averaged amplitudes of all windows. A record under
    32 revolutions is windowed at its own length and read off at the grid's orders: its peaks stay as wide
    as its resolution makes them.
    """
    revolutions = centred.shape[-1] // samples_per_rev
    if revolutions <= REVOLUTIONS:
        lines = _on_grid(centred[..., : revolutions * samples_per_rev], samples_per_rev)
        return lines, np.abs(lines)
    # Windows overlap by half, until there are so many that overlap adds only work.
    count = (
        -(-revolutions // 16) - 1 if revolutions < _WINDOWS_AT_ONCE * 16 else -(-revolutions // REVOLUTIONS)
    )
    starts = np.linspace(0, revolutions - REVOLUTIONS, count).astype(int) * samples_per_rev
    windows = np.lib.stride_tricks.sliding_window_view(centred, REVOLUTIONS * samples_per_rev, axis=-1)
    power = np.zeros((*centred.shape[:-1], LINES), np.float32)
    for first in reversed(range(0, count, _WINDOWS_AT_ONCE)):
        lines = _on_grid(windows[..., starts[first : first + _WINDOWS_AT_ONCE], :], samples_per_rev)
        power += np.square(np.abs(lines)).sum(axis=-2)
    return lines[..., 0, :], np.sqrt(power / np.float32(count))


def _on_grid(window: Samples, samples_per_rev: int) -> Lines:
    padded = samples_per_rev * REVOLUTIONS
    lines = rfft(window * hann(window.shape[-1], padded), padded)[..., :LINES]
    if lines.shape[-1] < LINES:
        lines = np.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, LINES - lines.shape[-1])])
    return lines


def refine_peaks(
    around: NDArray[np.floating], lines_per_bin: NDArray[np.floating] | float = 1.0
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Where between lines a Hann peak lies, and its true height.

    `around` (..., 3) holds the amplitudes below, at and above each peak. Returns the offset in lines, within
    a half either way, and the amplitude.
    """
    logs = np.log(around + 1e-30)
    below, at, above = logs[..., 0], logs[..., 1], logs[..., 2]
    rise = above - below
    offset = 0.5 * rise / np.maximum(np.maximum(at + at - below - above, 1e-6), np.abs(rise))
    offset -= offset * (0.08 - 0.32 * offset**2) / lines_per_bin**2  # a Hann lobe is not quite a Gaussian
    squared = (offset / lines_per_bin) ** 2
    return offset, around[..., 1] * (1 + squared * (_SCALLOP[0] + _SCALLOP[1] * squared))


def phase_lag_deg(lines: Lines) -> NDArray[np.float32]:
    """The lag from the first sample to the next positive peak, 0-360."""
    lag: NDArray[np.float32] = (360 - np.degrees(np.arctan2(lines.imag, lines.real))) % 360
    return lag
