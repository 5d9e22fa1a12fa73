"""How a record's spectrum stands over its baseline: the lines that grew, and the floor that rose."""

from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.tuning import LEAST_TURNS
from rotorwatch.monitor.wideband import tuning
from rotorwatch.monitor.wideband.baseline import (
    CELLS_AN_OCTAVE,
    THIRDS_HZ,
    Floats,
    Outline,
    Spectrum,
    WidebandBaseline,
    log_density,
    third_edges,
    with_speed,
)
from rotorwatch.signals.record_spectra import medians_around, peak_heights, peak_offsets
from rotorwatch.signals.spectra import Amplitudes

DB = 20 / np.log(10)
"""In a natural logarithm of amplitude."""
_FILTERED = 0.8
"""Of half the sample rate: above this, an anti-alias filter shapes what a baseline saw."""
_TONE_BLOCK = 96
"""Bins. A line that a wobbling speed has smeared is still narrower."""
_SCATTER_DB = 7.7
"""Of the floor that one bin shows, given that a Hann window makes its neighbours alike."""


class Grown(NamedTuple):
    """Peaks that stand over what is usual at their very place, the tallest first."""

    hz: Floats
    amplitudes: Amplitudes
    usual: Amplitudes
    usual_nearby: Amplitudes
    """The highest that any line within wandering distance was."""
    tones: NDArray[np.bool_]
    """Which of them stand out of the present floor too."""


class Risen(NamedTuple):
    """A stretch of floor. Levels are its RMS."""

    low_hz: float
    high_hz: float
    level: float
    usual: float
    wide: bool


class UsualLines:
    """A baseline, ready to be asked about any frequency."""

    def __init__(self, baseline: WidebandBaseline) -> None:
        self.baseline = baseline
        self._outlines: dict[float, tuple[Amplitudes, Amplitudes]] = {}

    def heights(self, hz: Floats, rpm: float, reach: float) -> Amplitudes:
        """Of the lines within `reach` of these frequencies, whether they keep their Hz or their order."""
        ratio = rpm / self.baseline.rpm
        unseen = min(1 + tuning.UNSEEN_SLOPE * max(abs(log(ratio)) - tuning.SEEN_WITHIN, 0), tuning.RESONANCE)
        in_orders = self._read(hz / ratio, reach, 1) * (with_speed(ratio, tuning.LINE_EXPONENTS) * unseen)
        return np.asarray(
            np.maximum(self.in_hz(hz, reach) * with_speed(max(ratio, 1), tuning.FLOOR_EXPONENTS), in_orders)
        )

    def in_hz(self, hz: Floats, reach: float = 0.0) -> Amplitudes:
        return self._read(hz, reach, 0)

    def _read(self, hz: Floats, reach: float, which: int) -> Amplitudes:
        baseline = self.baseline
        if reach not in self._outlines:
            self._outlines[reach] = _widened(baseline.in_hz, reach), _widened(baseline.in_orders, reach)
        cells = np.log2(hz) * CELLS_AN_OCTAVE - (baseline.in_hz, baseline.in_orders)[which].first_cell
        return np.asarray(self._outlines[reach][which].take(cells.astype(np.intp), mode="clip"))


def _widened(outline: Outline, reach: float) -> Amplitudes:
    cells = round(reach * CELLS_AN_OCTAVE / np.log(2))
    padded = np.pad(outline.heights(), cells, "edge")
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, 2 * cells + 1).max(axis=1))


class Sampling(NamedTuple):
    bins: int
    bin_hz: float
    segments: int


class Reference:
    """A baseline on the bins of one way of sampling. A record under both of its limits has not changed."""

    def __init__(
        self, usual: UsualLines, sampling: Sampling, lowest_order: float, wide_db: float, leeway: float
    ) -> None:
        """`leeway` multiplies every tolerance."""
        baseline, (bins, bin_hz, segments) = usual.baseline, sampling
        leeway *= 1 + tuning.FEW_RECORDS / baseline.records
        short = baseline.rpm / 60 < LEAST_TURNS * bin_hz
        self.usual, self._leeway, self._bin_hz = usual, leeway, bin_hz
        hz = np.maximum(np.arange(bins), 1) * bin_hz
        lowest_hz = max(lowest_order * baseline.rpm / 60, tuning.LOWEST_BINS * max(bin_hz, baseline.bin_hz))
        top_hz = baseline.top_hz * (1.001 if hz[-1] < 1.1 * baseline.top_hz else _FILTERED)
        # Wider bins hold more noise, and fewer segments leave it rougher.
        self._coarser = max(bin_hz / baseline.bin_hz, 1) ** 0.5 * max(baseline.segments / segments, 1) ** 0.15
        self._coarser *= np.exp(short * tuning.SHORT_DB / DB)
        self._ringing_hz = tuning.RINGING_HZ if short else np.inf
        limits = usual.in_hz(hz) * (self._coarser * self.growth(tuning.KNOWN_GROWTH))
        self.line_limits = np.where((hz > lowest_hz) & (hz < top_hz), limits, np.inf).astype(np.float32)

        self.edges = third_edges(bins, bin_hz)
        floor, counts = np.array(baseline.floor), np.diff(self.edges)
        judged = (floor > 0) & (counts >= tuning.LEAST_BINS) & (THIRDS_HZ[:-1] > lowest_hz)
        judged &= (np.minimum(THIRDS_HZ[1:], hz[-1]) < top_hz) & (
            np.minimum(THIRDS_HZ[1:], baseline.top_hz) < 1.1 * hz[-1]
        )
        self._floor = floor
        self.floor_logs = np.where(judged, np.log(floor + 1e-30) - log_density(bin_hz, segments), np.inf)
        self._scatter_db = _SCATTER_DB / np.sqrt(np.maximum(counts, 1) * segments)
        band_db, self._wide_db = (leeway * db + short * tuning.SHORT_DB for db in (tuning.BAND_DB, wide_db))
        self._band_db = band_db + tuning.RINGING_DB * (THIRDS_HZ[1:] > self._ringing_hz)
        self.floor_limits = self.floor_logs + (self._wide_db + self._scatter_db / 2) / DB

    def growth(self, tuned: float) -> float:
        return 1 + (tuned - 1) * self._leeway

    def heights(self, hz: Floats, rpm: float, reach: float) -> Amplitudes:
        if self._coarser < 1.01:
            return self.usual.heights(hz, rpm, reach)
        ringing = np.exp((hz > self._ringing_hz) * tuning.RINGING_DB / DB)
        beside = (
            self.usual.heights(np.maximum(hz + side * self._bin_hz, 1e-3), rpm, reach)
            for side in (-0.5, 0, 0.5)
        )
        return np.asarray(np.maximum.reduce(list(beside)) * self._coarser * ringing)

    def grown(self, spectrum: Spectrum, doubt: float, *, only_tones: bool) -> Grown | None:
        """`doubt` is how far off the speed may be, if it is unsure."""
        amplitudes = spectrum.amplitudes
        over = amplitudes > self.line_limits
        if not over.any():
            return None
        tones = amplitudes > (1 + (tuning.TONE - 1) / spectrum.segments**0.5) * medians_around(
            amplitudes, _TONE_BLOCK
        )
        at = np.flatnonzero(over & tones if only_tones else over)
        at = at[(amplitudes[at] > amplitudes[at - 1]) & (amplitudes[at] >= amplitudes[at + 1])]
        if len(at) > 4 * tuning.MOST_LINES:  # the tallest as measured, and as velocity
            tallest = (
                np.argpartition(-amplitudes[at] / at**power, 2 * tuning.MOST_LINES) for power in (0, 1)
            )
            at = at[np.union1d(*(each[: 2 * tuning.MOST_LINES] for each in tallest))]
        offsets = peak_offsets(amplitudes[at - 1], amplitudes[at], amplitudes[at + 1])
        hz, heights = (at + offsets) * spectrum.bin_hz, peak_heights(amplitudes[at], offsets)
        usual = self.heights(hz, spectrum.rpm, doubt or tuning.PLACE_SHARE * 2)
        kept = np.flatnonzero(heights > self.growth(tuning.KNOWN_GROWTH) * usual)
        if not len(kept):
            return None
        kept = kept[np.argsort(-heights[kept])]
        nearby = usual[kept] if doubt else self.heights(hz[kept], spectrum.rpm, tuning.WANDER)
        return Grown(hz[kept], heights[kept], usual[kept], nearby, tones[at[kept]])

    def risen(self, logs: NDArray[np.floating], rpm: float, least_level: float) -> Risen | None:
        """From a record's `floor_logs`: the stretch that rose most, if any rose enough."""
        judged, faster = self._judged, with_speed(rpm / self.usual.baseline.rpm, tuning.FLOOR_EXPONENTS)
        if not len(judged):
            return None
        rise_db = (logs[judged] - self.floor_logs[judged] - np.log(max(faster, faster**0.5))) * DB
        scatter_db = self._scatter_db[judged]
        over = rise_db > self._band_db[judged] + 2 * scatter_db
        wide = False
        if len(judged) >= tuning.WIDE:
            window = np.full(tuning.WIDE, 1 / tuning.WIDE)
            # One third octave that rose far more than the rest does not make a stretch.
            capped = np.minimum(rise_db - scatter_db / 2, 1.5 * self._wide_db)
            starts = np.convolve(capped, window, "valid") > self._wide_db
            if wide := bool(starts.any()):
                over |= (np.convolve(starts, window) > 0) & (rise_db > self._wide_db / 2)
        if not over.any():
            return None
        thirds = judged[over]
        usual = np.square(self._floor[thirds] * faster) * np.diff(self.edges)[thirds] * self._bin_hz
        level = float(usual @ 10 ** (rise_db[over] / 10)) ** 0.5
        low_hz, high_hz = (self.edges[[thirds[0], thirds[-1] + 1]] * self._bin_hz).tolist()
        return Risen(low_hz, high_hz, level, float(usual.sum()) ** 0.5, wide) if level > least_level else None

    def rise_db(self, logs: NDArray[np.floating]) -> float:
        """Of the floor's highest stretch, above the skirts of the shaft's lines."""
        rises = (logs - self.floor_logs)[
            self._judged[THIRDS_HZ[self._judged] > tuning.RESTLESS_ORDER * self.usual.baseline.rpm / 60]
        ] * DB
        return float(np.convolve(rises, np.ones(tuning.WIDE)).max() / tuning.WIDE) if len(rises) else 0.0

    @cached_property
    def _judged(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.isfinite(self.floor_logs))
