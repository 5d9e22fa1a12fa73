"""The lines that a machine's description lets one expect at a point, as orders of the point's own shaft."""

from typing import NamedTuple

from rotorwatch.plant.schema import Machine, Point

BELT_SLIP = 0.025
"""How far off a belt drive's ratio may be: it slips with load, and sheaves wear."""


class Mesh(NamedTuple):
    order: float
    shafts: dict[str, float]
    """The two gears', with their speeds."""


class Rates(NamedTuple):
    shafts: dict[str, float]
    """The train's other shafts."""
    vanes: dict[str, float]
    """By casing."""
    meshes: tuple[Mesh, ...]
    belts: tuple[float, ...]
    """For each belt, the speed of the slower of its two shafts. The belt's own rate is below that."""
    motors: tuple[tuple[int, float], ...]
    """Each one's poles and speed."""
    slipping: frozenset[float]
    """The orders of those shafts and vanes that lie beyond a belt, and so are only roughly known."""

    @classmethod
    def at(cls, machine: Machine, point: Point) -> "Rates":
        own = machine.shaft_of(point)
        speeds = {s.name: ratio for s in machine.shafts if (ratio := machine.speed_ratio(s, own))}
        driven = [(s, s.driven_by) for s in machine.shafts if s.driven_by and s.name in speeds]
        casings = [(c, speeds[shaft]) for c in machine.casings if (shaft := c.shaft or own.name) in speeds]
        shafts = {name: speed for name, speed in speeds.items() if speed != 1}
        vanes = {casing.name: casing.vanes * speed for casing, speed in casings if casing.vanes}
        belts = tuple(min(speeds[s.name], speeds[driver]) for s, driver in driven if s.drive == "belt")
        return cls(
            shafts,
            vanes,
            tuple(
                Mesh(s.teeth[1] * speeds[s.name], {name: speeds[name] for name in (driver, s.name)})
                for s, driver in driven
                if s.teeth
            ),
            belts,
            tuple((casing.poles, speed) for casing, speed in casings if casing.poles),
            frozenset(order for order in (*shafts.values(), *vanes.values()) if belts and order % 1),
        )

    @property
    def orders(self) -> tuple[float, ...]:
        """Of the lines that a healthy machine makes."""
        meshes = (harmonic * mesh.order for mesh in self.meshes for harmonic in (1, 2))
        return tuple(dict.fromkeys([*self.shafts.values(), *self.vanes.values(), *meshes]))


def has_motor(machine: Machine) -> bool:
    return any(casing.poles or casing.type == "motor" for casing in machine.casings)


def grids_hz(machine: Machine) -> tuple[int, ...]:
    """The mains that it may be on. An induction motor's rated speed is a little under one's."""
    rated = [
        casing.poles * rpm / 120
        for casing in machine.casings
        for shaft in machine.shafts
        if casing.poles and casing.shaft in (None, shaft.name) and (rpm := machine.rated_rpm(shaft))
    ]
    return tuple(hz for hz in (50, 60) if any(0.92 < each / hz <= 1 for each in rated)) or (50, 60)
