"""From what a file states, and what the user adds, to captures."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.assembly import keyphasor
from rotorwatch.formats.assembly.naming import Naming
from rotorwatch.formats.content.labels import key, names_a_point, purpose, vibration_unit
from rotorwatch.formats.content.record import FileChannel, Record, Values
from rotorwatch.formats.limits import (
    MAX_CHANNELS,
    MAX_RECORD_SAMPLES,
    MAX_RPM,
    MAX_SAMPLE_RATE_HZ,
    refuse_above,
)
from rotorwatch.formats.options import SignalOptions
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch.signals.units import Unit, quantity
from rotorwatch.signals.waveform import Capture, ChannelStatus, Samples, Waveform

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Signal:
    """One point's records, shape (records, n), with everything decided that they share."""

    point: str
    samples: Samples
    unit: Unit
    rpm: float | None
    samples_per_rev: int | None
    sample_rate_hz: float | None
    gearing: float | None
    """Its shaft's speed over the first point's, whose shaft the file's speed and keyphasor are on."""
    nominal_rpm: float | None


class Assembler:
    """Given options win over the file, the file over remembered options, and those over the plant."""

    def __init__(self, given: SignalOptions, remembered: SignalOptions, plant: Plant | None) -> None:
        self._given = given
        self._options = given.over(remembered)
        self._remembered = remembered
        self.naming = Naming(given, plant)
        self._skipped: set[str | None] = set()

    def captures(self, record: Record) -> Iterator[Capture]:
        refuse_above(MAX_CHANNELS, len(record.channels), "channels")
        channels, pulses, speed = self._sort(record.channels)
        if len({np.atleast_2d(c.values).shape[0] for c in [*channels, pulses, speed] if c}) > 1:
            raise InputError("the channels hold different numbers of records")
        names = [channel.name for channel in channels]
        if len(names) == 1 and not (names_a_point(names[0]) or self.naming.holds(names[0])):
            names = [None]
        if record.point and len(names) == 1:
            names = [record.point]
        machine_name, points, machine = self.naming.place(record.machine, names)
        if self._given.rpm:
            speed = None
        signals = [
            self._signal(channel, point, machine, points[0], has_speed=bool(pulses or speed))
            for channel, point in zip(channels, points, strict=True)
        ]
        status = {
            point: ChannelStatus(ok=False) for c, point in zip(channels, points, strict=True) if not c.ok
        }
        for row in range(len(signals[0].samples)):
            waveforms = [
                Waveform(s.point, s.samples[row], s.unit, s.rpm, s.samples_per_rev, s.sample_rate_hz)
                for s in signals
            ]
            if speed:
                _take_speed(waveforms, signals, np.atleast_2d(speed.values)[row], speed.unit)
            if pulses:
                _take_marks(
                    waveforms, signals, np.atleast_2d(pulses.values)[row], self._options.pulses_per_rev
                )
            yield Capture(machine_name, waveforms, record.measured_at, status)

    def _sort(
        self, channels: Sequence[FileChannel]
    ) -> tuple[list[FileChannel], FileChannel | None, FileChannel | None]:
        """The signals to diagnose, the keyphasor and the speed."""
        unnamed = not any(c.name for c in channels)
        channels = [c if c.name else replace(c, name=f"ch{i}") for i, c in enumerate(channels, 1)]
        by_purpose = {purpose(c.name, c.unit): c for c in reversed(channels)}
        pulses = by_purpose.get("keyphasor")
        if named := self._named(channels, [self._options.keyphasor], self._given.keyphasor):
            pulses = named[0]
        signals = [c for c in channels if purpose(c.name, c.unit) == "signal" and c is not pulses]
        if unnamed and len(signals) == 1:
            signals = [replace(signals[0], name=None)]
        else:
            chosen = self._named(channels, self._options.channels or (), self._given.channels)
            signals = chosen or self._vibration(signals)
        if not signals:
            raise InputError("no vibration signal in the file")
        return signals, pulses, by_purpose.get("speed")

    @staticmethod
    def _named(
        channels: Sequence[FileChannel], names: Sequence[str | None], insist: object
    ) -> list[FileChannel]:
        wanted = {key(name): name for name in names if name}
        present = {key(c.name or "") for c in channels}
        if insist and (absent := [name for k, name in wanted.items() if k not in present]):
            there = ", ".join(str(c.name) for c in channels)
            raise InputError(f"no channel named {absent[0]}; the file has {there:.200}")
        return [c for c in channels if key(c.name or "") in wanted]

    def _vibration(self, signals: list[FileChannel]) -> list[FileChannel]:
        """Beside channels that state a unit of vibration, one that does not is something else."""
        if not any(vibration_unit(c.unit) for c in signals):
            return signals
        kept = []
        for channel in signals:
            unit_known = self._given.unit or self.naming.holds(channel.name)
            if vibration_unit(channel.unit) or (not channel.unit and unit_known):
                kept.append(channel)
            elif not channel.unit and channel.name not in self._skipped:
                self._skipped.add(channel.name)
                log.warning("%s has no unit and is not diagnosed; --channel and --unit read it", channel.name)
        return kept

    def _signal(
        self, channel: FileChannel, point: str, machine: Machine | None, first_point: str, *, has_speed: bool
    ) -> _Signal:
        refuse_above(MAX_RECORD_SAMPLES, channel.values.shape[-1], "samples in a record")
        if channel.values.size == 0:
            raise InputError(f"{point} has no samples")
        gearing, rated_rpm = _gearing(machine, point, first_point)
        unit, factor = self._unit(channel, machine.point(point).unit if machine else None)
        per_rev, rate = self._sampling(channel)
        rpm = self._given.rpm and gearing and self._given.rpm * gearing
        if rpm is None and channel.rpm is not None:
            rpm = channel.rpm if channel.own_speed else gearing and channel.rpm * gearing
        if rpm is None and per_rev and rate:
            rpm = 60 * rate / per_rev
        if rpm is None and not (channel.speed_lost or has_speed):
            rpm = (self._remembered.rpm and gearing and self._remembered.rpm * gearing) or rated_rpm
        if rpm is None and gearing is None:
            rpm = rated_rpm
        missing = {
            "the unit (--unit)": unit is None,
            "the sampling (--sample-rate or --samples-per-rev)": not (per_rev or rate),
            "the speed (--rpm)": rpm is None and not (channel.speed_lost or (has_speed and gearing)),
        }
        if unit is None or any(missing.values()):
            raise InputError(_missing([what for what, absent in missing.items() if absent], channel))
        if machine and quantity(unit) != quantity(expected := machine.point(point).unit):
            raise InputError(f"{point} is in {unit}, but is known as a point in {expected}")
        if not (0 <= (rpm or 0) <= MAX_RPM and 0 <= (rate or 0) <= MAX_SAMPLE_RATE_HZ) or per_rev == 1:
            raise InputError(f"{point} has an impossible speed or sampling")
        nominal = rpm or (self._remembered.rpm and gearing and self._remembered.rpm * gearing) or rated_rpm
        samples = np.atleast_2d(channel.values if factor == 1 else channel.values * factor)
        samples = np.ascontiguousarray(samples, dtype=np.float32)
        return _Signal(point, samples, unit, rpm, per_rev, None if per_rev else rate, gearing, nominal)

    def _unit(self, channel: FileChannel, planned: Unit | None) -> tuple[Unit | None, float]:
        stated = vibration_unit(channel.unit)
        if stated and not self._given.unit:
            return stated[0], stated[1] * (self._given.scale or 1.0)
        scale = self._options.scale
        # Volts or pascals are never taken for the plant's unit unless the user says how they convert.
        return self._options.unit or (planned if scale or not channel.unit else None), scale or 1.0

    def _sampling(self, channel: FileChannel) -> tuple[int | None, float | None]:
        given = self._given
        if given.sample_rate or given.samples_per_rev:
            return given.samples_per_rev, given.sample_rate or channel.sample_rate_hz
        if channel.sample_rate_hz or channel.samples_per_rev:
            return channel.samples_per_rev, channel.sample_rate_hz
        return self._remembered.samples_per_rev, self._remembered.sample_rate


def _missing(what: list[str], channel: FileChannel) -> str:
    listed = " and ".join(filter(None, [", ".join(what[:-1]), what[-1]]))
    if "--unit" in what[0] and channel.unit:
        return f"{channel.unit!r:.30} is not a unit of vibration; give {listed}, and --scale to convert"
    return f"the file does not state {listed}"


def _gearing(machine: Machine | None, point: str, first_point: str) -> tuple[float | None, float | None]:
    """The point's speed over the first point's (None on an independent shaft), and its rated speed."""
    if machine is None:
        return 1.0, None
    shaft = machine.shaft_of(machine.point(point))
    return machine.speed_ratio(shaft, machine.shaft_of(machine.point(first_point))), machine.rated_rpm(shaft)


def _take_speed(waveforms: list[Waveform], signals: list[_Signal], speeds: Values, unit: str | None) -> None:
    speeds = speeds[np.abs(speeds) < MAX_RPM]
    if len(speeds):
        rpm = abs(float(speeds.mean())) * (60 if key(unit or "") == "hz" else 1)
        for waveform, signal in zip(waveforms, signals, strict=True):
            if signal.gearing:
                waveform.rpm = rpm * signal.gearing


def _take_marks(
    waveforms: list[Waveform], signals: list[_Signal], pulses: Values, per_rev: int | None
) -> None:
    marks, first = keyphasor.find_marks(pulses), waveforms[0]
    if len(marks) and not per_rev:
        if first.samples_per_rev:
            per_rev = keyphasor.pulses_a_turn(first.samples_per_rev, float(np.diff(marks).mean()))
        elif first.sample_rate_hz:
            pulse_rpm = keyphasor.mean_rpm(marks, first.sample_rate_hz)
            per_rev = keyphasor.pulses_a_turn(pulse_rpm, first.rpm or signals[0].nominal_rpm)
    marks = marks[::per_rev]
    for waveform, signal in zip(waveforms, signals, strict=True):
        waveform.keyphased = per_rev == 1  # of several like notches, none is the zero of phase
        if len(marks) < keyphasor.MIN_MARKS or not signal.gearing or len(pulses) != len(waveform.samples):
            waveform.keyphased = False
        elif waveform.samples_per_rev and signal.gearing == 1:
            # A pulse first seen on a sample has its edge half a sample earlier.
            waveform.samples = waveform.samples[int(np.ceil(marks[0] - 0.25)) % waveform.samples_per_rev :]
        elif rate := waveform.sample_rate_hz:
            waveform.rpm = keyphasor.mean_rpm(marks, rate) * signal.gearing
            waveform.rpm_per_s = keyphasor.rpm_per_second(marks, rate) * signal.gearing
            waveform.marks = marks if signal.gearing == 1 else None
