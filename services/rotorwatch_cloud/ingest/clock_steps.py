"""After the cloud's clock has gone back, what is stored lies in the future, and would hide every new report.

If the clock had leapt ahead, it left a hole in the machine's history, and what follows is moved back into it.
Otherwise nobody knows which time is right: history stays, and new reports go after it, at a slower pace than
the clock until that has caught up.
"""

import math
import time
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import sqlalchemy as sql

from rotorwatch_cloud.detection.service import forget_from
from rotorwatch_cloud.history.packing import unpack_from
from rotorwatch_cloud.ingest.decoding import CLOCK_TOLERANCE_S
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.uptime import STEP_S
from rotorwatch_cloud.runtime.work import by_machine, hold, mark
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.hours import DAY_S, hour_of
from rotorwatch_cloud.store.schema import (
    alerts,
    blocks,
    edges,
    health,
    installation,
    machines,
    points,
    readings,
    reports,
    rollups,
    work,
)

PACE = 0.5
"""Of filed time to the clock's. Events still end, and a step is made up in twice its length."""
MOVING_S = 1.0
"""What one batch may spend on moving histories. The other machines' turn comes with their next reports."""
_MEASURED = "measured_at", "onset_at", "last_seen_at"
_ALERT_TIMES = (
    "onset_at", "last_seen_at", "opened_at", "alarmed_at", "alarmed_grade_seen_at", "updated_at",
    "returned_at", "closed_at",
)  # fmt: skip
_LATEST_FIRST = reports.c.measured_at.desc()
_FILED_AHEAD = reports.c.claimed_at.is_not(None) & (reports.c.measured_at > reports.c.received_at + 1)


def clear_the_future(tx: Transaction, machine_ids: Collection[int]) -> dict[int, float]:
    """Returns the time to file new reports under, for each machine whose history stays in the future."""

    def newest(keys: Iterable[int]) -> list[Any]:
        return sorted(dialect.for_each(tx.db, dict.fromkeys(keys, tx.now), _newest_if_ahead))

    ahead, enough_s = {}, time.monotonic() + MOVING_S
    for key, *_ in newest(machine_ids):
        hold(tx, key, "detection")
        for _, measured_at, received_at in newest([key]):  # unless another replica has just moved it
            if time.monotonic() > enough_s or not _move_back(tx, key):
                ahead[key] = measured_at + PACE * max(tx.now - received_at, 0)
    return ahead


def _newest_if_ahead(machine_id: Any, now: Any) -> Selection:
    newest = (
        sql.select(*reports.c["machine_id", "measured_at", "received_at"], _FILED_AHEAD.label("filed"))
        .where(reports.c.machine_id == machine_id, reports.c.measured_at > now)
        .order_by(reports.c.measured_at.desc())
        .limit(1)
        .correlate_except(reports)
        .subquery()
    )
    too_far = newest.c.measured_at > now + CLOCK_TOLERANCE_S + STEP_S
    return sql.select(*newest.c[:3]).where(newest.c.filed | too_far | (newest.c.received_at > now + STEP_S))


class _Wrong(NamedTuple):
    """The reports of the time in which the clock was ahead."""

    first: float
    last: float
    by_s: float


def _wrong_stretch(tx: Transaction, key: int) -> _Wrong | None:
    own = reports.c.machine_id == key
    times = sql.select(reports.c.measured_at).where(own).limit(1)
    leaps = tx.db.scalar(sql.select(installation.c.clock_leaps)) or ()
    went_back = any(tx.now - DAY_S < to < start for start, to in leaps)
    if not went_back and tx.db.scalar(times.with_only_columns(_FILED_AHEAD).order_by(_LATEST_FIRST)):
        return None
    last = tx.db.scalar(times.where(~_FILED_AHEAD).order_by(_LATEST_FIRST)) or 0.0
    filed = times.where(reports.c.measured_at > last).order_by(reports.c.measured_at)
    resumed_at = tx.db.scalar(filed.with_only_columns(reports.c.received_at))
    by_s = last - (resumed_at or tx.now) + 0.001
    leapt_from, leapt_to = next(((a, b) for a, b in reversed(leaps) if b - a > by_s), (0.0, math.inf))
    if by_s <= 0 or last < (since := leapt_to - STEP_S):
        return None

    def nearest(choose: Any, plain: Any, packed: Any, wanted: Callable[[Any], Any]) -> list[float]:
        both = [sql.select(choose(c)).where(c.table.c.machine_id == key, wanted(c)) for c in (plain, packed)]
        return [at for at in map(tx.db.scalar, both) if at is not None]

    first = min(nearest(sql.func.min, reports.c.measured_at, blocks.c.first_at, lambda at: at >= since))
    before = nearest(sql.func.max, reports.c.measured_at, blocks.c.last_at, lambda at: at < since)
    if first - by_s <= max(by_machine(tx, machines.c.pruned_before, [key])[key], *before, 0.0):
        return None
    recent = not resumed_at and last - first <= DAY_S
    # An older hole may be a mere outage, or the time before the installation, and its end must not move.
    return _Wrong(first, last, by_s) if recent or (leapt_from and first > tx.now) else None


def _move_back(tx: Transaction, key: int) -> bool:
    if (wrong := _wrong_stretch(tx, key)) is None:
        return False
    first, last, by_s = wrong
    hold(tx, key, "diagnosis", "health", "alerts")
    start = hour_of(first - by_s)
    unpack_from(tx, key, start)

    def moved(table: sql.Table, *names: str) -> dict[str, Any]:
        values = {}
        for column in table.c[names]:
            filed = (column > last, last - by_s + 0.001 + (column - last) / PACE)
            early = (column >= first - CLOCK_TOLERANCE_S, column - by_s)
            values[column.name] = sql.case(*[filed, early][column.name not in _MEASURED :], else_=column)
        return values

    for table in (reports, readings):
        values = moved(table, "measured_at", "received_at")
        if table is reports:
            values["claimed_at"] = sql.func.coalesce(reports.c.claimed_at, reports.c.measured_at)
        tx.db.execute(
            table.update().where(table.c.machine_id == key, table.c.measured_at >= first).values(values)
        )
    its_points = sql.select(points.c.id).where(points.c.machine_id == key)
    tx.db.execute(rollups.delete().where(rollups.c.point_id.in_(its_points), rollups.c.at >= start))
    tx.db.execute(
        health.update()
        .where(health.c.machine_id == key, health.c.rolled_until > start)
        .values(rolled_until=start)
    )
    touched = alerts.c.machine_id == key, (alerts.c.updated_at > tx.now) | (alerts.c.last_seen_at > tx.now)
    tx.db.execute(alerts.update().where(*touched).values(moved(alerts, *_ALERT_TIMES)))
    forget_from(tx, key, start)
    mark(tx, "detection", {key: start})
    return True


def restart_timers(tx: Transaction, back_by_s: float) -> None:
    """Or an edge that was last heard next year could never fall silent, nor its next manifest be newer."""
    for column in (
        *edges.c["heard_at", "link_changed_at", "manifest_issued_at"],
        *work.c["due_at", "retry_at"],
    ):
        tx.db.execute(column.table.update().where(column > tx.now).values({column.name: tx.now}))
    shelved_until = alerts.c.shelved_until
    tx.db.execute(
        alerts.update().where(shelved_until > tx.now).values(shelved_until=shelved_until - back_by_s)
    )
