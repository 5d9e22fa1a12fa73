"""The facts that a valid plant file leaves out, and what each would add to the diagnosis."""

from collections.abc import Callable
from typing import NamedTuple

from rotorwatch.plant.schema import Machine, Plant, Point
from rotorwatch.signals.units import quantity


class Fact(NamedTuple):
    name: str
    gives: str
    lacks: Callable[[Machine, Point], object]


def _is_paired(machine: Machine, point: Point) -> bool:
    return any(point.name in (pair.x, pair.y) for pair in machine.pairs)


def _is_probe(point: Point) -> bool:
    return point.acts_as == "radial"


def _of_casing(machine: Machine, point: Point, key: str) -> object:
    return getattr(machine.casing_of(point), key, None)


def _on(machine: Machine, point: Point, *types: str) -> bool:
    return point.acts_as == "casing" and _of_casing(machine, point, "type") in types


FACTS = (
    Fact(
        "limits on an axial point",
        "Thrust has no standard zones, so only setpoints say when it is in danger.",
        lambda _, p: p.acts_as == "axial" and not p.limits,
    ),
    Fact(
        "limits.detector",
        "Velocity and acceleration setpoints are taken as pk, which alerts early if the rack's are rms.",
        lambda _, p: p.assumes_peak,
    ),
    Fact(
        "limits",
        "Grades 3 and 4 would follow the rack's setpoints, and not the ISO zones.",
        lambda _, p: p.acts_as != "axial" and not p.limits,
    ),
    Fact(
        "shaft rpm",
        "Starts and stops would be known as such, and files with no speed could be read.",
        lambda m, p: not m.rated_rpm(m.shaft_of(p)),
    ),
    Fact(
        "shaft driven_by and ratio",
        "If the shafts are geared, one speed would serve all, and no shaft's 1X would pass for whirl.",
        lambda m, p: m.speed_ratio(m.shaft_of(p), m.shafts[0]) is None,
    ),
    Fact(
        "bearing_type",
        "Oil whirl would be ruled out on rolling bearings, and their defects looked for.",
        lambda m, p: p.acts_as != "axial" and not m.bearing_type_of(p),
    ),
    Fact(
        "bearing",
        "A rolling bearing's defect would be placed: outer race, inner race or rolling element.",
        lambda m, p: p.acts_as == "casing" and m.bearing_type_of(p) == "rolling" and not p.bearing,
    ),
    Fact(
        "shaft teeth",
        "A gear's mesh and sidebands would be named, and not unknown.",
        lambda m, p: _on(m, p, "gearbox") and not any(shaft.teeth for shaft in m.shafts),
    ),
    Fact(
        "casing vanes",
        "Vane or blade passing would be named, and never taken for a harmonic of the shaft.",
        lambda m, p: _on(m, p, "pump", "fan") and not _of_casing(m, p, "vanes"),
    ),
    Fact(
        "casing poles",
        "An electrical fault would be named on a variable-speed drive too, and broken rotor bars.",
        lambda m, p: _on(m, p, "motor") and not _of_casing(m, p, "poles"),
    ),
    Fact(
        "shaft min_operating_rpm",
        "A variable speed would be looked for only in its real range, and not from 30 % of rated.",
        lambda m, p: m.varies_speed(m.shaft_of(p)) and not m.least_rpm(m.shaft_of(p)),
    ),
    Fact(
        "pairs",
        "X and Y at one bearing would give an orbit and its precession, which help to tell rub from whirl.",
        lambda m, p: _is_probe(p) and not _is_paired(m, p),
    ),
    Fact(
        "shaft rotation",
        "A pair gives no orbit or precession without it.",
        lambda m, p: _is_paired(m, p) and not m.shaft_of(p).rotation,
    ),
    Fact(
        "shaft first_critical_rpm",
        "Oil whip would be told from whirl in one record, with no change of speed.",
        lambda m, p: (
            _is_probe(p) and m.bearing_type_of(p) != "rolling" and not m.shaft_of(p).first_critical_rpm
        ),
    ),
    Fact(
        "casing type",
        "Surge would be named only on compressors and fans, and cavitation on pumps.",
        lambda m, p: not _of_casing(m, p, "type"),
    ),
    Fact(
        "casing power_kw",
        "The ISO zones would be those of the machine's size, and not of a large one.",
        lambda m, p: (
            p.acts_as == "casing"
            and not (p.limits and quantity(p.unit) == "velocity")
            and not _of_casing(m, p, "power_kw")
        ),
    ),
    Fact(
        "location",
        "A fault would be placed at its bearing.",
        lambda _, p: p.acts_as != "axial" and not p.location,
    ),
)
"""The weightiest first."""


def missing_facts(plant: Plant) -> dict[Fact, dict[str, list[str]]]:
    """For each fact, the points that would gain from it, by machine."""
    found = {
        fact: {
            m.name: names for m in plant.machines if (names := [p.name for p in m.points if fact.lacks(m, p)])
        }
        for fact in FACTS
    }
    return {fact: points for fact, points in found.items() if points}
