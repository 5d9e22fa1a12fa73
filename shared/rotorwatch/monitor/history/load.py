"""1X judged against its course over load: what load explains is no fault, and a small change that stays
is."""

from collections.abc import MutableMapping
from dataclasses import replace
from datetime import UTC, datetime
from math import inf, isfinite

import numpy as np

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.course import Course
from rotorwatch.monitor.history.vectors import as_complex
from rotorwatch.verdicts.reading import Evidence, Fault, Reading
from rotorwatch.verdicts.usual import Usual

Courses = MutableMapping[str, Course]
"""By `Usual.key` and load variables."""


def loads_of(reading: Reading, usual: Usual) -> list[float] | None:
    """In per cent away from commissioning: of a variable's own value there, unless it is one already."""
    loads = [
        ((reading.process or {}).get(name, inf) - was)
        * (1 if name.endswith("percent") else 100 / (abs(was) or 1))
        for name, was in usual.load.items()
    ]
    return loads if loads and isfinite(sum(loads)) else None


class LoadWatch:
    def __init__(self, courses: Courses, sensitivity: float) -> None:
        self._courses, self._sensitivity = courses, sensitivity
        self._course: Course | None = None
        self._key, self._sampled_s, self._block_s = "", -inf, 0.0
        self._block: list[tuple[complex, list[float]]] = []

    def refined(
        self, faults: tuple[Fault, ...], reading: Reading, usual: Usual, time_s: float
    ) -> tuple[tuple[Fault, ...], bool]:
        """Of a steady record: its faults, and whether a change of 1X could be judged."""
        if self._course is None or usual.key != self._key:
            self._key, self._block = usual.key, []
            self._course = self._courses.setdefault(" ".join([usual.key, *usual.load]), Course())
        course, due = self._course, abs(time_s - self._sampled_s) >= tuning.SAMPLE_EVERY_S
        if not (due or faults or course.standing):
            return faults, True
        ratio, others = (
            as_complex(reading.one_x) / usual.values[0],
            tuple([f for f in faults if f.type != "imbalance"]),
        )
        if (loads := loads_of(reading, usual)) is None:
            return faults, not course.standing
        place = [*loads, 100 * ((reading.rpm or 0.0) / usual.rpm - 1)]
        if due:
            self._sample(course, ratio, place, time_s, sound=all(fault.foreign for fault in others))
        if reading.breach or not (course.standing or len(others) < len(faults)):
            return faults, True
        if (expected := course.expected(place)) is None:
            return (others, False) if course.within_reach(ratio, place) else (faults, not course.standing)
        if (
            abs(ratio - expected) > max(tuning.AT_ONCE / self._sensitivity, 5 * course.scatter)
            and others != faults
        ):
            return faults, True
        if not course.standing or not all(fault.foreign for fault in others):  # most faults move 1X too
            return others, True
        return (_departed(course, usual, ratio, expected, reading.rpm or 0.0), *others), True

    def _sample(
        self, course: Course, ratio: complex, place: list[float], time_s: float, *, sound: bool
    ) -> None:
        elapsed_s, self._sampled_s = abs(time_s - self._sampled_s), time_s
        course.feel(place[:-1], elapsed_s)
        if not self._block:
            self._block_s = 0.0
        self._block_s += min(elapsed_s, tuning.LONGEST_BLOCK_S) if isfinite(elapsed_s) else 0.0
        self._block.append((ratio, place))
        if not sound:
            self._block = []
        elif self._block_s >= tuning.BLOCK_S:
            ratios, places = zip(*self._block, strict=True)
            course.take(sum(ratios) / len(ratios), np.mean(places, axis=0).tolist(), self._block_s)
            limit = max(tuning.LASTING / self._sensitivity, tuning.SCATTERS * course.scatter)
            share, self._block = abs(course.departure) / limit, []
            course.standing = share > (tuning.RELEASE if course.standing else 1)
            if share < tuning.BEGUN:
                course.departed_s = time_s


def _departed(course: Course, usual: Usual, ratio: complex, expected: complex, rpm: float) -> Fault:
    size, one_x = abs(course.departure), abs(usual.values[0])
    since = (
        f" since about {datetime.fromtimestamp(course.departed_s, UTC):%Y-%m-%d %H:%M} UTC"
        if course.departed_s
        else ""
    )
    note = f"The 1X vector has stayed {100 * size:.0f} % from where this load puts it{since}."
    evidence = Evidence("trend", 1.0, rpm / 60, abs(ratio) * one_x, abs(expected) * one_x)
    return replace(Fault.by_rule("imbalance", 1, evidence, note), size=size * one_x)
