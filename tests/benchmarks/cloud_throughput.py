"""From the broker through every service with 1,000 edges connected, and from a verdict to the live stream.

The reports are synthetic: one 12-point machine an edge, a minute apart, and one machine in twenty faulty.
"""

import argparse
import resource
import selectors
import threading
import time
from collections import deque
from contextlib import suppress

import numpy as np
import psutil
import psycopg
from paho.mqtt import client as paho

from rotorwatch.protocol.messages import Receipt, unpack
from rotorwatch.protocol.topics import Topic
from rotorwatch.verdicts.reading import Orbit, Vector
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import schema
from tests.benchmarks.aims import aim, finish
from tests.cloud.rig import Edge, train, verdict
from tests.end_to_end.stack import APART, Stack, live_stream
from tests.servers.processes import Mosquitto, Postgres, Redis

POINTS, BATCH, IN_FLIGHT, RESEND_S, LOAD_S = 12, 500, 2000, 20.0, 15
USUAL = {
    "count": 187,
    "counts": {"healthy": 187},
    "overall_mean": 19.6,
    "two_x": Vector(3.12, 211.0),
    "gap_v": -9.87,
    "orbit": Orbit(14.2, 1.31, "forward"),
    "model": "rotor-3f9a1c2e",
    "profile": "8d41c7b0a2f3",
}


def summary(edge, at, faulty=False, level=20.0):
    points = [
        verdict(f"P{i}", "imbalance" if faulty and i < 2 else "healthy", level=level, **USUAL)
        for i in range(POINTS)
    ]
    return edge.report(at, *points)


class Fleet:
    """One connection an edge, all served by this thread."""

    def __init__(self, port, size):
        self.edges = [Edge(f"edge-{i}", [train(f"K-{i}", POINTS)]) for i in range(size)]
        self.selector, self.clients, self.waiting = selectors.DefaultSelector(), {}, {}
        self.sent_at = {}
        for edge in self.edges:
            client = self.clients[edge.name] = paho.Client(paho.CallbackAPIVersion.VERSION2, edge.name)
            client.on_message = self._receipt
            client.connect("127.0.0.1", port, keepalive=3600)
            client.subscribe(str(Topic(edge.name, "receipts")))
            self.selector.register(client.socket(), selectors.EVENT_READ, client)

    def _receipt(self, client, _, message):
        for stored in Receipt.model_validate_json(unpack(message.payload)).stored:
            self.waiting.pop(stored, None)

    def publish(self, key, edge, delivery):
        self.waiting[key] = (time.monotonic(), edge, delivery)
        self.clients[edge.name].publish(delivery.topic, delivery.payload)

    def send(self, letters, per_second=None, window=IN_FLIGHT):
        """Until all are receipted: at a set rate, or as fast as the receipts allow."""
        queue, started = deque(letters), time.monotonic()
        while queue or self.waiting:
            due = len(letters) - (time.monotonic() - started) * (per_second or 1e12)
            while queue and (len(queue) > due if per_second else len(self.waiting) < window):
                self.sent_at[queue[0][0]] = time.monotonic()
                self.publish(*queue.popleft())
            for ready, _ in self.selector.select(0.005):
                ready.data.loop_read()
            while self.waiting and time.monotonic() - next(iter(self.waiting.values()))[0] > RESEND_S:
                key = next(iter(self.waiting))
                self.publish(key, *self.waiting.pop(key)[1:])


def letter(edge, message):
    return message.id, edge, edge.delivery(message)


def cpu_s(*servers):
    total = 0.0
    for server in servers:
        parent = psutil.Process(server.child.pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def insert_baseline(postgres):
    """Wall and CPU seconds to put the same rows into the same tables, by `executemany` in batches."""
    source, tables = postgres.url, {}
    with psycopg.connect(source) as db:
        for table in ("reports", "readings"):
            cursor = db.execute(f"SELECT * FROM {table} ORDER BY measured_at")
            tables[table] = [column.name for column in cursor.description], cursor.fetchall()
    with Cloud(Settings(database_url=postgres.new_database())), psycopg.connect(postgres.url) as db:
        started, cpu = time.monotonic(), time.process_time() + cpu_s(postgres)
        for batch in range(0, len(tables["reports"][1]), BATCH):
            for (table, (names, rows)), each in zip(tables.items(), (1, POINTS), strict=True):
                statement = (
                    f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(names))}) ON CONFLICT DO NOTHING"
                )
                db.cursor().executemany(statement, rows[batch * each : (batch + BATCH) * each])
            db.commit()
        return time.monotonic() - started, time.process_time() + cpu_s(postgres) - cpu


def waits_s(stack, fleet, letters, changes, **pace):
    """Send, and return how long each change (by id, with its machine) took to be an alert on the stream."""
    seen = {}
    with live_stream(stack.api) as stream:

        def listen():
            for event, _, data in stream:
                if event == "alert":
                    seen.setdefault(data["machine"], time.monotonic())
                if seen.keys() >= set(changes.values()):
                    return

        listener = threading.Thread(target=listen)
        listener.start()
        fleet.send(letters, **pace)
        listener.join()
    return [seen[machine] - fleet.sent_at[key] for key, machine in changes.items()]


def under_load(stack, fleet, per_second):
    """Under a steady load, one healthy machine after another turns faulty."""
    count, start = int(per_second * LOAD_S), time.time() - LOAD_S
    turning = [edge for i, edge in enumerate(fleet.edges) if i % 20 > 1][:200]
    every, letters, changes, turned = max(count // len(turning), 1), [], {}, set(fleet.edges[::20])
    for i in range(count):
        edge, at = fleet.edges[i % len(fleet.edges)], start + i / per_second
        letters.append(letter(edge, summary(edge, at, edge in turned)))
        if i % every == 0 and len(changes) < len(turning):
            edge = turning[len(changes)]
            letters.append(letter(edge, edge.report(at + 1e-4, verdict("P0", "imbalance"), kind="change")))
            changes[letters[-1][0]] = edge.plant.machines[0].name
            turned.add(edge)
    return waits_s(stack, fleet, letters, changes, per_second=per_second)


def behind_a_backlog(stack, fleet):
    """Half-way through a week of one edge's backlog, the same machine turns faulty."""
    edge, now = fleet.edges[1], time.time()
    letters = [letter(edge, summary(edge, now - 60 * ago)) for ago in range(7 * 1440 + 90, 90, -1)]
    change = letter(edge, edge.report(now, verdict("P0", "rub"), kind="change"))
    letters.insert(len(letters) // 2, change)
    (wait_s,) = waits_s(stack, fleet, letters, {change[0]: edge.plant.machines[0].name}, window=256)
    stack.wait_until_idle(600)
    return wait_s, time.monotonic() - fleet.sent_at[letters[0][0]]


def flat_out(stack, fleet, parts, each):
    """An hour of reports, so that every machine is rolled up once. Returns wall and CPU seconds."""
    start, edges = time.time() - 3700, fleet.edges
    fleet.send([letter(edge, edge.manifest(start)) for edge in edges])
    stack.wait_until_idle()
    letters = [
        letter(
            edge,
            summary(edge, start + 3600 * (turn + i / len(edges)) / each, i % 20 == 0, 20 + turn % 7 / 10),
        )
        for turn in range(each)
        for i, edge in enumerate(edges)
    ]
    started, before = time.monotonic(), {name: cpu_s(part) for name, part in parts.items()}
    fleet.send(letters)
    stack.wait_until_idle(600)
    spent = time.monotonic() - started, {name: cpu_s(part) - before[name] for name, part in parts.items()}
    assert stack.count(schema.readings) == POINTS * len(letters)
    assert stack.count(schema.alerts) == len(edges[::20])
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=1000)
    parser.add_argument("--reports", type=int, default=20, help="from each edge")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    n = options.edges * options.reports
    with (
        Postgres() as postgres,
        Mosquitto() as mosquitto,
        Redis() as redis,
        Stack(postgres, mosquitto, redis, silent_after_s=3600) as stack,
    ):
        fleet = Fleet(mosquitto.port, options.edges)
        servers = {"Postgres": postgres, "Mosquitto": mosquitto, "Redis": redis}
        wall_s, cpu = flat_out(stack, fleet, {name: stack[name] for name in APART} | servers, options.reports)
        base_wall_s, base_cpu_s = insert_baseline(postgres)
        p50, p99 = np.percentile(under_load(stack, fleet, n / wall_s / 2), [50, 99])
        backlog_wait_s, drain_s = behind_a_backlog(stack, fleet)

    print(f"{options.edges:,} edges, {n:,} reports; load average {psutil.getloadavg()[0]:.1f}\n")
    print("| what | Rotorwatch | batched inserts of the same rows | ratio |\n| --- | --- | --- | --- |")
    for per, ours, base in (("second", wall_s, base_wall_s), ("CPU second", sum(cpu.values()), base_cpu_s)):
        print(f"| reports a {per} | {n / ours:,.0f} | {n / base:,.0f} | {base / ours:.2f} |")
    print(f"| change to live stream, at half that rate | p50 {p50:.2f} s, p99 {p99:.2f} s | | |")
    print(f"| the same behind a week's backlog | {backlog_wait_s:.2f} s; drained in {drain_s:.0f} s | | |")
    print("\nCPU microseconds a report:", ", ".join(f"{name} {1e6 * s / n:.0f}" for name, s in cpu.items()))
    aim("0.4 of the rate of batched inserts", base_wall_s / wall_s >= 0.4)
    aim("a change on the live stream within 1 s at p99", p99 < 1)


if __name__ == "__main__":
    main()
    finish()
