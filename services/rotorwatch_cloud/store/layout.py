"""The little that the services need to know of a machine, flattened once when its manifest arrives."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from rotorwatch.plant.schema import Machine
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import LimitSource


class PointLayout(TypedDict):
    name: str
    unit: str
    casing: str | None
    location: str | None
    bearing_type: str | None
    baseline: float | None
    alert: float | None
    danger: float | None
    limits_from: NotRequired[LimitSource | None]
    """This and the next two are absent until a manifest has come since release 0.1.0."""
    axial: NotRequired[bool]
    assumes_peak: NotRequired[bool]


class Layout(TypedDict):
    points: dict[str, PointLayout]
    """By id, as text because JSON's keys are."""
    casings: list[str]
    """In train order."""
    stale_after_s: float


def lay_out(
    machine: Machine, ids: Mapping[str, int], levels: Mapping[str, PointLevels], stale_after_s: float
) -> Layout:
    points: dict[str, PointLayout] = {}
    for point in machine.points:
        known = levels.get(point.name, PointLevels())
        limits, casing = known.limits or point.limits, machine.casing_of(point)
        points[str(ids[point.name])] = PointLayout(
            name=point.name,
            unit=point.unit,
            casing=casing.name if casing else None,
            location=point.location,
            bearing_type=machine.bearing_type_of(point),
            baseline=None if point.acts_as == "axial" else known.overall,
            alert=limits.alert if limits else None,
            danger=limits.danger if limits else None,
            limits_from=known.limits_from or ("rack" if limits else None),
            axial=point.acts_as == "axial",
            assumes_peak=point.assumes_peak,
        )
    return Layout(points=points, casings=[c.name for c in machine.casings], stale_after_s=stale_after_s)
