import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.signals.order_tracking import resample_at_marks, track
from rotorwatch.signals.spectra import order_lines, phase_lag_deg


@given(
    rpm=st.floats(600, 12000),
    error=st.floats(-0.05, 0.05),
    per_rev=st.floats(35, 400),
    revs=st.floats(10, 90),
)
def test_finds_the_speed_near_a_nominal_one_and_keeps_amplitudes(rpm, error, per_rev, revs):
    angle = 2 * np.pi * np.arange(int(revs * per_rev)) / per_rev
    samples = (
        3 * np.cos(angle + 1) + 5 * np.cos(3 * angle) + np.random.default_rng(0).normal(0, 0.02, len(angle))
    )
    tracked = track(samples.astype(np.float32), per_rev * rpm / 60, nominal_rpm=rpm * (1 + error))
    assert tracked.confirmed
    assert tracked.rpm == pytest.approx(rpm, rel=0.001)
    assert order_lines(tracked.samples, 32)[1][[32, 96]] == pytest.approx([3, 5], rel=0.01)


def test_noise_leaves_the_nominal_speed_unconfirmed():
    noise = np.random.default_rng(0).standard_normal((50, 8000), np.float32)
    assert {track(row, 5000, nominal_rpm=1500)[1:3] for row in noise} == {(1500, False)}


def test_marks_hold_amplitude_and_phase_through_a_run_up_and_nothing_aliases():
    time_s = np.arange(20000) / 20000
    angle = 2 * np.pi * (25 * time_s + 15 * time_s**2)
    marks = np.interp(2 * np.pi * np.arange(1, 34), angle, np.arange(len(angle)))
    samples = 100 + np.cos(angle - np.radians(40)) + 0.5 * np.cos(7 * angle) + np.cos(19 * angle)
    resampled = resample_at_marks(samples.astype(np.float32), marks)
    lines, amplitudes = order_lines(resampled - resampled.mean(), 32)
    assert amplitudes[[32, 7 * 32, 13 * 32]] == pytest.approx([1, 0.5, 0], abs=0.005)
    assert phase_lag_deg(lines)[32] == pytest.approx(40, abs=0.5)
    assert track(samples.astype(np.float32), 20000, marks=marks).rpm_per_s == pytest.approx(1800, rel=0.01)
