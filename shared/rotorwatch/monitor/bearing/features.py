"""The model's input: an envelope spectrum read at the bearing's own defect rates.

Every value is free of unit, speed, geometry and sample rate, so one model serves all bearings. Training
and diagnosis both come through `describe`.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.bearing.baseline import BearingBaseline, allowance
from rotorwatch.monitor.bearing.survey import HARMONICS, RATE_TOLERANCE, Survey, defect_orders
from rotorwatch.monitor.reading import FaultType
from rotorwatch.plant.bearings import RollingBearing

FEATURES = "bearing-envelope-1"
"""Names this layout in a model file. Change it whenever a value's meaning changes."""
PARTS: tuple[FaultType, ...] = ("outer_race", "inner_race", "rolling_element")
CLASSES = ("healthy", *PARTS)

_HARMONICS = np.arange(1, HARMONICS + 1)
# What is read for each part, as multiples of its rate and of its sideband spacing: every harmonic with two
# sidebands a side, then fractions of the rate, which show a line to be a harmonic of something else.
_FRACTIONS = (1 / 3, 1 / 2, 2 / 3, 3 / 2)
_MULTIPLES = np.array([*np.repeat(_HARMONICS, 5), *_FRACTIONS])
_SIDEBANDS = np.array([*np.tile([0, -1, 1, -2, 2], HARMONICS), *[0] * len(_FRACTIONS)])
# Weights in the search for the true rate. A moving defect's sidebands may be higher than its own lines.
_HARMONIC_WEIGHTS = np.array([1.3, 1.0, 0.8, 0.7], np.float32)
_SIDEBAND_WEIGHTS = np.array([[0.1], [0.3], [0.3]], np.float32)
_VIEW_WEIGHTS = np.array([0.6, 1.0], np.float32)  # raw lines may be mere beats between steady tones
_OFFSET_COST = 1.5  # in surprise, for a rate at the edge of the search when the speed is confirmed
_SMEAR = np.linspace(-0.03, 0.03, 25)  # slip spreads a rolling element's lines over a few per cent
_SURPRISE_SCALE = 8.0


@dataclass(slots=True)
class Description:
    features: NDArray[np.float32]
    rates: NDArray[np.float64]
    """The best rate found for each of `PARTS`, in lines."""
    spacings: NDArray[np.float64]
    """The spacing of each part's sidebands, in lines."""
    excess: NDArray[np.float32]
    """Depth beyond what is healthy, over the noise floor: (2, bands, lines)."""


def describe(record: Survey, bearing: RollingBearing, baseline: BearingBaseline | None) -> Description:
    interference, revolutions = record.interference, record.revolutions
    depth = record.envelopes.depth
    # Only what stands above the noise is reduced, so that noise looks the same under any allowance.
    excess = np.maximum(depth - allowance(record, baseline), np.minimum(depth, record.floor)) / record.floor
    modulation = _widened(_surprise(excess.max(axis=1)[:, : round(2 * revolutions) + 4], record))
    ignored = interference.foreign if baseline else interference.foreign | interference.locked
    excess[..., ignored] = 1
    pooled = np.maximum(excess.max(axis=1), 0.5)  # past the widest band there is nothing, not even noise
    surprise = _surprise(pooled, record)
    widened = _widened(surprise)

    expected = defect_orders(bearing) * revolutions
    spacings = np.array([1, 1, bearing.ftf]) * revolutions
    offsets = _search(surprise, widened, expected, spacings, interference.speed_confirmed)
    rates = expected * (1 + offsets)
    if not interference.speed_confirmed:
        spacings *= 1 + offsets

    places = _lines(rates[:, None] * _MULTIPLES + spacings[:, None] * _SIDEBANDS)
    lines = np.where(_SIDEBANDS, widened.take(places, 1, mode="clip"), surprise.take(places, 1, mode="clip"))
    smeared = _lines(rates[:, None, None] * _HARMONICS[:2, None] * (1 + _SMEAR))
    humps = np.log(pooled.take(smeared, 1, mode="clip").mean(axis=-1) / pooled.mean(axis=1)[:, None, None])
    modulating = modulation[:, _lines(np.array([1, 2, bearing.ftf, 2 * bearing.ftf]) * revolutions)]
    orders = rates / revolutions
    features = np.concatenate(
        [
            lines.ravel() / _SURPRISE_SCALE,
            humps.ravel(),
            modulating.ravel() / _SURPRISE_SCALE,
            surprise[:, round(1.5 * revolutions) :].max(axis=1) / _SURPRISE_SCALE,
            np.log1p(10 * (excess * record.floor)[..., _lines(rates)].max(axis=1)).ravel() / 3,
            offsets / RATE_TOLERANCE,
            np.abs(offsets) / RATE_TOLERANCE,
            np.tanh(np.abs(orders - np.rint(orders)) * revolutions),  # lines from the nearest whole order
            [
                math.log(revolutions) / 5,
                math.log(record.envelopes.segments) / 2,
                interference.speed_confirmed,
            ],
        ],
        dtype=np.float32,
    )
    return Description(features, rates, spacings, excess)


def _surprise(prominence: NDArray[np.float32], record: Survey) -> NDArray[np.float32]:
    """How unlikely noise is to reach each line, on a log-log scale that averaging does not shift."""
    segments = record.envelopes.segments
    power = np.maximum(1, np.square(prominence) * (1 - 1 / (3 * segments)))  # from median to mean
    return np.asarray(np.log1p(segments * (power - 1 - np.log(power))), np.float32)


def _widened(spectrum: NDArray[np.float32]) -> NDArray[np.float32]:
    widened = spectrum.copy()
    np.maximum(widened[:, 1:], spectrum[:, :-1], out=widened[:, 1:])
    np.maximum(widened[:, :-1], spectrum[:, 1:], out=widened[:, :-1])
    return widened


def _lines(places: NDArray[np.float64]) -> NDArray[np.intp]:
    return (places + 0.5).astype(np.intp)


def _search(
    surprise: NDArray[np.float32],
    widened: NDArray[np.float32],
    expected: NDArray[np.float64],
    spacings: NDArray[np.float64],
    speed_confirmed: bool,
) -> NDArray[np.float64]:
    """For each part, the relative offset from its expected rate at which its family of lines is highest."""
    steps = max(20, math.ceil(RATE_TOLERANCE * HARMONICS * expected.max()))  # one line at the top harmonic
    offsets = np.arange(-steps, steps + 1) * (RATE_TOLERANCE / steps)
    places = (expected[:, None] * (1 + offsets))[..., None] * _HARMONICS
    carriers, beside = _VIEW_WEIGHTS @ surprise, _VIEW_WEIGHTS @ widened
    spacing = spacings[:, None, None]
    sidebands = beside.take(_lines(places - spacing), mode="clip")
    sidebands += beside.take(_lines(places + spacing), mode="clip")
    scores = carriers[_lines(places)] @ _HARMONIC_WEIGHTS + _SIDEBAND_WEIGHTS * (
        sidebands @ _HARMONIC_WEIGHTS
    )
    scores -= (_OFFSET_COST if speed_confirmed else _OFFSET_COST / 2) * (offsets / RATE_TOLERANCE) ** 2
    return np.asarray(offsets[scores.argmax(axis=1)])
