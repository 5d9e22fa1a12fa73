"""Eq. 19's running mode, over the records of the last quarter of an hour."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TypeVar

from rotorwatch.monitor.history.tuning import VOTE_LIFE_S
from rotorwatch.verdicts.reading import Fault

Value = TypeVar("Value", bound=Hashable)


def mode(values: Sequence[Value]) -> Value:
    """The commonest value; of equally common ones, the latest."""
    return max(reversed(values), key=values.count)


def running_mode(values: Sequence[Value], window: int) -> list[Value]:
    """Eq. 19: each value becomes the mode of the last `window`."""
    return [mode(values[max(end - window, 0) : end]) for end in range(1, len(values) + 1)]


class Votes:
    def __init__(self, window: int) -> None:
        self._votes: deque[tuple[float, tuple[Fault, ...]]] = deque(maxlen=window)
        self._faulty: deque[tuple[Fault, ...]] = deque()

    def clear(self) -> None:
        self._votes.clear()
        self._faulty.clear()

    def cast(self, faults: tuple[Fault, ...], time_s: float) -> Sequence[Fault]:
        """Add a record's faults, and give those of the majority. A tie goes to the latest."""
        votes, faulty = self._votes, self._faulty
        while votes and (len(votes) == votes.maxlen or abs(time_s - votes[0][0]) > VOTE_LIFE_S):
            if votes.popleft()[1]:
                faulty.popleft()
        votes.append((time_s, faults))
        if faults:
            faulty.append(faults)
        return _commonest(faulty) if 2 * len(faulty) + bool(faults) > len(votes) else ()


def _commonest(votes: Sequence[tuple[Fault, ...]]) -> list[Fault]:
    """Faults in at least half of the votes, or else the commonest: each as last seen, at its modal grade."""
    by_type: dict[str, list[Fault]] = {}
    for vote in reversed(votes):
        for fault in vote:
            by_type.setdefault(fault.type, []).append(fault)
    common = [found for found in by_type.values() if 2 * len(found) >= len(votes)] or [
        max(by_type.values(), key=len)
    ]
    graded = [(found[0], mode([fault.grade for fault in reversed(found)])) for found in common]
    return [fault if fault.grade == grade else replace(fault, grade=grade) for fault, grade in graded]
