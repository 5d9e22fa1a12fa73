"""The machine that recordings are of: from a plant file, or made from their points and the signal options."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rotorwatch.config import first_problem, load_config
from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.plant.schema import Machine, Plant, Point
from rotorwatch.signals.units import Unit, quantity


def load_plant(path: Path, options: SignalOptions) -> Plant:
    """A plant file, with the options' overrides on every machine."""
    plant = load_config(path, Plant)
    return plant.model_copy(update={"machines": tuple(overridden(m, options) for m in plant.machines)})


def machine_from(name: str, units: Mapping[str, Unit], options: SignalOptions) -> Machine:
    """One shaft and casing with these points. Radial points named alike but for X and Y are a pair."""
    points = [Point(name=point, unit=unit, role=options.role) for point, unit in units.items()]
    radial = {point.name: quantity(point.unit) for point in points if point.acts_as == "radial"}
    partners = {x: re.sub("[Xx]$", lambda axis: chr(ord(axis[0]) + 1), x) for x in radial}
    pairs = [{"x": x, "y": y} for x, y in partners.items() if x != y and radial.get(y) == radial[x]]
    return overridden(_machine({"name": name, "points": points, "pairs": pairs}), options)


def overridden(machine: Machine, options: SignalOptions) -> Machine:
    """The machine with what the options say of its type, bearings, rotation and points' role."""
    fields = machine.model_dump()
    if options.machine_type:
        casings = fields["casings"] or [{"name": options.machine_type, "shaft": machine.shafts[0].name}]
        fields["casings"] = [casing | {"type": options.machine_type} for casing in casings]
    for shaft in fields["shafts"]:
        shaft["rotation"] = options.rotation or shaft["rotation"]
    for point, described in zip(fields["points"], machine.points, strict=True):
        point["role"] = options.role or point["role"]
        point["bearing_type"] = options.bearing_type or point["bearing_type"]
        if options.bearing_type not in (None, "rolling"):
            point["bearing"] = None
        elif options.bearing and described.acts_as != "axial":
            point["bearing"] = options.bearing
    if options.role not in (None, "radial"):
        fields["pairs"] = ()
    return _machine(fields)


def _machine(fields: dict[str, Any]) -> Machine:
    try:
        return Machine.model_validate(fields)
    except ValidationError as error:
        raise InputError(first_problem(error)) from error
