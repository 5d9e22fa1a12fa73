"""Envelope lines that belong to the shaft or the mains, and so say nothing of the bearing.

Gear mesh, vane passing, looseness and inverters all modulate high frequencies, and common bearings have
defect rates within 2 % of a shaft harmonic. Peaks are therefore located to a fraction of a line.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.bearing import tuning

# Either grid's own rate, its magnetic pull, and a six-pulse rectifier's ripple.
MAINS_HZ = np.array([50.0, 60.0, 100.0, 120.0, 300.0, 360.0])[:, None]
MAX_PEAKS = 64
_AROUND, _NEIGHBOURS = np.array([[-1], [0], [1]]), np.array([[-2], [-1], [1], [2]])

Floats = NDArray[np.float64]


class Interference(NamedTuple):
    revolutions: float
    """In a segment, corrected by the envelope's own shaft harmonics."""
    speed_doubt: float
    """How far `revolutions` may still be off, as a share of it."""
    foreign: NDArray[np.bool_]
    """The lines of the mains, and of a family of shaft harmonics."""
    locked: NDArray[np.bool_]
    """Lone lines at a whole order: vane passing, unless a baseline shows that they are new."""


class Peaks(NamedTuple):
    places: Floats
    """Fractional line numbers."""
    heights: Floats
    tolerance: Floats
    """How far off each place may be, in lines."""


def find_interference(
    prominence: NDArray[np.float32],
    revolutions: float,
    step_hz: float,
    *,
    segments: int,
    speed_is_measured: bool,
) -> Interference:
    """Sort the peaks of `prominence` (lines,), a spectrum over its floor, by where they come from."""
    peaks = find_peaks(prominence, segments)
    if not len(peaks.places):
        nothing = np.zeros(len(prominence), bool)
        return Interference(
            revolutions, 0.0 if speed_is_measured else tuning.NAMEPLATE_ERROR, nothing, nothing
        )
    fitted, members = (
        (revolutions, tuning.SURE_MEMBERS) if speed_is_measured else _fit_shaft(peaks, revolutions)
    )
    numbers = _harmonic_numbers(peaks, fitted)
    lone = _towering(peaks.heights, numbers)
    mains = _harmonic_numbers(peaks, MAINS_HZ / step_hz)
    foreign = ((numbers > 0) & ~lone) | mains[(mains == 1).any(axis=1)].any(axis=0)
    if members >= tuning.SURE_MEMBERS:
        revolutions, doubt = fitted, 0.0
    else:
        doubt = (
            min(tuning.NAMEPLATE_ERROR, tuning.ONE_X_ERROR / revolutions)
            if members
            else tuning.NAMEPLATE_ERROR
        )
        if abs(fitted - revolutions) > tuning.ONE_X_ERROR:
            revolutions, lone = fitted, np.zeros_like(lone)
        else:  # a line exactly on the given speed's comb is no coincidence
            lone = _harmonic_numbers(peaks, revolutions) > 0
    lines = len(prominence)
    return Interference(revolutions, doubt, _mask(peaks, foreign, lines), _mask(peaks, lone, lines))


def least_prominence(segments: int) -> float:
    """What noise seldom reaches in a spectrum averaged over so many segments."""
    return float(1 + (tuning.PEAK_PROMINENCE - 1) / segments**0.55)


def find_peaks(prominence: NDArray[np.float32], segments: int) -> Peaks:
    """The highest peaks that stand clear of the noise."""
    inner = prominence[1:-1]
    tops = (inner > np.maximum(prominence[:-2], least_prominence(segments))) & (inner >= prominence[2:])
    lines = tops.nonzero()[0] + 1
    lines = lines[prominence[lines].argsort()[-MAX_PEAKS:]]
    left, centre, right = prominence.take(lines + _AROUND).astype(float)
    places = lines + 2 * (right - left) / (left + 2 * centre + right)  # exact under a Hann window
    return Peaks(places, centre, 0.1 + 1 / centre + tuning.DRIFT * places)  # noise shifts a low peak further


def _harmonic_numbers(peaks: Peaks, spacing: float | Floats) -> NDArray[np.int64]:
    """Which multiple of `spacing` each peak is, or 0."""
    numbers = np.rint(peaks.places / spacing)
    return np.where(np.abs(peaks.places - numbers * spacing) < peaks.tolerance, numbers, 0).astype(np.int64)


def _towering(heights: Floats, numbers: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Members of a family that owe their height to something else. 1X and 2X are always the shaft's."""
    by_number = np.zeros(numbers.max(initial=0) + 3)
    by_number[numbers] = heights
    by_number[0] = 0
    neighbours = by_number[numbers + _NEIGHBOURS].max(axis=0)
    return np.asarray((numbers > 2) & (heights > tuning.TOWERING * neighbours))


def _fit_shaft(peaks: Peaks, nominal: float) -> tuple[float, int]:
    """The spacing near `nominal` of a family of peaks that starts at 1X, and how many it rests on.

    A defect rate near 3X has harmonics near 6X and 9X, but only a shaft also has a line at 1X.
    """
    harmonics = np.minimum(np.maximum(np.rint(peaks.places / nominal), 1), tuning.FIT_HARMONICS)
    spacings = peaks.places / harmonics
    plausible = np.abs(spacings / nominal - 1) < 1.2 * tuning.NAMEPLATE_ERROR
    if not (plausible & (harmonics == 1)).any():
        return nominal, 0
    numbers = _harmonic_numbers(peaks, spacings[plausible, None])
    numbers[numbers > tuning.FIT_HARMONICS] = 0
    votes = np.divide(1, np.sqrt(numbers), out=np.zeros(numbers.shape), where=numbers > 0)
    best = numbers[(votes.sum(axis=1) * (numbers == 1).any(axis=1)).argmax()]
    best[_towering(peaks.heights, best)] = 0
    weights = best / peaks.tolerance**2
    return float(weights @ peaks.places / (weights @ best)), int(np.count_nonzero(best))


def _mask(peaks: Peaks, chosen: NDArray[np.bool_], lines: int) -> NDArray[np.bool_]:
    mask = np.zeros(lines, bool)
    for place, height in zip(peaks.places[chosen].tolist(), peaks.heights[chosen].tolist(), strict=True):
        # The Hann window's main lobe, and a tall peak's first side lobe.
        skirt = (1.7 if height < 30 else 2.7) + tuning.DRIFT * place
        mask[max(0, int(place - skirt) + 1) : int(place + skirt) + 1] = True
    return mask
