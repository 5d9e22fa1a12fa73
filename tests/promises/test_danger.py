"""Danger is never quiet: from a waveform to the message that arrives."""

import pytest

from rotorwatch.formats.packed import unpack
from tests.cloud.rig import DAY, HOUR
from tests.promises.works import compressor, record

STOPPED = {"pp": 0.0, "rpm": 0.0}


def paged_at_grade_four(works):
    (alert,) = works.fault_alerts()
    return (alert.grade, sum(title.startswith("Act now") for title in works.told)) == (4, 1)


@pytest.mark.parametrize("records", [1, 4])
def test_a_few_records_over_danger_then_a_trip_page_and_stay_with_the_waveforms_before(works, records):
    before = works.learn().run(10, 1).measured_at
    works.run(1, 1, pp=150)
    assert paged_at_grade_four(works)
    works.run(records, 1, pp=150)
    works.run(30, 1, **STOPPED)
    works.run(30, 120, **STOPPED)
    assert paged_at_grade_four(works) and works.fault_alerts()[0].active
    assert works.rig.items("machines")[0]["grade"] == 4
    recordings = (works.config.data_dir / "recordings" / "K").glob("*.rwc")
    times = [[capture.measured_at for capture in unpack(path.read_bytes())] for path in recordings]
    assert any(own[0] < before < own[-1] for own in times)


@pytest.mark.parametrize("every_s", [HOUR, DAY])
def test_the_first_export_over_danger_pages(works, every_s):
    works.learn().run(9, every_s)
    works.run(1, every_s, pp=170)
    assert paged_at_grade_four(works)


@pytest.mark.parametrize("learned", [True, False])
@pytest.mark.parametrize(
    "shape",
    [{"pp": 200, "rpm": 4000.0}, {"pp": 180, "clip": 75}, {"pp": 200, "no_key": True}],
    ids=["67 % speed", "clipped", "dead keyphasor"],
)
def test_a_level_that_the_signal_proves_is_graded_in_any_state(works, shape, learned):
    (works.learn() if learned else works).run(1, **shape)
    assert paged_at_grade_four(works)
    works.run(3, **shape)
    assert ("bad_signal" in {alert.condition for alert in works.rig.alerts()}) == ("rpm" not in shape)
    assert works.rig.items("machines")[0]["index"] <= 20


def test_a_lone_spike_pages_nobody(works):
    works.learn().run(1, 1, spike=300)
    works.run(30, 1)
    assert works.told == works.fault_alerts() == []


@pytest.mark.parametrize(
    ("trip_multiply", "pp", "grades"), [(1, 70, []), (1, 110, [4]), (2, 110, []), (2, 190, [4])]
)
def test_only_a_real_start_has_room_and_only_up_to_trip_multiply(works, trip_multiply, pp, grades):
    works.restart(compressor(trip_multiply=trip_multiply))
    works.learn().run(3, **STOPPED)
    for rpm in range(300, 6001, 100):
        works.run(1, 2, rpm=float(rpm), pp=pp if 2400 < rpm < 3000 else 20)
    assert [alert.grade for alert in works.fault_alerts()] == grades


def test_a_start_that_stalls_over_the_alert_setpoint_is_no_longer_a_start(works):
    works.learn().run(3, **STOPPED)
    for rpm in range(300, 2701, 100):
        works.run(1, 2, rpm=float(rpm), pp=20)
    works.run(10, 2, rpm=2700.0, pp=70)
    assert [alert.grade for alert in works.fault_alerts()] == [3]


@pytest.mark.parametrize("every_s", [0.5, 5, 60])
def test_healthy_starts_and_stops_raise_nothing(works, every_s):
    works.learn()
    speeds = [150.0 * step for step in range(1, 41)]
    for _ in range(2):
        for rpm in (*speeds[::-1], 0.0, 0.0, 0.0, *speeds, *[6000.0] * 10):
            critical = 45 / (1 + ((rpm - 2700) / 300) ** 2)  # over the alert setpoint
            works.run(1, every_s, rpm=rpm, pp=(24 * min(rpm / 3000, 1) + critical) * bool(rpm))
    assert works.rig.alerts() == []


@pytest.mark.parametrize(("moved_v", "grade"), [(1.0, 2), (3.0, 3)])
def test_a_journal_that_moves_in_its_bearing_is_a_fault(works, moved_v, grade):
    works.run(14, gap_v=-9.5)
    works.run(9, gap_v=-9.5 - moved_v)
    assert [(alert.fault, alert.grade) for alert in works.fault_alerts()] == [("shaft_position", grade)]
    assert len(works.told) == 1


@pytest.mark.parametrize("step_s", [-HOUR, -11 * 365 * DAY])
@pytest.mark.parametrize(("whirl_pp", "grade"), [(90, 4), (16, 2)])
def test_a_fault_behind_a_clock_that_stepped_back_pages_within_a_minute(works, step_s, whirl_pp, grade):
    works.learn().run(70, 60)
    works.source_clock_s = step_s
    works.run(60, 1, whirl_pp=whirl_pp)
    assert [(alert.fault, alert.grade) for alert in works.fault_alerts() if alert.active] == [
        ("oil_whirl", grade)
    ]
    assert works.told and all("Oil whirl" in title and "New" not in title for title in works.told)


def test_an_assumed_detector_is_said_in_the_edges_problems_and_in_the_message(works, webhook):
    point = {"name": "X", "unit": "mm/s", "limits": {"alert": 7, "danger": 11}}
    works.restart(compressor() | {"points": [point]})
    capture = record(works.rng, works.rig.now, points=("X",), pp=24)
    capture.waveforms[0].unit = "mm/s"
    works.feed(capture)
    assert paged_at_grade_four(works)
    assert all(
        "limits.detector" in text for text in (*works.notices.current(), webhook.received[0]["message"])
    )


def test_a_level_over_its_limit_shows_at_once_on_a_clock_that_has_stepped_back(works):
    works.learn()
    works.source_clock_s = -3600
    works.run(1, 1, pp=110)
    assert [verdict.grade for verdict in works.verdicts()] == [4, 4]
    works.source_clock_s = 0  # so it was history after all
    works.run(1, 1)
    assert [verdict.state for verdict in works.verdicts()] == ["healthy"] * 2
