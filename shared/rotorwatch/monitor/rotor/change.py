"""How spectra differ from their references: the discriminator's features, and the peaks behind them.

Training computes its features with this module too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.rotor import reference
from rotorwatch.monitor.rotor.reference import HARMONICS, SUBSYNCHRONOUS, TOLERANCES
from rotorwatch.signals.spectra import LINES, ORDERS, REVOLUTIONS, Amplitudes, refine_peaks

FEATURES_NAME = "order-change-1"
"""Changes whenever the features do, so that a model trained on others is refused."""
MOST_PEAKS = 14
SUPPORTING = 0.4
"""A peak this share of the way to material may back a fault, though it cannot raise one."""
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
FEATURES = 91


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


class Change(NamedTuple):
    features: NDArray[np.float32]
    peaks: dict[int, list[Peak]]
    """For each row with a material change, the most material first."""


class Running(NamedTuple):
    """What else is known of each row."""

    one_x: NDArray[np.complex64]
    """NaN without a keyphasor."""
    off_speed: Amplitudes
    """Relative, outside the speeds that the baseline saw."""
    critical_order: Callable[[Indices], Amplitudes]
    """From rows: where the first critical lies, or NaN."""
    precession: Precession


def measure_change(amplitudes: Amplitudes, references: NDArray[np.float32], running: Running) -> Change:
    """Compare (n, 512) amplitudes with n references, or all of them with one."""
    count = len(amplitudes)
    excess = amplitudes - references[:, reference.LIMIT]
    excess *= references[:, reference.SCALE]
    excess[:, HARMONICS] -= running.off_speed[:, None] * references[:, reference.DRIFT]
    np.maximum(excess, 0, out=excess)

    vector = references[:, reference.VECTOR_REAL : reference.VECTOR_IMAG + 1].view(np.complex64)[:, 0]
    moved = (np.abs(running.one_x - vector) - references[:, reference.VECTOR_LIMIT]) * references[
        :, reference.VECTOR_SCALE
    ] - running.off_speed * references[:, reference.DRIFT.start]
    features = np.zeros((count, FEATURES), np.float32)
    features[:, _SUB] = excess[:, SUBSYNCHRONOUS]
    features[:, _HARMONIC] = excess[:, HARMONICS]
    features[:, _VECTOR] = np.fmax(moved, 0)
    features[:, _HALF] = excess[:, 48 : 8 * REVOLUTIONS : REVOLUTIONS]
    features[:, _CASING] = references[:, reference.KIND]
    features[:, _WIDTH] = np.log(references[:, reference.WIDTH])
    features[:, _PHASED] = (moved == moved) & (references[:, reference.VECTOR_SCALE] > 0)
    # Most rows of a healthy plant have no line over its limit, and so nothing more to compute.
    rows = np.flatnonzero(np.maximum(excess.max(axis=1), features[:, _VECTOR]))
    if len(rows) == 0:
        return Change(features, {})

    excess, changed = excess[rows], features[rows]
    kinds, width = changed[:, _CASING].astype(np.intp), np.exp(changed[:, _WIDTH])
    changed[:, _GAP] = excess.reshape(-1, 16, REVOLUTIONS)[:, 1:, 1:].max(axis=2)
    cells = changed[:, :_CELLS]
    material = (cells > _MATERIAL_CELLS[kinds]).any(axis=1)
    changed[:, _TOTAL] = (
        np.sqrt(np.maximum(excess.sum(axis=1) - cells[:, _HARMONIC].sum(axis=1), 0) / width) / 4
    )
    changed[:, _SHAPE] = cells[:, _HARMONIC.start : _VECTOR + 1] / (cells.max(axis=1, keepdims=True) + 0.03)
    # The 1X peak stands for a moved vector too.
    excess[:, REVOLUTIONS] = np.maximum(excess[:, REVOLUTIONS], cells[:, _VECTOR])
    cells[:] = np.log1p(cells * 25) / 3
    features[rows] = changed
    if not material.any():
        return Change(features, {})
    peaks = _peaks(
        amplitudes, rows[material], excess[material], kinds[material], width[material], running, features
    )
    return Change(features, peaks)


def _peaks(
    amplitudes: Amplitudes,
    rows: Indices,
    excess: Amplitudes,
    kinds: Indices,
    width: Amplitudes,
    running: Running,
    features: NDArray[np.float32],
) -> dict[int, list[Peak]]:
    """Find the changed rows' peaks, and add to `features` what only an interpolated peak can tell."""
    material = excess / _MATERIAL_LINES[kinds]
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
    top = np.where((lines == REVOLUTIONS) & (features[row, _VECTOR] > 0), lines, top)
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
    columns = (lines, order, amplitude, excess[which, lines], material[which, lines], precession)
    for owner, peak in zip(row.tolist(), map(Peak, *(column.tolist() for column in columns)), strict=True):
        peaks.setdefault(owner, []).append(peak)
    return peaks
