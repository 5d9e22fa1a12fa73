"""Taking in a snapshot: only from the machine's own edge, and only so much an hour."""

import hmac
from typing import Any

import sqlalchemy as sql
from pydantic import ValidationError

from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.formats.packed import unpack
from rotorwatch.protocol.snapshots import MAX_SNAPSHOT_CAPTURES, SnapshotHeader, upload_key
from rotorwatch_cloud.refusals import Refused
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.snapshots.retention import keep_within_quota
from rotorwatch_cloud.snapshots.tables import capture_requests, snapshots, upload_rates
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.hours import YEAR_S
from rotorwatch_cloud.store.schema import bindings, edges, machines

HOURLY_BYTES = 500_000_000
LEAST_CHARGE_BYTES = 250_000
"""So that the number of uploads is bounded too."""


class NotItsMachine(Exception):
    pass


def uploader(db: sql.Connection, name: str, secret: str) -> Any:
    """The edge of that name, if its latest status vouches for the secret."""
    edge = db.execute(sql.select(*edges.c["id", "status", "manifest"]).where(edges.c.name == name)).first()
    key = (edge.status or {}).get("upload_key") if edge else None
    return edge if key and hmac.compare_digest(key.encode(), upload_key(secret).encode()) else None


def charge(tx: Transaction, edge_id: int, size: int) -> bool:
    """Count an upload against its edge's hour, and say whether it fits."""
    dialect.lock(tx.db, f"uploads {edge_id}")
    hour = tx.now - tx.now % 3600
    this_hour = upload_rates.c.edge_id == edge_id, upload_rates.c.hour == hour
    total = (tx.db.scalar(sql.select(upload_rates.c.bytes).where(*this_hour)) or 0) + max(
        size, LEAST_CHARGE_BYTES
    )
    dialect.upsert(tx.db, upload_rates, [{"edge_id": edge_id, "hour": hour, "bytes": total}])
    return total <= HOURLY_BYTES


def store_snapshot(cloud: Cloud, edge: Any, body: bytes) -> None:
    text, _, content = body.partition(b"\n")
    try:
        header = SnapshotHeader.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"the snapshot's header: {first_problem(error)}") from error
    times = _times(header, content, cloud.clock())
    with cloud.write() as tx:
        machine_id = _machine(tx.db, edge, header.machine)
        same = (
            snapshots.c.machine_id == machine_id,
            snapshots.c.kind == header.kind,
            snapshots.c.key == header.key,
        )
        # A restarted edge offers a later reference under the same baseline. The first is the safer one.
        if header.kind == "alert" or not tx.db.scalar(sql.select(snapshots.c.id).where(*same)):
            row = {
                **header.model_dump(include={"kind", "key", "baselines"}),
                "machine_id": machine_id,
                "at": times[0] if header.kind == "request" else header.at.timestamp(),
                "first_at": min(times),
                "last_at": max(times),
                "received_at": tx.now,
                "captures": len(times),
                "bytes": len(content),
                "content": content,
            }
            dialect.upsert(tx.db, snapshots, [row], key=("machine_id", "kind", "key"))
            keep_within_quota(tx, machine_id)
        if header.kind == "request":
            answered = capture_requests.c.at <= header.at.timestamp() + 0.001
            tx.db.execute(
                capture_requests.delete().where(capture_requests.c.machine_id == machine_id, answered)
            )
        tx.updates.add(("machine", machine_id))


def _times(header: SnapshotHeader, content: bytes, now: float) -> list[float]:
    times: list[float] = []
    for capture in unpack(content):
        if capture.machine != header.machine or not (capture.measured_at and capture.measured_at.tzinfo):
            raise InputError(f"each capture must be of {header.machine}, and have a time with its zone")
        if len(times) == MAX_SNAPSHOT_CAPTURES:
            raise InputError(f"a snapshot holds at most {MAX_SNAPSHOT_CAPTURES} captures")
        times.append(capture.measured_at.timestamp())
    if not times or not all(0 < time < now + YEAR_S for time in (*times, header.at.timestamp())):
        raise InputError("a snapshot needs a capture, and times that can be true")
    return times


def _machine(db: sql.Connection, edge: Any, name: str) -> int:
    declared = bindings.c.edge_id == edge.id, bindings.c.version == edge.manifest, bindings.c.name == name
    query = sql.select(*machines.c["id", "edge_id"]).join(bindings, bindings.c.machine_id == machines.c.id)
    machine = db.execute(query.where(*declared)).first()
    if machine is None:
        raise Refused(f"no manifest of this edge has brought a machine named {name} yet")
    if machine.edge_id != edge.id:
        raise NotItsMachine(f"{name} belongs to another edge")
    return int(machine.id)
