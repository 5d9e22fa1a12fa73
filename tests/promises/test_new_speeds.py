"""A speed that the baseline does not hold is learned with nobody looking, and never with a fault in it."""

import pytest

from tests.cloud.rig import utc

NEW = {"rpm": 5200.0, "pp": 19}


def said(works):
    return {(verdict.basis, *(fault.type for fault in verdict.faults)) for verdict in works.verdicts()}


def warnings(works):
    (active,) = [
        p
        for p in works.pipeline.diagnosis.baselines["K"].store.summaries(utc(works.rig.now))
        if p.status == "active"
    ]
    return " ".join(active.warnings)


@pytest.fixture
def sound(works):
    works.learn().run(3)
    return works


def test_a_new_speed_is_learned_through_a_restart_and_then_watched(sound):
    sound.run(8, **NEW)
    assert said(sound) == {("outside_baseline",)}
    sound.restart()
    sound.run(12, **NEW)
    assert said(sound) == {("baseline",)} and "5200 rpm by itself" in warnings(sound)
    sound.restart()
    sound.run(8, **NEW | {"pp": 34})
    assert [(alert.fault, alert.active) for alert in sound.fault_alerts()] == [("imbalance", True)]
    sound.run(15, 60, **NEW)
    assert [alert.active for alert in sound.fault_alerts()] == [False]


def test_it_is_provisional_until_the_machine_is_sound_at_an_older_speed(sound):
    sound.run(20, **NEW)
    assert "provisional" in warnings(sound)
    sound.run(8, 600)
    assert "provisional" not in warnings(sound)
    sound.run(8, 60, pp=45)
    sound.run(8, 1000, **NEW)
    assert said(sound) == {("baseline",)}


def test_a_fault_that_came_with_the_speed_and_shows_at_an_older_one_withdraws_it(sound):
    sound.run(20, **NEW | {"pp": 32})
    assert said(sound) == {("baseline",)}
    sound.run(8, 60, pp=40)
    assert any("withdrawn" in notice for notice in sound.notices.current())
    sound.restart()
    sound.run(30, 60, **NEW | {"pp": 32})
    assert said(sound) == {("outside_baseline",)} and sound.fault_alerts()[0].active


@pytest.mark.parametrize(
    ("before", "after"), [({"pp": 36}, {"pp": 28}), ({}, {"pp": 48}), ({}, {"whirl_pp": 5}), ({}, {"pp": 64})]
)
def test_no_speed_is_learned_after_a_fault_or_with_one(sound, before, after):
    sound.run(10, **before)
    sound.run(40, 60, **NEW | after)
    assert {basis for basis, *_ in said(sound)} == {"outside_baseline"}


def test_a_fault_that_comes_while_it_learns_is_judged_against_the_first_records(sound):
    sound.run(8, **NEW)
    sound.run(20, **NEW | {"pp": 31})
    assert said(sound) == {("baseline", "imbalance")}
