"""A reference for a point with no baseline at this speed: only what no healthy machine shows is a change."""

from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.reference import (
    HARMONICS,
    References,
    Sensor,
    blank_references,
    skirts,
    weights,
)
from rotorwatch.signals.spectra import LINES, ORDERS, REVOLUTIONS, Amplitudes


class Rules(NamedTuple):
    sensor: Sensor
    revolutions: int
    fluid_film: bool
    """Whether subsynchronous lines are judged."""


def absolute_references(
    rules: Rules, amplitudes: Amplitudes, alert: Amplitudes, known_harmonics: Amplitudes
) -> References:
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
        share = np.where(ORDERS[zone] < 0.3, tuning.SURGE_SHARE[casing], tuning.INSTABILITY_SHARE[casing])
        # A short record has few independent lines, so its median is itself uncertain.
        margin = tuning.ABOVE_FLOOR * (REVOLUTIONS / rules.revolutions) ** 0.4
        limit[:, zone] = np.maximum(margin * floor, share * largest / weight[zone].clip(min=1))
    limit[:, REVOLUTIONS] = alert
    if not casing:
        one_x = harmonics[:, :1]
        limit[:, HARMONICS][:, 1:] = np.minimum(
            np.maximum(tuning.HARMONIC_SHARE * one_x, tuning.HARMONIC_ALERT_SHARE * alert[:, None]),
            (tuning.RUN_UP_RATIO * known_harmonics + tuning.RUN_UP_SHARE * largest)[:, 1:],
        )
    references = blank_references(len(amplitudes), rules.sensor, rules.revolutions)
    references["limit"], references["scale"] = np.minimum(limit, amplitudes), weight / largest
    return references
