"""Simulated machines, with faults that develop on a timetable."""

from collections.abc import Collection
from datetime import datetime, timedelta

from pydantic import Field

from rotorwatch.plant.schema import Name, Plant
from rotorwatch.simulation.plant import Schedule, SimulatedFault, SimulatedMachine
from rotorwatch_edge.sources import require
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.pacing import PacedSettings, ticks


class Settings(PacedSettings):
    machines: tuple[Name, ...] = ()
    """Default: all."""
    seed: int = 0
    faults: dict[Name, tuple[SimulatedFault, ...]] = Field(default_factory=dict)
    """By machine. Their times count from the first start, so backdated history comes before time 0."""
    schedules: dict[Name, Schedule] = Field(default_factory=dict)
    """Speed and load, by machine."""

    def check(self, plant: Plant) -> None:
        for machine in (*self.machines, *self.faults, *self.schedules):
            require(plant, machine)
        self.simulated(plant)

    def machines_fed(self, plant: Plant) -> Collection[str]:
        return self.machines or super().machines_fed(plant)

    def simulated(self, plant: Plant) -> list[SimulatedMachine]:
        return [
            SimulatedMachine(
                m, seed=self.seed, faults=self.faults.get(m.name, ()), schedule=self.schedules.get(m.name)
            )
            for m in plant.machines
            if m.name in self.machines or not self.machines
        ]


def run(settings: Settings, feed: Feed) -> None:
    """After a restart the faults have gone on developing, and history is not made twice."""
    plant, first = feed.plant, feed.now()
    machines = settings.simulated(plant)
    if "time zero" not in feed.marks:
        feed.put([], marks={"time zero": first.isoformat()})
        first -= timedelta(seconds=0 if feed.checking else settings.backdate_s)
    time_zero = datetime.fromisoformat(feed.marks["time zero"])
    for due in ticks(feed, first, settings.interval_s):
        if feed.plant is not plant:
            machines = settings.simulated(plant := feed.plant)
        feed.put([machine.capture((due - time_zero).total_seconds(), due) for machine in machines])
