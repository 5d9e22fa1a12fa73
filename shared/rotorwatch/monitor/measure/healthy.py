"""Healthy records, in bands of speed. Analysers learn from these."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.bands import SpeedBand
from rotorwatch.monitor.measure.batch import Row
from rotorwatch.monitor.measure.measurement import Measurement
from rotorwatch.signals.spectra import ONE_X_TWO_X, Amplitudes
from rotorwatch.signals.waveform import Waveform


class Record(NamedTuple):
    """What is kept of one healthy waveform."""

    rpm: float
    revolutions: int
    synchronous: bool
    amplitudes: Amplitudes
    overall: float
    rms: float
    one_x: complex | None
    two_x: complex | None
    row: Row | None = None
    """Without its waveform."""
    number: int = 0
    """Among its point's. Several bands may borrow one record."""

    @classmethod
    def of(cls, measured: Measurement, index: int, row: Row | None = None) -> "Record":
        one_x, two_x = (
            complex(line) if measured.phased[index] else None for line in measured.lines[index, ONE_X_TWO_X]
        )
        return cls(
            rpm=float(measured.rpm[index]),
            revolutions=int(measured.revolutions[index]),
            synchronous=bool(measured.synchronous[index]),
            amplitudes=measured.amplitudes[index],
            overall=row.overall if row else 0.0,
            rms=float(measured.rms[index]),
            one_x=one_x,
            two_x=two_x,
            row=row and replace(row, waveform=None),
        )


class HealthyRunning(NamedTuple):
    """One point's steady running."""

    bands: Sequence[Sequence[Record]]
    """The fullest first. An axial point has none."""
    waveforms: Sequence[Waveform]
    """An even selection, each with the speed that it showed."""
    positions: Sequence[float]
    """An axial point's."""


def by_speed(records: Sequence[Record]) -> list[list[Record]]:
    """Groups of records at one speed, the fullest first."""
    left = sorted(records, key=lambda record: record.rpm)
    bands: list[list[Record]] = []
    while left:
        rpms = np.array([record.rpm for record in left])
        ends = np.searchsorted(rpms, rpms * (1 + tuning.BAND_WIDTH), side="right")
        start = int(np.argmax(ends - np.arange(len(left))))
        if bands and ends[start] - start < tuning.LEAST_BAND_RECORDS:
            break
        bands.append(left[start : ends[start]])
        del left[start : ends[start]]
    return bands


def band_of(records: Sequence[Record]) -> SpeedBand:
    rpms, overalls, rms = np.array([(record.rpm, record.overall, record.rms) for record in records]).T
    velocities = [v for record in records if record.row and (v := record.row.velocity_mm_s) is not None]
    rows = [record.row for record in records if record.row]
    names = rows[0].channel.machine.load_variables if rows else ()
    loads = {name: [v for row in rows if isfinite(v := row.process.get(name, inf))] for name in names}
    return SpeedBand(
        load={name: float(np.mean(values)) for name, values in loads.items() if 2 * len(values) > len(rows)},
        velocity_mm_s=float(np.mean(velocities)) if velocities else None,
        velocity_spread_mm_s=float(np.std(velocities)) if velocities else 0.0,
        rpm=float(np.median(rpms)),
        lowest_rpm=rpms.min(),
        highest_rpm=rpms.max(),
        records=len(records),
        overall=overalls.mean(),
        rms=rms.mean(),
        rms_spread=rms.std(ddof=min(len(records) - 1, 1)),
    )
