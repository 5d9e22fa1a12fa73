"""The model's input: an envelope spectrum read at the bearing's own defect rates.

Every value is free of unit, speed, geometry and sample rate, so one model serves all bearings. Training
and diagnosis both come through `Description`.
"""

import math
from functools import cached_property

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
_AROUND = np.arange(-1, 2)
_SMEAR = np.linspace(-0.03, 0.03, 25)  # slip spreads a rolling element's lines over a few per cent


def excess_of(record: Survey, baseline: BearingBaseline | None) -> NDArray[np.float32]:
    """Only what stands above the noise is reduced, so that noise looks the same under any allowance."""
    depth, floor = record.envelopes.depth, record.floor
    return np.asarray(np.maximum(depth - allowance(record, baseline), np.minimum(depth, floor)) / floor)


class Description:
    """Of three spectra, each the highest over the bands: raw and whitened beyond what is healthy, and
    whitened as measured, which tells impacts from beating tones even where a baseline covers the line.

    Most records have too little `support` to need their `features`.
    """

    def __init__(
        self,
        record: Survey,
        bearing: RollingBearing,
        baseline: BearingBaseline | None,
        excess: NDArray[np.float32],
    ) -> None:
        self._record, self._bearing, self._learned = record, bearing, bool(baseline)
        self._excess = excess
        interference, revolutions = record.interference, record.revolutions
        self._ignored = interference.foreign if baseline else interference.foreign | interference.locked
        self._whole = np.concatenate([self._excess.max(axis=1), record.prominence[WHITENED, None]])
        np.maximum(self._whole, 0.5, out=self._whole)  # past the widest band there is nothing, not even noise
        self._pooled = np.where(self._ignored, np.float32(1), self._whole)
        surprise = self._surprise = _surprise(self._pooled, record)
        widened, doubt = _widened(surprise), interference.speed_doubt

        expected = defect_orders(bearing) * revolutions
        spacings = np.array([revolutions, revolutions, bearing.ftf * revolutions])
        self._offsets = _search(surprise, widened, expected, spacings, doubt)
        self.rates = expected * (1 + self._offsets)
        """The best rate found for each of `BEARING_FAULTS`, in lines."""
        self.spacings = spacings * (1 + np.minimum(np.maximum(self._offsets, -doubt), doubt))
        """The spacing of each part's sidebands, in lines."""
        places = _lines(self.rates[:, None] * _MULTIPLES + self.spacings[:, None] * _SIDEBANDS)
        self._lines = np.where(
            _SIDEBANDS, widened.take(places, 1, mode="clip"), surprise.take(places, 1, mode="clip")
        )
        self.support: NDArray[np.float32] = (np.expm1(self._lines[:2]) @ _SUPPORT_WEIGHTS).max(axis=0)
        """For each part, minus the log of the chance that noise gave its lines beyond what is healthy."""

    @property
    def excess(self) -> NDArray[np.float32]:
        """`excess_of` the record, without the lines of the shaft and the mains."""
        excess = self._excess.copy()
        excess[..., np.flatnonzero(self._ignored)] = 1
        return excess

    @cached_property
    def features(self) -> NDArray[np.float32]:
        record, pooled, lines, ftf = self._record, self._pooled, self._lines, self._bearing.ftf
        modulating = _lines(np.array([1, 2, ftf, 2 * ftf]) * record.revolutions)
        modulation = _surprise(self._whole[:, modulating[:, None] + _AROUND].max(axis=-1), record)
        smeared = _lines(self.rates[:, None, None] * _HARMONICS[:2, None] * (1 + _SMEAR))
        humps = pooled.take(smeared, 1, mode="clip").sum(axis=-1) / pooled.sum(axis=1)[:, None, None]
        humps *= pooled.shape[1] / len(_SMEAR)
        clutter = np.maximum(0, lines.max(axis=(1, 2)) - tuning.DYNAMIC_RANGE)
        loudest = self._surprise[:, round(1.5 * record.revolutions) :].max(axis=1)
        offsets = self._offsets / tuning.RATE_TOLERANCE
        return np.concatenate(
            [
                _families(np.maximum(0, lines - clutter[:, None, None])).ravel() / tuning.DYNAMIC_RANGE,
                np.minimum(modulation.ravel() / tuning.DYNAMIC_RANGE, 1),
                np.minimum(np.maximum((loudest - clutter) / tuning.DYNAMIC_RANGE, 0), 1.5),
                np.log(humps).ravel(),
                np.log1p(10 * record.envelopes.depth[..., _lines(self.rates)].max(axis=1)).ravel() / 3,
                offsets,
                np.abs(offsets),
                [
                    math.log(record.revolutions) / 5,
                    math.log(record.envelopes.segments) / 2,
                    record.interference.speed_doubt / tuning.RATE_TOLERANCE,
                    0.5 * self._learned,
                ],
            ],
            dtype=np.float32,
        )


def describe(record: Survey, bearing: RollingBearing, baseline: BearingBaseline | None) -> Description:
    return Description(record, bearing, baseline, excess_of(record, baseline))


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
