"""A disc on a flexible shaft, a journal in an oil film, and a pedestal, integrated in time.

Positions are complex (x + iy, turning counter-clockwise), in radial bearing clearances from the running
position. Time is shaft angle and the disc's mass is 1, so a frequency is an order. The film is the
Bently-Muszynska model: a spring and a damper that turn at the oil's mean speed and stiffen toward the wall.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

STEPS_PER_REV = 256
GUSTS_PER_REV = 8
RAMP_REVS = 16
"""Forces and obstacles come in smoothly over this long, so that the start rings nothing."""
SETTLING_REVS = 36
_MAX_ECCENTRICITY = 0.95
_DISC_DRAG = 0.002
_PEDESTAL_DAMPING_RATIO = 0.04
_SLIDING_DAMPING = 0.1
_CONTACT_LOSS = 0.03

Path = NDArray[np.complex128]


class Force(NamedTuple):
    """forward * exp(i order t) + reverse * exp(-i order t). Order 0 is a preload."""

    order: float
    forward: complex
    reverse: complex = 0j
    on_disc: bool = False


class Obstacle(NamedTuple):
    """A part of the stator, `gap` away along the unit vector `toward`, with Coulomb friction."""

    gap: float = np.inf
    toward: complex = 1j
    stiffness: float = 1.0
    friction: float = 0.0
    high_spot: float = 0.0
    """How far a lump on the rotor, such as a long blade or a deposit, stands proud as it passes."""
    high_spot_angle: float = 0.0
    high_spot_width: float = 1.0
    on_disc: bool = False


class Rotor(NamedTuple):
    shaft_stiffness: float
    journal_mass: float
    film_stiffness: float
    film_damping: float
    film_anisotropy: complex
    """The share by which the film is stiffer along half this number's angle, and softer across it."""
    swirl: float
    """The film's cross-coupling, as the oil's mean speed over the shaft's. Free tilting pads keep it low."""
    eccentricity: complex
    pedestal_mass: float
    pedestal_stiffness: float
    pedestal_play: float = 0.0
    """How far a loose pedestal can slide along `play_direction` before its bolts hold it again."""
    play_direction: complex = 1 + 0j
    pedestal_seating: float = 0.0
    """The steady load that holds a loose pedestal against one end of its play."""
    obstacle: Obstacle = Obstacle()
    release: float = 0.0
    """The radius of the forward orbit on which the disc is let go, at `release_order`."""
    release_order: float = 0.0


class Response(NamedTuple):
    """The motion after settling, from a keyphasor mark on, at every step."""

    journal: Path
    """Relative to the pedestal, which carries the probes."""
    bending: Path
    """The disc relative to the journal."""
    contact: NDArray[np.bool_]
    sliding: NDArray[np.bool_]
    """Whether the pedestal is within its play."""
    peak_eccentricity: float


def integrate(rotor: Rotor, forces: list[Force], gusts: Path, revolutions: int) -> Response:
    """`gusts` is the random flow force on the disc, `GUSTS_PER_REV` values a turn, settling included."""
    steps = (SETTLING_REVS + revolutions) * STEPS_PER_REV
    if len(gusts) * STEPS_PER_REV < steps * GUSTS_PER_REV:
        raise ValueError("the gusts end before the run does")
    return Response(*_integrate(rotor, np.array(forces, dtype=complex).reshape(-1, 4), gusts, steps))


@njit(cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _film_force(rotor: Rotor, offset: complex, velocity: complex) -> complex:
    position = offset + rotor.eccentricity
    squeeze = 1 / (1 - min(position.real**2 + position.imag**2, _MAX_ECCENTRICITY**2))
    spring = rotor.film_stiffness * (position + rotor.film_anisotropy * position.conjugate())
    return -squeeze * (spring + rotor.film_damping * (velocity - 1j * rotor.swirl * position))


@njit(cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _contact_force(obstacle: Obstacle, position: complex, velocity: complex, lump: float) -> complex:
    inward = obstacle.toward.conjugate()
    depth = (position * inward).real + lump - obstacle.gap
    if depth <= 0:
        return 0j
    normal = max(obstacle.stiffness * (depth + _CONTACT_LOSS * (velocity * inward).real), 0.0)
    # The surface always slides forward past the stator, so friction drives the rotor backward.
    return -normal * (1 + 1j * obstacle.friction) * obstacle.toward


@njit(cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _pedestal_force(rotor: Rotor, position: complex, velocity: complex) -> tuple[complex, bool]:
    along = rotor.play_direction
    travel, speed = (position * along.conjugate()).real, (velocity * along.conjugate()).real
    damping = 2 * _PEDESTAL_DAMPING_RATIO * np.sqrt(rotor.pedestal_stiffness * rotor.pedestal_mass)
    slack = min(max(travel, -rotor.pedestal_play), 0.0)
    force = -rotor.pedestal_stiffness * (position - slack * along) - damping * velocity
    sliding = -rotor.pedestal_play < travel < 0
    force += (rotor.pedestal_seating + sliding * (damping - _SLIDING_DAMPING) * speed) * along
    return force, sliding


@njit(cache=True, error_model="numpy")  # type: ignore[untyped-decorator]
def _integrate(
    rotor: Rotor, forces: Path, gusts: Path, steps: int
) -> tuple[Path, Path, NDArray[np.bool_], NDArray[np.bool_], float]:
    """Semi-implicit Euler, which adds no damping of its own to hide an instability."""
    step, first, obstacle = 2 * np.pi / STEPS_PER_REV, SETTLING_REVS * STEPS_PER_REV, rotor.obstacle
    journals, bendings = np.empty(steps - first, np.complex128), np.empty(steps - first, np.complex128)
    contacts, slides = np.zeros(steps - first, np.bool_), np.zeros(steps - first, np.bool_)
    advance, phasors = np.exp(1j * step * forces[:, 0].real), np.ones(len(forces), np.complex128)
    past_spot = (np.arange(STEPS_PER_REV) * step - obstacle.high_spot_angle + np.pi) % (2 * np.pi) - np.pi
    lumps = obstacle.high_spot * np.exp(-((past_spot / obstacle.high_spot_width) ** 2))
    weight = -_film_force(rotor, 0j, 0j)

    disc, pedestal = complex(rotor.release), 0j
    journal = disc * (1 - rotor.release_order**2 / rotor.shaft_stiffness)
    disc_v, journal_v, pedestal_v = 1j * rotor.release_order * disc, 1j * rotor.release_order * journal, 0j
    peak = 0.0
    for i in range(steps):
        u = min(i / (RAMP_REVS * STEPS_PER_REV), 1.0)
        ramp = u**3 * (10 - 15 * u + 6 * u**2)
        on_disc, on_journal = gusts[i * GUSTS_PER_REV // STEPS_PER_REV], 0j
        for k in range(len(forces)):
            force = ramp * (forces[k, 1] * phasors[k] + forces[k, 2] * phasors[k].conjugate())
            phasors[k] *= advance[k]
            if forces[k, 3].real:
                on_disc += force
            else:
                on_journal += force
        if obstacle.on_disc:
            contact = ramp * _contact_force(obstacle, disc, disc_v, lumps[i % STEPS_PER_REV])
            on_disc += contact
        else:
            contact = ramp * _contact_force(obstacle, journal, journal_v, lumps[i % STEPS_PER_REV])
            on_journal += contact
        shaft = rotor.shaft_stiffness * (disc - journal)
        film = _film_force(rotor, journal - pedestal, journal_v - pedestal_v) + weight
        ground, sliding = _pedestal_force(rotor, pedestal, pedestal_v)
        if i >= first:
            journals[i - first], bendings[i - first] = journal - pedestal, disc - journal
            contacts[i - first], slides[i - first] = contact != 0, sliding
            position = journal - pedestal + rotor.eccentricity
            peak = max(peak, position.real**2 + position.imag**2)
        disc_v += step * (on_disc - shaft - _DISC_DRAG * disc_v)
        journal_v += step / rotor.journal_mass * (on_journal + shaft + film)
        pedestal_v += step / rotor.pedestal_mass * (ground - film)
        disc += step * disc_v
        journal += step * journal_v
        pedestal += step * pedestal_v
    return journals, bendings, contacts, slides, np.sqrt(peak)
