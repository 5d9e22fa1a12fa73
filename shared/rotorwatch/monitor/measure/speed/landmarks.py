"""The lines that a point always shows at speed. A fault adds lines; only a start or stop takes these away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.measure import tuning
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS, Amplitudes
from rotorwatch.signals.waveform import Samples


class Landmark(NamedTuple):
    order: float
    amplitude: float


def landmarks_of(mean: Sequence[float], to_velocity: int) -> list[Landmark]:
    """From a baseline's mean order spectrum, the tallest first."""
    spectrum = np.array(mean)
    floor = np.quantile(spectrum.reshape(-1, 2 * REVOLUTIONS), 0.3, axis=1).repeat(2 * REVOLUTIONS)
    clear = (spectrum > np.roll(spectrum, 1)) & (spectrum >= np.roll(spectrum, -1)) & (ORDERS > 0.9)
    lines = np.flatnonzero(clear & (spectrum > tuning.LANDMARK_OVER_FLOOR * floor))
    sizes = spectrum[lines] * ORDERS[lines] ** to_velocity
    ranked = np.argsort(-sizes)[: tuning.LANDMARKS]
    lines = lines[ranked[sizes[ranked] > tuning.LANDMARK_SHARE * sizes.max(initial=0)]]
    return list(map(Landmark, ORDERS[lines].tolist(), spectrum[lines].tolist()))


def are_gone(landmarks: Sequence[Landmark], amplitudes: Amplitudes, stretch: float, *, unsure: bool) -> bool:
    """Whether most, or 1X and all sign of the speed, are missing from an order spectrum.
    `stretch` is where in it their 1X should lie."""
    gone = 0
    for order, amplitude in landmarks:
        line, reach = order * stretch * REVOLUTIONS, 1 + order * REVOLUTIONS * tuning.LANDMARK_REACH * unsure
        near = amplitudes[max(round(line - reach), 0) : round(line + reach) + 1]
        is_gone = near.max(initial=0) < tuning.LANDMARK_GONE * amplitude
        if order == 1 and is_gone == unsure:  # with 1X there it is at speed, and only unloaded
            return unsure
        gone += is_gone
    return gone >= max(len(landmarks) / 2, 1 if unsure else 2)


def switches(samples: Samples) -> bool:
    """Whether the machine comes on or goes off within the record."""
    some = samples[:: len(samples) // 2048 | 1]
    # The width of each quarter's middle half, which a bearing's bursts leave as it is.
    ranked = np.sort(some[: len(some) // 4 * 4].reshape(4, -1))
    first, second, third, last = (ranked[:, -1 - len(some) // 16] - ranked[:, len(some) // 16]).tolist()
    return bool(tuning.SWITCHING * min(first, last) < min(max(first, last), max(second, third)))
