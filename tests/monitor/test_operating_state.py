import pytest

from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Limits, Machine, Plant, Point, Shaft
from rotorwatch.signals.waveform import Capture, ChannelStatus
from tests.monitor.tones import RPM, Rig, judge, machine, verdict


@pytest.fixture(scope="module")
def rig():
    return Rig(machine(shafts=(Shaft(rpm=RPM),)))


@pytest.fixture(scope="module")
def monitor(rig):
    return rig.monitor()


@pytest.mark.parametrize(
    "motion", [{"rpm": 3000}, {"rpm": RPM, "rpm_per_s": 60}, {"rpm": RPM, "rpm_per_s": -60}]
)
def test_a_run_up_or_coast_down_reports_instability_and_rub_but_no_steady_state_fault(rig, monitor, motion):
    cases = [(1, 30, 40)], [(2, 6, 100)], [(0.45, 5)], [(0.5, 5)], [(3, 4), (4, 5), (5, 4)]
    readings = monitor.diagnose([rig.capture(*lines, **motion) for lines in cases])
    assert [verdict(reading) for reading in readings] == ["transient", "transient", "oil_whirl", "rub", "rub"]
    assert "imbalance" in readings[0].not_assessed


def test_runout_at_slow_roll_is_no_fault(rig, monitor):
    assert verdict(judge(monitor, rig.capture(lines=[(k, 2) for k in range(1, 9)], rpm=300))) == "transient"


def test_each_speed_band_has_its_own_baseline_and_outside_them_the_reading_says_so(rig):
    slow = [(1, 25.0, 150)]
    monitor = rig.monitor(
        [rig.capture() for _ in range(12)] + [rig.capture(lines=slow, rpm=4800) for _ in range(12)]
    )
    cases = [rig.capture(lines=slow, rpm=4850), rig.capture(lines=slow), rig.capture(lines=slow, rpm=5400)]
    assert [(verdict(r), r.basis) for r in monitor.diagnose(cases)] == [
        ("healthy", "baseline"),
        ("imbalance", "baseline"),
        ("healthy", "outside_baseline"),
    ]


@pytest.mark.parametrize(("position_um", "grade"), [(100, 0), (-150, 1), (-450, 3), (650, 4)])
def test_thrust_is_judged_on_its_signed_position_from_a_waveform_or_the_rack(position_um, grade):
    rig = Rig(machine(role="axial", limits=Limits(alert=400, danger=600)), noise=0)
    monitor = rig.monitor([rig.capture(lines=(), offset=100) for _ in range(12)])
    from_rack = Capture("M", [], status={"X": ChannelStatus(position_um=position_um)})
    for reading in monitor.diagnose([rig.capture(lines=(), offset=position_um), from_rack]):
        assert (verdict(reading), reading.grade) == ("axial_shift" if grade else "healthy", grade)
        assert reading.position == pytest.approx(position_um)


def test_thrust_with_neither_limits_nor_baseline_is_not_assessed():
    plant = Plant(machines=(Machine(name="M", points=(Point(name="X", role="axial"),)),))
    reading = judge(Monitor(plant), Capture("M", [], status={"X": ChannelStatus(position_um=900)}))
    assert reading.not_assessed == ("axial_shift",)
