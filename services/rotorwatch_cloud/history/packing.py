"""Moving plain rows into blocks, a block a transaction, and dropping blocks that have had their time."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.history.block import SPAN_S, Record, Wanted, hourly, pack, span_of, tags
from rotorwatch_cloud.history.search import open_block
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.runtime.uptime import lived_before
from rotorwatch_cloud.runtime.work import hold
from rotorwatch_cloud.store import dialect, partitions
from rotorwatch_cloud.store.schema import block_contents, blocks, health, packed, readings, refiled, reports

PLAIN_S = 3 * 3600.0
"""After its span has ended. Short, since a trend reads a page of the disk for each plain row."""
BLOCK_READINGS = 6000
BLOCK_REPORTS = 720
MACHINES_AT_ONCE = 50
WEEK_S = 7 * 86_400.0


def pack_due(cloud: Cloud, stopping: Callable[[], bool] = bool) -> int:
    """Pack a block of each of some machines, and count them. Replicas may do it at once."""
    with cloud.write() as tx:
        closed, settled = span_of(lived_before(tx, PLAIN_S)), tx.now - SPAN_S
    # A span of a backlog waits for the rest of it, or every report would make a block.
    oldest = (
        sql.select(reports.c.measured_at)
        .where(reports.c.machine_id == health.c.machine_id, reports.c.measured_at < closed)
        .where(reports.c.received_at < settled)
        .order_by(reports.c.machine_id, reports.c.measured_at)
        .limit(1)
    )
    query = sql.select(health.c.machine_id, health.c.rolled_until, oldest.scalar_subquery())
    with cloud.read() as db:
        found = db.execute(query.order_by(sql.func.random())).all()
    # Detection and roll-ups read only plain rows from a machine's open hour on.
    due = [(key, at) for key, rolled_until, at in found if at and span_of(at) + SPAN_S <= rolled_until]
    return sum(_pack_one(cloud, key, span_of(at)) for key, at in due[:MACHINES_AT_ONCE] if not stopping())


def _pack_one(cloud: Cloud, machine_id: int, span: float) -> bool:
    """It is made before any lock is taken, so that nobody waits for the arithmetic."""
    with cloud.read() as db:
        query = sql.select(reports).where(*_within(reports, machine_id, span, span + SPAN_S))
        own = _records(
            db, query.where(reports.c.measured_at < span + SPAN_S).order_by(*_ORDER).limit(BLOCK_REPORTS)
        )
        totals = accumulate(len(report["verdicts"]) for report in own)
        if not (own := own[: sum(total <= BLOCK_READINGS for total in totals)]):
            return False
        extent = machine_id, own[0]["measured_at"], own[-1]["measured_at"]
        ids = {each["id"] for each in own}
        lines = _records(db, sql.select(readings).where(*_within(readings, *extent)))
    lines = sorted((line for line in lines if line["report_id"] in ids), key=lambda line: line["id"])
    for line in lines:  # release 0.1.0 left the unit to the detail
        line["unit"] = line["unit"] or line["detail"].get("overall", {}).get("unit")
    content, received_at = pack(own, lines), max(report["received_at"] for report in own)
    week = int(received_at // WEEK_S)
    with cloud.write() as tx:
        hold(tx, machine_id, "detection", "health")
        mine = *_within(reports, *extent), dialect.among(tx.db, reports.c.id, list(ids))
        if tx.db.scalar(sql.select(sql.func.count()).where(*mine)) != len(own):
            return False  # another replica, or retention, came first
        partitions.ensure(tx.db, block_contents, week)
        entry = blocks.insert().values(
            **dict(zip(("machine_id", "first_at", "last_at"), extent, strict=True)),
            received_at=received_at,
            week=week,
            readings=len(lines),
            tags=tags(lines),
            hourly=hourly(own, lines),
            notable=any(line["kind"] == "change" or line["state"] != "healthy" for line in lines),
        )
        key = tx.db.execute(entry.returning(blocks.c.id)).scalar_one()
        tx.db.execute(block_contents.insert().values(week=week, id=key, content=content))
        moved = [{"id": each["id"], "block_id": key} for each in own if each["claimed_at"] is not None]
        dialect.upsert(tx.db, refiled, moved)
        dialect.upsert(tx.db, packed, [{"machine_id": machine_id, "before": span + SPAN_S}], update=_later)
        tx.db.execute(readings.delete().where(dialect.among(tx.db, readings.c.id, [r["id"] for r in lines])))
        tx.db.execute(reports.delete().where(*mine))
    return True


_ORDER = reports.c.measured_at, reports.c.id


def _within(table: sql.Table, machine_id: int, first_at: float, last_at: float) -> Sequence[Any]:
    return table.c.machine_id == machine_id, table.c.measured_at.between(first_at, last_at)


def _records(db: sql.Connection, query: Any) -> list[Record]:
    result = db.execute(query)
    names = [str(name) for name in result.keys()]  # noqa: SIM118
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def _later(new: Any) -> dict[str, Any]:
    return {"before": sql.case((new.before > packed.c.before, new.before), else_=packed.c.before)}


def forget_blocks(tx: Transaction, machine_id: int, before: float) -> None:
    """The reading behind each change to a fault is kept for good, as a plain row again."""
    old = blocks.c.machine_id == machine_id, blocks.c.last_at < before
    evidence = Wanted(kind="change", state="fault")
    for entry in tx.db.execute(sql.select(blocks).where(*old, blocks.c.tags.like(evidence.pattern))).all():
        block = open_block(tx.db, entry)
        dialect.upsert(tx.db, readings, block.readings(block.find(evidence)), update=False)
    _delete_blocks(tx, *old)


def unpack_from(tx: Transaction, machine_id: int, time: float) -> None:
    """Make plain rows again of everything from the span that holds `time` on."""
    span = span_of(time)
    later = blocks.c.machine_id == machine_id, blocks.c.last_at >= span
    for entry in tx.db.execute(sql.select(blocks).where(*later)).all():
        block = open_block(tx.db, entry)
        dialect.upsert(tx.db, reports, block.reports(0.0, math.inf), update=False)
        dialect.upsert(tx.db, readings, block.readings(block.find(Wanted())), update=False)
    _delete_blocks(tx, *later)
    own = packed.c.machine_id == machine_id, packed.c.before > span
    tx.db.execute(packed.update().where(*own).values(before=span))


def _delete_blocks(tx: Transaction, *which: Any) -> None:
    tx.db.execute(refiled.delete().where(refiled.c.block_id.in_(sql.select(blocks.c.id).where(*which))))
    tx.db.execute(blocks.delete().where(*which))


def drop_forgotten(tx: Transaction) -> None:
    """A week's contents go at one stroke, once none of its blocks is left."""
    for week in partitions.listed(tx.db, block_contents):
        unused = sql.select(~sql.exists().where(blocks.c.week == week))
        if tx.db.scalar(unused):
            dialect.lock(tx.db, partitions.LOCK)
            if tx.db.scalar(unused):
                partitions.drop(tx.db, block_contents, week)
