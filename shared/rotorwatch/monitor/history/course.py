"""Where a sound machine's lines and journal go with speed and load, and what may be learned of that."""

from dataclasses import dataclass, field
from math import exp
from typing import NamedTuple, Self

import numpy as np

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.departure import Departure
from rotorwatch.monitor.history.fit import Fit, Place, Quantities, Terms
from rotorwatch.monitor.history.stored import Array
from rotorwatch.verdicts.usual import ONE_X, POSITION, QUANTITIES, Usual

_NEVER = 1e3


class Tolerances(NamedTuple):
    """As shares of each quantity's scale."""

    scatter: Quantities
    """What one record may be off by chance."""
    warmth: Quantities
    """What may be learned at a load that has not changed."""
    least: Quantities
    furthest: Quantities
    """The least lasting change that counts: against the last few days, and against the course."""

    @classmethod
    def of(cls, usual: Usual, sensitivity: float) -> Self:
        scatter = tuning.SPREADS * np.divide(usual.spreads, usual.scales)
        warmth, coarser = np.full(QUANTITIES, 2 * tuning.WARMTH), np.full(QUANTITIES, tuning.COARSER_LINE)
        warmth[[ONE_X, POSITION]], coarser[[ONE_X, POSITION]] = tuning.WARMTH, (1.0, tuning.COARSER_POSITION)
        coarser /= sensitivity
        if usual.casing:  # its lines double on a sound machine, so load only ever excuses them
            return cls(scatter, 3 * warmth, _NEVER * coarser, _NEVER * coarser)
        if not usual.load:  # what load does is scatter here, and the season's load is no fault
            return cls(scatter, warmth + tuning.FURTHEST_REACH, tuning.BLIND * coarser, _NEVER * coarser)
        return cls(scatter, warmth, tuning.LASTING * coarser, tuning.FAR * coarser)


@dataclass(slots=True)
class Course:
    """It learns all of its first two days, and after that only operating points that it does not know."""

    fit: Fit
    departure: Departure = field(default_factory=Departure)
    hours: float = 0.0
    """Learned from, up to the two days."""
    proven: Fit | None = None
    """The fit without what is provisional: that has yet to be followed by sound running at a known point."""
    trial: list[Array] = field(default_factory=list)
    """How far such running has been off the proven fit, a block each."""
    nearest: Array | None = None
    """The block most like the baseline that it has seen at the baseline's load."""
    again: bool = False
    """Whether it takes the place of one that was lost, and so may have begun at any time."""
    running_hours: float = tuning.MEMORY_OF_START_H
    """Since the last start."""
    astray: Array = field(default_factory=lambda: np.zeros(QUANTITIES, bool))
    """Which quantities were off course in the last running at known operating points."""

    @property
    def learned(self) -> bool:
        return self.hours >= tuning.LEARN_H

    def reach(self, place: Place, doubt: float, room: Quantities) -> tuple[Quantities, Quantities]:
        """How far this operating point may lie from the fit, given its `doubt`, and from the baseline."""
        return (
            room + min(tuning.DOUBTS * doubt, tuning.FURTHEST_REACH - tuning.WARMTH),
            room + tuning.DOUBTS * tuning.BY_LOAD * place.way + np.abs(self.departure.settled),
        )

    def take(self, values: Quantities, place: Place, hours: float, time_s: float, within: Tolerances) -> None:
        """A block's means."""
        terms, departure = place.terms(), self.departure
        least = within.least if self.learned else np.maximum(within.least, within.warmth)
        least = least * (1 + exp(-self.running_hours / tuning.SETTLING_H))
        if self.proven:
            self._try(self.proven, values, terms, least)
        expected, doubt = self.fit.at(terms)
        off, known = values - expected, doubt < tuning.KNOWN
        if known:
            departure.weigh(off, hours, time_s, least, within.furthest)
            self.astray = departure.standing | (
                np.abs(departure.recent) > tuning.ASTRAY * departure.limit(least)
            )
        if (known and self.learned) or self.astray.any():
            return
        off -= departure.settled + departure.added * self.learned
        off_fit, off_baseline = self.reach(place, doubt, within.warmth + within.scatter)
        if (np.abs(off) < off_fit).all() and (np.abs(values) < off_baseline).all():
            self.proven = self.proven or (None if known or not self.hours else self.fit)
            self.fit = self.fit.taught(terms, off, hours)
            if not self.learned:
                self._mature(values, place, hours, within)

    def _try(self, proven: Fit, values: Quantities, terms: Terms, least: Quantities) -> None:
        """A change that is still there at a known operating point did not come with the new one."""
        expected, doubt = proven.at(terms)
        if doubt >= tuning.KNOWN:
            return
        self.trial.append(values - expected - self.departure.settled)
        off, count = sum(self.trial) / len(self.trial), len(self.trial)
        if (
            np.abs(off) > tuning.ASTRAY * self.departure.limit(least) * (tuning.TRIAL_BLOCKS / count) ** 0.5
        ).any():
            self.fit, self.departure.recent = proven, np.asarray(off)
        elif count < tuning.TRIAL_BLOCKS:
            return
        self.proven, self.trial = None, []

    def _mature(self, values: Quantities, place: Place, hours: float, within: Tolerances) -> None:
        self.hours += hours
        at_baseline = place.loads and place._replace(late=()).way < tuning.SAME_LOAD
        if at_baseline and (self.nearest is None or abs(values[ONE_X]) < abs(self.nearest[ONE_X])):
            self.nearest = values
        if not self.learned:
            return
        self.departure.count_as_scatter(np.ones(QUANTITIES, bool))
        # A course that does not pass by its baseline began after a change, and has learned that too.
        off, allowed = self.nearest, np.maximum(2 * within.least, within.scatter)
        if self.again:
            off, doubt = self.fit.at(Place.of_baseline(len(place.loads)).terms())
            allowed = within.least + doubt
        if off is not None:
            self.fit, self.proven = self.fit.shifted(-off * (np.abs(off) > allowed)), None
