import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.signals.spectra import order_lines, order_spectrum, refine_peaks


def test_order_spectrum_agrees_with_the_plain_sum():
    samples = np.random.default_rng(0).standard_normal((2, 1024), np.float32)
    plain = (
        2 * np.abs(samples @ np.exp(-2j * np.pi * np.outer(np.arange(1024), np.arange(512)) / 1024)) / 1024
    )
    assert order_spectrum(samples) == pytest.approx(plain, abs=1e-5)


@given(order=st.floats(0.6, 15), revolutions=st.integers(8, 100))
def test_a_peak_between_lines_is_placed_and_measured(order, revolutions):
    samples = 2 * np.cos(2 * np.pi * order * np.arange(32 * revolutions) / 32 + 1)
    _, amplitudes = order_lines(samples.astype(np.float32), 32)
    top = amplitudes.argmax()
    offset, height = refine_peaks(amplitudes[top - 1 : top + 2], 32 / min(revolutions, 32))
    assert (top + offset) / 32 == pytest.approx(order, abs=0.001)
    assert height == pytest.approx(2, rel=0.003)
