"""Settings of the sources that are wired to one machine's points and shafts."""

from collections.abc import Iterable

from rotorwatch.plant.schema import Machine, Name, Plant
from rotorwatch_edge.sources import SourceSettings, require


class MachineSettings(SourceSettings):
    machine: Name

    def point_names(self) -> list[str]:
        raise NotImplementedError

    def check(self, plant: Plant) -> None:
        require(plant, self.machine, *self.point_names())

    def machines_fed(self, plant: Plant) -> list[str]:
        return [self.machine]


def require_shafts(machine: Machine, shafts: Iterable[str]) -> None:
    known = [shaft.name for shaft in machine.shafts]
    for shaft in shafts:
        if shaft not in known:
            raise ValueError(f"{machine.name} has no shaft named {shaft}; it has {', '.join(known)}")
