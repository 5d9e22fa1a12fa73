"""One baseline over a variable-speed machine's range, as bands that tile it and share their records."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, log

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from rotorwatch.monitor.measure.healthy import Record
from rotorwatch.monitor.measure.tuning import BAND_WIDTH
from rotorwatch.signals.spectra import ONE_X_TWO_X

TILE_RECORDS = 10
"""A band with fewer of its own borrows from the nearest speeds."""
FURTHEST = 0.15
"""Of speed. A band with no record so near is left for an edge to learn once the machine runs there."""
DOUBT = 1.0
"""What is borrowed is raised by this much for each share of speed that it is brought, since it may
resonate."""
VECTORS_WITHIN = 0.05
"""Phase is borrowed from no further."""
STEEPEST = 4.0
"""The power of speed in an unbalance's acceleration."""


def tiled(records: Sequence[Record]) -> list[list[Record]]:
    """Groups that cover all the records' speeds, the fullest first."""
    speeds = np.log([record.rpm for record in records])
    if not records or (count := ceil(np.ptp(speeds) / log(1 + BAND_WIDTH))) <= 1:
        return [list(records)] if records else []
    powers, tiles = _powers(speeds, np.array([_levels(record) for record in records])), []
    edges = np.linspace(speeds.min(), speeds.max(), count + 1)
    for low, high in pairwise(edges):
        steps = speeds.clip(low, high) - speeds
        nearest = np.argsort(np.abs(steps), kind="stable")[
            : max(own := int((steps == 0).sum()), TILE_RECORDS)
        ]
        if abs(steps[nearest[0]]) < FURTHEST:
            phased = bool(np.abs(steps[nearest]).max() < VECTORS_WITHIN)
            tiles.append((own, [_brought(records[at], steps[at], powers, phased) for at in nearest.tolist()]))
    return [tile for _, tile in sorted(tiles, key=lambda each: -each[0])]


def _levels(record: Record) -> list[float]:
    return [
        record.overall,
        record.rms,
        (record.row and record.row.velocity_mm_s) or 0.0,
        *record.amplitudes.tolist(),
    ]


def _powers(speeds: NDArray[np.float64], levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """The power of speed that each level goes with."""
    centred = speeds - speeds.mean()
    return np.asarray(np.clip(centred @ np.log(levels + 1e-30) / (centred @ centred), 0.0, STEEPEST))


def _brought(record: Record, step: float, powers: NDArray[np.float64], phased: bool) -> Record:
    """To a speed that is `step` higher, in natural logarithms."""
    factors = np.exp(powers * step + DOUBT * abs(step))
    (overall, rms, velocity), lines = factors[:3].tolist(), factors[3:].astype(np.float32)
    one_x, two_x = (
        line * float(factor) if line is not None and phased else None
        for line, factor in zip((record.one_x, record.two_x), lines[ONE_X_TWO_X], strict=True)
    )
    row = record.row
    return record._replace(
        rpm=record.rpm * float(np.exp(step)),
        amplitudes=record.amplitudes * lines,
        overall=record.overall * overall,
        rms=record.rms * rms,
        one_x=one_x,
        two_x=two_x,
        row=replace(row, velocity_mm_s=row.velocity_mm_s * velocity) if row and row.velocity_mm_s else row,
    )
