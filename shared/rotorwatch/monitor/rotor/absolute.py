"""A reference for a point with no baseline at this speed: only what no healthy machine shows is a change."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.measure.batch import Indices
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.reference import (
    HARMONICS,
    References,
    Sensor,
    blank_references,
    skirts,
    weights,
)
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS, Amplitudes

_ZONE = slice(2, 18)
"""The lines of 0.06X to 0.53X."""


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
    references = blank_references(len(amplitudes), rules.sensor, rules.revolutions)
    limit, limit_at_harmonics = references["limit"], references["limit"][:, HARMONICS]
    limit[:] = amplitudes  # so that a line with no rule has no excess
    np.divide(weight, largest, out=references["scale"])
    if rules.fluid_film:
        free, margin, shares = _subsynchronous_rules(rules)
        floor = np.sort(amplitudes[:, free])[:, len(free) // 2, None]
        limit[:, _ZONE] = np.maximum(margin * floor, shares * largest)
    limit_at_harmonics[:, 0] = np.minimum(alert, harmonics[:, 0])
    if not casing:
        limit_at_harmonics[:, 1:] = np.minimum(
            np.maximum(
                tuning.HARMONIC_SHARE * harmonics[:, :1], tuning.HARMONIC_ALERT_SHARE * alert[:, None]
            ),
            (tuning.RUN_UP_RATIO * known_harmonics + tuning.RUN_UP_SHARE * largest)[:, 1:],
        )
    return references


@lru_cache
def _subsynchronous_rules(rules: Rules) -> tuple[Indices, float, Amplitudes]:
    """The lines that show the noise floor, the margin above it, and each line's share of the largest."""
    casing, weight = rules.sensor.casing, weights(rules.sensor, rules.revolutions)
    free = np.flatnonzero(~skirts(rules.revolutions) & (ORDERS % 1 > 0) & (ORDERS < 4))
    # A short record has few independent lines, so its median is itself uncertain.
    margin = tuning.ABOVE_FLOOR * (REVOLUTIONS / rules.revolutions) ** 0.4
    shares = np.where(ORDERS[_ZONE] < 0.3, tuning.SURGE_SHARE[casing], tuning.INSTABILITY_SHARE[casing])
    return free, margin, (shares / weight[_ZONE].clip(min=1)).astype(np.float32)
