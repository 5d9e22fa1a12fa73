"""Simulated pumps, fans, motors and gearboxes on one accelerometer, through `commission` and `Monitor`."""

from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import pytest

from rotorwatch import Monitor, Plant, Profile, commission
from rotorwatch.monitor.accepting import accept
from rotorwatch.monitor.history.history import History
from rotorwatch.plant.schema import Machine
from rotorwatch.plots.rates import known_rates
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.simulation.demo_plant import DEMO_FAULTS, DEMO_PLANT
from rotorwatch.simulation.plant import SimulatedMachine
from tests.monitor.bearing.cases import damaged, verdict
from tests.monitor.casing.machines import FAULTS, KINDS, SIZES, START, Rig

OWN_FAULTS = [(kind, fault) for kind in KINDS for fault in FAULTS[kind]]
TRIALS = 60
RATE_HZ, COUNT = 12800, 16384
SECONDS = np.arange(COUNT) / RATE_HZ


@cache
def healthy(kind, variable):
    return Rig(kind, 2, variable=variable).healthy()


@cache
def profile_of(kind, variable, declared):
    return commission(
        Rig(kind, 2, variable=variable, declared=declared).machine, healthy(kind, variable)
    ).profile


def watched(kind, variable=False, declared=True):
    rig = Rig(kind, 2, variable=variable, declared=declared)
    return rig, Monitor(rig.plant, {"M": profile_of(kind, variable, declared)})


def one(monitor, capture):
    return monitor.diagnose([capture])[0]


def plus(capture, samples):
    waveform = capture.waveforms[0]
    return replace(
        capture, waveforms=[replace(waveform, samples=(waveform.samples + samples).astype(np.float32))]
    )


def tone(capture, hz, size):
    waveform = capture.waveforms[0]
    return size * np.sin(2 * np.pi * hz * np.arange(len(waveform.samples)) / waveform.sample_rate_hz)


@pytest.mark.parametrize("variable", [False, True])
@pytest.mark.parametrize(("kind", "fault"), OWN_FAULTS)
def test_a_declared_part_has_its_fault_named_alone_and_is_healthy_otherwise(kind, fault, variable):
    rig, monitor = watched(kind, variable)
    for speed in (0.7, 0.9) if variable else (1.0,):
        assert one(monitor, rig.capture(0, speed=speed)).state == "healthy"
        reading = one(monitor, rig.capture(0, speed=speed, **{fault: 1.5 * SIZES[fault][0]}))
        assert ([each.type for each in reading.faults], reading.basis) == ([fault], "baseline")
        assert reading.rpm == pytest.approx(rig.rpm, rel=0.005)
        line = reading.faults[0].evidence[0]
        assert line.hz > 0 and line.amplitude > 2 * line.baseline


@pytest.mark.parametrize(("kind", "fault"), OWN_FAULTS)
def test_an_undeclared_part_is_unknown_and_never_misalignment(kind, fault):
    rig, monitor = watched(kind, declared=False)
    reading = one(monitor, rig.capture(0, **{fault: 3 * SIZES[fault][0]}))
    assert {each.type for each in reading.faults} == {"electrical" if fault == "electrical" else "unknown"}


@pytest.mark.parametrize(
    ("sizes", "named"), [({"imbalance": 3}, "imbalance"), ({"misalignment": 6}, "misalignment")]
)
@pytest.mark.parametrize("kind", KINDS)
def test_the_rotors_own_faults_keep_their_names(kind, sizes, named):
    rig, monitor = watched(kind)
    assert [fault.type for fault in one(monitor, rig.capture(0, **sizes)).faults] == [named]


@pytest.mark.parametrize("share", [0.02, 0.11, 0.23, 0.44])
def test_a_new_line_anywhere_is_unknown_with_its_frequency(share):
    rig, monitor = watched("motor")
    capture, hz = rig.capture(0), share * rig.rate_hz + 3.3
    (fault,) = one(monitor, plus(capture, tone(capture, hz, 0.6 * capture.waveforms[0].samples.std()))).faults
    assert (fault.type, fault.evidence[0].hz) == ("unknown", pytest.approx(hz, abs=1))


def test_a_mesh_that_only_doubles_is_load():
    rig, monitor = watched("gearbox")
    assert one(monitor, rig.capture(0, mesh=1.8, gear=1.8)).state == "healthy"


@pytest.mark.parametrize(("order", "casing", "named"), [
    (0.43, {}, "unknown"),
    (0.43, {"bearing_type": "plain"}, "oil_whirl"),
    (0.17, {}, "unknown"),
    (0.17, {"type": "fan"}, "surge"),
])  # fmt: skip
def test_whirl_and_surge_need_a_machine_that_can_have_them(order, casing, named):
    rng = np.random.default_rng(0)

    def record(size):
        samples = np.sin(2 * np.pi * 49.3 * SECONDS) + size * np.sin(2 * np.pi * 49.3 * order * SECONDS)
        samples += rng.normal(0, 0.05, COUNT)
        return Capture("M", [Waveform("A", samples.astype(np.float32), "mm/s", 2958, sample_rate_hz=RATE_HZ)])

    machine = Machine(name="M", casings=[{"name": "c", **casing}], points=[{"name": "A", "unit": "mm/s"}])
    profile = commission(machine, [record(0) for _ in range(12)]).profile
    assert verdict(one(Monitor(Plant(machines=(machine,)), {"M": profile}), record(1.5))) == named


@pytest.mark.parametrize(("bearing", "part", "named", "order"), [
    (None, "outer_race", "bearing_defect", 3.585),
    (None, "inner_race", "inner_race", 5.415),
    ([3.8, 5.2, 2.4, 0.42], "outer_race", "outer_race", 3.585),
    ([3.3, 5.7, 2.0, 0.37], "inner_race", "inner_race", 5.415),
    ([7.1, 8.9, 4.2, 0.44], "outer_race", "bearing_defect", 3.585),
    ([3.585, 5.415, 2.357, 1.2], "outer_race", "outer_race", 3.585),
])  # fmt: skip
def test_a_defect_is_found_with_no_geometry_a_wrong_one_or_a_planets(bearing, part, named, order):
    rng = np.random.default_rng(0)

    def record(size):
        samples = damaged(rng, part, "6205", 1480, RATE_HZ, 1.28, size) + 0.05 * np.sin(
            2 * np.pi * 1480 / 60 * SECONDS
        )
        return Capture("M", [Waveform("A", samples.astype(np.float32), "g", 1470, sample_rate_hz=RATE_HZ)])

    machine = Machine(name="M", points=[{"name": "A", "unit": "g", "bearing": bearing}])
    profile = commission(machine, [record(0) for _ in range(6)]).profile
    (fault,) = one(Monitor(Plant(machines=(machine,)), {"M": profile}), record(1.5)).faults
    assert (fault.type, fault.evidence[0].order) == (named, pytest.approx(order, rel=0.01))


def test_a_record_too_short_for_orders_is_judged_by_its_levels():
    rig = Rig("motor", 2)

    def short(capture, gain=1):
        return replace(
            capture,
            waveforms=[replace(w, samples=gain * w.samples[: rig.rate_hz // 20]) for w in capture.waveforms],
        )

    monitor = rig.monitor([short(capture) for capture in healthy("motor", False)])
    well, worn = monitor.diagnose([short(rig.capture(0)), short(rig.capture(0), 6)])
    assert (well.state, verdict(worn)) == ("healthy", "unknown")
    assert "imbalance" in well.not_assessed and "too short for orders" in well.note


@pytest.mark.parametrize(("growth", "found"), [(1, None), (2, "misalignment")])
def test_a_2x_that_doubles_and_stays_is_found_by_history(growth, found):
    rig, monitor = watched("motor")
    readings = monitor.diagnose([rig.capture(600 * step, misalignment=growth) for step in range(20)])
    last = History(rig.plant).update(readings)[-1]
    assert {reading.state for reading in readings[:3]} == {"healthy"}
    assert (last.faults[0].type if last.faults else None) == found


def test_a_far_louder_casing_alerts_within_a_minute_and_one_knock_does_not():
    rig, monitor = watched("motor")
    sizes = [0] * 9 + [8, 0, 0, 8, 8]
    readings = monitor.diagnose([rig.capture(60 * step, cavitation=size) for step, size in enumerate(sizes)])
    assert [bool(each.faults) for each in History(rig.plant).update(readings)] == [False] * 13 + [True]


def test_a_profile_reads_the_same_from_its_file_and_in_another_unit(tmp_path):
    rig, monitor = watched("gearbox")
    profile_of("gearbox", False, True).save(tmp_path / "p.json")
    loaded = Profile.load(tmp_path / "p.json")
    fields = rig.machine.model_dump()
    fields["points"][0]["unit"] = "m/s2"
    other = Monitor(Plant(machines=(Machine(**fields),)), {"M": loaded})
    captures = [rig.capture(0), rig.capture(0, gear=10)]
    assert loaded.id == profile_of("gearbox", False, True).id
    assert (
        [*map(verdict, other.diagnose(captures))]
        == [*map(verdict, monitor.diagnose(captures))]
        == ["healthy", "gear"]
    )


@pytest.mark.parametrize("name", ["P-701", "F-801", "G-901"])
def test_the_demos_pump_fan_and_gearbox_show_their_faults(name):
    machine, (fault,) = DEMO_PLANT.machine(name), DEMO_FAULTS[name]
    simulated = SimulatedMachine(machine, seed=0, faults=[fault])
    profile = commission(machine, [simulated.capture(t) for t in range(-15, 0)]).profile
    readings = Monitor(DEMO_PLANT, {name: profile}).diagnose([simulated.capture(t) for t in (100, 800)])
    assert [verdict(reading) for reading in readings] == ["healthy", fault.type]


def test_any_machine_and_any_record_get_an_answer_that_does_not_depend_on_the_batch(recwarn):
    rng = np.random.default_rng(0)
    for _ in range(TRIALS):
        machine = Rig(rng.choice(KINDS), rng.integers(99), variable=rng.random() < 0.4).machine
        rpm = machine.shafts[0].rpm

        def record(shape, rate_hz, count, per_rev, rpm=rpm):
            turns = np.arange(count) * rng.choice([1, 1, 0.6]) * rpm / 60 / rate_hz
            waves = [
                np.sin(2 * np.pi * turns),
                np.sin(14 * np.pi * turns),
                turns % 0.31 < 0.01,
                rng.normal(size=count),
            ]
            samples = (shape * rng.lognormal(0, 0.1) @ waves).astype(np.float32)
            told = rng.choice([rpm, rpm, rpm, rpm * 0.97, None])
            return Capture("M", [Waveform("A", samples, "g", told, per_rev, None if per_rev else rate_hz)])

        def setting(rpm=rpm):
            rate_hz = 10 ** rng.uniform(2, 5)
            per_rev = int(rate_hz * 60 / rpm + 1) if rng.random() < 0.2 else None
            return (
                10 ** rng.uniform(-2, 1, 4) * (rng.random(4) < 0.8),
                rate_hz,
                int(10 ** rng.uniform(1, 4.3)),
                per_rev,
            )

        usual = setting()
        try:
            profiles = {"M": commission(machine, [record(*usual) for _ in range(4)]).profile}
        except ValueError:
            profiles = None
        monitor = Monitor(Plant(machines=(machine,)), profiles)
        captures = [record(*each) for each in (usual, setting(), (setting()[0], *usual[1:]), setting())]
        together = monitor.diagnose(captures)
        for capture, reading in zip(captures, together, strict=True):
            alone = one(monitor, capture)
            assert (verdict(alone), alone.rpm) == (
                verdict(reading),
                reading.rpm and pytest.approx(reading.rpm, rel=1e-4),
            )
            assert np.isfinite(
                [(line.hz, line.amplitude) for f in reading.faults for line in f.evidence]
            ).all()
    assert not recwarn.list


@pytest.mark.parametrize("only_the_line", [True, False])
def test_a_line_called_normal_is_no_fault_and_another_still_is(only_the_line):
    rig, before = watched("motor")

    def with_line(order):
        capture = rig.capture(0)
        return plus(capture, tone(capture, order * rig.rpm / 60, 0.6 * capture.waveforms[0].samples.std()))

    shown, line = [with_line(21.4) for _ in range(6)], ("A", 21.4) if only_the_line else None
    profile, _ = accept(rig.machine, profile_of("motor", False, True), shown, line)
    after = Monitor(rig.plant, {"M": profile})
    assert verdict(one(before, with_line(21.4))) == verdict(one(after, with_line(27.7))) == "unknown"
    assert verdict(one(after, with_line(21.4))) == "healthy"


def test_spectra_mark_the_vanes_the_mesh_and_the_motors_own_mains():
    pump, gearbox = (DEMO_PLANT.machine(name) for name in ("P-701", "G-901"))
    assert known_rates(pump, pump.points[0], 49.0) == {"1X": 1, "pump vanes": 7, "2 x 50 Hz": 100 / 49}
    assert known_rates(gearbox, gearbox.points[0], 49.0)["2 x mesh"] == pytest.approx(46)


def test_pole_pass_sidebands_are_rotor_bars():
    rng, seconds = np.random.default_rng(0), np.arange(4 * 2560) / 2560

    def record(size):
        lines = {24.5: 1, 22.5: size, 26.5: size}  # 4 poles at 2 % slip
        samples = sum(a * np.sin(2 * np.pi * hz * seconds) for hz, a in lines.items()) + rng.normal(
            0, 0.1, 10240
        )
        return Capture("M", [Waveform("A", samples.astype(np.float32), "mm/s", 1470, sample_rate_hz=2560)])

    machine = Machine(
        name="M", casings=[{"name": "motor", "poles": 4}], points=[{"name": "A", "unit": "mm/s"}]
    )
    profile = commission(machine, [record(0) for _ in range(12)]).profile
    (fault,) = one(Monitor(Plant(machines=(machine,)), {"M": profile}), record(0.4)).faults
    assert fault.type == "electrical" and "rotor bars" in fault.note


@pytest.mark.parametrize(("hz", "growth", "named", "grade"), [
    (24.5, 1.75, "imbalance", 1),
    (24.5, 2.3, "imbalance", 2),
    (100, 2.4, "electrical", 1),
    (100, 3.6, "electrical", 2),
])  # fmt: skip
def test_a_large_line_just_over_its_limit_must_be_seen_twice(hz, growth, named, grade):
    rng, seconds = np.random.default_rng(0), np.arange(2 * 2560) / 2560

    def record(times, minute=0):
        samples = sum(
            0.5 * (times if own == hz else 1) * np.sin(2 * np.pi * own * seconds) for own in (24.5, 100)
        )
        samples = (samples + rng.normal(0, 0.05, len(seconds))).astype(np.float32)
        return Capture(
            "M", [Waveform("A", samples, "mm/s", 1470, None, 2560)], START + timedelta(minutes=minute)
        )

    plant = Plant(machines=[Machine(name="M", points=[{"name": "A", "unit": "mm/s"}])])
    monitor = Monitor(plant, {"M": commission(plant.machines[0], [record(1) for _ in range(12)]).profile})
    history, readings = History(plant), monitor.diagnose([record(growth, minute) for minute in (0, 10)])
    first, second = (history.hold(history.update([each]), 600 * at)[0] for at, each in enumerate(readings))
    assert [(fault.type, fault.grade) for fault in second.faults] == [(named, grade)]
    assert (first.tentative, second.tentative) == ((named,) * (grade == 1), ())


@pytest.mark.parametrize("per_rev", [None, 256])
def test_a_shaft_probe_sees_a_new_line_beyond_16x(per_rev):
    rng, angle = np.random.default_rng(0), 2 * np.pi * np.arange(8192) / 256

    def record(size):
        samples = 15 * np.cos(angle) + size * np.cos(41.3 * angle) + rng.normal(0, 0.3, len(angle))
        return Capture(
            "M", [Waveform("A", samples.astype(np.float32), "um", 3000, per_rev, None if per_rev else 12800)]
        )

    machine = Machine(name="M", points=[{"name": "A"}])
    monitor = Monitor(
        Plant(machines=(machine,)), {"M": commission(machine, [record(0) for _ in range(12)]).profile}
    )
    (fault,) = one(monitor, record(3)).faults
    assert (fault.type, fault.evidence[0].hz) == ("unknown", pytest.approx(2065, abs=2))
    assert one(monitor, record(0)).state == "healthy"
