"""Envelope spectra: how the loudness of a signal's high frequencies repeats in time."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from rotorwatch.signals.waveform import Samples

# Where a defect rings is not known beforehand, so every band is demodulated. The bands overlap so that no
# resonance is cut in two, and are fixed in Hz so that records at different sample rates compare.
BANDS_HZ = tuple((500.0 * 2**octave, 1500.0 * 2**octave) for octave in range(6))
NARROWEST_BAND_HZ = 900.0
USABLE_SHARE_OF_RATE = 0.47  # above this an anti-alias filter has left only its own noise
# Half octaves from 500 Hz to 45 kHz, in which the broadband level is kept.
LEVEL_EDGES_HZ = 500.0 * 2 ** (np.arange(14) / 2)
RAW, WHITENED = 0, 1
WHITENING_LINES = 64  # a median over so many lines follows resonances and passes under tones
TONE_OVER_MEDIAN = 2.0  # cuts one line of noise in sixteen, and every tone that could beat with another


@dataclass(slots=True)
class BandEnvelopes:
    """A record's envelope spectra, in the first few of `BANDS_HZ`."""

    depth: NDArray[np.float32]
    """Modulation depth, (2, bands, lines): a line's amplitude over the envelope's mean. The first axis is
    `RAW`, which favours the loudest resonance, and `WHITENED`, a squared envelope blind to steady tones."""
    mean: NDArray[np.float32]
    """Each band's mean envelope, in the signal's unit."""
    level: NDArray[np.float32]
    """Mean amplitude density between `LEVEL_EDGES_HZ`, in the signal's unit over the root of a hertz."""
    step_hz: float
    segments: int
    """How many pieces of the record were averaged."""


def envelope_spectrum(samples: NDArray[np.floating]) -> NDArray[np.float32]:
    """Peak amplitudes of the Hilbert envelope's lines, without its mean: (..., n) -> (..., n // 2 + 1)."""
    length = samples.shape[-1]
    spectrum = fft.rfft(samples)
    spectrum[..., 0] = 0
    envelope = 2 * np.abs(fft.ifft(spectrum, length))
    lines = fft.rfft(envelope - envelope.mean(axis=-1, keepdims=True))
    return np.asarray(2 / length * np.abs(lines), np.float32)


def usable_bands(sample_rate_hz: float) -> list[tuple[float, float]]:
    """The bands that a record at this rate holds, cut off where it ends."""
    top_hz = USABLE_SHARE_OF_RATE * sample_rate_hz
    return [(low, min(high, top_hz)) for low, high in BANDS_HZ if top_hz - low >= NARROWEST_BAND_HZ]


def band_envelopes(
    samples: Samples, sample_rate_hz: float, *, top_hz: float, longest_segment_s: float
) -> BandEnvelopes:
    """Demodulate every usable band of `samples` (n,), keeping envelope lines up to `top_hz`.

    A record longer than `longest_segment_s` is cut into equal pieces whose spectra are averaged in power.
    """
    segments = math.ceil(len(samples) / (longest_segment_s * sample_rate_hz))
    length = fft.prev_fast_len(len(samples) // segments, real=True)
    step_hz = sample_rate_hz / length
    pieces = samples[: segments * length].reshape(segments, length)
    scale = float(np.abs(pieces).max()) or 1.0  # keeps single precision in range, whatever the unit
    spectrum = fft.rfft(pieces * np.float32(1 / scale))
    magnitude = np.abs(spectrum)
    spectra = np.stack([spectrum, spectrum * _whitening(magnitude)])

    bands = usable_bands(sample_rate_hz)
    lines = math.ceil(top_hz / step_hz)
    depth = np.zeros((2, len(bands), lines), np.float32)
    mean = np.empty(len(bands), np.float32)
    for band, (low_hz, high_hz) in enumerate(bands):
        first, last = round(low_hz / step_hz), round(high_hz / step_hz)
        kept = min(lines, last - first)  # a band cannot beat faster than it is wide
        # Transforming the band's own lines alone shifts it to zero and decimates it in one step.
        size = fft.next_fast_len(last - first + kept, real=True)
        envelope = np.abs(fft.ifft(spectra[..., first:last], size, norm="forward"))
        envelope[WHITENED] *= envelope[WHITENED]  # squared, sparse impacts stand further out of white noise
        envelope *= _hann(size)
        amplitude = np.abs(fft.rfft(envelope)[..., :kept])
        total = amplitude[..., :1] + np.float32(1e-12)
        depth[:, band, 2:kept] = np.sqrt(np.square(amplitude[..., 2:] * (2 / total)).sum(axis=1) / segments)
        mean[band] = total[RAW].mean() * 4 * scale / (size * length)

    edges = (LEVEL_EDGES_HZ[LEVEL_EDGES_HZ <= bands[-1][1]] / step_hz).astype(int)
    sums = np.add.reduceat(magnitude[:, : edges[-1]], edges[:-1], axis=1).sum(axis=0)
    level = sums / np.diff(edges) * (scale / segments * math.sqrt(2 / (length * sample_rate_hz)))
    return BandEnvelopes(depth, mean, level.astype(np.float32), step_hz, segments)


def _whitening(magnitude: NDArray[np.float32]) -> NDArray[np.float32]:
    """Gains that level a spectrum's floor and cut its tones down to it."""
    segments, lines = magnitude.shape
    whole = lines - lines % WHITENING_LINES
    blocks = magnitude[:, :whole].reshape(segments, -1, WHITENING_LINES)
    medians = np.sort(blocks)[..., WHITENING_LINES // 2, None] + np.float32(1e-9)
    gains = np.zeros_like(magnitude)
    gains[:, :whole] = (1 / np.maximum(blocks, TONE_OVER_MEDIAN * medians)).reshape(segments, whole)
    return gains


@lru_cache(maxsize=64)
def _hann(size: int) -> NDArray[np.float32]:
    return np.hanning(size + 1)[:-1].astype(np.float32)
