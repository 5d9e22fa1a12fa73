"""A point against its course: what speed and load explain is no fault, and a small change that stays is."""

from cmath import phase
from collections.abc import Sequence
from dataclasses import replace
from math import degrees, exp, inf, isfinite
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.course import Course, Tolerances
from rotorwatch.monitor.history.departure import clipped
from rotorwatch.monitor.history.fit import Fit, Place, Quantities
from rotorwatch.monitor.history.lasting import lasting_faults
from rotorwatch.monitor.history.memory import Memory
from rotorwatch.monitor.history.vectors import as_complex
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Evidence, Fault, Reading
from rotorwatch.verdicts.usual import ONE_X, POSITION, QUANTITIES, TWO_X, Usual
from rotorwatch.verdicts.wording import sentences

_FOLLOW_LOAD = frozenset(("imbalance", "misalignment", "shaft_position"))
_OF_HARMONICS = frozenset(("unknown", "rub", "looseness"))
_MAY_BE_LOAD = "A change of load can move 1X as far."
_MAY_BE_LIFT = "A change of load can move it as far."


class _Expectation(NamedTuple):
    """At one operating point, as a reading measures each quantity."""

    speed: float
    loads: Sequence[float] | None
    values: list[complex]
    off_fit: list[float]
    off_baseline: list[float]
    known: bool


class LoadWatch:
    """Of one baseline. `sample` is due every few minutes of steady running."""

    def __init__(self, usual: Usual, memory: Memory, sensitivity: float) -> None:
        self.usual, self.memory, self._sensitivity = usual, memory, sensitivity
        self._within, self._followed = Tolerances.of(usual, sensitivity), memory.followed(usual)
        self._values, self._scales = np.array(usual.values), np.array(usual.scales)
        self._per_cent = [
            (name, was, 1 if name.endswith("percent") else 100 / (abs(was) or 1))
            for name, was in usual.load.items()
        ]
        self._course = memory.course = memory.course or Course(
            Fit.blank(len(Place.of_baseline(len(usual.load)).terms()), QUANTITIES),
            again=memory.inherited is not None,
        )
        self._soon: Sequence[float] = ()
        self._late: Sequence[float] = ()
        self._block: list[tuple[Sequence[float], complex, complex, complex, list[float]]] = []
        self._block_s, self.sampled_s = 0.0, -inf
        self._expectation: _Expectation | None = None
        self.lasting: tuple[Fault, ...] = self._lasting()

    def started(self) -> None:
        self._course.running_hours, self._block, self._block_s, self._expectation = 0.0, [], 0.0, None
        self._soon = self._late = ()

    def sample(self, reading: Reading, faults: Sequence[Fault], time_s: float) -> None:
        course, elapsed_s = self._course, abs(time_s - self.sampled_s)
        lasted_s = min(elapsed_s, tuning.LONGEST_BLOCK_S) if elapsed_s < inf else 0.0
        course.running_hours += lasted_s / 3600
        self.sampled_s, self._expectation = time_s, None
        if (loads := self._loads(reading)) is None:
            return
        self._soon = _felt(self._soon, loads, exp(-elapsed_s / tuning.WARMING_S[0]))
        self._late = _felt(self._late, loads, exp(-elapsed_s / tuning.WARMING_S[1]))
        vectors = [self._measured(reading, quantity) for quantity in (ONE_X, TWO_X, POSITION)]
        if None in vectors or not len(reading.harmonics) or course.running_hours < tuning.WARM_UP_H:
            return
        if faults and not all(fault.foreign or quantities_of(fault) for fault in faults):  # most move 1X too
            return
        place = [self._speed(reading), *loads, *self._soon, *self._late]
        self._block.append((reading.harmonics, *vectors, place))  # type: ignore[arg-type]
        self._block_s += lasted_s
        if self._block_s >= tuning.BLOCK_S:
            self._close_block(time_s)

    def _close_block(self, time_s: float) -> None:
        (harmonics, *vectors, places), count = zip(*self._block, strict=True), len(self._block)
        values = np.empty(QUANTITIES, complex)
        values[:POSITION] = np.add.reduce(harmonics) * self.usual.gain
        values[ONE_X], values[TWO_X], values[POSITION] = map(sum, vectors)
        values = (values / count - self._values) / self._scales * self._followed
        (speed, *felt), each = [sum(column) / count for column in zip(*places, strict=True)], len(self._soon)
        place = Place(speed, felt[:each], felt[each : 2 * each], felt[2 * each :])
        hours = min(self._block_s, tuning.LONGEST_BLOCK_S) / 3600
        self._course.take(values, place, hours, time_s, self._within)
        self._block, self._block_s = [], 0.0
        if self.lasting or self._course.astray.any():
            self.lasting = self._lasting(values)

    def _lasting(self, values: Quantities | None = None) -> tuple[Fault, ...]:
        faults = lasting_faults(self._course.departure, self.usual, values, self._followed)
        self.memory.lasting = [fault.type for fault in faults]
        return faults

    def unexplained(self, faults: Sequence[Fault], reading: Reading) -> tuple[list[Fault], list[FaultType]]:
        """The faults that stand, and the types that cannot be judged at an operating point still so new."""
        kept, unjudged, expected = [], [], self._expected(reading)
        for fault in faults:
            quantities = quantities_of(fault)
            blind = not expected.loads and (
                quantities == [ONE_X] or (fault.type == "imbalance" and bool(quantities))
            )
            if blind and not self._could_be_load(expected, reading):
                kept.append(fault)
            elif quantities and all(self._explains(expected, reading, each) for each in quantities):
                unjudged += [fault.type] * (not expected.known)
            elif blind and fault.grade == 2:
                kept.append(replace(fault, grade=1, note=sentences(fault.note, _MAY_BE_LOAD)))
            elif quantities != [POSITION]:
                kept.append(fault)
            elif not self._is_realigned(expected, reading, faults):
                slight = (
                    not expected.loads
                    and (fault.size or 0.0) < tuning.LOAD_LIFT * self.usual.scales[POSITION]
                )
                kept.append(
                    replace(fault, grade=1, note=sentences(fault.note, _MAY_BE_LIFT)) if slight else fault
                )
        return kept, unjudged

    def off_course(self, reading: Reading) -> tuple[Fault, ...]:
        """A change of 1X that counts at once, though the baseline alone has room for it."""
        expected, one_x = self._expected(reading), self._measured(reading, ONE_X)
        if not (expected.loads and expected.known and self._followed[ONE_X]) or one_x is None:
            return ()
        size = abs(one_x - expected.values[ONE_X])
        if size < expected.off_fit[ONE_X]:
            return ()
        evidence = Evidence("direct", 1.0, (reading.rpm or 0.0) / 60, abs(one_x), abs(expected.values[ONE_X]))
        note = "The 1X vector is not where this load puts it."
        return (replace(Fault.by_rule("imbalance", 1, evidence, note), size=size),)

    def _is_realigned(self, expected: _Expectation, reading: Reading, faults: Sequence[Fault]) -> bool:
        """A misalignment moves the journal too."""
        position = self._measured(reading, POSITION)
        near = (
            position is not None
            and abs(position - expected.values[POSITION]) < tuning.REALIGNED * self.usual.scales[POSITION]
        )
        return near and any(fault.type == "misalignment" for fault in faults)

    def _explains(self, expected: _Expectation, reading: Reading, quantity: int) -> bool:
        value = self._measured(reading, quantity)
        return (
            value is not None
            and abs(value - expected.values[quantity]) < expected.off_fit[quantity]
            and abs(value - self.usual.values[quantity]) < expected.off_baseline[quantity]
        )

    def _could_be_load(self, expected: _Expectation, reading: Reading) -> bool:
        """Where no signal says what the load is: from the baseline, or from the mean of the first days."""
        if (one_x := self._measured(reading, ONE_X)) is None:
            return False
        room = 1 + tuning.WARMTH / tuning.LOAD_SHARE * (self._course.running_hours < tuning.WARM_UP_H)
        return any(
            abs(abs(ratio) - 1) < room * tuning.LOAD_SHARE
            and abs(degrees(phase(ratio))) < room * tuning.LOAD_DEG
            for ratio in (
                one_x / (centre or inf) for centre in (self.usual.values[ONE_X], expected.values[ONE_X])
            )
        )

    def _expected(self, reading: Reading) -> _Expectation:
        """It holds until the next sample, or until the operating point moves."""
        speed, loads, before = self._speed(reading), self._loads(reading), self._expectation
        if before and abs(speed - before.speed) < tuning.SAME_SPEED and _alike(loads, before.loads):
            return before
        course, now = self._course, loads or self._soon or [0.0] * len(self._per_cent)
        place = Place(speed, now, self._soon or now, self._late or now)
        expected, doubt = course.fit.at(place.terms())
        known, warming = doubt < tuning.KNOWN, course.running_hours < tuning.WARM_UP_H
        room = self._within.scatter + tuning.WARMTH * (1 / self._sensitivity + warming)
        off_fit, off_baseline = course.reach(place, doubt, room)
        if loads:
            expected += clipped(course.departure.settled, self._within.furthest)
        else:  # a machine that is seen to swing with its days will swing with its seasons too
            off_fit = self._within.scatter + tuning.SWINGS_TOO * course.departure.limit(0.0)
            off_fit[POSITION] = max(off_fit[POSITION], tuning.WARMTH)
            off_baseline = np.full(QUANTITIES, tuning.FURTHEST_REACH)
        off_fit *= np.multiply(self._followed, known or ~course.astray & bool(loads))
        self._expectation = _Expectation(
            speed,
            loads,
            (self._values + expected * self._scales).tolist(),
            (off_fit * self._scales).tolist(),
            (off_baseline * self._scales).tolist(),
            known,
        )
        return self._expectation

    def _speed(self, reading: Reading) -> float:
        return 100 * ((reading.rpm or 0.0) / self.usual.rpm - 1)

    def _loads(self, reading: Reading) -> list[float] | None:
        """In per cent away from commissioning: of a variable's own value there, unless it is one already."""
        process = reading.process or {}
        loads = [(process.get(name, inf) - was) * factor for name, was, factor in self._per_cent]
        return loads if sum(map(abs, loads)) < tuning.WILDEST_LOAD * len(loads) + 1 else None

    def _measured(self, reading: Reading, quantity: int) -> complex | None:
        """None where this record lacks what its baseline had."""
        usual = self.usual
        if quantity <= TWO_X:
            if (vector := reading.two_x if quantity else reading.one_x) is None:
                return None
            if not usual.phased[quantity]:
                return vector.amplitude
            return None if vector.phase_deg is None else as_complex(vector)
        if quantity < POSITION:
            return float(reading.harmonics[quantity]) * usual.gain if len(reading.harmonics) else None
        if usual.per_volt is None:
            return 0.0
        position = reading.gap_v if usual.per_volt else reading.position
        return position * (usual.per_volt or 1.0) if position is not None and isfinite(position) else None


def may_follow_load(fault: Fault) -> bool:
    """An instability or a rub comes and goes with load too, but with lines of its own.
    Load only scales a line."""
    return fault.type in _FOLLOW_LOAD or (fault.type in _OF_HARMONICS and _was_there(fault.evidence[0]))


def _was_there(line: Evidence) -> bool:
    return line.amplitude < tuning.MOST_GROWTH * (line.baseline or 0.0)


def quantities_of(fault: Fault) -> list[int]:
    """Those that a fault rests on. None, unless load may be all that there is to it."""
    if fault.grade > 2 or not may_follow_load(fault):
        return []
    quantities = []
    for line in fault.evidence:
        harmonic = round(line.order)
        if line.spectrum == "position":
            quantities.append(POSITION)
        elif (
            line.spectrum == "direct"
            and 0 < harmonic <= POSITION
            and abs(line.order - harmonic) < max(0.01 * harmonic, 1 / REVOLUTIONS)
        ):
            if harmonic > 2 and not _was_there(line):
                return []
            quantities.append(harmonic - 1)
        else:
            return []
    return quantities


def _felt(before: Sequence[float], loads: Sequence[float], kept: float) -> Sequence[float]:
    return [now + kept * (was - now) for now, was in zip(loads, before, strict=True)] if before else loads


def _alike(loads: Sequence[float] | None, others: Sequence[float] | None) -> bool:
    if loads is None or others is None:
        return loads is others
    return all(abs(one - other) < 1 for one, other in zip(loads, others, strict=True))
