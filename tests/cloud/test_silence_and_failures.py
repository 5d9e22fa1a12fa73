import uuid
from functools import partial

import pytest

from rotorwatch_cloud.diagnosis import service as diagnosis
from rotorwatch_cloud.ingest.service import ingest
from rotorwatch_cloud.ingest.statuses import note_listening
from rotorwatch_cloud.store import schema
from tests.cloud.rig import HOUR, MINUTE, START, Edge, train, verdict


def pass_time(rig, minutes, each_minute=lambda: None):
    """With ingest listening throughout."""
    for _ in range(minutes):
        rig.now += MINUTE
        rig.listen()
        each_minute()
        rig.settle()
        rig.watch_platform()


def active(rig):
    return [(alert.subject, alert.condition) for alert in rig.alerts() if alert.active]


def test_a_dead_edge_is_one_alert_and_its_points_are_stale(rig):
    rig.run(1)
    assert {point["state"] for point in rig.items("points")} == {"healthy"}
    pass_time(rig, 6)
    assert (active(rig), rig.pages()) == ([("edge", "edge_offline")], ["opened"])
    assert {item["state"] for item in rig.items("points") + rig.items("machines")} == {"stale"}
    assert rig.items("edges")[0]["link"] == "silent"

    pass_time(rig, 1, lambda: rig.deliver(rig.edge.status(rig.now)))
    rig.run(1)
    assert (rig.alert.state, rig.items("machines")[0]["state"]) == ("returned_unacknowledged", "healthy")


def test_a_last_will_makes_points_stale_at_once_but_a_quick_restart_is_no_alert(lite):
    lite.run(1)
    lite.send(lite.edge.status(lite.now, online=False))
    lite.watch_platform()
    assert (lite.items("machines")[0]["state"], lite.alerts()) == ("stale", [])
    restarted = Edge()
    lite.send(restarted.status(lite.now + 1), lite.edge.status(lite.now, online=False))
    pass_time(lite, 2)
    assert (lite.items("edges")[0]["link"], lite.alerts()) == ("online", [])

    lite.send(restarted.status(lite.now, online=False))
    pass_time(lite, 1)
    assert active(lite) == [("edge", "edge_offline")]


def test_a_point_or_a_machine_that_falls_silent_on_a_live_edge_is_one_alert(rig):
    def say(*points):
        report = rig.edge.report(rig.now, *map(verdict, points), kind="change")
        rig.deliver(rig.edge.status(rig.now), *[report] * bool(points))

    rig.run(1)
    pass_time(rig, 5, lambda: say("P0", "P1", "P2"))
    assert (active(rig), rig.alert.title) == ([("point", "silent")], "K-1: No data from P3")
    assert [event["point"] for event in rig.items("events", condition="silent", active=True)] == ["P3"]
    assert rig.items("machines")[0]["state"] == "stale"
    rig.run(1)
    assert active(rig) == rig.items("events", active=True) == []
    pass_time(rig, 5, say)
    assert active(rig) == [("edge", "silent")]
    assert "K-1" in rig.alerts()[-1].title


def test_a_slow_source_may_be_silent_for_as_long_as_its_manifest_says(lite):
    lite.send(
        lite.edge.manifest(START + 1, "v2", stale_after_s={"K-1": HOUR}),
        lite.edge.report(START, version="v2"),
    )
    pass_time(lite, 6, lambda: lite.deliver(lite.edge.status(lite.now)))
    assert (lite.alerts(), lite.items("machines")[0]["state"]) == ([], "healthy")


def test_an_ingest_outage_is_one_alert_and_not_a_thousand_dead_edges(rig):
    def hear(edges):
        ingest(rig.cloud, [edge.delivery(edge.status(rig.now)) for edge in edges])

    def ingest_listens_for(seconds):
        for _ in range(0, seconds, 20):
            rig.now += 20
            with rig.cloud.write() as tx:
                note_listening(tx)
        rig.settle()
        rig.watch_platform()

    fleet = [Edge(f"edge-{i}") for i in range(1000)]
    hear(fleet)
    rig.now += HOUR
    rig.settle()
    rig.watch_platform()
    assert active(rig) == [("cloud", "ingest_down")]
    ingest_listens_for(60)
    assert active(rig) == []
    hear(fleet[1:])
    ingest_listens_for(160)
    assert [alert.title for alert in rig.alerts()[1:]] == ["Edge edge-0 is not reporting"]


def test_a_retained_status_heard_again_does_not_keep_a_dead_edge_alive(lite):
    pass_time(lite, 5, lambda: lite.deliver(lite.edge.status(START)))
    assert active(lite) == [("edge", "edge_offline")]


def test_two_edges_under_one_name_raise_an_alert_and_both_their_reports_are_kept(lite):
    twin = uuid.uuid4()
    lite.send(lite.edge.status(START + 1, instance=twin), lite.edge.report(START))
    lite.watch_platform()
    assert lite.alerts() == []
    lite.send(lite.edge.status(START + 2), lite.edge.report(START))
    lite.watch_platform()
    assert "Two running edges" in lite.alert.detail["advice"]
    assert len(lite.rows(schema.reports)) == 2


def test_a_problem_that_an_edge_keeps_reporting_is_an_alert(lite):
    lite.send(lite.edge.status(START + 1, problems=("The disk is full.",), backlog=12))
    lite.watch_platform()
    assert (lite.alerts(), lite.items("edges")[0]["backlog"]) == ([], 12)
    pass_time(lite, 1)
    assert lite.alert.detail["advice"] == "The disk is full."


def test_a_report_that_crashes_a_worker_is_set_aside_shown_and_retried_while_others_go_on(rig, monkeypatch):
    edge, conclude = Edge("edge-2", [train("A"), train("B")]), diagnosis.conclude

    def allergic_to_surge(layout, events):
        assert events[0]["condition"] != "surge", "a bug"
        return conclude(layout, events)

    with monkeypatch.context() as broken:
        broken.setattr(diagnosis, "conclude", allergic_to_surge)
        faults = [
            edge.report(START, verdict("P0", fault), machine=m) for m, fault in (("A", "surge"), ("B", "rub"))
        ]
        rig.send(edge.manifest(), *faults, edge=edge)
        assert rig.alert.fault == "rub"
        pass_time(rig, 2)
        assert rig.alerts()[1].title == "The cloud cannot process A"
        assert rig.items("machines", name="A")[0]["state"] == "stale"
        assert "rotorwatch_work_set_aside 1.0" in rig.api.get("http://testserver/metrics").text
    pass_time(rig, 1)
    assert [(alert.fault, alert.active) for alert in rig.alerts()] == [
        ("rub", True),
        (None, False),
        ("surge", True),
    ]


def test_a_failed_source_is_one_page_that_lists_its_machines(lite):
    lite.edge = Edge(machines=[train(name, points=2) for name in ("K-1", "K-2", "K-3")])
    report = partial(lite.edge.report, version="v2")
    lite.send(lite.edge.manifest(START + 1, "v2"))
    lite.send(*(report(lite.now, machine=name) for name in ("K-1", "K-2", "K-3")))
    pass_time(lite, 8, lambda: lite.deliver(lite.edge.status(lite.now), report(lite.now)))
    assert (lite.alert.grade, lite.alert.title, len(lite.pages())) == (2, "No data from K-2, K-3", 1)
    assert [machine["name"] for machine in lite.items("machines") if machine["index"] is None] == [
        "K-2",
        "K-3",
    ]


@pytest.mark.parametrize("acknowledged", [True, False])
def test_an_edge_that_dies_again_pages_again_only_if_it_was_acknowledged(lite, acknowledged):
    lite.run(1)
    pass_time(lite, 6)
    if acknowledged:
        lite.act("acknowledge")
    pass_time(lite, 2, lambda: lite.deliver(lite.edge.status(lite.now), lite.edge.report(lite.now)))
    assert active(lite) == []
    pass_time(lite, 6)
    assert (active(lite), len(lite.pages())) == ([("edge", "edge_offline")], 1 + acknowledged)
