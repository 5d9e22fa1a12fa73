"""How spectra differ from their references. Training computes its samples with this module too."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.measure.batch import Indices
from rotorwatch.monitor.measure.measurement import Measurement
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.reference import HARMONICS, NO_LIMIT, References
from rotorwatch.signals.orbits import full_spectrum
from rotorwatch.signals.spectra import LINES, ONE_X_TWO_X, ORDERS, REVOLUTIONS, Amplitudes, Lines


def _material() -> Amplitudes:
    """(2, 512): the excess that is material, on a shaft probe and on a casing."""
    lines = np.empty((2, LINES), np.float32)
    for casing, tolerance in enumerate(tuning.TOLERANCES):
        lines[casing] = tolerance.other
        lines[casing, ORDERS < 0.55] = tolerance.subsynchronous
        lines[casing, HARMONICS] = tolerance.harmonic
        lines[casing, REVOLUTIONS] = tolerance.one_x
    return lines


MATERIAL = _material()
_NONE = np.zeros(LINES, np.float32)
"""numpy compares with a row several times as fast as with a number."""
LEAST_MATERIAL = MATERIAL.min()
_TO_8X = slice(REVOLUTIONS, 8 * REVOLUTIONS + 1, REVOLUTIONS)


class Running(NamedTuple):
    """What else is known of the rows. The functions take rows."""

    off_speed: Sequence[float]
    """Relative, outside the speeds that the baseline saw."""
    partners: Mapping[int, int]
    circle_weights: Callable[[Indices], Lines]
    """(n, 2): zeros for a row with no partner."""
    critical_order: Callable[[Indices], Amplitudes]
    """Where the first critical lies, or NaN."""


class Change(NamedTuple):
    """The n rows that have a significant line, and their partners."""

    rows: Indices
    partner: Indices
    """Among these n. A row with none is its own."""
    circle_weights: Lines | None
    """None if no row has a partner."""
    critical_order: Amplitudes
    excess: Amplitudes
    """(n, 512), over the limit, as a share of the largest low harmonic.
    At 1X and 2X a vector's swing counts."""
    grown: Amplitudes
    """The excess of 1X's size alone."""
    swing: Amplitudes
    """And of its vector's movement alone."""
    harmonics: Lines
    """(n, 8), on the scale of `excess`. Where phase is known, 1X and 2X are less their baselines."""
    unscaled: Lines
    """The same in the point's unit."""
    turn: Lines
    """How far 1X has moved, over its baseline's vector."""
    phased: np.ndarray
    casing: Indices
    width: Amplitudes
    sensitivity: Amplitudes

    def precession(self, at: Indices | slice, own: Lines, partners: Lines) -> Amplitudes:
        """1 for a forward circle, -1 for a reverse one, 0 for a flat or unknown orbit.
        Lines are (..., len(at))."""
        assert self.circle_weights is not None
        forward, reverse = full_spectrum(own, partners, *self.circle_weights[at].T)
        return np.asarray((forward - reverse) / (forward + reverse + np.float32(1e-30)))


def measure_change(measured: Measurement, references: References, running: Running) -> Change | None:
    """Compare rows with their references."""
    scale = references["scale"]
    excess = measured.amplitudes - references["limit"]
    excess *= scale
    moved = measured.lines[:, ONE_X_TWO_X] - references["vectors"]
    swing = (np.abs(moved) - references["vector_limits"]) * scale[:, ONE_X_TWO_X] * measured.phased[:, None]
    if any(running.off_speed):
        drift = np.array(running.off_speed, np.float32)[:, None] * references["drift"]
        excess[:, HARMONICS] -= drift
        swing -= drift[:, :2]
    # argmax is several times as fast as max.
    if not len(excess) or max(excess.item(excess.argmax()), swing.item(swing.argmax())) <= 0:
        return None
    greatest = excess.take(excess.argmax(1) + np.arange(0, excess.size, LINES))
    greatest = np.maximum(greatest, np.maximum(swing[:, 0], swing[:, 1]))
    (rows,) = (greatest * references["sensitivity"] > LEAST_MATERIAL).nonzero()
    if len(rows) == 0:
        return None

    partner, weights = np.arange(len(rows)), None
    if partners := running.partners:
        both = sorted({each for row in rows.tolist() for each in (row, partners.get(row, row))})
        rows = np.array(both)
        partner = rows.searchsorted([partners.get(row, row) for row in both])
        weights = running.circle_weights(rows)
    own: Indices | slice = rows if len(rows) < len(excess) else slice(None)  # which copies nothing
    excess, swing, moved = excess[own], np.maximum(swing[own], 0), moved[own]
    np.maximum(excess, _NONE, out=excess)
    # A 2X that has only shrunk is no misalignment.
    swing[:, 1] *= np.abs(moved[:, 1]) < 2 * measured.amplitudes[own, 2 * REVOLUTIONS]
    grown = excess[:, REVOLUTIONS].copy()
    np.maximum(excess[:, ONE_X_TWO_X], swing, out=excess[:, ONE_X_TWO_X])
    phased = measured.phased[own] & (references["vector_limits"][own, 0] < NO_LIMIT)
    harmonics = measured.lines[own, _TO_8X].copy()
    np.copyto(harmonics[:, :2], moved, where=phased[:, None])
    return Change(
        rows=rows,
        partner=partner,
        circle_weights=weights,
        critical_order=running.critical_order(rows),
        excess=excess,
        grown=grown,
        swing=swing[:, 0],
        harmonics=harmonics * scale[own, _TO_8X],
        turn=moved[:, 0] / (references["vectors"][own, 0] + np.float32(1e-20)) * phased,
        phased=phased,
        casing=references["casing"][own],
        width=references["width"][own],
        sensitivity=references["sensitivity"][own],
        unscaled=harmonics,
    )
