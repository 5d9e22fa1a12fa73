"""When a point's verdict counts as changed: worse at once, better only after a hold."""

from dataclasses import dataclass, replace
from math import inf

from rotorwatch.monitor.history import tuning
from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch.verdicts.reading import Fault, Reading


@dataclass(slots=True)
class _Sighting:
    """A fault type, or a bad signal, that was seen lately."""

    first_s: float
    fault: Fault | None = None
    at_grade_s: float = 0.0
    seen_s: float = 0.0
    missed: int = 0
    """Records since."""
    held: bool = False
    confirmed: bool = False


class Hold:
    """Every fault, grade and state stands until it has not been seen for the hold, in measurement time.

    So no pattern of flicker, between two faults or between a fault and a bad signal, makes a stream of
    changes. A held fault outranks a bad signal, which outranks the other states.
    """

    def __init__(self, hold_s: float) -> None:
        self._base_hold_s = self._hold_s = hold_s
        self._sightings: dict[str, _Sighting] = {}
        self._recovered_s = self._standing_s = -inf
        self._standing: Reading | None = None
        """The latest reading in the held state."""

    def update(self, reading: Reading, time_s: float) -> Reading:
        """The verdict that stands, with the measurements of the latest reading that bore it out."""
        last = self._standing
        if last and last.state == reading.state and not (reading.faults or reading.reason or self._sightings):
            self._standing, self._standing_s = reading, time_s
            return reading
        seen: dict[str, Fault | None] = {fault.type: fault for fault in reading.faults}
        if reading.reason:
            seen["bad_signal"] = None
        held = self._sight(seen, time_s) if seen or self._sightings else {}
        faults = tuple([each.fault for each in held.values() if each.fault])
        before = self._standing.state if self._standing else reading.state
        if held:
            takes_over = bool(reading.faults if faults else reading.reason)
        else:  # but `healthy` never stands for a level over its limit
            settled = before in (reading.state, "fault", "bad_signal") or self._over(self._standing_s, time_s)
            takes_over = settled or reading.breach is not None
        if takes_over:
            self._standing, self._standing_s = reading, time_s
        standing = self._standing or reading
        shown = [(name, each) for name, each in held.items() if each.fault or standing.reason]
        tentative = tuple([name for name, each in shown if not each.confirmed])
        if faults == standing.faults and not tentative:
            return standing
        return replace(standing, faults=faults, tentative=tentative)

    def _over(self, seen_s: float, time_s: float, hold_s: float | None = None) -> bool:
        return abs(time_s - seen_s) >= (hold_s or self._hold_s)  # a source's clock may also step back

    def _sight(self, seen: dict[str, Fault | None], time_s: float) -> dict[str, _Sighting]:
        """Note what is seen, and give all that is held: the seen first, in their order."""
        earlier, self._sightings = self._sightings, {}
        for name, fault in seen.items():
            own = self._sightings[name] = earlier.pop(name) if name in earlier else _Sighting(time_s)
            rise = (fault.grade - own.fault.grade if fault and own.fault else 0) if own.held else 1
            if rise > 0:
                self._lengthen_hold_on_relapse(time_s)
            if rise >= 0 or self._over(own.at_grade_s, time_s):
                own.fault, own.at_grade_s = fault, time_s
                self._recovered_s = time_s if rise < 0 else self._recovered_s
            own.seen_s, own.missed, own.held = time_s, 0, True
            sure = fault and (
                fault.grade > 1 or (fault.confidence >= tuning.SURE and not FAULTS[name].seen_twice)
            )
            own.confirmed = bool(
                own.confirmed or sure or self._over(own.first_s, time_s, tuning.CONFIRM_AFTER_S)
            )
        for name, own in earlier.items():
            own.missed += 1
            if own.held and self._over(own.seen_s, time_s):
                own.held, self._recovered_s = False, time_s
            lately = own.missed < tuning.FORGET_AFTER_RECORDS or not self._over(
                own.seen_s, time_s, tuning.FORGET_AFTER_S
            )
            if own.held or lately:
                self._sightings[name] = own
        return {name: own for name, own in self._sightings.items() if own.held}

    def _lengthen_hold_on_relapse(self, time_s: float) -> None:
        if self._recovered_s > -inf:
            relapse = abs(time_s - self._recovered_s) < tuning.RELAPSE_HOLDS * self._hold_s
            longer_s = min(2 * self._hold_s, tuning.MAX_HOLD_FACTOR * self._base_hold_s)
            self._hold_s, self._recovered_s = longer_s if relapse else self._base_hold_s, -inf
