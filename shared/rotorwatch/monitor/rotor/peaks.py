"""The peaks of a change, placed between the spectrum's lines."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from rotorwatch.monitor.measure.batch import Indices
from rotorwatch.monitor.measure.measurement import Measurement
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.change import LEAST_MATERIAL, MATERIAL, Change
from rotorwatch.monitor.rotor.reference import TO_HARMONIC
from rotorwatch.signals.spectra import LINES, REVOLUTIONS, Amplitudes, refine_peaks

MOST_PEAKS = 14
_BESIDE, _SKIRT = np.array([-1, 0, 1]), np.arange(-4, 5)
_INNER = np.arange(LINES).clip(2, LINES - 3)
_TOWARD, _APART = np.sign(TO_HARMONIC), np.abs(TO_HARMONIC)
_DIVISORS = np.array([[1], [2], [3]], np.float32)


class Peak(Struct, eq=False, gc=False):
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


class Peaks(NamedTuple):
    """`Peak`'s fields as columns, by row of the change and then the most material first."""

    line: Indices
    order: Amplitudes
    amplitude: Amplitudes
    excess: Amplitudes
    material: Amplitudes
    precession: Amplitudes
    harmonic: Indices
    locked: np.ndarray
    doubt: Amplitudes
    at: Indices
    """Each one's row of the change."""
    breadth: Amplitudes
    """The spectrum two bins to either side, over its top. A steady tone has under 0.2."""
    changed: np.ndarray
    """For each row of the change: whether it has a material line."""

    def listed(self) -> dict[int, list[Peak]]:
        """By row of the change, for those that have changed."""
        line, order, *others = self[: len(Peak.__struct_fields__)]
        columns = line, order.astype(float).round(4), *others
        peaks = list(map(Peak, *[column.tolist() for column in columns]))
        (rows,) = self.changed.nonzero()
        starts = self.at.searchsorted(np.arange(len(self.changed) + 1)).tolist()
        return {row: peaks[starts[row] : starts[row + 1]] for row in rows.tolist()}


def find_peaks(measured: Measurement, change: Change) -> Peaks:
    excess, least = change.excess, tuning.SUPPORTING * LEAST_MATERIAL / change.sensitivity.max()
    flat = excess.reshape(-1)
    (places,) = (flat > least).nonzero()
    at, lines = np.divmod(places, LINES)
    height = flat[places]
    material = height / MATERIAL[change.casing[at], lines] * change.sensitivity[at]
    changed = np.zeros(len(excess), bool)
    changed[at[material > 1]] = True
    # Line 0 has no excess, so a row's last line has nothing above it.
    tops = (height > flat[places - 1]) & (height >= flat.take(places + 1, mode="wrap"))
    (kept,) = (tops & (material > tuning.SUPPORTING)).nonzero()
    owners = at[kept]  # in order already
    rank = np.arange(len(kept)) - owners.searchsorted(owners)
    few = rank < MOST_PEAKS
    kept, first = kept[np.lexsort((-material[kept], owners))][few], rank[few] == 0
    at, lines, height, material = at[kept], lines[kept], height[kept], material[kept]
    rows, width, amplitudes = change.rows[at], change.width[at], measured.amplitudes.reshape(-1)

    # The excess may peak on the flank of the line itself, whose top is a step away.
    # But the step must not be up the skirt of a harmonic, which would lend the line its own height.
    top, synchronous = _INNER[lines] + rows * LINES, measured.synchronous[rows]
    step = amplitudes[top[:, None] + _BESIDE].argmax(1) - 1
    top += np.where(synchronous & (step == _TOWARD[lines]) & (_APART[lines] <= 2 * width), 0, step)
    offset, amplitude = refine_peaks(amplitudes[top[:, None] + _BESIDE], width)
    top %= LINES
    order = (top + offset).astype(np.float32) / REVOLUTIONS
    doubt = tuning.EXACT_WITHIN_BINS / REVOLUTIONS * width + tuning.SPEED_DOUBT * ~synchronous
    multiples = order * _DIVISORS
    nearest = np.rint(multiples)
    miss = np.abs(multiples - nearest) / _DIVISORS
    harmonic = (nearest[0] * (miss[0] < doubt * (1 + 0.25 * order))).astype(np.intp)

    around = np.minimum(np.maximum(lines + _SKIRT[:, None] * np.rint(width).astype(np.intp), 0), LINES - 1)
    skirt = flat[around + at * LINES]
    peaks = Peaks(
        line=lines,
        order=order,
        amplitude=amplitude,
        excess=height,
        material=np.where((width > 2) & (lines < 2 * width), material / tuning.UNRESOLVED, material),
        precession=change.precession(
            at, measured.lines[rows, top], measured.lines[change.rows[change.partner[at]], top]
        )
        if change.circle_weights is not None
        else np.zeros(len(at), np.float32),
        harmonic=harmonic,
        locked=(miss.min(axis=0) < doubt) | (harmonic > 0),
        doubt=doubt,
        at=at,
        breadth=(skirt[2] + skirt[6]) / height,
        changed=changed,
    )
    # Where a baseline line notches a large peak's skirt, the excess has a second top that is no line at all.
    real = (height > tuning.SKIRT * skirt.max(axis=0)) | first | (harmonic > 0)
    return peaks if real.all() else Peaks._make([*(column[real] for column in peaks[:-1]), changed])
