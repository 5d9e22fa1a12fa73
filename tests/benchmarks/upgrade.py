"""A Postgres database with release 0.1.0's schema is upgraded, and killed while it migrates and packs.

The data is synthetic: 20 machines of 12 points. `--days 30` gives 10 million readings, and takes minutes.
"""

import argparse
import hashlib
import random
import time

import sqlalchemy as sql

from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch_cloud.history.block import SPAN_S, span_of
from rotorwatch_cloud.ingest.service import ingest
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import dialect, schema
from rotorwatch_cloud.store.migrate import migrate_to
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.cloud_throughput import POINTS
from tests.benchmarks.histories import SPAN_REPORTS, noisy_summary, repeat_plain
from tests.cloud.rig import DAY, Edge, Rig, train, utc, verdict
from tests.end_to_end.stack import Stack
from tests.servers.processes import Mosquitto, Postgres, Redis, wait_until

MACHINES, RELEASED, PATIENCE_S = 20, "0003", 3600


def released_database(postgres, edges, days):
    """One span goes through today's services, and what 0.1.0 had columns for is repeated back in time."""
    old, start, chance = sql.MetaData(), span_of(time.time()) - SPAN_S, random.Random(0)
    with Rig(database_url=postgres.new_database()) as rig:
        rig.now = time.time()
        rig.listen()
        for edge in edges:
            reports = [noisy_summary(edge, start + 60 * n, chance) for n in range(SPAN_REPORTS)]
            for each in ([edge.manifest(start)], reports[::2], reports[1::2]):
                ingest(rig.cloud, [edge.delivery(message) for message in each])
        rig.settle()
        cloud = Cloud(Settings(database_url=postgres.new_database()))
        with rig.cloud.read() as seed, cloud.write() as tx:
            migrate_to(tx.db, RELEASED)
            old.reflect(tx.db, only=lambda name, _: name != "alembic_version")
            for table in old.sorted_tables:
                if table.name in schema.metadata.tables:
                    tx.db.execute(table.delete())
                    dialect.append(tx.db, table, table.c.keys(), seed.execute(table.select()).all())
                    dialect.resume_ids(tx.db, table)
            repeat_plain(tx.db, old.tables, round(days * DAY / SPAN_S) - 1, SPAN_S, "true")
            tx.db.exec_driver_sql("ANALYZE")
    cloud.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=2)
    parser.add_argument("--pack-s", type=float, default=PATIENCE_S, help="the longest to wait for packing")
    options = parser.parse_args()
    edges = [Edge(f"edge-{i}", [train(f"K-{i}", POINTS)]) for i in range(MACHINES)]
    bulk_load = {"wal_level": "minimal", "max_wal_senders": 0, "max_wal_size": "4GB", "fsync": "off"}
    with Postgres(**bulk_load) as postgres, Mosquitto() as mosquitto, Redis() as redis:
        released_database(postgres, edges, options.days)
        total = options.days * 1440 * MACHINES * POINTS
        stack = Stack(postgres, mosquitto, redis, ["ingest detection diagnosis alerts api", "health"])

        def ask(query):
            with stack.cloud.read() as db:
                return db.exec_driver_sql(query).scalar()

        first = stack.services[0].start(wait=False)
        lock = "relation = 'alembic_version'::regclass AND mode = 'RowExclusiveLock'"
        wait_until(lambda: ask(f"SELECT count(*) FROM pg_locks WHERE {lock}"), interval_s=0.005)
        first.kill()
        killed_at = ask("SELECT version_num FROM alembic_version")

        started = time.monotonic()
        with stack, MqttClient(BrokerSettings(url=mosquitto.url), client_id="edge") as client:

            def alert_after_s(edge, since):
                danger = edge.delivery(edge.report(time.time(), verdict("P0", "rub", 4), kind="change"))
                count = stack.count(schema.alerts, schema.alerts.c.grade == 4)

                def raised():
                    client.publish(danger.topic, danger.payload)
                    return stack.count(schema.alerts, schema.alerts.c.grade == 4) > count

                wait_until(raised, PATIENCE_S, interval_s=0.2)
                return time.monotonic() - since

            def export():
                period = {"since": utc(old_day).isoformat(), "until": utc(old_day + DAY).isoformat()}
                return hashlib.sha256(stack.api.get("readings.csv", params={"point_id": 1, **period}).content)

            stopped_s = alert_after_s(edges[0], started)
            old_day = span_of(time.time()) - options.days * DAY
            before, began = export().digest(), time.monotonic()
            packed = "SELECT coalesce(sum(readings), 0) FROM blocks"
            wait_until(lambda: ask(packed), PATIENCE_S)
            meanwhile_s = alert_after_s(edges[1], time.monotonic())
            stack["health"].kill()
            stack["health"].start()
            oldest, deadline = "SELECT min(measured_at) FROM readings", began + options.pack_s
            wait_until(
                lambda: ask(oldest) > time.time() - DAY or time.monotonic() > deadline, PATIENCE_S + 1, "", 2
            )
            stack["health"].stop()
            packing_s, same = time.monotonic() - began, export().digest() == before
            done, kept = ask(packed), ask(f"SELECT ({packed}) + (SELECT count(*) FROM readings)") - 2

    print(f"{total:,} readings; killed with the schema at {killed_at}; {kept:,} afterwards")
    print(f"From the new services' start to an alert: {stopped_s:.1f} s; while packing: {meanwhile_s:.1f} s")
    print(f"Packed {done:,} in {packing_s:.0f} s; a day's CSV is {'the same' if same else 'DIFFERENT'}")
    aim("the kill fell within the migration, which left nothing half done", killed_at == RELEASED)
    aim("alerts stop for under a minute", stopped_s < 60)
    aim("all that is over a day old is packed", done >= total * (1 - 1 / options.days))
    aim("every reading is kept, once, as it was", kept == total and same)


if __name__ == "__main__":
    main()
    finish()
