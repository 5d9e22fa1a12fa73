"""A shaft's speed from its record's spectrum. Speeds here are in bins: the turns that a segment holds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure import tuning
from rotorwatch.signals.record_spectra import Spectra, peak_heights, peak_offsets
from rotorwatch.signals.spectra import Amplitudes

Floats = NDArray[np.float64]
HARMONICS = np.arange(1.0, 9)
_BLOCK, _FLOOR_RANK = 32, 12
"""A short record's lines are mostly the skirts of its harmonics, so the floor is under the median."""
_SCALLOP = np.float32(1.18)
"""The most that a tone is higher than its highest bin."""
_AROUND = np.arange(-1, 2)


@dataclass(frozen=True)
class Search:
    """What is known of a point's shaft before its record is read."""

    mains_hz: tuple[int, ...] = (50, 60)
    usual_rpm: float = 0.0
    """Where a fixed speed was while its baseline was learned."""
    range_rpm: tuple[float, float] | None = None
    """Of a variable speed: its least operating speed, and its rated one."""
    orders: tuple[float, ...] = ()
    """Lines beside its harmonics that follow it: vanes, a mesh, other shafts, and what its baseline saw."""
    to_velocity: int = 0
    """The power of frequency that turns the point's amplitudes into velocities."""
    casing: bool = False
    trust: tuple[float, ...] = (1.0,) * len(HARMONICS)
    """How much each harmonic counts in refining the speed."""
    mesh: float = 0.0
    """A gear's order, which gives the speed more exactly than any harmonic."""
    slip: float = 0.0
    """How far off the `orders` that are no whole ones may be, beyond a belt."""

    @cached_property
    def packed(self) -> bytes:
        """Its usual speed, two mains and `trust`, so that a batch's are gathered in one step."""
        return np.array([self.usual_rpm, self.mains_hz[0], self.mains_hz[-1], *self.trust]).tobytes()

    @cached_property
    def nearby(self) -> "Search":
        """For a record whose speed is already known to within a few per cent."""
        return replace(self, range_rpm=None)


class Found(NamedTuple):
    turns: Floats
    """(n, segments)"""
    merit: Floats
    """(n,): how well the lines show it. At 0 they do not, and it is the nominal speed or a guess."""


class _Lines(NamedTuple):
    amplitudes: Amplitudes
    floors: Amplitudes
    """(n, blocks), already raised to where a peak counts."""
    mains: Floats
    """(n, 2), in bins."""

    def peaks(self, bins: NDArray[np.intp]) -> tuple[Floats, Amplitudes, Amplitudes]:
        """For (n, k) bins: each one's place, its height or 0 if it is no peak, and that over its floor."""
        count, size = self.amplitudes.shape
        rows, bins = np.arange(count)[:, None], np.minimum(np.maximum(bins, 1), size - 2)
        flat, at = self.amplitudes.reshape(-1), bins + (rows * size - 1)
        below, top, above = flat.take(at), flat[1:].take(at), flat[2:].take(at)
        offsets = peak_offsets(below, top, above)
        heights = peak_heights(top, offsets) * ((top > below) & (top >= above))
        floors = self.floors[rows, np.minimum(bins // _BLOCK, self.floors.shape[1] - 1)]
        return bins + offsets, heights, heights / floors

    def at_mains(self, places: Floats) -> NDArray[np.bool_]:
        """For (n, k) places: whether each is the mains, or twice or three times it."""
        multiples = places[..., None] / self.mains[:, None]
        off = np.abs(multiples - np.minimum(np.maximum(np.rint(multiples), 1), 3)) * self.mains[:, None]
        near = off < tuning.MAINS_BINS + tuning.MAINS_DRIFT * places[..., None]
        return np.asarray(near[..., 0] | near[..., -1])


def find_speeds(spectra: Spectra, bin_hz: Floats, nominal_rpm: Floats, searches: list[Search]) -> Found:
    """A fixed speed is the tallest line near its nominal one, since a belt's harmonics or the mains often
    make a better comb than the shaft's. Only where no line is there, or the speed varies, is it a comb's."""
    to_bins, count = 1 / (60 * bin_hz), len(bin_hz)
    table = np.frombuffer(b"".join([search.packed for search in searches])).reshape(count, -1)
    nominal, usual, mains, trust = (
        nominal_rpm * to_bins,
        table[:, 0] * to_bins,
        table[:, 1:3] / bin_hz[:, None],
        table[:, 3:],
    )
    if spectra.amplitudes.shape[1] < _BLOCK:
        return Found(np.repeat(nominal[:, None], spectra.segments, 1), np.zeros(count))
    lines = _lines(spectra.amplitudes, nominal.max() * (HARMONICS[-1] + 1), mains, spectra.segments)
    turns, merit, rivalled = _tallest(lines, nominal, usual, tuning.SPEED_SEARCH, trust)
    for row, (search, shown, told) in enumerate(zip(searches, merit.tolist(), nominal.tolist(), strict=True)):
        if told < tuning.LEAST_TURNS:
            continue
        if search.range_rpm or (not shown and (search.orders or _has_harmonics(lines, row, told))):
            top = max(told, search.range_rpm[1] * to_bins[row] if search.range_rpm else 0)
            top *= max((HARMONICS[-1], *search.orders)) * (1 + 2 * tuning.SPEED_SEARCH)
            own = _lines(spectra.amplitudes[row : row + 1], top, mains[row : row + 1], spectra.segments)
            turns[row], merit[row] = _comb(own, search, told, float(to_bins[row]))
            rivalled[row] = False
        if search.mesh and merit[row]:
            turns[row] = _by_mesh(spectra.amplitudes[row], float(turns[row]), search.mesh)
    each = turns[:, None]
    if spectra.segments > 1:  # the speed drifts from one segment to the next
        flat, around = (
            spectra.of_segments.reshape(-1, spectra.of_segments.shape[2]),
            turns.repeat(spectra.segments),
        )
        lines = _lines(flat, turns.max() * (HARMONICS[-1] + 1), mains.repeat(spectra.segments, 0), 1)
        own_turns, own_merit, _ = _tallest(
            lines, around, around, tuning.SPEED_DRIFT, trust.repeat(spectra.segments, 0)
        )
        clear = (own_merit > tuning.CLEAR_MERIT) & (merit > 0).repeat(spectra.segments)
        each = np.where(clear, own_turns, around).reshape(count, -1)
    return Found(each, merit * ~rivalled)


def _lines(amplitudes: Amplitudes, top: float, mains: Floats, segments: int) -> _Lines:
    blocks = min(int(top) // _BLOCK + 1, amplitudes.shape[1] // _BLOCK)
    ranked = np.sort(amplitudes[:, : blocks * _BLOCK].reshape(len(amplitudes), blocks, _BLOCK))
    floors = ranked[..., _FLOOR_RANK] + np.float32(1e-4) * amplitudes.max(axis=1, keepdims=True)
    prominent = 1 + (tuning.PROMINENT - 1) / segments**0.5
    return _Lines(amplitudes, floors * np.float32(prominent) + np.float32(1e-30), mains)


def _tallest(
    lines: _Lines, nominal: Floats, usual: Floats, reach: float, trust: Floats
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """Each row's speed and merit, and whether another line is nearly as likely."""
    first = (nominal * (1 - reach)).astype(np.intp)
    places, heights, prominence = lines.peaks(first[:, None] + np.arange(int(2 * reach * nominal.max()) + 3))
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
    turns, _ = _refined(lines, guess, 0.03 + 0.35 / clearness, HARMONICS, trust)
    merit = found * (1 + np.log(clearness))
    return np.where(found, turns, nominal), merit, weights.max(axis=1) > tuning.RIVAL * weight


def _refined(
    lines: _Lines, guess: Floats, doubt: Floats, orders: Floats, trust: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """The speed that the lines at these `orders` of a guess agree on, and which of them are there."""
    expected = guess[:, None] * orders
    size = lines.amplitudes.shape[1]
    near = np.minimum(np.rint(expected).astype(np.intp)[..., None] + _AROUND, size - 1)
    tops = lines.amplitudes[np.arange(len(guess))[:, None, None], near].argmax(axis=-1)
    places, _, prominence = lines.peaks(near[..., 0] + tops)
    there = (prominence > 1) & (np.abs(places - expected) < np.minimum(0.1 + doubt[:, None] * orders, 1))
    weights = (orders * np.minimum(prominence, 30)) ** 2 * there * trust
    weights[lines.at_mains(places)] *= 1e-3
    return ((weights * places / orders).sum(axis=1) + 1e-6 * guess) / (weights.sum(axis=1) + 1e-6), there


def _has_harmonics(lines: _Lines, row: int, told: float) -> bool:
    """Whether enough lines lie near harmonics of one speed to be worth a comb."""
    floors = lines.floors[row].repeat(_BLOCK)
    orders = (np.flatnonzero(lines.amplitudes[row, : len(floors)] * _SCALLOP > floors) / told).tolist()
    speeds = sorted(
        (order / k, k)
        for order in orders
        for k in range(2, 9)
        if abs(order / k - 1) < 1.2 * tuning.SPEED_SEARCH
    )
    return (
        any(
            len({k for other, k in speeds[at:] if other - speed < 1.5 / told}) >= tuning.LEAST_MEMBERS
            for at, (speed, _) in enumerate(speeds[:_BLOCK])
        )
        or len(speeds) > _BLOCK
    )


def _by_mesh(amplitudes: Amplitudes, turns: float, order: float) -> float:
    """From the tallest line near the mesh, if that stands clear and is no sideband."""
    centre, reach = round(turns * order), round(min(tuning.MESH_WITHIN * order, 0.15) * turns) + 1
    if not _BLOCK < centre < len(amplitudes) - reach - 2:
        return turns
    top = centre - reach + int(amplitudes[centre - reach : centre + reach + 1].argmax())
    below, at, above = amplitudes[top - 1 : top + 2]
    clear = at >= max(below, above, tuning.PROMINENT * np.median(amplitudes[top - _BLOCK : top + _BLOCK]))
    return float(top + peak_offsets(below, at, above)) / order if clear else turns


def _comb(lines: _Lines, search: Search, told: float, to_bins: float) -> tuple[float, float]:
    """Of one row: the speed whose harmonics and known orders are highest over the floor, and its merit."""
    known = np.array(search.orders)
    orders = np.concatenate(
        [[order for order in HARMONICS if order not in search.orders or order == 1], known[known != 1]]
    )
    weights = np.where(np.isin(orders, known), 1.0, orders**-0.5 * tuning.HARMONIC_WEIGHT)
    weights[0] = 1.0
    low, high = told * (1 - tuning.SPEED_SEARCH), told * (1 + tuning.SPEED_SEARCH)
    if search.range_rpm:
        least, rated = (rpm * to_bins for rpm in search.range_rpm)
        low, high = (
            max(min(tuning.STARTING * least, low), tuning.LEAST_TURNS),
            max(tuning.OVERSPEED * rated, high),
        )
    heard = orders * low < lines.amplitudes.shape[1] - 2
    if not heard[0]:
        return told, 0.0
    orders, weights = orders[heard], weights[heard]

    top = min(int(high * orders.max()) + 2, lines.amplitudes.shape[1] - 1)
    places, heights, prominence = lines.peaks(np.arange(top)[None])
    peaks = np.flatnonzero(prominence[0] > tuning.FAINT)
    if not len(peaks):
        return told, 0.0
    hum_weight = tuning.PASSING_MAINS_WEIGHT if search.range_rpm else tuning.MAINS_WEIGHT
    hum = lines.at_mains(places[:, peaks])[0]
    places, heights = places[0, peaks], heights[0, peaks]
    sizes = np.minimum(np.log(prominence[0, peaks] / tuning.FAINT), 3) * np.where(hum, hum_weight, 1)
    # Each peak proposes the speeds that it could be a line of.
    speeds = (places[:, None] / orders).ravel()
    slips = search.slip * (orders % 1 > 0)
    proposed = np.flatnonzero((speeds > low) & (speeds < high) & np.tile(slips == 0, len(places)))
    proposed = proposed[np.argsort(-(sizes[:, None] * weights).ravel()[proposed])[: tuning.MOST_CANDIDATES]]
    if not len(proposed):
        return told, 0.0
    speeds, by_order = speeds[proposed], orders[proposed % len(orders), None]
    expected = speeds[:, None] * orders
    nearest = np.searchsorted((places[1:] + places[:-1]) / 2, expected)
    tolerance = 0.25 + (0.0005 + slips) * expected + np.minimum(0.05 * orders / by_order, 0.3)
    fits = np.exp(-(((places[nearest] - expected) / tolerance) ** 2))
    scores = (fits * sizes[nearest]) @ weights
    if search.range_rpm:
        # 1X is among a casing's tallest lines in velocity, and a start is less likely than running.
        velocities = heights * places**search.to_velocity * np.where(hum, hum_weight, 1)
        tallest = velocities[(places > low) & (places < 3 * high)].max(initial=1e-30)
        scores += (
            tuning.ONE_X_WEIGHT * fits[:, 0] * np.sqrt(np.minimum(velocities[nearest[:, 0]] / tallest, 1))
        )
        scores *= np.where(speeds < (1 - tuning.SPEED_SEARCH) * least, tuning.STARTING_WEIGHT, 1)
        if abs(told / rated - 1) > 1e-3:  # its drive's speed
            scores *= np.where(np.abs(speeds / told - 1) < tuning.SPEED_SEARCH, tuning.DRIVE_WEIGHT, 1)
    best = int(scores.argmax())
    trust = np.array([dict(zip(HARMONICS, search.trust, strict=True)).get(order, 1.0) for order in orders])
    turns, there = _refined(
        lines, speeds[best, None], 0.3 / by_order[best], orders, trust * (orders % 1 == 0)
    )
    members = float(there[0] @ np.where(weights == 1, 2, 1))
    rival = scores[np.abs(speeds / speeds[best] - 1) > tuning.SPEED_DRIFT].max(initial=0)
    if members >= tuning.LEAST_MEMBERS or (search.range_rpm and there[0, 0]):
        return float(turns[0]), float(scores[best] * (rival < tuning.COMB_RIVAL * scores[best]))
    return told, 0.0
