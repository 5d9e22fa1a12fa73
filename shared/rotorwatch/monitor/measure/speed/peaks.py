"""Spectra as peaks over their floor. Places and speeds are in bins: the turns that a segment holds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.speed.search import Floats
from rotorwatch.signals.record_spectra import peak_heights, peak_offsets
from rotorwatch.signals.spectra import Amplitudes

BLOCK, _FLOOR_RANK = 32, 12
"""A short record's lines are mostly the skirts of its harmonics, so the floor is under the median."""
AROUND = np.arange(-1, 2)


class Peaks(NamedTuple):
    amplitudes: Amplitudes
    floors: Amplitudes
    """(n, blocks), already raised to where a peak counts."""
    mains: Floats
    """(n, 2), in bins."""

    def at(self, bins: NDArray[np.intp]) -> tuple[Floats, Amplitudes, Amplitudes]:
        """For (n, k) bins: each one's place, its height or 0 if it is no peak, and that over its floor."""
        count, size = self.amplitudes.shape
        rows, bins = np.arange(count)[:, None], np.minimum(np.maximum(bins, 1), size - 2)
        flat, at = self.amplitudes.reshape(-1), bins + (rows * size - 1)
        below, top, above = flat.take(at), flat[1:].take(at), flat[2:].take(at)
        offsets = peak_offsets(below, top, above)
        heights = peak_heights(top, offsets) * ((top > below) & (top >= above))
        floors = self.floors[rows, np.minimum(bins // BLOCK, self.floors.shape[1] - 1)]
        return bins + offsets, heights, heights / floors

    def at_mains(self, places: Floats) -> NDArray[np.bool_]:
        """For (n, k) places: whether each is the mains, or twice or three times it."""
        multiples = places[..., None] / self.mains[:, None]
        off = np.abs(multiples - np.minimum(np.maximum(np.rint(multiples), 1), 3)) * self.mains[:, None]
        near = off < tuning.MAINS_BINS + tuning.MAINS_DRIFT * places[..., None]
        return np.asarray(near[..., 0] | near[..., -1])


def peaks_of(amplitudes: Amplitudes, top: float, mains: Floats, segments: int) -> Peaks:
    blocks = min(int(top) // BLOCK + 1, amplitudes.shape[1] // BLOCK)
    ranked = np.sort(amplitudes[:, : blocks * BLOCK].reshape(len(amplitudes), blocks, BLOCK))
    floors = ranked[..., _FLOOR_RANK] + np.float32(1e-4) * amplitudes.max(axis=1, keepdims=True)
    prominent = 1 + (tuning.PROMINENT - 1) / segments**0.5
    return Peaks(amplitudes, floors * np.float32(prominent) + np.float32(1e-30), mains)


def refined(
    lines: Peaks, guess: Floats, doubt: Floats, orders: Floats, trust: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """The speed that the lines at these `orders` of a guess agree on, and which of them are there."""
    expected = guess[:, None] * orders
    size = lines.amplitudes.shape[1]
    near = np.minimum(np.rint(expected).astype(np.intp)[..., None] + AROUND, size - 1)
    tops = lines.amplitudes[np.arange(len(guess))[:, None, None], near].argmax(axis=-1)
    places, _, prominence = lines.at(near[..., 0] + tops)
    there = (prominence > 1) & (np.abs(places - expected) < np.minimum(0.1 + doubt[:, None] * orders, 1))
    weights = (orders * np.minimum(prominence, 30)) ** 2 * there * trust
    # One high line alone, of no declared order, may as well be a bearing's beside that harmonic.
    weights *= (there[:, 1:].sum(axis=1, keepdims=True) > 1) | (orders < 3) | (trust > 1)
    weights[lines.at_mains(places)] *= 1e-3
    return ((weights * places / orders).sum(axis=1) + 1e-6 * guess) / (weights.sum(axis=1) + 1e-6), there
