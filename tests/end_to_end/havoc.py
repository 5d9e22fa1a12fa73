"""The same simulated waveforms through the whole platform twice: undisturbed, and under kills and link cuts.

Real edges read them from a folder, which keeps each record's time, so both runs should end exactly alike.
"""

import random
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache

import sqlalchemy as sql

from rotorwatch.formats.packed import pack
from rotorwatch.monitor.commissioning import commission
from rotorwatch.plant.schema import Machine
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine
from rotorwatch_cloud.store.schema import alerts, dead_letters, events, machines, readings, reports
from tests.end_to_end.links import Link
from tests.end_to_end.stack import Stack, in_outbox
from tests.servers.processes import wait_until

SPELLS = (None, None, None, None, "oil_whirl", "imbalance", "misalignment")
SPELL_RECORDS = 40
"""A minute apart, so a healthy spell is long enough to end an event."""
POOL = 17
PATIENCE_S = 900


@dataclass(frozen=True)
class Plan:
    rounds: int
    """Each gives every edge a file, and in the disturbed run then breaks something."""
    records: int
    """For each machine in a round. Each becomes one report."""
    edges: int
    machines: int
    """On each edge."""
    processes: tuple[str, ...]
    seed: int = 0

    @property
    def reports(self):
        return self.rounds * self.records * self.edges * self.machines


@dataclass
class Outcome:
    made: set[str]
    """Ids of the reports in the edges' outboxes."""
    stored: set[str]
    readings: Counter
    events: list
    active: list
    dead_letters: int
    blows: Counter
    seconds: float


def machine(name):
    return {"name": name, "shafts": [{"rpm": 6000}], "points": [{"name": "X"}]}


@cache
def pool(fault):
    faults = [SimulatedFault(type=fault)] if fault else []
    simulated = SimulatedMachine(Machine(**machine("K")), seed=2, faults=faults)
    return [replace(simulated.capture(7 * index), status={}, process={}) for index in range(POOL)]


def _capture(name, record, start):
    fault = random.Random(f"{name} {record // SPELL_RECORDS}").choice(SPELLS)
    return replace(pool(fault)[record % POOL], machine=name, measured_at=start + timedelta(minutes=record))


class Site:
    """An edge that is not yet started, with its folders and machines."""

    def __init__(self, stack, folder, name, count, broker_url, **config):
        self.folder, self.names = folder / name, [f"{name}-K{index}" for index in range(count)]
        (self.folder / "exports").mkdir(parents=True)
        for each in self.names:
            healthy = [replace(capture, machine=each) for capture in pool(None)]
            commission(Machine(**machine(each)), healthy).profile.save(self.folder / f"{each}.json")
        usual = {
            "broker": {"url": broker_url, "protocol": "5"},
            "plant": {"machines": [machine(each) for each in self.names]},
            "profiles": {each: f"{each}.json" for each in self.names},
            "sources": [
                {"type": "folder", "path": "exports", "poll_s": 0.2, "settle_s": 0, "stale_after_s": 1e7}
            ],
            # The running mode and the hold restart with an edge, which would move a change by some records.
            "reporting": {"smoothing_window": 1, "recovery_hold_s": 0},
            "recorder": {"max_mb": 0},
            "outbox": {"resend_after_s": 2},
        }
        self.process = stack.edge(self.folder, name=name, **usual | config)

    def export(self, records, start, alter=lambda record, capture: capture):
        partial = self.folder / "partial"
        partial.write_bytes(
            pack(alter(record, _capture(name, record, start)) for record in records for name in self.names)
        )
        partial.rename(self.folder / "exports" / f"{records[0]:09}.rwc")


def blows(victims, links, chance):
    """For ever, each once in a shuffled turn. Yields its name when it has struck."""
    names = [*victims, *links]
    while True:
        for name in chance.sample(names, len(names)):
            if victim := victims.get(name):
                victim.start()  # it must be at work for a kill to prove anything
                time.sleep(chance.uniform(0, 0.3))
                victim.kill()
                time.sleep(chance.uniform(0, 0.5))
                victim.start(wait=False)
                yield f"kill {name}"
            else:
                time.sleep(chance.uniform(0, 0.3))
                links[name].cut(chance.uniform(0.2, 2), silent=chance.random() < 0.5)
                yield f"cut {name}"


def _run(plan, servers, folder, start, *, disturbed):
    postgres, mosquitto, redis = servers
    postgres.start().new_database()
    with ExitStack() as running:
        urls = {"Postgres": postgres.url, "the broker": mosquitto.url, "Redis": redis.url}
        links = {f"services to {name}": running.enter_context(Link(url)) for name, url in urls.items()}
        through = dict(zip(("database_url", "broker_url", "redis_url"), links.values(), strict=True))
        settings = {name: link.url for name, link in through.items()}
        stack = running.enter_context(Stack(postgres, mosquitto, redis, plan.processes, **settings))
        victims = {"Postgres": postgres, "the broker": mosquitto, "Redis": redis}
        victims |= dict(zip(plan.processes, stack.services, strict=True))
        sites = []
        for name in (f"edge-{number + 1}" for number in range(plan.edges)):
            link = links[f"{name} to the broker"] = running.enter_context(Link(mosquitto.url))
            sites.append(Site(stack, folder, name, plan.machines, link.url))
            victims[name] = sites[-1].process.start()
        wait_until(lambda: stack.count(machines) == plan.edges * plan.machines, PATIENCE_S)

        def count_stored():
            try:
                return stack.count(reports)
            except sql.exc.OperationalError:
                return 0

        turns, struck, began_s = blows(victims, links, random.Random(plan.seed)), Counter(), time.monotonic()
        for turn in range(plan.rounds):
            for site in sites:
                site.export(range(turn * plan.records, (turn + 1) * plan.records), start)
            if disturbed:
                # Near the front, so that blows land on a platform that is moving and not on one that is down.
                enough = (turn - 3) * plan.reports // plan.rounds
                wait_until(lambda n=enough: count_stored() >= n, PATIENCE_S, "reports", interval_s=0.25)
                struck[next(turns)] += 1
        for victim in victims.values():
            victim.start()
        wait_until(lambda: count_stored() >= plan.reports, PATIENCE_S, "every report", interval_s=0.5)
        assert [site.process.stop() for site in sites] == [0] * len(sites)  # a surplus would be delivered now
        wait_until(lambda: not stack.count(dead_letters, dead_letters.c.waits_for.is_not(None)), PATIENCE_S)
        stack.wait_until_idle(PATIENCE_S)
        made = set().union(*(in_outbox(site.folder) for site in sites))
        return _outcome(stack, made, struck, time.monotonic() - began_s)


def _outcome(stack, made, struck, seconds):
    def named(table, *columns):
        query = sql.select(machines.c.name, *table.c[columns]).join(
            table, table.c.machine_id == machines.c.id
        )
        return query.order_by(machines.c.name, *table.c[columns[:2]])

    spans = "started_at", "condition", "last_seen_at", "ended_at", "peak_grade"
    with stack.cloud.read() as db:
        return Outcome(
            made=made,
            stored=stack.stored(),
            readings=Counter(db.execute(named(readings, "measured_at", "state", "fault", "grade", "count"))),
            events=db.execute(named(events, *spans)).all(),
            active=db.execute(named(alerts, "fault", "grade").where(alerts.c.active)).all(),
            dead_letters=stack.count(dead_letters),
            blows=struck,
            seconds=seconds,
        )


def both_runs(plan, servers, folder):
    """The undisturbed outcome, and the disturbed. `servers` are Postgres, Mosquitto and Redis."""
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=plan.rounds * plan.records)
    calm = _run(plan, servers, folder / "calm", start, disturbed=False)
    servers[1].kill()  # with the statuses that it retains
    servers[1].start()
    return calm, _run(plan, servers, folder / "wild", start, disturbed=True)
