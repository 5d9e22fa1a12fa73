"""Keeping a profile through changes to its machine's description."""

from collections import defaultdict
from typing import NamedTuple

from rotorwatch.monitor.profile import Profile
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.units import quantity


class Fitted(NamedTuple):
    profile: Profile
    """Under its old id."""
    lost: set[str]
    """Points that had a baseline, or may have had one under another name, and now have none."""


def fitted(profile: Profile, machine: Machine) -> Fitted:
    """Where some points have gone and as many of the same kind and place are new, they were renamed."""
    names_then, names_now = ({point.name for point in each.points} for each in (profile.machine, machine))
    gone = _by_place(profile.machine, names_then - names_now)
    points, strays = dict(profile.points), []
    for place, new in _by_place(machine, names_now - names_then - points.keys()).items():
        if len(gone.get(place, ())) == len(new):
            pairs = zip(gone.pop(place), new, strict=True)
            points |= {now.name: points.pop(then.name) for then, now in pairs if then.name in points}
        else:
            strays += new
    roles_gone = {point.acts_as for some in gone.values() for point in some if point.name in points}
    lost = {point.name for point in strays if point.acts_as in roles_gone}
    lost |= {
        point.name for point in machine.points if point.name in points and not points[point.name].fits(point)
    }
    kept = {name: point for name, point in points.items() if name not in lost}
    if kept.keys() == profile.points.keys():
        return Fitted(profile, lost)
    return Fitted(profile.model_copy(update={"points": kept, "known_as": profile.id}), lost)


def _by_place(machine: Machine, names: set[str]) -> dict[object, list[Point]]:
    places: defaultdict[object, list[Point]] = defaultdict(list)
    for point in machine.points:
        if point.name in names:
            casing = machine.casing_of(point)
            along = machine.casings.index(casing) if casing else 0
            places[point.acts_as, quantity(point.unit), along, point.location, point.angle_deg].append(point)
    return places
