"""What lies between a bearing and its record: the casing, noise, and everything else that modulates.

Healthy machines have envelope lines too. Each source here is a known cause of false bearing alarms, and is
added to healthy and faulty records alike.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft

from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.waveform import Samples
from rotorwatch_training.bearing.rigs import log_uniform

Floats = NDArray[np.floating]
TABLE = 16_384  # points in one period of a family of tones


@dataclass
class Scene:
    """One record's sampling and machine, with the building blocks of its sources."""

    rng: Generator
    count: int
    rate_hz: float
    shaft_hz: float
    bearing: RollingBearing

    def noise(self) -> Samples:
        return self.rng.standard_normal(self.count, np.float32)

    def phase(self, hz: float) -> Samples:
        """In turns, from 0 to 1."""
        turns = np.arange(self.count) * (hz / self.rate_hz) + self.rng.random()
        return (turns - np.floor(turns)).astype(np.float32)

    def wave(self, hz: float) -> Samples:
        return np.asarray(np.cos(np.float32(2 * np.pi) * self.phase(hz)))

    def bursts(self, hz: float) -> Samples:
        """From 0 to 1 and back once a period: anything from a swell to a click."""
        return np.asarray(np.exp(np.float32(log_uniform(self.rng, 0.5, 60)) * (self.wave(hz) - 1)))

    def tones(self, hz: float, count: int, decay: float) -> Samples:
        """Up to `count` harmonics of `hz`, of random size and phase, together of unit RMS."""
        count = max(1, min(count, int(self.rate_hz / 2.2 / hz)))
        sizes = self.rng.lognormal(0, 1, count) / np.arange(1, count + 1) ** decay
        period = fft.irfft(np.append(0, sizes * np.exp(2j * np.pi * self.rng.random(count))), TABLE)
        return _unit(period.astype(np.float32).take((self.phase(hz) * TABLE).astype(int), mode="wrap"))

    def drift(self, hz: float) -> Samples:
        """A slow random curve of unit size."""
        knots = self.rng.standard_normal(int(self.count / self.rate_hz * hz) + 2)
        places = np.linspace(0, len(knots) - 1, self.count)
        return np.interp(places, np.arange(len(knots)), knots).astype(np.float32)

    def through_casing(self, signal: Floats) -> Samples:
        """Filtered by a few random resonances, and scaled to unit RMS."""
        hz = fft.rfftfreq(self.count, 1 / self.rate_hz).astype(np.float32)
        response = np.full(len(hz), log_uniform(self.rng, 0.02, 0.4), np.complex64)
        for _ in range(self.rng.integers(1, 4)):
            natural_hz = log_uniform(self.rng, 900, 0.45 * self.rate_hz)
            half_width_hz = natural_hz * log_uniform(self.rng, 0.02, 0.15)
            detuning = (hz - natural_hz) * (1 / half_width_hz)
            gain = self.rng.uniform(0.3, 1) / (1 + detuning * detuning)
            response.real += gain
            response.imag -= gain * detuning
        return _unit(fft.irfft(fft.rfft(signal) * response * (hz**2 / (hz**2 + 400**2)), self.count))

    def tone_hz(self) -> float:
        return log_uniform(self.rng, 500, 0.42 * self.rate_hz)


def _shaft_knocks(scene: Scene) -> Samples:
    """Looseness, a rub or a chipped tooth."""
    strength = scene.bursts(scene.shaft_hz)
    for _ in range(scene.rng.integers(3)):
        strength += scene.rng.random() * scene.bursts(scene.shaft_hz * scene.rng.choice([0.5, 1, 1, 2]))
    return scene.through_casing(strength * scene.noise())


def _vane_passing(scene: Scene) -> Samples:
    strength = scene.bursts(scene.shaft_hz * scene.rng.integers(2, 13)) + scene.rng.random()
    return scene.through_casing(
        strength * (1 + scene.rng.uniform(0, 0.5) * scene.wave(scene.shaft_hz)) * scene.noise()
    )


def _gear_mesh(scene: Scene) -> Samples:
    teeth = scene.rng.integers(13, 90)
    mate_hz = scene.shaft_hz * teeth / scene.rng.integers(13, 90)
    strength = 1 + sum(scene.rng.random() * scene.bursts(hz) for hz in (scene.shaft_hz, mate_hz))
    mesh_hz = [
        h * teeth * scene.shaft_hz for h in (1, 2, 3) if h * teeth * scene.shaft_hz < scene.rate_hz / 2.2
    ]
    return _unit(
        strength * sum((scene.rng.random() * scene.wave(hz) for hz in mesh_hz), 0.01 * scene.noise())
    )


def _shaft_harmonics(scene: Scene) -> Samples:
    """A long family of steady tones, whose beats are all whole orders."""
    return scene.tones(scene.shaft_hz, int(scene.rng.integers(3, 150)), scene.rng.uniform(0, 1.2))


def _supply_hz(scene: Scene) -> float:
    """The mains, or an inverter's output: a little above the shaft's speed times its pole pairs."""
    if scene.rng.random() < 0.5:
        return float(scene.rng.choice([50, 60]) * scene.rng.normal(1, 0.0004))
    return float(scene.shaft_hz * scene.rng.choice([1, 2, 2, 3]) * scene.rng.uniform(1.001, 1.035))


def _slot_tones(scene: Scene) -> Samples:
    """Rotor-slot or switching tones, with sidebands at twice the supply frequency."""
    return _unit(scene.wave(scene.tone_hz()) * (scene.bursts(2 * _supply_hz(scene)) + scene.rng.random() / 3))


def _electrical_spikes(scene: Scene) -> Samples:
    hz = scene.rng.choice([50, 60]) * scene.rng.choice([1, 2, 2, 6]) * scene.rng.normal(1, 0.0004)
    return _unit(scene.bursts(hz) ** 4 * scene.noise())


def _defect_rate(scene: Scene) -> tuple[float, float]:
    """One of the bearing's own rates, and the rate at which that part moves through the load, in Hz."""
    bearing = scene.bearing
    rates = ((bearing.bpfo, 0), (bearing.bpfo, 1), (bearing.bpfi, 1), (2 * bearing.bsf, bearing.ftf))
    order, moving = rates[scene.rng.choice(4, p=(0.3, 0.05, 0.35, 0.3))]
    return order * scene.shaft_hz * scene.rng.normal(1, 0.004), moving * scene.shaft_hz


def _waviness(scene: Scene) -> Samples:
    """Sound races are wavy. That makes steady tones, spaced by the very rates that defects have."""
    total = np.zeros(scene.count, np.float32)
    for _ in range(scene.rng.integers(1, 4)):
        hz, moving_hz = _defect_rate(scene)
        total += (
            scene.tones(hz, 60, 0)
            * (1 + scene.rng.uniform(0, 2) * scene.wave(moving_hz))
            * scene.rng.random()
        )
    return scene.through_casing(total)


def _rolling_noise(scene: Scene) -> Samples:
    """A sound bearing's own hiss swells a little as each element takes the load."""
    hz, moving_hz = _defect_rate(scene)
    swell = np.exp(scene.rng.uniform(0.3, 3) * (scene.wave(hz) - 1)) * (
        1 + scene.rng.random() * scene.wave(moving_hz)
    )
    return scene.through_casing((1 + scene.rng.uniform(0.1, 0.7) * swell) * scene.noise())


def _cage_noise(scene: Scene) -> Samples:
    """A sound cage rattles, and its elements differ: the hiss has a pattern that turns with it."""
    pattern = scene.tones(
        scene.shaft_hz * scene.bearing.ftf, int(scene.rng.integers(2, 30)), scene.rng.uniform(0.3, 1.5)
    )
    return scene.through_casing(np.exp(scene.rng.uniform(0.1, 0.6) * pattern) * scene.noise())


def _neighbour(scene: Scene) -> Samples:
    """Impacts from another machine, at a rate that has nothing to do with this one."""
    strength = scene.bursts(scene.shaft_hz * log_uniform(scene.rng, 0.2, 30))
    return scene.through_casing(strength * scene.noise())


def _random_knocks(scene: Scene) -> Samples:
    knocks = np.zeros(scene.count, np.float32)
    count = int(log_uniform(scene.rng, 1, 400))
    knocks[scene.rng.integers(scene.count, size=count)] = scene.rng.lognormal(0, 1, count)
    return scene.through_casing(knocks)


class Source(NamedTuple):
    make: Callable[[Scene], Samples]
    share: float
    """Of the machines that have it."""
    sizes: tuple[float, float]
    """The range of its RMS over that of the noise."""
    arriving: float
    """How often it was not yet there when the baseline was learned."""


SOURCES = (
    Source(_shaft_knocks, 0.25, (0.2, 5), 0.5),
    Source(_vane_passing, 0.1, (0.3, 4), 0.2),
    Source(_gear_mesh, 0.25, (0.3, 15), 0.3),
    Source(_shaft_harmonics, 0.3, (0.5, 100), 0.4),
    Source(_slot_tones, 0.35, (0.2, 6), 0.5),
    Source(_electrical_spikes, 0.12, (0.2, 3), 0.5),
    Source(_waviness, 0.35, (0.2, 4), 0.2),
    Source(_cage_noise, 0.25, (0.5, 4), 0.4),
    Source(_rolling_noise, 0.25, (0.5, 4), 0.05),
    Source(_neighbour, 0.1, (0.2, 3), 0.6),
    Source(_random_knocks, 0.2, (0.1, 3), 0.7),
)


def heard(scene: Scene, response: Samples) -> Samples:
    """The bearing's response as it reaches the sensor, of unit RMS."""
    rng = scene.rng
    if rng.random() < 0.4:  # defects come and go as the load shifts, and as a ball's spin axis turns
        response = response * np.exp(
            rng.uniform(0, 0.9) * scene.drift(scene.shaft_hz * log_uniform(rng, 0.03, 0.6))
        )
    # A loose fit or a running-out cage makes any defect's impacts uneven.
    for order in (1, scene.bearing.ftf):
        if rng.random() < 0.3:
            response = response * np.exp(rng.uniform(0, 0.7) * scene.tones(scene.shaft_hz * order, 4, 1))
    return scene.through_casing(response)


def surroundings(scene: Scene) -> tuple[Samples, Samples]:
    """Noise of about unit RMS with a random choice of `SOURCES`: at commissioning, and now."""
    rng = scene.rng
    noise = scene.through_casing(scene.noise()) + log_uniform(rng, 0.02, 0.7) * scene.noise()
    now, before = noise, np.roll(noise, scene.count // 2)  # its ends are what the other's window hides
    for source in SOURCES:
        if rng.random() < source.share:
            signal = log_uniform(rng, *source.sizes) * source.make(scene)
            now += signal
            if rng.random() > source.arriving:
                before += rng.lognormal(0, 0.3) * signal
    return before, now


def _unit(signal: Floats) -> Samples:
    return np.asarray(signal / (signal.std() + 1e-20), np.float32)
