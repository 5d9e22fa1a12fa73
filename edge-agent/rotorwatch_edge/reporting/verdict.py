"""When a point's verdict counts as changed: worse at once, better only after a hold."""

import math
from typing import NamedTuple

from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Fault, Reading, State

RELAPSE_HOLDS = 8
"""A point that gets worse within this many holds of recovering is flickering, and its hold doubles."""
MAX_HOLD_FACTOR = 16


class _Held(NamedTuple):
    fault: Fault
    at_grade_s: float
    seen_s: float


class HeldVerdict:
    """Every fault, grade and state stands until it has not been seen for the hold, in measurement time.

    So no pattern of flicker, between two faults or between a fault and a bad signal, makes a stream of
    changes. A held fault outranks a bad signal, which outranks the other states.
    """

    __slots__ = ("_base_hold_s", "_faults", "_hold_s", "_recovered_s", "_state_seen_s", "reading")

    def __init__(self, hold_s: float) -> None:
        self._base_hold_s = self._hold_s = hold_s
        self._faults: dict[FaultType, _Held] = {}
        self._state_seen_s = 0.0
        self._recovered_s = -math.inf
        self.reading: Reading | None = None
        """The latest reading in the held state."""

    @property
    def faults(self) -> tuple[Fault, ...]:
        return tuple(held.fault for held in self._faults.values())

    def update(self, reading: Reading, time_s: float) -> bool:
        """Whether the verdict changed. A first reading that shows nothing wrong is no change."""
        before: State | None = self.reading.state if self.reading else None
        if reading.state == before and not self._faults:
            self.reading, self._state_seen_s = reading, time_s
            return False
        worse, better = self._update_faults(reading, time_s)
        if self._faults:
            takes_over = bool(reading.faults)
        elif before is None or before == "fault":
            takes_over, worse = True, before is None and reading.state == "bad_signal"
        else:
            worse = reading.state == "bad_signal"
            better = not worse and self._over(self._state_seen_s, time_s)
            takes_over = worse or better
        if takes_over:
            self.reading, self._state_seen_s = reading, time_s
        if worse:
            self._lengthen_hold_on_relapse(time_s)
        elif better:
            self._recovered_s = time_s
        return worse or better

    def _over(self, seen_s: float, time_s: float) -> bool:
        return abs(time_s - seen_s) >= self._hold_s  # a source's clock may also step back

    def _update_faults(self, reading: Reading, time_s: float) -> tuple[bool, bool]:
        worse = better = False
        faults: dict[FaultType, _Held] = {}
        for fault in reading.faults:
            held = self._faults.pop(fault.type, None)
            if held and fault.grade < held.fault.grade and not self._over(held.at_grade_s, time_s):
                faults[fault.type] = held._replace(seen_s=time_s)
                continue
            faults[fault.type] = _Held(fault, time_s, time_s)
            worse |= held is None or fault.grade > held.fault.grade
            better |= held is not None and fault.grade < held.fault.grade
        for fault_type, held in self._faults.items():
            if self._over(held.seen_s, time_s):
                better = True
            else:
                faults[fault_type] = held
        self._faults = faults
        return worse, better

    def _lengthen_hold_on_relapse(self, time_s: float) -> None:
        if self._recovered_s == -math.inf:
            return
        if abs(time_s - self._recovered_s) < RELAPSE_HOLDS * self._hold_s:
            self._hold_s = min(2 * self._hold_s, MAX_HOLD_FACTOR * self._base_hold_s)
        else:
            self._hold_s = self._base_hold_s
        self._recovered_s = -math.inf
