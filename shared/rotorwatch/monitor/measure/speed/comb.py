"""The speed at which a shaft's harmonics and known orders fit a spectrum best."""

import numpy as np

from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.speed.peaks import AROUND, BLOCK, Peaks, refined
from rotorwatch.monitor.measure.speed.search import HARMONICS, Floats, Search
from rotorwatch.signals.spectra import Amplitudes

_SCALLOP = np.float32(1.18)
"""The most that a tone is higher than its highest bin."""


def has_harmonics(lines: Peaks, row: int, told: float) -> bool:
    """Whether enough lines lie near harmonics of one speed to be worth a comb."""
    floors = lines.floors[row].repeat(BLOCK)
    orders = (np.flatnonzero(lines.amplitudes[row, : len(floors)] * _SCALLOP > floors) / told).tolist()
    speeds = sorted(
        (order / k, k)
        for order in orders
        for k in (int(order), int(order) + 1)
        if 2 <= k <= len(HARMONICS) and abs(order / k - 1) < 1.2 * tuning.SPEED_SEARCH
    )
    return (
        any(
            len({k for other, k in speeds[at:] if other - speed < 1.5 / told}) >= tuning.LEAST_MEMBERS
            for at, (speed, _) in enumerate(speeds[:BLOCK])
        )
        or len(speeds) > BLOCK
    )


def _as_learned(amplitudes: Amplitudes, speeds: Floats, search: Search, to_bins: float) -> Floats:
    """For each speed, up to 1 for how many of the lines that the baseline has there are there now.
    A fault adds lines, and may make a better comb than the shaft's, but takes none away."""
    off = np.abs(np.log(speeds[:, None] / [rpm * to_bins for rpm, _ in search.landmarks]))
    orders, usual = np.moveaxis(search.landmark_table[off.argmin(axis=1)], -1, 0)
    near = amplitudes.take(np.rint(speeds[:, None] * orders).astype(np.intp)[..., None] + AROUND, mode="clip")
    there = np.minimum(near.max(axis=-1) / (usual * tuning.LANDMARK_THERE + 1e-30), 1) ** 2
    share = np.where(off.min(axis=1) < tuning.LANDMARKS_SERVE, there.mean(axis=1), 0.5)
    return np.asarray(tuning.WITHOUT_LANDMARKS + (1 - tuning.WITHOUT_LANDMARKS) * share)


def best_comb(lines: Peaks, search: Search, told: float, to_bins: float) -> tuple[float, float]:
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
    places, heights, prominence = lines.at(np.arange(top)[None])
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
        if search.landmarks:
            scores *= _as_learned(lines.amplitudes[0], speeds, search, to_bins)
        if abs(told / rated - 1) > 1e-3:  # its drive's speed
            scores *= np.where(np.abs(speeds / told - 1) < tuning.SPEED_SEARCH, tuning.DRIVE_WEIGHT, 1)
    best = int(scores.argmax())
    trust = np.array([dict(zip(HARMONICS, search.trust, strict=True)).get(order, 1.0) for order in orders])
    turns, there = refined(lines, speeds[best, None], 0.3 / by_order[best], orders, trust * (orders % 1 == 0))
    members = float(there[0] @ np.where(weights == 1, 2, 1))
    rival = scores[np.abs(speeds / speeds[best] - 1) > tuning.SPEED_DRIFT].max(initial=0)
    if members >= tuning.LEAST_MEMBERS or (search.range_rpm and there[0, 0]):
        return float(turns[0]), float(scores[best] * (rival < tuning.COMB_RIVAL * scores[best]))
    return told, 0.0
