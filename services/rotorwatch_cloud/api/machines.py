"""Sites, machines and the fleet overview."""

from typing import Annotated, Any, Literal

import sqlalchemy as sql
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from rotorwatch.plant.schema import Casing, Pair, Shaft
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import State
from rotorwatch_cloud.alerts.alert import OPEN_STATES, AlertState
from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Line, Listing, Page, Paging, Time, Window, columns_as, equal
from rotorwatch_cloud.diagnosis.conclusion import Conclusion
from rotorwatch_cloud.health.trend import Trend
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.store.fields import Grade
from rotorwatch_cloud.store.schema import alerts, edges, health, machines, reports, sites

router = APIRouter(dependencies=[VIEWER], tags=["plant"])
LiveState = State | Literal["stale"]


class Site(BaseModel):
    id: int
    name: str = Field(examples=["Ammonia 2"])


class Machine(BaseModel):
    id: int
    name: str = Field(examples=["K-101"])
    description: str = Field(examples=["Syngas compressor"])
    site_id: int
    site: str
    edge_id: int
    edge: str
    retired: bool = Field(description="Its edge no longer declares it.")
    state: LiveState
    last_state: LiveState = Field(description="What `state` was when data last came.")
    stale_at: Time | None = Field(description="When it turns `stale`, unless more data comes.")
    grade: Grade = 0
    index: float | None = Field(
        default=None, description="100 is best. Null while it is not watched.", examples=[60]
    )
    rpm: float | None = Field(default=None, description="At its first point.")
    measured_at: Time | None = None
    diagnosis: Conclusion | None
    trend: Trend | None = Field(default=None, description="Null is no trend.")
    advice: str | None = Field(default=None, examples=["Plan a repair. Check the oil's supply temperature."])
    open_alerts: int


class MachineInFull(Machine):
    shafts: list[Shaft]
    casings: list[Casing]
    pairs: list[Pair]
    process: dict[str, float] = Field(description="The latest process values.")


class FaultTypeInfo(BaseModel):
    type: FaultType
    label: str = Field(examples=["Oil whirl"])
    advice: str


class Overview(BaseModel):
    machines: int
    machines_by_state: dict[LiveState, int] = Field(examples=[{"healthy": 41, "fault": 1}])
    machines_by_grade: dict[int, int]
    alerts_by_state: dict[AlertState, int] = Field(description="Without `normal` and `closed`.")
    worst: list[Machine] = Field(description="The first ten of `machines`.")


def _live_state(now: float) -> Any:
    return sql.case((edges.c.online & (health.c.fresh_until >= now), health.c.state), else_="stale")


_JOINED = machines.join(sites).join(edges).outerjoin(health, health.c.machine_id == machines.c.id)
_UNWATCHED = ("stale", "bad_signal")
_GRADE = sql.func.coalesce(health.c.grade, 0)


def machine_listing(now: float) -> Listing[Machine]:
    state = _live_state(now)
    open_alerts = sql.select(sql.func.count()).where(
        alerts.c.machine_id == machines.c.id, alerts.c.state.in_(OPEN_STATES)
    )
    query = sql.select(
        *machines.c["id", "name", "site_id", "edge_id", "retired", "definition"],
        sites.c.name.label("site"),
        edges.c.name.label("edge"),
        state.label("state"),
        *health.c["body", "fresh_until"],
        open_alerts.scalar_subquery().label("open_alerts"),
    ).select_from(_JOINED)
    unwatched = sql.case((state.in_(_UNWATCHED), 0), else_=1)
    return Listing(
        query, [-_GRADE, unwatched, sql.func.coalesce(health.c.score, 100.0), machines.c.id], _machine
    )


def _machine(row: Any) -> Machine:
    body = row.body or {}
    return Machine.model_validate(
        {
            **body,
            **row._mapping,
            "description": row.definition["description"],
            "last_state": body.get("state", "stale"),
            "stale_at": row.fresh_until if body.get("measured_at") else None,
            "diagnosis": body.get("conclusion"),
            "index": None if row.state in _UNWATCHED and not body.get("grade") else body.get("index"),
        }
    )


@router.get("/fault-types")
def list_fault_types() -> Page[FaultTypeInfo]:
    """The catalogue, the most urgent first."""
    items = [FaultTypeInfo(type=name, label=kind.label, advice=kind.action) for name, kind in FAULTS.items()]
    return Page(items=items, next=None)


@router.get("/sites")
def list_sites(cloud: TheCloud, paging: Paging) -> Page[Site]:
    return Listing(sql.select(sites), [sites.c.id], columns_as(Site)).page(cloud, paging)


@router.get("/machines")
def list_machines(
    cloud: TheCloud,
    paging: Paging,
    site_id: Id | None = None,
    edge_id: Id | None = None,
    state: LiveState | None = None,
    min_grade: Grade = 0,
    name: Line | None = None,
    search: Annotated[Line | None, Query(description="Part of the name, in either case.")] = None,
    retired: bool = False,
    order: Annotated[
        Literal["worst", "id"], Query(description="Page by `id` to get each exactly once.")
    ] = "worst",
) -> Page[Machine]:
    """Worst first: by grade, then those that are not being watched, then by index."""
    now = cloud.clock()
    listing = machine_listing(now)
    if order == "id":
        listing.keys = [machines.c.id]
    where = equal(
        (machines.c.site_id, site_id),
        (machines.c.edge_id, edge_id),
        (_live_state(now), state),
        (machines.c.name, name),
        (machines.c.retired, retired),
    )
    if search:
        where.append(machines.c.name.icontains(search, autoescape=True))
    return listing.page(cloud, paging, min_grade <= _GRADE, *where)


@router.get("/machines/{id}")
def get_machine(cloud: TheCloud, id: Id) -> MachineInFull:
    machine = found(machine_listing(cloud.clock()).all(cloud, machines.c.id == id), "machine")
    newest = (
        sql.select(reports.c.process).where(reports.c.machine_id == id).order_by(reports.c.measured_at.desc())
    )
    with cloud.read() as db:
        definition = db.execute(sql.select(machines.c.definition).where(machines.c.id == id)).scalar_one()
        process: dict[str, float] = next(filter(None, db.scalars(newest.limit(20)).all()), {})
    return MachineInFull.model_validate({**dict(machine), **definition, "process": process})


@router.get("/overview")
def get_overview(cloud: TheCloud, site_id: Id | None = None) -> Overview:
    now = cloud.clock()
    where = [~machines.c.retired, *equal((machines.c.site_id, site_id))]
    each = (
        sql.select(_live_state(now).label("state"), _GRADE.label("grade"))
        .select_from(_JOINED)
        .where(*where)
        .subquery()
    )
    in_hand = [
        alerts.c.state.in_((*OPEN_STATES, "shelved", "out_of_service")),
        *equal((alerts.c.site_id, site_id)),
    ]
    with cloud.read() as db:
        by_state, by_grade, alerts_by_state = (
            dict(db.execute(sql.select(column, sql.func.count()).where(*only).group_by(column)).all())
            for column, only in ((each.c.state, []), (each.c.grade, []), (alerts.c.state, in_hand))
        )
    return Overview(
        machines=sum(by_state.values()),
        machines_by_state=by_state,
        machines_by_grade=by_grade,
        alerts_by_state=alerts_by_state,
        worst=machine_listing(now).page(cloud, Window(limit=10), *where).items,
    )
