"""After the cloud's clock has gone back, what is stored lies in the future, and would hide every new report.

If the clock had leapt ahead within a day, it left a hole in the machine's history, and what follows is
moved back into it. Otherwise nobody knows which time is right: history stays, and new reports go after it.
"""

import math
from collections.abc import Collection
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.detection.service import forget_from
from rotorwatch_cloud.history.search import packed_before
from rotorwatch_cloud.ingest.decoding import CLOCK_TOLERANCE_S
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.uptime import STEP_S
from rotorwatch_cloud.runtime.work import hold, mark
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.hours import hour_of
from rotorwatch_cloud.store.schema import (
    alerts,
    edges,
    health,
    installation,
    points,
    readings,
    reports,
    rollups,
    work,
)

DAY_S = 86_400.0
_ALERT_TIMES = (
    "onset_at", "last_seen_at", "opened_at", "alarmed_at", "alarmed_grade_seen_at", "updated_at",
    "returned_at", "closed_at", "shelved_until",
)  # fmt: skip


def clear_the_future(tx: Transaction, machine_ids: Collection[int]) -> dict[int, float]:
    """Returns the time of the last report, for each machine whose history stays in the future."""
    ahead = {}
    for found in sorted(dialect.for_each(tx.db, dict.fromkeys(machine_ids, tx.now), _newest_after)):
        key, measured_at, received_at = found
        if received_at > tx.now + STEP_S:
            hold(tx, key, "detection", "diagnosis", "health", "alerts")
            if _move_back(tx, key):
                continue
        if received_at > tx.now + STEP_S or measured_at > tx.now + CLOCK_TOLERANCE_S + STEP_S:
            ahead[key] = measured_at
    return ahead


def _newest_after(machine_id: Any, time: Any) -> Selection:
    return (
        sql.select(*reports.c["machine_id", "measured_at", "received_at"])
        .where(reports.c.machine_id == machine_id, reports.c.measured_at > time)
        .order_by(reports.c.measured_at.desc())
        .limit(1)
    )


def _move_back(tx: Transaction, key: int) -> bool:
    own = sql.select(reports.c.measured_at).where(reports.c.machine_id == key)
    times = tx.db.scalars(own.order_by(reports.c.measured_at.desc())).all()
    if (by_s := times[0] - tx.now + 0.001) <= 0.001:
        return True  # another replica has done it
    leaps = tx.db.scalar(sql.select(installation.c.clock_leaps)) or ()
    wrong_since = next((to for start, to in reversed(leaps) if to - start > by_s), math.inf) - STEP_S
    wrong, floor = [at for at in times if at >= wrong_since], packed_before(tx.db, [key]).get(key, 0.0)
    if not wrong or floor > wrong_since or wrong[0] - wrong[-1] > DAY_S:
        return False
    first = wrong[-1]
    if first - by_s <= max([floor, *times[len(wrong) : len(wrong) + 1]]):
        return False

    def earlier(column: Any) -> Any:
        return sql.case((column >= first - CLOCK_TOLERANCE_S, column - by_s), else_=column)

    for table in (reports, readings):
        values = {"measured_at": table.c.measured_at - by_s, "received_at": earlier(table.c.received_at)}
        if table is reports:
            values["claimed_at"] = sql.func.coalesce(reports.c.claimed_at, reports.c.measured_at)
        tx.db.execute(
            table.update().where(table.c.machine_id == key, table.c.measured_at >= first).values(values)
        )
    start, its_points = hour_of(first - by_s), sql.select(points.c.id).where(points.c.machine_id == key)
    tx.db.execute(rollups.delete().where(rollups.c.point_id.in_(its_points), rollups.c.at >= start))
    tx.db.execute(
        health.update()
        .where(health.c.machine_id == key, health.c.rolled_until > start)
        .values(rolled_until=start)
    )
    touched = alerts.c.machine_id == key, (alerts.c.updated_at > tx.now) | (alerts.c.last_seen_at > tx.now)
    tx.db.execute(alerts.update().where(*touched).values({n: earlier(alerts.c[n]) for n in _ALERT_TIMES}))
    forget_from(tx, key, start)
    mark(tx, "detection", {key: start})
    return True


def restart_timers(tx: Transaction) -> None:
    """Or an edge that was last heard next year could never fall silent, nor its next manifest be newer."""
    for column in (
        *edges.c["heard_at", "link_changed_at", "manifest_issued_at"],
        *work.c["due_at", "retry_at"],
    ):
        tx.db.execute(column.table.update().where(column > tx.now).values({column.name: tx.now}))
