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

from pydantic import Field

from rotorwatch.plant.schema import Name, Part, Plant

STALE_AFTER_S = 180.0

SOURCES = ("replay", "simulator", "folder", "http", "opcua", "stream", "modbus")
"""Each is the name of its module."""
_EXTRAS = ("opcua", "modbus")
"""Those whose library comes with the extra of the same name."""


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
    try:
        return import_module(f"{__name__}.{source_type}")
    except ModuleNotFoundError as error:
        if source_type not in _EXTRAS:
            raise
        raise ValueError(
            f'{source_type} needs {error.name}: pip install "rotorwatch[{source_type}]"'
        ) from error


def require(plant: Plant, machine: str, *points: str) -> None:
    """Raise ValueError unless the plant has this machine with these points."""
    known = {each.name: each for each in plant.machines}
    if machine not in known:
        raise ValueError(f"there is no machine named {machine}")
    for point in set(points) - {each.name for each in known[machine].points}:
        raise ValueError(f"{machine} has no point named {point}")
