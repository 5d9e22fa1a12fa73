"""A casing that has become far louder across its band. A bearing's last minutes are over before a vote is."""

from math import inf

from rotorwatch.verdicts.reading import Fault

GROWTH, LASTING_S = 3.0, 30.0
"""So much noise, in every record for so long, needs no majority. A knock is over sooner."""


class SuddenNoiseWatch:
    def __init__(self) -> None:
        self._since_s = inf

    def stands(self, faults: tuple[Fault, ...], time_s: float) -> bool:
        """Of a steady record's own faults."""
        loud = any(
            line.spectrum == "overall" and line.hz and line.amplitude > GROWTH * (line.baseline or inf)
            for fault in faults
            for line in fault.evidence
        )
        self._since_s = min(self._since_s, time_s) if loud else inf
        return time_s - self._since_s >= LASTING_S
