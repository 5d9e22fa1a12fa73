"""A rotor that touches a seal, integrated in time: bouncing, subharmonic, backward and chaotic rubs.

Time is shaft angle, so a frequency is an order, and a position is x + iy. The rotor is three modes. Only what
the contact adds to its healthy orbit is integrated.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.random import Generator
from numpy.typing import NDArray

from rotorwatch.signals.spectra import REVOLUTIONS, SAMPLES_PER_REV

_STEPS_A_SAMPLE, _SETTLING_REVOLUTIONS = 4, 48
_STEPS = _STEPS_A_SAMPLE * SAMPLES_PER_REV
_HIGHEST_MODE, _WRECKED = 14.0, 60.0

Real = NDArray[np.float64]
Orbit = NDArray[np.complex128]


class Modes(NamedTuple):
    order: Real
    damping: Real
    split: Orbit
    """How much stiffer each is one way than the other, as twice that direction's angle."""
    at_seal: Real
    at_probe: Real


class Seal(NamedTuple):
    centre: complex
    clearance: float
    stiffness: float
    damping: float
    friction: float
    uneven: complex
    """How far its stiffness and friction vary round it."""


def rubbing_orbit(rng: Generator) -> Orbit | None:
    """What one random contact adds at a probe, over the healthy forward 1X. None if it wrecks the rotor."""
    first = 1 / rng.choice([rng.uniform(0.35, 0.9), rng.uniform(1.1, 2), *rng.uniform(2, 5, 2)])
    order = np.minimum(first * np.cumprod([1, rng.uniform(2, 6), rng.uniform(1.5, 3)]), _HIGHEST_MODE)
    damping = np.exp(rng.uniform(np.log(0.01), np.log(0.2))) * rng.lognormal(0, 0.5, 3)
    split = 0.35 * rng.random() ** 1.5 * rng.uniform(0.2, 1.6, 3) * _direction(rng)
    unbalance, at_seal, at_probe = np.c_[np.ones(3), rng.normal(0, 0.9, (3, 2))]
    modes = Modes(order, np.minimum(damping, 0.5), split, at_seal, at_probe * [rng.uniform(0.3, 1), 1, 1])
    # The steady orbit of each mode under a turning force, as its forward and reverse circles.
    direct, cross = order**2 - 1 + 2j * modes.damping * order, order**2 * split
    forward = unbalance * direct / (direct**2 - np.abs(cross) ** 2)
    reverse = -cross * forward.conj() / direct.conj()
    turn = np.exp(2j * np.pi * np.arange(_STEPS) / _STEPS)
    healthy = (forward @ at_seal * turn + reverse @ at_seal / turn) / abs(forward @ at_seal)
    one_x = forward @ modes.at_probe / abs(forward @ at_seal)
    centre = rng.choice([0, 0, 0, rng.uniform(0, 1), rng.uniform(1, 10)]) * _direction(rng)
    stiffness = min(first**2 * np.exp(rng.uniform(np.log(0.2), np.log(30))), 40 / (at_seal @ at_seal))
    seal = Seal(
        centre=complex(centre),
        clearance=float(np.abs(healthy - centre).max() - rng.uniform(0.02, 0.6)),
        stiffness=float(stiffness),
        damping=float(rng.uniform(0, 0.06) * stiffness**0.5),
        friction=float(rng.uniform(0, 0.6) ** 2),
        uneven=complex(rng.choice([0, 1, 1]) * rng.uniform(0, 0.5) * _direction(rng)),
    )
    added = added_orbit(modes, seal, healthy) / one_x
    return added - added.mean() if np.abs(added).max() < _WRECKED else None


def _direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


@njit(cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def added_orbit(modes: Modes, seal: Seal, healthy: Orbit) -> Orbit:
    """At the probe, once it has settled. `healthy` is one turn at the seal, in 128 steps."""
    step, settling = 2 * np.pi / _STEPS, _SETTLING_REVOLUTIONS * _STEPS
    position, velocity = np.zeros(3, np.complex128), np.zeros(3, np.complex128)
    added = np.zeros(REVOLUTIONS * SAMPLES_PER_REV, np.complex128)
    at_seal, before = 0j, healthy[-1] - seal.centre
    for count in range(settling + REVOLUTIONS * _STEPS):
        offset, force = healthy[count % _STEPS] + at_seal - seal.centre, 0j
        reach = (offset.real**2 + offset.imag**2) ** 0.5
        if reach > 100 * _WRECKED:
            return np.full_like(added, reach)
        if reach > seal.clearance:
            outward = offset / reach
            closing = ((offset - before) * outward.conjugate()).real / step
            normal = max(seal.stiffness * (reach - seal.clearance) + seal.damping * closing, 0.0)
            grip = 1 + 1j * seal.friction + seal.uneven * outward.conjugate()
            force = -normal * outward * grip  # the surface slides forward, and so is driven back
        before, at_seal, at_probe = offset, 0j, 0j
        for mode in range(3):
            order, own = modes.order[mode], position[mode]
            spring = order**2 * (own + modes.split[mode] * own.conjugate())
            damper = 2 * modes.damping[mode] * order * velocity[mode]
            velocity[mode] += step * (modes.at_seal[mode] * force - spring - damper)
            position[mode] += step * velocity[mode]
            at_seal += modes.at_seal[mode] * position[mode]
            at_probe += modes.at_probe[mode] * position[mode]
        if count >= settling:
            added[(count - settling) // _STEPS_A_SAMPLE] += at_probe / _STEPS_A_SAMPLE
    return added
