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
        faults: tuple[Fault, ...] = ()
        tentative: tuple[str, ...] = ()
        bad_signal = None
        for name, each in self._sight(reading, time_s).items():
            if each.held and each.fault:
                faults += (each.fault,)
            elif each.held:
                bad_signal = each
            if each.held and not each.confirmed:
                tentative += (name,)
        if faults or bad_signal:
            takes_over = bool(reading.faults if faults else reading.reason)
        else:  # but `healthy` never stands for a level over its limit
            before = last.state if last else reading.state
            settled = before in (reading.state, "fault", "bad_signal") or self._over(self._standing_s, time_s)
            takes_over = settled or reading.breach is not None
        if takes_over:
            self._standing, self._standing_s = reading, time_s
        standing = self._standing or reading
        if bad_signal and not standing.reason:
            tentative = tuple([name for name in tentative if name != "bad_signal"])
        if faults == standing.faults and not tentative:
            return standing
        return replace(standing, faults=faults, tentative=tentative)

    def _over(self, seen_s: float, time_s: float, hold_s: float | None = None) -> bool:
        return abs(time_s - seen_s) >= (hold_s or self._hold_s)  # a source's clock may also step back

    def _sight(self, reading: Reading, time_s: float) -> dict[str, _Sighting]:
        """Note what it shows, and give all that was seen lately: its own first, in their order."""
        earlier, self._sightings = self._sightings, {}
        for fault in (*reading.faults, None) if reading.reason else reading.faults:
            name = fault.type if fault else "bad_signal"
            if name in self._sightings:
                continue
            own = self._sightings[name] = earlier.pop(name) if name in earlier else _Sighting(time_s)
            rise = (fault.grade - own.fault.grade if fault and own.fault else 0) if own.held else 1
            if rise > 0:
                self._lengthen_hold_on_relapse(time_s)
            if rise >= 0 or self._over(own.at_grade_s, time_s):
                own.fault, own.at_grade_s = fault, time_s
                self._recovered_s = time_s if rise < 0 else self._recovered_s
            own.seen_s, own.missed, own.held = time_s, 0, True
            if not own.confirmed:
                own.confirmed = _is_sure(fault) or self._over(own.first_s, time_s, tuning.CONFIRM_AFTER_S)
        for name, own in earlier.items():
            own.missed += 1
            if own.held and self._over(own.seen_s, time_s):
                own.held, self._recovered_s = False, time_s
            lately = own.missed < tuning.FORGET_AFTER_RECORDS or not self._over(
                own.seen_s, time_s, tuning.FORGET_AFTER_S
            )
            if own.held or lately:
                self._sightings[name] = own
        return self._sightings

    def _lengthen_hold_on_relapse(self, time_s: float) -> None:
        if self._recovered_s > -inf:
            relapse = abs(time_s - self._recovered_s) < tuning.RELAPSE_HOLDS * self._hold_s
            longer_s = min(2 * self._hold_s, tuning.MAX_HOLD_FACTOR * self._base_hold_s)
            self._hold_s, self._recovered_s = longer_s if relapse else self._base_hold_s, -inf


def _is_sure(fault: Fault | None) -> bool:
    """Whether it needs no second sighting."""
    if fault is None:
        return False
    return fault.grade > 1 or (fault.confidence >= tuning.SURE and not FAULTS[fault.type].seen_twice)
