"""The health stage: roll up the hours that have closed, fit the trend, and assess."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.detection.silence import allowed_silence_s
from rotorwatch_cloud.health.assessment import Health, assess, silent_since
from rotorwatch_cloud.health.index import point_index
from rotorwatch_cloud.health.rollups import RUNNING, roll_up, roll_up_again
from rotorwatch_cloud.health.trend import Trend, fit_trend
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.history.search import packed_before, running_levels
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import Changes, mark, take_hours
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.hours import HOUR_S, hour_of
from rotorwatch_cloud.store.scales import in_present_unit
from rotorwatch_cloud.store.schema import (
    alerts,
    detections,
    diagnoses,
    events,
    health,
    intents,
    machines,
    points,
    readings,
    rollups,
)

TREND_WINDOW_S = 14 * 86_400.0
YOUNG_FAULT_S = 16 * HOUR_S
"""Until then a fault has too few hours to trend, so the latest readings are used."""
YOUNG_FAULT_READINGS = 240
_ALERTED = sql.exists().where(alerts.c.machine_id == machines.c.id, alerts.c.active)
_LAST_ENDED = (
    sql.select(sql.func.max(events.c.settled_at))
    .where(events.c.machine_id == machines.c.id)
    .scalar_subquery()
)


def assess_health(tx: Transaction, changes: Changes) -> Mapping[int, float]:
    query = (
        sql.select(
            machines.c.id,
            machines.c.layout,
            machines.c.pruned_before,
            detections.c.body.label("detection"),
            diagnoses.c.body.label("conclusion"),
            health.c.body.label("before"),
            health.c.rolled_until,
            health.c.fresh_until,
            intents.c.overhauled_at,
            _ALERTED.label("alerted"),
            _LAST_ENDED.label("last_ended_at"),
        )
        .join(detections, detections.c.machine_id == machines.c.id)
        .outerjoin(diagnoses, diagnoses.c.machine_id == machines.c.id)
        .outerjoin(health, health.c.machine_id == machines.c.id)
        .outerjoin(intents, intents.c.machine_id == machines.c.id)
        .where(dialect.among(tx.db, machines.c.id, list(changes)))
    )
    found = {row.id: row for row in tx.db.execute(query).all()}
    open_hours = {key: hour_of(row.detection["through"]) for key, row in found.items()}
    spans, changed = {}, take_hours(tx, "health", changes)
    for key, row in found.items():
        start = max(row.rolled_until or 0.0, row.pruned_before)
        roll_up_again(
            tx.db, key, [hour for hour in changed.get(key, ()) if row.pruned_before <= hour < start]
        )
        if start < open_hours[key]:
            spans[key] = (start, open_hours[key])
    roll_up(tx.db, spans)

    # Without a fault the trend rests on closed hours alone, and stands until another closes.
    stale_trends = {
        key: row
        for key, row in found.items()
        if key in spans
        or key in changed
        or changes[key] < open_hours[key]
        or row.conclusion
        or (row.before and row.before["conclusion"])
    }
    trends = _trends(tx.db, stale_trends, open_hours)
    rows, for_alerts = [], {}
    for key, row in found.items():
        trend = trends.get(key) if key in stale_trends else row.before and row.before["trend"]
        body = assess(row.layout, row.detection, row.conclusion, trend)
        allowed_s = allowed_silence_s(row.layout, tx.settings)
        # One silent point is enough to doubt that a machine is well, but not to hide another's fault.
        heard_at = body["measured_at"] if body["state"] == "fault" else body["oldest_measured_at"]
        fresh_until = (heard_at or 0.0) + allowed_s
        rows.append(
            {
                "machine_id": key,
                "state": body["state"],
                "grade": body["grade"],
                "score": body["index"],
                "fresh_until": fresh_until,
                "rolled_until": open_hours[key],
                "silent_since": silent_since(row.layout, body),
                "body": body,
            }
        )
        if (
            not row.before
            or _headline(row.before) != _headline(body)
            or row.fresh_until < tx.now < fresh_until
        ):
            tx.updates.add(("machine", key))
        troubled = any(not each or each["conclusion"] or each["sensors"] for each in (row.before, body))
        if troubled or row.alerted or (row.last_ended_at or 0) >= changes[key]:
            for_alerts[key] = changes[key]
    dialect.upsert(tx.db, health, rows)
    mark(tx, "alerts", for_alerts)
    return {}


def _headline(body: Health) -> object:
    return (
        body["state"],
        body["grade"],
        body["conclusion"] and body["conclusion"]["summary"],
        len(body["sensors"]),
    )


def _trends(
    db: sql.Connection, found: Mapping[int, Any], open_hours: Mapping[int, float]
) -> dict[int, Trend | None]:
    """Of the point that leads the conclusion, or else the one that was worst in the last closed hour."""
    starts = {
        key: max(open_hours[key] - TREND_WINDOW_S, row.overhauled_at or 0) for key, row in found.items()
    }
    hourly_from: dict[int, float] = {}
    raw_from: dict[int, float] = {}
    watched = _worst_points(db, {key: row for key, row in found.items() if not row.conclusion}, open_hours)
    for key, point_id in watched.items():
        hourly_from[point_id] = starts[key]
    for key, row in found.items():
        if row.conclusion:
            point_id = watched[key] = row.conclusion["evidence"][0]["point_id"]
            young = row.detection["through"] - max(row.conclusion["onset_at"], starts[key]) < YOUNG_FAULT_S
            (raw_from if young else hourly_from)[point_id] = starts[key]

    series = defaultdict(list)
    for point_id, at, level in dialect.for_each(db, hourly_from, _hours) + dialect.for_each(
        db, raw_from, _readings
    ):
        series[point_id].append((at, level))
    few = {
        key: point
        for key, point in watched.items()
        if point in raw_from and len(series[point]) < YOUNG_FAULT_READINGS
    }
    for key in packed_before(db, few) if few else ():  # a slow source's latest readings go back days
        own = series[few[key]]
        own += running_levels(db, Wanted(key, few[key], since=starts[key]), YOUNG_FAULT_READINGS - len(own))
    trends = {}
    for key, point_id in watched.items():
        if (point := found[key].layout["points"].get(str(point_id))) and series[point_id]:
            times, levels = zip(*sorted(series[point_id]), strict=True)
            trends[key] = fit_trend(times, levels, point_id, point, faulty=bool(found[key].conclusion))
    return trends


def _hours(point_id: Any, start: Any) -> Selection:
    level = in_present_unit(rollups.c.running_mean)
    return (
        sql.select(rollups.c.point_id, (rollups.c.at + HOUR_S / 2).label("at"), level.label("level"))
        .join(points, points.c.id == rollups.c.point_id)
        .where(rollups.c.point_id == point_id, rollups.c.at >= start, level.is_not(None))
    )


def _readings(point_id: Any, start: Any) -> Selection:
    level = in_present_unit(readings.c.level)
    return (
        sql.select(readings.c.point_id, readings.c.measured_at, level.label("level"))
        .join(points, points.c.id == readings.c.point_id)
        .where(readings.c.point_id == point_id, readings.c.measured_at >= start, RUNNING, level.is_not(None))
        .order_by(readings.c.measured_at.desc())
        .limit(YOUNG_FAULT_READINGS)
    )


def _worst_points(
    db: sql.Connection, found: Mapping[int, Any], open_hours: Mapping[int, float]
) -> dict[int, int]:
    ranks = defaultdict(list)
    for key, point_id, level in dialect.for_each(
        db, {key: open_hours[key] for key in found}, _last_closed_hour
    ):
        if level is not None and (point := found[key].layout["points"].get(str(point_id))):
            ranks[key].append((point_index(level, point), point_id))
    return {key: min(ranked)[1] for key, ranked in ranks.items()}


def _last_closed_hour(key: Any, open_hour: Any) -> Selection:
    level = (
        sql.select(in_present_unit(rollups.c.running_mean))
        .where(rollups.c.point_id == points.c.id, rollups.c.at < open_hour)
        .order_by(rollups.c.at.desc())
        .limit(1)
        .correlate_except(rollups)
    )
    return sql.select(points.c.machine_id, points.c.id, level.scalar_subquery().label("level")).where(
        points.c.machine_id == key
    )
