"""Readings in words, and many readings as a few verdicts. Every terminal and page shares them."""

from dataclasses import dataclass
from typing import Protocol

from rotorwatch.verdicts.catalogue import GRADES
from rotorwatch.verdicts.reading import Evidence, Fault, Reading, Reason, State

BASES = {
    "baseline": "Judged against the profile's baseline.",
    "absolute": "With no profile, only absolute rules applied. Commissioning finds smaller faults.",
    "learning": "The baseline was still being learned, so only absolute rules applied.",
    "outside_baseline": "At speeds outside the profile's, only absolute rules applied.",
}
_STATE_RANK = {"stopped": 0, "transient": 1, "healthy": 2, "bad_signal": 3, "fault": 4}


class Verdict(Protocol):
    """A reading, or an edge's report of a point."""

    state: State
    rpm: float | None
    faults: tuple[Fault, ...]
    reason: Reason | None


def spoken(name: str) -> str:
    return name.replace("_", " ")


def figure(value: float | None) -> str:
    """Three digits, with no exponent at everyday sizes."""
    if value is None:
        return ""
    return f"{value:.0f}" if 100 <= abs(value) < 1e7 else f"{value:#.3g}"


def verdict(reading: Verdict) -> str:
    words = [spoken(fault.type) for fault in reading.faults]
    if reading.reason:
        words.append(f"bad signal: {spoken(reading.reason)}")
    return " + ".join(words) or reading.state


def grade(reading: Verdict) -> str:
    worst = max((fault.grade for fault in reading.faults), default=0)
    return f"{worst} {GRADES[worst]}" if worst else ""


def rpm(reading: Verdict) -> str:
    return "" if reading.rpm is None else f"{reading.rpm:.0f}"


def overall(reading: Reading) -> str:
    level = reading.overall
    if level and not level.value and reading.position is not None:  # a thrust position with no waveform
        return f"at {figure(reading.position)} {level.unit}"
    return f"{figure(level.value)} {level.unit} {level.detector}" if level else ""


def one_x(reading: Reading) -> str:
    vector = reading.one_x
    if vector is None:
        return ""
    return figure(vector.amplitude) + ("" if vector.phase_deg is None else f" at {vector.phase_deg:.0f} deg")


def main_evidence(reading: Reading) -> str:
    return "; ".join(_evidence(line) for fault in reading.faults for line in fault.evidence[:1])


def _evidence(line: Evidence) -> str:
    where = {"direct": f"{line.order:.2f}X", "envelope": f"envelope {line.order:.2f}X"}
    where["overall"] = f"noise near {line.hz:.0f} Hz" if line.hz else "overall"
    text = f"{where.get(line.spectrum, line.spectrum)} {figure(line.amplitude)}"
    return text if line.baseline is None else f"{text} (baseline {figure(line.baseline)})"


def gravity(reading: Reading) -> tuple[int, int, float]:
    """Larger for the reading that an analyst should see first."""
    level = reading.overall.value if reading.overall else 0.0
    return _STATE_RANK[reading.state], reading.grade, level


@dataclass(slots=True)
class Tally:
    """A point's readings that have one verdict."""

    worst: Reading
    first: int
    last: int
    worst_at: int
    count: int = 1

    @classmethod
    def of(cls, reading: Reading, record: int) -> "Tally":
        return cls(reading, record, record, record)

    def add(self, reading: Reading, record: int) -> bool:
        """Whether it is the worst so far."""
        self.last, self.count = record, self.count + 1
        worse = gravity(reading) > gravity(self.worst)
        if worse:
            self.worst, self.worst_at = reading, record
        return worse


def sentences(first: str | None, second: str | None) -> str | None:
    return f"{first} {second}" if first and second and second not in first else first or second
