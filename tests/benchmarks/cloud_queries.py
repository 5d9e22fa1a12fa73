"""How fast REST answers from Postgres. `--long-lived 20` gives 10 million readings, and takes minutes.

The data is synthetic: 1,000 machines of 12 points, of which some have 30 days of minutely summaries, and
20,000 alerts. The baseline for the trend is the same buckets from raw readings, straight from Postgres.
"""

import argparse
import random
import time

import numpy as np
import psutil
import sqlalchemy as sql

from rotorwatch_cloud.health.rollups import summarised
from rotorwatch_cloud.ingest.service import ingest
from rotorwatch_cloud.runtime.work import mark
from rotorwatch_cloud.store import schema
from rotorwatch_cloud.store.hours import HOUR_S
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.cloud_throughput import POINTS, cpu_s, summary
from tests.cloud.rig import DAY, Edge, Rig, train, utc
from tests.end_to_end.stack import Stack
from tests.servers.processes import Mosquitto, Postgres, Redis

MACHINES, MINUTES, REQUESTS = 1000, 30 * 1440, 100
CHANGED = {
    "measured_at": "measured_at - 60 * n",
    "received_at": "received_at - 60 * n",
    "level": "level + random()",
}
OLD_ALERT = {
    "active": "false",
    "acknowledged": "true",
    "state": "'normal'",
    "last_seen_at": "last_seen_at - 864000",
}


def copy_rows(db, table, times, changes, where="true"):
    names = [name for name in table.c.keys() if name != "id"]  # noqa: SIM118
    db.exec_driver_sql(
        f"CREATE TEMP TABLE seed ON COMMIT DROP AS SELECT * FROM {table.name} WHERE {where};"
        f"INSERT INTO {table.name} ({', '.join(names)}) SELECT {', '.join(changes.get(n, n) for n in names)} "
        f"FROM generate_series({times}, 1, -1) n, LATERAL (SELECT * FROM seed WHERE n > 0 OFFSET 0) s"
    )


def fill(rig, long_lived):
    """One report a machine, then copies of its rows back through time, interleaved as they would arrive."""
    edges = [Edge(f"edge-{i}", [train(f"K-{i}", POINTS)]) for i in range(MACHINES)]
    ingest(rig.cloud, [edge.delivery(edge.manifest()) for edge in edges])
    ingest(rig.cloud, [edge.delivery(summary(edge, rig.now, i % 5 == 0)) for i, edge in enumerate(edges)])
    rig.settle()
    with rig.cloud.write() as tx:
        for index in schema.readings.indexes:
            index.drop(tx.db)
        copy_rows(tx.db, schema.readings, MINUTES - 1, CHANGED, f"machine_id <= {long_lived}")
        for index in schema.readings.indexes:
            index.create(tx.db)
    with rig.cloud.write() as tx:
        copy_rows(tx.db, schema.alerts, 99, OLD_ALERT)
        tx.db.exec_driver_sql("ANALYZE")
        mark(tx, "health", dict.fromkeys(range(1, long_lived + 1), rig.now - 31 * DAY))
    rig.settle()
    with rig.cloud.read() as db:
        db.exec_driver_sql("VACUUM ANALYZE")


def milliseconds(request, servers, count=REQUESTS, name=None):
    times, cpu_before_s = [], cpu_s(*servers)
    for _ in range(count):
        started = time.perf_counter()
        request()
        times.append(1000 * (time.perf_counter() - started))
    p50, p95 = np.percentile(times, [50, 95])
    if name:
        aim(f"{name}: 100 ms at p95", p95 <= 100)
    return f"{p50:.0f} | {p95:.0f} | {1000 * (cpu_s(*servers) - cpu_before_s) / count:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long-lived", type=int, default=1, help="machines with 30 days of readings")
    long_lived = parser.parse_args().long_lived
    bulk_load = {"wal_level": "minimal", "max_wal_senders": 0, "max_wal_size": "16GB", "fsync": "off"}
    with Postgres(**bulk_load) as postgres, Mosquitto() as mosquitto, Redis() as redis:
        with Rig(database_url=postgres.url, silent_after_s=DAY) as rig:
            rig.now = now = time.time()
            fill(rig, long_lived)
        with Stack(postgres, mosquitto, redis, ["api"], silent_after_s=DAY) as stack:
            pick, since = random.Random(0).randint, utc(now - 30 * DAY).isoformat()
            points = [row.id for row in rig.rows(schema.points, schema.points.c.machine_id <= long_lived)]
            queue = {"state": ["unacknowledged", "acknowledged"], "order": "priority"}

            def get(path, **params):
                return stack.api.get(path, params=params).raise_for_status().json()

            def trend():
                buckets = get(f"points/{random.choice(points)}/trend", since=since)["items"]
                assert sum(bucket["readings"] for bucket in buckets) == MINUTES

            def raw_trend():
                with stack.cloud.read() as db:
                    db.execute(
                        summarised(HOUR_S).where(schema.readings.c.point_id == random.choice(points))
                    ).all()

            requests = {
                "overview": lambda: get("overview"),
                "100 machines, worst first": lambda: get("machines"),
                "100 alerts, newest first": lambda: get("alerts"),
                "100 alerts of the queue, by priority": lambda: get("alerts", **queue),
                "30-day trend of a point": trend,
                "1-day trend of a point": lambda: get(f"points/{random.choice(points)}/trend"),
                "a machine's points": lambda: get("points", machine_id=pick(1, long_lived)),
                "100 readings of a point": lambda: get("readings", point_id=random.choice(points)),
            }
            with stack.cloud.read() as db:
                size = db.scalar(sql.text("SELECT pg_total_relation_size('readings')"))
            count = stack.count(schema.readings)
            print(f"{count:,} readings of {size / count:.0f} bytes, {stack.count(schema.alerts):,} alerts\n")
            print("| request | p50, ms | p95, ms | servers' CPU, ms |\n| --- | --- | --- | --- |")
            servers = stack["api"], postgres
            for name, request in requests.items():
                print(f"| {name} | {milliseconds(request, servers, name=name)} |", flush=True)
            print(f"| baseline: 30 days from raw readings | {milliseconds(raw_trend, servers, 20)} |")
            print(f"\nLoad average {psutil.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
    finish()
