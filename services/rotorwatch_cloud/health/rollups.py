"""Hourly roll-ups of readings. An hour is always worked out anew from all its readings, never added to."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.schema import readings, rollups

HOUR_S = 3600.0
RUNNING = readings.c.state.in_(("healthy", "fault"))


def hour_of(time: float) -> float:
    return time - time % HOUR_S


def bucket(time: Any, width_s: float) -> Any:
    """The start of the bucket that a time falls in. The width is inlined, so that GROUP BY matches it."""
    width = sql.literal_column(repr(float(width_s)), sql.Double)
    return sql.func.floor(time / width, type_=sql.Double) * width


def summarised(width_s: float) -> Selection:
    """Readings in buckets, with the columns of `rollups`."""
    at, level = bucket(readings.c.measured_at, width_s), readings.c.level
    return sql.select(
        readings.c.point_id,
        at.label("at"),
        sql.func.count().label("readings"),
        sql.func.sum(readings.c["count"]).label("waveforms"),
        sql.func.max(readings.c.grade).label("grade"),
        sql.func.min(level).label("low"),
        sql.func.max(level).label("high"),
        sql.func.avg(level).label("mean"),
        sql.func.avg(sql.case((RUNNING, level))).label("running_mean"),
        sql.func.avg(readings.c.rpm).label("rpm"),
        sql.func.max(readings.c.one_x).label("one_x"),
        sql.func.max(readings.c.two_x).label("two_x"),
    ).group_by(readings.c.point_id, at)


def roll_up(db: sql.Connection, spans: Mapping[int, tuple[float, float]]) -> None:
    """Work out each machine's whole hours from the first time up to the second."""

    names = rollups.c.keys()
    found = dialect.for_each(db, {key: start for key, (start, _) in spans.items()}, _hours)
    closed = [dict(zip(names, row[:-1], strict=True)) for row in found if row.at < spans[row.machine_id][1]]
    dialect.upsert(db, rollups, closed)


def _hours(machine_id: Any, start: Any) -> Selection:
    own = summarised(HOUR_S).where(readings.c.machine_id == machine_id, readings.c.measured_at >= start)
    return own.add_columns(readings.c.machine_id).group_by(readings.c.machine_id)
