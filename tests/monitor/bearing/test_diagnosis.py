"""Synthetic signals through `Monitor` and the shipped model."""

from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.monitor.bearing.baseline import BearingBaseline, learn
from rotorwatch.monitor.bearing.naming import find_defects, load_model
from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.plant.schema import Plant
from rotorwatch.simulation.demo_plant import DEMO_FAULTS, DEMO_PLANT
from rotorwatch.simulation.plant import SimulatedMachine
from tests.monitor.bearing import cases
from tests.monitor.bearing.cases import PARTS, damaged, impacts, monitor, verdicts, waveform

RPM, RATE_HZ, COUNT = 1800, 20_000, 40_000
BEARING = RollingBearing.model_validate("6205")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def record(samples):
    return waveform(samples, RPM, RATE_HZ)


def quiet(rng, count=12):
    return [record(0.05 * rng.standard_normal(COUNT)) for _ in range(count)]


def reading(monitor, waveform):
    return monitor.diagnose(cases.captures([waveform]))[0]


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize(
    ("bearing", "rpm", "rate_hz", "seconds"),
    [
        ("6205", 600, 10_000, 4),
        ("UER204", 2100, 25_600, 1.28),
        ("ZA-2115", 3300, 50_000, 0.5),
        ("4.07,5.93,2.6,0.407", 5900, 100_000, 0.5),
        ("6203", 1480, 12_000, 12),
    ],
)
def test_a_defect_is_named_on_any_machine_with_no_profile(rng, part, bearing, rpm, rate_hz, seconds):
    samples = damaged(rng, part, bearing, rpm, rate_hz, seconds)
    assert verdicts(monitor(bearing), [waveform(samples, rpm, rate_hz)]) == [part]


@pytest.mark.parametrize("part", cases.RACES)
@pytest.mark.parametrize("error", [-0.03, 0.03])
def test_a_nameplate_speed_is_good_enough(rng, part, error):
    samples = damaged(rng, part, "6205", RPM * (1 + error), RATE_HZ, 2)
    assert verdicts(monitor("6205"), [record(samples)]) == [part]


def test_a_finely_sampled_synchronous_record_serves_too(rng):
    samples = damaged(rng, "inner_race", "6205", RPM, 512 * RPM / 60, 2)
    synchronous = replace(record(samples), sample_rate_hz=None, samples_per_rev=512)
    assert verdicts(monitor("6205"), [synchronous]) == ["inner_race"]


@pytest.mark.parametrize("kind", ["noise", "harmonics"])
def test_noise_and_plain_shaft_harmonics_are_no_fault(rng, kind):
    for bearing, faultless in (cases.faultless(rng, kind) for _ in range(40)):
        assert not reading(monitor(bearing), faultless).faults


@pytest.mark.parametrize(
    ("hz", "rpm"),
    [
        pytest.param(30.0, 1770, id="a knock a turn, with a speed that puts 3X on BPFO"),
        pytest.param(30.0, 1819, id="a knock a turn, with a speed that puts 5X on BPFI"),
        pytest.param(90.0, 1800, id="three vanes"),
        pytest.param(120.0, 1805, id="60 Hz mains on the ball line"),
        pytest.param(100.0, 1965, id="50 Hz mains on BPFO"),
    ],
)
def test_other_impacts_beside_a_6203s_rates_are_not_blamed_on_it(rng, hz, rpm):
    bursts = np.exp(20 * (np.cos(2 * np.pi * hz * np.arange(COUNT) / RATE_HZ) - 1))
    samples = 0.05 * (1 + 4 * bursts) * rng.standard_normal(COUNT)
    assert verdicts(monitor("6203"), [waveform(samples, rpm, RATE_HZ)]) == ["healthy"]


def test_a_defect_is_found_under_gear_mesh_twenty_times_its_size(rng):
    turns = RPM / 60 * np.arange(COUNT) / RATE_HZ
    mesh = sum(np.cos(2 * np.pi * teeth * turns) for teeth in (41, 82, 123)) * (
        1 + 0.4 * np.cos(2 * np.pi * turns)
    )
    well, worn = (record(damaged(rng, "outer_race", "6205", RPM, RATE_HZ, 2, size) + mesh) for size in (0, 1))
    assert verdicts(monitor("6205"), [well, worn]) == ["healthy", "outer_race"]


def test_a_profile_finds_a_smaller_defect(rng):
    small = [record(damaged(rng, "outer_race", "6205", RPM, RATE_HZ, 6, 0.22)) for _ in range(3)]
    assert verdicts(monitor("6205"), small) == ["healthy"] * 3
    assert verdicts(monitor("6205", quiet(rng)), small) == ["outer_race"] * 3


def test_a_line_that_was_there_at_commissioning_counts_only_when_it_grows(rng):
    def records(size, count):
        return [record(damaged(rng, "outer_race", "6205", RPM, RATE_HZ, 2, size)) for _ in range(count)]

    learned = monitor("6205", records(0.3, 12))
    assert verdicts(learned, records(0.3, 5) + records(1.5, 1)) == ["healthy"] * 5 + ["outer_race"]


def test_the_grade_follows_growth_over_the_baseline(rng):
    learned = monitor("6205", quiet(rng))
    grown = [record(damaged(rng, "inner_race", "6205", RPM, RATE_HZ, 2, size)) for size in (0.3, 1, 3, 8)]
    assert [reading(learned, each).grade for each in grown] == [1, 2, 3, 4]


def test_the_evidence_gives_the_lines_in_the_points_unit_beside_their_baseline(rng):
    samples = damaged(rng, "outer_race", "6205", RPM, RATE_HZ, 2, 2)
    healthy, lines = quiet(rng), []
    for gain in (1, 10):
        learned = monitor("6205", [replace(w, samples=gain * w.samples) for w in healthy])
        lines.append(reading(learned, record(gain * samples)).faults[0].evidence)
    first, second = lines[0][:2]
    assert (first.spectrum, first.order, second.order) == (
        "envelope",
        *[pytest.approx(h * 3.585, rel=0.005) for h in (1, 2)],
    )
    assert first.hz == pytest.approx(30 * first.order, rel=0.005)
    assert first.amplitude > 10 * first.baseline > 0
    assert lines[1][0].amplitude == pytest.approx(10 * first.amplitude, rel=0.01)


def test_much_more_noise_with_no_rate_to_it_is_unknown_and_a_little_more_is_not_the_bearings(rng):
    baseline, model = learn(quiet(rng), BEARING), load_model()
    louder, much_louder = (record(gain * 0.05 * rng.standard_normal(COUNT)) for gain in (2, 6))
    assert not find_defects(model, louder, BEARING, baseline).faults
    (fault,) = find_defects(model, much_louder, BEARING, baseline).faults
    assert fault.type == "unknown"
    assert fault.evidence[0].amplitude == pytest.approx(6 * fault.evidence[0].baseline, rel=0.15)


def test_impacts_at_no_rate_of_the_bearing_name_no_part(rng):
    samples = 0.05 * (impacts(rng, 6.3 * 30, COUNT, RATE_HZ) + rng.standard_normal(COUNT))
    assert verdicts(monitor("6205", quiet(rng)), [record(samples)])[0] not in PARTS


def test_one_waveform_gives_a_bearing_fault_and_a_rotor_fault(rng):
    one_x = 0.1 * np.cos(2 * np.pi * 30 * np.arange(COUNT) / RATE_HZ)
    learned = monitor("6205", [record(w.samples + one_x) for w in quiet(rng)])
    both = record(damaged(rng, "outer_race", "6205", RPM, RATE_HZ, 2) + 3 * one_x)
    assert {fault.type for fault in reading(learned, both).faults} == {"outer_race", "imbalance"}


@pytest.mark.parametrize(
    ("rate_hz", "seconds", "cause"), [(2560, 4, "too slowly"), (20_000, 0.2, "Too short")]
)
def test_a_record_that_cannot_hold_impacts_says_so(rng, rate_hz, seconds, cause):
    result = reading(
        monitor("6205"), waveform(0.05 * rng.standard_normal(int(rate_hz * seconds)), RPM, rate_hz)
    )
    assert set(PARTS) <= set(result.not_assessed)
    assert cause in result.note


@pytest.mark.parametrize(("learned_hz", "later_hz"), [(48_000, 12_000), (12_000, 48_000)])
def test_a_baseline_serves_at_another_sample_rate_and_survives_json(rng, learned_hz, later_hz):
    def noise(rate_hz):  # of one density
        return waveform(np.sqrt(rate_hz) * 1e-3 * rng.standard_normal(2 * rate_hz), RPM, rate_hz)

    baseline = learn([noise(learned_hz)], BEARING)
    stored = BearingBaseline.model_validate_json(baseline.model_dump_json())
    assert not find_defects(load_model(), noise(later_hz), BEARING, stored).faults
    assert stored == baseline


def test_a_baseline_scaled_to_another_unit_still_fits_the_machine(rng):
    baseline, model = learn(quiet(rng, 2), BEARING), load_model()
    in_m_s2 = record(9.81 * quiet(rng, 1)[0].samples)
    assert find_defects(model, in_m_s2, BEARING, baseline).faults
    assert not find_defects(model, in_m_s2, BEARING, baseline.scaled(9.81)).faults


def test_any_finite_record_gets_an_answer_without_a_warning(rng, recwarn):
    model = load_model()
    for _ in range(150):
        count, rate_hz, rpm = (10 ** rng.uniform(*limits) for limits in ((2.8, 4.6), (3.6, 5.4), (2.3, 4.8)))
        elements, ratio = rng.integers(3, 60), rng.uniform(0.01, 0.45)
        bearing = RollingBearing.model_validate(
            [
                elements * (1 - ratio) / 2 + 0.2,
                elements * (1 + ratio) / 2 + 0.2,
                rng.uniform(0.5, 15),
                rng.uniform(0.05, 0.95),
            ]
        )
        steps = np.arange(int(count))
        shapes = (
            rng.standard_normal(len(steps)),
            steps % 37 == 0,
            steps == 5,
            np.sin(steps),
            np.ones(len(steps)),
        )
        before, now = (
            waveform(shapes[rng.integers(5)] * 10 ** rng.uniform(-12, 12), rpm, rate_hz) for _ in range(2)
        )
        for baseline in (None, learn([before], bearing)):
            for fault in find_defects(model, now, bearing, baseline).faults:
                assert np.isfinite([fault.confidence, *(line.amplitude for line in fault.evidence)]).all()
    assert not recwarn.list


def test_the_demo_plants_motor_is_healthy_and_then_shows_its_outer_race_ever_worse():
    machine = DEMO_PLANT.machine("M-601")
    motor = SimulatedMachine(machine, seed=0, faults=DEMO_FAULTS["M-601"])
    profile = commission(machine, [motor.capture(t) for t in range(-15, 0)]).profile
    learned = Monitor(Plant(machines=(machine,)), {machine.name: profile})
    assert not any(r.faults for r in learned.diagnose([motor.capture(t) for t in range(0, 90, 9)]))
    early, late = (max(learned.diagnose([motor.capture(t)]), key=lambda r: r.grade) for t in (95, 1300))
    assert early.faults[0].type == late.faults[0].type == "outer_race"
    assert early.grade < late.grade


def test_new_steady_tones_at_a_races_rate_are_a_change_and_no_defect(rng):
    turns = BEARING.bpfo * RPM / 60 * np.arange(COUNT) / RATE_HZ
    learned = monitor("6205", quiet(rng))
    for noise in quiet(rng, 4):
        wavy = sum(np.cos(2 * np.pi * (harmonic * turns + rng.random())) for harmonic in range(22, 34))
        assert verdicts(learned, [record(noise.samples + 0.01 * wavy)]) == ["unknown"]


@pytest.mark.parametrize(("size", "named"), [(0.4, "bearing_defect"), (1.5, "outer_race")])
def test_impacts_well_off_a_races_rate_name_it_only_if_they_are_plain(rng, size, named):
    samples = 0.05 * (
        size * impacts(rng, 0.935 * BEARING.bpfo * 30, COUNT, RATE_HZ) + rng.standard_normal(COUNT)
    )
    assert verdicts(monitor("6205", quiet(rng)), [record(samples)]) == [named]
