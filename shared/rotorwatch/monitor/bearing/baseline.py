"""What a healthy bearing's envelope looked like, and how much of a later one that explains."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat

from rotorwatch.config import Strict
from rotorwatch.monitor.bearing.interference import least_prominence
from rotorwatch.monitor.bearing.survey import Survey, survey
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import BANDS_HZ, LEVEL_EDGES_HZ, RAW, WHITENED
from rotorwatch.signals.waveform import Waveform

# Modulation depths, raw and whitened, that are never a fault. Sound bearings show their own ball-pass
# lines, so until a baseline says how deep this point's are, a deeper line is needed.
IMMATERIAL_DEPTH = np.array([0.02, 0.03], np.float32)[:, None, None]
UNLEARNED_DEPTH = np.array([0.10, 0.14], np.float32)[:, None, None]
LINE_MARGIN = 1.2
LINE_SPREAD = 0.04  # a learned line may move so far, since either record's speed may be nominal
LINE_PROMINENCE = 1.1  # times what noise seldom reaches, as every line of every record gets its chance
MAX_LINES = 40  # a band, raw or whitened
LOAD_SWING = 2.0  # load and temperature alone change high-frequency level up to this factor
SPEED_EXPONENT = 1.5  # rolling noise rises about so with speed


class HealthyLine(Strict):
    whitened: bool
    band: int = Field(ge=0, lt=len(BANDS_HZ))
    order: PositiveFloat
    depth: PositiveFloat


class BearingBaseline(Strict):
    """Amplitudes are in the point's unit. Bands and levels follow `rotorwatch.signals.envelope`."""

    rpm: PositiveFloat
    mean: tuple[NonNegativeFloat, ...] = Field(min_length=1, max_length=len(BANDS_HZ))
    """The typical mean envelope of each band."""
    level: tuple[NonNegativeFloat, ...] = Field(min_length=2, max_length=len(LEVEL_EDGES_HZ) - 1)
    """The broadband level of each half octave, on the loud side of what was seen."""
    lines: tuple[HealthyLine, ...] = Field(max_length=2 * len(BANDS_HZ) * MAX_LINES)

    def growth(self, record: Survey) -> NDArray[np.float64]:
        """Each half octave's level over the baseline's, beyond what a higher speed explains."""
        shared = min(len(self.level), len(record.envelopes.level))
        faster = max(1.0, 60 * record.shaft_hz / self.rpm) ** SPEED_EXPONENT
        healthy = np.maximum(self.level[:shared], 1e-3 * max(self.level) + 1e-30)  # a stop band is no scale
        return np.asarray(record.envelopes.level[:shared] / (healthy * faster))

    def line_depths(self, record: Survey) -> NDArray[np.float32]:
        """The healthy lines laid on the record's own grid, shaped like its `depth`."""
        _, bands, lines = record.envelopes.depth.shape
        depths = np.zeros((2, len(BANDS_HZ), lines), np.float32)
        for line in sorted(self.lines, key=lambda line: line.depth):
            place = line.order * record.revolutions
            reach = LINE_SPREAD * place + 1.5
            view = WHITENED if line.whitened else RAW
            depths[view, line.band, max(0, round(place - reach)) : round(place + reach) + 1] = line.depth
        return depths[:, :bands]


def allowance(record: Survey, baseline: BearingBaseline | None) -> NDArray[np.float32]:
    """The depth at each of the record's lines that a healthy bearing accounts for."""
    if baseline is None:
        return UNLEARNED_DEPTH
    known = min(len(baseline.mean), len(record.envelopes.mean))
    louder = record.envelopes.mean[:known] / (np.array(baseline.mean[:known], np.float32) + 1e-30)
    depths = LINE_MARGIN * baseline.line_depths(record)
    depths[:, :known] /= np.maximum(1, louder / LOAD_SWING)[:, None]  # old lines sink in new noise
    depths[:, known:] = UNLEARNED_DEPTH
    return np.maximum(depths, IMMATERIAL_DEPTH)


def learn(waveforms: Sequence[Waveform], bearing: RollingBearing) -> BearingBaseline | None:
    """A baseline from healthy records, or None if none of them is fit for envelope analysis."""
    surveys = (survey(waveform, bearing) for waveform in waveforms)
    speeds, means, levels = [], [], []
    seen: list[HealthyLine] = []
    for record in surveys:
        if isinstance(record, Survey):
            speeds.append(60 * record.shaft_hz)
            means.append(record.envelopes.mean)
            levels.append(record.envelopes.level)
            seen = _deepest(seen + _lines(record))
    if not speeds:
        return None
    return BearingBaseline(
        rpm=float(np.median(speeds)),
        mean=_quantile(means, 0.5),
        level=_quantile(levels, 0.9),
        lines=tuple(seen),
    )


def _lines(record: Survey) -> list[HealthyLine]:
    depth = record.envelopes.depth
    clear = depth > LINE_PROMINENCE * least_prominence(record.envelopes.segments) * record.floor
    clear &= (depth > IMMATERIAL_DEPTH / LINE_MARGIN) & ~record.interference.foreign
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
        if len(others) < MAX_LINES and all(abs(o.order / line.order - 1) > LINE_SPREAD / 4 for o in others):
            others.append(line)
    return [line for key in sorted(kept) for line in kept[key]]


def _quantile(rows: list[NDArray[np.float32]], share: float) -> tuple[float, ...]:
    """Column by column; records at a lower sample rate have fewer columns."""
    return tuple(
        float(f"{np.quantile([row[column] for row in rows if column < len(row)], share):.4g}")
        for column in range(max(map(len, rows)))
    )
