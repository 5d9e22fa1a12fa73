"""What the 1X and 2X vectors do over time: a step, a drift, a spiral, or a crack's steady march."""

from cmath import phase, rect
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from math import degrees, inf, pi, radians
from typing import NamedTuple

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.march import March, Sample, span
from rotorwatch.monitor.history.memory import Step
from rotorwatch.plant.schema import Point
from rotorwatch.signals.units import conversion
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch.verdicts.reading import Evidence, Fault, Reading, Vector
from rotorwatch.verdicts.wording import sentences


class _Corner(NamedTuple):
    time_s: float
    one_x: complex
    number: int
    """Among all the records sampled."""


def as_complex(vector: Vector | None) -> complex:
    return rect(vector.amplitude, radians(vector.phase_deg or 0.0)) if vector else 0j


def moment(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M} UTC"


def has_symptoms_of_a_crack(faults: Sequence[Fault]) -> bool:
    return any(fault.type in FAULTS["shaft_crack"].symptoms for fault in faults)


class Path:
    """The 1X vector's way at one speed and load, with a corner wherever it has gone far enough to tell."""

    def __init__(self, least_step: float) -> None:
        self.corners: deque[_Corner] = deque(maxlen=tuning.CORNERS)
        self.last, self.step = 0j, 0.0
        """The next corner lies a step from the last."""
        self._least_step = least_step

    def extend(self, corner: _Corner) -> None:
        self.corners.append(corner)
        self.last, self.step = corner.one_x, max(tuning.CORNER_SHARE * abs(corner.one_x), self._least_step)

    def last_turn(self) -> Sequence[_Corner]:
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
                    dense = corners[0].number - corners[count - 1].number >= tuning.TURN_RECORDS
                    return corners[count - 1 :: -1] if dense else ()
        return ()


class VectorWatch:
    """Of a keyphased shaft probe. A crack only renames what the baseline or its course has found."""

    def __init__(self, point: Point, load_variables: Sequence[str]) -> None:
        self._load_variables = load_variables
        self._path = Path(tuning.LEAST_CORNER_UM * conversion("um", point.unit))
        self._spiral_until_s, self._records, self._sampled = -inf, 0, 0
        self._at: Reading | None = None
        """The first at the path's speed and load."""
        self.spiral: Fault | None = None
        self.onset: Step | str | None = None
        """How the present imbalance came: as a step, or else in words, which may be none."""

    def sample(self, reading: Reading, time_s: float, *, timed: bool) -> bool:
        """Says whether 1X has gone far enough to tell."""
        one_x, path, self._sampled = as_complex(reading.one_x), self._path, self._sampled + 1
        if moved := abs(one_x - path.last) >= path.step:
            if not (self._at and self._alike(self._at, reading)):
                self._at = reading
                path.corners.clear()
            path.extend(_Corner(time_s, one_x, self._sampled))
            if len(path.corners) >= tuning.TURN_CORNERS and (turn := path.last_turn()):
                self._see_turn(turn, reading.rpm or 0.0, timed=timed)
        if self.spiral and time_s > self._spiral_until_s:
            self.spiral = None
        return moved

    def follow(
        self,
        march: March,
        scale: float,
        reading: Reading,
        faults: Sequence[Fault],
        time_s: float,
        *,
        timed: bool,
    ) -> None:
        """Add to the march, where that is due. Records with no time of their own count as a step each."""
        if not timed:
            self._records += 1
            time_s = self._records * tuning.MARCH_SPACING_S
        if abs(time_s - march.last_s) < march.spacing_s:
            return
        march.extend(Sample(time_s, as_complex(reading.one_x) / scale, as_complex(reading.two_x) / scale))
        if not has_symptoms_of_a_crack(faults):
            march.crack = None
        elif timed or self._records % (1 + self._records // tuning.MARCH_SAMPLES) == 0:
            march.crack = march.unsettled(tuning.CRACK_LEAST_S * timed) or march.crack

    def dated(
        self, faults: tuple[Fault, ...], previous: Reading | None, reading: Reading, time_s: float
    ) -> tuple[Fault, ...]:
        """An imbalance with how it came. `previous` is the last record sampled before it."""
        if "imbalance" not in [fault.type for fault in faults]:
            if isinstance(self.onset, Step):
                self.onset.ended_s = time_s
            self.onset = None
            return faults
        return tuple(
            [self._dated(f, previous, reading, time_s) if f.type == "imbalance" else f for f in faults]
        )

    def _alike(self, one: Reading, other: Reading) -> bool:
        """In speed, and in load as far as that is known."""
        first, second = one.process or {}, other.process or {}
        return abs((one.rpm or 0) / (other.rpm or inf) - 1) <= tuning.SPEED_STEP and not any(
            abs(first[name] - second[name]) > tuning.LOAD_STEP * abs(first[name])
            for name in self._load_variables
            if name in first and name in second
        )

    def _see_turn(self, turn: Sequence[_Corner], rpm: float, *, timed: bool) -> None:
        period_s, vectors = turn[-2].time_s - turn[0].time_s, [corner.one_x for corner in turn]
        if timed and not tuning.SPIRAL_PERIODS_S[0] <= period_s <= tuning.SPIRAL_PERIODS_S[1]:
            return
        radius = sum(abs(later - earlier) for earlier, later in pairwise(vectors[1:])) / (2 * pi)
        evidence = Evidence("trend", 1.0, rpm / 60, radius)
        note = "At steady speed the 1X vector goes round" + (f", once in {span(period_s)}." if timed else ".")
        self.spiral = Fault.by_rule("thermal_spiral", 2, evidence, note)
        self._spiral_until_s = turn[-1].time_s + period_s

    def _dated(self, fault: Fault, previous: Reading | None, reading: Reading, time_s: float) -> Fault:
        if self.onset is None:
            self.onset = self._how_it_came(fault.size or 0.0, previous, reading, time_s)
        if isinstance(onset := self.onset, Step):
            how = (
                f"It came as a step between two records, at {moment(onset.began_s)}, as when a part is lost."
            )
            return replace(fault, grade=max(fault.grade, 2), note=how)
        return replace(fault, note=sentences(fault.note, onset)) if onset else fault

    def _how_it_came(
        self, size: float, previous: Reading | None, reading: Reading, time_s: float
    ) -> Step | str:
        if not (previous and previous.measured_at and reading.measured_at):
            return ""
        apart_s, now = time_s - previous.measured_at.timestamp(), as_complex(reading.one_x)
        if abs(now - as_complex(previous.one_x)) > tuning.STEP_SHARE * size:
            sudden = self._alike(previous, reading) and 0 <= apart_s <= tuning.STEP_WITHIN_S
            return Step(time_s) if sudden else ""
        for corner in reversed(self._path.corners):
            if abs(now - corner.one_x) > tuning.STEP_SHARE * size:
                return f"It came as a drift, over {span(time_s - corner.time_s)} or more."
        return "It came as a drift."


def in_place_of_symptoms(fault: Fault, faults: Sequence[Fault]) -> tuple[Fault, ...]:
    symptoms = [other for other in faults if other.type in FAULTS[fault.type].symptoms]
    grade = max([fault.grade, *(other.grade for other in symptoms)])
    return replace(fault, grade=grade), *(other for other in faults if other not in symptoms)
