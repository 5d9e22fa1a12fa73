"""What happens to a simulated machine over time: its faults, its speed and its load."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ConfigDict, Field, field_validator, model_validator

from rotorwatch.config import Strict
from rotorwatch.plant.schema import Name
from rotorwatch.verdicts.catalogue import FaultType

Series = NDArray[np.float64]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Size = Annotated[float, Field(ge=0, le=100)]
Knots = Annotated[tuple[tuple[Seconds, Annotated[float, Field(ge=0, le=2)]], ...], Field(min_length=1)]


class SimulatedFault(Strict):
    """A fault that appears at `start_s` with `start_size` and grows evenly to `size` over `ramp_s`.

    A rotor fault's size is its main line over the healthy 1X. A rolling-bearing fault's is the RMS of its
    impacts over the healthy noise, and an axial shift's is the movement over the point's alert limit. A
    `shaft_position` of size 1 sinks the journal by 400 um. Vane passing, a belt and twice the supply are
    velocities over the healthy 1X's, and a gear's first sidebands a fifth of that. Cavitation of size 1 is
    three times the healthy noise.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: FaultType
    start_s: Seconds = 0
    ramp_s: Seconds = 0
    end_s: Seconds | None = None
    size: Size = 0.8
    start_size: Size = 0
    casing: Name | None = None
    """Default: the whole train."""
    location: Name | None = None
    """The bearing where it is strongest. Default: all alike."""
    order: Annotated[float, Field(gt=0, lt=16)] | None = None
    """Of whirl, surge or an unknown line. For a rub, 0.5 or 0.3333 gives the locked subharmonic kind."""
    cycle_hz: Annotated[float, Field(gt=0, le=10)] | None = None
    """Makes a surge deep: the flow breaks down and recovers at this rate."""

    @model_validator(mode="after")
    def _meaningful(self) -> Self:
        if self.end_s is not None and self.end_s <= self.start_s:
            raise ValueError("end_s is not after start_s")
        if self.cycle_hz and self.type != "surge":
            raise ValueError("only surge takes cycle_hz")
        if self.order and self.type not in ("oil_whirl", "surge", "rub", "unknown"):
            raise ValueError(f"{self.type} takes no order")
        return self

    def size_at(self, times_s: Series) -> Series:
        grown = np.clip((times_s - self.start_s) / self.ramp_s, 0, 1) if self.ramp_s else 1.0
        present = (times_s >= self.start_s) & (times_s < (self.end_s or np.inf))
        return np.where(present, self.start_size + (self.size - self.start_size) * grown, 0.0)


class Schedule(Strict):
    """(seconds, fraction of rated) knots, joined by straight lines and held before and after."""

    speed: Knots = ((0, 1),)
    load: Knots = ((0, 0.85),)

    @field_validator("speed", "load")
    @classmethod
    def _in_time_order(cls, knots: Knots) -> Knots:
        if any(later[0] <= earlier[0] for earlier, later in pairwise(knots)):
            raise ValueError("times must rise from one knot to the next")
        return knots


class Motion:
    """A schedule as functions of time. Travel is the time that the turns so far would take at rated speed."""

    def __init__(self, schedule: Schedule) -> None:
        self._times, self._speeds = np.array(schedule.speed, dtype=float).T
        self._load = np.array(schedule.load, dtype=float).T
        steps = np.diff(self._times)
        self._slopes = np.append(np.diff(self._speeds) / steps, 0.0)
        self._travels = np.append(0.0, np.cumsum(steps * (self._speeds[1:] + self._speeds[:-1]) / 2))

    def speed(self, times_s: ArrayLike) -> Series:
        return np.asarray(np.interp(np.asarray(times_s), self._times, self._speeds))

    def load(self, times_s: ArrayLike) -> Series:
        return np.asarray(np.interp(np.asarray(times_s), self._load[0], self._load[1]))

    def travel(self, times_s: ArrayLike) -> Series:
        times = np.asarray(times_s, dtype=float)
        knot = np.maximum(np.searchsorted(self._times, times, side="right") - 1, 0)
        since = times - self._times[knot]
        slope = np.where(since < 0, 0.0, self._slopes[knot])
        return np.asarray(self._travels[knot] + since * (self._speeds[knot] + slope * since / 2))

    def time_of(self, travels: Series) -> Series:
        """The inverse of `travel`; not finite where the shaft stops for good before it gets there."""
        knot = np.maximum(np.searchsorted(self._travels, travels, side="right") - 1, 0)
        left, speed = travels - self._travels[knot], self._speeds[knot]
        slope = np.where(left < 0, 0.0, self._slopes[knot])
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self._times[knot] + 2 * left / (speed + np.sqrt(speed**2 + 2 * slope * left)))
