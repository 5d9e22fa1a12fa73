"""Healthy records in bands of speed, and the levels that each band has. Analysers learn from these."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rotorwatch.config import Strict
from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.measurement import Measurement
from rotorwatch.signals.spectra import REVOLUTIONS, Amplitudes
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

    @classmethod
    def of(cls, measured: Measurement, row: int, overall: float) -> "Record":
        one_x, two_x = (
            complex(measured.lines[row, k * REVOLUTIONS]) if measured.phased[row] else None for k in (1, 2)
        )
        return cls(
            rpm=float(measured.rpm[row]),
            revolutions=int(measured.revolutions[row]),
            synchronous=bool(measured.synchronous[row]),
            amplitudes=measured.amplitudes[row],
            overall=overall,
            rms=float(measured.rms[row]),
            one_x=one_x,
            two_x=two_x,
        )


class Phasor(Strict):
    """A mean complex line, and the RMS distance of single records from it."""

    real: float
    imag: float
    spread: NonNegativeFloat

    @classmethod
    def of(cls, lines: Sequence[complex | None]) -> Self | None:
        """None where there are too few keyphased lines to tell that the phase repeats."""
        values = np.array([line for line in lines if line is not None])
        if len(values) < 3:
            return None
        mean, spread = values.mean(), values.std(ddof=1)
        return cls(real=mean.real, imag=mean.imag, spread=spread) if spread < abs(mean) else None

    def __complex__(self) -> complex:
        return complex(self.real, self.imag)

    def scaled(self, factor: float) -> "Phasor":
        return Phasor(real=self.real * factor, imag=self.imag * factor, spread=self.spread * factor)


class SpeedBand(Strict):
    """The speeds that a point was commissioned at, and its levels there in its unit."""

    rpm: PositiveFloat
    lowest_rpm: PositiveFloat
    highest_rpm: PositiveFloat
    records: PositiveInt
    overall: NonNegativeFloat
    rms: NonNegativeFloat
    rms_spread: NonNegativeFloat

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        rpms, overalls, rms = np.array([(record.rpm, record.overall, record.rms) for record in records]).T
        return cls(
            rpm=float(np.median(rpms)),
            lowest_rpm=rpms.min(),
            highest_rpm=rpms.max(),
            records=len(records),
            overall=overalls.mean(),
            rms=rms.mean(),
            rms_spread=rms.std(ddof=min(len(records) - 1, 1)),
        )

    def scaled(self, factor: float) -> Self:
        return self.model_copy(
            update={name: getattr(self, name) * factor for name in ("overall", "rms", "rms_spread")}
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
