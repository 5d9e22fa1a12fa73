"""The paper's spectrum, and its virtual samples exactly as Algorithm 1 makes them."""

import numpy as np

from rotorwatch.monitor.measure.measurement import measure
from rotorwatch.signals.order_tracking import resample_at_marks
from rotorwatch.signals.spectra import REVOLUTIONS, SAMPLES_PER_REV, Amplitudes, order_spectrum
from rotorwatch.signals.waveform import Waveform

CLASSES = ("oil_whirl", "misalignment", "imbalance", "surge", "rub", "healthy")
"""Classes I to VI."""
HEALTHY = CLASSES.index("healthy")
FAULT_ORDERS = (0.375, 2.0, 1.0, 0.125, 4.0)
"""Table 5's gamma."""
SIZES = (0.5, 1.2)
"""Alpha and beta, over the healthy 1X."""
ONE_X_LINE = REVOLUTIONS
_LENGTH = SAMPLES_PER_REV * REVOLUTIONS


def line_of(order: float) -> int:
    return round(order * REVOLUTIONS)


def spectra_of(waveform: Waveform) -> Amplitudes:
    """Shape (windows, 512): 2|FFT|/L of each 32 revolutions, without overlap.

    A record that was sampled by the clock is first put on 32 samples a revolution. One shorter than 32
    revolutions is read off at the same orders, with peaks as wide as its length makes them.
    """
    samples = waveform.samples
    if waveform.sample_rate_hz:
        period = 60 * waveform.sample_rate_hz / measure([waveform]).rpm[0]
        samples = resample_at_marks(samples, np.arange(0, len(samples) + 0.15 * period, period))
    samples = samples - samples.mean()
    if len(samples) < _LENGTH:
        return order_spectrum(np.pad(samples, (0, _LENGTH - len(samples)))[None]) * (_LENGTH / len(samples))
    return order_spectrum(samples[: len(samples) // _LENGTH * _LENGTH].reshape(-1, _LENGTH))


def virtual_samples(healthy: Amplitudes, order: float, count: int = 100) -> Amplitudes:
    """Algorithm 1: the spectrum of a sine at the fault's order, alpha to beta, plus a healthy spectrum."""
    amplitudes = np.linspace(*SIZES, count) * healthy[:, ONE_X_LINE].mean()
    sine = np.sin(2 * np.pi * line_of(order) * np.arange(_LENGTH) / _LENGTH)
    fault = order_spectrum(np.outer(amplitudes, sine).astype(np.float32))
    return fault + healthy[np.arange(count) % len(healthy)]
