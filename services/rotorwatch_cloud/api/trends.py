"""A point's levels over time, in buckets of readings or of hourly roll-ups."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import sqlalchemy as sql
from fastapi import APIRouter, Query
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from rotorwatch.signals.units import Unit
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Period
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.history.search import packed_columns
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.store.dialect import snapshot
from rotorwatch_cloud.store.fields import Grade, Instant
from rotorwatch_cloud.store.hours import HOUR_S, hour_of
from rotorwatch_cloud.store.scales import convert
from rotorwatch_cloud.store.schema import health, machines, points, readings, rollups

router = APIRouter(dependencies=[VIEWER], tags=["plant"])

RAW_TREND_S = 48 * HOUR_S
"""Longer trends come from hourly roll-ups."""
_LEVELS = "low", "high", "mean", "one_x", "two_x"
_OF_A_READING = "measured_at", "count", "grade", "level", "rpm", "one_x", "two_x", "unit"
_TOTALS = {
    **dict.fromkeys(("readings", "waveforms"), np.add),
    **dict.fromkeys(("grade", "high", "one_x", "two_x"), np.fmax),
    "low": np.fmin,
}

Parts = dict[str, NDArray[np.float64]]
"""Roll-ups, or readings as roll-ups of one, by the fields of a `Bucket`. NaN is null."""


class Bucket(TypedDict):
    """`low`, `high` and `mean` are of the readings' `level`; `grade`, `one_x` and `two_x` are the highest."""

    at: Instant
    readings: int
    waveforms: int
    grade: Grade
    low: float | None
    high: Annotated[float | None, Field(examples=[32.2])]
    mean: float | None
    rpm: float | None
    one_x: float | None
    two_x: float | None


_FIELDS = tuple(Bucket.__annotations__)


class PointTrend(BaseModel):
    point_id: int
    unit: Unit
    bucket_s: float
    items: list[Bucket] = Field(description="Oldest first. A bucket with no readings is left out.")


@router.get("/points/{id}/trend")
def get_trend(
    cloud: TheCloud, id: Id, period: Period, buckets: Annotated[int, Query(ge=1, le=2000)] = 720
) -> PointTrend:
    """The last day, by default. Each bucket keeps its lowest and highest level, so no peak is hidden."""
    since, until = period.bounds(cloud.clock())
    about = (
        sql.select(*points.c["id", "machine_id", "unit"], machines.c.pruned_before, health.c.rolled_until)
        .select_from(points.join(machines).outerjoin(health, health.c.machine_id == machines.c.id))
        .where(points.c.id == id)
    )
    with snapshot(cloud.engines) as db:
        point = found(list(db.execute(about)), "point")
        if until - since <= RAW_TREND_S and since >= point.pruned_before:
            width_s = float(math.ceil((until - since) / buckets))
            parts = [_readings(db, point, since, until)]
        else:
            width_s = HOUR_S * max(math.ceil(round((until - since) / buckets / HOUR_S, 3)), 1)
            since, rolled_until = hour_of(since), point.rolled_until or 0.0
            parts = [
                _hours(db, point, since, min(until, rolled_until)),
                _readings(db, point, max(since, rolled_until), until),
            ]
    merged = {name: np.concatenate([part[name] for part in parts]) for name in _FIELDS}
    return PointTrend(point_id=id, unit=point.unit, bucket_s=width_s, items=_buckets(merged, width_s))


def _columns(db: sql.Connection, table: sql.Table, names: Sequence[str], *where: Any) -> dict[str, list[Any]]:
    rows = db.execute(sql.select(*table.c[*names]).where(*where)).all()
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}


def _hours(db: sql.Connection, point: Any, since: float, until: float) -> Parts:
    own = rollups.c.point_id == point.id, rollups.c.at >= since, rollups.c.at < until
    return _on_one_scale(_columns(db, rollups, [*_FIELDS, "unit"], *own), point.unit)


def _readings(db: sql.Connection, point: Any, since: float, until: float) -> Parts:
    time = readings.c.measured_at
    own = _columns(db, readings, _OF_A_READING, readings.c.point_id == point.id, time >= since, time < until)
    for block in packed_columns(
        db, Wanted(point.machine_id, point.id, since=since, until=until), _OF_A_READING
    ):
        own = {name: own[name] + block[name] for name in own}
    own |= {"at": own.pop("measured_at"), "waveforms": own.pop("count"), "readings": [1] * len(own["unit"])}
    return _on_one_scale(own | dict.fromkeys(("low", "high", "mean"), own["level"]), point.unit)


def _on_one_scale(columns: dict[str, list[Any]], unit: str) -> Parts:
    factors = {each: convert(1.0, each, unit) for each in set(columns["unit"])}
    factor = np.array([factors[each] for each in columns["unit"]], float)
    return {name: np.array(columns[name], float) * (factor if name in _LEVELS else 1) for name in _FIELDS}


def _buckets(parts: Parts, width_s: float) -> list[Any]:
    order = np.argsort(parts["at"], kind="stable")
    parts = {name: values[order] for name, values in parts.items()}
    at, starts = np.unique(parts["at"] // width_s * width_s, return_index=True)
    columns = {"at": at} | {name: total.reduceat(parts[name], starts) for name, total in _TOTALS.items()}
    for name in ("mean", "rpm"):
        weights = np.where(np.isnan(parts[name]), 0, parts["readings"])
        total, weight = np.add.reduceat([np.nan_to_num(parts[name]) * weights, weights], starts, axis=1)
        columns[name] = total / np.where(weight, weight, np.nan)
    listed = [np.where(np.isnan(values), np.array(None), values).tolist() for values in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*listed, strict=True)]
