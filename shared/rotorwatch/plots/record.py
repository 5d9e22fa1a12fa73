"""One point of one capture, with all that its plots need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.drive import nominal_rpm
from rotorwatch.monitor.measure.measurement import Measurement, measure
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.spectra import Amplitudes
from rotorwatch.signals.units import Unit, conversion, detector, detector_gain, quantity
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.verdicts.reading import Evidence


class HealthySpectrum(NamedTuple):
    rpm: float
    amplitudes: Amplitudes
    """Peak, on the common grid of orders, in the unit that is shown."""


def waveform_in(capture: Capture, point: str, unit: Unit) -> Waveform | None:
    for w in capture.waveforms:
        if w.point == point and len(w.samples) and quantity(w.unit) == quantity(unit):
            return replace(w, samples=w.samples * np.float32(conversion(w.unit, unit)), unit=unit)
    return None


@dataclass(frozen=True)
class Record:
    machine: Machine
    point: Point
    capture: Capture
    waveform: Waveform
    """In the unit to show."""
    evidence: Sequence[Evidence] = ()
    """In that unit too."""
    baseline: HealthySpectrum | None = None
    in_hz: bool = False

    @cached_property
    def measured(self) -> Measurement:
        channel, waveform = Channel(self.machine, self.point), self.waveform
        if not waveform.samples_per_rev:
            waveform = replace(waveform, rpm=nominal_rpm(channel, waveform.rpm, self.capture.process))
        return measure([waveform], [channel.search])

    @property
    def turning(self) -> bool:
        """Whether it has an order spectrum."""
        return bool(self.measured.revolutions[0]) and self.measured.problems.get(0) != "not_finite"

    @property
    def shaft_hz(self) -> float:
        return float(self.measured.rpm[0]) / 60

    @property
    def rate_hz(self) -> float:
        return self.waveform.sample_rate_hz or (self.waveform.samples_per_rev or 0) * self.shaft_hz

    @property
    def gain(self) -> float:
        return detector_gain(self.waveform.unit)

    @property
    def amplitudes(self) -> Amplitudes:
        """Of each order, as the point's detector reads them."""
        return np.asarray(self.measured.amplitudes[0] * self.gain)

    @property
    def symbol(self) -> str:
        return symbol(self.waveform.unit)

    @property
    def amplitude_title(self) -> str:
        return f"{self.symbol} {detector(self.waveform.unit)}"

    @property
    def axis(self) -> tuple[float, str]:
        """What one order is on a spectrum's axis, and the axis's name."""
        return (self.shaft_hz, "Hz") if self.in_hz else (1.0, "order")

    @property
    def keyphasor(self) -> np.ndarray:
        """Its marks, as fractional sample indices."""
        w = self.waveform
        if w.samples_per_rev and w.keyphased:
            return np.arange(0.0, len(w.samples), w.samples_per_rev)
        return np.empty(0) if w.marks is None else w.marks[w.marks <= len(w.samples) - 1]


def symbol(unit: Unit) -> str:
    return {"um": "µm", "m/s2": "m/s²"}.get(unit, unit)
