import random

import pytest

from rotorwatch_cloud.store import schema
from tests.cloud.rig import DAY, HOUR, MINUTE, START, Edge, train, verdict

WHIRL = verdict("P1", "oil_whirl")


def test_a_fault_opens_one_alert_and_healthy_running_returns_it(rig):
    rig.run(2)
    assert rig.alerts() == []
    rig.run(2, WHIRL, verdict("P3", "oil_whirl", level=25))
    assert (rig.alert.state, rig.alert.title) == (
        "unacknowledged",
        "K-1: Oil whirl at the compressor drive end bearing",
    )
    rig.run(10, step=2)
    assert rig.alert.active
    rig.run(2, step=2)
    assert rig.alert.state == "returned_unacknowledged"
    assert rig.act("acknowledge")["state"] == "normal"
    assert rig.pages() == ["opened"]


def test_unknown_then_whirl_then_whip_is_one_escalating_alert(lite):
    lite.run(2, verdict("P1", "unknown", 1))
    lite.act("acknowledge")
    lite.run(15, WHIRL, step=5)
    assert (lite.alert.fault, lite.alert.state) == ("oil_whirl", "unacknowledged")
    lite.act("acknowledge")
    lite.run(1, verdict("P1", "oil_whip", 3))
    assert (lite.alert.fault, lite.alert.grade, lite.alert.state) == ("oil_whip", 3, "unacknowledged")
    assert lite.pages() == ["opened", "escalated", "escalated"]


@pytest.mark.parametrize("longest_spell", [3, 50])
def test_a_fault_flickering_at_its_threshold_for_a_day_is_one_alert_and_one_page(lite, longest_spell):
    chance, reports = random.Random(1), []
    while len(reports) < DAY / MINUTE:
        for verdicts in ([verdict("P1", "oil_whirl", 1, confidence=0.6)], []):
            for _ in range(chance.randint(2, longest_spell)):
                reports.append(lite.edge.report(START + len(reports) * MINUTE, *verdicts))
    for start in range(0, len(reports), 10):
        lite.now = reports[start : start + 10][-1].measured_at.timestamp()
        lite.send(*reports[start : start + 10])
    assert lite.alert.fault == "oil_whirl"
    assert len(lite.pages()) == 1
    assert (len(lite.rows(schema.events)) > 10) == (longest_spell == 50)


def test_a_grade_that_wavers_alarms_once_for_each_new_height(lite):
    for grade in (2, 3, 2, 3, 2, 3):
        lite.run(1, verdict("P1", "rub", grade))
    assert lite.pages() == ["opened", "escalated"]
    lite.run(26 * 60, verdict("P1", "rub", 2), step=13 * 60)
    lite.run(1, verdict("P1", "rub", 3))
    assert lite.pages() == ["opened", "escalated", "escalated"]


def test_a_doubtful_verdict_seen_once_is_no_alert(lite):
    lite.run(1, verdict("P1", "unknown", 1, tentative=("unknown",)))
    lite.run(20, step=4)
    assert lite.alerts() == lite.rows(schema.events) == []


@pytest.mark.parametrize(
    "unconvincing",
    [
        verdict("P1", "stopped", rpm=0),
        verdict("P1", "transient"),
        verdict("P1", "bad_signal"),
        verdict("P1", rpm=4000),
        verdict("P1", not_assessed=("oil_whirl",)),
        verdict("P1", basis="learning"),
    ],
    ids=["trip", "coast-down", "bad signal", "other speed", "not assessed", "no baseline"],
)
def test_only_healthy_running_at_a_comparable_speed_returns_an_alert(lite, unconvincing):
    lite.run(1, WHIRL)
    lite.run(120, unconvincing, step=20)
    assert lite.alerts()[0].active
    assert lite.health["grade"] == 2


def test_neither_silence_nor_dropping_the_point_returns_an_alert(lite):
    lite.run(1, WHIRL)
    lite.now += DAY
    lite.send(lite.edge.status(lite.now))
    assert lite.alerts()[0].active
    lite.send(Edge(machines=[train(points=1)]).manifest(lite.now, "v2"))
    assert lite.alerts()[0].active


def test_a_fault_that_returns_after_more_than_a_day_is_a_new_alert(lite):
    lite.run(1, WHIRL)
    lite.run(30 * 60, step=300)
    lite.run(1, WHIRL)
    assert [alert.active for alert in lite.alerts()] == [False, True]


@pytest.mark.parametrize("changes_first", [False, True])
def test_a_fault_already_over_when_its_backlog_arrives_is_recorded_and_pages_nobody(rig, changes_first):
    edge, rig.now = rig.edge, START + 5 * HOUR
    changes = [
        edge.report(START + 630, WHIRL, kind="change"),
        edge.report(START + 1230, verdict("P1"), kind="change"),
    ]
    summaries = [edge.report(START + m * MINUTE, *[WHIRL] * (10 < m <= 20)) for m in range(301)]
    for batch in ([changes[0]], [changes[1]], summaries) if changes_first else (changes + summaries,):
        rig.send(*batch)
    rig.run(5)
    assert (rig.alert.state, rig.alert.fault, rig.pages()) == ("returned_unacknowledged", "oil_whirl", [])


def test_a_fault_that_tripped_the_machine_during_an_outage_still_pages(lite):
    lite.now = START + 5 * HOUR
    lite.send(lite.edge.report(START + 60, WHIRL), lite.edge.report(START + 120, verdict("P1", "stopped")))
    assert lite.pages() == []
    lite.now += MINUTE
    lite.settle()
    assert lite.pages() == ["persisted"]


def test_a_shelf_ends_by_the_clock_and_alarms_again(rig):
    rig.run(1, WHIRL)
    assert rig.act("shelve", duration_s=100)["state"] == "shelved"
    rig.run(1, WHIRL)
    assert rig.alert.state == "shelved"
    rig.now += 41
    rig.settle()
    assert (rig.alert.state, len(rig.pages())) == ("unacknowledged", 2)


@pytest.mark.parametrize(
    ("action", "state"), [("shelve", "unacknowledged"), ("out-of-service", "out_of_service")]
)
def test_a_higher_grade_ends_a_shelf_but_not_being_out_of_service(lite, action, state):
    lite.run(1, WHIRL)
    lite.act(action)
    lite.run(1, verdict("P1", "oil_whirl", 4))
    assert (lite.alert.state, lite.pages().count("escalated")) == (state, int(action == "shelve"))


@pytest.mark.parametrize(
    ("grade", "quiet_minutes", "pages"), [(4, 30, 1), (4, 120, 2), (2, 120, 1), (2, 1800, 2)]
)
def test_a_shelf_does_not_cover_what_comes_after_a_long_quiet(lite, grade, quiet_minutes, pages):
    lite.run(1, verdict("P1", "oil_whirl", grade))
    lite.run(quiet_minutes, verdict("P1"), step=quiet_minutes // 6)
    assert lite.act("shelve")["active"] is False
    lite.run(1, verdict("P1", "oil_whirl", grade))
    assert (lite.alert.state, len(lite.pages())) == ("shelved" if pages == 1 else "unacknowledged", pages)


def test_an_active_alert_that_returns_to_service_alarms(lite):
    lite.run(1, WHIRL)
    lite.act("out-of-service")
    lite.act("return-to-service")
    lite.settle()
    assert (lite.alert.state, len(lite.pages())) == ("unacknowledged", 2)


@pytest.mark.parametrize(
    ("finding", "then", "alerts"),
    [
        ("false_alarm", WHIRL, 1),
        ("confirmed", WHIRL, 2),
        ("false_alarm", verdict("P1", "oil_whirl", 3), 2),
        ("false_alarm", verdict("P1", "rub"), 2),
    ],
    ids=["same false alarm", "not repaired", "worse", "another fault"],
)
def test_a_closed_alert_stays_closed_and_news_opens_another(lite, finding, then, alerts):
    lite.run(1, WHIRL)
    lite.act("close", finding=finding)
    lite.run(2, WHIRL)
    assert lite.alert.state == "closed"
    lite.run(600, then, step=200)
    assert [alert.state for alert in lite.alerts()] == ["closed", "unacknowledged"][:alerts]


def test_one_bad_sensor_is_an_alert_of_its_point_and_the_machine_is_not_healthy(lite):
    lite.run(2, verdict("P2", "bad_signal"))
    assert (lite.alert.subject, lite.alert.title) == ("point", "K-1: Bad signal from P2 (flat line)")
    assert lite.health["state"] == "bad_signal"
    lite.run(15, step=5)
    assert not lite.alert.active


def test_a_lost_keyphasor_is_one_alert_until_the_last_point_is_good(lite):
    bad = [verdict(f"P{i}", "bad_signal", reason="no_keyphasor") for i in range(4)]
    lite.run(2, *bad)
    lite.run(20, bad[0], step=5)
    assert (lite.alert.subject, lite.alert.active) == ("machine", True)
    lite.run(15, step=5)
    assert not lite.alert.active
