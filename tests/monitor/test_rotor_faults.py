from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.errors import InputError
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Limits, Plant, Shaft
from tests.monitor.tones import HEALTHY, RPM, Rig, judge, machine, names, verdict

LOOSE = [(order, 4 / (order - 1) ** 0.3) for order in range(2, 16)]


@pytest.fixture(scope="module")
def rig():
    return Rig()


@pytest.fixture(scope="module")
def monitor(rig):
    return rig.monitor()


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([], "healthy"),
        ([(0.375, 8)], "oil_whirl"),
        ([(0.46, 1)], "oil_whirl"),
        ([(2, 8, 100)], "misalignment"),
        ([(1, 8, 40)], "imbalance"),
        ([(0.125, 8)], "surge"),
        ([(0.27, 1)], "surge"),
        ([(4, 8)], "rub"),
        ([(0.5, 5), (1.5, 1)], "rub"),
        ([(1 / 3, 5), (2 / 3, 2)], "rub"),
        ([(0.42, 6), (2, 8, 100)], "misalignment+oil_whirl"),
        ([(0.15, 6), (1, 9, 40)], "imbalance+surge"),
        ([(0.24, 9), (0.48, 1.5)], "surge"),
        ([(0.24, 9), (0.43, 1.5)], "oil_whirl+surge"),
        ([(6.37, 5)], "unknown"),
        ([(0.72, 5)], "unknown"),
    ],
)
def test_names_the_change_from_baseline(rig, monitor, lines, expected):
    assert verdict(judge(monitor, rig.capture(*lines))) == expected


def test_a_long_family_with_a_raised_floor_is_looseness(monitor):
    assert names(judge(monitor, Rig(noise=2).capture(*LOOSE)))[0] == "looseness"


@given(order=st.floats(0.35, 0.49), size=st.floats(1, 15))
def test_whirl_evidence_gives_the_line_within_one_percent(monitor, order, size):
    (fault,) = judge(monitor, Rig(noise=0.01).capture((order, size))).faults
    line = fault.evidence[0]
    assert fault.type == "oil_whirl"
    assert line.order == pytest.approx(order, abs=0.002)
    assert line.hz == pytest.approx(order * RPM / 60, rel=0.005)
    assert line.amplitude == pytest.approx(2 * size, rel=0.01)
    assert line.baseline < 0.1


@pytest.mark.parametrize("samples_per_rev", [32, 64, 100, 256])
@pytest.mark.parametrize("revolutions", [8, 16, 32, 100])
def test_any_sampling_and_length_give_the_same_verdict_amplitude_and_phase(
    monitor, samples_per_rev, revolutions
):
    other = Rig(samples_per_rev=samples_per_rev, revolutions=revolutions)
    healthy, whirling = monitor.diagnose([other.capture(offset=-1200), other.capture((0.42, 5))])
    assert (verdict(healthy), verdict(whirling)) == ("healthy", "oil_whirl")
    assert healthy.one_x.amplitude == pytest.approx(20, rel=0.01)
    assert healthy.one_x.phase_deg == pytest.approx(40, abs=2)
    assert ("surge" in healthy.not_assessed) == (revolutions < 16)


def test_a_signal_or_profile_in_another_unit_is_converted(rig, monitor):
    capture = rig.capture((0.42, 5))
    in_mil = replace(
        capture, waveforms=[replace(w, samples=w.samples / 25.4, unit="mil") for w in capture.waveforms]
    )
    mil_monitor = Monitor(Plant(machines=(machine(unit="mil"),)), {"M": rig.commissioned().profile})
    as_um, as_mil = judge(monitor, in_mil), judge(mil_monitor, capture)
    assert verdict(as_um) == verdict(as_mil) == "oil_whirl"
    assert as_um.overall.value == pytest.approx(25.4 * as_mil.overall.value, rel=1e-4)
    assert verdict(judge(mil_monitor, rig.capture())) == "healthy"


def test_a_record_is_judged_the_same_alone_and_in_any_company(rig, monitor):
    captures = [rig.capture(), Rig(samples_per_rev=64).capture((2, 8)), rig.capture((0.4, 4), rpm=9000)] * 70
    together = monitor.diagnose(captures)
    assert len(together) == len(captures)
    for capture, reading in zip(captures[-3:], together[-3:], strict=True):
        alone = judge(monitor, capture)
        assert (verdict(alone), alone.basis) == (verdict(reading), reading.basis)
        assert alone.overall.value == pytest.approx(reading.overall.value)


def test_a_phase_change_at_constant_amplitude_is_imbalance_until_an_overhaul_voids_phase(rig, monitor):
    turned = rig.capture(lines=((1, 10.0, 100), *HEALTHY[1:]))
    reading = judge(monitor, turned)
    assert verdict(reading) == "imbalance"
    assert "vector" in reading.faults[0].note
    overhauled = Monitor(rig.plant, {"M": rig.commissioned().profile.without_references()})
    assert verdict(judge(overhauled, turned)) == "healthy"


def test_records_that_start_at_any_angle_raise_nothing(rig):
    def anywhere():
        return rig.capture(lines=[line[:2] for line in HEALTHY])

    monitor = rig.monitor([anywhere() for _ in range(12)])
    assert {verdict(reading) for reading in monitor.diagnose([anywhere() for _ in range(50)])} == {"healthy"}


@pytest.mark.parametrize(
    ("subject", "order"), [(machine(machine_type="turbine"), 0.125), (machine(bearing_type="rolling"), 0.42)]
)
def test_an_excluded_fault_is_renamed_unknown_and_never_hidden(subject, order):
    rig = Rig(subject)
    (fault,) = judge(rig.monitor(), rig.capture((order, 5))).faults
    assert fault.type == "unknown"
    assert "looks like" in fault.note
    assert fault.evidence[0].order == pytest.approx(order, abs=0.005)


def test_another_shafts_speed_is_never_whirl():
    shafts = (Shaft(name="pinion", driven_by="turbine", ratio=10600 / 4762), Shaft(name="turbine", rpm=4762))
    rig = Rig(machine(shafts=shafts))
    crosstalk = rig.capture((4762 / 10600, 5), rpm=10600)
    assert verdict(judge(Monitor(rig.plant), crosstalk)) == "healthy"
    monitor = rig.monitor([rig.capture(rpm=10600) for _ in range(12)])
    (fault,) = judge(monitor, crosstalk).faults
    assert (fault.type, "turbine" in fault.note) == ("unknown", True)
    assert verdict(judge(monitor, rig.capture((0.41, 5), rpm=10600))) == "oil_whirl"


def test_a_large_whirls_skirt_is_not_taken_for_other_lines():
    shafts = (Shaft(name="pinion", driven_by="turbine", ratio=1 / 0.449), Shaft(name="turbine", rpm=2694))
    rig = Rig(machine(shafts=shafts))
    monitor = rig.monitor([rig.capture((0.449, 0.1)) for _ in range(12)])
    for reading in monitor.diagnose([rig.capture((0.449, 0.1), (0.378, 40)) for _ in range(20)]):
        assert [(fault.type, len(fault.evidence)) for fault in reading.faults] == [("oil_whirl", 1)]


def test_an_instability_at_the_first_critical_is_whip_and_at_least_grade_3():
    rig = Rig(machine(shafts=(Shaft(first_critical_rpm=0.3 * RPM),)))
    (fault,) = judge(rig.monitor(), rig.capture((0.3, 3))).faults
    assert (fault.type, fault.grade) == ("oil_whip", 3)


@pytest.mark.parametrize("order", [0.48, 0.5])
def test_precession_parts_whirl_from_half_speed_rub(order):
    rig = Rig(machine(paired=True))
    monitor = rig.monitor()
    forward, reverse = judge(monitor, rig.capture((order, 5))), judge(monitor, rig.capture((-order, 5)))
    assert (verdict(forward), forward.faults[0].evidence[0].precession) == ("oil_whirl", "forward")
    assert (verdict(reverse), reverse.faults[0].evidence[0].precession) == ("rub", "reverse")


def test_slow_roll_runout_is_taken_out_of_the_vector_and_the_orbit():
    rig = Rig(machine(paired=True))
    runout = [(-1, 4.0, 10)]
    captures = [rig.capture(*runout) for _ in range(12)] + [
        rig.capture(lines=runout, rpm=300) for _ in range(3)
    ]
    x, y = rig.monitor(captures).diagnose([rig.capture(*runout)])
    assert x.one_x.amplitude > 26
    assert x.one_x_compensated.amplitude == pytest.approx(20, rel=0.01)
    assert x.one_x_compensated.phase_deg == pytest.approx(40, abs=1)
    assert (x.orbit.forward, x.orbit.reverse) == pytest.approx((20, 0), abs=0.1)
    assert y.orbit.precession == "forward"


@pytest.mark.parametrize(("size", "grade"), [(1.5, 1), (6, 2), (22, 3), (40, 4)])
def test_grade_follows_ratio_and_setpoints(size, grade):
    rig = Rig(machine(limits=Limits(alert=60, danger=90)))
    assert judge(rig.monitor(), rig.capture((0.42, size))).grade == grade


def test_iso_zones_stand_in_for_missing_setpoints(rig, monitor):
    assert monitor.levels("M")["X"].limits.alert == pytest.approx(9000 / RPM**0.5)
    assert judge(monitor, rig.capture((0.42, 55))).grade == 3


def test_a_setpoint_breached_with_no_diagnosis_is_unknown():
    rig = Rig(machine(limits=Limits(alert=18, danger=40)))
    reading = judge(rig.monitor(), rig.capture())
    assert (verdict(reading), reading.grade) == ("unknown", 3)


def test_with_no_profile_only_what_no_healthy_machine_shows_is_a_fault(rig):
    monitor = Monitor(rig.plant)
    healthy, whirl, wrecked = monitor.diagnose(
        [rig.capture((2, 7, 100)), rig.capture((0.44, 5)), rig.capture((1, 70, 40))]
    )
    assert (verdict(healthy), healthy.basis) == ("healthy", "absolute")
    assert "imbalance" in healthy.not_assessed
    assert (verdict(whirl), whirl.faults[0].evidence[0].baseline) == ("oil_whirl", None)
    assert (verdict(wrecked), wrecked.grade) == ("imbalance", 3)


@pytest.mark.parametrize("unit", ["um", "mm/s", "g"])
@pytest.mark.parametrize("revolutions", [8, 32])
def test_white_noise_is_no_fault(unit, revolutions):
    rig = Rig(
        machine(unit=unit, bearing_type="plain"), noise=0.2 if unit == "g" else 1.5, revolutions=revolutions
    )
    readings = Monitor(rig.plant).diagnose([rig.capture(lines=()) for _ in range(500)])
    assert {verdict(reading) for reading in readings} == {"healthy"}


def test_a_profile_refuses_a_point_that_it_does_not_hold_unless_it_is_being_learned(rig):
    pair = Rig(machine(paired=True))
    profiles = {"M": rig.commissioned().profile}
    with pytest.raises(InputError, match="holds no point Y"):
        Monitor(pair.plant, profiles).diagnose([pair.capture()])
    readings = Monitor(pair.plant, profiles, learning=True).diagnose([pair.capture()])
    assert [reading.basis for reading in readings] == ["baseline", "learning"]


def test_an_asynchronous_record_is_judged_at_its_true_speed(rig, monitor):
    capture = Rig(samples_per_rev=73, revolutions=50).capture((0.42, 4))
    (waveform,) = capture.waveforms
    waveform.samples_per_rev, waveform.sample_rate_hz, waveform.rpm = None, 73 * RPM / 60, 1.03 * RPM
    reading = judge(monitor, capture)
    assert (verdict(reading), reading.one_x.phase_deg) == ("oil_whirl", None)
    assert reading.rpm == pytest.approx(RPM, rel=0.001)
    waveform.marks = 73.0 * np.arange(50)
    assert judge(monitor, capture).one_x.phase_deg == pytest.approx(40, abs=1)


@pytest.mark.parametrize("at", [200, 512, 800])
def test_a_step_within_a_record_is_no_surge(rig, monitor, at):
    capture = rig.capture()
    capture.waveforms[0].samples[at:] += 12
    assert verdict(judge(monitor, capture)) == "unknown"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([(-0.41, 4)], "rub"),
        ([(-1.7, 2), (3.7, 0.3)], "rub"),
        ([(1, 8, 40)], "imbalance"),
        ([(1, 7, 40), (-1, 3, 40)], "imbalance"),
        ([(0.2, 7), (0.42, 7)], "oil_whirl+surge"),
    ],
)
def test_both_probes_of_a_pair_give_one_verdict_from_its_full_spectrum(lines, expected):
    rig = Rig(machine(paired=True))
    readings = rig.monitor().diagnose([rig.capture(*lines)])
    assert [verdict(reading) for reading in readings] == [expected] * 2
    assert len({reading.faults[0].confidence for reading in readings}) <= len(expected.split("+"))


@pytest.mark.parametrize(
    ("orders", "expected"),
    [([0.339], "unknown"), ([1 / 3], "rub"), ([0.337, 0.674], "rub"), ([0.5], "unknown")],
)
def test_a_line_alike_on_both_probes_is_the_rotors_if_it_is_locked_and_off_the_mains(orders, expected):
    rig = Rig(machine(paired=True))
    capture, turns = rig.capture(), np.arange(1024) / 32
    for waveform in capture.waveforms:
        waveform.samples += sum(
            6 / n**2 * np.cos(2 * np.pi * order * turns) for n, order in enumerate(orders, 1)
        )
    assert verdict(judge(rig.monitor(), capture)) == expected


@pytest.mark.parametrize("order", [0.94, 0.955, 1.05])
def test_a_small_line_beside_one_x_does_not_borrow_its_height(monitor, order):
    (fault,) = judge(monitor, Rig(noise=0.01).capture((order, 1.5))).faults
    assert fault.grade == 1
    assert fault.evidence[0].amplitude == pytest.approx(3, rel=0.25)
