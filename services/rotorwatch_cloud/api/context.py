"""What goes beside a point's trend: its speed and gap, and its machine's process values."""

from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import BaseModel, Field

from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Period, Time
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.history.search import entries, open_block
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.store.dialect import among, snapshot
from rotorwatch_cloud.store.schema import blocks, points, readings, reports

router = APIRouter(dependencies=[VIEWER], tags=["plant"])

MOST_READINGS, SAMPLES = 500, 72
MOST_BLOCKS = 12
"""Past these, a period is sampled, so that a year costs little more than a day."""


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
    since, until = period.bounds(cloud.clock())

    def last_of_each(times: Any, parts: int) -> list[float]:
        ordered = np.sort(times)
        part = (ordered - since) * parts // (until - since)
        return list(ordered[np.diff(part, append=np.inf) > 0].tolist())

    with snapshot(cloud.engines) as db:
        machine_id = found(
            list(db.scalars(sql.select(points.c.machine_id).where(points.c.id == id))), "point"
        )
        time, wanted = readings.c.measured_at, Wanted(machine_id, id, since=since, until=until)
        own = readings.c.point_id == id, time >= since, time < until
        plain = db.scalars(sql.select(time).where(*own)).all()
        listed = list(entries(db, wanted))
        records, opened = [], []
        if len(listed) > MOST_BLOCKS:
            ends = set(last_of_each([entry.last_at for entry in listed], SAMPLES))
            chosen = [entry.id for entry in listed if entry.last_at in ends]
            hours = db.scalars(sql.select(blocks.c.hourly).where(among(db, blocks.c.id, chosen)))
            records = [
                (at, *by_point[str(id)], process)
                for at, process, by_point in chain.from_iterable(hours)
                if str(id) in by_point and since <= at < until
            ]
        else:
            opened = [(block := open_block(db, entry), block.find(wanted)) for entry in listed]
        times = np.concatenate([plain, [at for at, *_ in records], *(b.times[rows] for b, rows in opened)])
        kept = set(last_of_each(times, SAMPLES) if len(times) > MOST_READINGS else times.tolist())
        query = sql.select(*readings.c["measured_at", "rpm", "detail"], reports.c.process).outerjoin(
            reports, reports.c.id == readings.c.report_id
        )
        whole = [row._asdict() for row in db.execute(query.where(*own, time.in_(kept.intersection(plain))))]
    for block, rows in opened:
        whole += block.readings(rows[np.isin(block.times[rows], [*kept])], ("rpm", "detail", "process"))
    records += [(r["measured_at"], r["rpm"], r["detail"].get("gap_v"), r["process"]) for r in whole]
    return Context(
        items=[
            Sample(at=at, rpm=rpm, gap_v=gap_v, process=process or {})
            for at, rpm, gap_v, process in sorted(records, key=itemgetter(0))
            if at in kept
        ]
    )
