"""Each machine's worst state and level over time, in bounded memory, and how long it was watched."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rotorwatch.protocol.messages import PointReport, Report
from rotorwatch.verdicts.levels import PointLevels

MAX_STEPS = 400
MONTH_S = 365.25 * 86_400 / 12
GAP_S, GAP_INTERVALS = 26 * 3600.0, 3
"""A silence is a gap in the archive if it is longer than a daily export's, and than so many of the last."""
LONGEST_STEP_S = 12 * 3600.0
"""Between a calm machine's summaries, so that they never pass for a gap."""
STATES = (
    "stopped",
    "transient",
    "healthy",
    "no_baseline",
    "bad_signal",
    "grade1",
    "grade2",
    "grade3",
    "grade4",
)
"""A step shows the last of these that it holds."""


class Step(NamedTuple):
    state: int
    share: float
    """The highest of its points' levels, as a share of that point's alert limit. 0 if none has one."""

    def with_(self, other: "Step | None") -> "Step":
        return Step(max(self.state, other.state), max(self.share, other.share)) if other else self


@dataclass
class MachineTimeline:
    step_s: float = 1.0
    steps: dict[int, Step] = field(default_factory=dict)
    first_s: float | None = None
    last_s: float = 0.0
    watched_s: float = 0.0
    _interval_s: float = 0.0

    def add(self, time_s: float, step: Step) -> None:
        if self.first_s is None:
            self.first_s = self.last_s = time_s
        if (interval_s := time_s - self.last_s) > 0:
            self.watched_s += interval_s if interval_s <= max(GAP_S, GAP_INTERVALS * self._interval_s) else 0
            self.last_s, self._interval_s = time_s, interval_s
        while self.last_s - self.first_s > MAX_STEPS * self.step_s:
            finer, self.steps, self.step_s = self.steps, {}, 2 * self.step_s
            for index, each in finer.items():
                self.steps[index // 2] = each.with_(self.steps.get(index // 2))
        index = int(time_s // self.step_s)
        self.steps[index] = step.with_(self.steps.get(index))


class Timelines(defaultdict[str, MachineTimeline]):
    def __init__(self) -> None:
        super().__init__(MachineTimeline)

    @property
    def machine_months(self) -> float:
        return sum(each.watched_s for each in self.values()) / MONTH_S

    def add(self, report: Report, levels: Mapping[str, PointLevels]) -> None:
        steps = [_step(reading, levels.get(reading.point)) for reading in report.readings]
        worst = Step(max(step.state for step in steps), max(step.share for step in steps))
        self[report.machine].add(report.measured_at.timestamp(), worst)


def _step(reading: PointReport, levels: PointLevels | None) -> Step:
    state: str = reading.state
    if reading.faults:
        state = f"grade{max(fault.grade for fault in reading.faults)}"
    elif state == "healthy" and reading.basis != "baseline":
        state = "no_baseline"
    level = (reading.overall.value if reading.overall else 0.0) or abs(reading.position or 0.0)
    return Step(STATES.index(state), level / levels.limits.alert if levels and levels.limits else 0.0)
