"""Who is told, and that they are told once whatever fails."""

import io
import logging

from rotorwatch_cloud.notifications import queue
from rotorwatch_cloud.notifications.tables import notifications
from tests.cloud.notifications.steps import add_route, notify, replica
from tests.cloud.rig import DAY, HOUR, MINUTE, START, Edge, Rig, train, verdict
from tests.servers.processes import wait_until

RUB = verdict("P0", "rub")


def paths(webhook):
    return [message["path"] for message in webhook.received]


def test_routes_choose_by_site_and_grade_and_a_rising_grade_tells_again(rig, webhook):
    other = Edge("edge-2", site="harbour")
    rig.send(other.manifest(), edge=other)
    add_route(rig, webhook.url("works"), "works", site_id=1)
    add_route(rig, webhook.url("harbour"), "harbour", site_id=2)
    add_route(rig, webhook.url("urgent"), "urgent", min_grade=4)
    add_route(rig, webhook.url("off"), "off", enabled=False)
    rig.run(3, RUB)
    notify(rig)
    assert paths(webhook) == ["works"]
    rig.run(1, verdict("P0", "rub", 4))
    notify(rig)
    assert sorted(paths(webhook)) == ["urgent", "works", "works"]


def test_an_alert_that_nobody_acknowledges_is_escalated(rig, webhook):
    add_route(rig, webhook.url(), escalate_after_s=15 * MINUTE)
    rig.run(1, RUB)
    rig.act("comment", comment="A comment is no acknowledgement.")
    notify(rig, 14 * MINUTE)
    assert not webhook.received
    notify(rig, MINUTE)
    notify(rig, HOUR)
    (message,) = webhook.received
    assert message["title"].startswith("Not acknowledged.") and "for 15 min" in message["message"]


def test_acknowledging_calls_off_the_escalation_and_a_higher_grade_starts_its_wait_afresh(lite, webhook):
    add_route(lite, webhook.url(), escalate_after_s=15 * MINUTE)
    lite.run(1, RUB)
    lite.act("acknowledge")
    lite.run(10, verdict("P0", "rub", 3), step=10)
    notify(lite, 10 * MINUTE)
    assert [sent["state"] for sent in lite.items("notifications")] == ["waiting", "dropped"]
    notify(lite, 5 * MINUTE)
    assert len(webhook.received) == 1


def test_a_fault_that_was_over_when_its_backlog_arrived_tells_nobody(lite, webhook):
    add_route(lite, webhook.url("now"))
    add_route(lite, webhook.url("later"), "boss", escalate_after_s=MINUTE)
    lite.now += 3 * HOUR
    lite.send(*(lite.edge.report(START + m * MINUTE, *([RUB] if m < 20 else [])) for m in range(0, 181, 4)))
    notify(lite, HOUR)
    assert lite.alert.state == "returned_unacknowledged"
    assert webhook.received == lite.rows(notifications) == []


def test_a_failed_message_waits_through_a_restart_and_its_route_raises_an_alert_meanwhile(
    rig, database, webhook
):
    add_route(rig, webhook.url())
    webhook.status = 503
    rig.run(1, RUB)
    for wait_s in (0, 1, 15, 30, 10 * MINUTE):
        notify(rig, wait_s)
    (waiting,) = rig.items("notifications")
    assert (waiting["attempts"], waiting["reason"]) == (4, "the server answered 503")
    assert rig.alerts()[-1].title == "Notifications to shift are not getting through"

    webhook.status = 200
    with Rig(**database) as restarted:
        restarted.now = rig.now
        for _ in range(2):
            notify(restarted, DAY)
    assert len(webhook.received) == 1
    assert not rig.alerts()[-1].active


def test_after_an_outage_only_the_latest_message_about_an_alert_is_sent(lite, webhook):
    add_route(lite, webhook.url())
    for grade in (2, 3, 4):
        lite.run(1, verdict("P0", "rub", grade))
    notify(lite)
    assert [message["title"].split(":")[0] for message in webhook.received] == ["Act now"]


def test_a_message_is_given_up_after_three_days(lite, webhook):
    add_route(lite, webhook.url())
    webhook.status = 500
    lite.run(1, RUB)
    lite.live(0)
    notify(lite)
    notify(lite, 400 * DAY)  # a leap of the clock, or an outage
    assert [sent["state"] for sent in lite.items("notifications")] == ["waiting"]
    lite.live(3 * DAY + 1)
    notify(lite)
    assert [sent["state"] for sent in lite.items("notifications")] == ["failed"]


def test_a_message_held_by_a_replica_that_died_is_sent_by_another(rig, webhook):
    route = add_route(rig, webhook.url())
    rig.run(1, RUB)
    queue.route_new_entries(rig.cloud)
    assert queue.lease(rig.cloud, route["id"])
    notify(rig, MINUTE)
    assert not webhook.received
    notify(rig, MINUTE)
    assert len(webhook.received) == 1


def test_two_replicas_send_each_message_once_and_a_stuck_route_delays_no_other(postgres, webhook):
    with Rig(database_url=postgres.url) as rig:
        rig.edge = Edge(machines=tuple(train(f"K-{number}") for number in range(20)))
        rig.send(rig.edge.manifest())
        add_route(rig, f"{webhook.url('stuck')}?rto=60", "stuck")
        add_route(rig, f"{webhook.url('quick')}?rto=60")
        with replica(rig), replica(rig):
            try:
                for machine in rig.edge.plant.machines:
                    rig.send(rig.edge.report(rig.now, RUB, machine=machine.name))
                wait_until(lambda: paths(webhook) == ["quick"] * 20)
            finally:
                webhook.release.set()
            wait_until(lambda: not rig.rows(notifications, notifications.c.state == "waiting"))
    assert len({(m["path"], m["title"]) for m in webhook.received}) == len(webhook.received) == 40


def test_no_answer_and_no_log_holds_a_secret_from_a_url(lite, webhook, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    log = io.StringIO()  # at the root, as in service: pytest's own handler is also put on other loggers
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log)])
    route = add_route(lite, webhook.url())
    webhook.status = 403
    path = f"notification-routes/{route['id']}"
    answers = [lite.api.post(f"{path}/test")]
    notify(lite)
    for wrong in (f"nonsense://{webhook.secret}", webhook.secret, f"{webhook.url()}?method={webhook.secret}"):
        answers.append(lite.api.patch(path, json={"url": wrong}))
        assert answers[-1].status_code == 422
    answers += [lite.api.get(name) for name in ("notification-routes", "notifications")]
    assert answers[-2].json()["items"][0]["error"] == "the server answered 403"
    assert "was not delivered" in log.getvalue()
    assert webhook.secret.lower() not in (log.getvalue() + "".join(answer.text for answer in answers)).lower()


def test_a_route_is_changed_a_field_at_a_time_and_once_removed_is_sent_nothing(lite, webhook):
    route = add_route(lite, webhook.url(), time_zone="Asia/Tokyo")
    path = f"notification-routes/{route['id']}"
    assert lite.api.patch(path, json={"min_grade": 1}).json() == route | {"min_grade": 1}
    assert lite.api.patch(path, json={"time_zone": "Mars"}).status_code == 422
    assert lite.api.patch(path, json={"site_id": 9}).status_code == 404
    assert (
        lite.api.post("notification-routes", json={"name": "shift", "url": webhook.url()}).status_code == 422
    )
    lite.api.post(f"{path}/test")
    notify(lite)
    lite.api.post(f"{path}/test")
    lite.api.post(f"{path}/remove").raise_for_status()
    notify(lite)
    assert [message["title"] for message in webhook.received] == ["Rotorwatch test message"]
