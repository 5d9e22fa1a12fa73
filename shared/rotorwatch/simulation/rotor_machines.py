"""Randomised machines around the rotor model, each with an X/Y pair of probes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rotorwatch.plant.schema import Casing, Machine, Pair, Point, Shaft
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.simulation.rotor_dynamics import (
    GUSTS_PER_REV,
    SETTLING_REVS,
    STEPS_PER_REV,
    Force,
    Path,
    Response,
    Rotor,
    integrate,
)
from rotorwatch.simulation.sensors import MAINS_HZ

Probes = NDArray[np.float64]
"""X and Y at every integration step, shape (2, n), in um."""

REVOLUTIONS = 32
_MARGIN_REVS = 1
"""Kept either side of a record for the anti-alias filter to settle in."""
RECORD = slice(_MARGIN_REVS * STEPS_PER_REV, (_MARGIN_REVS + REVOLUTIONS) * STEPS_PER_REV)
_RUN_REVS = REVOLUTIONS + 2 * _MARGIN_REVS


@dataclass(frozen=True)
class Running:
    """The machine during one record. Two records differ in speed, temperature, load and turbulence."""

    rpm: float
    rotor: Rotor
    forces: list[Force]
    """The unbalance comes first."""
    gusts: Path


def any_direction(rng: np.random.Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def coupling_forces(rng: np.random.Generator) -> list[Force]:
    """A misaligned coupling's reactions for a unit 2X force.

    It pushes steadily along the offset, and flexes twice a turn, mostly in that plane. Its bolts and
    its nonlinearity add a little at 1X, 3X and 4X.
    """
    offset = any_direction(rng)
    forces = [Force(0.0, rng.uniform(0.3, 0.9) * offset)]
    for order, size in (
        (1, rng.uniform(0, 0.15)),
        (2, 1),
        (3, rng.uniform(0, 0.2)),
        (4, rng.uniform(0, 0.2)),
    ):
        phase, flatness = any_direction(rng), rng.uniform(0.3, 0.9)
        forces.append(Force(order, size * offset * phase / 2, size * flatness * offset / phase / 2))
    return forces


def scaled(forces: list[Force], factor: complex) -> list[Force]:
    return [f._replace(forward=f.forward * factor, reverse=f.reverse * factor.conjugate()) for f in forces]


class RotorMachine:
    """A compressor drawn from `seed`. Its first mode lies below half speed, where fluid films go unstable.

    On a stiff shaft that mode is the rotor riding its film, and it can whirl. On a `flexible` one it is
    the shaft's own bending critical, and it can whip.
    """

    def __init__(
        self, seed: int, *, rpm: float | None = None, mode_order: float | None = None, flexible: bool = False
    ) -> None:
        rng = np.random.default_rng((seed, flexible))
        drawn_rpm, drawn_mode = (
            round(rng.uniform(3000, 12000)),
            rng.uniform(0.355, 0.5) * (1 - 0.2 * flexible),
        )
        self.rpm, self.mode_order, self.flexible = rpm or drawn_rpm, mode_order or drawn_mode, flexible
        critical = self.mode_order * rng.uniform(1.03, 1.06) if flexible else rng.uniform(0.65, 1.3)
        self._rotor = _rotor(rng, self.mode_order, critical)
        clockwise, x_deg = rng.random() < 0.5, rng.choice([-45.0, -45.0, -90.0])
        self.machine = _described(seed, self.rpm, critical, clockwise, float(x_deg), rng)

        # Probes stand a little inboard, a few degrees off their drawing, and are never quite matched.
        angles = np.radians(rng.normal([x_deg, x_deg + 90], 1.5)) * (-1 if clockwise else 1)
        self._facing = np.exp(-1j * angles)[:, None] * rng.normal(1, 0.02, (2, 1))
        self._inboard = rng.uniform(0, 0.12)
        self.one_x_um = rng.uniform(500, 1500) / np.sqrt(self.rpm)
        self.one_x = rng.uniform(0.06, 0.12)
        """The healthy 1X at the probes, in clearances."""
        self._noise_um = self.one_x_um * rng.uniform(0.01, 0.06) * np.sqrt(STEPS_PER_REV / 32)
        self._hum_um = self.one_x_um * rng.uniform(0, 0.02)
        self._drift = rng.uniform(0.01, 0.035)
        self._runout_um = self.one_x_um * _runout(rng, angles)
        self._forces = self._healthy_forces(rng)
        self._turbulence = self.one_x * rng.uniform(0.5e-3, 3e-3)

    def force_for(self, forces: list[Force], size: float) -> list[Force]:
        """`forces`, scaled so that alone they would move the probes by `size` times the healthy 1X."""
        trial = 1e-4
        calm = np.zeros((SETTLING_REVS + _RUN_REVS) * GUSTS_PER_REV, complex)
        moved = self._seen(integrate(self._rotor, scaled(forces, trial), calm, _RUN_REVS))
        return scaled(forces, trial * size * self.one_x / np.sqrt(2 * moved.var(axis=1).mean()))

    def running(self, rng: np.random.Generator, speed: float = 1.0) -> Running:
        """A healthy moment. The film stiffens with speed, and the shaft and pedestal do not."""
        speed *= 1 + rng.normal(0, 0.003)
        viscosity, base = 1 + rng.normal(0, self._drift), self._rotor
        rotor = base._replace(
            shaft_stiffness=base.shaft_stiffness / speed**2,
            pedestal_stiffness=base.pedestal_stiffness / speed**2,
            film_stiffness=base.film_stiffness * viscosity,
            film_damping=base.film_damping * viscosity,
        )
        unbalance, coupling, flow = self._forces
        forces = scaled(unbalance, 1 + self._drift * complex(*rng.normal(0, 0.8, 2)))
        forces += scaled(coupling, 1 + rng.normal(0, 2 * self._drift))
        for force in flow:
            phase = 1 if force.order.is_integer() else any_direction(rng)
            forces += scaled([force], phase * rng.lognormal(0, 0.15))
        gusts = rng.normal(0, self._turbulence, 2 * (SETTLING_REVS + _RUN_REVS) * GUSTS_PER_REV)
        return Running(self.rpm * speed, rotor, forces, gusts.view(np.complex128))

    def run(self, running: Running) -> tuple[Probes, Response]:
        """What noiseless probes would show, runout included, with a margin either side of `RECORD`."""
        response = integrate(running.rotor, running.forces, running.gusts, _RUN_REVS)
        with np.errstate(over="ignore", invalid="ignore"):  # a wrecked rotor shows in `peak_eccentricity`
            return self._seen(response) * self.one_x_um / self.one_x + self._runout_um, response

    def capture(
        self, probes: Probes, rpm: float, rng: np.random.Generator, samples_per_rev: int = 32
    ) -> Capture:
        """Add the electronics' noise and hum, filter, and sample 32 revolutions from the keyphasor mark."""
        from scipy.signal import resample_poly

        hum_cycles = MAINS_HZ * 60 / rpm * np.arange(probes.shape[1]) / STEPS_PER_REV + rng.random()
        signal = probes - probes.mean(axis=1, keepdims=True) + self._hum_um * np.cos(2 * np.pi * hum_cycles)
        signal += self._noise_um * rng.standard_normal(probes.shape, dtype=np.float32)
        sampled = resample_poly(signal, samples_per_rev, STEPS_PER_REV, axis=1, window=("kaiser", 7))
        rows = sampled[:, _MARGIN_REVS * samples_per_rev : -_MARGIN_REVS * samples_per_rev].astype(np.float32)
        waveforms = [
            Waveform(name, row, "um", rpm, samples_per_rev) for name, row in zip("XY", rows, strict=True)
        ]
        return Capture(self.machine.name, waveforms)

    def _seen(self, response: Response) -> Probes:
        return np.asarray(((response.journal + self._inboard * response.bending) * self._facing).real)

    def _healthy_forces(self, rng: np.random.Generator) -> tuple[list[Force], list[Force], list[Force]]:
        """Residual unbalance and misalignment, vane passing, and a neighbour's shaking through the floor."""
        unbalance = self.force_for([Force(1.0, any_direction(rng), on_disc=True)], 1.0)
        coupling = self.force_for(coupling_forces(rng), rng.uniform(0.03, 0.25))
        vanes = Force(float(rng.integers(7, 14)), any_direction(rng), any_direction(rng) / 2)
        neighbour = Force(rng.uniform(0.15, 2.5), any_direction(rng), any_direction(rng) / 2)
        flow = self.force_for([vanes], rng.uniform(0, 0.03)) + self.force_for(
            [neighbour], rng.uniform(0, 0.03)
        )
        return unbalance, coupling, flow


def _rotor(rng: np.random.Generator, mode_order: float, critical_order: float) -> Rotor:
    shaft = critical_order**2
    # The film stiffness that puts the first mode where it is wanted. The journal's own mode lies at 3X-5.5X.
    film = shaft * mode_order**2 / (shaft - mode_order**2)
    journal_mass = (shaft + film) / rng.uniform(3, 5.5) ** 2
    film += journal_mass * mode_order**2
    eccentricity, pedestal_mass = rng.uniform(0.1, 0.3), rng.uniform(0.15, 0.5)
    return Rotor(
        shaft_stiffness=shaft,
        journal_mass=journal_mass,
        film_stiffness=film * (1 - eccentricity**2) ** 2,
        film_damping=film * rng.uniform(0.6, 1.2),
        film_anisotropy=rng.uniform(0.03, 0.2) * any_direction(rng),
        swirl=mode_order * rng.uniform(0.1, 0.6),
        eccentricity=eccentricity * any_direction(rng),
        pedestal_mass=pedestal_mass,
        pedestal_stiffness=pedestal_mass * rng.uniform(8, 14) ** 2,
    )


def _runout(rng: np.random.Generator, angles: NDArray[np.float64]) -> Probes:
    """The probe track's out-of-roundness and magnetism, over the 1X amplitude."""
    orders = np.arange(1, 11)[:, None, None]
    sizes = rng.uniform(0.02, 0.15) * rng.uniform(0.2, 1, orders.shape) / orders
    turned = 2 * np.pi * np.arange(STEPS_PER_REV) / STEPS_PER_REV - angles[:, None]
    track = (sizes * np.cos(orders * turned + rng.uniform(0, 2 * np.pi, orders.shape))).sum(axis=0)
    return np.tile(track, _RUN_REVS)


def _described(
    seed: int, rpm: float, critical_order: float, clockwise: bool, x_deg: float, rng: np.random.Generator
) -> Machine:
    """What a site's engineer would put in the plant file."""
    return Machine(
        name=f"R-{seed}",
        shafts=(
            Shaft(rpm=rpm, rotation="cw" if clockwise else "ccw", first_critical_rpm=critical_order * rpm),
        ),
        casings=(
            Casing(
                name="casing",
                type="compressor",
                bearing_type="plain" if rng.random() < 0.3 else "tilting_pad",
            ),
        ),
        points=(Point(name="X", angle_deg=x_deg), Point(name="Y", angle_deg=x_deg + 90)),
        pairs=(Pair(x="X", y="Y"),),
    )
