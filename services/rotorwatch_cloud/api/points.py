"""Points with their limits, baselines and latest readings, and their trends."""

from typing import Any

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import BaseModel, Field

from rotorwatch.plant.schema import BearingType, Limits, Role
from rotorwatch.signals.units import Detector, Unit, detector
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Fault
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, equal
from rotorwatch_cloud.api.machines import LiveState
from rotorwatch_cloud.api.readings import PLAIN, Reading, as_readings
from rotorwatch_cloud.detection.silence import allowed_silence_s
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.history.search import newest, packed_before
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store.fields import Grade
from rotorwatch_cloud.store.schema import edges, machines, points, readings

router = APIRouter(dependencies=[VIEWER], tags=["plant"])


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
