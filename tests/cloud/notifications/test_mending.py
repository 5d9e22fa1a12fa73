"""A route that fails, and is then mended, changed or removed."""

import pytest

from rotorwatch_cloud.notifications import queue
from rotorwatch_cloud.notifications.message import Outcome
from tests.cloud.notifications.steps import add_route, change_route, notify
from tests.cloud.rig import HOUR, MINUTE, START, Edge, train, verdict

GRADES = (2, 2, 4, 3)


def pile_up(rig, webhook, status):
    """Four alerts, the slight ones first, whose retries have slowed to their longest wait."""
    rig.edge = Edge(machines=tuple(train(f"K-{number}") for number in range(len(GRADES))))
    rig.send(rig.edge.manifest(START + 1, "v2"))
    route = add_route(rig, webhook.plain_url())
    webhook.status = status
    for number, grade in enumerate(GRADES):
        rig.now += 1
        rig.send(rig.edge.report(rig.now, verdict("P0", "rub", grade), machine=f"K-{number}", version="v2"))
    for _ in range(7):
        notify(rig, 10 * MINUTE)
    return route


def grades(webhook):
    return [event["data"]["alert"]["grade"] for event in webhook.received if event["type"] != "test"]


def failing_alert(rig):
    (alert,) = (alert for alert in rig.alerts() if alert.condition == "route_failing")
    return alert


@pytest.mark.parametrize("mending", ["a new address", "a test message", "the server's return"])
def test_a_mended_route_gets_its_alerts_at_once_and_worst_first(rig, webhook, mending):
    route = pile_up(rig, webhook, 503 if mending == "the server's return" else 403)
    webhook.status = 200
    if mending == "a new address":
        change_route(rig, route, url=webhook.plain_url("new"))
    elif mending == "a test message":
        rig.api.post(f"notification-routes/{route['id']}/test")
    notify(rig, 30 if mending == "the server's return" else 6)
    assert grades(webhook) == [4, 3, 2, 2]


def test_a_server_that_is_down_is_probed_with_one_message_and_one_that_refuses_is_left_alone(lite, webhook):
    pile_up(lite, webhook, 503)
    webhook.requests.clear()
    for _ in range(4):
        notify(lite, 30)
    assert len(webhook.requests) == 4
    webhook.status = 403
    for _ in range(4):
        notify(lite, 30)
    assert len(webhook.requests) == 5


def test_a_message_that_the_server_will_never_take_holds_up_no_other(lite, webhook):
    route = pile_up(lite, webhook, 403)
    webhook.status, webhook.refuses = 200, lambda event: event["data"]["alert"]["grade"] == 4
    change_route(lite, route, url=webhook.plain_url("new"))
    notify(lite)
    assert grades(webhook) == [3, 2, 2]


def test_a_new_address_ends_neither_alert_nor_retries_until_something_is_delivered(lite, webhook):
    route = pile_up(lite, webhook, 403)
    assert change_route(lite, route, url=webhook.plain_url("wrong"))["error"]
    notify(lite)
    notify(lite, 10)
    assert failing_alert(lite).active and len(lite.items("notifications", state="waiting")) == 4
    webhook.status = 200
    change_route(lite, route, url=webhook.plain_url("right"))
    notify(lite)
    notify(lite)
    assert not failing_alert(lite).active


def test_removing_a_route_ends_its_alert_its_retries_and_the_escalation_about_it(rig, webhook):
    add_route(rig, webhook.plain_url("boss"), "boss", escalate_after_s=10 * HOUR)
    route = pile_up(rig, webhook, 403)
    rig.api.post(f"notification-routes/{route['id']}/remove").raise_for_status()
    assert not failing_alert(rig).active
    waiting = rig.items("notifications", state="waiting")
    assert [(each["route"], each["alert_id"]) for each in waiting] == [("boss", n) for n in (4, 3, 2, 1)]


def test_a_failure_at_the_old_address_does_not_delay_the_new_one(lite, webhook):
    route = pile_up(lite, webhook, 403)
    lite.now += HOUR
    in_flight = queue.lease(lite.cloud, route["id"])
    webhook.status = 200
    change_route(lite, route, url=webhook.plain_url("new"))
    notify(lite)
    assert grades(webhook) == [3, 2, 2]
    queue.settle(lite.cloud, *in_flight, Outcome("the server answered 403"))
    assert lite.items("notification-routes")[0]["error"] is None
    notify(lite)
    assert grades(webhook) == [3, 2, 2, 4]


@pytest.mark.parametrize("wrong_by", [10 * MINUTE, 2 * HOUR, 9000 * HOUR])
def test_a_clock_that_is_put_back_leaves_every_wait_as_long_as_it_was(lite, webhook, wrong_by):
    add_route(lite, webhook.plain_url("now"), "now")
    add_route(lite, webhook.plain_url("later"), "later", escalate_after_s=15 * MINUTE)
    lite.now += wrong_by
    webhook.status = 403
    lite.run(1, verdict("P0", "rub"))
    notify(lite)
    webhook.status = 200
    for wait_s, told in ((-wrong_by, []), (16, ["now"]), (14 * MINUTE, ["now"]), (MINUTE, ["now", "later"])):
        notify(lite, wait_s)
        assert [event["path"] for event in webhook.received] == told


def test_a_route_that_began_to_fail_while_the_clock_was_ahead_gets_its_alert(lite, webhook):
    add_route(lite, webhook.plain_url())
    lite.now += 9000 * HOUR
    webhook.status = 403
    lite.run(1, verdict("P0", "rub"))
    for wait_s in (0, -9000 * HOUR, 6 * MINUTE):
        notify(lite, wait_s)
    assert failing_alert(lite).active
