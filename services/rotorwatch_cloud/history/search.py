"""Finding what has been packed. Whoever also reads plain rows reads those first, or both in a snapshot."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import sqlalchemy as sql

from rotorwatch_cloud.history.block import SPAN_S, Block, Record, Wanted, span_of
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.scales import convert
from rotorwatch_cloud.store.schema import block_contents, blocks, packed, points, readings, refiled, reports

RUNNING_STATES = "healthy", "fault"
_LISTED_AT_ONCE = 128
_SUMMARISED = "point_id", "state", "grade", "count", "rpm", "level", "one_x", "two_x", "unit"


def open_block(db: sql.Connection, entry: Any) -> Block:
    own = block_contents.c.week == entry.week, block_contents.c.id == entry.id
    return Block(entry.machine_id, db.execute(sql.select(block_contents.c.content).where(*own)).scalar_one())


def entries(db: sql.Connection, wanted: Wanted) -> Iterator[Any]:
    """The rows of `blocks` that may hold what is wanted, latest first."""
    query = sql.select(*blocks.c["id", "week", "machine_id", "last_at"])
    if wanted.machine_id is not None:
        query = query.where(blocks.c.machine_id == wanted.machine_id)
    elif wanted.point_id is not None:
        owner = db.scalar(sql.select(points.c.machine_id).where(points.c.id == wanted.point_id))
        query = query.where(blocks.c.machine_id == owner)
    if wanted.values:
        query = query.where(blocks.c.tags.like(wanted.pattern))
    if wanted.notable:
        query = query.where(blocks.c.notable)
    if wanted.since is not None:
        query = query.where(blocks.c.last_at >= wanted.since)
    for end in (wanted.until, wanted.before and wanted.before[0]):
        if end is not None:
            query = query.where(blocks.c.first_at <= end, blocks.c.last_at < span_of(end) + SPAN_S)
    query = rest = query.order_by(blocks.c.last_at.desc(), blocks.c.id.desc()).limit(_LISTED_AT_ONCE)
    while True:
        yield from (found := db.execute(rest).all())
        if len(found) < _LISTED_AT_ONCE:
            return
        last = found[-1]
        rest = query.where(
            blocks.c.last_at <= last.last_at, (blocks.c.last_at < last.last_at) | (blocks.c.id < last.id)
        )


def newest(db: sql.Connection, wanted: Wanted, limit: int, names: Sequence[str] = ()) -> list[Record]:
    """Packed readings, newest first."""
    best: list[tuple[float, int, int, Block]] = []
    for entry in entries(db, wanted):
        if len(best) == limit:
            if entry.last_at < best[-1][0]:
                break
            wanted = replace(wanted, since=best[-1][0])
        block = open_block(db, entry)
        rows = block.find(wanted)
        rows = rows[np.lexsort((block.ids[rows], block.times[rows]))][-limit:]
        keys = zip(block.times[rows].tolist(), block.ids[rows].tolist(), rows.tolist(), strict=True)
        best = sorted([*best, *((*key, block) for key in keys)], key=itemgetter(0, 1), reverse=True)[:limit]
    found: dict[int, Record] = {}
    for block, group in groupby(sorted(best, key=lambda each: id(each[3])), itemgetter(3)):
        _, ids, own, _ = zip(*group, strict=True)
        found |= dict(zip(ids, block.readings(np.array(own), names), strict=True))
    return [found[key] for _, key, _, _ in best]


def running_levels(db: sql.Connection, wanted: Wanted, limit: int) -> list[tuple[float, float]]:
    """The times and levels, in the point's unit, of those of its last packed readings in which it ran."""
    unit = db.execute(sql.select(points.c.unit).where(points.c.id == wanted.point_id)).scalar_one()
    found = [
        each
        for each in newest(db, wanted, limit, ("state", "level", "unit"))
        if each["state"] in RUNNING_STATES
    ]
    levels = [(each["measured_at"], convert(each["level"], each["unit"], unit)) for each in found]
    return [(at, level) for at, level in levels if level is not None]


def packed_columns(
    db: sql.Connection, wanted: Wanted, names: Sequence[str]
) -> Iterator[dict[str, list[Any]]]:
    """Of the wanted readings, a block at a time."""
    for entry in entries(db, wanted):
        block = open_block(db, entry)
        yield block.columns(block.find(wanted), names)


def levels_between(db: sql.Connection, machine_id: int, since: float, until: float) -> Any:
    """A table of a machine's readings, plain and packed, with the columns that roll-ups are made of."""
    names, wanted = ["measured_at", *_SUMMARISED], Wanted(machine_id, since=since, until=until)
    plain = sql.select(*readings.c[*names]).where(
        readings.c.machine_id == machine_id, readings.c.measured_at >= since, readings.c.measured_at < until
    )
    opened = (open_block(db, entry) for entry in entries(db, wanted))
    found = [each for block in opened for each in block.readings(block.find(wanted), _SUMMARISED)]
    return (sql.union_all(plain, dialect.rows_like(db, readings, names, found)) if found else plain).subquery(
        "levels"
    )


def reports_between(db: sql.Connection, machine_id: int, since: float, until: float) -> list[Record]:
    """Plain and packed, in the order in which detection takes them."""
    plain = sql.select(reports).where(
        reports.c.machine_id == machine_id, reports.c.measured_at >= since, reports.c.measured_at < until
    )
    found = [dict(row) for row in db.execute(plain).mappings()]
    for entry in entries(db, Wanted(machine_id, since=since, until=until)):
        found += open_block(db, entry).reports(since, until)
    return sorted(found, key=itemgetter("measured_at", "id"))


def packed_before(db: sql.Connection, machine_ids: Collection[int]) -> dict[int, float]:
    """For each machine that has blocks, a time after all of them."""
    own = dialect.among(db, packed.c.machine_id, list(machine_ids))
    return dict(db.execute(sql.select(packed.c.machine_id, packed.c.before).where(own)).all())


def already_packed(db: sql.Connection, rows: Sequence[Record]) -> set[str]:
    """The ids of those of these rows of `reports` that a block holds."""
    if not rows or not (before := packed_before(db, {row["machine_id"] for row in rows})):
        return set()
    ids = [row["id"] for row in rows]
    known = set(db.scalars(sql.select(refiled.c.id).where(dialect.among(db, refiled.c.id, ids))))
    times = {(row["machine_id"], row["claimed_at"] or row["measured_at"]) for row in rows}
    for machine_id, span in {(key, span_of(at)) for key, at in times if at < before.get(key, 0)}:
        for entry in entries(db, Wanted(machine_id, since=span, until=span + SPAN_S - 1e-6)):
            known.update(open_block(db, entry).report_ids())
    return known.intersection(ids)
