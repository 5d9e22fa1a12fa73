"""What a spectrum is compared with. A change counts when it is both significant and material."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measurement import window_shape
from rotorwatch.monitor.profile import Baseline
from rotorwatch.signals.spectra import LINES, ORDERS, REVOLUTIONS, Amplitudes

HARMONICS = slice(REVOLUTIONS, None, REVOLUTIONS)
"""The lines of 1X to 15X."""
SUBSYNCHRONOUS = slice(1, 30)
DEVIATIONS = 3.5
NOISE_DEVIATIONS = 3.3
"""Above a noise floor's mean, in means: one line in two million gets there by chance."""
SPEED_SENSITIVITY = 3.0
"""Unbalance response goes with speed squared, and faster toward a critical."""

# A reference is one row, so that a batch's are gathered in one step.
LIMIT = slice(0, LINES)
"""Above this a line is significant."""
SCALE = slice(LINES, 2 * LINES)
"""Turns an amplitude into a share of the point's largest low harmonic. Zero hides a line."""
VECTORS = slice(2 * LINES, 2 * LINES + 4)
"""The baseline's 1X and 2X, as two complex numbers."""
VECTOR_LIMITS = slice(VECTORS.stop, VECTORS.stop + 2)
"""How far each may move."""
DRIFT = slice(VECTOR_LIMITS.stop, VECTOR_LIMITS.stop + 15)
"""The share by which each harmonic may grow for a unit of relative speed outside the baseline's."""
RMS_LIMIT, KIND, WIDTH, COLUMNS = range(DRIFT.stop, DRIFT.stop + 4)
NO_LIMIT = 1e15
"""Finite, so that a scale of zero still hides it."""


class Tolerance(NamedTuple):
    """The first four are multiples of the baseline; the rest, shares of its largest low harmonic."""

    harmonic_ratio: float
    other_ratio: float
    rms_ratio: float
    vector_ratio: float
    one_x: float
    harmonic: float
    subsynchronous: float
    other: float


SHAFT_PROBE = Tolerance(1.25, 1.5, 2.0, 0.33, one_x=0.04, harmonic=0.06, subsynchronous=0.03, other=0.05)
"""Load moves a healthy 1X by a fifth and its phase by ten degrees. Any new subsynchronous line matters."""
CASING_SENSOR = Tolerance(1.5, 2.3, 2.5, 0.8, one_x=0.1, harmonic=0.35, subsynchronous=0.25, other=0.35)
"""A casing also carries belts, mains hum and the neighbours, whose lines double on a healthy machine."""
TOLERANCES = (SHAFT_PROBE, CASING_SENSOR)
"""Indexed by a reference's KIND."""


class Sensor(NamedTuple):
    casing: bool
    acceleration: bool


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
    distance = np.abs(np.arange(LINES) - np.maximum(np.round(ORDERS), 1) * REVOLUTIONS)
    covered: NDArray[np.bool_] = (distance > 0) & (distance < min(2 * REVOLUTIONS / revolutions, 13))
    return covered


def blank_rows(count: int, sensor: Sensor, revolutions: int) -> NDArray[np.float32]:
    """References against which nothing is a change."""
    rows = np.zeros((count, COLUMNS), np.float32)
    rows[:, RMS_LIMIT], rows[:, KIND], rows[:, WIDTH] = np.inf, sensor.casing, REVOLUTIONS / revolutions
    rows[:, VECTOR_LIMITS] = NO_LIMIT
    return rows


def baseline_row(
    baseline: Baseline,
    sensor: Sensor,
    record_revolutions: int,
    runout: complex = 0j,
    geared: Iterable[float] = (),
) -> NDArray[np.float32]:
    """The reference for records of this length, whatever length the baseline was learned on.

    `geared` are the orders of other shafts' 1X.
    """
    tolerance = TOLERANCES[sensor.casing]
    revolutions, windows = window_shape(record_revolutions)
    mean, spread = np.array(baseline.mean), np.array(baseline.spread)
    # A few records understate the spread, and a short record scatters more than the long ones behind it.
    deviations = DEVIATIONS * (1 + 4 / baseline.records) * max(baseline.windows / windows, 1) ** 0.25
    doubt = 1 + 0.5 / baseline.records**2
    floor = _noise_floor(mean, baseline.revolutions) * max(baseline.revolutions / revolutions, 1) ** 0.5
    ratio = np.full(LINES, tolerance.other_ratio)
    ratio[HARMONICS] = tolerance.harmonic_ratio
    limit = np.maximum(mean * ratio * doubt, mean + deviations * spread)
    limit = np.maximum(limit, np.maximum(mean, floor) + NOISE_DEVIATIONS * floor / windows**0.5)

    # Other lines wander, more so without a keyphasor, and a shorter record widens them.
    blur = 2 * REVOLUTIONS / revolutions if revolutions < baseline.revolutions - 1 else 1
    reach = blur + (0 if baseline.synchronous else 0.01 * np.arange(LINES))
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
    row: NDArray[np.float32] = blank_rows(1, sensor, revolutions)[0]
    row[LIMIT], row[SCALE] = limit, weight / largest
    row[DRIFT] = SPEED_SENSITIVITY * (mean * weight)[HARMONICS] / largest
    row[RMS_LIMIT] = max(tolerance.rms_ratio * baseline.rms, baseline.rms + deviations * baseline.rms_spread)
    for index, phasor in enumerate((baseline.one_x, baseline.two_x)):
        if phasor is not None:
            vector = row[VECTORS].view(np.complex64)[index] = complex(phasor)
            moving = 1.2 * abs(vector) if index else max(abs(vector - runout), abs(vector) / 2)
            row[VECTOR_LIMITS][index] = max(
                tolerance.vector_ratio * moving * doubt,
                0.8 * deviations * phasor.spread,  # the spread already sums two dimensions
                NOISE_DEVIATIONS * floor[(index + 1) * REVOLUTIONS],
            )
    return row


def _noise_floor(mean: NDArray[np.float64], revolutions: int) -> NDArray[np.float64]:
    """The median between a line's two harmonics; at a harmonic, the lower of its two sides."""
    free = ~skirts(revolutions)[REVOLUTIONS : 2 * REVOLUTIONS]
    free[0] = False
    gaps = np.median(mean.reshape(-1, REVOLUTIONS)[:, free], axis=1)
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
