from statistics import multimode

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.monitor.history.history import History
from rotorwatch.monitor.history.votes import running_mode
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Shaft
from tests.monitor.tones import RPM, Rig, machine, verdict


@pytest.fixture(scope="module")
def rig():
    return Rig(machine(machine_type="compressor"))


@pytest.fixture(scope="module")
def monitor(rig):
    return rig.monitor()


def smoothed(rig, monitor, captures, window=9):
    return History(rig.plant, window).update(monitor.diagnose(captures))


@given(st.lists(st.integers(0, 3), max_size=30), st.integers(1, 9))
def test_running_mode_is_a_mode_of_each_window(values, window):
    result = running_mode(values, window)
    assert len(result) == len(values)
    assert all(value in multimode(values[max(i + 1 - window, 0) : i + 1]) for i, value in enumerate(result))


@given(st.lists(st.booleans(), max_size=25), st.integers(1, 9))
def test_verdicts_follow_the_running_mode(rig, monitor, whirling, window):
    readings = smoothed(rig, monitor, [rig.capture(*[(0.42, 3)] * on) for on in whirling], window)
    assert [verdict(reading) == "oil_whirl" for reading in readings] == running_mode(whirling, window)


def test_a_fault_whose_name_wavers_is_still_a_fault(rig, monitor):
    captures = [rig.capture(line) for line in [(0.42, 3), (6.4, 3), (4, 4)] * 4]
    assert {reading.state for reading in smoothed(rig, monitor, captures)} == {"fault"}


def test_a_bad_signal_is_never_smoothed_into_healthy(rig, monitor):
    captures = [rig.capture() for _ in range(9)] + [rig.capture(rpm=None)]
    assert verdict(smoothed(rig, monitor, captures)[-1]) == "no_keyphasor"


def test_a_record_that_repeats_is_frozen(rig, monitor):
    readings = smoothed(rig, monitor, [rig.capture()] * 4 + [rig.capture()])
    assert [verdict(reading) for reading in readings] == ["healthy", "healthy", "frozen", "frozen", "healthy"]


def test_deep_surge_passes_the_smoothing_within_five_seconds_and_clears_after_its_hold(rig, monitor):
    times = np.arange(0, 60, 0.32)
    swing = 15 * np.sin(np.pi * (times - 10)) * ((times > 10) & (times < 16))
    readings = smoothed(
        rig, monitor, [rig.capture(at_s=t, offset=s) for t, s in zip(times, swing, strict=True)]
    )
    surging = [(t, reading) for t, reading in zip(times, readings, strict=True) if reading.faults]
    assert 10 < surging[0][0] < 15
    assert {(verdict(reading), reading.grade) for _, reading in surging} == {("surge", 3)}
    assert surging[-1][1].faults[0].evidence[0].hz == pytest.approx(0.5, rel=0.3)
    assert verdict(readings[-1]) == "healthy"


def test_a_clock_set_back_does_not_hold_a_surge_for_ever(rig, monitor):
    surging = [rig.capture(at_s=t, offset=15 * np.sin(np.pi * t)) for t in np.arange(0, 6, 0.3)]
    readings = smoothed(rig, monitor, [*surging, rig.capture(at_s=-86400)])
    assert [verdict(reading) for reading in readings[-2:]] == ["surge", "healthy"]


def test_one_stray_fault_in_a_run_up_stays_transient_and_never_reads_healthy():
    rig = Rig(machine(shafts=(Shaft(rpm=RPM),)))
    captures = [rig.capture(*[(0.45, 5)] * (i == 5), rpm=3000) for i in range(7)]
    assert {verdict(reading) for reading in smoothed(rig, Monitor(rig.plant), captures)} == {"transient"}


def test_load_steps_and_slow_swings_are_no_surge(rig, monitor):
    captures = [rig.capture(at_s=t, offset=40 * (t // 10 % 2)) for t in np.arange(0, 80, 0.5)]
    assert {verdict(reading) for reading in smoothed(rig, monitor, captures)} == {"healthy"}


def test_a_level_that_follows_the_speed_from_record_to_record_is_no_surge(rig):
    captures = [rig.capture(lines=[(1, 10 * (rpm / RPM) ** 2, 0)], rpm=rpm) for rpm in [RPM, 0.6 * RPM] * 6]
    assert {verdict(reading) for reading in smoothed(rig, Monitor(rig.plant), captures)} == {"healthy"}


def test_a_speed_changing_from_record_to_record_is_transient(rig, monitor):
    captures = [
        rig.capture(*[(1, 8, 40)] * int(t > 2), at_s=t, rpm=RPM * (0.95 + 0.01 * t))
        for t in np.arange(0, 10, 0.3)
    ]
    assert {verdict(reading) for reading in smoothed(rig, monitor, captures)[10:]} == {"transient"}


def test_whirl_that_stops_following_the_speed_becomes_whip(rig):
    rpms = np.linspace(5000, 9000, 80)
    captures = [rig.capture((min(0.45, 2700 / rpm), 5), rpm=rpm, at_s=10.0 * i) for i, rpm in enumerate(rpms)]
    readings = smoothed(rig, Monitor(rig.plant), captures)
    assert {verdict(reading) for reading in readings[:20]} == {"oil_whirl"}
    assert {(verdict(reading), reading.grade) for reading in readings[35:]} == {("oil_whip", 3)}
