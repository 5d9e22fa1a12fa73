"""The simple rival: a record is a fault if any third octave is 6 dB and 3 deviations over its healthy
mean."""

import numpy as np

EDGES_HZ = 1000 * 2 ** ((np.arange(-20, 15) - 0.5) / 3)


def levels_db(waveform):
    samples = waveform.samples - waveform.samples.mean()
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples))) / len(samples)) ** 2
    hz = np.fft.rfftfreq(len(samples), 1 / waveform.sample_rate_hz)
    sums, counts = (np.histogram(hz, EDGES_HZ, weights=weights)[0] for weights in (power, None))
    return np.where((counts >= 2) & (EDGES_HZ[1:] <= hz[-1]), 10 * np.log10(sums + 1e-30), np.nan)


class ThirdOctaves:
    def __init__(self, healthy):
        levels = np.array([levels_db(waveform) for waveform in healthy])
        self._limits = levels.mean(axis=0) + np.maximum(6, 3 * levels.std(axis=0))

    def __call__(self, waveform):
        return bool((levels_db(waveform) > self._limits).any())
