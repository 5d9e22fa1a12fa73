"""A reference for a point with no baseline at this speed: only what no healthy machine shows is a change."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.rotor.reference import HARMONICS, LIMIT, SCALE, Sensor, blank_rows, skirts, weights
from rotorwatch.signals.spectra import LINES, ORDERS, REVOLUTIONS, Amplitudes

ABOVE_FLOOR = 5.0
"""Times the median of the lines around, which noise does not reach."""
INSTABILITY_SHARE = (0.05, 0.5)
"""Of the largest low harmonic, on a shaft probe and on a casing, where belts show too."""
SURGE_SHARE = (0.15, 1.0)
"""Slow drift and process noise live at the lowest orders."""
HARMONIC_SHARE = 1.0
"""Of 1X. Healthy shafts do show a 2X as large."""
HARMONIC_ALERT_SHARE = 0.3
"""Of the alert limit, so that a quiet shaft's runout is no fault."""
RUN_UP_SHARE = 0.2
"""Of 1X, over a harmonic's level in the baseline, which is mostly runout and so the same at any speed."""


class Rules(NamedTuple):
    sensor: Sensor
    revolutions: int
    fluid_film: bool
    """Whether subsynchronous lines are judged."""


def absolute_rows(
    rules: Rules, amplitudes: Amplitudes, alert: Amplitudes, known_harmonics: Amplitudes
) -> NDArray[np.float32]:
    """References for (n, 512) spectra.

    `alert` (n,) is the peak amplitude of a tone at the alert limit, or infinite. `known_harmonics` (n, 15)
    is the nearest baseline's, for a shaft probe passing through other speeds, or else infinite.
    """
    casing = rules.sensor.casing
    weight = weights(rules.sensor, rules.revolutions)
    harmonics = amplitudes[:, HARMONICS]
    largest = np.maximum((harmonics[:, :4] * weight[HARMONICS][:4]).max(axis=1, keepdims=True), 1e-20)
    limit = np.full((len(amplitudes), LINES), np.inf, np.float32)
    if rules.fluid_film:
        free = ~skirts(rules.revolutions) & (ORDERS % 1 > 0) & (ORDERS < 4)
        around = amplitudes[:, free]
        middle = around.shape[1] // 2
        floor = np.partition(around, middle, axis=1)[:, middle, None]
        zone = slice(2, 18)
        share = np.where(ORDERS[zone] < 0.3, SURGE_SHARE[casing], INSTABILITY_SHARE[casing])
        # A short record has few independent lines, so its median is itself uncertain.
        margin = ABOVE_FLOOR * (REVOLUTIONS / rules.revolutions) ** 0.4
        limit[:, zone] = np.maximum(margin * floor, share * largest / weight[zone].clip(min=1))
    limit[:, REVOLUTIONS] = alert
    if not casing:
        one_x = harmonics[:, :1]
        limit[:, HARMONICS][:, 1:] = np.minimum(
            np.maximum(HARMONIC_SHARE * one_x, HARMONIC_ALERT_SHARE * alert[:, None]),
            (1.5 * known_harmonics + RUN_UP_SHARE * largest)[:, 1:],
        )
    rows = blank_rows(len(amplitudes), rules.sensor, rules.revolutions)
    rows[:, LIMIT], rows[:, SCALE] = np.minimum(limit, amplitudes), weight / largest
    return rows
