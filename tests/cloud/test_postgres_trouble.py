"""Postgres turns read-only, freezes, fails over, or is Aurora."""

import time

import httpx
import pytest
import sqlalchemy as sql

from rotorwatch_cloud.store import dialect, schema
from rotorwatch_cloud.store import postgres as connections
from tests.cloud.rig import Rig, verdict
from tests.end_to_end.stack import Service
from tests.servers.processes import Postgres, free_port, wait_until


@pytest.fixture
def served(postgres):
    with Rig(database_url=postgres.url) as rig:
        rig.send(rig.edge.status(rig.now), rig.edge.manifest())
        yield rig


def test_read_only_fails_the_probe_sets_nothing_aside_and_recovers(served, postgres):
    danger, api = served.edge.report(served.now, verdict("P0", "rub", 4)), served.api
    postgres.set_read_only(True)
    try:
        assert api.get("http://testserver/readyz").status_code == 503
        with pytest.raises(dialect.UNAVAILABLE):
            served.deliver(danger)
        assert len(served.items("machines")) == 1
    finally:
        postgres.set_read_only(False)
    wait_until(served.cloud.reachable)
    assert served.send(danger).stored == (danger.id,)
    assert served.pages() == ["opened"] and not served.rows(schema.dead_letters)


def test_a_frozen_server_times_requests_out_and_is_used_again_when_it_thaws(served, postgres, monkeypatch):
    monkeypatch.setattr(connections, "PING_S", 0.3)
    monkeypatch.setattr(connections, "STATEMENT_S", 0.5)
    served.get("machines")
    with served.cloud.read() as busy, postgres.frozen():
        started = time.monotonic()
        assert served.api.get("machines").status_code == 503
        with pytest.raises(dialect.UNAVAILABLE, match="has not answered"):
            busy.scalar(sql.select(1))
        assert time.monotonic() - started < 25
    monkeypatch.undo()
    served.run(1, verdict("P0", "rub", 4))
    assert served.pages() == ["opened"]


def test_a_service_waits_for_a_database_that_is_away_then_read_only_but_not_for_a_wrong_name():
    with Postgres(fsync="off") as server:
        server.set_read_only(True)
        server.stop()
        service = Service("api", {"ROTORWATCH_DATABASE_URL": server.url})
        try:
            service.start(wait=False)
            wait_until(lambda: "refused" in service.log.read_text())
            server.start()
            wait_until(lambda: "read-only" in service.log.read_text())
            probes = [httpx.get(f"{service.url}/{name}", trust_env=False) for name in ("healthz", "readyz")]
            assert [probe.status_code for probe in probes] == [200, 503]
            server.set_read_only(False)
            wait_until(service.ready)
        finally:
            service.close()
        assert not connections.worth_waiting_for(f"{server.url}-misspelt")


def test_after_a_failover_the_new_primary_is_found_and_edges_are_told_to_resend():
    with Postgres(fsync="off") as first, Postgres(first, fsync="off") as second:
        url = f"postgresql://rotorwatch@127.0.0.1:{second.port},127.0.0.1:{first.port}/postgres"
        with Rig(database_url=url) as rig:
            before = rig.send(rig.edge.status(rig.now), rig.edge.manifest())
            written = first._execute("SELECT pg_current_wal_lsn()::text").fetchone()[0]
            wait_until(
                lambda: second._execute(f"SELECT pg_last_wal_replay_lsn() >= '{written}'").fetchone()[0]
            )
            first.set_read_only(True)  # it stays up, and keeps our connections
            assert not rig.cloud.reachable()
            second.promote()
            wait_until(rig.cloud.reachable)
            after = rig.send(rig.edge.report(rig.now, verdict("P0", "rub", 4)))
            assert after.epoch != before.epoch and rig.pages() == ["opened"]
        assert second._execute("SELECT count(*) FROM reports").fetchone() == (1,)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://rotorwatch@127.0.0.1:{dead},127.0.0.1:{port}/{name}",
        "postgresql://rotorwatch@/{name}?host=127.0.0.1:{dead}&host=127.0.0.1:{port}",
        "postgres://rotorwatch:a,b@/{name}?host=127.0.0.1,127.0.0.1&port={dead},{port}",
    ],
)
def test_a_url_may_list_several_hosts(postgres, form):
    url = form.format(dead=free_port(), port=postgres.port, name=postgres.url.rpartition("/")[2])
    assert not connections.worth_waiting_for(url)
    with Rig(database_url=url) as rig:
        assert rig.cloud.reachable()


def test_any_listed_host_elsewhere_makes_tls_a_must(monkeypatch):
    monkeypatch.delenv("PGSSLMODE", raising=False)
    query = connections.create_engine("postgresql://u@[::1]:1,db.invalid/x").url.query  # it has not connected
    assert (query["host"], query["port"], query["sslmode"]) == ("::1,db.invalid", "1,5432", "require")


@pytest.mark.parametrize("code", ["feature_not_supported", "object_not_in_prerequisite_state"])
def test_receipts_go_out_where_the_wal_position_is_refused_as_on_aurora(served, code):
    with served.cloud.write() as tx:
        tx.db.exec_driver_sql(
            "ALTER FUNCTION pg_catalog.pg_current_wal_lsn RENAME TO hidden;"
            "CREATE FUNCTION pg_catalog.pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql "
            f"AS 'BEGIN RAISE {code}; END'"
        )
    reports = [served.edge.report(served.now + second) for second in range(2)]
    receipts = [served.send(report) for report in reports]
    assert [receipt.stored for receipt in receipts] == [(report.id,) for report in reports]
    assert receipts[0].epoch == receipts[1].epoch
