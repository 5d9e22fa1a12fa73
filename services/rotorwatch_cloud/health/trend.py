"""A level's trend, and when it will meet the next limit."""

from collections.abc import Sequence
from typing import Literal, NotRequired, cast

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from rotorwatch.signals.units import Unit, quantity
from rotorwatch.verdicts.reading import LimitSource
from rotorwatch_cloud.store.fields import Instant
from rotorwatch_cloud.store.layout import PointLayout

Series = NDArray[np.float64]

FAULTY_MIN_SAMPLES = 12
SOUND_MIN_SAMPLES = 48
"""Two days of hours, so that a warm afternoon is no trend on a machine without a fault."""
BINS = 24
"""Medians of bins shrug off spikes, and are nearer to independent than neighbouring readings are."""
SIGNIFICANT = 4.0
"""Standard errors. It is tried every hour on every machine, so it must be rare by chance."""
MATERIAL = 0.1
"""The least change over the window, as a share of the level."""
STILL_GOING = 0.4
"""The newer half's slope, as a share of the whole's."""
QUICKER = (1.0, 10.0)
"""How much sooner than anything so far suggests the limit may come, on a shaft probe and on a casing. A
rolling bearing jumps by far more than it has before. Data: the IMS and FEMTO runs to failure."""
HORIZON_S = 365 * 86_400.0


class Outlook(TypedDict):
    """Seconds from the trend's `at`. `latest_s` is null where the limit may not be met within a year."""

    limit: Literal["alert", "danger"]
    value: float
    expected_s: float
    earliest_s: float
    latest_s: float | None


class Trend(TypedDict):
    point_id: int
    point: str
    unit: str
    direction: Literal["rising", "falling"]
    at: Instant
    window_s: float
    level: float
    rate_per_hour: float
    time_to_limit: Outlook | None
    limits_from: NotRequired[LimitSource | None]


class _Line:
    """A least-squares line, seen from time zero, with errors widened for residuals that wander together."""

    def __init__(self, times: Series, values: Series) -> None:
        centred = times - times.mean()
        self.slope = float(centred @ values / (centred @ centred))
        self.now = float(values.mean() - self.slope * times.mean())
        self.fitted = self.now + self.slope * times
        residuals = values - self.fitted
        squares = float(residuals @ residuals)
        memory = min(max(float(residuals[1:] @ residuals[:-1]) / squares, 0.0), 0.9) if squares else 0.0
        self.scatter = (squares / (len(times) - 2)) ** 0.5
        self.slope_error = self.scatter * ((1 + memory) / (1 - memory) / float(centred @ centred)) ** 0.5

    def time_to(self, target: float, errors: float = 0.0) -> float:
        slope = self.slope + errors * self.slope_error
        return max(target - self.now - errors * self.scatter, 0.0) / slope if slope > 0 else np.inf


def fit_trend(
    times: Sequence[float], levels: Sequence[float], point_id: int, point: PointLayout, *, faulty: bool
) -> Trend | None:
    """The clearest trend over all the samples, their newer half, quarter and so on. None is no trend."""
    ages, sizes = np.asarray(times) - times[-1], np.abs(np.asarray(levels))
    fits, count = [], len(times)
    while count >= (FAULTY_MIN_SAMPLES if faulty else SOUND_MIN_SAMPLES):
        bin_times, bin_levels = _binned(ages[-count:]), _binned(sizes[-count:])
        if line := _sustained(bin_times, bin_levels):
            fits.append((line, bin_times, bin_levels))
        count //= 2
    if not fits:
        return None
    line, bin_times, bin_levels = min(fits, key=lambda fit: fit[0].slope_error / abs(fit[0].slope))
    timed = faulty or not _is_on_a_casing(point)  # a sound casing's level rises and falls by itself
    return Trend(
        point_id=point_id,
        point=point["name"],
        unit=point["unit"],
        direction="rising" if line.slope > 0 else "falling",
        at=times[-1],
        window_s=-float(bin_times[0]),
        level=max(line.now, 0.0),
        limits_from=point.get("limits_from"),
        rate_per_hour=line.slope * 3600,
        time_to_limit=_outlook(line, bin_times, bin_levels, point) if line.slope > 0 and timed else None,
    )


def _is_on_a_casing(point: PointLayout) -> bool:
    return quantity(cast(Unit, point["unit"])) != "displacement"


def _sustained(times: Series, levels: Series) -> _Line | None:
    """A line that is significant, material, and still going in its newer half, as a past step is not."""
    half = len(times) // 2
    if times[half] == times[-1]:
        return None
    line = _Line(times, levels)
    if abs(line.slope) <= max(
        SIGNIFICANT * line.slope_error, MATERIAL * levels.mean() / (times[-1] - times[0])
    ):
        return None
    still_going = _Line(times[half:], levels[half:]).slope / line.slope > STILL_GOING
    return line if still_going and not _is_a_step(line, times, levels) else None


def _is_a_step(line: _Line, times: Series, levels: Series) -> bool:
    """Whether one level and then another fits better than steady or compound growth does."""
    centred, before = levels - levels.mean(), np.arange(1, len(levels))
    explained = np.cumsum(centred)[:-1] ** 2 * len(levels) / (before * before[::-1])
    fits = [line.fitted, *([np.exp(_Line(times, np.log(levels)).fitted)] if levels.min() > 0 else [])]
    return bool(centred @ centred - explained.max() < min(np.sum((fit - levels) ** 2) for fit in fits))


def _binned(values: Series) -> Series:
    """Medians of equal bins that end at the newest value."""
    width = -(-len(values) // BINS)
    ranked = np.sort(values[len(values) % width :].reshape(-1, width))  # np.median takes ten times as long
    return (ranked[:, (width - 1) // 2] + ranked[:, width // 2]) / 2


def _outlook(line: _Line, times: Series, levels: Series, point: PointLayout) -> Outlook | None:
    """Growth may be steady or compound: the better fit gives the estimate, and the two span the interval.

    Damage also grows in jumps, so the interval starts no later than the steepest rise so far would take.
    """
    alert, danger, level = point["alert"], point["danger"], max(line.now, float(levels[-1]))
    if alert is None or danger is None or level >= danger or levels.min() <= 0:
        return None
    value = alert if level < alert else danger
    compound = _Line(times, np.log(levels))
    steady_fits_better = np.sum((line.fitted - levels) ** 2) <= np.sum(
        (np.exp(compound.fitted) - levels) ** 2
    )
    estimates = [[line.time_to(value, e), compound.time_to(np.log(value), e)] for e in (2.0, 0.0, -2.0)]
    expected_s, latest_s = estimates[1][0 if steady_fits_better else 1], max(estimates[2])
    if expected_s > HORIZON_S:
        return None
    steepest = float(np.max(np.diff(levels) / np.maximum(np.diff(times), 1.0)))
    return Outlook(
        limit="alert" if level < alert else "danger",
        value=value,
        expected_s=float(expected_s),
        earliest_s=float(min(*estimates[0], (value - level) / steepest) / QUICKER[_is_on_a_casing(point)]),
        latest_s=float(latest_s) if latest_s <= HORIZON_S else None,
    )
