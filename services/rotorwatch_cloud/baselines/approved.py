"""Each point's approved baseline, which only a person replaces, whatever becomes of its edge."""

import math
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql
from pydantic import BaseModel

from rotorwatch.plant.schema import Machine
from rotorwatch.protocol.messages import MachineIntent, Manifest
from rotorwatch.signals.units import Unit, conversion, quantity
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import points


class Approved(BaseModel):
    """A point's first baseline, or the last that a person chose."""

    unit: Unit
    levels: PointLevels
    profile: str | None = None

    def in_unit(self, unit: Unit) -> PointLevels:
        """Its levels, of which nothing holds for a sensor of another kind."""
        if quantity(unit) != quantity(self.unit):
            return PointLevels()
        return self.levels.scaled(conversion(self.unit, unit))


def vet(
    db: sql.Connection, owned: Mapping[int, Machine], manifest: Manifest, current: bool
) -> dict[int, list[str]]:
    """Note the baselines that a manifest describes. Returns each machine's points with an unapproved one."""
    rows = db.execute(sql.select(points).where(dialect.among(db, points.c.machine_id, list(owned)))).all()
    declared = {(key, point.name): point for key, machine in owned.items() for point in machine.points}
    unapproved: dict[int, list[str]] = {key: [] for key in owned}
    changed: list[dict[str, Any]] = []
    for row in rows:
        if (point := declared.get((row.machine_id, row.name))) is None:
            continue
        machine = owned[row.machine_id].name
        profiles = manifest.profiles.get(machine, ())
        choice = manifest.applied.get(machine, MachineIntent()).profile
        chosen = [profile for profile in profiles if profile.origin == "file" or profile.id == choice]
        active = next((profile for profile in profiles if profile.status == "active"), None)
        levels = manifest.levels.get(machine, {}).get(row.name, PointLevels())
        before = after = row.baseline and Approved.model_validate(row.baseline)
        # A profile that has gained other points has a new id, and the same levels at this one.
        alike = [
            before.in_unit(point.unit) if before else None,
            *(each.levels.get(row.name) for each in chosen),
        ]
        vouched_for = not before or active in chosen or (active and active.id == before.profile)
        holds = levels.has_baseline and (vouched_for or any(_same(levels, other) for other in alike))
        if holds and (current or not before):
            after = Approved(unit=point.unit, levels=levels, profile=active.id if active else None)
        if levels.has_baseline and not holds:
            unapproved[row.machine_id].append(row.name)
        # An overhaul voids thrust's whole baseline.
        voided = point.acts_as == "axial" and active and active.void_as
        missing = bool(before and not holds and not voided) if current else row.baseline_missing
        if (after, missing) != (before, row.baseline_missing):
            changed.append(
                row._asdict() | {"baseline": after.model_dump(mode="json"), "baseline_missing": missing}
            )
    dialect.upsert(db, points, changed)
    return unapproved


def _same(levels: PointLevels, other: PointLevels | None) -> bool:
    sizes = [(each.rpm or 0, each.overall or each.position or 0) for each in (levels, other or PointLevels())]
    return all(math.isclose(one, two, rel_tol=1e-6) for one, two in zip(*sizes, strict=True))
