"""Any machine of the plant schema, simulated at the level of its signals: seeded, stateless and cheap.

A healthy machine has an elliptical 1X that passes through a first critical, moves with load and wanders over
seconds and days; small harmonics, runout, mains hum and noise; and the lines of its other shafts and parts.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from zlib import crc32

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.signals.units import PROBE_V_PER_UM, conversion, detector, quantity
from rotorwatch.signals.waveform import Capture, ChannelStatus, Samples, Waveform
from rotorwatch.simulation.driven_parts import NEEDS
from rotorwatch.simulation.scenario import Motion, Schedule, Series, SimulatedFault
from rotorwatch.simulation.sensors import Moment, SensorGroup, Wander, rated_rpm
from rotorwatch.simulation.signatures import flow_breakdown, reach, signature

__all__ = ["Block", "Schedule", "SimulatedFault", "SimulatedMachine"]

REVOLUTIONS = 32
# A rack gives up waiting for 32 keyphasor pulses after this long, and samples by its clock instead.
_LONGEST_SYNCHRONOUS_S = 30.0
_CLOCKED_RATE_HZ = {"displacement": 1280.0, "velocity": 2560.0, "acceleration": 12800.0}
_AXIAL_ALERT_UM = 400.0
_SURGE_THRUST_UM = 180.0
"""How far a deep surge of size 1 throws the rotor, most of a thrust bearing's float."""
_WIPED_UM = 400.0
"""How far a journal sinks from each probe in a `shaft_position` of size 1."""
_KEYPHASOR_V, _NOTCH_V, _NOTCH_TURNS, _NOTCH_EDGE_TURNS = -10.0, -8.0, 0.08, 0.03


@dataclass(slots=True)
class Block:
    """A stretch of the continuous signals, as a rack's buffered outputs would give them to a DAQ."""

    signals: dict[str, Samples]
    """By point, in its unit. A radial point's is without its gap; an axial point's is its position."""
    keyphasors_v: dict[str, Samples]
    """By shaft: -10 V with a notch to -18 V. The mark is where the falling edge passes -14 V."""


class SimulatedMachine:
    """The same seed, machine and instant give the same signals, in whatever order they are asked for."""

    def __init__(
        self,
        machine: Machine,
        *,
        seed: int,
        faults: Sequence[SimulatedFault] = (),
        schedule: Schedule | None = None,
        samples_per_rev: int = 32,
    ) -> None:
        for fault in faults:
            _check_reaches_a_point(machine, fault)
        self.machine, self.faults = machine, tuple(faults)
        self._samples_per_rev = samples_per_rev
        self._seed = (seed % 2**64, crc32(machine.name.encode()))
        self._motion = Motion(schedule or Schedule())
        rng = np.random.default_rng(self._seed)
        alike: dict[tuple[str, ...], list[Point]] = defaultdict(list)
        for point in machine.points:
            if point.acts_as != "axial":
                alike[machine.shaft_of(point).name, point.acts_as, quantity(point.unit)].append(point)
        self._groups = [SensorGroup(machine, points, rng) for points in alike.values()]
        self._rest_gap_v = {point.name: rng.uniform(-10.8, -9.2) for point in machine.points}
        self._thrust_share = {point.name: rng.uniform(0.2, 0.35) for point in machine.points}
        self._load_wander = Wander(rng, 1, (60, 3600))
        # A fault has its own random numbers: it leaves the healthy machine as it was, and has one order
        # on every sensor.
        self._signatures = [
            [
                (
                    fault,
                    np.array(seen),
                    signature(fault, group, np.random.default_rng((*self._seed, 0, number))),
                )
                for number, fault in enumerate(faults, start=1)
                if any(seen := [reach(machine, fault, point) for point in group.points])
            ]
            for group in self._groups
        ]

    def rpm(self, shaft: str, elapsed_s: float) -> float:
        rated = next(rated_rpm(self.machine, s) for s in self.machine.shafts if s.name == shaft)
        return rated * float(self._motion.speed(elapsed_s))

    def capture(self, elapsed_s: float, measured_at: datetime | None = None) -> Capture:
        """Radial points give 32 revolutions from the next keyphasor mark; casing points go by the clock."""
        rng = self._noise(elapsed_s)
        waveforms = {w.point: w for i in range(len(self._groups)) for w in self._record(i, elapsed_s, rng)}
        load = float(self._load(np.array([elapsed_s]))[0])
        return Capture(
            self.machine.name,
            [waveforms[point.name] for point in self.machine.points if point.name in waveforms],
            measured_at,
            {p.name: self._status(p, elapsed_s, waveforms.get(p.name), rng) for p in self.machine.points},
            {"load_percent": round(100 * load, 2), "bearing_temperature_c": round(45 + 35 * load, 2)},
        )

    def stream(self, start_s: float, count: int, sample_rate_hz: float) -> Block:
        """`count` samples of every channel. A block that starts where the last one ended continues it."""
        times = start_s + np.arange(count) / sample_rate_hz
        rng, block = self._noise(start_s), Block({}, {})
        for index, group in enumerate(self._groups):
            rows = self._render(index, times, sample_rate_hz / 2, rng)
            block.signals.update(zip((point.name for point in group.points), rows, strict=True))
            past_mark = (group.rated_hz * self._motion.travel(times) + 0.5) % 1 - 0.5
            depth = np.clip(0.5 + np.minimum(past_mark, _NOTCH_TURNS - past_mark) / _NOTCH_EDGE_TURNS, 0, 1)
            block.keyphasors_v[group.shaft.name] = (_KEYPHASOR_V + _NOTCH_V * depth).astype(np.float32)
        for point in self.machine.points:
            if point.acts_as == "axial":
                position = self._position_um(point, times, rng) * conversion("um", point.unit)
                block.signals[point.name] = position.astype(np.float32)
        return block

    def _noise(self, elapsed_s: float) -> np.random.Generator:
        return np.random.default_rng((*self._seed, 1 + round(elapsed_s * 1e6) % 2**63))

    def _load(self, times_s: Series) -> Series:
        drift = 0.015 * self._load_wander(float(times_s[0]))[0]
        return np.asarray(
            (self._motion.load(times_s) + drift) * np.minimum(self._motion.speed(times_s), 1) ** 2
        )

    def _record(self, index: int, elapsed_s: float, rng: np.random.Generator) -> Iterator[Waveform]:
        group, per_rev = self._groups[index], self._samples_per_rev
        mark = np.ceil(self._motion.travel(elapsed_s) * group.rated_hz)
        times = self._motion.time_of((mark + np.arange(REVOLUTIONS * per_rev) / per_rev) / group.rated_hz)
        synchronous = (
            group.radial and times[-1] - elapsed_s < _LONGEST_SYNCHRONOUS_S and np.isfinite(times[0])
        )
        if synchronous:
            rate_hz = len(times) / float(times[-1] - times[0])
        else:
            rate_hz = _CLOCKED_RATE_HZ[group.quantity]
            count = 2 ** np.clip(np.ceil(np.log2(1.25 * REVOLUTIONS * rate_hz / group.rated_hz)), 11, 17)
            times = elapsed_s + np.arange(count) / rate_hz
        rpm = 60 * group.rated_hz * self._motion.speed(times)
        for point, samples in zip(group.points, self._render(index, times, rate_hz / 2, rng), strict=True):
            yield Waveform(
                point.name,
                samples,
                point.unit,
                float(rpm.mean()),
                samples_per_rev=per_rev if synchronous else None,
                sample_rate_hz=None if synchronous else rate_hz,
                rpm_per_s=float((rpm[-1] - rpm[0]) / (times[-1] - times[0])),
            )

    def _render(self, index: int, times_s: Series, nyquist_hz: float, rng: np.random.Generator) -> Samples:
        group = self._groups[index]
        turns, speed = group.rated_hz * self._motion.travel(times_s), self._motion.speed(times_s)
        moment = Moment(times_s, turns, speed, self._load(times_s), nyquist_hz)
        signal = group.healthy(moment)
        for fault, seen, render in self._signatures[index]:
            size = fault.size_at(times_s)
            if size.any():
                signal = signal + np.outer(seen, size) * render(moment)
        # A probe's noise is mostly its electronics'; a casing's is the machine's, and stops with it.
        floor = 0.5 if group.radial else 0.01
        noise = group.noise * (floor + (1 - floor) * float(speed.mean()))
        signal = signal + noise * rng.standard_normal(signal.shape, dtype=np.float32)
        return np.asarray(signal * group.scale[:, None], dtype=np.float32)

    def _position_um(self, point: Point, times_s: Series, rng: np.random.Generator) -> Series:
        alert = point.limits.alert * conversion(point.unit, "um") if point.limits else _AXIAL_ALERT_UM
        position = alert * self._thrust_share[point.name] * self._load(times_s)
        for fault in self.faults:
            size = reach(self.machine, fault, point) * fault.size_at(times_s)
            if fault.type == "axial_shift":
                position = position + alert * size
            elif fault.cycle_hz:
                position = position - _SURGE_THRUST_UM * size * flow_breakdown(fault, times_s)
        return np.asarray(position + rng.normal(0, 0.8, len(times_s)))

    def _status(
        self, point: Point, elapsed_s: float, waveform: Waveform | None, rng: np.random.Generator
    ) -> ChannelStatus:
        rest_v = self._rest_gap_v[point.name]
        if waveform is None:
            position = float(self._position_um(point, np.array([elapsed_s]), rng)[0])
            return ChannelStatus(gap_v=rest_v + position * PROBE_V_PER_UM, position_um=position)
        samples = waveform.samples
        direct = float(np.ptp(samples) if detector(point.unit) == "pp" else samples.std())
        if point.acts_as == "casing" or quantity(point.unit) != "displacement":
            return ChannelStatus(direct=direct)
        # The journal climbs toward the probes as its oil film builds.
        lift_um = 50 * min(float(self._motion.speed(elapsed_s)), 1) ** 0.5
        for fault in self.faults:
            if fault.type == "shaft_position":
                lift_um -= (
                    _WIPED_UM * reach(self.machine, fault, point) * fault.size_at(np.array([elapsed_s]))[0]
                )
        toward_um = lift_um + float(samples.mean()) * conversion(point.unit, "um")
        return ChannelStatus(gap_v=float(rest_v + toward_um * PROBE_V_PER_UM), direct=direct)


def _check_reaches_a_point(machine: Machine, fault: SimulatedFault) -> None:
    if fault.casing and fault.casing not in {casing.name for casing in machine.casings}:
        raise InputError(f"{machine.name} has no casing named {fault.casing} to simulate {fault.type} in")
    if fault.location and fault.location not in {point.location for point in machine.points}:
        raise InputError(f"{machine.name} has no point at {fault.location} to simulate {fault.type} at")
    if not any(reach(machine, fault, point) for point in machine.points):
        part = {**NEEDS, "cavitation": "a pump"}.get(fault.type, "a rolling bearing")
        needs = "an axial point" if fault.type == "axial_shift" else f"a casing point and {part}"
        raise InputError(f"no point of {machine.name} would show {fault.type}: it needs {needs}")
