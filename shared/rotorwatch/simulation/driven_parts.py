"""What vanes, gears, belts and windings put on a casing, sound or not. Sizes are velocities over 1X's."""

from collections.abc import Iterator
from typing import NamedTuple

from rotorwatch.plant.rates import Rates, has_motor
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.verdicts.catalogue import FaultType

NEEDS: dict[FaultType, str] = {
    "vane_pass": "a casing with vanes",
    "gear": "a shaft with teeth",
    "belt": "a belt drive",
    "electrical": "a motor",
}
_BELT_RATE = 0.31
"""Of the slower shaft."""


class PartLine(NamedTuple):
    fault: FaultType
    order: float
    healthy: float
    faulty: float
    """What a fault of size 1 adds."""


def part_lines(machine: Machine, point: Point, rated_hz: float) -> Iterator[PartLine]:
    if point.acts_as != "casing":
        return
    rates = Rates.at(machine, point)
    for order in rates.vanes.values():
        yield from (PartLine("vane_pass", k * order, 0.25 / k**2, 1 / k**2) for k in (1, 2))
    for mesh in rates.meshes:
        pinion = max(mesh.shafts.values())
        for k in (1, 2):
            yield PartLine("gear", k * mesh.order, 0.2 / k**2, 0.0)
            for j in (-3, -2, -1, 1, 2, 3):
                yield PartLine("gear", k * mesh.order + j * pinion, 0.01 / abs(j) / k**2, 0.2 / abs(j) / k**2)
    for slower in rates.belts:
        for k, size in enumerate((0.6, 1.0, 0.5, 0.4), start=1):
            yield PartLine("belt", k * _BELT_RATE * slower, 0.1 * size, size)
    for poles, speed in rates.motors:
        # On the grid that its rated speed is just under, or else on a drive.
        grids = (2 * hz / rated_hz for hz in (50, 60) if 1 < 2 * hz / (rated_hz * poles * speed) < 1.06)
        yield PartLine("electrical", next(grids, 1.02 * poles * speed), 0.08, 1.0)
    if has_motor(machine) and not rates.motors:
        yield PartLine("electrical", 100 / rated_hz, 0.0, 1.0)
