"""The weekly summary: what it says, and when it goes."""

from datetime import datetime
from typing import get_args
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from rotorwatch_cloud.notifications.summary import Weekday, latest_turn
from tests.cloud.notifications.steps import add_route, change_route, notify
from tests.cloud.rig import DAY, HOUR, MINUTE, START, Edge, train, verdict

MONDAY = START + 4 * DAY


def test_it_lists_new_and_open_alerts_what_is_getting_worse_and_what_is_not_watched(rig, webhook, mailbox):
    names = ("K-1", "Rising", "Stepped", "Blind", "Quiet", "Sound", "Unheard")
    rig.edge, harbour = Edge(machines=tuple(map(train, names))), Edge("edge-2", site="harbour")
    rig.send(rig.edge.manifest(START + 1, "v2"))
    rig.send(harbour.manifest(), harbour.report(rig.now, verdict("P0", "surge")), edge=harbour)

    def report(**verdicts):
        rig.send(*(rig.edge.report(rig.now, v, machine=name, version="v2") for name, v in verdicts.items()))

    report(**{"K-1": verdict("P0", "rub"), "Quiet": verdict()})
    rig.now = MONDAY + 7 * DAY + 3 * HOUR
    weekly = {"summary_day": "monday", "site_id": 1, "alerts": False}
    add_route(rig, webhook.plain_url(), "cmms", **weekly)
    add_route(rig, mailbox.url, "manager", **weekly)
    for step in range(24):
        rig.now += 10 * MINUTE
        report(
            **{"K-1": verdict("P0", "rub")},
            Rising=verdict("P0", "imbalance", 1, level=22.0 + step),
            Stepped=verdict("P1", "oil_whirl", 2 if step < 12 else 3),
            Blind=verdict("P2", "bad_signal"),
            Sound=verdict(),
        )
    notify(rig)

    (event,), (mail,) = webhook.received, mailbox
    data = event["data"]
    assert [alert["fault"] for alert in data["new_alerts"] if alert["fault"]] == ["oil_whirl", "imbalance"]
    assert [alert["fault"] for alert in data["open_alerts"] if not alert["new"]] == ["rub"]
    assert [each["machine"] for each in data["getting_worse"]] == ["Stepped", "Rising"]
    assert (data["since"], data["machines"]) == ("2026-01-05T07:00:00Z", 7)
    assert mail["Subject"] == "Weekly summary of works: 3 new, 4 open, 2 getting worse, 3 not watched"
    lines = mail.get_content().splitlines()
    assert {
        "Still open from before: 1",
        "- Stepped: rose to grade 3",
        "- Quiet: its data has stopped",
        "- Unheard: it has never reported",
        "- Blind: bad signal from P2",
    } <= set(lines)
    assert any(line.startswith("- Rising: P0, +6 um an hour") for line in lines)


def test_it_goes_once_a_week_at_the_routes_own_hour_and_late_if_it_was_missed(lite, webhook):
    add_route(lite, webhook.plain_url("never"), "never")
    route = add_route(lite, webhook.plain_url(), summary_day="monday", time_zone="Asia/Tokyo")
    lite.now = MONDAY - 2 * HOUR - 1
    counts = []
    for wait_s in (0, 1, HOUR, 6 * DAY, 3 * DAY, HOUR):
        change_route(lite, route, summary_day="monday", min_grade=3)  # as the form saves it
        notify(lite, wait_s)
        counts.append(len(webhook.received))
    assert counts == [0, 1, 1, 1, 2, 2]
    assert webhook.received[1]["data"]["since"] == webhook.received[0]["data"]["until"]


def test_a_clock_that_was_a_year_ahead_stops_no_later_summary(lite, webhook):
    add_route(lite, webhook.plain_url(), summary_day="monday")
    for wait_s in (365 * DAY, -365 * DAY, 5 * DAY):
        notify(lite, wait_s)
    assert webhook.received[-1]["timestamp"] == "2026-01-06T00:00:00Z"


def test_one_can_be_asked_for_and_a_long_list_is_cut_only_in_the_text(lite, webhook):
    lite.edge = Edge(machines=tuple(train(f"K-{number}") for number in range(30)))
    lite.send(lite.edge.manifest(START + 1, "v2", levels={}))
    lite.send(lite.edge.report(lite.now, machine="K-1", version="v2"))
    route = add_route(lite, webhook.plain_url(), alerts=False)
    assert lite.get("notification-status") == {"routes_on": 0}
    assert lite.api.post(f"notification-routes/{route['id']}/summary").json()["kind"] == "summary"
    notify(lite)
    (event,) = webhook.received
    assert "Not watched: 30" in event["message"] and "- and 18 more" in event["message"]
    assert event["data"]["not_watched"][-1]["reason"] == "no baseline yet for P0, P1, P2, P3"


@given(
    st.sampled_from(get_args(Weekday)),
    st.integers(0, 23),
    st.sampled_from(["UTC", "Europe/Oslo", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"]),
)
def test_a_year_has_one_turn_a_week_through_every_clock_change(day, hour, zone):
    turn = latest_turn(day, hour, zone, START + 365 * DAY)
    for _ in range(52):
        assert latest_turn(day, hour, zone, turn) == latest_turn(day, hour, zone, turn + 2 * HOUR) == turn
        local = datetime.fromtimestamp(turn, ZoneInfo(zone))
        assert f"{local:%A}".lower() == day and local.hour in (hour, hour + 1)  # that hour may be skipped
        before = latest_turn(day, hour, zone, turn - 1)
        assert abs(turn - before - 7 * DAY) <= HOUR
        turn = before
