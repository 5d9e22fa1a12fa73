"""What the 1X and 2X vectors do over time: a step, a drift, a spiral, or a crack's steady march."""

from cmath import phase, rect
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import degrees, inf, pi, radians
from statistics import median
from typing import NamedTuple

from rotorwatch.monitor.history import tuning
from rotorwatch.plant.schema import Point
from rotorwatch.signals.units import conversion
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch.verdicts.reading import Evidence, Fault, Reading, Vector
from rotorwatch.verdicts.wording import sentences


class _Sample(NamedTuple):
    time_s: float
    one_x: complex
    two_x: complex


def as_complex(vector: Vector | None) -> complex:
    return rect(vector.amplitude, radians(vector.phase_deg or 0.0)) if vector else 0j


def _span(seconds: float) -> str:
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.0f} h" if seconds < 172_800 else f"{seconds / 86_400:.0f} days"


class Path:
    """The 1X vector's way at one speed and load, with a corner wherever it has gone far enough to tell."""

    def __init__(self, least_step: float) -> None:
        self.corners: deque[_Sample] = deque(maxlen=tuning.CORNERS)
        self._least_step = least_step

    def extended(self, sample: _Sample) -> bool:
        if self.corners:
            last = self.corners[-1].one_x
            if abs(sample.one_x - last) < max(tuning.CORNER_SHARE * abs(last), self._least_step):
                return False
        self.corners.append(sample)
        return True

    def last_turn(self) -> Sequence[_Sample]:
        """The corners of the latest whole turn, if it has kept turning one way."""
        corners = list(self.corners)[::-1]
        legs = [near.one_x - far.one_x for near, far in pairwise(corners)]
        for way in (1, -1):
            turned = 0.0
            for count, (later, earlier) in enumerate(pairwise(legs), 3):
                bend = way * degrees(phase(later / earlier))
                if not tuning.BENDS_DEG[0] < bend < tuning.BENDS_DEG[1]:
                    break
                if (turned := turned + bend) >= 360 and count >= tuning.TURN_CORNERS:
                    return corners[count - 1 :: -1]
        return ()


class March:
    """Both vectors over weeks at one speed, ever more thinly."""

    def __init__(self) -> None:
        self._samples: list[_Sample] = []
        self._spacing_s = tuning.MARCH_SPACING_S

    def extended(self, sample: _Sample, *, timed: bool) -> bool:
        if timed and self._samples and abs(sample.time_s - self._samples[-1].time_s) < self._spacing_s:
            return False
        if len(self._samples) >= tuning.MARCH_SAMPLES:
            full = self._spacing_s >= tuning.MARCH_WIDEST_S
            self._samples = self._samples[1:] if full else self._samples[::2]
            self._spacing_s *= 1 if full else 2
        self._samples.append(sample)
        return True

    def unsettled(self, *, timed: bool) -> tuple[_Sample, _Sample] | None:
        """The ends of a stretch in which both have kept moving, and 2X has grown and turned no slower."""
        count, parts = len(self._samples), tuning.MARCH_PARTS
        while count >= 2 * parts:
            samples, width = self._samples[-count:], count // parts
            stages = [_middle(samples[end - width : end]) for end in range(count, width - 1, -width)]
            stages = stages[parts - 1 :: -1]
            if timed and stages[-1].time_s - stages[0].time_s < tuning.CRACK_LEAST_S:
                return None
            if _keeps_going(stages):
                return stages[0], stages[-1]
            count = count * 2 // 3
        return None


def _middle(samples: Sequence[_Sample]) -> _Sample:
    times, *vectors = zip(*samples, strict=True)
    one_x, two_x = (complex(median(z.real for z in own), median(z.imag for z in own)) for own in vectors)
    return _Sample(median(times), one_x, two_x)


def _keeps_going(stages: Sequence[_Sample]) -> bool:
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


class VectorWatch:
    """Of a keyphased shaft probe. A crack only renames what the baseline has found, so a restart loses
    none."""

    def __init__(self, point: Point, load_variables: Sequence[str]) -> None:
        self._load_variables = load_variables
        self._path = Path(tuning.LEAST_CORNER_UM * conversion("um", point.unit))
        self._march = March()
        self._previous: tuple[Reading, float] | None = None
        self._sampled_s = self._spiral_until_s = -inf
        self._march_rpm = 0.0
        self._at: Reading | None = None
        """The first at the path's speed and load."""
        self._spiral: Fault | None = None
        self._crack: Fault | None = None
        self._onset: tuple[str, bool] | None = None
        """How the present imbalance came, and whether that was a step."""

    def refined(self, faults: tuple[Fault, ...], reading: Reading, time_s: float) -> tuple[Fault, ...]:
        """Of a steady record."""
        previous, self._previous = self._previous, (reading, time_s)
        # Records that share one time, or have none, are in order and no more.
        timed = reading.measured_at is not None and time_s != self._sampled_s
        if not timed or abs(time_s - self._sampled_s) >= tuning.SAMPLE_EVERY_S:
            self._sample(reading, time_s, faults, timed=timed)
        if not (faults or self._spiral or self._onset):
            return faults
        if "imbalance" not in [fault.type for fault in faults]:
            self._onset = None
            if not (self._crack or self._spiral):
                return faults
        faults = tuple(
            [self._dated(f, previous, reading, time_s) if f.type == "imbalance" else f for f in faults]
        )
        if self._crack and any(fault.type in FAULTS["shaft_crack"].symptoms for fault in faults):
            return _in_place_of_symptoms(self._crack, faults)
        if self._spiral and time_s > self._spiral_until_s:
            self._spiral = None
        return _in_place_of_symptoms(self._spiral, faults) if self._spiral else faults

    def _sample(self, reading: Reading, time_s: float, faults: Sequence[Fault], *, timed: bool) -> None:
        rpm, self._sampled_s = reading.rpm or 0.0, time_s
        if not (self._at and self._alike(self._at, reading)):
            self._at = reading
            self._path.corners.clear()
        sample = _Sample(time_s, as_complex(reading.one_x), as_complex(reading.two_x))
        if self._path.extended(sample) and (turn := self._path.last_turn()):
            self._see_turn(turn, rpm, timed=timed)
        if abs(rpm - self._march_rpm) > tuning.MARCH_SPEED * rpm:
            self._march, self._march_rpm = March(), rpm
        if self._march.extended(sample, timed=timed):
            if not any(fault.type in FAULTS["shaft_crack"].symptoms for fault in faults):
                self._crack = None
            elif ends := self._march.unsettled(timed=timed):
                self._crack = _crack(*ends, sample, rpm)

    def _alike(self, one: Reading, other: Reading) -> bool:
        """In speed, and in load as far as that is known."""
        first, second = one.process or {}, other.process or {}
        return abs((one.rpm or 0) / (other.rpm or inf) - 1) <= tuning.SPEED_STEP and not any(
            abs(first[name] - second[name]) > tuning.LOAD_STEP * abs(first[name])
            for name in self._load_variables
            if name in first and name in second
        )

    def _see_turn(self, turn: Sequence[_Sample], rpm: float, *, timed: bool) -> None:
        period_s, vectors = turn[-2].time_s - turn[0].time_s, [corner.one_x for corner in turn]
        if timed and not tuning.SPIRAL_PERIODS_S[0] <= period_s <= tuning.SPIRAL_PERIODS_S[1]:
            return
        radius = sum(abs(later - earlier) for earlier, later in pairwise(vectors[1:])) / (2 * pi)
        evidence = Evidence("trend", 1.0, rpm / 60, radius)
        note = "At steady speed the 1X vector goes round" + (
            f", once in {_span(period_s)}." if timed else "."
        )
        self._spiral = Fault.by_rule("thermal_spiral", 2, evidence, note)
        self._spiral_until_s = turn[-1].time_s + period_s

    def _dated(
        self, fault: Fault, previous: tuple[Reading, float] | None, reading: Reading, time_s: float
    ) -> Fault:
        if fault.found_by == "rule":  # found over hours, and dated by what found it
            return fault
        if self._onset is None:
            self._onset = self._how_it_came(fault.size or 0.0, previous, reading, time_s)
        how, step = self._onset
        if step:
            return replace(fault, grade=max(fault.grade, 2), note=how)
        return replace(fault, note=sentences(fault.note, how)) if how else fault

    def _how_it_came(
        self, size: float, previous: tuple[Reading, float] | None, reading: Reading, time_s: float
    ) -> tuple[str, bool]:
        if previous is None or reading.measured_at is None:
            return "", False
        (before, before_s), now = previous, as_complex(reading.one_x)
        if abs(now - as_complex(before.one_x)) > tuning.STEP_SHARE * size:
            if not (self._alike(before, reading) and 0 <= time_s - before_s <= tuning.STEP_WITHIN_S):
                return "", False
            return "It came as a step between two records, as when a part is lost.", True
        for corner in reversed(self._path.corners):
            if abs(now - corner.one_x) > tuning.STEP_SHARE * size:
                return f"It came as a drift, over {_span(time_s - corner.time_s)} or more.", False
        return "It came as a drift.", False


def _crack(first: _Sample, last: _Sample, now: _Sample, rpm: float) -> Fault:
    lasted_s = now.time_s - first.time_s
    over = f" for {_span(lasted_s)}" if lasted_s >= tuning.CRACK_LEAST_S else ""
    turned = abs(degrees(phase(last.two_x * first.two_x.conjugate())))
    note = f"1X and 2X have both kept moving{over}, and do not settle. 2X has turned {turned:.0f} degrees."
    two_x = Evidence("trend", 2.0, rpm / 30, abs(now.two_x), abs(first.two_x))
    one_x = Evidence("trend", 1.0, rpm / 60, abs(now.one_x), abs(first.one_x))
    return replace(Fault.by_rule("shaft_crack", 2, two_x, note), evidence=(two_x, one_x))


def _in_place_of_symptoms(fault: Fault, faults: Sequence[Fault]) -> tuple[Fault, ...]:
    symptoms = [other for other in faults if other.type in FAULTS[fault.type].symptoms]
    grade = max([fault.grade, *(other.grade for other in symptoms)])
    return replace(fault, grade=grade), *(other for other in faults if other not in symptoms)
