"""Rolling bearings: which points have them, what each learns, and which baseline serves a record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.baseline import BearingBaseline, learn
from rotorwatch.monitor.bearing.comb import Known
from rotorwatch.monitor.bearing.naming import Subject, find_defects, load_model
from rotorwatch.monitor.bearing.survey import Fft
from rotorwatch.monitor.measure.batch import Batch
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.monitor.measure.waveforms import waveforms_by_band
from rotorwatch.plant.rates import BELT_SLIP
from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, FAULTS

_MOTOR_SLIP = 0.025
"""The middle of what induction motors have, and how far from it they are."""


class BearingAnalyser:
    def __init__(
        self, learned: Mapping[Channel, Sequence[BearingBaseline | None]], model: Path | None
    ) -> None:
        self._learned = {channel: baselines for channel, baselines in learned.items() if _may_roll(channel)}
        self._subjects = {channel: _subject(channel) for channel in self._learned}
        self.model = load_model(model) if any(channel.point.bearing for channel in learned) else None

    @staticmethod
    def learn(channel: Channel, healthy: HealthyRunning) -> list[BearingBaseline | None]:
        if not _may_roll(channel):
            return []
        baselines = [learn(own, channel.point.bearing) for _, own in waveforms_by_band(channel, healthy)]
        return baselines if any(baselines) else []

    def examine(self, batch: Batch) -> dict[int, Findings]:
        return {
            index: self._examine(batch, index) if row.regime == "steady" else Findings((), ANY_BEARING_FAULT)
            for index, row in enumerate(batch.rows if self._learned else ())
            if row.channel in self._learned and row.waveform and row.regime not in (None, "stopped")
        }

    def _examine(self, batch: Batch, index: int) -> Findings:
        row, found = batch.rows[index], batch.measured.spectrum_of(index)
        channel, baselines = row.channel, self._learned[row.channel]
        assert row.waveform and row.rpm
        near = channel.nearest_band(row.rpm) or 0
        serves = baselines and abs(row.rpm / channel.bands[near].rpm - 1) < tuning.SPEED_RANGE
        baseline, waveform = baselines[near] if serves else None, replace(row.waveform, rpm=row.rpm)
        fft = found and Fft(found[0].spectra.lines[found[1]], float(found[0].bin_hz[found[1]]))
        subject = self._subjects[channel]
        if row.unsure and channel.variable_speed:  # its rates could be anywhere, and its baseline any
            return Findings((), ANY_BEARING_FAULT)
        return find_defects(self.model, waveform, channel.point.bearing, baseline, subject, fft)


def _may_roll(channel: Channel) -> bool:
    """Most machines that have only a casing sensor run on rolling bearings, whether or not it is said."""
    kind = channel.machine.bearing_type_of(channel.point)
    return bool(channel.point.bearing) or (channel.casing and kind in (None, "rolling"))


def _subject(channel: Channel) -> Subject:
    rates, machine = channel.rates, channel.machine
    casing = machine.casing_of(channel.point)
    others = [(order, BELT_SLIP * (order in rates.slipping)) for order in rates.orders]
    others += [(poles * speed * (1 + _MOTOR_SLIP), _MOTOR_SLIP) for poles, speed in rates.motors]
    takes_vanes = bool(casing and casing.type in ("pump", "fan", "compressor") and not casing.vanes)
    return Subject(
        channel.point.sensitivity,
        Known(others, bool(rates.belts), takes_vanes),
        tuple(rates.shafts.values()),
        may_cavitate=not FAULTS["cavitation"].ruled_out(machine, channel.point),
    )
