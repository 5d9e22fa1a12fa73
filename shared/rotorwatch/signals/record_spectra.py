"""The one FFT of a record, which finding its speed, its orders, its levels and its envelopes all share."""

import math
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rotorwatch.signals.spectra import Amplitudes, Lines, rfft
from rotorwatch.signals.waveform import Samples

SEGMENT_REVOLUTIONS = 110
"""Over more, drifting speed and slip smear a line, so a longer record is cut into equal segments."""
TAPER_PARTS = 32
"""Each end fades over one such part, or a strong 1X would leak into every band."""
HANN_BANDWIDTH = 1.5
"""In bins."""

# Every length with no prime factor above 5: closely spaced, so that cutting a record to one loses little.
_FAST_LENGTHS = sorted(2**a * 3**b * 5**c for a in range(28) for b in range(9) for c in range(8))


@dataclass(slots=True)
class Spectra:
    """Of n records of one length."""

    length: int
    """Of a segment, in samples."""
    lines: Lines
    """(n, segments, bins), with only their ends tapered."""
    of_segments: Amplitudes
    """(n, segments, bins), peak, under a Hann window."""
    amplitudes: Amplitudes
    """(n, bins): their RMS over the segments."""

    @property
    def segments(self) -> int:
        return int(self.lines.shape[1])


def fast_length_above(least: int) -> int:
    return int(_FAST_LENGTHS[bisect_left(_FAST_LENGTHS, least)])


def segment_count(samples: int, revolutions: float) -> int:
    return max(min(math.ceil(revolutions / SEGMENT_REVOLUTIONS), samples // 256), 1)


def spectra_of(centred: Samples, segments: int) -> Spectra:
    """(n, samples) with no DC."""
    length = _FAST_LENGTHS[bisect_right(_FAST_LENGTHS, centred.shape[1] // segments) - 1]
    lines = rfft(centred[:, : segments * length].reshape(len(centred), segments, length) * _taper(length))
    # A Hann window is three taps in frequency, and is near zero where the taper is.
    flat = lines.reshape(-1)
    windowed = flat + flat
    windowed[1:] -= flat[:-1]
    windowed[:-1] -= flat[1:]
    each = np.abs(windowed).reshape(lines.shape)
    each[..., 0] = each[..., -1] = 0
    together = each[:, 0] if segments == 1 else np.sqrt(np.einsum("ijk,ijk->ik", each, each) / segments)
    return Spectra(length, lines, each, together)


def peak_offsets(below: Amplitudes, at: Amplitudes, above: Amplitudes) -> Amplitudes:
    """How far a Hann peak lies from its highest bin. It is exact for a lone tone."""
    return np.asarray(2 * (above - below) / (below + 2 * at + above + np.float32(1e-30)))


def peak_heights(at: Amplitudes, offsets: Amplitudes) -> Amplitudes:
    """The tone's own amplitude, within a per cent."""
    return np.asarray(at * (1 + 0.7 * np.minimum(offsets * offsets, 0.25)))


def medians_around(amplitudes: Amplitudes, block: int = 32) -> Amplitudes:
    """For each bin, the median of its block."""
    blocks = max(len(amplitudes) // block, 1)
    ranked = np.sort(amplitudes[: blocks * block].reshape(blocks, -1))
    medians = ranked[:, ranked.shape[1] // 2]
    return np.concatenate([medians, medians[-1:]]).repeat(block)[: len(amplitudes)]


@lru_cache(maxsize=64)
def _taper(length: int) -> Samples:
    taper, part = np.ones(length, np.float32), length // TAPER_PARTS
    taper[:part] = np.hanning(2 * part + 1)[:part]
    taper[length - part :] = taper[:part][::-1]
    return taper
