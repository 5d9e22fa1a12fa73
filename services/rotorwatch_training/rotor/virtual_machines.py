"""Healthy machines to put virtual faults on: random ones, or the one that a baseline describes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.reference import HARMONICS, Sensor, skirts
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS, SAMPLES_PER_REV
from rotorwatch.signals.waveform import Samples
from rotorwatch_training.rotor.virtual_faults import Signature, log_uniform

TOP_ORDER = 15.9


@dataclass
class VirtualMachine:
    """One point of a machine. An accelerometer is simulated as the velocity that it is judged as."""

    sensor: Sensor
    revolutions: int
    keyphased: bool
    speed_error: float
    """The relative error of a speed found without a keyphasor."""
    orders: NDArray[np.float64]
    """Of its healthy lines: 1X to 15X, then the others."""
    sizes: NDArray[np.float64]
    scatter: NDArray[np.float64]
    """Each line's relative spread from record to record."""
    noise: float
    phases: NDArray[np.float64]

    @classmethod
    def random(cls, rng: Generator) -> "VirtualMachine":
        casing = rng.random() < 0.25
        keyphased = rng.random() < (0.25 if casing else 0.65)
        revolutions = int(rng.choice([32, 32, 96, 16] if casing else [32, 32, 32, 32, 32, 16, 10, 8]))
        falling = (
            np.arange(1, 16) ** -rng.uniform(0.3, 1.5) if casing else np.arange(1, 16) ** -rng.uniform(1, 3)
        )
        harmonics = falling * rng.lognormal(0, 0.7, 15) * (1 if casing else rng.uniform(0.2, 1.2))
        harmonics = np.r_[1, np.minimum(harmonics[1:], 3 if casing else 0.7)]
        others = rng.integers(0, 8 if casing else 3)
        other_orders = np.exp(rng.uniform(np.log(0.15), np.log(TOP_ORDER), others))
        other_sizes = rng.uniform(0, 0.6 if casing else 0.15, others)
        steadiness = rng.uniform(0.05, 0.3) if casing else rng.uniform(0.005, 0.07)
        scatter = steadiness * np.r_[1, rng.uniform(1, 2.5, 14), rng.uniform(1, 3, others)].clip(
            max=0.4 / steadiness
        )
        return cls(
            Sensor(casing, acceleration=False),
            revolutions,
            keyphased,
            0.0 if keyphased else rng.uniform(0, 0.04) / min(revolutions, REVOLUTIONS),
            np.r_[np.arange(1, 16), other_orders],
            np.r_[harmonics, other_sizes],
            scatter,
            log_uniform(rng, 0.05, 1.5) if casing else log_uniform(rng, 0.005, 0.2),
            rng.uniform(0, 2 * np.pi, 15),
        )

    @classmethod
    def like(cls, baseline: RotorBaseline, sensor: Sensor, rng: Generator) -> "VirtualMachine":
        """The point that a profile learned, in multiples of its own 1X."""
        mean, spread = np.array(baseline.mean) + 1e-20, np.array(baseline.spread)
        scatter = np.minimum(spread / mean, 0.4)
        mean = mean / np.maximum(ORDERS, 0.5) if sensor.acceleration else mean
        mean = mean / mean[REVOLUTIONS]
        floor = np.median(mean)
        peaks = (mean > 3 * floor) & (mean > np.roll(mean, 1)) & (mean > np.roll(mean, -1))
        peaks &= ~skirts(baseline.revolutions) & (ORDERS % 1 > 0)
        lines = np.r_[np.arange(len(mean))[HARMONICS], np.flatnonzero(peaks)]
        return cls(
            Sensor(sensor.casing, acceleration=False),
            baseline.revolutions * min(baseline.windows, 3),
            baseline.one_x is not None,
            0.0 if baseline.synchronous else 0.02 / baseline.revolutions,
            ORDERS[lines].astype(float),
            mean[lines],
            scatter[lines],
            float(
                floor * (baseline.revolutions * SAMPLES_PER_REV) ** 0.5 / 2.1
            ),  # a Hann line's mean, undone
            rng.uniform(0, 2 * np.pi, 15),
        )

    def record(self, rng: Generator, signatures: Sequence[Signature] = (), *, drift: float = 1.0) -> Samples:
        """One record, with these faults. `drift` widens the scatter beyond what commissioning saw."""
        turns = np.arange(self.revolutions * SAMPLES_PER_REV, dtype=np.float32) / SAMPLES_PER_REV
        turns *= 1 + rng.normal(0, self.speed_error)
        wander = rng.normal(0, self.scatter * drift, (2, len(self.orders)))
        lines = self.sizes * np.exp(wander[0] + 1j * wander[1])
        lines[0] += sum(signature.one_x for signature in signatures)
        added_harmonics = sum(signature.harmonics for signature in signatures)
        lines *= np.exp(1j * np.r_[self.phases, rng.uniform(0, 2 * np.pi, len(lines) - 15)])
        lines[:15] += added_harmonics * np.exp(1j * self.orders[:15] * self.phases[0])
        samples = _tones(turns, self.orders, np.abs(lines), np.angle(lines))
        noise = self.noise
        for signature in signatures:
            noise = float(np.hypot(noise, signature.floor))
            if signature.lines:
                orders, sizes = np.array(signature.lines).T
                sizes = sizes * (np.abs(orders) < TOP_ORDER)
                phases = rng.uniform(0, 2 * np.pi, 1 if signature.aligned else len(orders))
                added = _tones(turns, orders, sizes, phases * np.ones(len(orders)))
                if signature.unsteady:
                    gains = 1 + rng.normal(0, signature.unsteady, self.revolutions + 1)
                    added *= np.interp(turns, np.arange(self.revolutions + 1), gains)
                samples += added
        return samples + np.float32(noise) * rng.standard_normal(len(turns), np.float32)


def _tones(
    turns: NDArray[np.floating],
    orders: NDArray[np.floating],
    sizes: NDArray[np.floating],
    phases: NDArray[np.floating],
) -> Samples:
    angles = (2 * np.pi * orders).astype(np.float32)[:, None] * turns + phases.astype(np.float32)[:, None]
    samples: Samples = sizes.astype(np.float32) @ np.cos(angles, out=angles)
    return samples
