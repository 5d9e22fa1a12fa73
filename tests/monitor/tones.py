"""Waveforms made of known tones, and a monitor commissioned on them."""

from datetime import UTC, datetime, timedelta

import numpy as np

from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Casing, Machine, Pair, Plant, Point, Shaft
from rotorwatch.signals.waveform import Capture, Waveform

RPM = 6000.0
HEALTHY = ((1, 10.0, 40), (2, 1.5, 100), (3, 0.5, 10))
"""Order, peak amplitude and phase lag."""
START = datetime(2027, 1, 1, tzinfo=UTC)


def machine(*, shafts=None, machine_type=None, bearing_type=None, paired=False, **point):
    points = (Point(name="X", **point), Point(name="Y", **point)) if paired else (Point(name="X", **point),)
    return Machine(
        name="M",
        shafts=shafts or (Shaft(rotation="ccw"),),
        casings=(
            Casing(name="c", type=machine_type, bearing_type=bearing_type, shaft=shafts and shafts[0].name),
        ),
        points=points,
        pairs=(Pair(x="X", y="Y"),) if paired else (),
    )


class Rig:
    """One machine's captures. In a pair, a negative order precesses against the rotation."""

    def __init__(self, subject=None, *, seed=0, noise=0.15, samples_per_rev=32, revolutions=32):
        self.machine = subject or machine()
        self.plant = Plant(machines=(self.machine,))
        self.rng = np.random.default_rng(seed)
        self.noise, self.samples_per_rev, self.revolutions = noise, samples_per_rev, revolutions

    def capture(self, *extra, lines=HEALTHY, rpm=RPM, at_s=None, offset=0.0, **waveform):
        turns = np.arange(self.samples_per_rev * self.revolutions) / self.samples_per_rev
        orbit = np.zeros(len(turns), complex)
        for order, size, *lag in (*lines, *extra):
            lag_deg = lag[0] if lag else self.rng.uniform(0, 360)
            orbit += size * np.exp(
                1j * np.sign(order) * (2 * np.pi * abs(order) * turns - np.radians(lag_deg))
            )
        waveforms = [
            Waveform(
                point.name,
                (part + offset + self.rng.normal(0, self.noise, len(turns))).astype(np.float32),
                point.unit,
                rpm,
                self.samples_per_rev,
                **waveform,
            )
            for point, part in zip(self.machine.points, (orbit.real, orbit.imag), strict=False)
        ]
        return Capture("M", waveforms, None if at_s is None else START + timedelta(seconds=at_s))

    def commissioned(self, captures=None):
        return commission(self.machine, captures or [self.capture() for _ in range(16)])

    def monitor(self, captures=None):
        return Monitor(self.plant, {"M": self.commissioned(captures).profile})


def names(reading):
    return [fault.type for fault in reading.faults]


def verdict(reading):
    return "+".join(sorted(names(reading))) or reading.reason or reading.state


def judge(monitor, capture):
    return monitor.diagnose([capture])[0]
