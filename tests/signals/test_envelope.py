import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import hilbert

from rotorwatch.signals.envelope import RAW, WHITENED, band_envelopes, envelope_spectrum, usable_bands

RATE_HZ = 20_000
TIME_S = np.arange(RATE_HZ) / RATE_HZ
BAND_2_TO_6_KHZ = 2


def tone(hz):
    return np.cos(2 * np.pi * hz * TIME_S)


def envelopes(samples, rate_hz=RATE_HZ, longest_segment_s=10):
    return band_envelopes(
        samples.astype(np.float32), rate_hz, top_hz=400, longest_segment_s=longest_segment_s
    )


def test_the_plain_envelope_spectrum_matches_scipys_hilbert_transform():
    samples = np.random.default_rng(0).standard_normal((3, 1023))
    samples -= samples.mean(axis=1, keepdims=True)
    envelope = np.abs(hilbert(samples))
    expected = 2 / 1023 * np.abs(np.fft.rfft(envelope - envelope.mean(axis=1, keepdims=True)))
    assert envelope_spectrum(samples) == pytest.approx(expected, abs=1e-5)


@given(
    st.integers(20, 190), st.floats(0.05, 0.9), st.sampled_from([1e-6, 1.0, 1e6]), st.sampled_from([0.5, 10])
)
def test_a_modulated_tone_reads_its_rate_depth_and_amplitude(half_hz, depth, size, longest_segment_s):
    result = envelopes(size * (5 + tone(3500) * (1 + depth * tone(2 * half_hz))), RATE_HZ, longest_segment_s)
    spectrum = result.depth[RAW, BAND_2_TO_6_KHZ]
    assert spectrum.argmax() * result.step_hz == 2 * half_hz
    assert spectrum.max() == pytest.approx(depth, rel=0.01)
    assert result.mean[BAND_2_TO_6_KHZ] == pytest.approx(size, rel=0.01)


def test_whitening_drops_the_beat_of_two_tones_and_keeps_modulated_noise():
    noise = np.random.default_rng(0).standard_normal(RATE_HZ) * (1 + 0.4 * tone(170))
    raw, whitened = envelopes(noise + 5 * tone(3000) + 5 * tone(3100)).depth[:, BAND_2_TO_6_KHZ]
    assert (raw.argmax(), whitened.argmax()) == (100, 170)
    assert whitened[100] < whitened[170] / 4


@pytest.mark.parametrize("rate_hz", [12_000, 48_000])
def test_the_level_is_the_noise_density_whatever_the_rate_and_the_tones(rate_hz):
    time_s = np.arange(3 * rate_hz) / rate_hz
    noise = 0.002 * np.sqrt(rate_hz / 2) * np.random.default_rng(0).standard_normal(len(time_s))
    tones = 300 * np.cos(2 * np.pi * 29.87 * time_s) + 3 * np.cos(2 * np.pi * 2222.2 * time_s)
    level = envelopes(noise + tones, rate_hz).level
    assert np.delete(level, 4) == pytest.approx(0.002, rel=0.1)
    assert 0.002 < level[4] < 0.003  # the tone there has 37 times the RMS of that half octave's noise


def test_silence_has_no_lines():
    assert not envelopes(np.zeros(RATE_HZ)).depth[[RAW, WHITENED]].any()


def test_bands_end_below_the_anti_alias_filter():
    assert usable_bands(12_000) == [(500, 1500), (1000, 3000), (2000, 5640), (4000, 5640)]
