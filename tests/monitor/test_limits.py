"""Setpoints and ISO zones, on single records."""

import numpy as np
import pytest

from rotorwatch import Monitor, Plant, commission
from rotorwatch.plant.schema import Shaft
from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from tests.monitor.tones import HEALTHY, Rig, judge, machine, verdict

RATE_HZ = 12_800
TIME_S = np.arange(2 * RATE_HZ) / RATE_HZ


def pump(**point):
    casing = {"name": "c", "type": "pump", "bearing_type": "rolling", "power_kw": 90, "foundation": "rigid"}
    shaft = {"rpm": 2970, "min_operating_rpm": 1400}
    points = [{"name": "A", "unit": "g"} | point]
    return Plant(machines=[{"name": "M", "shafts": [shaft], "casings": [casing], "points": points}])


def casing(mm_s, rpm=2700, unit="g", seed=0):
    """`mm_s` gives the RMS velocity at each frequency."""
    rng = np.random.default_rng(seed)
    gain = {"g": lambda hz: 2 * np.pi * hz / 9806.65, "mm/s": lambda hz: 1.0}[unit]
    x = sum(
        v * 2**0.5 * gain(hz) * np.sin(2 * np.pi * hz * TIME_S + rng.uniform(0, 6)) for hz, v in mm_s.items()
    )
    x = x + rng.normal(0, 0.05, len(TIME_S))
    return Capture("M", [Waveform("A", x.astype(np.float32), unit, rpm, sample_rate_hz=RATE_HZ)])


def learned(plant, mm_s):
    return commission(plant.machine("M"), [casing(mm_s, seed=seed) for seed in range(12)])


@pytest.mark.parametrize("with_profile", [True, False])
def test_an_accelerometer_is_held_to_the_velocity_zones_away_from_its_learned_speed(with_profile):
    profiles = {"M": learned(pump(), {45: 1.0}).profile} if with_profile else {}
    reading = judge(Monitor(pump(), profiles), casing({35: 15.0}, rpm=2100))
    assert reading.grade == 4
    assert "ISO zone D" in reading.faults[0].note and "trip" not in reading.faults[0].note


@pytest.mark.parametrize(
    ("lines", "grade"), [({2: 5.0}, 0), ({2400: 3.0}, 0), ({45: 5.0}, 4), ({45: 3.0}, 3)]
)
def test_velocity_is_band_limited_before_a_zone_applies(lines, grade):
    assert judge(Monitor(pump(unit="mm/s")), casing({45: 0.5} | lines, unit="mm/s")).grade == grade


def test_a_machine_commissioned_above_a_zone_keeps_its_exemption_with_a_warning():
    result = learned(pump(), {45: 5.0})
    monitor = Monitor(pump(), {"M": result.profile})
    assert any("zone" in warning for warning in result.warnings)
    assert [judge(monitor, casing({45: mm_s}, seed=99)).grade for mm_s in (5.0, 8.0)] == [0, 4]


def test_a_setpoint_has_no_exemption():
    rig = Rig(machine(limits={"alert": 15, "danger": 40}))
    assert judge(rig.monitor(), rig.capture()).grade == 3


@pytest.mark.parametrize(("detector", "grade"), [("rms", 0), ("pk", 3), ("Peak", 3), (None, 3)])
def test_a_velocity_setpoint_is_read_with_its_detector_and_as_a_peak_without_one(detector, grade):
    plant = pump(unit="mm/s", limits={"alert": 10, "danger": 15, "detector": detector})
    reading = judge(Monitor(plant), casing({45: 8.0}, unit="mm/s"))
    assert (reading.grade, reading.overall.detector) == (grade, "rms")
    assert reading.overall.value == pytest.approx(8.0, rel=0.02)


def test_shaft_zones_are_graded_at_the_speed_that_they_are_shown_at():
    rig = Rig(machine(shafts=(Shaft(rpm=6000, min_operating_rpm=2000),)))
    monitor = Monitor(rig.plant)
    levels = monitor.levels("M")["X"]
    assert levels.limits_from == "iso"
    for share, grade in ((0.95, 3), (1.05, 4)):
        capture = rig.capture(lines=[(1, share * levels.limits.danger / 2, 0)], rpm=3000.0)
        assert judge(monitor, capture).grade == grade


def thrust():
    point = {"name": "Z", "role": "axial", "limits": {"alert": 250, "danger": 400}}
    return Monitor(Plant(machines=[{"name": "M", "shafts": [{"rpm": 6000}], "points": [point]}]))


def test_thrust_past_danger_is_graded_at_a_standstill():
    reading = judge(thrust(), Capture("M", [], status={"Z": ChannelStatus(position_um=-450.0, rpm=0.0)}))
    assert (verdict(reading), reading.grade) == ("axial_shift", 4)


def test_a_thrust_waveform_with_no_dc_is_not_assessed():
    samples = Rig().capture().waveforms[0].samples
    reading = judge(thrust(), Capture("M", [Waveform("Z", samples - samples.mean(), "um", 6000.0, 32)]))
    assert "axial_shift" in reading.not_assessed and reading.position is None


def test_a_line_as_large_as_one_x_is_a_fault_with_no_profile():
    rig = Rig(machine(machine_type="turbine", paired=True))
    assert judge(Monitor(rig.plant), rig.capture((0.65, HEALTHY[0][1]))).state == "fault"


def test_one_sided_impacts_sampled_slowly_are_the_machines_and_not_the_cables():
    def capture(seed, impact_g=0.0):
        rng, time_s = np.random.default_rng(seed), np.arange(8000) / 4000
        x = 0.05 * np.sin(2 * np.pi * 1790 / 60 * time_s) + rng.normal(0, 0.03, 8000)
        hits = np.arange(20, 7990, 4000 / (3.62 * 1790 / 60)).astype(int)
        x[hits] += impact_g * rng.lognormal(0, 0.8, len(hits))
        return Capture("M", [Waveform("A", x.astype(np.float32), "g", 1790.0, sample_rate_hz=4000)])

    plant = Plant(machines=[{"name": "M", "shafts": [{"rpm": 1790}], "points": [{"name": "A", "unit": "g"}]}])
    monitor = Monitor(plant, {"M": commission(plant.machine("M"), map(capture, range(12))).profile})
    assert {judge(monitor, capture(seed, 1.0)).state for seed in range(20, 30)} == {"fault"}


@pytest.mark.parametrize(("sensitivity", "states"), [(0.25, "hhf"), (1, "hff"), (4, "fff")])
def test_sensitivity_moves_the_tolerances_and_not_the_limits(sensitivity, states):
    rig = Rig(machine(sensitivity=sensitivity, limits={"alert": 60, "danger": 80}))
    monitor = rig.monitor()
    readings = [judge(monitor, rig.capture(lines=[(1, size, 40), *HEALTHY[1:]])) for size in (12, 16, 31)]
    assert "".join(reading.state[0] for reading in readings) == states
    assert readings[-1].grade == 3
