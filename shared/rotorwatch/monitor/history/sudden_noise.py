"""A casing that has become far louder across its band. A bearing's last minutes are over before a vote is."""

from math import inf

from rotorwatch.monitor.history import tuning
from rotorwatch.verdicts.reading import Fault


class SuddenNoiseWatch:
    def __init__(self) -> None:
        self._since_s = inf

    def stands(self, faults: tuple[Fault, ...], time_s: float) -> bool:
        """Of a steady record's own faults."""
        loud = any(
            line.spectrum == "overall"
            and line.hz
            and line.amplitude > tuning.NOISE_GROWTH * (line.baseline or inf)
            for fault in faults
            for line in fault.evidence
        )
        self._since_s = min(self._since_s, time_s) if loud else inf
        return time_s - self._since_s >= tuning.NOISE_LASTING_S
