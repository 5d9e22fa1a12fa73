"""Edges: their link, backlog, model and problems, and the dead letters that came from them."""

from typing import Any

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import BaseModel, Field

from rotorwatch_cloud.api.access import ADMIN, VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Time, columns_as, equal
from rotorwatch_cloud.detection.edges import Link, link, problems
from rotorwatch_cloud.ingest.storing import replay
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store.schema import dead_letters, edges, health, machines

router = APIRouter(tags=["edges"])


class Edge(BaseModel):
    id: int
    name: str = Field(examples=["compressor-house"])
    retired: bool
    link: Link
    online: bool = Field(description="Whether `link` is `online`.")
    link_changed_at: Time
    heard_at: Time
    version: str | None = None
    model: str | None = None
    manifest: str | None
    backlog: int = Field(default=0, description="Reports that wait on the edge for a receipt.")
    oldest_unreceipted_s: float | None = None
    shed: int = Field(default=0, description="Reports that a full outbox dropped.")
    learning: dict[str, float] = Field(default={}, description="Commissioning progress, 0-1, by machine.")
    problems: list[str]
    machines: int
    dead_letters: int


class SensorProblem(BaseModel):
    machine_id: int
    machine: str
    point_id: int
    point: str
    condition: str = Field(examples=["bad_signal"])
    reason: str | None = Field(examples=["gap_out_of_range"])
    onset_at: Time


class EdgeInFull(Edge):
    sensor_problems: list[SensorProblem]


class DeadLetter(BaseModel):
    id: int
    edge_id: int
    message_id: str | None
    received_at: Time
    reason: str = Field(examples=["K-101 belongs to another edge"])
    waits_for: str | None = Field(description="It is stored by itself once this manifest arrives.")


class Replayed(BaseModel):
    stored: int
    failed: int


def edge_listing(cloud: Cloud) -> Listing[Edge]:
    now = cloud.clock()

    def view(row: Any) -> Edge:
        state = link(row, now, cloud.settings)
        derived = {"link": state, "online": state == "online", "problems": problems(row, now)}
        return Edge.model_validate({**(row.status or {}), **row._mapping, **derived})

    counts = (
        sql.select(sql.func.count())
        .where(table.c.edge_id == edges.c.id, *only)
        .scalar_subquery()
        .label(table.name)
        for table, only in ((machines, [~machines.c.retired]), (dead_letters, []))
    )
    return Listing(sql.select(edges, *counts), [edges.c.id], view)


@router.get("/edges", dependencies=[VIEWER])
def list_edges(
    cloud: TheCloud, paging: Paging, name: Line | None = None, retired: bool = False
) -> Page[Edge]:
    return edge_listing(cloud).page(cloud, paging, *equal((edges.c.name, name), (edges.c.retired, retired)))


@router.get("/edges/{id}", dependencies=[VIEWER])
def get_edge(cloud: TheCloud, id: Id) -> EdgeInFull:
    edge = found(edge_listing(cloud).all(cloud, edges.c.id == id), "edge")
    query = sql.select(machines.c.id, machines.c.name, health.c.body).join(
        health, health.c.machine_id == machines.c.id
    )
    with cloud.read() as db:
        sensor_problems = [
            SensorProblem(machine_id=key, machine=name, **problem)
            for key, name, body in db.execute(query.where(machines.c.edge_id == id, ~machines.c.retired))
            for problem in body["sensors"]
        ]
    return EdgeInFull(**dict(edge), sensor_problems=sensor_problems)


@router.get("/dead-letters", dependencies=[ADMIN])
def list_dead_letters(cloud: TheCloud, paging: Paging, edge_id: Id | None = None) -> Page[DeadLetter]:
    query = sql.select(*dead_letters.c[*DeadLetter.model_fields])
    listing = Listing(query, [dead_letters.c.id], columns_as(DeadLetter), descending=True)
    return listing.page(cloud, paging, *equal((dead_letters.c.edge_id, edge_id)))


@router.post("/dead-letters/replay", dependencies=[ADMIN])
def replay_dead_letters(cloud: TheCloud, edge_id: Id | None = None) -> Replayed:
    """Try them again, after an upgrade or after moving a machine."""
    stored, failed = replay(cloud, *equal((dead_letters.c.edge_id, edge_id)))
    return Replayed(stored=stored, failed=failed)
