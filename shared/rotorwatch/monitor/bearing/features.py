"""The model's input: an envelope spectrum read at the bearing's own defect rates.

Every value is free of unit, speed, geometry and sample rate, so one model serves all bearings. Training
and diagnosis both come through `describe`.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.baseline import BearingBaseline, allowance
from rotorwatch.monitor.bearing.survey import HARMONICS, Survey, defect_orders
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import WHITENED
from rotorwatch.verdicts.catalogue import BEARING_FAULTS

FEATURES = "bearing-envelope-2"
"""Names this layout in a model file. Change it whenever a value's meaning changes."""
CLASSES = ("healthy", *BEARING_FAULTS)

_HARMONICS = np.arange(1, HARMONICS + 1)
# What is read for each part, as multiples of its rate and of its sideband spacing: every harmonic with two
# sidebands a side, then fractions of the rate, which show a line to be a harmonic of something else.
_FRACTIONS = (1 / 3, 2 / 3, 1 / 2, 3 / 2)
_MULTIPLES = np.array([*np.repeat(_HARMONICS, 5), *_FRACTIONS])
_SIDEBANDS = np.array([*np.tile([0, -1, 1, -2, 2], HARMONICS), *[0] * len(_FRACTIONS)])
_SUPPORT_WEIGHTS = np.select(
    [_MULTIPLES % 1 > 0, _SIDEBANDS == 0, (_MULTIPLES <= 2) & (abs(_SIDEBANDS) == 1)], [0, 1, 0.5]
).astype(np.float32)
# Weights in the search for the true rate. A moving defect's sidebands may be higher than its own lines.
_HARMONIC_WEIGHTS = np.array([1.3, 1.0, 0.8, 0.7], np.float32)
_SIDEBAND_WEIGHTS = np.array([[0.1], [0.3], [0.3]], np.float32)
_VIEW_WEIGHTS = np.array([0.4, 0.5, 0.5], np.float32)  # raw lines may be mere beats between steady tones
_SMEAR = np.linspace(-0.03, 0.03, 25)  # slip spreads a rolling element's lines over a few per cent


@dataclass(slots=True)
class Description:
    features: NDArray[np.float32]
    rates: NDArray[np.float64]
    """The best rate found for each of `BEARING_FAULTS`, in lines."""
    spacings: NDArray[np.float64]
    """The spacing of each part's sidebands, in lines."""
    support: NDArray[np.float32]
    """For each part, minus the log of the chance that noise gave its lines beyond what is healthy."""
    excess: NDArray[np.float32]
    """Depth beyond what is healthy, over the noise floor: (2, bands, lines)."""


def excess_of(record: Survey, baseline: BearingBaseline | None) -> NDArray[np.float32]:
    """Only what stands above the noise is reduced, so that noise looks the same under any allowance."""
    depth, floor = record.envelopes.depth, record.floor
    return np.asarray(np.maximum(depth - allowance(record, baseline), np.minimum(depth, floor)) / floor)


def describe(
    record: Survey,
    bearing: RollingBearing,
    baseline: BearingBaseline | None,
    excess: NDArray[np.float32] | None = None,
) -> Description:
    """Read three spectra, each the highest over the bands: raw and whitened beyond what is healthy, and
    whitened as measured, which tells impacts from beating tones even where a baseline covers the line."""
    interference, revolutions = record.interference, record.revolutions
    measured = record.envelopes.depth[WHITENED] / record.floor[WHITENED]
    excess = excess_of(record, baseline) if excess is None else excess.copy()
    pooled = np.concatenate([excess.max(axis=1), measured.max(axis=0, keepdims=True)])
    np.maximum(pooled, 0.5, out=pooled)  # past the widest band there is nothing, not even noise
    modulating = _lines(np.array([1, 2, bearing.ftf, 2 * bearing.ftf]) * revolutions)
    modulation = _surprise(pooled[:, modulating[:, None] + np.arange(-1, 2)].max(axis=-1), record)
    ignored = np.flatnonzero(interference.foreign if baseline else interference.foreign | interference.locked)
    excess[..., ignored] = pooled[:, ignored] = 1
    surprise = _surprise(pooled, record)
    widened = _widened(surprise)

    expected = defect_orders(bearing) * revolutions
    spacings = np.array([1, 1, bearing.ftf]) * revolutions
    offsets = _search(surprise, widened, expected, spacings, interference.speed_doubt)
    rates = expected * (1 + offsets)
    spacings *= 1 + np.clip(offsets, -interference.speed_doubt, interference.speed_doubt)

    places = _lines(rates[:, None] * _MULTIPLES + spacings[:, None] * _SIDEBANDS)
    lines = np.where(_SIDEBANDS, widened.take(places, 1, mode="clip"), surprise.take(places, 1, mode="clip"))
    smeared = _lines(rates[:, None, None] * _HARMONICS[:2, None] * (1 + _SMEAR))
    humps = pooled.take(smeared, 1, mode="clip").sum(axis=-1) / pooled.sum(axis=1)[:, None, None]
    humps *= pooled.shape[1] / len(_SMEAR)
    clutter = np.maximum(0, lines.max(axis=(1, 2)) - tuning.DYNAMIC_RANGE)
    loudest = surprise[:, round(1.5 * revolutions) :].max(axis=1)
    features = np.concatenate(
        [
            _families(np.maximum(0, lines - clutter[:, None, None])).ravel() / tuning.DYNAMIC_RANGE,
            np.minimum(modulation.ravel() / tuning.DYNAMIC_RANGE, 1),
            np.clip((loudest - clutter) / tuning.DYNAMIC_RANGE, 0, 1.5),
            np.log(humps).ravel(),
            np.log1p(10 * record.envelopes.depth[..., _lines(rates)].max(axis=1)).ravel() / 3,
            offsets / tuning.RATE_TOLERANCE,
            np.abs(offsets) / tuning.RATE_TOLERANCE,
            [
                math.log(revolutions) / 5,
                math.log(record.envelopes.segments) / 2,
                interference.speed_doubt / tuning.RATE_TOLERANCE,
                0.5 if baseline else 0,
            ],
        ],
        dtype=np.float32,
    )
    support = (np.expm1(lines[:2]) @ _SUPPORT_WEIGHTS).max(axis=0)
    return Description(features, rates, spacings, support, excess)


def _families(lines: NDArray[np.float32]) -> NDArray[np.float32]:
    """Condense (spectra, parts, lines read) to harmonics, sidebands, fractions and the lead over rivals."""
    harmonics = lines[..., : 5 * HARMONICS].reshape(*lines.shape[:2], HARMONICS, 5)
    carriers = harmonics[..., 0]
    near, far = (harmonics[..., 1] + harmonics[..., 2]) / 2, (harmonics[..., 3] + harmonics[..., 4]) / 2
    weights = _HARMONIC_WEIGHTS[:, None] / HARMONICS
    standing = np.concatenate([carriers @ weights, carriers[..., :1]], axis=-1)
    lead = standing - np.maximum(standing[:, [1, 2, 0]], standing[:, [2, 0, 1]])
    fractions = np.maximum(lines[..., -4::2], lines[..., -3::2])
    return np.concatenate([carriers, near, far @ weights, fractions, standing[..., :1], lead], axis=-1)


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
    speed_doubt: float,
) -> NDArray[np.float64]:
    """For each part, the relative offset from its expected rate at which its family of lines is highest."""
    reach = min(tuning.RATE_TOLERANCE, tuning.SLIP + speed_doubt)
    steps = max(12, math.ceil(reach * HARMONICS * expected.max()))  # one line at the top harmonic
    offsets = np.arange(-steps, steps + 1) * (reach / steps)
    places = (expected[:, None] * (1 + offsets))[..., None] * _HARMONICS
    carriers, beside = _VIEW_WEIGHTS @ surprise, _VIEW_WEIGHTS @ widened
    spacing = spacings[:, None, None]
    sidebands = beside.take(_lines(places - spacing), mode="clip")
    sidebands += beside.take(_lines(places + spacing), mode="clip")
    scores = carriers[_lines(places)] @ _HARMONIC_WEIGHTS + _SIDEBAND_WEIGHTS * (
        sidebands @ _HARMONIC_WEIGHTS
    )
    scores -= tuning.OFFSET_COST * (offsets / reach) ** 2
    return np.asarray(offsets[scores.argmax(axis=1)])
