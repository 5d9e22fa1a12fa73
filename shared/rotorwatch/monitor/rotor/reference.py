"""What a spectrum is compared with. A change counts when it is both significant and material."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.bands import SpeedBand
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import Record
from rotorwatch.monitor.measure.measurement import window_shape
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.signals.spectra import LINES, ORDERS, REVOLUTIONS, Amplitudes

HARMONICS = slice(REVOLUTIONS, None, REVOLUTIONS)
"""The lines of 1X to 15X."""
TO_HARMONIC = np.maximum(ORDERS.round(), 1) * REVOLUTIONS - np.arange(LINES)
"""From each line to the nearest of them, in lines."""
SUBSYNCHRONOUS = slice(1, 30)
REFERENCE = np.dtype(
    [
        ("limit", np.float32, LINES),  # above this a line is significant
        ("scale", np.float32, LINES),  # to a share of the largest low harmonic; zero hides a line
        ("vectors", np.complex64, 2),  # the baseline's 1X and 2X
        ("vector_limits", np.float32, 2),  # how far each may move
        ("drift", np.float32, 15),  # each harmonic's growth for a unit of relative speed off the baseline's
        ("rms_limit", np.float32),
        ("casing", np.int32),
        ("width", np.float32),  # of a bin, in lines
        ("sensitivity", np.float32),
    ]
)
"""One record, so that a batch's are gathered in one step."""
References = NDArray[np.void]
NO_LIMIT = 1e15
"""Finite, so that a scale of zero still hides it."""


class Sensor(NamedTuple):
    casing: bool
    acceleration: bool
    sensitivity: float = 1.0

    @classmethod
    def of(cls, channel: Channel) -> "Sensor":
        return cls(channel.casing, channel.quantity == "acceleration", channel.point.sensitivity)


@lru_cache
def weights(sensor: Sensor, revolutions: int) -> Amplitudes:
    """Acceleration is judged as velocity, and a harmonic's skirt only as that harmonic."""
    weight = np.ones(LINES, np.float32)
    if sensor.acceleration:
        weight /= np.maximum(ORDERS, 0.5)
    weight[skirts(revolutions)] = 0
    weight[0] = 0
    return weight


@lru_cache
def skirts(revolutions: int) -> NDArray[np.bool_]:
    """The lines beside each harmonic that its own peak covers at this resolution."""
    distance = np.abs(TO_HARMONIC)
    covered: NDArray[np.bool_] = (distance > 0) & (distance < min(2 * REVOLUTIONS / revolutions, 13))
    return covered


def blank_references(count: int, sensor: Sensor, revolutions: int) -> References:
    """References against which nothing is a change."""
    blank = np.zeros(count, REFERENCE)
    blank["rms_limit"], blank["vector_limits"] = np.inf, NO_LIMIT
    blank["casing"], blank["width"], blank["sensitivity"] = (
        sensor.casing,
        REVOLUTIONS / revolutions,
        sensor.sensitivity,
    )
    return blank


def baseline_reference(
    band: SpeedBand,
    baseline: RotorBaseline,
    sensor: Sensor,
    record_revolutions: int,
    runout: complex = 0j,
    geared: Iterable[float] = (),
) -> References:
    """One reference for records of this length, whatever length the baseline was learned on.

    `geared` are the orders of other shafts' 1X.
    """
    tolerance = tuning.TOLERANCES[sensor.casing]
    revolutions, windows = window_shape(record_revolutions)
    mean, spread = np.array(baseline.mean), np.array(baseline.spread)
    # A few records understate the spread, and a short record scatters more than the long ones behind it.
    deviations = tuning.DEVIATIONS * (1 + 4 / band.records) * max(baseline.windows / windows, 1) ** 0.25
    doubt = 1 + 0.5 / band.records**2
    floor = _noise_floor(mean, baseline.revolutions) * max(baseline.revolutions / revolutions, 1) ** 0.5
    ratio = np.full(LINES, tolerance.other_ratio)
    ratio[HARMONICS] = tolerance.harmonic_ratio
    limit = np.maximum(mean * (1 + (ratio - 1) / sensor.sensitivity) * doubt, mean + deviations * spread)
    limit = np.maximum(limit, np.maximum(mean, floor) + tuning.NOISE_DEVIATIONS * floor / windows**0.5)

    # Other lines wander, more so without a keyphasor, and a shorter record widens them.
    blur = 2 * REVOLUTIONS / revolutions if revolutions < baseline.revolutions - 1 else 1
    reach = blur + (0 if baseline.synchronous else tuning.WANDER * np.arange(LINES))
    own = skirts(baseline.revolutions).copy()
    own[HARMONICS] = True
    wandering = _widened(np.where(own, 0, limit), reach)
    if blur == 1:  # but what is locked to this shaft stays put, and whirl may be growing right beside it
        wandering[HARMONICS] = 0
        for order in geared if baseline.synchronous else ():
            wandering[np.abs(ORDERS - order) < 3 / revolutions] = 0
    limit = np.maximum(limit, wandering)

    weight = weights(sensor, revolutions)
    largest = max((mean * weight)[HARMONICS][:4].max(), 3 * (floor * weight)[REVOLUTIONS], 1e-20)
    reference = blank_references(1, sensor, revolutions)
    reference["limit"], reference["scale"] = limit, weight / largest
    reference["drift"] = tuning.SPEED_SENSITIVITY * (mean * weight)[HARMONICS] / largest
    rms_ratio = 1 + (tolerance.rms_ratio - 1) / sensor.sensitivity
    reference["rms_limit"] = max(rms_ratio * band.rms, band.rms + deviations * band.rms_spread)
    for index, phasor in enumerate((baseline.one_x, baseline.two_x)):
        if phasor is not None:
            vector = reference["vectors"][0, index] = complex(phasor)
            moving = 1.2 * abs(vector) if index else max(abs(vector - runout), abs(vector) / 2)
            reference["vector_limits"][0, index] = max(
                tolerance.vector_ratio / sensor.sensitivity * moving * doubt,
                0.8 * deviations * phasor.spread,  # the spread already sums two dimensions
                tuning.NOISE_DEVIATIONS * floor[(index + 1) * REVOLUTIONS],
            )
    return reference


def typical(records: Sequence[Record], sensor: Sensor) -> Sequence[Record]:
    """Without the few records that have a line far above the rest's, and would widen its limit."""
    if len(records) < 8:
        return records
    tolerance = tuning.TOLERANCES[sensor.casing]
    spectra = np.array([record.amplitudes for record in records]) * weights(sensor, REVOLUTIONS)
    sample = spectra[:: -(-len(spectra) // 100)]
    usual = np.median(sample, axis=0)
    deviation = 1.4826 * np.median(np.abs(sample - usual), axis=0)
    largest = usual[REVOLUTIONS : 4 * REVOLUTIONS + 1].max()
    limit = (
        np.maximum(usual + tuning.OUTLIER_DEVIATIONS * deviation, tolerance.other_ratio * usual)
        + tolerance.other * largest
    )
    outlying = (spectra > np.maximum(limit, 8 * np.median(usual))).any(axis=1)
    if outlying.mean() > tuning.MOST_OUTLIERS:
        return records
    return [record for record, out in zip(records, outlying, strict=True) if not out]


def _noise_floor(mean: NDArray[np.float64], revolutions: int) -> NDArray[np.float64]:
    """The median between a line's two harmonics; at a harmonic, the lower of its two sides."""
    free = ~skirts(revolutions)[REVOLUTIONS : 2 * REVOLUTIONS]
    free[0] = False
    gaps = np.array([median(gap) for gap in mean.reshape(-1, REVOLUTIONS)[:, free].tolist()])
    floor: NDArray[np.float64] = gaps.repeat(REVOLUTIONS)
    floor[HARMONICS] = np.minimum(gaps[:-1], gaps[1:])
    return floor


def _widened(values: NDArray[np.float64], reach: float | NDArray[np.float64]) -> NDArray[np.float64]:
    """The greatest value within `reach` lines of each line."""
    widest = int(np.max(reach))
    padded = np.lib.stride_tricks.sliding_window_view(np.pad(values, widest), 2 * widest + 1)
    within = np.abs(np.arange(-widest, widest + 1)) <= np.reshape(reach, (-1, 1))
    greatest: NDArray[np.float64] = (padded * within).max(axis=1)
    return greatest
