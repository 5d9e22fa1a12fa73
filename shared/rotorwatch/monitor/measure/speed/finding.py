"""A shaft's speed from its record's spectrum. Speeds here are in bins: the turns that a segment holds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.speed.comb import best_comb, has_harmonics
from rotorwatch.monitor.measure.speed.peaks import BLOCK, Peaks, peaks_of, refined
from rotorwatch.monitor.measure.speed.search import HARMONICS, Floats, Search
from rotorwatch.signals.record_spectra import Spectra, peak_offsets
from rotorwatch.signals.spectra import Amplitudes


class Found(NamedTuple):
    turns: Floats
    """(n, segments)"""
    merit: Floats
    """(n,): how well the lines show it. At 0 they do not, and it is the nominal speed or a guess."""


def find_speeds(spectra: Spectra, bin_hz: Floats, nominal_rpm: Floats, searches: list[Search]) -> Found:
    """A fixed speed is the tallest line near its nominal one, since a belt's harmonics or the mains often
    make a better comb than the shaft's. Only where no line is there, or the speed varies, is it a comb's."""
    to_bins, count = 1 / (60 * bin_hz), len(bin_hz)
    table = np.frombuffer(b"".join([search.packed for search in searches])).reshape(count, -1)
    nominal, usual = nominal_rpm * to_bins, table[:, 0] * to_bins
    mains, trust = table[:, 1:3] / bin_hz[:, None], table[:, 3:]
    if spectra.amplitudes.shape[1] < BLOCK:
        return Found(np.repeat(nominal[:, None], spectra.segments, 1), np.zeros(count))
    lines = peaks_of(spectra.amplitudes, nominal.max() * (HARMONICS[-1] + 1), mains, spectra.segments)
    turns, merit, rivalled = _tallest(lines, nominal, usual, tuning.SPEED_SEARCH, trust)
    for row, (search, shown, told) in enumerate(zip(searches, merit.tolist(), nominal.tolist(), strict=True)):
        if told < tuning.LEAST_TURNS:
            continue
        if search.range_rpm or (not shown and (search.orders or has_harmonics(lines, row, told))):
            top = max(told, search.range_rpm[1] * to_bins[row] if search.range_rpm else 0)
            top *= max((HARMONICS[-1], *search.orders)) * (1 + 2 * tuning.SPEED_SEARCH)
            own = peaks_of(spectra.amplitudes[row : row + 1], top, mains[row : row + 1], spectra.segments)
            turns[row], merit[row] = best_comb(own, search, told, float(to_bins[row]))
            rivalled[row] = False
        if search.mesh and merit[row]:
            turns[row] = _by_mesh(spectra.amplitudes[row], float(turns[row]), search.mesh)
    each = turns[:, None]
    if spectra.segments > 1:  # the speed drifts from one segment to the next
        flat = spectra.of_segments.reshape(-1, spectra.of_segments.shape[2])
        around = turns.repeat(spectra.segments)
        lines = peaks_of(flat, turns.max() * (HARMONICS[-1] + 1), mains.repeat(spectra.segments, 0), 1)
        own_turns, own_merit, _ = _tallest(
            lines, around, around, tuning.SPEED_DRIFT, trust.repeat(spectra.segments, 0)
        )
        clear = (own_merit > tuning.CLEAR_MERIT) & (merit > 0).repeat(spectra.segments)
        each = np.where(clear, own_turns, around).reshape(count, -1)
    return Found(each, merit * ~rivalled)


def _tallest(
    lines: Peaks, nominal: Floats, usual: Floats, reach: float, trust: Floats
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each row's speed and merit, and whether another line is nearly as likely."""
    first = (nominal * (1 - reach)).astype(np.intp)
    places, heights, prominence = lines.at(first[:, None] + np.arange(int(2 * reach * nominal.max()) + 3))
    off = places / nominal[:, None] - 1
    weights = heights * ((prominence > 1) & (np.abs(off) < reach) & (nominal >= tuning.LEAST_TURNS)[:, None])
    weights = weights * np.exp(-0.5 * (off / tuning.NAMEPLATE_SPREAD) ** 2)
    from_usual = (places - usual[:, None]) / (tuning.USUAL_SPREAD * places)
    weights *= 1 + tuning.USUAL_WEIGHT * np.exp(-0.5 * np.minimum(from_usual**2, 50))
    # A synchronous machine's 1X is the mains, but no other's.
    weights[lines.at_mains(places) & ~lines.at_mains(nominal[:, None])] *= tuning.MAINS_WEIGHT
    rows, best = np.arange(len(nominal)), weights.argmax(axis=1)
    weight, clearness = weights[rows, best], np.maximum(prominence[rows, best], 1).astype(float)
    weights[rows, best] = 0
    found = weight > 0
    guess = np.where(found, places[rows, best], nominal)
    turns, _ = refined(lines, guess, 0.03 + 0.35 / clearness, HARMONICS, trust)
    merit = found * (1 + np.log(clearness))
    return np.where(found, turns, nominal), merit, weights.max(axis=1) > tuning.RIVAL * weight


def _by_mesh(amplitudes: Amplitudes, turns: float, order: float) -> float:
    """From the tallest line near the mesh, if that stands clear and is no sideband."""
    centre, reach = round(turns * order), round(min(tuning.MESH_WITHIN * order, 0.15) * turns) + 1
    if not BLOCK < centre < len(amplitudes) - reach - 2:
        return turns
    top = centre - reach + int(amplitudes[centre - reach : centre + reach + 1].argmax())
    below, at, above = amplitudes[top - 1 : top + 2]
    clear = at >= max(below, above, tuning.PROMINENT * np.median(amplitudes[top - BLOCK : top + BLOCK]))
    return float(top + peak_offsets(below, at, above)) / order if clear else turns
