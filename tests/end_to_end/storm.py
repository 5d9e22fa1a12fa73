"""The platform at its defaults and over TLS, under kills, cuts, clock steps, full disks and a failover.

Smoothing starts afresh with an edge, so no two runs end alike. What must hold is counted instead.
"""

import json
import random
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import psutil
import sqlalchemy as sql

from rotorwatch_cloud.deploy.authority import Authority
from rotorwatch_cloud.store.dialect import UNAVAILABLE
from rotorwatch_cloud.store.schema import dead_letters, machines, readings, reports
from rotorwatch_edge.agent import TEND_EVERY_S
from tests.end_to_end.havoc import PATIENCE_S, Site, blows, machine
from tests.end_to_end.links import Link
from tests.end_to_end.stack import ROTORWATCH, Stack, in_outbox
from tests.servers.processes import Mosquitto, Postgres, Redis, free_port, wait_until
from tests.servers.receivers import serving_webhook

HOUR_S, DAY_S = 3600, 86_400
DANGER_RECORDS, DANGER_GAIN = 2, 30
LIMITS = {"alert": 250, "danger": 300}
SETTLING_S = 90


@dataclass
class Outcome:
    records: int
    records_counted: int
    made: int
    lost: int
    stored_twice: int
    dead_letters: int
    dangers: int
    notified: int
    blows: Counter
    seconds: float


class WrongClock:
    def __init__(self, path, processes):
        self._path = path
        self.set(0)
        for process in processes:
            script = Path(__file__).with_name("wrong_clock.py")
            process.command[: len(ROTORWATCH)] = [sys.executable, "-P", script, path]

    def set(self, offset_s):
        (partial := self._path.with_suffix(".new")).write_text(str(offset_s))
        partial.replace(self._path)

    @contextmanager
    def off_by(self, offset_s):
        self.set(offset_s)
        yield
        self.set(0)


@contextmanager
def _full_disk(edge):
    """No file of the process takes a write, by its own limit on their size."""
    process = psutil.Process(edge.start().child.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    time.sleep(TEND_EVERY_S + 2)  # a kill before its memory is back on disk would be a second failure


@contextmanager
def _read_only(postgres):
    postgres.start().set_read_only(True)
    yield
    postgres.set_read_only(False)


def _secured_broker(folder):
    """A broker that wants certificates, and a client's settings by its name."""
    (folder / "authority").mkdir()
    authority, port = Authority.create(folder / "authority"), free_port()

    def files(name, **options):
        made = {"cert_file": folder / f"{name}.pem", "key_file": folder / f"{name}.key"}
        for path, content in zip(made.values(), authority.issue(name, **options), strict=True):
            path.write_bytes(content)
        return {key: str(path) for key, path in (made | {"ca_file": folder / "authority/ca.pem"}).items()}

    own = "".join(
        f"{key.replace('_', '')} {path}\n" for key, path in files("broker", hosts=["127.0.0.1"]).items()
    )
    rules = "require_certificate true\nuse_identity_as_username true\nset_tcp_nodelay true\n"
    broker = Mosquitto(f"listener {port} 127.0.0.1\n{own}{rules}", port=port)
    broker.url = broker.url.replace("mqtt:", "mqtts:")
    return broker, files


def _in_danger(capture):
    def louder(samples):
        return samples + (DANGER_GAIN - 1) * (samples - samples.mean())

    return replace(capture, waveforms=[replace(w, samples=louder(w.samples)) for w in capture.waveforms])


def run(plan, folder):
    chance, records = random.Random(plan.seed), plan.rounds * plan.records
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=records)
    with ExitStack() as running:
        enter = running.enter_context
        broker, files = _secured_broker(folder)
        primary, broker, redis, hook = (
            enter(Postgres()),
            enter(broker),
            enter(Redis()),
            enter(serving_webhook()),
        )
        standby = enter(Postgres(primary))
        pair = SimpleNamespace(
            url=primary.url.replace(f":{primary.port}", f":{primary.port},127.0.0.1:{standby.port}")
        )
        links = {"services to the broker": enter(Link(broker.url))}
        tls = {f"broker_{key}": path for key, path in files("ingest").items()}
        stack = Stack(
            pair, broker, redis, plan.processes, broker_url=links["services to the broker"].url, **tls
        )
        for service in stack.services:
            service.env["no_proxy"] = "127.0.0.1"
        cloud_clock = WrongClock(folder / "cloud.clock", stack.services)
        enter(stack)
        route = {"name": "shift", "url": hook.url(), "min_grade": 4}
        stack.api.post("notification-routes", json=route).raise_for_status()

        victims = {"Postgres": primary, "the broker": broker, "Redis": redis}
        victims |= dict(zip(plan.processes, stack.services, strict=True))
        sites = []
        for name in (f"edge-{number + 1}" for number in range(plan.edges)):
            link = links[f"{name} to the broker"] = enter(Link(broker.url))
            limited = [
                machine(f"{name}-K{index}") | {"points": [{"name": "X", "limits": LIMITS}]}
                for index in range(plan.machines)
            ]
            config = {
                "broker": {"url": link.url, **files(name)},
                "plant": {"machines": limited},
                "reporting": {},
            }
            sites.append(Site(stack, folder, name, plan.machines, link.url, **config))
            victims[name] = sites[-1].process
        edge_clock = WrongClock(folder / "edge.clock", [sites[0].process])
        for site in sites:
            site.process.start()
        wait_until(lambda: stack.count(machines) == plan.edges * plan.machines, PATIENCE_S)

        @contextmanager
        def failover():
            primary.start().kill()
            yield
            standby.promote()
            victims["Postgres"] = standby

        # Each lasts over a round, so that reports are made and sent during it.
        spells = {
            "cloud's clock 2 hours ahead": lambda: cloud_clock.off_by(2 * HOUR_S),
            "cloud's clock a year ahead": lambda: cloud_clock.off_by(366 * DAY_S),
            "cloud's clock 2 hours behind": lambda: cloud_clock.off_by(-2 * HOUR_S),
            "edge's clock a month behind": lambda: edge_clock.off_by(-30 * DAY_S),
            "edge's disk full": lambda: _full_disk(chance.choice(sites).process),
            "Postgres read-only": lambda: _read_only(victims["Postgres"]),
        }
        turns = [*spells] * max(plan.rounds // 18, 1) + ["failover"]
        timetable = dict(zip(chance.sample(range(1, plan.rounds), len(turns)), turns, strict=True))
        spells["failover"] = failover
        # Every other danger falls within one of those spells.
        names, rounds = [name for site in sites for name in site.names], list(timetable)[::-1]
        dangers = {
            name: plan.records * (chance.randrange(plan.rounds) if i % 2 else rounds[i // 2 % len(rounds)])
            + chance.randrange(plan.records - DANGER_RECORDS)
            for i, name in enumerate(names)
        }

        def alter(record, capture):
            return _in_danger(capture) if 0 <= record - dangers[capture.machine] < DANGER_RECORDS else capture

        def export(turn):
            for site in sites:
                site.export(range(turn * plan.records, (turn + 1) * plan.records), start, alter)

        def counted():
            try:
                with stack.cloud.read() as db:
                    return db.scalar(sql.select(sql.func.sum(readings.c["count"]))) or 0
            except UNAVAILABLE:
                return 0

        others, struck, began_s = blows(victims, links, chance), Counter(), time.monotonic()
        for turn in range(plan.rounds):
            enough = (turn - 3) * plan.reports // plan.rounds
            wait_until(lambda n=enough: counted() >= n, PATIENCE_S, "reports", interval_s=0.25)
            if name := timetable.get(turn):
                with spells[name]():
                    export(turn)
                    time.sleep(4)
            else:
                export(turn)
            struck[name or next(others)] += 1
        for victim in victims.values():
            victim.start()

        def notified():
            return sum(name in json.dumps(hook.received, default=str) for name in names)

        wait_until(lambda: counted() >= plan.reports, PATIENCE_S, "every record", interval_s=0.5)
        deadline = time.monotonic() + SETTLING_S  # a killed sender's lease must run out
        wait_until(
            lambda: notified() == len(names) or time.monotonic() > deadline, PATIENCE_S, interval_s=0.5
        )
        assert [site.process.stop() for site in sites] == [0] * len(sites)
        made = set().union(*(in_outbox(site.folder) for site in sites))
        return Outcome(
            records=plan.reports,
            records_counted=counted(),
            made=len(made),
            lost=len(made - stack.stored()),
            stored_twice=stack.count(readings) - stack.count(reports),  # a machine has one point
            dead_letters=stack.count(dead_letters),
            dangers=len(names),
            notified=notified(),
            blows=struck,
            seconds=time.monotonic() - began_s,
        )
