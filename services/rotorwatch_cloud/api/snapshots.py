"""Snapshots: the waveforms that edges share, their plots, and asking for one."""

from typing import Annotated, Any, Literal

import sqlalchemy as sql
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from rotorwatch.errors import InputError
from rotorwatch.formats.packed import unpack
from rotorwatch.protocol.snapshots import SnapshotKind
from rotorwatch.verdicts.reading import Evidence
from rotorwatch_cloud.api.access import OPERATOR, VIEWER, TheCloud
from rotorwatch_cloud.api.alerts import get_alert
from rotorwatch_cloud.api.listing import Id, Listing, Page, Paging, Time, Window, columns_as, equal
from rotorwatch_cloud.api.plots import Plot, ShownUnit, plots_of
from rotorwatch_cloud.api.readings import list_readings
from rotorwatch_cloud.history.block import Wanted
from rotorwatch_cloud.refusals import Refused, found
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.snapshots.plots import snapshot_charts, subject_of
from rotorwatch_cloud.snapshots.tables import capture_requests, snapshots
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import edges, machines

router = APIRouter(dependencies=[VIEWER], tags=["snapshots"])


class Snapshot(BaseModel):
    id: int
    machine_id: int
    kind: SnapshotKind = Field(
        description="Around a change to a fault; a healthy one; or one that was asked for."
    )
    at: Time = Field(description="Of that change, or of its one capture.")
    first_at: Time
    last_at: Time
    received_at: Time
    captures: int
    bytes: int


class SnapshotPlots(BaseModel):
    capture: int
    times: list[Time] = Field(description="Of all the snapshot's captures.")
    shaft_hz: float | None = Field(description="Of the point's own shaft.")
    items: list[Plot] = Field(description="Empty if the capture has no waveform of the point.")


class Recording(BaseModel):
    """What a machine's edge does with waveforms."""

    edge: str
    shares: bool
    folder: str | None = Field(description="On the edge, with a folder for each machine. Null if not known.")
    requested_at: Time | None = Field(description="Of a request for a capture that is not yet answered.")


_SNAPSHOTS = Listing(
    sql.select(*snapshots.c[*Snapshot.model_fields]),
    [snapshots.c.at, snapshots.c.id],
    columns_as(Snapshot),
    descending=True,
)


def _reference(machine_id: int | None, before: float) -> Any:
    """The id of the last healthy snapshot before a time or, failing that, of the first after it."""
    own = sql.select(snapshots.c.id).where(
        snapshots.c.machine_id == machine_id, snapshots.c.kind == "reference"
    )
    nearest = own.order_by(snapshots.c.at > before, sql.func.abs(snapshots.c.at - before))
    return nearest.limit(1).correlate(None).scalar_subquery()


@router.get("/snapshots")
def list_snapshots(
    cloud: TheCloud,
    paging: Paging,
    alert_id: Annotated[Id | None, Query(description="Those of its time, and a healthy reference.")] = None,
    machine_id: Id | None = None,
    kind: SnapshotKind | None = None,
) -> Page[Snapshot]:
    """Newest first."""
    where = equal((snapshots.c.machine_id, machine_id), (snapshots.c.kind, kind))
    if alert_id is not None:
        alert = get_alert(cloud, alert_id)
        onset_at, last_seen_at = alert.onset_at.timestamp(), alert.last_seen_at.timestamp()
        until = max(cloud.clock(), last_seen_at) if alert.active else last_seen_at
        during = (snapshots.c.last_at >= onset_at) & (snapshots.c.at <= until + 1)
        healthy = snapshots.c.id == _reference(alert.machine_id, onset_at)
        where += [snapshots.c.machine_id == alert.machine_id, during | healthy]
    return _SNAPSHOTS.page(cloud, paging, *where)


@router.get("/snapshots/{id}")
def get_snapshot(cloud: TheCloud, id: Id) -> Snapshot:
    return found(_SNAPSHOTS.all(cloud, snapshots.c.id == id), "snapshot")


_FILE = "application/octet-stream"


@router.get("/snapshots/{id}/file", response_class=Response, responses={200: {"content": {_FILE: {}}}})
def get_snapshot_file(cloud: TheCloud, id: Id) -> Response:
    """The `.rwc` file, which `rotorwatch diagnose` opens."""
    with cloud.read() as db:
        content = found(
            list(db.scalars(sql.select(snapshots.c.content).where(snapshots.c.id == id))), "snapshot"
        )
    return Response(
        content,
        headers={"Content-Disposition": f'attachment; filename="snapshot-{id}.rwc"'},
        media_type=_FILE,
    )


@router.get("/snapshots/{id}/plots")
def get_snapshot_plots(
    cloud: TheCloud,
    id: Id,
    point_id: Id,
    capture: Annotated[
        Id | None, Query(description="From 0. Default: the one that brought the change.")
    ] = None,
    axis: Literal["order", "hz"] = "order",
    unit: ShownUnit = None,
) -> SnapshotPlots:
    """Those of spectrum, waveform, orbit, full spectrum, envelope and waterfall that the point allows."""
    with cloud.read() as db:
        row = found(list(db.execute(sql.select(snapshots).where(snapshots.c.id == id))), "snapshot")
        subject = subject_of(db, row.machine_id, point_id, unit)
        other = snapshots.c.id == _reference(row.machine_id, row.at), snapshots.c.id != id
        healthy = db.scalar(sql.select(snapshots.c.content).where(*other)) or b""
    captures = list(unpack(row.content))
    times = [each.measured_at.timestamp() for each in captures if each.measured_at]
    if capture is None:
        capture = _at_the_change(times, row.at)
    elif capture >= len(captures):
        raise InputError(f"the snapshot has captures 0 to {len(captures) - 1}")
    evidence = _evidence(cloud, point_id, times[capture])
    charts, shaft_hz = snapshot_charts(
        subject, captures, capture, row.baselines, evidence, next(unpack(healthy), None), in_hz=axis == "hz"
    )
    return SnapshotPlots.model_validate(
        {"capture": capture, "times": times, "shaft_hz": shaft_hz, "items": plots_of(charts)}
    )


def _at_the_change(times: list[float], at: float) -> int:
    """A recording's name gives its time to the second, and a capture before the change would look healthy."""
    return max((index for index, time in enumerate(times) if time < at + 1), default=0)


def _evidence(cloud: Cloud, point_id: int, at: float) -> list[Evidence]:
    """Of the verdict that stood at a time."""
    stood = list_readings(cloud, Window(limit=1), Wanted(point_id=point_id, until=at + 0.001))
    return [line for reading in stood.items for fault in reading.faults for line in fault.evidence]


@router.get("/machines/{id}/recording")
def get_recording(cloud: TheCloud, id: Id) -> Recording:
    query = (
        sql.select(*edges.c["name", "status"], capture_requests.c.at)
        .select_from(
            machines.join(edges).outerjoin(capture_requests, capture_requests.c.machine_id == machines.c.id)
        )
        .where(machines.c.id == id)
    )
    with cloud.read() as db:
        row = found(list(db.execute(query)), "machine")
    status = row.status or {}
    return Recording(
        edge=row.name,
        shares=bool(status.get("upload_key")),
        folder=status.get("recordings"),
        requested_at=row.at,
    )


@router.post("/machines/{id}/capture", dependencies=[OPERATOR])
def request_capture(cloud: TheCloud, id: Id) -> Recording:
    """Have the edge share the machine's next capture. Asking again while it is awaited changes nothing."""
    if not (recording := get_recording(cloud, id)).shares:
        raise Refused(f"edge {recording.edge} does not share waveforms: its config has no snapshots.url")
    with cloud.write() as tx:
        dialect.upsert(tx.db, capture_requests, [{"machine_id": id, "at": round(tx.now, 3)}], update=False)
    return get_recording(cloud, id)
