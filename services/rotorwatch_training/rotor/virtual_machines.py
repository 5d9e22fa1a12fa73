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
from rotorwatch_training.rotor.signature import Signature, log_uniform

TOP_ORDER = 15.9
SCATTERED = 0.35
ROUND = 0.12
"""Of all faults: those whose harmonics are forward circles, as on supports that are alike all round."""


@dataclass
class VirtualMachine:
    """Two probes at one bearing. An accelerometer is simulated as the velocity that it is judged as."""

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
    seen: NDArray[np.complex128]
    """(2, lines): the share of each that X and Y show."""
    distortion: Samples

    @classmethod
    def random(cls, rng: Generator) -> "VirtualMachine":
        casing = rng.random() < 0.33
        keyphased = rng.random() < (0.25 if casing else 0.65)
        revolutions = int(rng.choice([32, 32, 96, 16] if casing else [32, 32, 32, 32, 32, 16, 10, 8]))
        falling = (
            np.arange(1, 16) ** -rng.uniform(0.3, 1.5) if casing else np.arange(1, 16) ** -rng.uniform(1, 3)
        )
        harmonics = falling * rng.lognormal(0, 0.7, 15) * (1 if casing else rng.uniform(0.2, 1.2))
        harmonics = np.r_[1, np.minimum(harmonics[1:], 3 if casing else 0.7)]
        others = int(rng.integers(0, 8 if casing else 3))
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
            *_probes(rng, 15 + others),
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
            # A Hann line's mean, undone.
            float(floor * (baseline.revolutions * SAMPLES_PER_REV) ** 0.5 / 2.1),
            rng.uniform(0, 2 * np.pi, 15),
            *_probes(rng, len(lines)),
        )

    def record(self, rng: Generator, signatures: Sequence[Signature] = (), *, drift: float = 1.0) -> Samples:
        """(2, n): X and Y with these faults. `drift` widens the scatter beyond what commissioning saw."""
        turns = np.arange(self.revolutions * SAMPLES_PER_REV, dtype=np.float32)
        turns *= (1 + rng.normal(0, self.speed_error)) / SAMPLES_PER_REV
        wander = rng.normal(0, self.scatter * drift, (2, len(self.orders)))
        lines = self.sizes * np.exp(wander[0] + 1j * wander[1])
        lines[0] += sum(signature.one_x for signature in signatures)
        lines *= np.exp(1j * np.r_[self.phases, rng.uniform(0, 2 * np.pi, len(lines) - 15)])
        lines, added, noise = lines * self.seen, np.zeros((2, len(turns)), np.float32), self.noise
        for signature in signatures:
            noise = float(np.hypot(noise, signature.floor))
            # A casing moves every way at once.
            axis = 0.0 if self.sensor.casing else rng.uniform(0, 2 * np.pi)
            roundness = rng.uniform(0.6, 1) if rng.random() < ROUND else rng.uniform(*signature.roundness)
            twisted = axis + rng.normal(0, rng.uniform(0, 0.2), 15)
            harmonics = signature.harmonics * np.exp(1j * self.orders[:15] * (self.phases[0] - axis))
            lines[:, :15] += harmonics * _seen(roundness + rng.normal(0, 0.07, 15), twisted)
            if signature.lines:
                added += self._lines(rng, signature, turns, roundness, axis)
            if signature.orbit is not None:
                orbit = signature.orbit[: len(turns)] * np.exp(1j * self.phases[0])
                added += orbit.real, orbit.imag
        x, y = motion = _tones(turns, self.orders, lines) + added
        # The film stiffens toward the wall, so a large orbit distorts and its lines mix.
        motion += self.distortion @ (np.array([x * x, x * y, y * y]) / (1 + np.abs(motion).max() / 4))
        noisy: Samples = motion + np.float32(noise) * rng.standard_normal(motion.shape, np.float32)
        return noisy

    def _lines(
        self, rng: Generator, signature: Signature, turns: Samples, roundness: float, axis: float
    ) -> Samples:
        orders, sizes = np.array(signature.lines).T
        orders, sizes = np.abs(orders), sizes * (np.abs(orders) < TOP_ORDER)
        precession, free = roundness + rng.normal(0, 0.15, len(orders)), orders % 1 > 0
        if (lead := signature.precession) is not None and free.any():
            precession[free] = rng.normal(lead, 0.1 if abs(lead) < 0.2 else 0.5, free.sum())
            precession[(sizes * free).argmax()] = signature.lead_precession or lead
        phases = rng.uniform(0, 2 * np.pi, 1 if signature.aligned else len(orders))
        # Each harmonic may find another mode, which lies another way.
        scatter = (
            2.0
            if lead is None and not self.sensor.casing and rng.random() < SCATTERED
            else rng.uniform(0, 0.3)
        )
        if signature.wander:
            knots = np.arange(0, self.revolutions + 4, 4)
            turns = turns + np.interp(turns, knots, rng.normal(0, signature.wander, len(knots))).astype(
                np.float32
            )
        seen = _seen(precession, axis + rng.normal(0, scatter, len(orders)))
        added = _tones(turns, orders, sizes * np.exp(1j * phases) * seen)
        if signature.unsteady:
            gains = 1 + rng.normal(0, signature.unsteady, self.revolutions + 1)
            added *= np.interp(turns, np.arange(self.revolutions + 1), gains)
        return added


def _seen(precession: NDArray[np.float64], axis: NDArray[np.float64]) -> NDArray[np.complex128]:
    """(2, n): what X and Y see of n ellipses, whose major radius is 1 and lies along `axis`."""
    towards = np.array([axis, axis - np.pi / 2])
    return np.asarray(np.cos(towards) + 1j * precession.clip(-1, 1) * np.sin(towards))


def _probes(rng: Generator, lines: int) -> tuple[NDArray[np.complex128], Samples]:
    """How X and Y see a machine's healthy lines, and how they distort."""
    seen = _seen(np.r_[rng.uniform(0.4, 1), rng.uniform(0.3, 1, lines - 1)], rng.uniform(0, 2 * np.pi, lines))
    seen[:, 0] *= 2 / (seen[0, 0] + 1j * seen[1, 0])  # the forward circle of 1X is the unit
    return seen, rng.normal(0, log_uniform(rng, 0.003, 0.06), (2, 3)).astype(np.float32)


def _tones(turns: Samples, orders: NDArray[np.floating], lines: NDArray[np.complex128]) -> Samples:
    angles, seen = (2 * np.pi * orders).astype(np.float32)[:, None] * turns, lines.astype(np.complex64)
    samples: Samples = seen.real.copy() @ np.cos(angles) - seen.imag.copy() @ np.sin(angles, out=angles)
    return samples
