"""How fast REST answers from Postgres. `--long-lived 130` gives 200 million readings, and takes minutes.

The data is synthetic: 1,000 machines of 12 points, of which some have 90 days of minutely summaries, and
20,000 alerts. One span is really ingested and packed; the other blocks are made after its pattern.
"""

import argparse
import random
import time

import numpy as np
import psutil

from rotorwatch_cloud.history.block import SPAN_S, span_of
from rotorwatch_cloud.ingest.service import ingest
from rotorwatch_cloud.store import schema
from rotorwatch_cloud.store.postgres import be_patient
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.cloud_throughput import POINTS, cpu_s, summary
from tests.benchmarks.histories import (
    SPAN_REPORTS,
    add_blocks,
    bytes_of,
    copy_rows,
    noisy_summary,
    repeat_plain,
)
from tests.cloud.rig import DAY, HOUR, Edge, Rig, train, utc
from tests.end_to_end.stack import Stack
from tests.servers.processes import Mosquitto, Postgres, Redis

MACHINES, DAYS, PLAIN_HOURS, REQUESTS = 1000, 90, 9, 100
"""Packing leaves 3 to 9 hours plain."""
OLD_ALERT = {
    "active": "false",
    "acknowledged": "true",
    "state": "'normal'",
    "last_seen_at": "last_seen_at - 864000",
}


def one_block(postgres):
    with Rig(database_url=postgres.new_database()) as rig:
        rig.edge = Edge(machines=[train("K", POINTS)])
        start, chance = rig.now, random.Random(0)
        rig.live(SPAN_S)
        rig.send(
            rig.edge.manifest(),
            *(noisy_summary(rig.edge, start + 60 * n, chance) for n in range(SPAN_REPORTS)),
        )
        rig.live(2 * DAY)
        rig.run(1)
        started = time.process_time()
        rig.pack()
        print(
            f"Packing takes {1e6 * (time.process_time() - started) / SPAN_REPORTS / POINTS:.0f} us a reading"
        )
        (block,) = rig.rows(schema.block_contents)
        return block.content


def fill(rig, long_lived, content):
    """`rig.now` is the middle of a span. Returns the edges."""
    edges = [Edge(f"edge-{i}", [train(f"K-{i}", POINTS)]) for i in range(MACHINES)]
    for edge in edges[:long_lived]:  # so that theirs are the first ids
        rig.deliver(edge.manifest(), edge=edge)
    ingest(rig.cloud, [edge.delivery(edge.manifest()) for edge in edges[long_lived:]])
    ingest(rig.cloud, [edge.delivery(summary(edge, rig.now, i % 5 == 4)) for i, edge in enumerate(edges)])
    rig.settle()
    with rig.cloud.write() as tx:
        be_patient(tx.db)
        repeat_plain(tx.db, schema.metadata.tables, PLAIN_HOURS * 60, 60, f"machine_id <= {long_lived}")
        copy_rows(tx.db, schema.alerts, 99, OLD_ALERT)
        own = f"FROM generate_series({DAYS * 24}, 1, -1) n, {{}} WHERE machine_id <= {long_lived}"
        hour, levels = f"{rig.now} - {HOUR} * n", ", ".join(["20 + random()"] * 7)
        tx.db.exec_driver_sql(
            f"INSERT INTO rollups SELECT id, {hour}, 60, 11220, 0, {levels}, unit {own.format('points')};"
            f"INSERT INTO checkpoints SELECT machine_id, {hour}, body {own.format('detections')}"
        )
    spans = np.arange(span_of(rig.now - DAYS * DAY), rig.now - PLAIN_HOURS * HOUR, SPAN_S).tolist()
    add_blocks(rig.cloud, content, range(1, long_lived + 1), spans)
    with rig.cloud.read() as db:
        be_patient(db)
        db.exec_driver_sql("VACUUM ANALYZE")
    return edges


def print_sizes(rig):
    with rig.cloud.read() as db:
        packed, plain = db.exec_driver_sql(
            "SELECT (SELECT sum(readings) FROM blocks), (SELECT count(*) FROM readings)"
        ).one()
        parts = {
            "blocks": bytes_of(db, "blocks", "block_contents", "packed", "refiled") / packed,
            "roll-ups": bytes_of(db, "rollups") / packed,
            "checkpoints": bytes_of(db, "checkpoints") / packed,
        }
        print(f"{plain:,} plain readings of {bytes_of(db, 'readings', 'reports') / plain:.0f} bytes")
    print(f"{packed:,} packed of {sum(parts.values()):.1f}:", *(f"{n} {b:.1f}" for n, b in parts.items()))
    aim("50 bytes a packed reading", sum(parts.values()) <= 50)


def milliseconds(request, servers, count=REQUESTS, name=None):
    times, cpu_before_s = [], cpu_s(*servers)
    for _ in range(count):
        started = time.perf_counter()
        request()
        times.append(1000 * (time.perf_counter() - started))
    p50, p95 = np.percentile(times, [50, 95])
    if name:
        aim(f"{name}: 50 ms at p95", p95 < 50)
    return f"{p50:.0f} | {p95:.0f} | {1000 * (cpu_s(*servers) - cpu_before_s) / count:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long-lived", type=int, default=1, help="machines with 90 days of readings")
    long_lived = parser.parse_args().long_lived
    bulk_load = {"wal_level": "minimal", "max_wal_senders": 0, "max_wal_size": "4GB", "fsync": "off"}
    with Postgres(**bulk_load) as postgres, Mosquitto() as mosquitto, Redis() as redis:
        content = one_block(postgres)
        with Rig(database_url=postgres.new_database(), silent_after_s=DAY) as rig:
            rig.now = now = span_of(time.time()) - 3 * HOUR
            edge = fill(rig, long_lived, content)[0]
            print_sizes(rig)
            with Stack(postgres, mosquitto, redis, ["api"], silent_after_s=DAY) as stack:
                print("\n| request | p50, ms | p95, ms | servers' CPU, ms |\n| --- | --- | --- | --- |")
                for name, request in requests(stack, long_lived, now).items():
                    print(
                        f"| {name} | {milliseconds(request, (stack['api'], postgres), name=name)} |",
                        flush=True,
                    )
            for name, start in (("on time", now), ("dated 2015", 1_420_070_400)):
                times = iter(range(1, 21))

                def report(start=start, times=times):
                    assert rig.send(summary(edge, start + next(times)), edge=edge).stored

                before_s = time.process_time()
                figures = milliseconds(report, [postgres], 20)
                print(f"A report {name}: {figures}; stages' CPU {50 * (time.process_time() - before_s):.0f}")
        print(f"\nLoad average {psutil.getloadavg()[0]:.1f}")


def requests(stack, long_lived, now):
    pick, queue = random.Random(0).randint, {"state": ["unacknowledged", "acknowledged"], "order": "priority"}

    def get(path, **params):
        return stack.api.get(path, params=params).raise_for_status().json()

    def trend(days, days_ago=0):
        until = now - days_ago * DAY
        period = {"since": utc(until - days * DAY).isoformat(), "until": utc(until).isoformat()}
        buckets = get(f"points/{pick(1, long_lived * POINTS)}/trend", **period)["items"]
        assert sum(bucket["readings"] for bucket in buckets) == days * 1440

    def context(days):
        period = {"since": utc(now - days * DAY).isoformat(), "until": utc(now).isoformat()}
        assert len(get(f"points/{pick(1, long_lived * POINTS)}/context", **period)["items"]) == 72

    def readings(days_ago):
        until = utc(now - days_ago * DAY).isoformat()
        assert len(get("readings", point_id=pick(1, long_lived * POINTS), until=until)["items"]) == 100

    return {
        "overview": lambda: get("overview"),
        "100 machines, worst first": lambda: get("machines"),
        "100 alerts, newest first": lambda: get("alerts"),
        "100 alerts of the queue, by priority": lambda: get("alerts", **queue),
        "a machine's points": lambda: get("points", machine_id=pick(1, MACHINES)),
        "30-day trend of a point": lambda: trend(30),
        "1-day trend of a point": lambda: trend(1),
        "1-day trend of packed readings": lambda: trend(1, pick(2, 80)),
        "speed, gap and load over a day": lambda: context(1),
        "the same over 30 days": lambda: context(30),
        "100 readings of a point": lambda: readings(0),
        "100 packed readings of a point": lambda: readings(pick(2, 80)),
        "readings of a fault that never came": lambda: get("readings", fault="rub"),
    }


if __name__ == "__main__":
    main()
    finish()
