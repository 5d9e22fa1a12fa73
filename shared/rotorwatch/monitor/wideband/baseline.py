"""A point's whole healthy spectrum: how high its lines go, in Hz and in orders, and its floor."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Base64Bytes, Field, PositiveFloat, PositiveInt

from rotorwatch.config import Strict
from rotorwatch.monitor.analyser import Learned
from rotorwatch.monitor.wideband import tuning
from rotorwatch.signals.record_spectra import HANN_BANDWIDTH, medians_around
from rotorwatch.signals.spectra import Amplitudes

Floats = NDArray[np.float64]

CELLS_AN_OCTAVE = 192
"""0.36 % each, which parts the sidebands of a mesh of 100 teeth."""
THIRDS_HZ = 1000 * 2 ** ((np.arange(-20, 20) - 0.5) / 3)
"""The edges of the third octaves from 10 Hz to 64 kHz."""
_THIRDS = len(THIRDS_HZ) - 1
_STEPS_AN_OCTAVE = 10
"""Of amplitude, in a byte: 0.6 dB each."""


class Outline(Strict):
    """Peak amplitudes on a logarithmic axis of frequency, where cell 0 starts at 1 Hz."""

    first_cell: int = Field(ge=-20 * CELLS_AN_OCTAVE, le=30 * CELLS_AN_OCTAVE)
    highest: PositiveFloat
    below: Annotated[Base64Bytes, Field(min_length=1, max_length=64 * CELLS_AN_OCTAVE)]
    """A byte a cell: how far it is under `highest`."""

    @classmethod
    def of(cls, first_cell: int, heights: NDArray[np.floating]) -> "Outline":
        highest = float(f"{heights.max() + 1e-20:.4g}")
        steps = np.log2(highest / (heights + 1e-30)) * _STEPS_AN_OCTAVE
        below = np.rint(steps).clip(0, 255).astype(np.uint8).tobytes()
        return cls.model_construct(first_cell=first_cell, highest=highest, below=below)

    def heights(self) -> Amplitudes:
        return np.asarray(
            self.highest * 2 ** (np.frombuffer(self.below, np.uint8) / -_STEPS_AN_OCTAVE), np.float32
        )

    def raised_to(self, other: "Outline", stretch: float, low_hz: float, high_hz: float) -> "Outline":
        """Between two frequencies, wherever the other is higher once its frequencies are so stretched."""
        heights = self.heights()
        cells = self.first_cell + np.arange(len(heights))
        hz, at = (
            2 ** (cells / CELLS_AN_OCTAVE),
            cells - round(np.log2(stretch) * CELLS_AN_OCTAVE) - other.first_cell,
        )
        taken = (hz > low_hz) & (hz < high_hz) & (at >= 0) & (at < len(other.below))
        return Outline.of(self.first_cell, np.maximum(heights, other.heights().take(at, mode="clip") * taken))

    def scaled(self, factor: float) -> Self:
        return self.model_copy(update={"highest": self.highest * factor})


class WidebandBaseline(Learned):
    """In the point's unit, at `rpm`."""

    rpm: PositiveFloat
    records: PositiveInt
    bin_hz: PositiveFloat
    segments: PositiveInt
    top_hz: PositiveFloat
    """Half the sample rate."""
    rms: PositiveFloat
    one_hz_rms: PositiveFloat
    """The RMS with each line divided by its frequency, as velocity is from acceleration."""
    in_hz: Outline
    in_orders: Outline
    """With every record's lines moved to where they would be at `rpm`."""
    floor: Annotated[tuple[Annotated[float, Field(ge=0)], ...], Field(min_length=_THIRDS, max_length=_THIRDS)]
    """Each third octave's noise as RMS over the root of a hertz, or 0 where it has too few bins."""

    def scaled(self, factor: float) -> Self:
        return self.model_copy(
            update={
                "rms": self.rms * factor,
                "one_hz_rms": self.one_hz_rms * factor,
                "in_hz": self.in_hz.scaled(factor),
                "in_orders": self.in_orders.scaled(factor),
                "floor": tuple(level * factor for level in self.floor),
            }
        )

    def taking_in(self, other: "WidebandBaseline", order: float | None) -> Self:
        """With what a person has called normal: all of the other, or only its line at this order."""
        low_hz, high_hz, floor = 0.0, np.inf, self.floor
        if order is None:
            floor = tuple(own and max(own, theirs) for own, theirs in zip(floor, other.floor, strict=True))
        else:
            hz = order * self.rpm / 60
            reach_hz = max(2 * tuning.WANDER * hz, 3 * other.bin_hz)
            low_hz, high_hz = hz - reach_hz, hz + reach_hz
        in_hz = self.in_hz.raised_to(other.in_hz, 1.0, low_hz, high_hz)
        in_orders = self.in_orders.raised_to(other.in_orders, self.rpm / other.rpm, low_hz, high_hz)
        return self.model_copy(update={"in_hz": in_hz, "in_orders": in_orders, "floor": floor})


class Spectrum(NamedTuple):
    """One record's."""

    amplitudes: Amplitudes
    bin_hz: float
    segments: int
    rpm: float


def with_speed(ratio: float, exponents: tuple[float, float]) -> float:
    """The most that a level is taken to change by at this multiple of its speed."""
    return float(ratio ** exponents[ratio > 1])


def third_edges(bins: int, bin_hz: float) -> NDArray[np.intp]:
    return np.asarray(np.minimum(np.ceil(THIRDS_HZ / bin_hz), bins - 1), np.intp)


def floor_logs(amplitudes: Amplitudes, edges: NDArray[np.intp]) -> NDArray[np.floating]:
    """(n, thirds): the mean logarithm of each third octave's bins, which a few lines hardly move."""
    logs = np.log(amplitudes[:, edges[0] :] + np.float32(1e-30))
    return np.asarray(np.add.reduceat(logs, edges - edges[0], axis=1)[:, :-1] / np.maximum(np.diff(edges), 1))


def log_density(bin_hz: float, segments: int) -> float:
    """What to add to `floor_logs` for the logarithm of RMS over the root of a hertz."""
    bias = 1 / (2 * segments) + 1 / (13 * segments**2)  # of the mean logarithm of a power
    return float(bias - np.log(2 * HANN_BANDWIDTH * bin_hz)) / 2


def learn(spectra: Sequence[Spectrum], rpm: float, *, variable_speed: bool) -> WidebandBaseline:
    bin_hz = float(np.median([spectrum.bin_hz for spectrum in spectra]))
    top_hz = min(spectrum.bin_hz * (len(spectrum.amplitudes) - 1) for spectrum in spectra)
    first, last = (round(np.log2(hz) * CELLS_AN_OCTAVE) for hz in (2 * bin_hz, top_hz))
    edges_hz = 2 ** (np.arange(first, max(last, first) + 2) / CELLS_AN_OCTAVE)
    in_hz, in_orders, floors, levels = [], [], [], []
    for amplitudes, own_bin_hz, segments, own_rpm in spectra:
        ratio, hz = rpm / own_rpm, own_bin_hz * np.arange(len(amplitudes))
        heights = np.maximum(
            amplitudes, (1 + (tuning.NOISE_PEAKS - 1) / segments**0.5) * medians_around(amplitudes)
        )
        heights[1:-1] = np.maximum(np.maximum(heights[:-2], heights[2:]), heights[1:-1])
        in_hz.append(_in_cells(heights, edges_hz / own_bin_hz))
        in_orders.append(
            _in_cells(heights, edges_hz / (own_bin_hz * ratio)) * with_speed(ratio, tuning.LINE_EXPONENTS)
        )
        edges = third_edges(len(amplitudes), own_bin_hz)
        floor = np.exp(floor_logs(amplitudes[None], edges)[0] + log_density(own_bin_hz, segments))
        floors.append(
            floor * (np.diff(edges) >= tuning.LEAST_BINS / 2) * with_speed(ratio, tuning.FLOOR_EXPONENTS)
        )
        judged = hz > max(tuning.LOWEST_ORDER * own_rpm / 60, tuning.LOWEST_BINS * own_bin_hz)
        power = np.square(amplitudes[judged], dtype=float) / (2 * HANN_BANDWIDTH)
        levels.append(np.sqrt([power.sum(), power @ hz[judged] ** -2]))
    rms, one_hz_rms = np.median(levels, axis=0) + 1e-20
    return WidebandBaseline(
        rpm=rpm,
        records=len(spectra),
        bin_hz=bin_hz,
        segments=int(np.median([spectrum.segments for spectrum in spectra])),
        top_hz=top_hz,
        rms=rms,
        one_hz_rms=one_hz_rms,
        # Where the speed varies, only what most records have at one frequency belongs there.
        in_hz=Outline.of(first, np.quantile(in_hz, 0.6 if variable_speed else tuning.UPPER, axis=0)),
        in_orders=Outline.of(first, np.quantile(in_orders, tuning.UPPER, axis=0)),
        floor=tuple(
            float(f"{level:.3g}")
            for level in np.quantile(floors, tuning.UPPER, axis=0) * np.all(floors, axis=0)
        ),
    )


def _in_cells(heights: Amplitudes, edges: Floats) -> Amplitudes:
    """The highest bin that each cell touches. Its `edges` are in bins."""
    at = np.minimum(np.rint(edges), len(heights) - 1).astype(np.intp)
    return np.asarray(np.maximum(np.maximum.reduceat(heights, at)[:-1], heights[at[1:]]))
