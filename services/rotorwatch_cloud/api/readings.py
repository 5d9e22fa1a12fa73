"""Readings (changes and summaries, not every waveform), and the events that detection made of them."""

from typing import Annotated, Any, Literal, get_args

import sqlalchemy as sql
from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from rotorwatch.protocol.messages import PointReport
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Fault, Reason, State
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Listing, Page, Paging, Period, Time, equal
from rotorwatch_cloud.api.spreadsheet import CsvResponse, as_csv
from rotorwatch_cloud.store.fields import Grade
from rotorwatch_cloud.store.schema import events, machines, points, readings

router = APIRouter(dependencies=[VIEWER], tags=["readings"])
EventCondition = FaultType | Literal["bad_signal", "silent"]


class Reading(PointReport):
    id: int
    report_id: str
    machine_id: int
    machine: str = Field(examples=["K-101"])
    point_id: int
    kind: Literal["change", "summary"]
    measured_at: Time
    received_at: Time
    grade: Grade
    fault: FaultType | None = Field(description="The first of `faults`.")
    level: float | None = Field(
        description="What limits apply to: `overall`, or an axial point's `position`."
    )


class Event(BaseModel):
    id: str = Field(examples=["12-oil_whirl-1773480413000000"])
    machine_id: int
    point_id: int
    point: str
    condition: EventCondition
    started_at: Time
    last_seen_at: Time
    ended_at: Time | None
    peak_grade: Grade
    finding: Fault | None = None
    reason: Reason | None = None
    rpm: float | None = None


def _name(table: sql.Table, key: Any, label: str) -> Any:
    """Looked up for the page alone, which leaves the planner one table and its index."""
    return sql.select(table.c.name).where(table.c.id == key).scalar_subquery().label(label)


READINGS = Listing(
    sql.select(
        *(column for column in readings.c if column.name not in ("one_x", "two_x")),
        _name(machines, readings.c.machine_id, "machine"),
        _name(points, readings.c.point_id, "point"),
    ),
    [readings.c.measured_at, readings.c.id],
    lambda row: Reading.model_validate({**row.detail, **row._mapping}),
    descending=True,
)
_EVENTS = Listing(
    sql.select(events, _name(points, events.c.point_id, "point")),
    [
        events.c.started_at,
        events.c.point_id,
        # Two faults may start on one point at one instant.
        sql.case(
            {name: rank for rank, name in enumerate(get_args(FaultType))}, value=events.c.condition, else_=-1
        ),
    ],
    lambda row: Event.model_validate({**row.body, **row._mapping}),
    descending=True,
)


def _reading_filters(
    period: Period,
    machine_id: Id | None = None,
    point_id: Id | None = None,
    kind: Literal["change", "summary"] | None = None,
    state: State | None = None,
    fault: FaultType | None = None,
) -> list[Any]:
    columns = readings.c["machine_id", "point_id", "kind", "state", "fault"]
    return equal(*zip(columns, (machine_id, point_id, kind, state, fault), strict=True)) + period.around(
        readings.c.measured_at
    )


ReadingFilters = Annotated[list[Any], Depends(_reading_filters)]


@router.get("/readings")
def list_readings(cloud: TheCloud, paging: Paging, where: ReadingFilters) -> Page[Reading]:
    """Newest first, by measurement time."""
    return READINGS.page(cloud, paging, *where)


@router.get("/readings.csv", response_class=CsvResponse, status_code=200)
def export_readings(cloud: TheCloud, where: ReadingFilters) -> CsvResponse:
    columns = [
        "id", "machine", "point", "measured_at", "received_at", "kind", "count", "state", "reason", "basis",
        "fault", "grade", "rpm", "overall.value", "overall.unit", "overall.detector", "overall_mean",
        "one_x.amplitude", "one_x.phase_deg", "two_x.amplitude", "two_x.phase_deg", "position", "gap_v",
        "model", "profile",
    ]  # fmt: skip
    return as_csv("readings", READINGS.every(cloud, *where), columns)


@router.get("/events")
def list_events(
    cloud: TheCloud,
    paging: Paging,
    period: Period,
    machine_id: Id | None = None,
    point_id: Id | None = None,
    condition: EventCondition | None = None,
    active: bool | None = None,
) -> Page[Event]:
    """The span of each condition on each point, newest first. A late report may revise them."""
    where = equal(
        (events.c.machine_id, machine_id),
        (events.c.point_id, point_id),
        (events.c.condition, condition),
        (events.c.ended_at.is_(None), active),
    )
    end = sql.func.coalesce(events.c.ended_at, cloud.clock())
    return _EVENTS.page(cloud, paging, *where, *period.around(events.c.started_at, end))
