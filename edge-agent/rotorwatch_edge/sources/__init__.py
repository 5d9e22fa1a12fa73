"""Where captures come from: one module a source, chosen by `type` and imported only when used.

A source's module holds two names:

- `Settings`, a `SourceSettings` with the source's own keys;
- `run(settings, feed)`, which hands what it reads to the `Feed` until `feed.stopping` is set.

`run` has a thread of its own. If it raises, the cause is shown as the source's problem and it is called
again after a pause, so it needs no reconnecting of its own. If it returns, the source has ended.
"""

from collections.abc import Collection
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from pydantic import Field

from rotorwatch.plant.schema import Name, Part, Plant

STALE_AFTER_S = 180.0


class SourceType(NamedTuple):
    module: str
    extra: str | None = None


SOURCES = {
    "replay": SourceType("replay"),
    "simulator": SourceType("simulator"),
    "folder": SourceType("folder"),
    "http": SourceType("http"),
    "opcua": SourceType("opcua", "opcua"),
    "stream": SourceType("stream"),
    "modbus": SourceType("modbus", "modbus"),
}


class SourceSettings(Part):
    type: str
    name: Name | None = None
    """Default: the type, numbered from the second source of that type. What it has read is kept under it."""
    stale_after_s: float = Field(default=STALE_AFTER_S, gt=0)
    """How long the source may be silent before its values no longer count."""

    def check(self, plant: Plant) -> None:
        """Raise ValueError if the settings name a machine, shaft or point that the plant lacks."""

    def machines_fed(self, plant: Plant) -> Collection[str]:
        """The machines that it may deliver waveforms of."""
        return [machine.name for machine in plant.machines]


def source_module(source_type: str) -> ModuleType:
    if source_type not in SOURCES:
        raise ValueError(f"type must be one of {', '.join(SOURCES)}, not {source_type!r}")
    module, extra = SOURCES[source_type]
    try:
        return import_module(f"{__name__}.{module}")
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        raise ValueError(f'{source_type} needs {error.name}: pip install "rotorwatch[{extra}]"') from error


def require(plant: Plant, machine: str, *points: str) -> None:
    """Raise ValueError unless the plant has this machine with these points."""
    known = {each.name: each for each in plant.machines}
    if machine not in known:
        raise ValueError(f"there is no machine named {machine}")
    for point in set(points) - {each.name for each in known[machine].points}:
        raise ValueError(f"{machine} has no point named {point}")
