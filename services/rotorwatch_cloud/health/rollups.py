"""Hourly roll-ups of readings. An hour is always worked out anew from all its readings, never added to."""

from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.history.search import RUNNING_STATES, levels_between
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.hours import HOUR_S, bucket
from rotorwatch_cloud.store.scales import in_present_unit
from rotorwatch_cloud.store.schema import points, readings, rollups

RUNNING = readings.c.state.in_(RUNNING_STATES)


def _summarised(source: Any = readings) -> Selection:
    """Readings by the hour, with the columns of `rollups`."""
    at, level = bucket(source.c.measured_at, HOUR_S), in_present_unit(source.c.level)
    query = sql.select(
        source.c.point_id,
        at.label("at"),
        sql.func.count().label("readings"),
        sql.func.sum(source.c["count"]).label("waveforms"),
        sql.func.max(source.c.grade).label("grade"),
        sql.func.min(level).label("low"),
        sql.func.max(level).label("high"),
        sql.func.avg(level).label("mean"),
        sql.func.avg(sql.case((source.c.state.in_(RUNNING_STATES), level))).label("running_mean"),
        sql.func.avg(source.c.rpm).label("rpm"),
        sql.func.max(in_present_unit(source.c.one_x)).label("one_x"),
        sql.func.max(in_present_unit(source.c.two_x)).label("two_x"),
        points.c.unit,
    )
    return query.join_from(source, points, points.c.id == source.c.point_id).group_by(
        source.c.point_id, points.c.unit, at
    )


def roll_up(db: sql.Connection, spans: Mapping[int, tuple[float, float]]) -> None:
    """Work out each machine's whole hours from the first time up to the second. None of them is packed."""
    names = rollups.c.keys()
    found = dialect.for_each(db, {key: start for key, (start, _) in spans.items()}, _hours)
    closed = [dict(zip(names, row[:-1], strict=True)) for row in found if row.at < spans[row.machine_id][1]]
    dialect.upsert(db, rollups, closed)


def roll_up_again(db: sql.Connection, machine_id: int, hours: Collection[float]) -> None:
    """Hours that had closed before some of their reports came."""
    for hour in hours:
        source = levels_between(db, machine_id, hour, hour + HOUR_S)
        dialect.upsert(db, rollups, [row._asdict() for row in db.execute(_summarised(source))])


def _hours(machine_id: Any, start: Any) -> Selection:
    own = _summarised().where(readings.c.machine_id == machine_id, readings.c.measured_at >= start)
    return own.add_columns(readings.c.machine_id).group_by(readings.c.machine_id)
