"""A record's envelope lines on the order axis, measured against their own noise floor."""

import math
from dataclasses import dataclass
from functools import lru_cache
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


class Fft(NamedTuple):
    """What measuring a record has already made of it."""

    lines: Lines
    step_hz: float


@dataclass(slots=True)
class Survey:
    envelopes: BandEnvelopes
    floor: NDArray[np.float32]
    """The depth of noise alone, shaped like `envelopes.depth`."""
    interference: Interference

    @property
    def revolutions(self) -> float:
        """In one segment, which is also the number of lines to an order."""
        return self.interference.revolutions

    @property
    def shaft_hz(self) -> float:
        return self.revolutions * self.envelopes.step_hz


def defect_orders(bearing: RollingBearing) -> NDArray[np.float64]:
    """How often a defect of the outer race, the inner race and a rolling element is struck in a turn."""
    return np.array([bearing.bpfo, bearing.bpfi, 2 * bearing.bsf])


def survey(waveform: Waveform, bearing: RollingBearing | None, fft: Fft | None = None) -> Survey | str:
    """Survey a record, or say in a sentence why it cannot be done. With no `bearing`, for any defect rate."""
    if not waveform.rpm:
        return "Envelope analysis needs the shaft's speed."
    shaft_hz, count = waveform.rpm / 60, len(waveform.samples)
    rate_hz = waveform.sample_rate_hz or shaft_hz * (waveform.samples_per_rev or 0)
    fastest = float(defect_orders(bearing).max()) if bearing else tuning.SLOWEST_RACE
    least_hz = tuning.MIN_SAMPLE_RATE_HZ if bearing else tuning.MIN_COMB_RATE_HZ
    if rate_hz < least_hz or _widest_band_hz(rate_hz) < 1.5 * fastest * shaft_hz:
        needed_hz = max(least_hz, math.ceil(fastest * shaft_hz / 125) * 1000)
        return (
            f"Sampled too slowly for envelope analysis: {rate_hz:,.0f} Hz; use {needed_hz:,.0f} Hz or more."
        )
    needed = max(tuning.MIN_SAMPLES, round(tuning.MIN_REVOLUTIONS / shaft_hz * rate_hz))
    if count < needed:
        return (
            f"Too short for envelope analysis: {count / rate_hz:.2g} s, "
            f"where this speed needs {needed / rate_hz:.2g} s."
        )
    if fft is None:
        centred = waveform.samples - waveform.samples.mean()
        spectra = spectra_of(centred[None], segment_count(count, count / rate_hz * shaft_hz))
        fft = Fft(spectra.lines[0], rate_hz / spectra.length)
    top = HARMONICS * fastest * (1 + 2 * tuning.RATE_TOLERANCE) + 3 if bearing else 0.0
    envelopes = envelopes_of(
        *fft, max(top, tuning.COMB_TOP_ORDER * (not bearing), tuning.LEAST_TOP_ORDER) * shaft_hz
    )
    revolutions = shaft_hz / envelopes.step_hz
    floor = _floor(envelopes.depth, max(tuning.FLOOR_LINES, round(tuning.FLOOR_ORDERS * revolutions)))
    interference = find_interference(
        (envelopes.depth / floor).max(axis=(0, 1)),
        revolutions,
        envelopes.step_hz,
        segments=envelopes.segments,
        speed_is_measured=waveform.samples_per_rev is not None or waveform.marks is not None,
    )
    return Survey(envelopes, floor, interference)


def best_survey(
    waveform: Waveform, bearing: RollingBearing | None, fft: Fft | None = None
) -> tuple[Survey | None, str | None]:
    """For this bearing, or else for any defect rate; and why it could not be the first."""
    first = survey(waveform, bearing, fft)
    if isinstance(first, Survey):
        return first, None
    second = survey(waveform, None, fft) if bearing else first
    return second if isinstance(second, Survey) else None, first


def _widest_band_hz(rate_hz: float) -> float:
    return max(high - low for low, high in usable_bands(rate_hz))


def _floor(depth: NDArray[np.float32], width: int) -> NDArray[np.float32]:
    """Medians of blocks of about `width` lines, joined by straight lines."""
    lines = depth.shape[-1]
    blocks = max(1, lines // width)
    width = lines // blocks
    ranked = np.sort(depth[..., : blocks * width].reshape(*depth.shape[:-1], blocks, width))
    medians = ranked[..., width // 2]
    # Where a narrow band's spectrum runs out, what is left is rounding error and must not count as quiet.
    first = np.sort(medians[..., :3])
    typical = (first[..., first.shape[-1] // 2] + first[..., (first.shape[-1] - 1) // 2]) / 2
    return np.asarray(np.maximum(medians, 0.3 * typical[..., None] + 1e-4) @ _joining(blocks, width, lines))


@lru_cache(maxsize=32)
def _joining(blocks: int, width: int, lines: int) -> NDArray[np.float32]:
    """The weights, (blocks, lines), of straight lines between the blocks' centres."""
    place = np.clip((np.arange(lines) + 0.5) / width - 0.5, 0, blocks - 1)
    return np.asarray(np.maximum(0, 1 - np.abs(place - np.arange(blocks)[:, None])), np.float32)
