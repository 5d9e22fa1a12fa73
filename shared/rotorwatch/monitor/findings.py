"""What an analyser hands to `Monitor`."""

from typing import NamedTuple

from rotorwatch.monitor.reading import Fault, FaultType


class Findings(NamedTuple):
    """An analyser grades its faults by their own growth. `Monitor` raises grades by level, and ranks."""

    faults: tuple[Fault, ...] = ()
    not_assessed: tuple[FaultType, ...] = ()
    note: str | None = None
