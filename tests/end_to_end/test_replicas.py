"""Two of every service, behind a real broker, with Redis coming and going."""

import os
import zlib

import pytest

from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.messages import Receipt, unpack
from rotorwatch_cloud.store import schema
from tests.cloud.rig import Edge, train, verdict
from tests.end_to_end.stack import APART, Stack, api_client, live_stream
from tests.servers.fixtures import Mosquitto, Redis, need, wait_until


@pytest.fixture(scope="module")
def redis():
    need("redis-server")
    with Redis() as server:
        yield server


@pytest.fixture(scope="module")
def stack(postgres_cluster, redis):
    need("mosquitto")
    postgres_cluster.start().new_database()
    with Mosquitto() as broker, Stack(postgres_cluster, broker, redis, [" ".join(APART)] * 2) as running:
        yield running


@pytest.fixture
def send(stack):
    """Sends as an edge does: again and again, until each message has its receipt."""
    settings = BrokerSettings(url=stack.broker_url)
    with MqttClient(settings, client_id="edges", subscriptions=["rotorwatch/v1/+/receipts"]) as client:
        assert client.wait_until_connected(60)

        def until_receipted(edge, *messages, copies=1, meanwhile=()):
            waiting = {message.id: edge.delivery(message) for message in messages}

            def attempt():
                for delivery in [*meanwhile, *waiting.values()] * copies:
                    client.publish(delivery.topic, delivery.payload)
                while waiting and (receipts := client.receive(timeout_s=2)):
                    for receipt in receipts:
                        for stored in Receipt.model_validate_json(unpack(receipt.payload)).stored:
                            waiting.pop(stored, None)
                return not waiting

            wait_until(attempt, what="receipts")

        yield until_receipted


def _alert_on(stream, machine):
    return next((key, data) for event, key, data in stream if event == "alert" and data["machine"] == machine)


def test_two_replicas_of_each_service_make_no_duplicates(stack, send):
    edge, now = Edge("twice", [train(f"T-{i}") for i in range(20)], site="twice"), stack.cloud.clock()
    reports = [
        edge.report(now - 60 + second, *[verdict("P1", "rub")] * (second > 4), machine=machine.name)
        for second in range(10)
        for machine in edge.plant.machines
    ]
    send(edge, *reports[:30], edge.manifest(now), *reports[30:], copies=2)
    wait_until(lambda: not stack.count(schema.dead_letters, schema.dead_letters.c.waits_for.is_not(None)))
    stack.wait_until_idle()

    (site,) = [site["id"] for site in stack.items("sites") if site["name"] == "twice"]
    machines = [machine["id"] for machine in stack.items("machines", site_id=site)]
    alerts = [alert["id"] for alert in stack.items("alerts", site_id=site)]
    assert (
        len(machines)
        == len(alerts)
        == stack.count(schema.events, schema.events.c.machine_id.in_(machines))
        == 20
    )
    assert stack.count(schema.readings, schema.readings.c.machine_id.in_(machines)) == 4 * len(reports)
    assert stack.count(schema.audit, schema.audit.c.alert_id.in_(alerts), schema.audit.c.page) == 20
    for service in stack.services:
        assert (
            'rotorwatch_ingest_messages_total{outcome="stored"}'
            in stack.api.get(f"{service.url}/metrics").text
        )


def test_the_stream_takes_a_ticket_and_resumes_on_another_replica(stack, send):
    edge, now = Edge("live", [train("L-1"), train("L-2")]), stack.cloud.clock()
    ticket = stack.api.post("stream/ticket").json()["ticket"]
    with api_client(stack.services[1].url, "none") as browser:
        with live_stream(stack.api) as stream:
            assert next(stream)[0] == "ready"
            send(edge, edge.manifest(now), edge.report(now, verdict("P1", "surge"), machine="L-1"))
            last_id, alert = _alert_on(stream, "L-1")
        assert alert["fault"] == "surge"
        send(edge, edge.report(now, verdict("P1", "rub"), machine="L-2"))
        stack.wait_until_idle()
        with live_stream(browser, params={"ticket": ticket}, headers={"Last-Event-ID": last_id}) as stream:
            assert next(data["machine"] for event, _, data in stream if event == "alert") == "L-2"
        with live_stream(browser, params={"ticket": ticket, "after": 10**9}) as stream:
            assert next(stream)[0] == "reset"


def test_losing_redis_loses_no_alert_no_live_update_and_not_the_login_limit(stack, send, redis):
    edge, now = Edge("alone", [train("R-1")]), stack.cloud.clock()
    redis.kill()
    with live_stream(stack.api) as stream:
        next(stream)
        send(edge, edge.manifest(now), edge.report(now, verdict("P1", "rub")))
        assert _alert_on(stream, "R-1")[1]["state"] == "unacknowledged"
    guesses = [
        stack.api.post("login", json={"name": "lost", "password": "guess"}).status_code for _ in range(6)
    ]
    assert guesses == [401] * 5 + [429]

    redis.start()
    in_turn = [f"{stack.services[turn % 2].url}/api/v1/login" for turn in range(6)]
    guesses = [
        stack.api.post(url, json={"name": "shared", "password": "guess"}).status_code for url in in_turn
    ]
    assert guesses == [401] * 5 + [429]


def test_an_edge_that_floods_with_oversized_and_malformed_reports_does_not_hold_up_another(stack, send):
    rogue, edge, now = Edge("rogue"), Edge("polite", [train("F-1")]), stack.cloud.clock()
    junk = [os.urandom(1_100_000), zlib.compress(b"[" * 20_000_000), *(os.urandom(50) for _ in range(800))]
    flood = [rogue.delivery(payload) for payload in junk]
    send(edge, edge.manifest(now), edge.report(now, verdict("P1", "rub")), meanwhile=flood)
    wait_until(lambda: [alert for alert in stack.items("alerts") if alert["machine"] == "F-1"])
    (alert,) = wait_until(lambda: stack.items("alerts", condition="edge_problem"))
    assert alert["edge"] == "rogue"
