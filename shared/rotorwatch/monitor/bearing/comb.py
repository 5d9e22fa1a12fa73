"""A defect with no geometry to go by: envelope lines at one steady rate that is no other part's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.interference import MAINS_HZ, Floats, Peaks, find_peaks, least_prominence
from rotorwatch.monitor.bearing.survey import Survey, medians
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import RAW, WHITENED, usable_bands

_HARMONICS = np.arange(1, 5)
_MOST_CANDIDATES = 12


class Comb(NamedTuple):
    rate: float
    """In lines."""
    sidebands: float
    """The depth of those at 1X, or of those at 2X, over its own."""
    least_growth: float
    """On or beside another part's rate, it is a bearing's only if it is sharp and so much louder."""


class Known(NamedTuple):
    """What else repeats, as orders."""

    rates: Sequence[tuple[float, float]] = ()
    """Each with how far off it may be, as a share. Their harmonics are no bearing's either."""
    belts: bool = False
    takes_vanes: bool = False
    """Whether vanes of some unknown number may pass here."""


class _Candidate(NamedTuple):
    rate: float
    members: int
    """Its harmonics that are there, and one for a pair of sidebands."""
    whole: bool
    """Whether all its harmonics are."""


def find_comb(record: Survey, excess: NDArray[np.float32], known: Known, growth: float | None) -> Comb | None:
    """`excess` is beyond what is healthy, and `growth` is the level's over a baseline, if there is one."""
    risen = (growth or 0) > tuning.EVEN_GROWTH
    # Perfectly even impacts are tones, which whitening cuts.
    for view in (WHITENED, RAW) if risen else (WHITENED,):
        peaks = find_peaks(excess[view].max(axis=0), record.envelopes.segments)
        for rate, members, whole in _candidates(record, peaks):
            depths = record.envelopes.depth[view, excess[view, :, round(rate)].argmax()]
            depth = _depth(depths, rate)
            if view == RAW:  # a few sidebands beat too, but do not make every harmonic
                credible = whole and depth > tuning.COMB_DEPTH / 2
            else:
                credible = risen or (members >= 3 and (bool(growth) or depth > tuning.UNLEARNED_COMB_DEPTH))
            if credible and (comb := _judged(record, peaks, depths, rate, known)):
                sharp = view == WHITENED and whole and depth > tuning.COMB_DEPTH
                if not comb.least_growth or (sharp and (growth or 0) > comb.least_growth):
                    return comb
    return None


def impact_depth(record: Survey, excess: NDArray[np.float32], rate: float) -> float:
    """A comb's depth in the whitened envelope, or 0 where it is not there: steady tones make it."""
    heights = excess[WHITENED, :, round(rate)]
    clear = heights.max() > least_prominence(record.envelopes.segments)
    return _depth(record.envelopes.depth[WHITENED, heights.argmax()], rate) if clear else 0.0


def _candidates(record: Survey, peaks: Peaks) -> Iterator[_Candidate]:
    """The best first. A comb's own harmonics and sidebands make lesser combs, which are left out."""
    low, high = (order * record.revolutions for order in tuning.COMB_ORDERS)
    clear = peaks.heights > tuning.COMB_LEAD * least_prominence(record.envelopes.segments)
    rates = peaks.places[clear & (peaks.places > low) & (peaks.places < high)][-_MOST_CANDIDATES:]
    if not len(rates):
        return
    places, heights = _at(peaks, rates[:, None] * _HARMONICS, 0.3 + 0.15 * _HARMONICS)
    beside = _at(peaks, rates[:, None] + record.revolutions * np.array([-1, 1]), 0.6)[1].min(axis=1)
    members = (heights > 0).sum(axis=1) + (beside > 0)
    scores = (np.sqrt(heights).sum(axis=1) + 0.5 * np.sqrt(beside)) * (members >= 2)
    for at in np.argsort(-scores)[: np.count_nonzero(scores > 0.6 * scores.max())].tolist():
        weights = _HARMONICS**2 * np.minimum(heights[at], 20)
        yield _Candidate(
            float(places[at] / _HARMONICS @ weights / weights.sum()), members[at], heights[at].all()
        )


def _at(peaks: Peaks, places: Floats, reach: Floats | float) -> tuple[Floats, Floats]:
    """The nearest peak to each place, and its height or 0 if it is out of reach."""
    off = np.abs(peaks.places - places[..., None])
    nearest = off.argmin(axis=-1)
    within = off.min(axis=-1) < reach + 2 * tuning.DRIFT * places
    return peaks.places[nearest], peaks.heights[nearest] * within


def _depth(depths: NDArray[np.float32], place: float) -> float:
    return float(depths[max(int(place), 0) : max(int(place), 0) + 2].max(initial=0))


def _judged(
    record: Survey, peaks: Peaks, depths: NDArray[np.float32], rate: float, known: Known
) -> Comb | None:
    """None if it belongs to a known rate or to a slower comb."""
    turn, own = record.revolutions, _depth(depths, rate)

    def is_multiple(of: float, error: float, most: int = 1000) -> bool:
        nearest = min(max(round(rate / of), 1), most) * of
        return abs(rate - nearest) < tuning.LOCKED_LINES + (tuning.LOCKED_SHARE + error) * rate

    hum = [hz for hz in MAINS_HZ[:, 0].tolist() if is_multiple(hz / record.envelopes.step_hz, 0, 2)]
    if max(hum, default=0) > 60:  # a rectifier or a winding sparks at twice the mains, but not at the mains
        return None
    if any(is_multiple(order * turn, 0, 3) for order, error in known.rates if not error):
        return None
    locked, height = is_multiple(turn, 0), float(_at(peaks, np.array([rate]), 1.0)[1][0])
    beside = any(
        is_multiple(order * turn, max(error, tuning.BESIDE_SHARE), 3) for order, error in known.rates
    )
    tallest = peaks.heights[peaks.places > 1.5 * turn].max()
    if is_multiple(turn, tuning.BESIDE_SHARE) and height * tuning.OVER_NEIGHBOURS < 1.2 * tallest:
        return None
    if _is_of_a_slower_comb(peaks, rate, height):
        return None
    pairs = [(_depth(depths, rate - k * turn) * _depth(depths, rate + k * turn)) ** 0.5 / own for k in (1, 2)]
    if locked and (known.takes_vanes or pairs[0] > 1 / tuning.TOWERING):
        return None
    return Comb(
        rate,
        max(pairs),
        tuning.LOCKED_GROWTH if locked else tuning.LOAD_SWING if hum else tuning.BESIDE_GROWTH * beside,
    )


def _is_of_a_slower_comb(peaks: Peaks, rate: float, height: float) -> bool:
    """Whether it is some comb's k-th line: one whose 2nd, (k-1)th and 1st or (k+1)th are about as high."""
    parts = np.arange(3, min(int(rate / 3), 40) + 1)
    steps = np.array([np.full_like(parts, 2), parts - 1, np.ones_like(parts), parts + 1])
    second, below, first, above = _at(peaks, rate * steps / parts, 0.25)[1] * tuning.OVER_NEIGHBOURS > height
    return bool((second & below & (first | above)).any())


def cage_rate(record: Survey, excess: NDArray[np.float32], bearing: RollingBearing | None) -> float | None:
    """In lines. A damaged rolling element comes round into the load zone with the cage."""
    low, high = bearing.ftf * (1 + tuning.CAGE_ERROR * np.array([-1, 1])) if bearing else tuning.CAGE_ORDERS
    peaks = find_peaks(excess[WHITENED].max(axis=0), record.envelopes.segments)
    inside = (peaks.places > low * record.revolutions - 0.3) & (
        peaks.places < high * record.revolutions + 0.3
    )
    return float(peaks.places[inside][-1]) if inside.any() else None


def has_hump(record: Survey, order: float) -> bool:
    """Whether the whitened envelope is raised all around an order, as by a rate that slips."""
    depths = record.envelopes.depth[WHITENED]
    off = np.abs(np.arange(depths.shape[1]) / (order * record.revolutions) - 1)
    near, beside = off < 0.04, (off > 0.08) & (off < 0.2)
    if near.sum() < 8:
        return False
    return bool((medians(depths[:, near]) > tuning.BALL_HUMP * medians(depths[:, beside])).any())


def impulsiveness(record: Survey) -> NDArray[np.float64]:
    """Each band's unevenness within a turn, which impacts make and slow bursts do not. Noise gives 1."""
    envelopes = record.envelopes
    widths = np.diff(usable_bands(envelopes.sample_rate_hz))[:, 0] / envelopes.step_hz
    low = envelopes.depth[WHITENED, :, int(1.5 * record.revolutions) : int(8 * record.revolutions)]
    return np.asarray(np.sqrt(np.square(low).mean(axis=1) * widths / 6))


def knocks_each_turn(record: Survey, excess: NDArray[np.float32], shafts: Sequence[float]) -> bool:
    """As a tooth or a loose part does: the envelope's highest lines are one shaft's first harmonics."""
    pooled = excess[WHITENED].max(axis=0)
    return any(
        min(_depth(pooled, k * order * record.revolutions) for k in (1, 2, 3)) > max(pooled.max() / 3, 8)
        for order in (1.0, *shafts)
    )
