"""Starts and stops: their vectors, and their Bode, polar and centreline plots."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import sqlalchemy as sql
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, TypeAdapter

from rotorwatch.plots.runs import run_charts
from rotorwatch.verdicts.runs import Step
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Listing, Page, Paging, Period, Time
from rotorwatch_cloud.api.plots import Plot, ShownUnit, plots_of
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.snapshots.plots import subject_of
from rotorwatch_cloud.snapshots.tables import run_parts
from rotorwatch_cloud.store.schema import points

router = APIRouter(dependencies=[VIEWER], tags=["starts and stops"])
MAX_PARTS = 2000
_STEPS = TypeAdapter(list[Step])


class Run(BaseModel):
    id: int = Field(description="Among its machine's.")
    kind: Literal["start", "stop"]
    began_at: Time
    ended_at: Time = Field(description="Its last step so far.")
    from_rpm: float
    to_rpm: float


class Steps(BaseModel):
    items: list[Step] = Field(description="In time order, each with its points by name.")


class RunPlots(BaseModel):
    items: list[Plot]


def _run(row: Any) -> Run:
    rising = row.rise > 0
    return Run(
        id=round(row.began_at * 1000),
        kind="start" if rising else "stop",
        began_at=row.began_at,
        ended_at=row.ended_at,
        from_rpm=row.first_low if rising else row.first_high,
        to_rpm=row.last_high if rising else row.last_low,
    )


def _steps(db: sql.Connection, machine_id: int, run_id: int) -> list[Step]:
    own = (
        run_parts.c.machine_id == machine_id,
        run_parts.c.began_at.between((run_id - 0.6) / 1000, (run_id + 0.6) / 1000),
    )
    parts = list(
        db.scalars(sql.select(run_parts.c.steps).where(*own).order_by(run_parts.c.first_at).limit(MAX_PARTS))
    )
    found(parts, "start or stop")
    named = db.execute(sql.select(*points.c["id", "name"]).where(points.c.machine_id == machine_id))
    names = {str(key): name for key, name in named}
    return [
        replace(step, points={names[key]: seen for key, seen in step.points.items()})
        for part in parts
        for step in _STEPS.validate_python(part)
    ]


@router.get("/machines/{id}/runs")
def list_runs(cloud: TheCloud, id: Id, paging: Paging, period: Period) -> Page[Run]:
    """Newest first."""
    parts, least, most = run_parts.c, sql.func.min, sql.func.max
    runs = (
        sql.select(
            parts.began_at,
            most(parts.last_at).label("ended_at"),
            sql.func.sum(parts.last_rpm - parts.first_rpm).label("rise"),
            least(parts.first_rpm).label("first_low"),
            most(parts.first_rpm).label("first_high"),
            least(parts.last_rpm).label("last_low"),
            most(parts.last_rpm).label("last_high"),
        )
        .where(parts.machine_id == id)
        .group_by(parts.began_at)
        .subquery()
    )
    listing = Listing(sql.select(runs), [runs.c.began_at], _run, descending=True)
    return listing.page(cloud, paging, *period.around(runs.c.began_at, runs.c.ended_at))


@router.get("/machines/{id}/runs/{run_id}")
def get_run(cloud: TheCloud, id: Id, run_id: Id) -> Steps:
    """A step for each half per cent of speed, as far as the source delivered captures."""
    with cloud.read() as db:
        return Steps(items=_steps(db, id, run_id))


@router.get("/machines/{id}/runs/{run_id}/plots")
def get_run_plots(
    cloud: TheCloud,
    id: Id,
    run_id: Id,
    point_id: Id,
    reference_id: Annotated[Id | None, Query(description="Another run, to draw behind it.")] = None,
    unit: ShownUnit = None,
) -> RunPlots:
    with cloud.read() as db:
        machine, point, shown = subject_of(db, id, point_id, unit)
        steps, reference = _steps(db, id, run_id), _steps(db, id, reference_id) if reference_id else []
    return RunPlots(items=plots_of(run_charts(machine, point, shown, steps, reference)))
