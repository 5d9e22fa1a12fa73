"""A start or stop as vectors: enough for Bode, polar and centreline plots, and far from a waveform."""

from dataclasses import dataclass

from rotorwatch.verdicts.reading import Vector


@dataclass(slots=True)
class PointStep:
    rpm: float | None = None
    """Of the point's own shaft."""
    overall: float | None = None
    one_x: Vector | None = None
    compensated: Vector | None = None
    """`one_x` less the runout that the profile holds."""
    gap_v: float | None = None


@dataclass(slots=True)
class Step:
    """One capture."""

    at: float
    """Seconds since 1970."""
    rpm: float
    """At the machine's first point that has a speed."""
    points: dict[str, PointStep]
