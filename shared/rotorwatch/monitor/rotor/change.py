"""How spectra differ from their references: the discriminator's features, and the peaks behind them.

Training computes its features with this module too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measurement import Measurement
from rotorwatch.monitor.rotor import reference
from rotorwatch.monitor.rotor.reference import HARMONICS, SUBSYNCHRONOUS, TOLERANCES
from rotorwatch.signals.spectra import (
    LINES,
    ONE_X_TWO_X,
    ORDERS,
    REVOLUTIONS,
    Amplitudes,
    Lines,
    refine_peaks,
)

FEATURES_NAME = "order-change-2"
"""Changes whenever the features do, so that a model trained on others is refused."""
MOST_PEAKS = 14
SUPPORTING = 0.4
"""A peak this share of the way to material may back a fault, though it cannot raise one."""
EXACT_WITHIN_BINS = 0.3
"""Interpolation places a clear line within a tenth of a bin."""
SPEED_DOUBT = 0.005
"""Of a speed found without a keyphasor."""
SKIRT = 0.1
"""Of a peak, within four bins of it: a Hann window leaks under a third of that, and lines wander."""
UNRESOLVED = 3.0
"""How much larger a line must be where a short record cannot part it from drift."""
CRITICAL_WITHIN = 0.06
"""Whip locks near the first critical, which is itself only known roughly."""

# The features. A cell is one line's, or one gap's greatest, excess over its limit.
_SUB = slice(0, 29)
_HARMONIC = slice(29, 44)
_VECTOR = 44
_GAP = slice(45, 60)
_HALF = slice(60, 67)
_CELLS = 67
_TOTAL = 67
_SHAPE = slice(68, 84)
"""The harmonics and the 1X vector again, over the greatest cell, so that shape is seen apart from size."""
_TO_HALF, _TO_THIRD, _PRECESSION, _AT_CRITICAL, _CASING, _WIDTH, _PHASED = range(84, 91)
_BENDS = slice(91, 103)
_BEYOND_PULSE = slice(103, 105)
FEATURES = 105
_LARGEST_FEATURE = 2.2
"""Thirty times 1X. Training has nothing larger, and the network's answer beyond it would be a guess."""


def _material() -> tuple[Amplitudes, Amplitudes]:
    """The excess that is material, by kind of sensor: for each line, and for each cell."""
    lines, cells = np.empty((2, LINES), np.float32), np.empty((2, _CELLS), np.float32)
    for kind, tolerance in enumerate(TOLERANCES):
        lines[kind] = cells[kind] = tolerance.other
        lines[kind, ORDERS < 0.55] = tolerance.subsynchronous
        lines[kind, HARMONICS] = tolerance.harmonic
        lines[kind, REVOLUTIONS] = cells[kind, _VECTOR] = tolerance.one_x
        cells[kind, _SUB], cells[kind, _HARMONIC] = lines[kind, SUBSYNCHRONOUS], lines[kind, HARMONICS]
    return lines, cells


_MATERIAL_LINES, _MATERIAL_CELLS = _material()

Indices = NDArray[np.intp]
Precession = Callable[[Indices, Indices], Amplitudes]
"""From rows and lines: 1 for a forward circle, -1 for a reverse one, 0 for a flat or unknown orbit."""


class Peak(NamedTuple):
    line: int
    order: float
    amplitude: float
    """Peak, in the point's unit."""
    excess: float
    """Over the limit, as a share of the point's largest low harmonic."""
    material: float
    """The excess over what is material: above 1 it can raise a fault."""
    precession: float
    harmonic: int
    """Which harmonic of the shaft it is, or 0."""
    locked: bool
    """Whether it is a multiple of 1/2X or 1/3X."""
    doubt: float
    """How far off its order may be."""


class Change(NamedTuple):
    features: NDArray[np.float32]
    peaks: dict[int, list[Peak]]
    """For each row with a material change, the most material first."""


class Running(NamedTuple):
    """What else is known of each row."""

    off_speed: Amplitudes
    """Relative, outside the speeds that the baseline saw."""
    critical_order: Callable[[Indices], Amplitudes]
    """From rows: where the first critical lies, or NaN."""
    precession: Precession


def measure_change(measured: Measurement, references: NDArray[np.float32], running: Running) -> Change:
    """Compare n rows with n references, or all of them with one."""
    amplitudes, phased = measured.amplitudes, np.array(measured.phased, np.float32)
    excess = amplitudes - references[:, reference.LIMIT]
    scale = references[:, reference.SCALE]
    excess *= scale
    moved = measured.lines[:, ONE_X_TWO_X] - references[:, reference.VECTORS].view(np.complex64)
    vector_limits = references[:, reference.VECTOR_LIMITS]
    swing = (np.abs(moved) - vector_limits) * scale[:, ONE_X_TWO_X] * phased[:, None]
    if running.off_speed.any():
        drift = running.off_speed[:, None] * references[:, reference.DRIFT]
        excess[:, HARMONICS] -= drift
        swing -= drift[:, :2]

    features = np.zeros((len(amplitudes), FEATURES), np.float32)
    features[:, _CASING] = references[:, reference.KIND]
    features[:, _WIDTH] = np.log(references[:, reference.WIDTH])
    features[:, _PHASED] = phased * (vector_limits[:, 0] < reference.NO_LIMIT)
    # Most rows of a healthy plant have no line over its limit, and so nothing more to compute.
    rows = np.flatnonzero(np.maximum(excess.max(axis=1), np.maximum(swing[:, 0], swing[:, 1])) > 0)
    if len(rows) == 0:
        return Change(features, {})

    excess, swing, changed = np.maximum(excess[rows], 0), np.maximum(swing[rows], 0), features[rows]
    kinds, width = changed[:, _CASING].astype(np.intp), np.exp(changed[:, _WIDTH])
    # A 2X that has only shrunk is no misalignment.
    swing[:, 1] *= np.abs(moved[rows, 1]) < 2 * amplitudes[rows, 2 * REVOLUTIONS]
    changed[:, _VECTOR], grown = swing[:, 0], excess[:, REVOLUTIONS].copy()
    np.maximum(excess[:, ONE_X_TWO_X], swing, out=excess[:, ONE_X_TWO_X])
    changed[:, _SUB], changed[:, _HARMONIC] = excess[:, SUBSYNCHRONOUS], excess[:, HARMONICS]
    changed[:, _HARMONIC.start] = grown
    changed[:, _HALF] = excess[:, 48 : 8 * REVOLUTIONS : REVOLUTIONS]
    changed[:, _GAP] = excess.reshape(-1, 16, REVOLUTIONS)[:, 1:, 1:].max(axis=2)
    cells = changed[:, :_CELLS]
    material = np.flatnonzero((cells > _MATERIAL_CELLS[kinds]).any(axis=1))
    changed[:, _TOTAL] = (
        np.sqrt(np.maximum(excess.sum(axis=1) - excess[:, HARMONICS].sum(axis=1), 0) / width) / 4
    )
    changed[:, _SHAPE] = cells[:, _HARMONIC.start : _VECTOR + 1] / (cells.max(axis=1, keepdims=True) + 0.03)
    cells[:] = np.log1p(cells * 25) / 3
    features[rows] = np.minimum(changed, _LARGEST_FEATURE)
    if len(material) == 0:
        return Change(features, {})

    rows, excess = rows[material], excess[material]
    harmonics = measured.lines[rows, HARMONICS][:, :8]
    harmonics[:, :2] = np.where(features[rows, _PHASED, None], moved[rows], harmonics[:, :2])
    harmonics *= scale[rows if len(scale) > 1 else [0], HARMONICS][:, :8]
    features[rows, _BENDS], features[rows, _BEYOND_PULSE] = _pulse_features(
        harmonics, excess[:, HARMONICS][:, :8]
    )
    return Change(
        features, _peaks(measured, rows, excess, kinds[material], width[material], running, features)
    )


def _pulse_features(harmonics: Lines, excess: Amplitudes) -> tuple[Amplitudes, Amplitudes]:
    """How far 1X to 8X are the series of one pulse a turn, as contact makes, and what 1X and 2X hold besides.

    A pulse's harmonics step evenly in phase, whenever in the turn it comes, so the second differences of
    their phases are near zero. The series also foretells its own 1X and 2X; the rest is unbalance or
    misalignment on top of the rub.
    """
    size = np.abs(harmonics) + np.float32(1e-9)
    turn = harmonics / size
    present = np.minimum(excess * 20, 1)
    present[:, 0] = 1
    together = np.minimum(np.minimum(present[:, :-2], present[:, 1:-1]), present[:, 2:])
    bends = turn[:, :-2] * turn[:, 2:] * turn[:, 1:-1].conj() ** 2 * together
    step = turn[:, 2:3] * turn[:, 3:4].conj()
    rise = np.minimum(size[:, 2:3] / size[:, 3:4], 1.5)
    foretold = harmonics[:, 2:3] * np.hstack([0.2 * step**2, 0.75 * step]) * rise
    besides = np.abs(harmonics[:, :2] - foretold) / (size[:, 2:3] + np.float32(0.1)) * together[:, 2:3]
    return np.ascontiguousarray(bends, np.complex64).view(np.float32), np.tanh(besides / 2)


def _peaks(
    measured: Measurement,
    rows: Indices,
    excess: Amplitudes,
    kinds: Indices,
    width: Amplitudes,
    running: Running,
    features: NDArray[np.float32],
) -> dict[int, list[Peak]]:
    """Find the changed rows' peaks, and add to `features` what only an interpolated peak can tell."""
    amplitudes, material = measured.amplitudes, excess / _MATERIAL_LINES[kinds]
    which, lines = np.nonzero(material > SUPPORTING)
    height = excess[which, lines]
    is_peak = (height > excess[which, lines - 1]) & (
        height >= excess[which, np.minimum(lines + 1, LINES - 1)]
    )
    which, lines = which[is_peak], lines[is_peak]
    ranking = np.lexsort((-material[which, lines], which))
    ranking = ranking[np.arange(len(which)) - np.searchsorted(which, which) < MOST_PEAKS]
    which, lines = which[ranking], lines[ranking]
    row = rows[which]

    # The excess may peak on the flank of the line itself, whose top is a step away.
    top = np.clip(lines, 2, LINES - 3)
    top = top + amplitudes[row[:, None], top[:, None] + (-1, 0, 1)].argmax(axis=1) - 1
    offset, amplitude = refine_peaks(amplitudes[row[:, None], top[:, None] + (-1, 0, 1)], width[which])
    order = (top + offset) / REVOLUTIONS
    precession = running.precession(row, top)

    # Assigning in reverse leaves each row with its most material peak.
    near_half = np.flatnonzero((order > 0.27) & (order < 0.56))[::-1]
    features[row[near_half], _TO_HALF] = np.tanh((0.5 - order[near_half]) / 0.01)
    features[row[near_half], _TO_THIRD] = np.tanh((order[near_half] - 1 / 3) / 0.015)
    features[row[near_half], _PRECESSION] = precession[near_half]
    at_critical = (order < 0.5) & (np.abs(order / running.critical_order(row) - 1) < CRITICAL_WITHIN)
    features[row[at_critical], _AT_CRITICAL] = 1

    peaks: dict[int, list[Peak]] = {}
    doubt = (
        EXACT_WITHIN_BINS / REVOLUTIONS * width[which] + SPEED_DOUBT * ~np.array(measured.synchronous)[row]
    )
    multiples = order[:, None] * (1, 2, 3)
    miss = np.abs(multiples - multiples.round()) / (1, 2, 3)
    harmonic = (order.round() * (miss[:, 0] < doubt * (1 + 0.25 * order))).astype(np.intp)
    locked = (miss.min(axis=1) < doubt) | (harmonic > 0)
    unresolved = (width[which] > 2) & (lines < 2 * width[which])
    columns = (
        lines, order.astype(float).round(4), amplitude, excess[which, lines],
        material[which, lines] / np.where(unresolved, UNRESOLVED, 1), precession, harmonic, locked, doubt,
    )  # fmt: skip
    # Where a baseline line notches a large peak's skirt, the excess has a second top that is no line at all.
    skirt = lines[:, None] + np.arange(-4, 5) * width[which, None].round().astype(np.intp)
    real = excess[which, lines] > SKIRT * excess[which[:, None], skirt.clip(0, LINES - 1)].max(axis=1)
    real[np.searchsorted(which, which)] = True
    listed = (column[real | (harmonic > 0)].tolist() for column in (row, *columns))
    for owner, *peak in zip(*listed, strict=True):
        peaks.setdefault(owner, []).append(Peak(*peak))
    return peaks
