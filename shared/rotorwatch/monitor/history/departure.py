"""Evidence, added up over hours and days, that quantities have left their course."""

from dataclasses import dataclass, field
from functools import partial
from math import exp

import numpy as np

from rotorwatch.monitor.history import tuning
from rotorwatch.monitor.history.fit import Quantities
from rotorwatch.monitor.history.stored import Array
from rotorwatch.verdicts.usual import QUANTITIES

_vectors, _numbers, _flags = (partial(np.zeros, QUANTITIES, kind) for kind in (complex, float, bool))


@dataclass(slots=True)
class Departure:
    """Seasons move a sound machine too, but slowly.

    So a small change counts against the last few days, and only a larger one against the course itself.
    """

    settled: Array = field(default_factory=_vectors)
    """Off the course, over days. It stays put while a change stands."""
    added: Array = field(default_factory=_vectors)
    """Off that, over hours. No one block adds much."""
    recent: Array = field(default_factory=_vectors)
    """The same over fewer hours, and in full."""
    wander: Array = field(default_factory=_numbers)
    wander_hours: Array = field(default_factory=_numbers)
    """The sum of `added` squared, and the hours in it: how far this machine strays while it is sound."""
    stray: Array = field(default_factory=_numbers)
    """The present excursion's share of that sum. It counts once it has passed."""
    stray_hours: Array = field(default_factory=_numbers)
    last: Array = field(default_factory=_vectors)
    jumps: Array = field(default_factory=lambda: np.zeros((tuning.JUMPS, QUANTITIES), np.float32))
    """The latest block, and how far each of the last few was from the one before."""
    sudden: Array = field(default_factory=_flags)
    """Whether a change stands against the last few days."""
    far: Array = field(default_factory=_flags)
    """Whether one stands against the course."""
    took_hours: Array = field(default_factory=_numbers)
    """To go from nothing to standing."""
    began_s: Array = field(default_factory=_numbers)
    left_s: Array = field(default_factory=_numbers)
    """When `added`, and when the whole departure, was last small."""

    @property
    def standing(self) -> Quantities:
        return self.sudden | self.far

    def limit(self, least: Quantities | float) -> Quantities:
        return np.maximum(
            least, tuning.WANDERS * np.sqrt(self.wander / (self.wander_hours + tuning.EVIDENCE_H))
        )

    def weigh(
        self, off: Quantities, hours: float, time_s: float, least: Quantities, furthest: Quantities
    ) -> None:
        """A block that is `off` the course. `least` and `furthest` are the floors of the two limits."""
        limit, change = self.limit(least), off - self.settled
        self.recent += _share(hours, tuning.RECENT_H) * (change - self.recent)
        if self.sudden.any():  # what was gross need not fade
            gone = np.abs(self.recent) > tuning.GONE * np.maximum(limit, np.abs(change))
            self.recent[gone] = self.added[gone] = 0
        # Scatter may keep a change from being found, but ends none that stands.
        bar = np.maximum(limit, self._by_chance(off, hours))
        change = clipped(change, tuning.CLIP * bar)
        self.added += _share(hours, tuning.EVIDENCE_H) * (change - self.added)
        size = np.abs(self.added)
        whole = np.abs(self.settled + self.added) / np.maximum(furthest, np.where(self.far, limit, bar))
        small, over = size < tuning.BEGUN * limit, size > bar
        if self.sudden.any() or over.any():
            self._judge(over, limit, time_s)
        self.far = whole > np.where(self.far, tuning.RELEASE, 1.0)
        self.began_s[small | (self.began_s == 0)] = time_s
        self.left_s[(whole < tuning.BEGUN) | (self.left_s == 0)] = time_s
        sound = ~self.sudden
        self.settled += _share(hours, tuning.SETTLING_H) * change * sound
        usual = sound & (bar == limit)
        self.stray += size**2 * hours * usual
        self.stray_hours += hours * usual
        self.count_as_scatter(small)

    def count_as_scatter(self, passed: Quantities) -> None:
        self.wander += self.stray * passed
        self.wander_hours += self.stray_hours * passed
        self.stray[passed] = self.stray_hours[passed] = 0

    def _by_chance(self, off: Quantities, hours: float) -> Quantities:
        """What blocks that scatter as the latest do may add up to.

        Pickup within a line's peak beats with it, and comes and goes for days. A step jumps only once.
        """
        self.jumps[1:], self.jumps[0] = self.jumps[:-1], np.abs(off - self.last) * hours**0.5
        self.last = off.copy()
        return np.asarray(tuning.BY_CHANCE * np.sort(self.jumps, axis=0)[-1 - tuning.REAL_JUMPS])

    def _judge(self, over: Quantities, limit: Quantities, time_s: float) -> None:
        home = over & (np.abs(self.settled + self.recent) < np.abs(self.settled) / 2)  # as after a repair
        self.settled[home] += self.recent[home]
        self.added[home] = self.recent[home] = self.stray[home] = 0
        self.took_hours[~self.sudden] = np.abs(time_s - self.began_s[~self.sudden]) / 3600
        self.sudden = ~home & (over | (self.sudden & (np.abs(self.recent) > limit / 2)))


def clipped(values: Quantities, most: Quantities) -> Quantities:
    return values / np.maximum(np.abs(values) / most, 1.0)


def _share(hours: float, over_hours: float) -> float:
    return 1 - exp(-hours / over_hours)
