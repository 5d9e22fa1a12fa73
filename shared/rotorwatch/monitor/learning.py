"""The statistics of a baseline: which records belong together, and what they have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.measurement import Measurement, window_shape
from rotorwatch.monitor.profile import Baseline, Phasor
from rotorwatch.monitor.rotor.reference import TOLERANCES, Sensor, weights
from rotorwatch.signals.spectra import REVOLUTIONS, Amplitudes

BAND_WIDTH = 0.06
"""Of speed. Within it a healthy 1X changes by less than load changes it."""
LEAST_BAND_RECORDS = 4
"""For a band beside the fullest one. Fewer are a machine passing through."""
OUTLIER_DEVIATIONS = 8.0
MOST_OUTLIERS = 0.25
"""More than this share are no outliers: the machine is unsteady."""


class Record(NamedTuple):
    rpm: float
    revolutions: int
    synchronous: bool
    amplitudes: Amplitudes
    overall: float
    rms: float
    one_x: complex | None
    two_x: complex | None

    @classmethod
    def of(cls, measured: Measurement, row: int, overall: float) -> "Record":
        phased = measured.phased[row]
        one_x, two_x = (complex(measured.lines[row, k * REVOLUTIONS]) if phased else None for k in (1, 2))
        return cls(
            measured.rpm[row] or 0.0, measured.revolutions[row], measured.synchronous[row],
            measured.amplitudes[row], overall, float(measured.rms[row]), one_x, two_x,
        )  # fmt: skip


def speed_bands(records: Sequence[Record]) -> list[list[Record]]:
    """Groups of records at one speed, the fullest first."""
    left = sorted(records, key=lambda record: record.rpm)
    bands: list[list[Record]] = []
    while left:
        rpms = np.array([record.rpm for record in left])
        ends = np.searchsorted(rpms, rpms * (1 + BAND_WIDTH), side="right")
        start = int(np.argmax(ends - np.arange(len(left))))
        if bands and ends[start] - start < LEAST_BAND_RECORDS:
            break
        bands.append(left[start : ends[start]])
        del left[start : ends[start]]
    return bands


def typical(records: Sequence[Record], sensor: Sensor) -> Sequence[Record]:
    """Without the few records that have a line far above the rest's, and would widen its limit."""
    if len(records) < 8:
        return records
    tolerance = TOLERANCES[sensor.casing]
    spectra = np.array([record.amplitudes for record in records]) * weights(sensor, REVOLUTIONS)
    sample = spectra[:: -(-len(spectra) // 100)]
    usual = np.median(sample, axis=0)
    deviation = 1.4826 * np.median(np.abs(sample - usual), axis=0)
    largest = usual[REVOLUTIONS : 4 * REVOLUTIONS + 1].max()
    limit = (
        np.maximum(usual + OUTLIER_DEVIATIONS * deviation, tolerance.other_ratio * usual)
        + tolerance.other * largest
    )
    outlying = (spectra > np.maximum(limit, 8 * np.median(usual))).any(axis=1)
    if outlying.mean() > MOST_OUTLIERS:
        return records
    return [record for record, out in zip(records, outlying, strict=True) if not out]


def learn_baseline(records: Sequence[Record]) -> Baseline:
    spectra = np.array([record.amplitudes for record in records])
    rpms, overalls, rms = np.array([(record.rpm, record.overall, record.rms) for record in records]).T
    revolutions, windows = window_shape(
        Counter(record.revolutions for record in records).most_common(1)[0][0]
    )
    ddof = min(len(records) - 1, 1)
    return Baseline(
        rpm=float(np.median(rpms)),
        lowest_rpm=rpms.min(),
        highest_rpm=rpms.max(),
        records=len(records),
        revolutions=revolutions,
        windows=windows,
        synchronous=all(record.synchronous for record in records),
        mean=_short(spectra.mean(axis=0)),
        spread=_short(spectra.std(axis=0, ddof=ddof)),
        overall=overalls.mean(),
        rms=rms.mean(),
        rms_spread=rms.std(ddof=ddof),
        one_x=phasor([record.one_x for record in records]),
        two_x=phasor([record.two_x for record in records]),
    )


def phasor(lines: Sequence[complex | None]) -> Phasor | None:
    """The mean of keyphased lines, or None where there are too few to tell that the phase repeats."""
    values = np.array([line for line in lines if line is not None])
    if len(values) < 3:
        return None
    mean, spread = values.mean(), values.std(ddof=1)
    return Phasor(real=mean.real, imag=mean.imag, spread=spread) if spread < abs(mean) else None


def _short(values: Amplitudes) -> list[float]:
    """Four digits are more than a baseline knows, and keep the file small."""
    return [float(f"{value:.4g}") for value in values.tolist()]
