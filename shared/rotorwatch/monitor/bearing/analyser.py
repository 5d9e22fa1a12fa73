"""Rolling bearings: which points have them, what each learns, and which baseline serves a record."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.baseline import BearingBaseline, learn
from rotorwatch.monitor.bearing.comb import Known
from rotorwatch.monitor.bearing.naming import Subject, judge, load_model
from rotorwatch.monitor.bearing.survey import Reach, reach_of, surveys
from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.monitor.measure.tuning import CLEAR_MERIT
from rotorwatch.monitor.measure.waveforms import waveforms_by_band
from rotorwatch.plant.rates import BELT_SLIP
from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, FAULTS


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
        found: dict[int, Findings] = {}
        alike: defaultdict[tuple[int, float, Reach], list[tuple[int, int, str | None]]] = defaultdict(list)
        measured = batch.measured
        for index, row in enumerate(batch.rows if self._learned else ()):
            if row.channel not in self._learned or not row.waveform or row.regime in (None, "stopped"):
                continue
            found[index] = Findings((), ANY_BEARING_FAULT)
            # At an unsure variable speed its rates could be anywhere, and its baseline any.
            if row.regime == "steady" and row.rpm and not (row.unsure and row.channel.variable_speed):
                reach, unfit = reach_of(row.waveform, row.rpm, row.channel.point.bearing)
                if reach and (place := measured.spectrum_of(index)):
                    heard, at = place
                    alike[id(heard), float(heard.bin_hz[at]), reach].append((index, at, unfit))
                else:
                    found[index] = Findings((), ANY_BEARING_FAULT, unfit)
        ffts = {id(each): each.spectra.lines for each in measured.heard}
        for (group, step_hz, reach), members in alike.items():
            exact = measured.synchronous | (measured.merit > CLEAR_MERIT)
            speeds = [(batch.rows[index].rpm or 0.0, bool(exact[index])) for index, _, _ in members]
            fft, places = ffts[group], [at for _, at, _ in members]
            records = surveys(fft if len(places) == len(fft) else fft[places], step_hz, reach, speeds)
            for (index, _, unfit), record in zip(members, records, strict=True):
                row = batch.rows[index]
                found[index] = judge(
                    self.model, record, unfit, self._baseline(row), self._subjects[row.channel]
                )
                row.has_defect = any(fault.type in ANY_BEARING_FAULT for fault in found[index].faults)
        return found

    def _baseline(self, row: Row) -> BearingBaseline | None:
        channel, baselines, rpm = row.channel, self._learned[row.channel], row.rpm or 0.0
        near = channel.nearest_band(rpm) or 0
        return (
            baselines[near]
            if baselines and abs(rpm / channel.bands[near].rpm - 1) < tuning.SPEED_RANGE
            else None
        )


def _may_roll(channel: Channel) -> bool:
    """Most machines that have only a casing sensor run on rolling bearings, whether or not it is said."""
    kind = channel.machine.bearing_type_of(channel.point)
    return bool(channel.point.bearing) or (channel.casing and kind in (None, "rolling"))


def _subject(channel: Channel) -> Subject:
    rates, machine = channel.rates, channel.machine
    casing = machine.casing_of(channel.point)
    slip = tuning.MOTOR_SLIP / 2
    others = [(order, BELT_SLIP * (order in rates.slipping)) for order in rates.orders]
    others += [(poles * speed * (1 + slip), slip) for poles, speed in rates.motors]
    takes_vanes = bool(casing and casing.type in ("pump", "fan", "compressor") and not casing.vanes)
    return Subject(
        channel.point.bearing,
        channel.gain,
        channel.point.sensitivity,
        Known(others, bool(rates.belts), takes_vanes),
        tuple(rates.shafts.values()),
        may_cavitate=not FAULTS["cavitation"].ruled_out(machine, channel.point),
    )
