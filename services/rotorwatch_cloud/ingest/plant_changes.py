"""The trail of changes to each machine's description, from one manifest to the next."""

import orjson
import sqlalchemy as sql

from rotorwatch.plant.changes import changes
from rotorwatch.plant.schema import Plant
from rotorwatch_cloud.store.schema import machines, manifests, plant_changes, sites


def note_changes(db: sql.Connection, edge_id: int, former_version: str, plant: Plant, at: float) -> None:
    """For when `plant` has taken the place of the one in the edge's manifest of `former_version`."""
    former = manifests.c.edge_id == edge_id, manifests.c.version == former_version
    if (content := db.scalar(sql.select(manifests.c.content).where(*former))) is None:
        return
    if not (found := list(changes(Plant.model_validate(orjson.loads(content)["plant"]), plant))):
        return
    own = sql.select(machines.c.name, machines.c.id).join(sites)
    ids = dict(db.execute(own.where(machines.c.edge_id == edge_id, sites.c.name == plant.site)).all())
    rows = [
        {"machine_id": ids[change.machine], "at": at, "summary": str(change)}
        | {field: getattr(change, field) for field in ("part", "key", "before", "after")}
        for change in found
        if change.machine in ids
    ]
    if rows:
        db.execute(plant_changes.insert(), rows)
