"""Envelope spectra: how the loudness of a signal's high frequencies repeats in time."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rotorwatch.signals.record_spectra import fast_length_above, spectra_of
from rotorwatch.signals.spectra import Lines, rfft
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
    level: NDArray[np.float64]
    """The noise under the tones between `LEVEL_EDGES_HZ`, as RMS over the root of a hertz."""
    sample_rate_hz: float
    step_hz: float
    segments: int
    """How many pieces of the record were averaged."""


def envelope_spectrum(samples: Samples) -> NDArray[np.float32]:
    """Peak amplitudes of the Hilbert envelope's lines, without its mean: (..., n) -> (..., n // 2 + 1)."""
    length = samples.shape[-1]
    spectrum = rfft(samples)
    spectrum[..., 0] = 0
    lines = rfft(2 * length * np.abs(np.fft.ifft(spectrum, length)))
    lines[..., 0] = 0
    return np.asarray(2 * np.abs(lines))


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
    spectra = spectra_of((samples - samples.mean())[None], segments)
    return envelopes_of(spectra.lines[0], sample_rate_hz / spectra.length, top_hz)


def envelopes_of(fft: Lines, step_hz: float, top_hz: float) -> BandEnvelopes:
    """The same from the FFTs of a record's segments, (segments, bins)."""
    segments, sample_rate_hz = len(fft), 2 * (fft.shape[1] - 1) * step_hz
    spectra, medians, scale = _raw_and_whitened(fft)
    bands = usable_bands(sample_rate_hz)
    lines = math.ceil(top_hz / step_hz)
    spans = [(round(low / step_hz), min(round(high / step_hz), spectra.shape[-1])) for low, high in bands]
    depth = np.zeros((2, len(bands), lines), np.float32)
    mean = np.empty(len(bands), np.float32)
    for group in _groups([last - first for first, last in spans], segments):
        widest = spans[group[0]][1] - spans[group[0]][0]
        size = fast_length_above(widest + min(lines, widest))
        # Transforming a band's own lines alone shifts it to zero and decimates it in one step.
        shifted = np.zeros((2, len(group), segments, size), np.complex64)
        for row, band in enumerate(group):
            first, last = spans[band]
            shifted[:, row, :, : last - first] = spectra[..., first:last]
        envelope = np.abs(np.fft.ifft(shifted, out=shifted))  # type: ignore[arg-type]
        envelope[WHITENED] *= envelope[WHITENED]  # squared, sparse impacts stand further out of white noise
        envelope *= _hann(size)
        amplitude = np.abs(rfft(envelope)[..., : min(lines, widest)])
        total = amplitude[..., :1] + np.float32(1e-30)
        amplitude *= 2 / total
        ratio = np.sqrt(np.square(amplitude).mean(axis=2)) if segments > 1 else amplitude[:, :, 0]
        mean[group] = total[RAW].sum(axis=(1, 2)) * (4 * scale * size / segments)
        for row, band in enumerate(group):
            kept = min(lines, spans[band][1] - spans[band][0])  # a band cannot beat faster than it is wide
            depth[:, band, 2:kept] = ratio[:, row, 2:kept]

    edges_hz = LEVEL_EDGES_HZ[: np.searchsorted(LEVEL_EDGES_HZ, bands[-1][1])]
    area = np.concatenate([[0], np.cumsum(medians.sum(axis=0))])
    edges = edges_hz / (step_hz * WHITENING_LINES)
    level = np.diff(np.interp(edges, np.arange(len(area)), area)) / np.diff(edges)
    level *= scale / segments * math.sqrt(2 / (math.log(2) * step_hz))
    return BandEnvelopes(depth, mean, level, sample_rate_hz, step_hz, segments)


def _groups(widths: list[int], segments: int) -> list[list[int]]:
    """Bands to transform together, the widest first. The FFT does four rows at little more than the cost
    of two, so a record in one piece has its bands paired with others of about their width."""
    groups: list[list[int]] = []
    for band in sorted(range(len(widths)), key=lambda band: -widths[band]):
        if segments == 1 and groups and len(groups[-1]) == 1 and 2 * widths[band] >= widths[groups[-1][0]]:
            groups[-1].append(band)
        else:
            groups.append([band])
    return groups


def _raw_and_whitened(spectrum: Lines) -> tuple[Lines, NDArray[np.float32], float]:
    """A spectrum beside itself with its floor levelled and its tones cut down; that floor, by block; and
    what both were divided by to keep single precision in range in any unit."""
    segments, lines = spectrum.shape
    raw = spectrum[:, : lines - lines % WHITENING_LINES].reshape(segments, -1, WHITENING_LINES)
    magnitude = np.abs(raw)
    ranked = np.sort(magnitude)
    scale = float(ranked[..., -1].max()) + 1e-20
    medians = ranked[..., WHITENING_LINES // 2] + np.float32(1e-12 * scale)
    np.maximum(magnitude, TONE_OVER_MEDIAN * medians[..., None], out=magnitude)
    both = np.empty((2, *raw.shape), np.complex64)
    np.multiply(raw, np.float32(1 / scale), out=both[RAW])
    np.multiply(raw, np.reciprocal(magnitude, out=magnitude), out=both[WHITENED])
    return both.reshape(2, segments, -1), medians / scale, scale


@lru_cache(maxsize=64)
def _hann(size: int) -> NDArray[np.float32]:
    return np.hanning(size + 1)[:-1].astype(np.float32)
