"""Lines and the journal against their course over load."""

from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotorwatch.monitor.history.fit import Fit, Place
from rotorwatch.monitor.history.history import History
from rotorwatch.plant.schema import Shaft
from rotorwatch.signals.units import PROBE_V_PER_UM
from rotorwatch.signals.waveform import ChannelStatus
from tests.monitor.tones import HEALTHY, Rig, machine, names

HOUR = 3600


class Loaded:
    """Load swings by 20 points a day.
    It moves 1X by a quarter, doubles 2X and 7X, and lifts the journal 110 um."""

    def __init__(self, signal=True):
        self.rig, self.signal, self.hour = Rig(machine(limits={"alert": 90, "danger": 120})), signal, 0
        self.monitor = self.rig.monitor([self.capture(0.0, {}) for _ in range(20)])
        self.history = History(self.rig.plant)

    def capture(self, load, added):
        sizes = dict.fromkeys((4, 5, 6), 0) | {
            1: 10 * (1 + load / 80),
            2: 2 * 2 ** (load / 20),
            7: 1.5 * 2 ** (load / 20),
        }
        lines = [(order, size + added.get(order, 0), 40 + load) for order, size in sizes.items()]
        capture = self.rig.capture(lines=lines, at_s=self.hour * HOUR)
        capture.status = {
            "X": ChannelStatus(gap_v=(-1200 + 5.5 * load + added.get("gap", 0)) * PROBE_V_PER_UM)
        }
        capture.process = {"load_percent": 70 + load} if self.signal else {}
        return capture

    def run(self, hours, added=lambda hour: {}, load=None):
        captures = []
        for hour in range(hours):
            self.hour += 1
            swing = 20 * np.sin(2 * np.pi * self.hour / 24)
            captures.append(self.capture(swing if load is None else load, added(hour)))
        self.alone = self.monitor.diagnose(captures)
        return self.history.update(self.alone)


def all_names(readings):
    return {name for reading in readings for name in names(reading)}


@pytest.fixture
def learned():
    loaded = Loaded()
    assert all_names(loaded.run(54)) == set()
    return loaded


def test_what_load_explains_is_first_not_assessed_and_then_healthy():
    loaded = Loaded()
    first, later = loaded.run(12), loaded.run(72)[-24:]
    assert {"imbalance", "shaft_position"} < all_names(loaded.alone) and all_names(first + later) == set()
    assert "shaft_position" in {name for reading in first for name in reading.not_assessed}
    assert {reading.not_assessed for reading in later} == {()}


@pytest.mark.parametrize(
    ("added", "name", "grade"),
    [
        ({1: 0.5}, "imbalance", 1),
        ({2: 0.9}, "misalignment", 1),
        ({7: 0.9}, "unknown", 1),
        ({"gap": -65}, "shaft_position", 2),
    ],
)
def test_a_change_too_small_for_one_record_is_named_once_it_has_stayed(learned, added, name, grade):
    readings = learned.run(24, lambda hour: added, load=0.0)
    assert names(readings[0]) == [] and (names(readings[-1]), readings[-1].grade) == ([name], grade)
    assert "as a step" in readings[-1].faults[0].note


def test_an_upset_of_an_hour_is_named_at_once_and_leaves_nothing_behind(learned):
    readings = learned.run(24, lambda hour: {1: 12 * (hour == 3)})
    assert [hour for hour, reading in enumerate(readings) if reading.faults] == [3]


def test_a_gross_change_ends_when_it_goes(learned):
    readings = learned.run(30, lambda hour: {1: 10 * (hour < 24)})
    assert [hour for hour, reading in enumerate(readings) if reading.faults] == list(range(24))


def test_a_creep_slower_than_the_weather_is_named_as_a_drift_and_goes_on_to_grade_two(learned):
    readings = learned.run(110 * 24, lambda hour: {1: hour / 24 * 0.06}, load=0.0)
    first = next(hour for hour, reading in enumerate(readings) if reading.faults)
    assert 15 < first / 24 < 24 and "as a drift" in readings[first].faults[0].note
    assert all(reading.faults for reading in readings[first:]) and readings[-1].grade == 2


def test_a_fault_that_came_with_a_new_load_is_unlearned_when_it_shows_at_a_known_one():
    loaded = Loaded()
    loaded.run(54, load=0.0)
    assert all_names(loaded.run(24, lambda hour: {1: 1.5}, load=15.0)) == set()
    loaded.run(16, lambda hour: {1: 1.5}, load=0.0)
    assert all("imbalance" in names(reading) for reading in loaded.run(48, lambda hour: {1: 1.5}, load=15.0))


def test_with_no_load_signal_a_daily_swing_is_learned_as_scatter():
    loaded = Loaded(signal=False)
    loaded.run(72)
    assert all_names(loaded.run(48)) == set() != all_names(loaded.alone)


@pytest.mark.parametrize("load", [float("nan"), 1e30])
def test_a_failed_load_transmitter_teaches_nothing_and_hides_nothing(learned, load):
    captures = [learned.rig.capture(lines=[(1, 20, 40)], at_s=(learned.hour + 0.5) * HOUR)]
    captures[0].process = {"load_percent": load}
    assert "imbalance" in all_names(learned.history.update(learned.monitor.diagnose(captures)))
    assert all_names(learned.run(24)) == set()


@settings(max_examples=20)
@given(st.lists(st.tuples(st.floats(-80, 80), st.floats(-1, 1)), min_size=1, max_size=12))
def test_the_fit_is_ridge_regression_taken_a_block_at_a_time(blocks):
    terms = np.array([Place(load / 20, [load], [load / 2], [0.0]).terms() for load, _ in blocks])
    fit = Fit.blank(terms.shape[1], 1)
    for row, (_, value) in zip(terms, blocks, strict=True):
        fit = fit.taught(row, value - fit.at(row)[0], 1.0)
    ridge = np.linalg.solve(
        terms.T @ terms + 0.02**2 * np.eye(terms.shape[1]), terms.T @ [v for _, v in blocks]
    )
    assert terms @ fit.weights[:, 0] == pytest.approx(terms @ ridge, abs=1e-3)


def test_a_variable_speed_machine_has_a_baseline_at_every_speed_between_scattered_records():
    rig = Rig(machine(shafts=(Shaft(rpm=6000, min_operating_rpm=3000, variable_speed=True),)))

    def at(rpm, times=1.0):
        return rig.capture(lines=[(1, times * 10 * (rpm / 6000) ** 2, rpm / 60), (2, 1, 0)], rpm=rpm)

    learned = rig.commissioned(records := [at(rpm) for rpm in rig.rng.uniform(3000, 6000, 30)])
    assert learned.used == {"X": 30}
    monitor, speeds = rig.monitor(records), np.linspace(3100, 6000, 30)
    sound, faulty = (monitor.diagnose([at(rpm, times) for rpm in speeds]) for times in (1, 2.2))
    assert {(reading.basis, reading.state) for reading in sound} == {("baseline", "healthy")}
    assert all(names(reading) == ["imbalance"] for reading in faulty)


def test_a_rub_that_comes_with_a_new_load_is_a_rub():
    loaded = Loaded()
    loaded.run(6, load=0.0)
    assert all(reading.faults for reading in loaded.run(12, lambda hour: {4: 1.5, 5: 1.2, 6: 1.0}, load=20.0))


def test_a_step_of_a_quarter_is_named_at_once_as_a_step_though_the_baseline_has_room_for_it(learned):
    learned.run(12, load=0.0)
    captures = []
    for second in range(1, 60):
        captures.append(learned.capture(0.0, {1: 2.5 * (second > 32)}))
        captures[-1].measured_at += timedelta(seconds=second)
    alone = learned.monitor.diagnose(captures)
    (fault,) = learned.history.update(alone)[-1].faults
    assert all_names(alone) == set() and (fault.type, fault.grade, "step" in fault.note) == (
        "imbalance",
        2,
        True,
    )


@pytest.mark.parametrize(("sunk_um", "grade"), [(115, 1), (180, 2), (300, 3)])
def test_with_no_load_signal_a_journal_that_load_could_have_moved_is_grade_one(sunk_um, grade):
    (reading,) = Loaded(signal=False).run(1, lambda hour: {"gap": -sunk_um}, load=0.0)
    assert (names(reading), reading.grade) == (["shaft_position"], grade)


def test_records_read_again_after_a_restart_keep_the_grade_of_a_step_that_has_since_ended():
    rig, memories = Rig(machine()), {}
    shape = [[(1, 12.5, 62), *HEALTHY[1:]] if 5 <= minute < 15 else HEALTHY for minute in range(20)]
    alone = rig.monitor().diagnose([rig.capture(lines=own, at_s=60 * at) for at, own in enumerate(shape)])
    first = History(rig.plant, 1, memories=memories).update(alone)
    again = History(rig.plant, 1, memories=memories).update(alone[10:])
    assert [each.grade for each in first[10:]] == [each.grade for each in again] == [2] * 5 + [0] * 5
    assert max(each.grade for each in alone) == 1


def test_days_of_pickup_that_beats_with_one_x_add_up_to_nothing_and_hide_no_larger_change(learned):
    beats = 1.45 * np.cos(np.random.default_rng(1).uniform(0, 2 * np.pi, 240))
    assert all_names(learned.run(216, lambda hour: {1: beats[hour]}, load=0.0)) == set()
    assert names(learned.run(24, lambda hour: {1: 1.3 + beats[216 + hour]}, load=0.0)[-1]) == ["imbalance"]
