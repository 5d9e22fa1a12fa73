"""People are told, by the routes last known, while a real Postgres is read-only, frozen or away."""

import signal
import time
from contextlib import contextmanager

import psutil
import psycopg
import pytest

from rotorwatch_cloud.notifications import outage
from tests.cloud.notifications.steps import add_route, replica
from tests.cloud.rig import HOUR, Rig, verdict
from tests.servers.processes import Postgres, wait_until


@pytest.fixture(scope="module")
def own_postgres():
    with Postgres(fsync="off") as server:
        yield server


@contextmanager
def read_only(server):
    def switch(value):
        with psycopg.connect(server.url, autocommit=True) as db:
            db.execute("SET default_transaction_read_only = off")
            db.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            db.execute("SELECT pg_reload_conf()")

    switch("on")
    try:
        yield "takes no writes"
    finally:
        switch("off")


@contextmanager
def frozen(server):
    parent = psutil.Process(server.child.pid)
    parent.suspend()
    family = [*parent.children(), parent]
    for process in family:
        process.suspend()
    try:
        yield "does not answer"
    finally:
        for process in family:
            process.resume()


@contextmanager
def away(server):
    server.stop(signal.SIGINT)
    try:
        yield "does not answer"
    finally:
        server.start()


@pytest.mark.parametrize("trouble", [read_only, frozen, away])
def test_an_outage_is_told_once_by_two_replicas_as_is_its_end_and_alerts_then_flow(
    own_postgres, redis_server, webhook, monkeypatch, trouble
):
    for name, seconds in (("PROBE_S", 0.1), ("TELL_AFTER_S", 2.0), ("RETRY_S", 0.1), ("LEAD_S", 2.0)):
        monkeypatch.setattr(outage, name, seconds)
    with Rig(database_url=own_postgres.new_database(), redis_url=redis_server.url) as rig:
        rig.send(rig.edge.manifest())
        route = add_route(rig, webhook.plain_url("shift"))
        add_route(rig, webhook.plain_url("boss"), "boss", escalate_after_s=HOUR)
        add_route(rig, webhook.plain_url("off"), "off", enabled=False)
        rig.api.post(f"notification-routes/{route['id']}/test")
        with replica(rig), replica(rig):
            wait_until(lambda: rig.items("notifications", state="sent"))
            time.sleep(0.5)
            webhook.status = 503
            with trouble(own_postgres) as cause:
                wait_until(lambda: len(webhook.requests) > 1)
                webhook.status = 200
                wait_until(lambda: len(webhook.received) == 2)
                time.sleep(0.5)
            wait_until(lambda: len(webhook.received) == 3)
            rig.run(1, verdict("P0", "rub"))
            wait_until(lambda: len(webhook.received) == 4)
    kinds = ["test", "database.unavailable", "database.restored", "alert.alarmed"]
    assert [(event["path"], event["type"]) for event in webhook.received] == [("shift", k) for k in kinds]
    assert webhook.received[1]["title"] == f"Act now: Rotorwatch cannot raise alerts, as its database {cause}"
