from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.plant.schema import Casing, Machine, Point
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch_cloud.health.index import point_index
from rotorwatch_cloud.health.retention import prune
from rotorwatch_cloud.health.trend import fit_trend
from rotorwatch_cloud.store import schema
from tests.cloud.rig import DAY, HOUR, MINUTE, START, Edge, utc, verdict

POINT = {"name": "P", "unit": "um", "baseline": 20.0, "alert": 50.0, "danger": 70.0}
HOURS = np.arange(200) * 3600.0


def test_every_fault_type_has_a_place_an_action_and_a_rival():
    assert set(FAULTS) == set(get_args(FaultType))
    assert all(known.action and known.rivals for known in FAULTS.values())


@pytest.mark.parametrize(
    ("verdicts", "summary", "also"),
    [
        (
            [("P0", "oil_whirl", 2, 25), ("P3", "oil_whirl", 2, 40)],
            "Oil whirl at the compressor free end bearing",
            [],
        ),
        (
            [("P0", "imbalance", 2, 30), ("P1", "unknown", 3, 55)],
            "Imbalance of the turbine rotor",
            ["unknown"],
        ),
        (
            [("P0", "imbalance", 1, 30), ("P1", "unknown", 4, 75)],
            "Unexplained vibration at P1",
            ["imbalance"],
        ),
        ([("P0", "imbalance", 2, 40), ("P1", "surge", 2, 30)], "Surge in the compressor", ["imbalance"]),
        ([("P1", "misalignment", 2, 30)], "Misalignment at the turbine-compressor coupling", []),
    ],
)
def test_all_points_give_one_conclusion_with_its_place(lite, verdicts, summary, also):
    lite.run(1, *(verdict(point, fault, grade, level=level) for point, fault, grade, level in verdicts))
    conclusion = lite.health["conclusion"]
    assert (conclusion["summary"], conclusion["also"]) == (summary, also)
    assert conclusion["grade"] == max(grade for _, _, grade, _ in verdicts)
    assert len(conclusion["evidence"]) == len(verdicts)


def test_a_middle_casings_misalignment_is_placed_towards_the_neighbour_that_shows_it_too(lite):
    names = ("turbine", "gearbox", "compressor")
    machine = Machine(
        name="G", casings=[Casing(name=n) for n in names], points=[Point(name=n, casing=n) for n in names]
    )
    lite.edge = Edge("geared", [machine])
    lite.send(lite.edge.manifest())
    lite.run(1, verdict("gearbox", "misalignment", level=40))
    assert lite.alert.title == "G: Misalignment at a coupling of the gearbox"
    assert "sensor" in lite.alert.detail["diagnosis"]["rivals"][-1]["explanation"]
    lite.run(1, verdict("gearbox", "misalignment", level=40), verdict("compressor", "misalignment"))
    assert lite.alert.title == "G: Misalignment at the gearbox-compressor coupling"


def test_the_index_meets_its_stated_points():
    assert [point_index(level, POINT) for level in (5, 20, 35, 50, 60, 70, 140)] == [
        100,
        100,
        70,
        40,
        30,
        20,
        10,
    ]
    assert point_index(40, POINT | {"alert": None, "danger": None}) == 50


@given(
    st.lists(st.floats(0, 1e6), min_size=2, max_size=2).map(sorted),
    st.sampled_from([None, 0.0, 20.0, 50.0, 90.0]),
)
def test_the_index_never_rises_with_the_level(levels, baseline):
    low, high = (point_index(level, POINT | {"baseline": baseline, "danger": 50.0}) for level in levels)
    assert 100 >= low >= high >= 0


def test_the_grade_caps_the_index_and_a_stopped_machine_keeps_both(lite):
    lite.run(1, verdict("P0", "oil_whirl", 2, level=21))
    assert (lite.health["index"], lite.health["advice"][:12]) == (60, "Investigate.")
    lite.run(1, verdict("P0", "oil_whirl", 3, level=60))
    lite.run(1, *(verdict(f"P{i}", "stopped", level=1) for i in range(4)))
    assert (lite.health["state"], lite.health["grade"], lite.health["index"]) == ("stopped", 3, 30)


@pytest.mark.parametrize(
    "growth", [lambda h: 20 + 0.1 * h, lambda h: 20 * 1.003**h], ids=["steady", "compound"]
)
def test_the_interval_holds_the_true_time_to_the_limit(growth):
    true_s = 3600 * (np.argmax(growth(np.arange(2000)) >= 50) - 199)
    noise = np.random.default_rng(0).normal(0, 0.7, (40, 200))
    outlooks = [
        fit_trend(HOURS, growth(HOURS / 3600) + row, 1, POINT, faulty=False)["time_to_limit"] for row in noise
    ]
    assert np.mean([o["earliest_s"] <= true_s <= o["latest_s"] for o in outlooks]) >= 0.9
    assert np.median([o["expected_s"] for o in outlooks]) == pytest.approx(true_s, rel=0.25)


def test_noise_spikes_and_a_daily_cycle_are_no_trend():
    chance = np.random.default_rng(1)
    levels = 20 + chance.normal(0, 2, (200, 200)) + 30 * (chance.random((200, 200)) < 0.02)
    levels += 3 * np.sin(2 * np.pi * HOURS / DAY + chance.uniform(0, 7, (200, 1)))
    assert sum(fit_trend(HOURS, row, 1, POINT, faulty=False) is not None for row in levels) <= 2


def test_a_step_that_is_over_is_no_trend():
    chance = np.random.default_rng(2)
    steps = [20 + 15 * (np.arange(200) >= at) + chance.normal(0, 0.3, 200) for at in range(10, 190, 3)]
    assert sum(fit_trend(HOURS, row, 1, POINT, faulty=True) is not None for row in steps) <= 2


@pytest.mark.parametrize(("what", "step_s"), [("imbalance", MINUTE), ("imbalance", HOUR), ("healthy", HOUR)])
def test_a_rising_level_gives_a_rate_and_a_time_to_the_limit(rig, what, step_s):
    rig.now = START + 50 * step_s
    rig.send(*(rig.edge.report(START + i * step_s, verdict("P2", what, level=20 + i / 2)) for i in range(51)))
    trend = rig.items("machines")[0]["trend"]
    assert (trend["point"], trend["direction"], trend["time_to_limit"]["limit"]) == ("P2", "rising", "alert")
    assert trend["rate_per_hour"] == pytest.approx(0.5 * HOUR / step_s)
    assert trend["time_to_limit"]["expected_s"] == pytest.approx(10 * step_s, rel=0.11)


def test_retention_keeps_roll_ups_and_evidence_and_counts_no_replayed_report_twice(rig):
    def trend():
        return rig.items(
            "points/1/trend", since=utc(START).isoformat(), until=utc(START + DAY).isoformat(), buckets=24
        )

    old = [rig.edge.report(START + i * 20 * MINUTE, verdict(level=20 + i)) for i in range(12)]
    change = rig.edge.report(START + 30 * MINUTE, verdict("P0", "rub", level=45), kind="change")
    rig.now = START + 4 * HOUR
    rig.send(*old, change)
    rig.live(92 * DAY)
    rig.run(1)
    before = trend(), rig.get("alerts/1"), rig.items("events")
    prune(rig.cloud)
    assert [reading["kind"] for reading in rig.items("readings", point_id=1)] == ["summary", "change"]
    assert len(rig.send(*old, change).rejected) == 13
    rig.run(1)
    assert (trend(), rig.get("alerts/1"), rig.items("events")) == before
    assert [(bucket["readings"], bucket["high"]) for bucket in trend()] == [
        (4, 45),
        (3, 25),
        (3, 28),
        (3, 31),
    ]


def test_retention_gives_an_old_recording_that_was_just_imported_its_full_time(lite):
    lite.live(400 * DAY)
    lite.send(*(lite.edge.report(START + hour * HOUR) for hour in range(5)))
    prune(lite.cloud)
    assert len(lite.rows(schema.reports)) == 5
