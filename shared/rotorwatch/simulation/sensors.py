"""What the sensors of one shaft show while the machine is healthy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.plant.schema import Machine, Point, Shaft
from rotorwatch.signals.units import conversion, detector_gain, quantity
from rotorwatch.signals.velocity import TO_VELOCITY
from rotorwatch.simulation.driven_parts import part_lines
from rotorwatch.simulation.scenario import Series

Phasors = NDArray[np.complex128]

DEFAULT_RPM = 6000.0
MAINS_HZ = 50.0
HARMONICS = np.arange(1, 7)
# Peak 1X of a well-balanced machine: 40 % of the ISO A/B limit on a shaft, and 1.5 mm/s on a casing.
_SHAFT_ONE_X_UM_ROOT_RPM = 960.0
_CASING_ONE_X_MM_S = 1.5
# Broadband RMS over the peak 1X. An accelerometer hears rolling and flow noise that a probe cannot.
_NOISE = {"displacement": 0.03, "velocity": 0.15, "acceleration": 1.0}


@dataclass(slots=True)
class Moment:
    """The instants of one record and the shaft's state at each, all of shape (n,)."""

    times_s: Series
    turns: Series
    speed: Series
    """As a fraction of rated."""
    load: Series
    nyquist_hz: float


class Wander:
    """Smooth random functions of time with unit RMS. They keep no state, so any instant can be asked for."""

    def __init__(self, rng: np.random.Generator, count: int, periods_s: tuple[float, float]) -> None:
        shortest, longest = np.log(periods_s)
        self._rates = 2 * np.pi / np.exp(rng.uniform(shortest, longest, (count, 4)))
        self._offsets = rng.uniform(0, 2 * np.pi, (count, 4))

    def __call__(self, time_s: float) -> Series:
        return np.asarray(np.sin(self._rates * time_s + self._offsets).sum(axis=1) / np.sqrt(2))

    def along(self, times_s: Series) -> Series:
        """Shape (count, n)."""
        phases = self._rates[..., None] * times_s + self._offsets[..., None]
        return np.asarray(np.sin(phases).sum(axis=1) / np.sqrt(2))


def turning(turns: Series) -> NDArray[np.complex64]:
    """exp(2 pi i turns), in single precision once the whole turns are gone, which is several times faster."""
    angle = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
    return (np.cos(angle) + 1j * np.sin(angle)).astype(np.complex64, copy=False)


class SensorGroup:
    """Points on one shaft that measure one quantity, and so share a sampling.

    Signals here are relative: a healthy 1X is about 1. `scale` turns them into each point's unit.
    """

    def __init__(self, machine: Machine, points: Sequence[Point], rng: np.random.Generator) -> None:
        self.points = points
        self.shaft = machine.shaft_of(points[0])
        self.rated_hz = rated_rpm(machine, self.shaft) / 60
        self.quantity = quantity(points[0].unit)
        self.radial = points[0].acts_as == "radial"
        self.noise = _NOISE[self.quantity]
        critical_rpm = self.shaft.first_critical_rpm
        self.critical_hz = critical_rpm / 60 if critical_rpm else self.rated_hz * rng.uniform(0.36, 0.44)
        self._damping = rng.uniform(0.1, 0.2)

        # The two probes of a pair stand at one station and see one orbit.
        partner = {pair.y: pair.x for pair in machine.pairs}
        stations = [partner.get(point.name, point.name) for point in points]
        self.station = np.unique(stations, return_inverse=True)[1]
        self.stations = int(self.station.max()) + 1
        degrees = [(45 if p.name in partner else -45) if p.angle_deg is None else p.angle_deg for p in points]
        self._bearing = np.exp(1j * np.radians(degrees) * (-1 if self.shaft.rotation == "cw" else 1))
        self.scale = np.array([self._one_x(point) for point in points]) * self.draw(rng, 0.8, 1.15)

        self.one_x = self.orbit(rng, reverse=rng.uniform(0.05, 0.25))
        sizes = [0.16, 0.06, 0.03, 0.015, 0.01] if self.radial else [0.5, 0.3, 0.15, 0.08, 0.05]
        overtones = [size * self.draw(rng, 0.4, 1.4) * self.orbit(rng, reverse=0.4) for size in sizes]
        self._overtones = np.stack(overtones, axis=1)
        # Runout is a pattern on the shaft's surface: each probe meets it as the shaft brings it round.
        track = 0.12 / HARMONICS * rng.uniform(0.3, 1, (self.stations, 6)) * self._phases(rng, 6)
        self._runout = track[self.station] * self._bearing[:, None] ** -HARMONICS * self.radial
        self._with_load = 0.15 * self._phases(rng, 1)[self.station]
        self._drift = Wander(rng, 2 * self.stations, (1800, 400_000))
        self._jitter = Wander(rng, 2 * self.stations, (1.5, 12))
        self._hum = (0.01 if self.radial else 0.04) * self._phases(rng, 1)[self.station, 0]
        self._parts = list(part_lines(machine, points[0], self.rated_hz))
        self._part_phases = rng.spawn(1)[0].random(len(self._parts))
        self._cross_talk = [
            (ratio, self.draw(rng, 0.05, 0.2) * self.orbit(rng, reverse=0.3))
            for other in machine.shafts
            if other != self.shaft and (ratio := machine.speed_ratio(other, self.shaft))
        ]

    def parts(self, moment: Moment, fault: str | None = None) -> Series:
        """Shape (n,): the healthy lines of vanes, gears, belts and windings, or what such a fault adds."""
        signal, speed = np.zeros(len(moment.turns), np.float32), float(moment.speed.max())
        for line, phase in zip(self._parts, self._part_phases, strict=True):
            size = line.healthy if fault is None else line.faulty * (line.fault == fault)
            if size and line.order * speed * self.rated_hz < 0.9 * moment.nyquist_hz:
                turns = line.order * moment.turns + phase
                wave = np.cos((2 * np.pi * (turns - np.floor(turns))).astype(np.float32))
                signal += np.float32(size * line.order ** -TO_VELOCITY[self.quantity]) * wave
        return np.asarray(signal * moment.speed**2)

    def draw(self, rng: np.random.Generator, low: float, high: float) -> Series:
        """A random number for each station, by point."""
        return rng.uniform(low, high, self.stations)[self.station]

    def orbit(self, rng: np.random.Generator, *, reverse: float) -> Phasors:
        """What each point sees of a randomly turned ellipse whose forward part is 1."""
        forward, backward = self._phases(rng, 2)[self.station].T
        return np.asarray(forward / self._bearing + reverse * backward * self._bearing)

    def response(self, speed: Series) -> Phasors:
        """The unbalance response of the first mode over its value at rated speed."""
        ratio = np.append(speed, 1.0) * self.rated_hz / self.critical_hz
        response = ratio**2 / (1 - ratio**2 + 2j * self._damping * ratio)
        return np.asarray(response[:-1] / response[-1])

    def healthy(self, moment: Moment) -> Series:
        """Shape (points, n), without the noise."""
        middle = len(moment.times_s) // 2
        time_s, speed = float(moment.times_s[middle]), float(moment.speed[middle])
        wander = (0.015 * self._drift(time_s) + 0.008 * self._jitter(time_s)).view(np.complex128)
        change = 1 + wander[self.station, None] + self._with_load * (moment.load[middle] - 0.85)
        one_x = self.one_x * self.response(np.array([speed]))
        lines = change * np.column_stack([one_x, speed * self._overtones]) + self._runout
        lines[:, HARMONICS * speed * self.rated_hz >= moment.nyquist_hz] = 0
        signal = lines @ np.cumprod(np.broadcast_to(turning(moment.turns), (6, len(moment.turns))), axis=0)
        for order, seen in self._cross_talk:
            # The other shaft's unbalance comes through the mesh, which is loaded in step with the train.
            signal += np.outer(
                seen * speed * (0.4 + 0.7 * moment.load[middle]), turning(order * moment.turns)
            )
        if moment.nyquist_hz > MAINS_HZ:
            signal += np.outer(self._hum, turning(MAINS_HZ * moment.times_s))
        return np.asarray(signal.real + self.parts(moment) if self._parts else signal.real)

    def _phases(self, rng: np.random.Generator, count: int) -> Phasors:
        return np.asarray(np.exp(2j * np.pi * rng.random((self.stations, count))))

    def _one_x(self, point: Point) -> float:
        """Peak, in the point's unit, and well inside its setpoints."""
        if self.quantity == "displacement":
            usual = _SHAFT_ONE_X_UM_ROOT_RPM / np.sqrt(60 * self.rated_hz) * conversion("um", point.unit)
        elif self.quantity == "velocity":
            usual = _CASING_ONE_X_MM_S * conversion("mm/s", point.unit)
        else:
            usual = _CASING_ONE_X_MM_S * 2e-3 * np.pi * self.rated_hz * conversion("m/s2", point.unit)
        ceiling = (
            0.37 * point.limits.alert / (detector_gain(point.unit) + self.noise) if point.limits else usual
        )
        return float(min(usual, ceiling))


def rated_rpm(machine: Machine, shaft: Shaft) -> float:
    head, ratio = machine.drive_of(shaft)
    return (head.rpm or DEFAULT_RPM) * ratio
