import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rotorwatch.monitor.monitor import Monitor
from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from tests.monitor.tones import Rig, judge, machine, verdict


@pytest.fixture(scope="module")
def rig():
    return Rig()


@pytest.fixture(scope="module")
def monitor(rig):
    return rig.monitor()


def put(samples, where, value):
    samples[where] = value
    return samples


@pytest.mark.parametrize(
    ("spoil", "reason", "ne107"),
    [
        (lambda x: put(x, 7, np.nan), "not_finite", "failure"),
        (lambda x: put(x, 7, np.inf), "not_finite", "failure"),
        (lambda x: x * 0, "flat_line", "failure"),
        (lambda x: x * 0 + 3.3, "flat_line", "failure"),
        (lambda x: x * 1e-4, "flat_line", "failure"),
        (lambda x: put(x, slice(500, 800), 0), "flat_line", "failure"),
        (lambda x: x.clip(-7, 7), "clipping", "out_of_specification"),
        (lambda x: x.clip(max=6), "clipping", "out_of_specification"),
        (lambda x: x.round(1).clip(-7, 7), "clipping", "out_of_specification"),
        (lambda x: put(x, [100, 411, 900], 70), "spikes", "maintenance_required"),
        (lambda x: put(x, 0, -70), "spikes", "maintenance_required"),
        (lambda x: x[:70], "too_short", "out_of_specification"),
    ],
)
def test_a_spoiled_record_is_an_instrument_problem_and_its_neighbours_are_diagnosed(
    rig, monitor, spoil, reason, ne107
):
    captures = [rig.capture(), rig.capture(), rig.capture((0.4, 5))]
    captures[1].waveforms[0].samples = spoil(captures[1].waveforms[0].samples)
    before, spoiled, after = monitor.diagnose(captures)
    assert (spoiled.state, spoiled.reason, spoiled.ne107, spoiled.faults) == ("bad_signal", reason, ne107, ())
    assert (verdict(before), verdict(after)) == ("healthy", "oil_whirl")


def test_a_flat_topped_rub_is_not_clipping(rig, monitor):
    capture = Rig(noise=0).capture()
    waveform = capture.waveforms[0]
    waveform.samples = waveform.samples.clip(min=-4) + rig.rng.normal(0, 0.15, 1024).astype(np.float32)
    assert judge(monitor, capture).state == "fault"


@pytest.mark.parametrize("samples_per_rev", [32, 256])
@pytest.mark.parametrize(("noise", "step"), [(0, 1e-4), (0, 0.1), (0.15, 0.1), (0.15, 1)])
def test_noise_free_or_coarsely_rounded_signals_are_good(monitor, samples_per_rev, noise, step):
    capture = Rig(noise=noise, samples_per_rev=samples_per_rev).capture()
    capture.waveforms[0].samples = (capture.waveforms[0].samples / step).round() * np.float32(step)
    assert verdict(judge(monitor, capture)) == "healthy"


def test_a_scratch_on_the_shaft_is_no_spike(rig):
    capture = rig.capture()
    capture.waveforms[0].samples[5::32] += 40
    assert judge(Monitor(rig.plant), capture).state != "bad_signal"


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (ChannelStatus(gap_v=-10.0), "healthy"),
        (ChannelStatus(gap_v=-1.0), "gap_out_of_range"),
        (ChannelStatus(gap_v=float("nan")), "gap_out_of_range"),
        (ChannelStatus(ok=False), "rack_not_ok"),
        (ChannelStatus(stale=True), "stale"),
    ],
)
def test_the_racks_status_counts(rig, monitor, status, expected):
    capture = rig.capture()
    capture.status = {"X": status}
    assert verdict(judge(monitor, capture)) == expected


@pytest.mark.parametrize("rpm", [None, 0.0, float("nan")])
def test_no_speed_is_stopped_only_if_the_machine_is_still(rig, monitor, rpm):
    for judging in (monitor, Monitor(rig.plant)):
        assert verdict(judge(judging, rig.capture(rpm=rpm))) == "no_keyphasor"
        assert verdict(judge(judging, rig.capture(lines=(), rpm=rpm))) == "stopped"


@given(
    samples=arrays(np.float32, st.integers(0, 400), elements=st.floats(width=32)),
    rpm=st.none() | st.floats(-10, 1e6),
    rate_hz=st.none() | st.floats(1, 1e6),
)
def test_any_samples_get_a_reading_with_finite_numbers(monitor, samples, rpm, rate_hz):
    waveform = Waveform("X", samples, "um", rpm, None if rate_hz else 32, rate_hz)
    reading = judge(monitor, Capture("M", [waveform]))
    assert reading.overall is None or np.isfinite(reading.overall.value)
    assert np.isfinite(samples).all() or reading.state == "bad_signal"


def test_impacts_on_an_accelerometer_are_no_spikes():
    rig = Rig(machine(unit="g"), samples_per_rev=256, noise=0.05)
    capture = rig.capture(lines=[(1, 0.05)])
    ringing = 5 * np.exp(-np.arange(40) / 8) * np.cos(np.arange(40) * 1.7)
    capture.waveforms[0].samples[3000:3040] += ringing
    assert judge(Monitor(rig.plant), capture).state == "healthy"
