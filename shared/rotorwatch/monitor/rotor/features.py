"""What the discriminator sees: the change on one probe, or on both of a pair, with its full spectrum."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.batch import Indices
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.change import Change
from rotorwatch.monitor.rotor.peaks import Peaks
from rotorwatch.monitor.rotor.reference import HARMONICS, SUBSYNCHRONOUS
from rotorwatch.signals.spectra import LINES, REVOLUTIONS, Amplitudes, Lines

FEATURES_NAME = "order-change-4"
"""Changes whenever the features do, so that a model trained on others is refused."""
_HALF_ORDERS = slice(3 * REVOLUTIONS // 2, 8 * REVOLUTIONS, REVOLUTIONS)
_ZONES = np.array([0.31, 0.52, 1.0, 2.0])
"""The orders between which precession is told apart."""
_KIN = np.array([(0, 0.5), (0, 2), (0, 3), (1, -1), (1, 1), (2, -1), (2, 1), (1, -2), (1, 2)], np.float32)
"""Lines at so many times 1X plus so many times a peak's order: its family, and what mixing with 1X makes."""
_KIN_OF_ONE_X, _KIN_OF_PEAK = REVOLUTIONS * _KIN.T[..., None]
_COMPARED = np.array([[0, 0, 1, 1, 2], [1, 2, 2, 3, 3]])
"""Couples of 1X to 4X."""
_PULSE_ONE_X, _PULSE_TWO_X = 0.2, 0.75
"""What a pulse leaves at 1X and 2X, over its 3X."""
_LARGEST_CELL = 30.0
"""Times 1X. Training has nothing larger, and the network's answer beyond it would be a guess."""

_CELLS = {"subsynchronous": 29, "harmonics": 15, "vector": 1, "gaps": 15, "half_orders": 7}
"""Excesses over limits: of lines, of the 1X vector's movement, and the greatest between two harmonics."""
_SHAPE = _CELLS["subsynchronous"] + np.array([*range(9), _CELLS["harmonics"]])
"""The cells of 1X to 9X, and the vector's."""
_EVERY_LINE = np.ones(LINES, np.float32)
_PROBE = np.dtype(
    [
        ("cells", np.float32, sum(_CELLS.values())),  # on a log scale
        ("total", np.float32),  # of all but the harmonics
        ("shape", np.float32, len(_SHAPE)),  # over the greatest cell, whatever their size
        ("turn", np.complex64),
        ("bends", np.complex64, 6),
        ("beyond_pulse", np.float32, 2),
        *((name, np.float32) for name in ("to_half", "to_third", "at_critical")),  # of a low peak
        ("free_order", np.float32),  # of the greatest peak that is no harmonic
        ("breadth", np.float32),
        ("kin", np.float32, len(_KIN)),  # its relatives, over itself
        ("precession", np.float32, len(_ZONES) + 1),  # of each zone's greatest such peak
    ]
)
_FEATURES = np.dtype(
    [
        ("probes", _PROBE, 2),  # the one that has changed more, and its partner or zeros
        *((name, np.float32) for name in ("casing", "log_width", "phased", "paired")),
        ("precession", np.float32, 4),  # of the change in 1X to 4X
        ("unlike", np.float32, len(_COMPARED[0])),  # their orbits: 0 if of one shape and direction
    ]
)
FEATURES = _FEATURES.itemsize // 4


class Samples(NamedTuple):
    features: NDArray[np.float32]
    """One row for each changed pair, and for each changed probe that has no partner."""
    leads: Indices
    """For each of those, the row of the change that has changed more."""
    of_row: Indices
    """For each row of the change that has changed, its row of `features`."""


def samples_of(change: Change, peaks: Peaks) -> Samples:
    probes = np.zeros(len(change.rows), _PROBE)
    _describe_lines(change, probes)
    _describe_peaks(change, peaks, probes)
    lead = _leads(change, probes)
    (leads,) = ((lead == np.arange(len(lead))) & (peaks.changed | peaks.changed[change.partner])).nonzero()
    features, others, flat = np.zeros(len(leads), _FEATURES), change.partner[leads], _flat(probes)
    numbers = _flat(features)
    numbers[:, : flat.shape[1]] = flat[leads]
    features["casing"], features["phased"] = change.casing[leads], change.phased[leads]
    features["log_width"] = np.log(change.width[leads])
    if change.circle_weights is not None:
        features["paired"] = paired = others != leads
        numbers[:, flat.shape[1] : 2 * flat.shape[1]] = flat[others] * paired[:, None]
        x, y = change.unscaled[leads, :4].T, change.unscaled[others, :4].T
        # A line that has not changed shows the probe track's runout, which says nothing of the fault.
        present = np.minimum(20 * (change.excess[leads] + change.excess[others])[:, HARMONICS][:, :4], 1).T
        features["precession"] = (change.precession(leads, x, y) * present).T
        features["unlike"] = (_unlike(x, y) * present[_COMPARED[0]] * present[_COMPARED[1]]).T
    return Samples(numbers, leads, leads.searchsorted(lead))


def _leads(change: Change, probes: NDArray[np.void]) -> Indices:
    """For each row, the one of its pair that has changed more."""
    if change.circle_weights is None:
        return change.partner
    own, partner, size = np.arange(len(probes)), change.partner, probes["cells"].sum(axis=1)
    return np.where((size > size[partner]) | ((size == size[partner]) & (own < partner)), own, partner)


def _unlike(x: Lines, y: Lines) -> Amplitudes:
    """One cause pushes one way, so its harmonics' orbits are alike. A second cause's are not."""
    first, second = _COMPARED
    size = np.hypot(np.abs(x), np.abs(y)) + np.float32(1e-15)
    return np.asarray(np.abs(x[first] * y[second] - y[first] * x[second]) / (size[first] * size[second]))


def _flat(records: NDArray[np.void]) -> Amplitudes:
    """A view of n records as (n, numbers)."""
    return records.view(np.float32).reshape(len(records), records.itemsize // 4)


def _describe_lines(change: Change, probes: NDArray[np.void]) -> None:
    excess, count = change.excess, len(probes)
    between = excess.copy()
    between[:, HARMONICS] = 0
    gaps = between.ravel()
    for _ in range(REVOLUTIONS.bit_length() - 1):  # numpy is slow to reduce a short axis
        gaps = np.maximum(gaps[::2], gaps[1::2])
    harmonics = excess[:, HARMONICS]
    parts = [
        excess[:, SUBSYNCHRONOUS],
        change.grown[:, None],
        harmonics[:, 1:],
        change.swing[:, None],
        gaps.reshape(count, -1)[:, 1:],
        excess[:, _HALF_ORDERS],
    ]
    cells = np.concatenate(parts, axis=1)
    probes["cells"] = np.log1p(np.minimum(cells, _LARGEST_CELL) * 25) / 3
    probes["total"] = np.sqrt(np.minimum(between @ _EVERY_LINE / change.width, 2 * _LARGEST_CELL)) / 4
    probes["shape"] = cells.take(_SHAPE, axis=1) / (cells.max(axis=1, keepdims=True) + 0.03)
    probes["turn"] = change.turn / (1 + np.abs(change.turn))
    if np.count_nonzero(harmonics[:, 2:8]):
        pulsed = np.flatnonzero(harmonics[:, 2:8].any(axis=1))
        probes["bends"][pulsed], probes["beyond_pulse"][pulsed] = _pulse(
            change.harmonics[pulsed], harmonics[pulsed, :8]
        )


def _pulse(harmonics: Lines, excess: Amplitudes) -> tuple[Lines, Amplitudes]:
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
    foretold = harmonics[:, 2:3] * np.concatenate([one_x, two_x], axis=1) * rise
    besides = np.abs(harmonics[:, :2] - foretold) / (size[:, 2:3] + np.float32(0.1)) * together[:, 2:3]
    return bends, np.tanh(besides / 2)


def _describe_peaks(change: Change, peaks: Peaks, probes: NDArray[np.void]) -> None:
    """What only an interpolated peak can tell. Assigning in reverse leaves each row its most material."""
    free = (peaks.harmonic == 0).nonzero()[0][::-1]
    if len(free) == 0:
        return
    at, order = peaks.at[free], peaks.order[free]
    near_half = (order > 0.27) & (order < 0.56)
    low_at, low_order = at[near_half], order[near_half]
    probes["to_half"][low_at] = np.tanh((0.5 - low_order) / 0.01)
    probes["to_third"][low_at] = np.tanh((low_order - 1 / 3) / 0.015)
    at_critical = (order < 0.5) & (np.abs(order / change.critical_order[at] - 1) < tuning.CRITICAL_WITHIN)
    probes["at_critical"][at[at_critical]] = 1
    probes["precession"][at, _ZONES.searchsorted(order)] = peaks.precession[free]
    probes["free_order"][at], probes["breadth"][at] = np.tanh(order), np.tanh(peaks.breadth[free])
    # A belt has strong harmonics, and a loose or bouncing rotor sums and differences. Whirl has neither.
    places = np.rint(np.abs(_KIN_OF_ONE_X + _KIN_OF_PEAK * order)).astype(np.intp)
    kin = change.excess[at, np.minimum(places, LINES - 1)] * (np.abs(places - peaks.line[free]) > 1)
    probes["kin"][at] = np.tanh(np.sqrt(2 * kin / peaks.excess[free])).T
