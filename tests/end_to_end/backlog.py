"""An edge that comes back with days of reports, and machines that develop a fault while those drain."""

import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import sqlalchemy as sql

from rotorwatch.formats.packed import pack
from rotorwatch.plant.schema import Machine
from rotorwatch_cloud.store.schema import reports
from rotorwatch_edge.config import OutboxSettings
from rotorwatch_edge.delivery.outbox import Outbox
from rotorwatch_edge.host.notices import Notices
from tests.benchmarks.edge_load import machine, pool
from tests.cloud.rig import DAY, MINUTE, Edge, utc
from tests.servers.processes import wait_until

PATIENCE_S = 900


def _fill_outbox(path, plant, minutes):
    now = time.time()
    edge, summaries = Edge(machines=[Machine(**each) for each in plant["machines"]], site=plant["site"]), []
    usual = [edge.report(now, machine=each["name"]) for each in plant["machines"]]
    for minute in range(minutes, 0, -1):
        summaries += [
            r.model_copy(update={"id": uuid4(), "measured_at": utc(now - minute * MINUTE)}) for r in usual
        ]
    with closing(Outbox(path, OutboxSettings(), Notices())) as outbox:
        outbox.declare(edge.manifest(now - 8 * DAY), now)
        outbox.add(summaries, {}, now)
    return len(summaries)


def faults_behind_backlog(stack, folder, *, machines, minutes):
    """Each 12-point machine starts to whirl in turn, spread over the first half of the drain.

    Returns the seconds that the drain took and, for each fault, those from its waveforms reaching the edge to
    its alert in REST, with the reports that were still to come by then.
    """
    plant = {"site": "works", "machines": [machine(f"K-{index}", paired=True) for index in range(machines)]}
    for name in ("data", "exports"):
        (folder / name).mkdir(parents=True)
    backlog = _fill_outbox(folder / "data" / "outbox.sqlite", plant, minutes)
    whirl, old = pool(True, "oil_whirl")[:9], reports.c.measured_at < time.time()
    source = {"type": "folder", "path": "exports", "poll_s": 0.05, "settle_s": 0}
    stack.edge(folder, plant=plant, sources=[source], outbox={}).start()
    wait_until(lambda: len(stack.items("machines")) == machines, PATIENCE_S)

    def left():
        with stack.cloud.read() as db:
            return backlog - db.scalar(sql.select(sql.func.count()).where(old))

    began_s, faults = time.monotonic(), []
    for index in range(machines):
        name, due = f"K-{index}", backlog * (1 - (index + 0.5) / machines / 2)
        wait_until(lambda due=due: left() <= due, PATIENCE_S, interval_s=0.2)
        now = datetime.now(UTC)
        times = [now - timedelta(milliseconds=age) for age in range(len(whirl), 0, -1)]
        captures = [replace(c, machine=name, measured_at=at) for c, at in zip(whirl, times, strict=True)]
        (folder / "partial").write_bytes(pack(captures))
        (folder / "partial").rename(folder / "exports" / f"{name}.rwc")
        sent_s = time.monotonic()
        wait_until(
            lambda n=name: n in {a["machine"] for a in stack.items("alerts", fault="oil_whirl")}, PATIENCE_S
        )
        faults.append((time.monotonic() - sent_s, left()))
    wait_until(lambda: left() == 0, PATIENCE_S, interval_s=0.2)
    stack.wait_until_idle(PATIENCE_S)
    return time.monotonic() - began_s, faults
