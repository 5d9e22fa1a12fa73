"""Manifests create machines and points. The first edge to declare a machine owns it."""

import sqlalchemy as sql

from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Machine
from rotorwatch.protocol.messages import Manifest, PointLevels
from rotorwatch_cloud.cloud import Transaction
from rotorwatch_cloud.ingest.decoding import plausible
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.layout import Layout, lay_out
from rotorwatch_cloud.store.schema import bindings, edges, machines, manifests, points, sites
from rotorwatch_cloud.store.work import NO_NEW_REPORTS, mark

MISSED_SUMMARIES = 3


def store_manifest(tx: Transaction, edge_id: int, manifest: Manifest, received_at: float) -> list[int]:
    """Returns the machines that it changed. A manifest older than the edge's current one only binds names."""
    dialect.lock(tx.db, "plant")
    issued_at = manifest.issued_at.timestamp()
    issued_at = issued_at if plausible(issued_at, received_at) else received_at
    row = {"edge_id": edge_id, "version": manifest.version, "content": manifest.model_dump_json()}
    is_new = dialect.upsert(tx.db, manifests, [row], update=False, returning=[manifests.c.version])
    edge = tx.db.execute(sql.select(edges).where(edges.c.id == edge_id)).one()
    current = edge.manifest is None or issued_at >= edge.manifest_issued_at
    if current:
        values = {"manifest": manifest.version, "manifest_issued_at": issued_at}
        tx.db.execute(edges.update().where(edges.c.id == edge_id).values(values))
    if is_new or (current and edge.manifest != manifest.version):
        return _apply(tx, edge_id, manifest, current)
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
    site_id = tx.db.scalar(sql.select(sites.c.id).where(sites.c.name == manifest.plant.site))
    if site_id is None:
        site_id = tx.db.scalar(sites.insert().values(name=manifest.plant.site).returning(sites.c.id))
    names = [machine.name for machine in manifest.plant.machines]
    query = sql.select(machines.c.name, machines.c.id, machines.c.edge_id).where(
        machines.c.site_id == site_id, dialect.among(tx.db, machines.c.name, names)
    )
    existing = {row.name: row for row in tx.db.execute(query)}
    owned, bound = [], []
    for machine in manifest.plant.machines:
        known = existing.get(machine.name)
        axial = [point.name for point in machine.points if point.acts_as == "axial"]
        binding = {"edge_id": edge_id, "version": manifest.version, "name": machine.name, "axial": axial}
        if known and known.edge_id != edge_id:
            bound.append({**binding, "machine_id": known.id, "point_ids": {}})
            continue
        if known:
            machine_id = known.id
        else:
            blank = {
                "site_id": site_id,
                "edge_id": edge_id,
                "name": machine.name,
                "definition": {},
                "layout": {},
            }
            machine_id = tx.db.scalar(machines.insert().returning(machines.c.id), blank)
        point_ids = _describe(tx, machine_id, machine, manifest, current, replace=current or not known)
        bound.append({**binding, "machine_id": machine_id, "point_ids": point_ids})
        owned.append(machine_id)
    dialect.upsert(tx.db, bindings, bound)
    if current:
        dropped = (
            (machines.c.edge_id == edge_id)
            & ~dialect.among(tx.db, machines.c.id, owned)
            & ~machines.c.retired
        )
        owned += tx.db.scalars(machines.update().where(dropped).values(retired=True).returning(machines.c.id))
    tx.updates.update(("machine", machine_id) for machine_id in owned)
    return owned


def _describe(
    tx: Transaction, machine_id: int, machine: Machine, manifest: Manifest, current: bool, replace: bool
) -> dict[str, int]:
    """Write a machine's points, and return their ids by name."""
    levels = manifest.levels.get(machine.name, {})
    mine = points.c.machine_id == machine_id
    if current:
        tx.db.execute(points.update().where(mine).values(retired=True))
    rows = [
        {
            "machine_id": machine_id,
            "name": point.name,
            "definition": {
                **point.model_dump(mode="json"),
                "role": point.acts_as,
                "shaft": machine.shaft_of(point).name,
                "casing": casing.name if (casing := machine.casing_of(point)) else None,
                "bearing_type": machine.bearing_type_of(point),
            },
            "levels": levels.get(point.name, PointLevels(limits=point.limits)).model_dump(mode="json"),
            "retired": not current,
        }
        for point in machine.points
    ]
    dialect.upsert(tx.db, points, rows, key=("machine_id", "name"), update=replace)
    ids = dict(tx.db.execute(sql.select(points.c.name, points.c.id).where(mine)).all())
    if replace:
        stale_after_s = max(
            MISSED_SUMMARIES * manifest.summary_interval_s, manifest.stale_after_s.get(machine.name, 0)
        )
        layout: Layout = lay_out(machine, ids, levels, min(stale_after_s, 366 * 86_400))
        definition = machine.model_dump(mode="json", exclude={"name", "points"})
        values = {"definition": definition, "layout": layout, "retired": not current}
        tx.db.execute(machines.update().where(machines.c.id == machine_id).values(values))
    return {point.name: ids[point.name] for point in machine.points}
