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
    return envelopes_of(spectra.lines, sample_rate_hz / spectra.length, top_hz)[0]


def envelopes_of(fft: Lines, step_hz: float, top_hz: float) -> list[BandEnvelopes]:
    """The same from the FFTs of n records' segments, (n, segments, bins)."""
    count, segments, bins = fft.shape
    sample_rate_hz = 2 * (bins - 1) * step_hz
    spectra, medians, scales = _raw_and_whitened(fft)
    bands = usable_bands(sample_rate_hz)
    lines = math.ceil(top_hz / step_hz)
    spans = [(round(low / step_hz), min(round(high / step_hz), spectra.shape[-1])) for low, high in bands]
    depth = np.zeros((count, 2, len(bands), lines), np.float32)
    mean = np.empty((count, len(bands)), np.float32)
    for group in _groups([last - first for first, last in spans], segments):
        widest = spans[group[0]][1] - spans[group[0]][0]
        kept = min(lines, widest)
        # Only a band's two far ends beat fast enough to fold back onto the lines that are kept.
        size = fast_length_above(max(widest + kept // 3, 2 * kept))
        # Transforming a band's own lines alone shifts it to zero and decimates it in one step.
        shifted = np.zeros((count, 2, len(group), segments, size), np.complex64)
        for row, band in enumerate(group):
            first, last = spans[band]
            shifted[:, :, row, :, : last - first] = spectra[..., first:last]
        flat = shifted.reshape(-1, size)  # numpy takes four rows at a time only along one axis
        envelope = np.abs(np.fft.ifft(flat, out=flat)).reshape(shifted.shape)  # type: ignore[arg-type]
        envelope[:, WHITENED] *= envelope[:, WHITENED]  # squared, sparse impacts stand further out of noise
        envelope *= _hann(size)
        amplitude = np.abs(rfft(envelope.reshape(-1, size))[:, :kept]).reshape(*shifted.shape[:-1], kept)
        total = amplitude[..., :1] + np.float32(1e-30)
        amplitude *= 2 / total
        ratio = np.sqrt(np.square(amplitude).mean(axis=3)) if segments > 1 else amplitude[:, :, :, 0]
        mean[:, group] = total[:, RAW].sum(axis=(2, 3)) * (4 * size / segments * scales[:, None])
        for row, band in enumerate(group):
            own = min(lines, spans[band][1] - spans[band][0])  # a band cannot beat faster than it is wide
            depth[:, :, band, 2:own] = ratio[:, :, row, 2:own]

    edges = LEVEL_EDGES_HZ[: np.searchsorted(LEVEL_EDGES_HZ, bands[-1][1])] / (step_hz * WHITENING_LINES)
    shares = np.diff(np.clip(edges[:, None] - np.arange(medians.shape[-1]), 0, 1), axis=0)
    level = medians.mean(axis=1) @ shares.T / np.diff(edges) * math.sqrt(2 / (math.log(2) * step_hz))
    return [
        BandEnvelopes(*own, sample_rate_hz, step_hz, segments) for own in zip(depth, mean, level, strict=True)
    ]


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


def _raw_and_whitened(fft: Lines) -> tuple[Lines, NDArray[np.float32], NDArray[np.float32]]:
    """Each record's spectrum beside itself with its floor levelled and its tones cut down; that floor, by
    block; and what the first was divided by to keep single precision in range in any unit."""
    count, segments, bins = fft.shape
    raw = fft[..., : bins - bins % WHITENING_LINES].reshape(count, segments, -1, WHITENING_LINES)
    magnitude = np.abs(raw)
    ranked = np.sort(magnitude)
    scales = ranked[..., -1].max(axis=(1, 2), keepdims=True) + np.float32(1e-20)
    medians = ranked[..., WHITENING_LINES // 2] + np.float32(1e-12) * scales
    np.maximum(magnitude, TONE_OVER_MEDIAN * medians[..., None], out=magnitude)
    both = np.empty((count, 2, *raw.shape[1:]), np.complex64)
    np.multiply(raw, 1 / scales[..., None], out=both[:, RAW])
    np.multiply(raw, np.reciprocal(magnitude, out=magnitude), out=both[:, WHITENED])
    return both.reshape(count, 2, segments, -1), medians, scales.ravel()


@lru_cache(maxsize=64)
def _hann(size: int) -> NDArray[np.float32]:
    return np.hanning(size + 1)[:-1].astype(np.float32)
