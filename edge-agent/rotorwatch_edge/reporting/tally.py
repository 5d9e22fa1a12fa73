"""What a point's waveforms showed since it was last reported, and its compact form for the wire."""

import math
from dataclasses import replace

from rotorwatch.monitor.history.votes import agree
from rotorwatch.protocol.messages import PointReport
from rotorwatch.verdicts.reading import Fault, Orbit, Reading, Vector

MAX_EVIDENCE_LINES = 6
"""Of one fault: enough for a family of harmonics, and far from a spectrum."""


def rounded(value: float, digits: int = 4) -> float:
    """Four digits are finer than any probe, and take a quarter of a float's seventeen on the wire."""
    return float(f"{value:.{digits}g}")


def wire_number(value: float | None, digits: int = 4) -> float | None:
    return rounded(value, digits) if value is not None and math.isfinite(value) else None


def wire_vector(vector: Vector | None) -> Vector | None:
    if vector is None or not math.isfinite(vector.amplitude):
        return None
    phase_deg = wire_number(vector.phase_deg)
    return Vector(rounded(vector.amplitude), phase_deg and round(phase_deg, 1) % 360)


def _orbit(orbit: Orbit | None) -> Orbit | None:
    if orbit is None or not math.isfinite(orbit.forward + orbit.reverse):
        return None
    return replace(orbit, forward=rounded(orbit.forward), reverse=rounded(orbit.reverse))


def _fault(fault: Fault) -> Fault:
    evidence = tuple(
        replace(
            line,
            order=rounded(line.order),
            hz=rounded(line.hz),
            amplitude=rounded(line.amplitude),
            baseline=wire_number(line.baseline),
        )
        for line in fault.evidence[:MAX_EVIDENCE_LINES]
        if math.isfinite(line.order + line.hz + line.amplitude)
    )
    return replace(
        fault,
        confidence=wire_number(fault.confidence, 3) or 0.0,
        evidence=evidence,
        size=wire_number(fault.size),
    )


def _grades(verdict: Reading) -> dict[str, int]:
    return {fault.type: fault.grade for fault in verdict.faults}


class Tally:
    def __init__(self, first: Reading) -> None:
        self.latest = first
        self.verdict = replace(first, state=first.operating, faults=(), reason=None)
        """The one that stands. A first that shows nothing wrong is no change from this."""
        self.heard_s = 0.0
        """Monotonic."""
        self._restart()

    def _restart(self) -> None:
        self.count = self._level_count = 0
        self._counts: dict[str, int] = {}
        self._level_sum = self._worst = 0.0
        self.breached = False
        """Whether it counts a level over a limit."""

    def is_news(self, verdict: Reading) -> bool:
        before = self.verdict
        if verdict.state != before.state or verdict.state == "healthy":
            return verdict.state != before.state
        if verdict.tentative != before.tentative or (not verdict.reason) != (not before.reason):
            return True
        return not agree(verdict.faults, before.faults) and _grades(verdict) != _grades(before)

    def add(self, reading: Reading, verdict: Reading) -> None:
        self.latest, self.verdict = reading, verdict
        self.count += 1
        label = reading.faults[0].type if reading.faults else reading.state
        self._counts[label] = self._counts.get(label, 0) + 1
        if reading.breach:
            self.breached = True
        if reading.overall and label != "bad_signal" and math.isfinite(level := reading.overall.value):
            self._level_count += 1
            self._level_sum += level
            if level > self._worst:
                self._worst = level

    def peek(self) -> PointReport:
        """The held verdict, with the measurements of the latest reading that bore it out."""
        reading = self.verdict
        level = reading.overall or self.latest.overall
        return PointReport(
            point=reading.point,
            state=reading.state,
            basis=reading.basis,
            rpm=wire_number(reading.rpm, 5),
            faults=tuple(map(_fault, reading.faults)),
            not_assessed=reading.not_assessed,
            reason=reading.reason,
            ne107=reading.ne107,
            operating=reading.operating if reading.faults and reading.operating != "healthy" else None,
            tentative=reading.tentative or None,
            count=self.count,
            counts=self._counts,
            overall=replace(level, value=rounded(self._worst)) if level and self._level_count else None,
            overall_mean=rounded(self._level_sum / self._level_count) if self._level_count else None,
            one_x=wire_vector(reading.one_x),
            two_x=wire_vector(reading.two_x),
            orbit=_orbit(reading.orbit),
            position=wire_number(reading.position),
            gap_v=wire_number(reading.gap_v),
            model=reading.model,
            profile=reading.profile,
        )

    def take(self) -> PointReport:
        report = self.peek()
        self._restart()
        return report
