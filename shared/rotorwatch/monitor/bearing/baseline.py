"""What a healthy bearing's envelope looked like, and how much of a later one that explains."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from rotorwatch.config import Strict
from rotorwatch.monitor.analyser import Learned
from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.interference import least_prominence
from rotorwatch.monitor.bearing.survey import Survey, best_survey
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import BANDS_HZ, LEVEL_EDGES_HZ, RAW, WHITENED
from rotorwatch.signals.waveform import Waveform

Depths = NDArray[np.float32]

IMMATERIAL_DEPTH = np.array(tuning.IMMATERIAL_DEPTHS, np.float32)[:, None, None]
UNLEARNED_DEPTH = np.array(tuning.UNLEARNED_DEPTHS, np.float32)[:, None, None]
_WINDOW_LINES = np.array([-1.5, 2.5])  # a line is as wide as the Hann window makes it
_GRID_STEP, _MOST_GRIDS = 0.01, 8  # speeds this near share one grid
MAX_LINES = 40  # a band, raw or whitened


class HealthyLine(Strict):
    whitened: bool
    band: int = Field(ge=0, lt=len(BANDS_HZ))
    order: PositiveFloat
    depth: PositiveFloat


class BearingBaseline(Learned):
    """Amplitudes are in the point's unit. Bands and levels follow `rotorwatch.signals.envelope`."""

    rpm: PositiveFloat
    mean: tuple[NonNegativeFloat, ...] = Field(min_length=1, max_length=len(BANDS_HZ))
    """The typical mean envelope of each band."""
    level: tuple[NonNegativeFloat, ...] = Field(min_length=2, max_length=len(LEVEL_EDGES_HZ) - 1)
    """The broadband level of each half octave, on the loud side of what was seen."""
    unseen: tuple[tuple[NonNegativeFloat, NonNegativeFloat], ...]
    """Each band's depth, raw and whitened, of a line that the healthy records' noise may have hidden."""
    lines: tuple[HealthyLine, ...] = Field(max_length=2 * len(BANDS_HZ) * MAX_LINES)

    @model_validator(mode="after")
    def _a_pair_a_band(self) -> Self:
        if len(self.unseen) != len(self.mean):
            raise ValueError("mean and unseen must cover the same bands")
        return self

    def scaled(self, factor: float) -> Self:
        """The same baseline in another unit. Depths are ratios, and stay."""
        amplitudes = {"mean": self.mean, "level": self.level}
        return self.model_copy(
            update={name: tuple(factor * v for v in values) for name, values in amplitudes.items()}
        )

    def noise_growth(self, record: Survey) -> list[float]:
        """Each half octave's noise over the baseline's."""
        return self._growth(record, record.envelopes.level, self.level)

    def band_growth(self, record: Survey) -> list[float]:
        """Each band's level, with its tones, over the baseline's."""
        mean = record.envelopes.mean
        if len(record.envelopes.level) != len(self.level):  # another sample rate cuts the last band elsewhere
            mean = mean[: min(len(mean), len(self.mean)) - 1]
        return self._growth(record, mean, self.mean)

    def _growth(self, record: Survey, now: NDArray[np.floating], before: Sequence[float]) -> list[float]:
        """Beyond what a higher speed explains."""
        faster = max(1.0, 60 * record.shaft_hz / self.rpm) ** tuning.SPEED_EXPONENT
        least = 1e-3 * max(before) + 1e-30  # a stop band is no scale
        return [
            level / (max(healthy, least) * faster)
            for level, healthy in zip(now.tolist(), before, strict=False)
        ]

    @cached_property
    def grids(self) -> "Grids":
        return Grids(self.lines, self.unseen)


class Grids:
    """A baseline's lines laid on records' own grids. Most of a point's records share one."""

    def __init__(self, lines: Sequence[HealthyLine], unseen: Sequence[tuple[float, float]]) -> None:
        self._lines = sorted(lines, key=lambda line: line.depth)  # the deepest come last, and cover the rest
        self._unseen = np.maximum(np.transpose(unseen)[..., None], IMMATERIAL_DEPTH, dtype=np.float32)
        self._made: dict[tuple[int, int, int], tuple[Depths, Depths]] = {}

    def of(self, record: Survey) -> tuple[Depths, Depths]:
        """Shaped like the record's `depth`: the healthy lines, and all that a sound bearing accounts for."""
        _, bands, lines = record.envelopes.depth.shape
        key = bands, lines, round(math.log(record.nominal_revolutions) / _GRID_STEP)
        if key not in self._made:
            if len(self._made) >= _MOST_GRIDS:
                self._made.clear()
            self._made[key] = self._laid(bands, lines, math.exp(key[2] * _GRID_STEP))
        return self._made[key]

    def _laid(self, bands: int, lines: int, revolutions: float) -> tuple[Depths, Depths]:
        orders = [line.order for line in self._lines]
        places = np.outer(orders, [1 - tuning.LINE_SPREAD, 1 + tuning.LINE_SPREAD]) * revolutions
        spans = np.rint(places + _WINDOW_LINES).clip(0, lines).astype(int).tolist()
        depths = np.zeros((2, len(BANDS_HZ), lines), np.float32)
        for line, (first, last) in zip(self._lines, spans, strict=True):
            depths[WHITENED if line.whitened else RAW, line.band, first:last] = line.depth
        healthy, known = depths[:, :bands], min(self._unseen.shape[1], bands)
        allowed = tuning.LINE_MARGIN * healthy
        np.maximum(allowed[:, :known], self._unseen[:, :known], out=allowed[:, :known])
        allowed[:, known:] = UNLEARNED_DEPTH
        return healthy, allowed


def allowance(record: Survey, baseline: BearingBaseline | None) -> NDArray[np.float32]:
    """The depth at each of the record's lines that a healthy bearing accounts for."""
    if baseline is None:
        return UNLEARNED_DEPTH
    swings = [
        max(1.0, now / (before + 1e-30) / tuning.LOAD_SWING)
        for now, before in zip(record.envelopes.mean.tolist(), baseline.mean, strict=False)
    ]
    allowed = baseline.grids.of(record)[1]
    if max(swings) == 1:
        return allowed
    swings += [1.0] * (allowed.shape[1] - len(swings))
    return allowed / np.array(swings, np.float32)[:, None]  # old lines sink in new noise


def learn(waveforms: Sequence[Waveform], bearing: RollingBearing | None) -> BearingBaseline | None:
    """A baseline from healthy records, or None if none of them is fit for envelope analysis."""
    surveys = (best_survey(waveform, bearing)[0] for waveform in waveforms)
    speeds, means, levels, floors = [], [], [], []
    seen: list[HealthyLine] = []
    for record in surveys:
        if record:
            speeds.append(60 * record.shaft_hz)
            means.append(record.envelopes.mean)
            levels.append(record.envelopes.level)
            line = round((bearing.bpfo if bearing else tuning.SLOWEST_RACE) * record.revolutions)
            at_bpfo = record.floor.take(line, axis=-1, mode="clip")
            floors.append(at_bpfo / record.envelopes.segments**0.5)
            seen = _deepest(seen + _lines(record))
    if not speeds:
        return None
    # More records catch more of the lines that come and go.
    hidden = tuning.HIDDEN_PROMINENCE / len(floors) ** 0.25
    depths = [np.minimum(hidden * floor, UNLEARNED_DEPTH[..., 0]) for floor in floors]
    unseen = (_quantile([depth[view] for depth in depths], 0.5) for view in (RAW, WHITENED))
    return BearingBaseline(
        rpm=float(np.median(speeds)),
        mean=_quantile(means, 0.5),
        level=_quantile(levels, 0.9),
        unseen=tuple(zip(*unseen, strict=True)),
        lines=tuple(seen),
    )


def _lines(record: Survey) -> list[HealthyLine]:
    depth = record.envelopes.depth
    clear = depth > tuning.LINE_PROMINENCE * least_prominence(record.envelopes.segments) * record.floor
    clear &= (depth > IMMATERIAL_DEPTH / tuning.LINE_MARGIN) & ~record.interference.foreign
    clear &= (depth >= np.roll(depth, 1, axis=-1)) & (depth >= np.roll(depth, -1, axis=-1))
    return [
        HealthyLine(
            whitened=view == WHITENED,
            band=band,
            order=round(line / record.revolutions, 3),
            depth=round(float(depth[view, band, line]), 4),
        )
        for view, band, line in np.argwhere(clear).tolist()
    ]


def _deepest(lines: list[HealthyLine]) -> list[HealthyLine]:
    """The deepest sighting of each line."""
    kept: dict[tuple[bool, int], list[HealthyLine]] = {}
    for line in sorted(lines, key=lambda line: -line.depth):
        others = kept.setdefault((line.whitened, line.band), [])
        if len(others) < MAX_LINES and all(
            abs(o.order / line.order - 1) > tuning.LINE_SPREAD / 4 for o in others
        ):
            others.append(line)
    return [line for key in sorted(kept) for line in kept[key]]


def _quantile(rows: Sequence[NDArray[np.floating]], share: float) -> tuple[float, ...]:
    """Column by column; records at a lower sample rate have fewer columns."""
    return tuple(
        float(f"{np.quantile([row[column] for row in rows if column < len(row)], share):.4g}")
        for column in range(max(map(len, rows)))
    )
