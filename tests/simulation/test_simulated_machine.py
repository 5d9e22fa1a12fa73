import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from rotorwatch.errors import InputError
from rotorwatch.simulation.demo_plant import DEMO_FAULTS, DEMO_PLANT, GEARED_TRAIN
from rotorwatch.simulation.plant import Schedule, SimulatedFault, SimulatedMachine
from rotorwatch.simulation.scenario import Motion

COMPRESSOR, MOTOR = DEMO_PLANT.machine("K-401"), DEMO_PLANT.machine("M-601")


def line(samples, order, per_rev=32):
    """The complex peak amplitude at an order."""
    window = np.hanning(len(samples))
    return 2 * np.average(
        samples * np.exp(-2j * np.pi * order * np.arange(len(samples)) / per_rev), weights=window
    )


def samples(machine=COMPRESSOR, at_s=5.0, seed=3, **settings):
    capture = SimulatedMachine(machine, seed=seed, **settings).capture(at_s)
    return {waveform.point: waveform.samples for waveform in capture.waveforms}


def added(fault, machine=COMPRESSOR, **settings):
    healthy = samples(machine, **settings)
    return {point: s - healthy[point] for point, s in samples(machine, faults=[fault], **settings).items()}


def test_an_instant_gives_the_same_record_whatever_was_asked_before():
    simulated = SimulatedMachine(COMPRESSOR, seed=3)
    simulated.capture(99.0)
    assert np.array_equal(simulated.capture(5.0).waveforms[0].samples, samples()["VT-401X"])
    assert not np.array_equal(samples(at_s=6.0)["VT-401X"], samples()["VT-401X"])
    assert not np.array_equal(samples(seed=4)["VT-401X"], samples()["VT-401X"])


def test_simulating_the_demo_plant_imports_neither_numba_nor_scipy():
    code = (
        "import sys; from rotorwatch.simulation import plant, demo_plant;"
        "[plant.SimulatedMachine(m, seed=0).capture(0) for m in demo_plant.DEMO_PLANT.machines];"
        "sys.exit(len({'numba', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("settings", "order"),
    [
        ({"type": "oil_whirl", "order": 0.42}, 0.42),
        ({"type": "oil_whip"}, 0.55),
        ({"type": "misalignment"}, 2),
        ({"type": "imbalance"}, 1),
        ({"type": "surge", "order": 0.2}, 0.2),
        ({"type": "rub"}, 4),
        ({"type": "rub", "order": 0.3333}, 1 / 3),
        ({"type": "unknown", "order": 5.3}, 5.3),
    ],
)
def test_a_fault_adds_its_line_at_its_size_over_the_healthy_1x(settings, order):
    change, healthy = added(SimulatedFault(size=0.6, **settings)), samples()
    pair = ("VT-401X", "VT-401Y")
    ratio = np.linalg.norm([line(change[p], order) for p in pair]) / np.linalg.norm(
        [line(healthy[p], 1) for p in pair]
    )
    assert ratio == pytest.approx(0.6, rel=0.15)


def test_looseness_adds_a_long_family_of_harmonics():
    change = added(SimulatedFault(type="looseness"))
    one_x = abs(line(samples()["VT-401X"], 1))
    assert all(max(abs(line(s, k)) for s in change.values()) > 0.04 * one_x for k in range(2, 11))


@pytest.mark.parametrize(
    ("casing", "pair", "y_lags_deg"), [("turbine", "VT-101", -90), ("compressor", "VT-105", 90)]
)
def test_whirl_goes_forward_whichever_way_its_shaft_turns_and_stays_in_its_casing(casing, pair, y_lags_deg):
    change = added(SimulatedFault(type="oil_whirl", order=0.4, casing=casing), GEARED_TRAIN)
    lag = np.angle(line(change[f"{pair}X"], 0.4) / line(change[f"{pair}Y"], 0.4), deg=True)
    assert lag == pytest.approx(y_lags_deg, abs=20)
    assert {GEARED_TRAIN.point(name).casing for name, s in change.items() if s.any()} == {casing}


def test_whirl_follows_the_speed_and_whip_stays_at_the_critical():
    slower = Schedule(speed=((0, 0.8),))
    for fault, order in (
        (SimulatedFault(type="oil_whirl", order=0.4), 0.4),
        (SimulatedFault(type="oil_whip"), 0.55 / 0.8),
    ):
        spectrum = np.abs(np.fft.rfft(added(fault, schedule=slower)["VT-401X"], 8192))
        assert spectrum.argmax() / 256 == pytest.approx(order, abs=0.01)


def test_the_turbines_1x_shows_on_the_pinion():
    pinion = samples(GEARED_TRAIN)["VT-105X"]
    assert abs(line(pinion, 4762 / 10600)) > 5 * abs(line(pinion, 0.7))


def test_a_fault_starts_grows_and_ends_on_time():
    fault = SimulatedFault(type="rub", start_s=10, ramp_s=20, end_s=50, start_size=0.2, size=1)
    assert fault.size_at(np.array([9.9, 10, 20, 40, 50])) == pytest.approx([0, 0.2, 0.6, 1, 0])


def test_slow_roll_shows_only_runout_and_a_stopped_machine_is_sampled_by_the_clock():
    simulated = SimulatedMachine(
        COMPRESSOR, seed=3, schedule=Schedule(speed=((0, 1), (100, 0.03), (200, 0.03), (210, 0)))
    )
    rated, coasting, rolling, stopping, stopped = (
        simulated.capture(t).waveforms[0] for t in (-5, 50, 150, 208, 300)
    )
    assert 0.02 < abs(line(rolling.samples, 1)) / abs(line(rated.samples, 1)) < 0.16
    assert (rated.rpm_per_s, coasting.rpm_per_s) == pytest.approx((0, -8300 * 0.97 / 100))
    assert stopping.samples_per_rev is None and np.isfinite(stopping.samples).all()
    assert (stopped.rpm, stopped.samples_per_rev, stopped.sample_rate_hz) == (0, None, 1280)


@given(st.lists(st.floats(0.05, 1.2), min_size=1, max_size=6), st.floats(-20, 90))
def test_the_time_of_a_shaft_angle_is_the_inverse_of_the_angle_at_a_time(speeds, time_s):
    motion = Motion(Schedule(speed=[(10 * i, speed) for i, speed in enumerate(speeds)]))
    assert motion.time_of(motion.travel([time_s]))[0] == pytest.approx(time_s, abs=1e-6)


def test_deep_surge_throws_the_rotor_along_its_axis_once_a_cycle():
    simulated = SimulatedMachine(
        COMPRESSOR, seed=3, faults=[SimulatedFault(type="surge", cycle_hz=0.5, size=1)]
    )
    positions = np.array([simulated.capture(t).status["ZT-401"].position_um for t in np.arange(0, 6, 0.1)])
    assert np.ptp(positions) > 150
    assert np.count_nonzero(np.diff(positions < positions.max() - 90)) == 6


def test_an_axial_shift_of_size_one_passes_the_alert_limit():
    status = (
        SimulatedMachine(COMPRESSOR, seed=3, faults=[SimulatedFault(type="axial_shift", size=1)])
        .capture(0)
        .status
    )
    assert 400 < status["ZT-401"].position_um < 600


@pytest.mark.parametrize(
    ("part", "order"), [("outer_race", 3.585), ("inner_race", 5.415), ("rolling_element", 4.714)]
)
def test_a_rolling_bearing_fault_beats_at_its_order_in_the_envelope(part, order):
    signal = samples(MOTOR, faults=[SimulatedFault(type=part, size=2)])["AT-601"]
    orders = np.fft.rfftfreq(len(signal), 1 / 12800) / (2975 / 60)
    envelope = np.abs(np.fft.rfft(np.diff(signal, prepend=0) ** 2 * np.hanning(len(signal))))
    assert orders[np.argmax(envelope * (orders > 1.5) * (orders < 20))] == pytest.approx(order, rel=0.01)


def test_the_stream_continues_across_blocks_and_its_keyphasor_gives_the_captures_phase():
    simulated, rate_hz = SimulatedMachine(COMPRESSOR, seed=3), 51200
    blocks = [simulated.stream(5 + i / 8, rate_hz // 8, rate_hz) for i in range(2)]
    volts = np.concatenate([block.keyphasors_v["main"] for block in blocks])
    signal = np.concatenate([block.signals["VT-401X"] for block in blocks])
    marks = np.flatnonzero((volts[:-1] > -14) & (volts[1:] <= -14))
    per_rev = rate_hz * 60 / 8300
    assert np.diff(marks) == pytest.approx(per_rev, abs=1)
    assert line(signal[marks[0] :], 1, per_rev) == pytest.approx(line(samples()["VT-401X"], 1), rel=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_the_demo_plant_is_well_inside_its_setpoints_until_its_faults_begin(seed):
    for machine in DEMO_PLANT.machines:
        status = SimulatedMachine(machine, seed=seed, faults=DEMO_FAULTS[machine.name]).capture(10).status
        for point in machine.points:
            assert (status[point.name].direct or status[point.name].position_um) < 0.7 * point.limits.alert
            assert point.unit == "g" or -14 < status[point.name].gap_v < -6


def test_the_demos_geared_train_has_twelve_probes_and_a_whirl_that_is_clear_by_25_s_and_keeps_growing():
    probes = [samples(GEARED_TRAIN, at_s, faults=DEMO_FAULTS["K-101"]) for at_s in (15, 25, 600)]
    before, early, late = (abs(line(p["VT-105X"], 0.38) / line(p["VT-105X"], 1)) for p in probes)
    assert len(probes[0]) == 12
    assert before < 0.02 and 0.15 < early < 0.3 and late > 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"type": "rub", "casing": "pump"}, "no casing named pump"),
        ({"type": "rub", "location": "middle"}, "no point at middle"),
        ({"type": "outer_race"}, "rolling bearing"),
    ],
)
def test_a_fault_that_no_point_would_show_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        SimulatedMachine(COMPRESSOR, seed=0, faults=[SimulatedFault(**settings)])


@pytest.mark.parametrize(
    "settings", [{"start_s": 5, "end_s": 5}, {"cycle_hz": 1}, {"order": 3}, {"size": -1}]
)
def test_settings_that_would_be_ignored_are_refused(settings):
    with pytest.raises(ValidationError):
        SimulatedFault(type="imbalance", **settings)
