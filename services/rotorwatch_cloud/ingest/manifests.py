"""Manifests create machines and points. The first edge to declare a machine owns it."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sql

from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.protocol.messages import Manifest, Report
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch_cloud.baselines.approved import vet
from rotorwatch_cloud.baselines.decisions import recover
from rotorwatch_cloud.ingest.decoding import Arrival, plausible
from rotorwatch_cloud.ingest.plant_changes import note_changes
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import NO_NEW_REPORTS, mark
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.hours import YEAR_S
from rotorwatch_cloud.store.layout import lay_out
from rotorwatch_cloud.store.schema import (
    bindings,
    edges,
    machines,
    manifests,
    points,
    readings,
    rollups,
    sites,
)

MISSED_SUMMARIES = 3


def store_manifest(tx: Transaction, edge_id: int, manifest: Manifest, received_at: float) -> list[int]:
    """Returns the machines that it changed. A manifest older than the edge's current one only binds names."""
    dialect.lock(tx.db, "plant")
    issued_at = manifest.issued_at.timestamp()
    return _store(tx, edge_id, manifest, issued_at if plausible(issued_at, received_at) else received_at)


def follow_reports(
    tx: Transaction, arrivals: Sequence[tuple[Arrival, Report]], edge_ids: Mapping[str, int]
) -> list[int]:
    """A slow clock dates a new manifest before the old. A report made under it since shows it in force."""
    latest = {
        edge_ids[arrival.edge]: (report.manifest, min(report.measured_at.timestamp(), arrival.received_at))
        for arrival, report in sorted(arrivals, key=lambda pair: pair[1].measured_at)
    }
    doubtful = (
        sql.select(manifests.c.edge_id, manifests.c.version, edges.c.manifest_issued_at)
        .join(edges, edges.c.id == manifests.c.edge_id)
        .where(manifests.c.passed_over, dialect.among(tx.db, manifests.c.edge_id, list(latest)))
    )
    changed = []
    for edge_id, version, current_at in tx.db.execute(doubtful).all():
        if version == latest[edge_id][0] and latest[edge_id][1] > current_at:
            dialect.lock(tx.db, "plant")
            own = manifests.c.edge_id == edge_id, manifests.c.version == version
            content = tx.db.execute(sql.select(manifests.c.content).where(*own)).scalar_one()
            changed += _store(tx, edge_id, Manifest.model_validate_json(content), latest[edge_id][1])
    return changed


def _store(tx: Transaction, edge_id: int, manifest: Manifest, issued_at: float) -> list[int]:
    row = {"edge_id": edge_id, "version": manifest.version, "content": manifest.model_dump_json()}
    is_new = dialect.upsert(tx.db, manifests, [row], update=False, returning=("version",))
    edge = tx.db.execute(sql.select(edges).where(edges.c.id == edge_id)).one()
    current = edge.manifest is None or issued_at >= edge.manifest_issued_at
    own = manifests.c.edge_id == edge_id, manifests.c.version == manifest.version
    tx.db.execute(
        manifests.update().where(*own).values(passed_over=not current and edge.manifest != manifest.version)
    )
    if current:
        values = {"manifest": manifest.version, "manifest_issued_at": issued_at}
        tx.db.execute(edges.update().where(edges.c.id == edge_id).values(values))
    if is_new or (current and edge.manifest != manifest.version):
        changed = _apply(tx, edge_id, manifest, current)
        if current and edge.manifest:
            note_changes(tx.db, edge_id, edge.manifest, manifest.plant, issued_at)
        return changed
    return []


def move_machine(tx: Transaction, machine_id: int, edge_id: int) -> None:
    """Give a machine, with its history, to another edge."""
    dialect.lock(tx.db, "plant")
    tx.db.execute(machines.update().where(machines.c.id == machine_id).values(edge_id=edge_id))
    current = tx.db.scalar(sql.select(edges.c.manifest).where(edges.c.id == edge_id))
    changed = [machine_id]
    for row in tx.db.execute(sql.select(manifests).where(manifests.c.edge_id == edge_id)).all():
        changed += _apply(tx, edge_id, Manifest.model_validate_json(row.content), row.version == current)
    mark(tx, "detection", dict.fromkeys(changed, NO_NEW_REPORTS))


def rename(tx: Transaction, table: sql.Table, item_id: int, name: str) -> None:
    """Rename a site, machine or point ahead of the edge's config, so that it keeps its id and history."""
    dialect.lock(tx.db, "plant")
    try:
        renamed = tx.db.execute(table.update().where(table.c.id == item_id).values(name=name)).rowcount
    except sql.exc.IntegrityError as error:
        raise InputError(f"the name {name} is taken") from error
    if not renamed:
        raise InputError(f"none of the {table.name} has the id {item_id}")


def _apply(tx: Transaction, edge_id: int, manifest: Manifest, current: bool) -> list[int]:
    """A handful of statements, however many machines. Returns those that the edge owns, or has dropped."""
    db, plant = tx.db, manifest.plant
    dialect.upsert(db, sites, [{"name": plant.site}], key=("name",), update=False)
    site_id = db.execute(sql.select(sites.c.id).where(sites.c.name == plant.site)).scalar_one()
    declared = {machine.name: machine for machine in plant.machines}
    named = machines.c.site_id == site_id, dialect.among(db, machines.c.name, list(declared))
    new = declared.keys() - set(db.scalars(sql.select(machines.c.name).where(*named)))
    place = {"site_id": site_id, "edge_id": edge_id}
    blanks = [{**place, "name": name, "definition": {}, "layout": {}} for name in declared if name in new]
    dialect.upsert(db, machines, blanks, key=("site_id", "name"))
    found = db.execute(sql.select(*machines.c["id", "name", "edge_id"]).where(*named)).all()
    owned = {row.id: declared[row.name] for row in found if row.edge_id == edge_id}

    point_ids = _store_points(db, owned, manifest, current)
    unapproved = vet(db, owned, manifest, current)
    described = [
        {"id": key, **place, **_description(machine, point_ids[key], manifest), "retired": not current}
        for key, machine in owned.items()
        if current or machine.name in new
    ]
    dialect.upsert(db, machines, described)
    bound = [
        {
            "edge_id": edge_id,
            "version": manifest.version,
            "name": row.name,
            "machine_id": row.id,
            "point_ids": point_ids.get(row.id, {}),
            "axial": [point.name for point in declared[row.name].points if point.acts_as == "axial"],
            "unapproved": unapproved.get(row.id),
        }
        for row in found
    ]
    dialect.upsert(db, bindings, bound)

    if applied := {key: manifest.applied[m.name] for key, m in owned.items() if m.name in manifest.applied}:
        recover(tx, applied)

    changed = list(owned)
    if current:
        dropped = (
            machines.c.edge_id == edge_id,
            ~dialect.among(db, machines.c.id, changed),
            ~machines.c.retired,
        )
        changed += db.scalars(machines.update().where(*dropped).values(retired=True).returning(machines.c.id))
    tx.updates.update(("machine", machine_id) for machine_id in changed)
    return changed


def _store_points(
    db: sql.Connection, owned: Mapping[int, Machine], manifest: Manifest, current: bool
) -> dict[int, dict[str, int]]:
    """Returns each machine's point ids by name."""
    theirs = dialect.among(db, points.c.machine_id, list(owned))
    if current:
        db.execute(points.update().where(theirs).values(retired=True))
    rows = [
        {"machine_id": key, **_point(machine, point, manifest), "retired": not current}
        for key, machine in owned.items()
        for point in machine.points
    ]
    if current:
        _label_former_levels(db, theirs, rows)
    dialect.upsert(db, points, rows, key=("machine_id", "name"), update=current)
    stored = db.execute(sql.select(*points.c["machine_id", "name", "id"]).where(theirs)).all()
    ids = {(row.machine_id, row.name): row.id for row in stored}
    return {key: {p.name: ids[key, p.name] for p in machine.points} for key, machine in owned.items()}


def _label_former_levels(db: sql.Connection, theirs: Any, rows: Sequence[Mapping[str, Any]]) -> None:
    """A level stored without a unit is in its point's, so it must be given that before the point changes."""
    units = {(row["machine_id"], row["name"]): row["unit"] for row in rows}
    for was in db.execute(sql.select(*points.c["id", "machine_id", "name", "unit"]).where(theirs)).all():
        if units.get((was.machine_id, was.name), was.unit) != was.unit:
            for table in (readings, rollups):
                db.execute(
                    table.update()
                    .where(table.c.point_id == was.id, table.c.unit.is_(None))
                    .values(unit=was.unit)
                )


def _point(machine: Machine, point: Point, manifest: Manifest) -> dict[str, Any]:
    casing = machine.casing_of(point)
    resolved = {
        "role": point.acts_as,
        "shaft": machine.shaft_of(point).name,
        "casing": casing.name if casing else None,
        "bearing_type": machine.bearing_type_of(point),
    }
    levels = manifest.levels.get(machine.name, {}).get(point.name) or PointLevels(limits=point.limits)
    definition = point.model_dump(mode="json") | resolved
    return {
        "name": point.name,
        "unit": point.unit,
        "definition": definition,
        "levels": levels.model_dump(mode="json"),
    }


def _description(machine: Machine, point_ids: Mapping[str, int], manifest: Manifest) -> dict[str, Any]:
    quiet_s = max(MISSED_SUMMARIES * manifest.summary_interval_s, manifest.stale_after_s.get(machine.name, 0))
    return {
        "name": machine.name,
        "definition": machine.model_dump(mode="json", exclude={"name", "points"}),
        "layout": lay_out(machine, point_ids, manifest.levels.get(machine.name, {}), min(quiet_s, YEAR_S)),
    }
