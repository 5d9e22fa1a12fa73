"""How spectra differ from their references: the discriminator's features, and the peaks behind them.

Training computes its features with this module too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.batch import Indices
from rotorwatch.monitor.measure.measurement import Measurement
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.reference import HARMONICS, NO_LIMIT, SUBSYNCHRONOUS, References
from rotorwatch.signals.spectra import (
    LINES,
    ONE_X_TWO_X,
    ORDERS,
    REVOLUTIONS,
    Amplitudes,
    Lines,
    refine_peaks,
)

FEATURES_NAME = "order-change-3"
"""Changes whenever the features do, so that a model trained on others is refused."""
MOST_PEAKS = 14
_HALF_ORDERS = slice(3 * REVOLUTIONS // 2, 8 * REVOLUTIONS, REVOLUTIONS)

_ZONES = (0.31, 0.52, 1.0, 2.0)
"""The orders between which precession is told apart."""
_KIN = np.array([(0, 0.5), (0, 2), (0, 3), (1, -1), (1, 1), (2, -1), (2, 1), (1, -2), (1, 2)])
"""Lines at so many times 1X plus so many times a peak's order: its family, and what mixing with 1X makes."""

# Each cell is one line's, or one gap's greatest, excess over its limit.
_CELLS = np.dtype(
    [
        ("subsynchronous", np.float32, 29),
        ("harmonics", np.float32, 15),
        ("vector", np.float32),  # how far 1X has moved
        ("gaps", np.float32, 15),  # between the harmonics
        ("half_orders", np.float32, 7),
    ]
)
_FEATURES = np.dtype(
    [
        ("cells", np.float32, _CELLS.itemsize // 4),  # on a log scale
        ("total", np.float32),  # of all but the harmonics
        ("shape", np.float32, 16),  # harmonics and vector over the greatest cell, whatever their size
        *((name, np.float32) for name in ("to_half", "to_third", "at_critical")),  # of a low peak
        *((name, np.float32) for name in ("casing", "log_width", "phased")),  # of the record
        ("bends", np.float32, 12),
        ("beyond_pulse", np.float32, 2),
        ("paired", np.float32),
        ("precession", np.float32, len(_ZONES) + 1),  # the full spectrum: of each zone's greatest free peak
        ("free_order", np.float32),  # of the greatest peak that is no harmonic
        ("kin", np.float32, len(_KIN)),  # its relatives, over itself
    ]
)
FEATURES = _FEATURES.itemsize // 4
_PULSE_ONE_X, _PULSE_TWO_X = 0.2, 0.75
"""What a pulse leaves at 1X and 2X, over its 3X."""
_LARGEST_FEATURE = 2.2
"""Thirty times 1X. Training has nothing larger, and the network's answer beyond it would be a guess."""


def _flat(records: NDArray[np.void]) -> Amplitudes:
    """A view of n records as (n, numbers)."""
    return records.view(np.float32).reshape(len(records), records.itemsize // 4)


def _material() -> tuple[Amplitudes, Amplitudes]:
    """The excess that is material, on a shaft probe and on a casing: for each line, and for each cell."""
    lines, cells = np.empty((2, LINES), np.float32), np.empty(2, _CELLS)
    for casing, tolerance in enumerate(tuning.TOLERANCES):
        lines[casing] = _flat(cells)[casing] = tolerance.other
        lines[casing, ORDERS < 0.55] = tolerance.subsynchronous
        lines[casing, HARMONICS] = tolerance.harmonic
        lines[casing, REVOLUTIONS] = cells["vector"][casing] = tolerance.one_x
    cells["subsynchronous"], cells["harmonics"] = lines[:, SUBSYNCHRONOUS], lines[:, HARMONICS]
    return lines, _flat(cells)


_MATERIAL_LINES, _MATERIAL_CELLS = _material()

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


def measure_change(measured: Measurement, references: References, running: Running) -> Change:
    """Compare n rows with their n references."""
    scale = references["scale"]
    excess = measured.amplitudes - references["limit"]
    excess *= scale
    moved = measured.lines[:, ONE_X_TWO_X] - references["vectors"]
    swing = (np.abs(moved) - references["vector_limits"]) * scale[:, ONE_X_TWO_X] * measured.phased[:, None]
    drift = running.off_speed[:, None] * references["drift"]
    excess[:, HARMONICS] -= drift
    swing -= drift[:, :2]

    features = np.zeros(len(excess), _FEATURES)
    features["casing"], features["log_width"] = references["casing"], np.log(references["width"])
    features["phased"] = measured.phased & (references["vector_limits"][:, 0] < NO_LIMIT)
    rows = np.flatnonzero(np.maximum(excess.max(axis=1), np.maximum(swing[:, 0], swing[:, 1])) > 0)
    if len(rows) == 0:
        return Change(_flat(features), {})

    excess, swing = np.maximum(excess[rows], 0), np.maximum(swing[rows], 0)
    # A 2X that has only shrunk is no misalignment.
    swing[:, 1] *= np.abs(moved[rows, 1]) < 2 * measured.amplitudes[rows, 2 * REVOLUTIONS]
    cells = _cells(excess, swing)
    sizes = _flat(cells)
    beside_harmonics = np.maximum(excess.sum(axis=1) - excess[:, HARMONICS].sum(axis=1), 0)
    features["cells"][rows] = np.log1p(sizes * 25) / 3
    features["total"][rows] = np.sqrt(beside_harmonics / references["width"][rows]) / 4
    features["shape"][rows] = np.c_[cells["harmonics"], cells["vector"]] / (sizes.max(axis=1)[:, None] + 0.03)
    np.minimum(_flat(features), _LARGEST_FEATURE, out=_flat(features))
    least = _MATERIAL_CELLS[references["casing"][rows]] / references["sensitivity"][rows, None]
    material = np.flatnonzero((sizes > least).any(axis=1))
    if len(material) == 0:
        return Change(_flat(features), {})

    rows, excess = rows[material], excess[material]
    harmonics = measured.lines[rows, HARMONICS][:, :8]
    harmonics[:, :2] = np.where(features["phased"][rows, None], moved[rows], harmonics[:, :2])
    harmonics *= scale[rows, HARMONICS][:, :8]
    features["bends"][rows], features["beyond_pulse"][rows] = _pulse_features(
        harmonics, excess[:, HARMONICS][:, :8]
    )
    return Change(_flat(features), _peaks(measured, references, rows, excess, running, features))


def _cells(excess: Amplitudes, swing: Amplitudes) -> NDArray[np.void]:
    """Condense the lines' excess. In `excess` itself, 1X and 2X are raised to their vectors' swing."""
    cells, grown = np.empty(len(excess), _CELLS), excess[:, REVOLUTIONS].copy()
    np.maximum(excess[:, ONE_X_TWO_X], swing, out=excess[:, ONE_X_TWO_X])
    cells["subsynchronous"], cells["harmonics"] = excess[:, SUBSYNCHRONOUS], excess[:, HARMONICS]
    cells["harmonics"][:, 0], cells["vector"] = grown, swing[:, 0]
    cells["gaps"] = excess.reshape(len(excess), -1, REVOLUTIONS)[:, 1:, 1:].max(axis=2)
    cells["half_orders"] = excess[:, _HALF_ORDERS]
    return cells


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
    one_x, two_x = _PULSE_ONE_X * step**2, _PULSE_TWO_X * step  # two steps and one step down from 3X
    foretold = harmonics[:, 2:3] * np.hstack([one_x, two_x]) * rise
    besides = np.abs(harmonics[:, :2] - foretold) / (size[:, 2:3] + np.float32(0.1)) * together[:, 2:3]
    return np.ascontiguousarray(bends, np.complex64).view(np.float32), np.tanh(besides / 2)


def _kin(excess: Amplitudes, which: Indices, lines: Indices, orders: Amplitudes) -> Amplitudes:
    """A belt has strong harmonics, and a loose or bouncing rotor sums and differences. Whirl has neither."""
    places = (np.abs(_KIN[:, 0] + _KIN[:, 1] * orders[:, None]) * REVOLUTIONS).round().astype(np.intp)
    sizes = excess[which[:, None], np.minimum(places, LINES - 1)] * (np.abs(places - lines[:, None]) > 1)
    return np.asarray(np.tanh(1.5 * sizes / excess[which, lines, None]))


def _peaks(
    measured: Measurement,
    references: References,
    rows: Indices,
    excess: Amplitudes,
    running: Running,
    features: NDArray[np.void],
) -> dict[int, list[Peak]]:
    """Find the changed rows' peaks, and add to `features` what only an interpolated peak can tell."""
    amplitudes, width = measured.amplitudes, references["width"][rows]
    material = excess / _MATERIAL_LINES[references["casing"][rows]] * references["sensitivity"][rows, None]
    which, lines = np.nonzero(material > tuning.SUPPORTING)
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
    features["to_half"][row[near_half]] = np.tanh((0.5 - order[near_half]) / 0.01)
    features["to_third"][row[near_half]] = np.tanh((order[near_half] - 1 / 3) / 0.015)
    at_critical = (order < 0.5) & (np.abs(order / running.critical_order(row) - 1) < tuning.CRITICAL_WITHIN)
    features["at_critical"][row[at_critical]] = 1

    peaks: dict[int, list[Peak]] = {}
    doubt = (
        tuning.EXACT_WITHIN_BINS / REVOLUTIONS * width[which]
        + tuning.SPEED_DOUBT * ~measured.synchronous[row]
    )
    multiples = order[:, None] * (1, 2, 3)
    miss = np.abs(multiples - multiples.round()) / (1, 2, 3)
    harmonic = (order.round() * (miss[:, 0] < doubt * (1 + 0.25 * order))).astype(np.intp)
    locked = (miss.min(axis=1) < doubt) | (harmonic > 0)
    free = np.flatnonzero(harmonic == 0)[::-1]
    features["paired"][row] = precession != 0
    features["precession"][row[free], np.searchsorted(_ZONES, order[free])] = precession[free]
    features["free_order"][row[free]] = np.tanh(order[free])
    features["kin"][row[free]] = _kin(excess, which[free], lines[free], order[free])
    unresolved = (width[which] > 2) & (lines < 2 * width[which])
    columns = {
        "line": lines,
        "order": order.astype(float).round(4),
        "amplitude": amplitude,
        "excess": excess[which, lines],
        "material": material[which, lines] / np.where(unresolved, tuning.UNRESOLVED, 1),
        "precession": precession,
        "harmonic": harmonic,
        "locked": locked,
        "doubt": doubt,
    }
    # Where a baseline line notches a large peak's skirt, the excess has a second top that is no line at all.
    skirt = lines[:, None] + np.arange(-4, 5) * width[which, None].round().astype(np.intp)
    real = excess[which, lines] > tuning.SKIRT * excess[which[:, None], skirt.clip(0, LINES - 1)].max(axis=1)
    real[np.searchsorted(which, which)] = True
    kept = real | (harmonic > 0)
    listed = map(Peak, *(columns[name][kept].tolist() for name in Peak._fields))
    for owner, peak in zip(row[kept].tolist(), listed, strict=True):
        peaks.setdefault(owner, []).append(peak)
    return peaks
