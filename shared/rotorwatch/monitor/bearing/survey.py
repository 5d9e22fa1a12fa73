"""A record's envelope lines on the order axis, measured against their own noise floor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.interference import Interference, find_interference
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import BandEnvelopes, envelopes_of, usable_bands
from rotorwatch.signals.record_spectra import segment_count, spectra_of
from rotorwatch.signals.spectra import Lines
from rotorwatch.signals.waveform import Waveform

HARMONICS = 4
"""Of each defect rate, read by the model."""
_SPEED_STEP = 1.04


class Reach(NamedTuple):
    """How a record's envelopes are read. Records at about one speed share it, and are surveyed together."""

    top_hz: float
    floor_hz: float


@dataclass
class Survey:
    envelopes: BandEnvelopes
    floor: NDArray[np.float32]
    """The depth of noise alone, shaped like `envelopes.depth`."""
    nominal_revolutions: float
    """In one segment, at the speed that was given."""
    speed_is_measured: bool

    @cached_property
    def prominence(self) -> NDArray[np.float32]:
        """(2, lines): depth over the floor, in whichever band that is highest."""
        return np.asarray((self.envelopes.depth / self.floor).max(axis=1))

    @cached_property
    def interference(self) -> Interference:
        """Most healthy records never need it."""
        return find_interference(
            np.maximum(*self.prominence),
            self.nominal_revolutions,
            self.envelopes.step_hz,
            segments=self.envelopes.segments,
            speed_is_measured=self.speed_is_measured,
        )

    @cached_property
    def revolutions(self) -> float:
        """As the envelope itself shows them, which is also the number of lines to an order."""
        return self.interference.revolutions

    @property
    def shaft_hz(self) -> float:
        return self.nominal_revolutions * self.envelopes.step_hz


def defect_orders(bearing: RollingBearing) -> NDArray[np.float64]:
    """How often a defect of the outer race, the inner race and a rolling element is struck in a turn."""
    return np.array([bearing.bpfo, bearing.bpfi, 2 * bearing.bsf])


def reach_of(
    waveform: Waveform, rpm: float, bearing: RollingBearing | None
) -> tuple[Reach | None, str | None]:
    """For this bearing, or else for any defect rate; and a sentence on why it cannot be the first."""
    shaft_hz, count, rate_hz = rpm / 60, len(waveform.samples), _rate_hz(waveform, rpm)
    fastest = max(bearing.bpfi, 2 * bearing.bsf) if bearing else tuning.SLOWEST_RACE
    least_hz = tuning.MIN_SAMPLE_RATE_HZ if bearing else tuning.MIN_COMB_RATE_HZ
    if rate_hz < least_hz or _widest_band_hz(rate_hz) < 1.5 * fastest * shaft_hz:
        needed_hz = max(least_hz, math.ceil(fastest * shaft_hz / 125) * 1000)
        unfit = (
            f"Sampled too slowly for envelope analysis: {rate_hz:,.0f} Hz; use {needed_hz:,.0f} Hz or more."
        )
        return reach_of(waveform, rpm, None)[0] if bearing else None, unfit
    needed = max(tuning.MIN_SAMPLES, round(tuning.MIN_REVOLUTIONS / shaft_hz * rate_hz))
    if count < needed:
        return None, (
            f"Too short for envelope analysis: {count / rate_hz:.2g} s, "
            f"where this speed needs {needed / rate_hz:.2g} s."
        )
    top = HARMONICS * fastest * (1 + 2 * tuning.RATE_TOLERANCE) + 3 if bearing else tuning.COMB_TOP_ORDER
    about_hz = _SPEED_STEP ** math.ceil(math.log(shaft_hz, _SPEED_STEP))
    return Reach(max(top, tuning.LEAST_TOP_ORDER) * about_hz, tuning.FLOOR_ORDERS * about_hz), None


def surveys(fft: Lines, step_hz: float, reach: Reach, speeds: Sequence[tuple[float, bool]]) -> list[Survey]:
    """From n records' FFTs, with each one's rpm and whether that is exact."""
    envelopes = envelopes_of(fft, step_hz, reach.top_hz)
    width = max(tuning.FLOOR_LINES, round(reach.floor_hz / step_hz))
    floors = _floor(np.array([each.depth for each in envelopes]), width)
    return [
        Survey(each, floor, rpm / 60 / step_hz, exact)
        for each, floor, (rpm, exact) in zip(envelopes, floors, speeds, strict=True)
    ]


def best_survey(waveform: Waveform, bearing: RollingBearing | None) -> tuple[Survey | None, str | None]:
    """Of one record, as far as `reach_of` allows."""
    if not (rpm := waveform.rpm):
        return None, "Envelope analysis needs the shaft's speed."
    reach, unfit = reach_of(waveform, rpm, bearing)
    if reach is None:
        return None, unfit
    count, rate_hz = len(waveform.samples), _rate_hz(waveform, rpm)
    centred = waveform.samples - waveform.samples.mean()
    spectra = spectra_of(centred[None], segment_count(count, count / rate_hz * rpm / 60))
    exact = waveform.samples_per_rev is not None or waveform.marks is not None
    return surveys(spectra.lines, rate_hz / spectra.length, reach, [(rpm, exact)])[0], unfit


def survey(waveform: Waveform, bearing: RollingBearing) -> Survey | str:
    """Survey a record for the model, or say in a sentence why it cannot be done."""
    record, unfit = best_survey(waveform, bearing)
    return unfit or record or ""


def medians(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Along the last axis. On so few values `np.median` takes several times as long."""
    ranked, count = np.sort(values), values.shape[-1]
    return np.asarray((ranked[..., count // 2] + ranked[..., (count - 1) // 2]) / 2)


def _rate_hz(waveform: Waveform, rpm: float) -> float:
    return waveform.sample_rate_hz or rpm / 60 * (waveform.samples_per_rev or 0)


@lru_cache(maxsize=32)
def _widest_band_hz(rate_hz: float) -> float:
    return max(high - low for low, high in usable_bands(rate_hz))


def _floor(depth: NDArray[np.float32], width: int) -> NDArray[np.float32]:
    """Medians of blocks of about `width` lines, joined by straight lines."""
    lines = depth.shape[-1]
    blocks = max(1, lines // width)
    width = lines // blocks
    ranked = np.sort(depth[..., : blocks * width].reshape(*depth.shape[:-1], blocks, width))
    middles = ranked[..., width // 2]
    # Where a narrow band's spectrum runs out, what is left is rounding error and must not count as quiet.
    middles = np.maximum(middles, 0.3 * medians(middles[..., :3])[..., None] + 1e-4).reshape(-1, blocks)
    return np.asarray(middles @ _joining(blocks, width, lines)).reshape(depth.shape)


@lru_cache(maxsize=32)
def _joining(blocks: int, width: int, lines: int) -> NDArray[np.float32]:
    """The weights, (blocks, lines), of straight lines between the blocks' centres."""
    place = np.clip((np.arange(lines) + 0.5) / width - 0.5, 0, blocks - 1)
    return np.asarray(np.maximum(0, 1 - np.abs(place - np.arange(blocks)[:, None])), np.float32)
