"""Eq. 19's running mode, over the records of the last quarter of an hour."""

from collections import Counter, deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from rotorwatch.monitor.history.tuning import BOUTS, VOTE_LIFE_S
from rotorwatch.verdicts.reading import Fault

_COME_AND_GO = ("oil_whirl", "oil_whip", "rub")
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
        self._latest: tuple[Fault, ...] = ()
        self._agreeing = 0
        """How many of the latest votes are for the same types and grades."""

    def clear(self) -> None:
        self._votes.clear()
        self._faulty.clear()
        self._latest = ()

    def cast(self, faults: tuple[Fault, ...], time_s: float) -> tuple[Fault, ...]:
        """Add a record's faults, and give those of the majority. A tie goes to the latest."""
        votes, faulty = self._votes, self._faulty
        if not (faults or faulty):  # old votes need go only once there is something to count
            votes.append((time_s, faults))
            return faults
        while votes and (len(votes) == votes.maxlen or abs(time_s - votes[0][0]) > VOTE_LIFE_S):
            if votes.popleft()[1]:
                faulty.popleft()
        votes.append((time_s, faults))
        self._latest, self._agreeing = faults, self._agreeing + 1 if agree(faults, self._latest) else 1
        if faults:
            faulty.append(faults)
        if self._agreeing >= len(votes):
            return faults
        if 2 * len(faulty) + bool(faults) > len(votes):
            return tuple(_commonest(faulty))
        return tuple(self._coming_and_going()) if len(faulty) >= BOUTS else ()

    def _coming_and_going(self) -> list[Fault]:
        """An instability or a rub on its threshold has no majority, and is there all the same."""
        leads = [faults[0].type if faults else None for _, faults in self._votes]
        bouts = Counter(kind for kind, _ in groupby(leads) if kind in _COME_AND_GO)
        return [
            fault
            for kind, count in bouts.items()
            if count >= BOUTS
            for fault in _commonest([faults[:1] for faults in self._faulty if faults[0].type == kind])
        ]


def agree(faults: Sequence[Fault], others: Sequence[Fault]) -> bool:
    """In types and grades."""
    if len(faults) == 1 == len(others):
        return faults[0].type == others[0].type and faults[0].grade == others[0].grade
    return [(fault.type, fault.grade) for fault in faults] == [(fault.type, fault.grade) for fault in others]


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
