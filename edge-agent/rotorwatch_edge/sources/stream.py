"""A DAQ's continuous samples over TCP, with a keyphasor channel, as from a rack's buffered outputs.

The stream has no framing: from the moment of connecting it is one sample of each channel in turn.
"""

import socket
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rotorwatch.formats.assembly import keyphasor
from rotorwatch.formats.assembly.continuous import Cut, Cutter
from rotorwatch.formats.options import PulsesPerRev
from rotorwatch.plant.schema import Machine, Name, Part, Plant, Point, Shaft
from rotorwatch.signals.units import conversion, quantity
from rotorwatch.signals.waveform import Capture, ChannelStatus, Samples, Waveform
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.wiring import MachineSettings, require_shafts

_RECEIVE_BYTES = 1 << 18
_POLL_S = 0.25


class StreamChannel(Part):
    """A point, a shaft's keyphasor, or with neither a channel to pass over."""

    point: Name | None = None
    keyphasor: Name | None = None
    """The shaft."""
    pulses_per_rev: PulsesPerRev | None = None
    """Of a keyphasor. Default: what the rated speed shows, which is right only near that speed."""
    mv_per_unit: float | None = Field(default=None, gt=0)
    """The sensor's sensitivity in the point's unit: 7.87 for a usual probe in um, 200 in mil."""
    zero_v: float | None = None
    """An axial probe's gap at position zero."""

    @model_validator(mode="after")
    def _one_use(self) -> Self:
        if self.point and self.keyphasor:
            raise ValueError("a channel is a point or a keyphasor, not both")
        if self.point and not self.mv_per_unit:
            raise ValueError(f"{self.point} needs mv_per_unit; 1000 takes the values as they are")
        return self


class Settings(MachineSettings):
    host: str
    port: int = Field(ge=1, le=65535)
    sample_rate_hz: float = Field(ge=100, le=1e6)
    channels: tuple[StreamChannel, ...] = Field(min_length=2, max_length=256)
    """In the stream's order."""
    sample_type: Literal["float32", "float64", "int16", "int32"] = "float32"
    byte_order: Literal["little", "big"] = "little"
    volts_per_count: float | None = Field(default=None, gt=0)
    """For whole-number samples. Floats are volts."""
    min_pulse_v: float = Field(default=1.0, gt=0)
    """Anything smaller on a keyphasor channel is noise or hum."""
    keyphasor_timeout_s: float = Field(default=4.0, ge=0.1, le=40)
    """Three pulses must come within this, so 4 s follows a shaft down to about 50 rpm."""
    timeout_s: float = Field(default=10.0, gt=0)
    """Silence after which the connection is made again."""
    stale_after_s: float = Field(default=60.0, gt=0)

    def point_names(self) -> list[str]:
        return [channel.point for channel in self.channels if channel.point]

    def check(self, plant: Plant) -> None:
        super().check(plant)
        machine = plant.machine(self.machine)
        require_shafts(machine, [channel.keyphasor for channel in self.channels if channel.keyphasor])
        if self.sample_type.startswith("int") and not self.volts_per_count:
            raise ValueError(f"{self.sample_type} samples need volts_per_count")
        if not self.point_names() or len(set(self.point_names())) < len(self.point_names()):
            raise ValueError("channels must name at least one point, and none twice")
        for channel in self.channels:
            if channel.point:
                point = machine.point(channel.point)
                self.keyphasor_of(machine, point)
                if point.acts_as == "axial" and channel.zero_v is None:
                    raise ValueError(f"{point.name} is axial, so it needs zero_v")

    def keyphasor_of(self, machine: Machine, point: Point) -> tuple[int, float]:
        """The channel that times a point, its own shaft's if there is one, and the point's speed over its."""
        shafts: dict[str | None, Shaft] = {shaft.name: shaft for shaft in machine.shafts}
        geared = [
            (index, ratio)
            for index, channel in enumerate(self.channels)
            if channel.keyphasor
            and (ratio := machine.speed_ratio(machine.shaft_of(point), shafts[channel.keyphasor]))
        ]
        if not geared:
            raise ValueError(f"{point.name} needs a keyphasor channel on its shaft, or on one geared to it")
        return min(geared, key=lambda found: found[1] != 1)


class _Shaft:
    """One keyphasor, and the points that it times."""

    def __init__(
        self, settings: Settings, index: int, wired: list[tuple[int, Point, float]], rated_rpm: float | None
    ) -> None:
        self._rated_rpm, self._pulses_per_rev = rated_rpm, settings.channels[index].pulses_per_rev
        self._settings, self._wired = settings, wired
        self._rows = [index, *(row for row, *_ in wired)]
        self.wiring = (
            index,
            rated_rpm,
            *((row, point.unit, point.acts_as, ratio) for row, point, ratio in wired),
        )
        """All that it takes from the plant."""
        self._cutter = Cutter(
            settings.sample_rate_hz,
            min_pulse=settings.min_pulse_v,
            timeout_s=settings.keyphasor_timeout_s,
            pulses_per_rev=self._pulses_per_rev or 1,
        )
        self._last: datetime | None = None

    def captures(self, volts: Samples, now: datetime) -> Iterator[Capture]:
        for cut in self._cutter.feed(volts[self._rows]):
            # Samples that queued up arrive in a burst, which must not turn time back.
            started = now - timedelta(seconds=cut.age_s)
            if self._last and started <= self._last < now:
                started = self._last + timedelta(milliseconds=1)
            self._last = started
            yield self._capture(cut, started)

    def _capture(self, cut: Cut, started: datetime) -> Capture:
        rate_hz, marks = self._settings.sample_rate_hz, cut.marks
        per_rev = self._pulses_per_rev
        if marks is not None and not per_rev:
            per_rev = keyphasor.pulses_a_turn(keyphasor.mean_rpm(marks, rate_hz), self._rated_rpm)
            marks = marks[::per_rev] if len(marks[::per_rev]) >= keyphasor.MIN_MARKS else None
        waveforms, status = [], {}
        for (row, point, ratio), volts in zip(self._wired, cut.samples[1:], strict=True):
            channel = self._settings.channels[row]
            assert channel.mv_per_unit
            per_volt, mean_v = 1000 / channel.mv_per_unit, float(volts.mean(dtype=np.float64))
            rpm = None if marks is None else keyphasor.mean_rpm(marks, rate_hz) * ratio
            # A sensitivity of 1000 says that the DAQ has already scaled the values, so they show no gap.
            gap_v = mean_v if quantity(point.unit) == "displacement" and per_volt != 1 else None
            if point.acts_as == "axial":
                position = (mean_v - (channel.zero_v or 0)) * per_volt * conversion(point.unit, "um")
                status[point.name] = ChannelStatus(gap_v=gap_v, position_um=position, rpm=rpm)
                continue
            status[point.name] = ChannelStatus(gap_v=gap_v)
            waveform = Waveform(point.name, (volts - mean_v) * per_volt, point.unit, rpm, None, rate_hz)
            if marks is not None:
                waveform.keyphased = per_rev == 1
                waveform.marks = marks if ratio == 1 else None
                waveform.rpm_per_s = keyphasor.rpm_per_second(marks, rate_hz) * ratio
            waveforms.append(waveform)
        return Capture(self._settings.machine, waveforms, started, status)


def _shafts(settings: Settings, machine: Machine) -> list[_Shaft]:
    wired: dict[int, list[tuple[int, Point, float]]] = {}
    for row, channel in enumerate(settings.channels):
        if channel.point:
            point = machine.point(channel.point)
            index, ratio = settings.keyphasor_of(machine, point)
            wired.setdefault(index, []).append((row, point, ratio))
    rated: dict[str | None, float | None] = {shaft.name: machine.rated_rpm(shaft) for shaft in machine.shafts}
    return [
        _Shaft(settings, index, points, rated[settings.channels[index].keyphasor])
        for index, points in wired.items()
    ]


def _blocks(settings: Settings, feed: Feed) -> Iterator[Samples]:
    """Volts, (channels, n), until the agent stops."""
    dtype = np.dtype(settings.sample_type).newbyteorder("<" if settings.byte_order == "little" else ">")
    frame_bytes = dtype.itemsize * len(settings.channels)
    with socket.create_connection((settings.host, settings.port), settings.timeout_s) as link:
        link.settimeout(_POLL_S)
        pending, silent_s = b"", 0.0
        while not feed.stopping.is_set():
            try:
                received = link.recv(_RECEIVE_BYTES)
            except TimeoutError:
                if (silent_s := silent_s + _POLL_S) < settings.timeout_s:
                    continue
                raise ConnectionError(f"no samples for {settings.timeout_s:g} s") from None
            if not received:
                raise ConnectionError("the DAQ closed the connection")
            pending, silent_s = pending + received, 0.0
            whole = len(pending) - len(pending) % frame_bytes
            frames = np.frombuffer(pending[:whole], dtype).reshape(-1, len(settings.channels))
            pending = pending[whole:]
            yield (frames.T * (settings.volts_per_count or 1.0)).astype(np.float32)


def run(settings: Settings, feed: Feed) -> None:
    """Records keep their native sampling and carry the marks; the monitor resamples them by angle."""
    plant = feed.plant
    shafts = _shafts(settings, plant.machine(settings.machine))
    with np.errstate(all="ignore"):  # what is not finite is the monitor's to judge
        for volts in _blocks(settings, feed):
            if feed.plant is not plant:
                plant, held = feed.plant, {shaft.wiring: shaft for shaft in shafts}
                shafts = [
                    held.get(new.wiring, new) for new in _shafts(settings, plant.machine(settings.machine))
                ]
            now = feed.now()
            if captures := [capture for shaft in shafts for capture in shaft.captures(volts, now)]:
                feed.put(captures)
