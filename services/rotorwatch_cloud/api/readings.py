"""Readings (changes and summaries, not every waveform), and the events that detection made of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Annotated, Any, Literal, get_args

import sqlalchemy as sql
from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from rotorwatch.protocol.messages import PointReport
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Fault, Reason, State
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import (
    Id,
    Listing,
    Page,
    Paging,
    Period,
    Time,
    Window,
    cursor_at,
    equal,
    keys_of,
)
from rotorwatch_cloud.api.spreadsheet import CsvResponse, as_csv
from rotorwatch_cloud.history.block import Record, Wanted
from rotorwatch_cloud.history.search import newest
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.fields import Grade
from rotorwatch_cloud.store.schema import NOTABLE, events, machines, points, readings

router = APIRouter(dependencies=[VIEWER], tags=["readings"])
EventCondition = FaultType | Literal["bad_signal", "silent"]
EXPORTED_AT_ONCE = 5000
_ORDER = itemgetter("measured_at", "id")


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


PLAIN: Listing[Record] = Listing(
    sql.select(readings), [readings.c.measured_at, readings.c.id], lambda row: row._asdict(), descending=True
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
) -> Wanted:
    since, until = (time.timestamp() if time else None for time in (period.since, period.until))
    return Wanted(machine_id, point_id, kind, state, fault, since, until)


ReadingFilters = Annotated[Wanted, Depends(_reading_filters)]


def as_readings(cloud: Cloud, records: Sequence[Record]) -> list[Reading]:
    query = sql.select(points.c.id, points.c.name, machines.c.name).join(machines)
    with cloud.read() as db:
        own = dialect.among(db, points.c.id, list({record["point_id"] for record in records}))
        names = {
            key: {"point": point, "machine": machine} for key, point, machine in db.execute(query.where(own))
        }
    return [
        Reading.model_validate(each | each["detail"] | names[each["point_id"]] | _vectors(each))
        for each in records
    ]


def _vectors(record: Record) -> Record:
    """The columns of these names hold the amplitudes alone."""
    return {name: record["detail"].get(name) for name in ("one_x", "two_x")}


def _page(cloud: Cloud, paging: Window, wanted: Wanted) -> Page[Reading]:
    """Plain rows first, so that one that is packed meanwhile is met twice and never missed."""
    where = equal(
        (readings.c.machine_id, wanted.machine_id), *((readings.c[n], v) for n, v in wanted.values.items())
    )
    where += [readings.c.measured_at >= wanted.since] if wanted.since is not None else []
    where += [readings.c.measured_at < wanted.until] if wanted.until is not None else []
    where += [sql.text(f"({NOTABLE})")] if wanted.notable else []
    plain = PLAIN.page(cloud, paging, *where)
    if plain.next:
        wanted = replace(wanted, since=plain.items[-1]["measured_at"])
    if paging.cursor:
        at, key = keys_of(paging.cursor)  # `PLAIN` has checked it
        wanted = replace(wanted, before=(at, int(key)))
    with cloud.read() as db:
        both = {each["id"]: each for each in plain.items + newest(db, wanted, paging.limit + 1)}
    found, cursor = sorted(both.values(), key=_ORDER, reverse=True)[: paging.limit], None
    if plain.next or len(both) > paging.limit:
        cursor = cursor_at(_ORDER(found[-1]))
    return Page(items=as_readings(cloud, found), next=cursor)


def _every(cloud: Cloud, wanted: Wanted) -> Iterator[list[Reading]]:
    paging = Window(limit=EXPORTED_AT_ONCE)
    while True:
        page = _page(cloud, paging, wanted)
        yield page.items
        if page.next is None:
            return
        paging.cursor = page.next


@router.get("/readings")
def list_readings(cloud: TheCloud, paging: Paging, wanted: ReadingFilters) -> Page[Reading]:
    """Newest first, by measurement time."""
    return _page(cloud, paging, wanted)


@router.get("/readings.csv", response_class=CsvResponse, status_code=200)
def export_readings(cloud: TheCloud, wanted: ReadingFilters) -> CsvResponse:
    columns = [
        "id", "machine", "point", "measured_at", "received_at", "kind", "count", "state", "reason", "basis",
        "fault", "grade", "rpm", "overall.value", "overall.unit", "overall.detector", "overall_mean",
        "one_x.amplitude", "one_x.phase_deg", "two_x.amplitude", "two_x.phase_deg", "position", "gap_v",
        "model", "profile",
    ]  # fmt: skip
    return as_csv("readings", _every(cloud, wanted), columns)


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
