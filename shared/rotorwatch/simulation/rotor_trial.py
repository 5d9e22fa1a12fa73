"""Measuring what a change to a rotor does, against the same moment without it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from rotorwatch.simulation.rotor_dynamics import STEPS_PER_REV
from rotorwatch.simulation.rotor_machines import RECORD, REVOLUTIONS, Probes, RotorMachine, Running

Mechanism = Literal[
    "oil_whirl", "oil_whip", "misalignment", "imbalance", "turned_unbalance", "surge", "rub",
    "half_speed_rub", "looseness", "foreign_line", "vane_passing", "flow_noise",
]  # fmt: skip
_STRIDE, _PADDING = STEPS_PER_REV // 32, 8

Cause = Callable[[Running], Running]


class Unreachable(Exception):
    """This machine does not produce that fault at that size."""


@dataclass(frozen=True)
class Measured:
    mechanism: Mechanism
    sizes: tuple[float, float]
    """On X and on Y."""
    order: float

    @property
    def size(self) -> float:
        return max(self.sizes)


def spectrum(signal: Probes) -> NDArray[np.float64]:
    """Amplitudes at `_PADDING` lines a bin, of a signal at 32 samples a revolution."""
    window = np.hanning(signal.shape[1] + 1)[:-1]
    centred = signal - np.average(signal, axis=1, weights=window)[:, None]
    return np.asarray(2 * np.abs(np.fft.rfft(centred * window, _PADDING * 1024)) / window.sum())


def line_of(order: float) -> int:
    return round(order * REVOLUTIONS * _PADDING)


class Trial:
    """One moment of a machine, against which changes are measured."""

    def __init__(
        self, machine: RotorMachine, running: Running, one_x: NDArray[np.float64] | None = None
    ) -> None:
        self.machine, self.running = machine, running
        self.probes, self.response = machine.run(running)
        self.signal = self.probes[:, RECORD][:, ::_STRIDE]
        self.one_x = spectrum(self.signal)[:, line_of(1)] if one_x is None else one_x

    def change(self, cause: Cause) -> Probes:
        """What `cause` adds to each probe, over that probe's healthy 1X."""
        probes, response = self.machine.run(cause(self.running))
        if not response.peak_eccentricity < 2:
            raise Unreachable
        return np.asarray((probes[:, RECORD][:, ::_STRIDE] - self.signal) / self.one_x[:, None])

    def measure(self, mechanism: Mechanism, change: Probes, band: tuple[float, float]) -> Measured:
        if mechanism in ("imbalance", "misalignment"):
            # These add to a line that is already there. As in Algorithm 1, their size is how much it grows.
            before = self.signal / self.one_x[:, None]
            amplitudes = spectrum(before + change) - spectrum(before)
        else:
            amplitudes = spectrum(change)
        if band != (1, 1):
            amplitudes[:, line_of(0.93) : line_of(1.07)] = 0
        lines = amplitudes[:, line_of(band[0]) : line_of(band[1]) + 1]
        sizes = lines.max(axis=1)
        if mechanism in ("flow_noise", "looseness"):
            # No one line leads, so the size is that of one line with the power of the whole band.
            sizes = np.sqrt((lines**2).sum(axis=1) / (1.5 * _PADDING))
        line = line_of(band[0]) + int(lines.max(axis=0).argmax())
        return Measured(mechanism, (float(sizes[0]), float(sizes[1])), line / line_of(1))
