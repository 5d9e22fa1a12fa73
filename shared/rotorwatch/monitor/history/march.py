"""A crack's march: 1X and 2X both keep moving for days, and 2X grows and turns without settling."""

from cmath import phase
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import degrees
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.stored import Array
from rotorwatch.verdicts.reading import Evidence, Fault, Reading


class Sample(NamedTuple):
    time_s: float
    one_x: complex
    two_x: complex


def span(seconds: float) -> str:
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"


@dataclass(slots=True)
class March:
    """Both vectors over weeks in one band of speed, ever more thinly. They are in shares of a scale."""

    samples: Array = field(default_factory=lambda: np.zeros((0, 3), np.complex64))
    spacing_s: float = tuning.MARCH_SPACING_S
    last_s: float = 0.0
    crack: tuple[Sample, Sample] | None = None
    """The ends of the stretch that showed one."""

    def extend(self, sample: Sample) -> None:
        if len(self.samples) >= tuning.MARCH_SAMPLES:
            full = self.spacing_s >= tuning.MARCH_WIDEST_S
            self.samples = self.samples[1:] if full else self.samples[::2]
            self.spacing_s *= 1 if full else 2
        self.samples, self.last_s = np.append(self.samples, np.array([sample], "c8"), axis=0), sample.time_s

    def unsettled(self, least_s: float) -> tuple[Sample, Sample] | None:
        """The ends of a stretch in which both have kept moving, and 2X has grown and turned no slower."""
        count, parts = len(self.samples), tuning.MARCH_PARTS
        while count >= 2 * parts:
            stretch = self.samples[-(count // parts * parts) :].view("f4").reshape(parts, -1, 6)
            ranked, width = np.sort(stretch, axis=1), count // parts
            middles = (ranked[:, (width - 1) // 2] + ranked[:, width // 2]) / 2
            stages = [Sample(at.real, *vectors) for at, *vectors in middles.view("c8").tolist()]
            if stages[-1].time_s - stages[0].time_s < least_s:
                return None
            if _keeps_going(stages):
                return stages[0], stages[-1]
            count = count * 2 // 3
        return None

    def fault(self, reading: Reading, scale: float, *, timed: bool) -> Fault:
        assert self.crack and reading.one_x and reading.two_x
        (first, last), hz = self.crack, (reading.rpm or 0.0) / 60
        over = f" for {span(last.time_s - first.time_s)}" if timed else ""
        turned = abs(degrees(phase(last.two_x * first.two_x.conjugate())))
        note = (
            f"1X and 2X have both kept moving{over}, and do not settle. 2X has turned {turned:.0f} degrees."
        )
        two_x = Evidence("trend", 2.0, 2 * hz, reading.two_x.amplitude, abs(first.two_x) * scale)
        one_x = Evidence("trend", 1.0, hz, reading.one_x.amplitude, abs(first.one_x) * scale)
        return replace(Fault.by_rule("shaft_crack", 2, two_x, note), evidence=(two_x, one_x))


def _keeps_going(stages: Sequence[Sample]) -> bool:
    first, last = stages[0], stages[-1]
    one_x, two_x, size = last.one_x - first.one_x, last.two_x - first.two_x, abs(first.one_x)
    least_one_x, least_two_x = (share * size for share in tuning.CRACK_SHARES)
    if abs(one_x) <= least_one_x or abs(two_x) <= max(least_two_x, tuning.CRACK_TWO_X * abs(one_x)):
        return False
    strides = [abs(later.two_x - earlier.two_x) for earlier, later in pairwise(stages)]
    onward = [((later.one_x - earlier.one_x) / one_x).real for earlier, later in pairwise(stages)]
    return (
        abs(last.two_x) > abs(first.two_x)
        and abs(degrees(phase(last.two_x * first.two_x.conjugate()))) > tuning.CRACK_TURN_DEG
        and min(strides[-3:]) > tuning.LEAST_STRIDE * sum(strides)
        and strides[-1] > tuning.SETTLING * max(strides[:-1])
        and min(onward[-2:]) > 0
    )
