"""Points with their limits, baselines and latest readings, and their trends."""

import math
from typing import Annotated, Any

import sqlalchemy as sql
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from rotorwatch.errors import InputError
from rotorwatch.plant.schema import BearingType, Limits, Role
from rotorwatch.signals.units import Detector, Unit, detector
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Fault
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Period, Time, equal
from rotorwatch_cloud.api.machines import LiveState
from rotorwatch_cloud.api.readings import PLAIN, Reading, as_readings
from rotorwatch_cloud.detection.silence import allowed_silence_s
from rotorwatch_cloud.health.rollups import summarised
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.history.search import levels_between, newest, packed_before
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store.dialect import Selection, snapshot
from rotorwatch_cloud.store.fields import Grade
from rotorwatch_cloud.store.hours import HOUR_S, bucket, hour_of
from rotorwatch_cloud.store.scales import in_present_unit
from rotorwatch_cloud.store.schema import edges, health, machines, points, readings, rollups

router = APIRouter(dependencies=[VIEWER], tags=["plant"])

DAY_S = 86_400.0
RAW_TREND_S = 2 * DAY_S
"""Longer trends come from hourly roll-ups."""
_LEVELS = "low", "high", "mean", "running_mean", "one_x", "two_x"


class Point(BaseModel):
    id: int
    name: str = Field(examples=["VT-105X"])
    machine_id: int
    machine: str
    retired: bool
    role: Role
    unit: Unit
    detector: Detector
    casing: str | None
    shaft: str
    location: str | None = Field(examples=["drive end"])
    angle_deg: float | None
    bearing_type: BearingType | None
    limits: Limits | None
    levels: PointLevels = Field(description="The baseline, and where the limits come from.")
    state: LiveState
    grade: Grade
    faults: tuple[Fault, ...]
    latest: Reading | None


class Bucket(BaseModel):
    """`low`, `high` and `mean` are of the readings' `level`; `grade`, `one_x` and `two_x` are the highest."""

    at: Time
    readings: int
    waveforms: int
    grade: Grade
    low: float | None
    high: float | None = Field(examples=[32.2])
    mean: float | None
    rpm: float | None
    one_x: float | None
    two_x: float | None


class PointTrend(BaseModel):
    point_id: int
    unit: Unit
    bucket_s: float
    items: list[Bucket] = Field(description="Oldest first. A bucket with no readings is left out.")


# As a range, or the planner may walk all readings by time in search of a point that has none.
_LATEST = (
    sql.select(readings.c.id)
    .where(readings.c.point_id.between(points.c.id, points.c.id))
    .order_by(readings.c.point_id.desc(), readings.c.measured_at.desc())
)
_ROWS: Listing[Any] = Listing(
    sql.select(
        points,
        machines.c.name.label("machine"),
        machines.c.layout,
        edges.c.online,
        _LATEST.limit(1).scalar_subquery().label("latest_id"),
    ).select_from(points.join(machines).join(edges)),
    [points.c.id],
    lambda row: row,
)


def _points(cloud: Cloud, rows: list[Any]) -> list[Point]:
    plain = PLAIN.all(cloud, readings.c.id.in_([row.latest_id for row in rows]))
    records = {record["point_id"]: record for record in plain}
    with cloud.read() as db:
        before = packed_before(db, {row.machine_id for row in rows})
        for row in rows:
            at = records[row.id]["measured_at"] if row.id in records else 0.0
            if at < before.get(row.machine_id, 0.0):
                for record in newest(db, Wanted(row.machine_id, row.id, since=at), 1):
                    records[row.id] = record
    latest = dict(zip(records, as_readings(cloud, list(records.values())), strict=True))
    return [_point(cloud, row, latest.get(row.id)) for row in rows]


def _point(cloud: Cloud, row: Any, latest: Reading | None) -> Point:
    allowed_s = allowed_silence_s(row.layout, cloud.settings)
    fresh = latest and row.online and cloud.clock() - latest.measured_at.timestamp() <= allowed_s
    return Point.model_validate(
        {
            **row.definition,
            **row._mapping,
            "detector": detector(row.definition["unit"]),
            "limits": row.levels["limits"] or row.definition["limits"],
            "state": latest.state if latest and fresh else "stale",
            "grade": latest.grade if latest else 0,
            "faults": latest.faults if latest else (),
            "latest": latest,
        }
    )


@router.get("/points")
def list_points(
    cloud: TheCloud,
    paging: Paging,
    site_id: Id | None = None,
    machine_id: Id | None = None,
    name: Line | None = None,
    retired: bool = False,
) -> Page[Point]:
    where = equal(
        (machines.c.site_id, site_id),
        (points.c.machine_id, machine_id),
        (points.c.name, name),
        (points.c.retired | machines.c.retired, retired),
    )
    page = _ROWS.page(cloud, paging, *where)
    return Page(items=_points(cloud, page.items), next=page.next)


@router.get("/points/{id}")
def get_point(cloud: TheCloud, id: Id) -> Point:
    return found(_points(cloud, _ROWS.all(cloud, points.c.id == id)), "point")


@router.get("/points/{id}/trend")
def get_trend(
    cloud: TheCloud, id: Id, period: Period, buckets: Annotated[int, Query(ge=1, le=2000)] = 720
) -> PointTrend:
    """The last day, by default. Each bucket keeps its lowest and highest level, so no peak is hidden."""
    until = period.until.timestamp() if period.until else cloud.clock()
    since = period.since.timestamp() if period.since else until - DAY_S
    if since >= until:
        raise InputError("since is not before until")
    about = (
        sql.select(points.c.definition, machines.c.pruned_before, health.c.rolled_until)
        .select_from(points.join(machines).outerjoin(health, health.c.machine_id == machines.c.id))
        .where(points.c.id == id)
    )
    with snapshot(cloud.engines) as db:
        point = found(list(db.execute(about)), "point")
        if until - since <= RAW_TREND_S and since >= point.pruned_before:
            width_s = float(math.ceil((until - since) / buckets))
            query = summarised(width_s, levels_between(db, Wanted(point_id=id, since=since, until=until)))
        else:
            width_s = HOUR_S * max(math.ceil(round((until - since) / buckets / HOUR_S, 3)), 1)
            since, rolled_until = hour_of(since), point.rolled_until or 0.0
            columns = [
                in_present_unit(each).label(each.name) if each.name in _LEVELS else each for each in rollups.c
            ]
            closed = (
                sql.select(*columns)
                .join(points, points.c.id == rollups.c.point_id)
                .where(rollups.c.point_id == id, rollups.c.at >= since, rollups.c.at < until)
            )
            recent = summarised(
                HOUR_S, levels_between(db, Wanted(point_id=id, since=max(since, rolled_until), until=until))
            )
            query = _merged(
                sql.union_all(closed.where(rollups.c.at < rolled_until), recent).subquery(), width_s
            )
        result = db.execute(query.order_by("at"))
        names = list(result.keys())
        items: list[Any] = [dict(zip(names, row, strict=True)) for row in result.all()]
    return PointTrend(point_id=id, unit=point.definition["unit"], bucket_s=width_s, items=items)


def _merged(hours: sql.Subquery, width_s: float) -> Selection:
    at = bucket(hours.c.at, width_s)
    totals: dict[Any, tuple[str, ...]] = {
        sql.func.sum: ("readings", "waveforms"),
        sql.func.max: ("grade", "high", "one_x", "two_x"),
        sql.func.min: ("low",),
    }
    columns = [total(hours.c[name]).label(name) for total, names in totals.items() for name in names]
    for name in ("mean", "rpm"):
        weight = sql.func.sum(sql.case((hours.c[name].is_not(None), hours.c.readings)))
        columns.append(
            (sql.func.sum(hours.c[name] * hours.c.readings) / sql.cast(weight, sql.Double)).label(name)
        )
    return sql.select(at.label("at"), *columns).group_by(at)
