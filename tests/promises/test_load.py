"""What load explains is no alert, and a small change that stays is one, through any restart."""

import numpy as np
import pytest

from tests.cloud.rig import DAY, HOUR
from tests.promises.works import record

_ANGLE = 2 * np.pi * np.arange(1024) / 32


def run(works, hours, extra=0.0, middle=80.0):
    """1X follows a daily load by a per cent a point."""
    for _ in range(0, hours, 2):
        works.rig.now += 2 * HOUR
        load = middle + 20 * np.sin(2 * np.pi * works.rig.now / DAY)
        capture = record(works.rng, works.rig.now, pp=24 * (1 + (load - 80) / 100 + extra))
        capture.process = {"load_percent": load}
        works.feed(capture)


@pytest.fixture
def learned(works):
    for _ in range(14):
        works.rig.now += 30
        capture = record(works.rng, works.rig.now)
        capture.process = {"load_percent": 80.0}
        works.feed(capture)
    run(works, 54)
    return works


def test_a_load_never_seen_is_learned_by_itself_and_then_watched(learned):
    run(learned, 120, middle=100)
    assert learned.rig.alerts() == []
    run(learned, 24, 0.12, middle=100)
    assert [alert.fault for alert in learned.fault_alerts()] == ["imbalance"]


def damage(works, pattern):
    works.pipeline.step([], final=True)
    paths = list((works.config.data_dir / "profiles").glob(f"*/{pattern}"))
    assert paths
    for path in paths:
        path.write_bytes(path.read_bytes()[:40] + b"?" + path.read_bytes()[41:])
    works.restart()


def standing(works):
    return [alert.fault for alert in works.fault_alerts() if alert.active]


def test_a_lasting_twentieth_is_named_with_its_beginning_and_outlasts_a_restart_and_a_damaged_file(learned):
    run(learned, 14, 0.05)
    (alert,) = learned.fault_alerts()
    assert (alert.fault, alert.grade) == ("imbalance", 1)
    note = alert.detail["diagnosis"]["evidence"][0]["note"]
    assert "as a step" in note and "since about 2026-01-03" in note

    damage(learned, "courses.json.gz")
    run(learned, 60, 0.05)
    assert standing(learned) == ["imbalance"]
    run(learned, 12)
    assert standing(learned) == []


def test_a_change_that_stood_when_both_copies_were_lost_stands_until_a_person_ends_it(learned):
    run(learned, 14, 0.05)
    damage(learned, "courses*")
    run(learned, 60, 0.05)
    learned.restart()
    run(learned, 6, 0.05)
    assert standing(learned) == ["imbalance"] and "until a person" in learned.verdicts()[0].faults[0].note

    learned.rig.api.post("machines/1/overhauls", json={}).raise_for_status()
    learned.exchange()
    run(learned, 32)
    candidate = learned.rig.get("machines/1/baseline")["candidate"]["id"]
    learned.rig.api.post(
        f"machines/1/profiles/{candidate}/approve", json={"comment": "Cleaned."}
    ).raise_for_status()
    learned.exchange()
    run(learned, 10)
    assert standing(learned) == []


def test_a_change_outlasts_an_edge_that_keeps_nothing_but_the_profile(learned):
    run(learned, 14, 0.05)
    for path in (learned.config.data_dir / "profiles").glob("*/*"):
        if path.name.startswith(("index", "courses")):
            path.unlink()
    learned.restart()
    run(learned, 8, 0.05)
    assert standing(learned) == ["imbalance"] and "until a person" in learned.verdicts()[0].faults[0].note


@pytest.mark.parametrize(("extra", "faults"), [(0.0, []), (0.07, ["imbalance"])])
def test_a_change_that_comes_while_a_lost_course_is_learned_again_is_not_learned(learned, extra, faults):
    damage(learned, "courses*")
    run(learned, 64, extra)
    assert standing(learned) == faults


def test_a_restart_forgets_no_crack(works):
    def crack(hours):
        for hour in hours:
            works.rig.now += 2 * HOUR
            capture, depth = record(works.rng, works.rig.now), (hour / 200) ** 2
            for waveform in capture.waveforms:
                waveform.samples += depth * (5 * np.cos(_ANGLE) + 8 * np.cos(2 * _ANGLE + 0.5 + depth))
            works.feed(capture)
        return {fault.type for verdict in works.verdicts() for fault in verdict.faults}

    works.learn()
    assert crack(range(0, 200, 2)) == {"shaft_crack"}
    works.restart()
    assert crack([200]) == {"shaft_crack"}
    damage(works, "courses*")
    assert crack([202]) == {"shaft_crack"}


def test_an_imbalance_that_came_as_a_step_keeps_its_grade_through_a_restart(works):
    def shown(count, pp):
        works.run(count, pp=pp)
        return {(fault.type, fault.grade) for verdict in works.verdicts() for fault in verdict.faults}

    works.learn().run(3)
    assert shown(8, 32.6) == {("imbalance", 2)}
    works.restart()
    assert shown(8, 32.6) == {("imbalance", 2)} and "as a step" in works.verdicts()[0].faults[0].note
    assert shown(30, 24) == set()
    works.restart()
    assert shown(8, 32.6) == {("imbalance", 1)}  # as load could have done while the edge was down


def test_an_edge_that_starts_on_a_backlog_does_not_take_its_own_fault_for_a_former_edges(works):
    for hours_ago in np.arange(12, 0, -0.25):
        works.rig.now += 1
        gap_v = -12.5 if 4 < hours_ago < 7 else -9.5
        works.feed(record(works.rng, works.rig.now - hours_ago * HOUR, gap_v=gap_v))
        if hours_ago == 5:
            assert standing(works) == ["shaft_position"]
            works.restart()
    assert standing(works) == []
