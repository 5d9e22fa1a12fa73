"""The verdict on one point of a capture. Field names are the public JSON's.

`Fault` and `Evidence` have no slots, since orjson writes such classes four times as fast.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from rotorwatch.signals.units import Detector, Unit
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.usual import Usual

State = Literal["healthy", "fault", "stopped", "transient", "bad_signal"]
Basis = Literal["baseline", "absolute", "learning", "outside_baseline"]
Reason = Literal[
    "not_finite", "flat_line", "frozen", "clipping", "spikes", "gap_out_of_range", "no_keyphasor",
    "rack_not_ok", "stale", "too_short",
]  # fmt: skip
Ne107 = Literal["failure", "function_check", "out_of_specification", "maintenance_required"]
Precession = Literal["forward", "reverse"]
FoundBy = Literal["model", "rule", "limit"]
LimitSource = Literal["rack", "iso"]


@dataclass
class Evidence:
    """One line behind a verdict. Direct-spectrum amplitudes use `overall`'s unit and detector."""

    spectrum: Literal["direct", "envelope", "overall", "position", "trend"]
    order: float
    hz: float
    amplitude: float
    baseline: float | None = None
    precession: Precession | None = None


@dataclass
class Fault:
    type: FaultType
    confidence: float
    """The model's probability that the name is right.
    It is 1, and no probability, unless a model found it."""
    grade: int
    """1 watch, 2 plan, 3 act this shift, 4 act now."""
    evidence: tuple[Evidence, ...]
    note: str | None = None
    """What was ruled out or could not be decided, in a sentence."""
    found_by: FoundBy | None = None
    """None in what release 0.1.0 stored."""
    size: float | None = None
    """How far it has grown or moved from the baseline, as `evidence` measures, where that is known."""
    foreign: bool = False
    """Whether there is positive evidence that it is not this rotor's. Then only a limit raises its grade."""

    @classmethod
    def by_rule(
        cls,
        kind: FaultType,
        grade: int,
        evidence: Evidence,
        note: str | None = None,
        found_by: FoundBy = "rule",
    ) -> "Fault":
        return cls(
            kind, 1.0, grade, (evidence,), note, found_by, abs(evidence.amplitude - (evidence.baseline or 0))
        )


class Breach(NamedTuple):
    """A level over its limit."""

    fault: Fault
    """What stands for it where no other fault accounts for the level."""
    may_pass: bool
    """Whether a real start or stop has room for it."""
    source: LimitSource


@dataclass(slots=True)
class Level:
    value: float
    unit: Unit
    detector: Detector


@dataclass(slots=True)
class Vector:
    amplitude: float
    phase_deg: float | None = None
    """Lag from the keyphasor mark to the next positive peak, 0-360, uncompensated."""


@dataclass(slots=True)
class Orbit:
    """A pair's 1X ellipse after slow-roll compensation, as the sizes of its two circular parts."""

    forward: float
    reverse: float
    precession: Precession


@dataclass(slots=True)
class Reading:
    machine: str
    point: str
    measured_at: datetime | None
    rpm: float | None
    state: State
    basis: Basis
    not_assessed: tuple[FaultType, ...] = ()
    faults: tuple[Fault, ...] = ()
    """The most important first."""
    overall: Level | None = None
    one_x: Vector | None = None
    two_x: Vector | None = None
    model: str | None = None
    profile: str | None = None
    fingerprint: float | None = None
    """Equal for equal samples, so that a frozen record can be told from a steady machine."""
    position: float | None = None
    """The signed DC position, in `overall`'s unit: thrust for an axial point."""
    note: str | None = None
    """Why the faults in `not_assessed` could not be judged."""
    gap_v: float | None = None
    orbit: Orbit | None = None
    one_x_compensated: Vector | None = None
    """`one_x` less the slow-roll runout, where the profile holds one."""
    reason: Reason | None = None
    """What is wrong with the signal. Beside a fault, the level that it still proves is over a limit."""
    ne107: Ne107 | None = None
    operating: State = "healthy"
    """What `state` would be without the faults."""
    breach: Breach | None = None
    process: Mapping[str, float] | None = None
    usual: Usual | None = None
    harmonics: Sequence[float] = field(default=(), compare=False, repr=False)
    """The peak amplitudes of 1X to 15X."""
    tentative: tuple[str, ...] = ()
    """Fault types, or `bad_signal`, that raise no alert until they are seen again."""

    @property
    def grade(self) -> int:
        """The worst fault's grade, or 0."""
        return max((fault.grade for fault in self.faults), default=0)
