"""What goes beside a point's trend: its speed and gap, and its machine's process values."""

from itertools import pairwise

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import BaseModel, Field

from rotorwatch.errors import InputError
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Page, Period, Time, Window
from rotorwatch_cloud.api.points import get_point
from rotorwatch_cloud.api.readings import Reading, list_readings
from rotorwatch_cloud.api.trends import DAY_S
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.history.search import reports_between

router = APIRouter(dependencies=[VIEWER], tags=["plant"])

MOST_READINGS, SAMPLES = 500, 72
"""Past the first, a period is sampled, so that a year costs no more than a day."""


class Sample(BaseModel):
    at: Time
    rpm: float | None
    gap_v: float | None
    process: dict[str, float]


class Context(BaseModel):
    items: list[Sample] = Field(description="Oldest first: every reading or, of many, an even sample.")


@router.get("/points/{id}/context")
def get_context(cloud: TheCloud, id: Id, period: Period) -> Context:
    """The last day, by default. It reaches back as far as readings are kept."""
    machine_id = get_point(cloud, id).machine_id
    until = period.until.timestamp() if period.until else cloud.clock()
    since = period.since.timestamp() if period.since else until - DAY_S
    if since >= until:
        raise InputError("since is not before until")

    def newest(limit: int, start: float, end: float) -> Page[Reading]:
        return list_readings(cloud, Window(limit=limit), Wanted(point_id=id, since=start, until=end))

    pages = [newest(MOST_READINGS, since, until)]
    if pages[0].next:
        bounds = (since + (until - since) * step / SAMPLES for step in range(SAMPLES + 1))
        pages = [newest(1, start, end) for start, end in pairwise(bounds)]
    with cloud.read() as db:
        return Context(
            items=[
                each for page in pages if page.items for each in _samples(db, machine_id, page.items[::-1])
            ]
        )


def _samples(db: sql.Connection, machine_id: int, readings: list[Reading]) -> list[Sample]:
    first, last = (readings[end].measured_at.timestamp() for end in (0, -1))
    process = {
        each["id"]: each["process"] for each in reports_between(db, machine_id, first - 0.001, last + 0.001)
    }
    return [
        Sample(at=each.measured_at, rpm=each.rpm, gap_v=each.gap_v, process=process.get(each.report_id) or {})
        for each in readings
    ]
