import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.signals.order_tracking import order_lines_at, resample_at_marks, track
from rotorwatch.signals.record_spectra import spectra_of
from rotorwatch.signals.spectra import order_lines, phase_lag_deg


@given(per_rev=st.floats(35, 400), turns=st.floats(5, 120))
def test_orders_read_between_the_bins_keep_their_amplitudes(per_rev, turns):
    angle = 2 * np.pi * np.arange(int(turns * per_rev)) / per_rev
    samples = 3 * np.cos(angle + 1) + 5 * np.cos(3 * angle) + np.cos(15 * angle) + np.cos(17.2 * angle)
    spectra = spectra_of(samples.astype(np.float32)[None], 1)
    _, amplitudes = order_lines_at(spectra.lines[:, 0], np.array([spectra.length / per_rev]))
    assert amplitudes[0, [32, 96, 480]] == pytest.approx([3, 5, 1], rel=0.01)
    assert amplitudes[0, 160:440].max() < 0.02


def test_marks_hold_amplitude_and_phase_through_a_run_up_and_nothing_aliases():
    time_s = np.arange(20000) / 20000
    angle = 2 * np.pi * (25 * time_s + 15 * time_s**2)
    marks = np.interp(2 * np.pi * np.arange(1, 34), angle, np.arange(len(angle)))
    samples = 100 + np.cos(angle - np.radians(40)) + 0.5 * np.cos(7 * angle) + np.cos(19 * angle)
    resampled = resample_at_marks(samples.astype(np.float32), marks)
    lines, amplitudes = order_lines(resampled - resampled.mean(), 32)
    assert amplitudes[[32, 7 * 32, 13 * 32]] == pytest.approx([1, 0.5, 0], abs=0.005)
    assert phase_lag_deg(lines)[32] == pytest.approx(40, abs=0.5)
    assert track(samples.astype(np.float32), 20000, marks).rpm_per_s == pytest.approx(1800, rel=0.01)
