"""Algorithm 1's fault lines, widened to vary as real faults do.

Sizes are multiples of the machine's healthy 1X. A complex size is a vector; each function returns what its
fault adds to one record.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch_training.rotor.signature import Signature, log_uniform, turn
from rotorwatch_training.rotor.virtual_contact import rubbing_orbit


def _instability(rng: Generator, order: float) -> Signature:
    size = log_uniform(rng, 0.05, 3)
    signature = Signature([(order, size)], precession=rng.uniform(0.35, 1), unsteady=rng.choice([0, 0, 0.1]))
    if rng.random() < 0.5:  # a large orbit feels the film's non-linearity
        strength = rng.uniform(0, 0.2) * min(size, 1)
        mixed = np.array(
            [2 * order, 3 * order, 1 - order, 1 + order, 1 + 2 * order, 1 - 2 * order, 2 - order]
        )
        signature.add_family(rng, mixed, size * strength * rng.random(7) ** 2, 0.2)
        signature.one_x = rng.uniform(0, 0.3) * min(size, 1) * turn(rng)
    return signature


def oil_whirl(rng: Generator) -> Signature:
    if rng.random() < 0.05:  # at half speed only a round forward orbit tells it from a rub
        return replace(_instability(rng, rng.uniform(0.494, 0.502)), precession=rng.uniform(0.8, 1))
    return _instability(rng, rng.uniform(0.345, 0.494))


def oil_whip(rng: Generator) -> Signature:
    order = rng.uniform(0.18, 0.48)
    signature = _instability(rng, order)
    signature.critical_order = order * rng.uniform(0.96, 1.04)
    return signature


def surge(rng: Generator) -> Signature:
    order, size = rng.uniform(0.045, 0.31), log_uniform(rng, 0.05, 2.5)
    signature = Signature(
        [(order, size)], precession=rng.uniform(-0.5, 1), unsteady=rng.choice([0, 0.1, 0.3])
    )
    if rng.random() < 0.4:  # the pressure wave is no sine
        signature.add_family(
            rng, order * np.array([2, 3]), size * rng.uniform(0, 0.35) * np.array([1, 0.4]), 0.2
        )
    if rng.random() < 0.25:
        signature.add_family(rng, rng.uniform(0.03, 0.3, 4), size * rng.uniform(0, 0.4, 4), 0.1)
    if rng.random() < 0.15:
        signature.add_family(rng, 1 + order * np.array([-1, 1]), np.full(2, size * rng.uniform(0, 0.2)), 0.2)
    return signature


def imbalance(rng: Generator) -> Signature:
    size = log_uniform(rng, 0.35, 2) if rng.random() < 0.75 else log_uniform(rng, 2, 30)
    signature = Signature(one_x=size * turn(rng, rng.choice([0.7, np.pi])))
    if rng.random() < 0.15:  # the heavy spot has moved, and the amplitude has not
        signature.one_x = turn(rng) * rng.uniform(0.9, 1.1) - 1
    elif rng.random() < 0.3:  # elsewhere along the rotor, it drives other modes and makes another ellipse
        signature.harmonics[0], signature.one_x, signature.roundness = signature.one_x, 0j, (0, 1)
    if rng.random() < 0.6:  # a larger orbit distorts, and shakes a casing's rattles harder
        orders = np.arange(2, 13)
        signature.add_family(
            rng, orders, size * rng.uniform(0, 0.17) * rng.random(11) ** rng.choice([1, 4]), 0.2
        )
        signature.lines.append((2, size * rng.uniform(0, 0.13)))
    return signature


def misalignment(rng: Generator) -> Signature:
    size = log_uniform(rng, 0.15, 3)
    signature = Signature([(2, size)])
    if rng.random() < 0.4:  # the film's stiffening distorts that one tone, so the rest keep step with it
        shares = np.r_[0, 1, rng.uniform(0, 0.38), rng.uniform(0.05, 0.45), rng.uniform(0, 0.13, 2)]
        shares = np.r_[shares, rng.uniform(0, 0.05, 3), np.zeros(6)]
        phases = np.arange(15) * rng.uniform(0, 2 * np.pi) + rng.normal(0, rng.uniform(0.1, 1), 15)
        signature = Signature(harmonics=size * shares * np.exp(1j * phases) * turn(rng))
    elif rng.random() < 0.6:
        signature.lines += [(3, size * rng.uniform(0, 0.45)), (4, size * rng.uniform(0, 0.5))]
    signature.roundness = (-0.1, 0.9)
    if rng.random() < 0.17:  # a hard-worked coupling rings the structure
        reach = rng.uniform(0, 0.6)
        signature.add_family(
            rng, np.arange(5, 16), size * reach * rng.random(11) ** 3 * 0.85 ** np.arange(11), 0.1
        )
        signature.add_family(rng, rng.uniform(4, 14, 8), size * reach * rng.random(8) ** 2, 0.1)
    if rng.random() < 0.6:  # the preload stiffens the bearing, so 1X more often falls
        signature.one_x = rng.uniform(-0.7, 0.25) * min(size * 1.5, 1) * turn(rng, 0.6)
    return signature


def _knock(rng: Generator) -> NDArray[np.complex128]:
    """The harmonics of one pulse a turn through a damped mode, scaled so that the largest above 1X is 1."""
    orders = np.arange(1, 16)
    pulse = np.exp(-0.5 * (orders * rng.uniform(0.03, 0.35)) ** 2 - 1j * orders * rng.uniform(0, 2 * np.pi))
    tuning = orders / log_uniform(rng, 2, 7)
    response = pulse / (1 - tuning**2 + 2j * tuning * log_uniform(rng, 0.15, 1.2))
    # The rotor's own first mode lies below 1X, and adds to or takes from the lowest orders.
    response[0] *= rng.uniform(-0.45, 0.8) + 1j * rng.normal(0, 0.15)
    response[1] *= rng.uniform(0.65, 1.0) * turn(rng, 0.3)
    scaled: NDArray[np.complex128] = response * turn(rng) / np.abs(response[1:]).max()
    return scaled


def _bounce(rng: Generator) -> Signature:
    """Friction drives the rotor backward round a seal, at a natural frequency that the contact has raised."""
    order, size = log_uniform(rng, 0.2, 3), log_uniform(rng, 0.06, 4)
    signature = Signature([(order, size)], precession=-rng.uniform(0.2, 1), needs_pair=True)
    mixed = np.abs([order + 2, 2 * order + 1, order + 1, order - 1, 2 * order, 3 * order + 2])
    signature.add_family(rng, mixed, size * rng.uniform(0, 0.5) * rng.random(6) ** 2, 0.2)
    # An oval orbit touches twice a turn, which drives two modes whose orders sum to 2.
    if rng.random() < 0.65:
        order = rng.choice([rng.uniform(0.52, 0.75), rng.uniform(0.15, 0.9)])
        both = size * np.array([1, log_uniform(rng, 0.15, 4)])
        signature = Signature([(order, both[0]), (2 - order, both[1])], precession=rng.uniform(-0.6, 0.7))
        mixed = np.abs(
            [1 + order, 1 - order, 2 * order - 1, 2 + order, 3 - order, 3 * order - 2, 3 - 2 * order]
        )
        signature.add_family(rng, mixed, both.max() * rng.uniform(0, 0.8) * rng.random(7) ** 2, 0.2)
        signature.needs_pair, signature.one_x = True, rng.uniform(0, 0.4) * turn(rng)
        return signature
    if rng.random() < 0.35:  # it leans on the seal now here and now there, which flattens the orbit
        signature.lines.append((rng.uniform(0.01, 0.06), size * rng.uniform(0.05, 0.35)))
        signature.add_family(rng, np.abs(order + rng.choice([-2, -1, 1, 2], 2)), np.full(2, size * 0.15), 0.4)
        signature.precession = rng.uniform(-0.8, 0.2)
    signature.one_x, signature.unsteady = -rng.uniform(0, 0.6) * turn(rng, 1.0), rng.choice([0, 0, 0.2])
    return signature


def _subharmonic_rub(rng: Generator, size: float) -> Signature:
    """The rotor bounces off the stator every second or third turn."""
    divisor = rng.choice([2, 2, 3])
    signature = Signature([(1 / divisor, size)], precession=rng.uniform(-1, 0.75))
    if rng.random() < 0.3:  # most readily with the first mode just below that order
        signature.critical_order = rng.uniform(0.95, 1) / divisor
    multiples = np.arange(2, 7 * divisor) / divisor
    falling = rng.uniform(0, 0.6) * (multiples * divisor - 1) ** -rng.uniform(1, 2.5)
    if rng.random() < 0.45:  # each touch rings a higher mode
        falling += rng.uniform(0.05, 0.4) * np.exp(
            -(((multiples - rng.uniform(2, 5)) / rng.uniform(0.3, 2.5)) ** 2)
        )
    signature.add_family(rng, multiples, size * falling, 0.4)
    if rng.random() < 0.35:  # the bounces are uneven, which gives every line sidebands
        orders, sizes = np.array(signature.lines).T
        beat, depth = rng.uniform(0.015, 0.12), rng.uniform(0.1, 0.6)
        signature.add_family(
            rng, np.r_[orders - beat, orders + beat, beat], depth * np.r_[sizes, sizes, size / 2], 0.5
        )
    return signature


def _integrated_rub(rng: Generator) -> Signature:
    """One that leaves more than 1X. A rub that does not cannot be told from imbalance."""
    while True:
        if (orbit := rubbing_orbit(rng)) is None:
            continue
        circles = np.fft.fft(orbit, norm="forward")
        one_x = abs(1 + circles[REVOLUTIONS]) + abs(circles[-REVOLUTIONS])
        circles[[REVOLUTIONS, -REVOLUTIONS]] = 0
        if np.linalg.norm(circles) > max(0.05, 0.04 * one_x):
            order = abs(np.fft.fftfreq(len(orbit), REVOLUTIONS / len(orbit))[np.abs(circles).argmax()])
            if order % 1 == 0 and rng.random() < 0.7:  # these are most of all contacts, and have other forms
                continue
            # On one probe any other line could as well be whirl, misalignment or a neighbour.
            return Signature(orbit=orbit, needs_pair=min(abs(order - 1 / 2), abs(order - 1 / 3)) > 0.015)


def rub(rng: Generator) -> Signature:
    if (form := rng.random()) < 0.5:
        return _bounce(rng) if form < 0.17 else _integrated_rub(rng)
    size, form = log_uniform(rng, 0.15, 1.5), rng.random()
    signature = Signature(unsteady=rng.choice([0, 0.05, 0.15]), roundness=(-0.6, 0.5))
    orders = np.arange(2, 16)
    if form < 0.1:  # the paper's own
        signature.lines.append((4, max(size, rng.uniform(0.2, 0.5))))
    elif form < 0.28:
        signature = replace(_subharmonic_rub(rng, size), unsteady=signature.unsteady)
    elif form < 0.52:  # each touch rings a mode, which lifts the harmonics near it
        mode = log_uniform(rng, 3, 7.5)
        hump = np.exp(-(((orders - mode) / rng.uniform(1, 3)) ** 2))
        signature.add_family(rng, orders, size * hump, 0.35)
        signature.lines.append((2, size * rng.uniform(0, 0.75)))
        signature.harmonics[0] = size * rng.uniform(0, 0.5) * turn(rng)
        if rng.random() < 0.4:
            signature.add_family(rng, mode + rng.uniform(-1.5, 2.5, 4), size * rng.uniform(0, 0.8, 4), 0.1)
    elif form < 0.55:  # several places touch
        signature.add_family(
            rng, orders, size * rng.uniform(0.65, 0.9) ** (orders - 2.0) * (orders < 7), 0.15
        )
    elif form < 0.6:  # the orbit is cut off on one side
        wave = np.cos(np.arange(64) * np.pi / 32)
        signature.harmonics = np.fft.rfft(np.minimum(rng.uniform(0.2, 0.8) - wave, 0))[1:16] / 32
        return signature
    else:  # a high spot wipes a seal
        signature.harmonics, signature.roundness = size * _knock(rng), (-0.3, 0.35)
        return signature
    if rng.random() < (0.3 if form < 0.1 else 0.7):  # friction heats and bows the shaft
        signature.one_x = rng.uniform(-0.3, 0.6) * turn(rng, 0.8)
    return signature


def looseness(rng: Generator) -> Signature:
    size = log_uniform(rng, 0.1, 1.2)
    signature = Signature(unsteady=rng.uniform(0, 0.6), one_x=rng.uniform(-0.2, 0.6) * turn(rng, 1.0))
    form = rng.random()
    if form < 0.42:  # the pedestal slides one way and is caught, so its lines are flat and mix strongly
        size, order = rng.uniform(0.06, 0.5), rng.choice([1 / 2, 1 / 2, 1 / 3, *rng.uniform(0.28, 0.49, 2)])
        signature = Signature([(order, size)], precession=0.0, unsteady=rng.choice([0, 0.2]))
        signature.roundness, signature.lead_precession = (-0.2, 0.3), rng.uniform(-0.15, 0.7)
        mixed, first = np.unique(
            np.abs([1 + order, 2 - order, 1 - order, 2 * order, 2 + order]).round(6), return_index=True
        )
        shares = np.array([1, 0.9, 0.5, 0.4, 0.3])[first] * (np.abs(mixed - order) > 0.01)
        signature.add_family(rng, mixed, size * rng.uniform(0.12, 0.6) * shares, 0.3)
        signature.add_family(rng, np.arange(2, 6), size * np.array([0.35, 0.1, 0.1, 0.05]), 0.6)
        if rng.random() < 0.4:  # not every slide is alike
            beside = order + rng.uniform(-0.2, 0.25, 3)
            signature.add_family(rng, np.r_[beside, 1 + beside], size * rng.uniform(0.05, 0.35, 6), 0.3)
        signature.harmonics[0] = size * rng.uniform(0.3, 2.5) * turn(rng)
        return signature
    if form < 0.55:  # the pedestal slides and is caught at random, which a shaft probe sees below 2X
        spread = np.abs(rng.normal(rng.uniform(0.3, 0.5), rng.uniform(0.05, 0.2), 14))
        sizes = min(size, 0.4) * rng.rayleigh(0.3, 14)
        for orders, share in ((spread, 1), (1 + spread, 0.4), (1 - spread, 0.3), (2 - spread, 0.2)):
            signature.add_family(rng, orders, sizes * share * rng.uniform(0.5, 1.2), 0.3)
        signature.one_x, signature.precession = rng.uniform(0, 0.9) * turn(rng), rng.normal(0, 0.15)
        return signature
    signature.floor, signature.wander = size * log_uniform(rng, 0.01, 1), rng.choice([0, 0.03]) * rng.random()
    signature.unsteady *= rng.choice([0, 1, 1])
    orders = np.arange(2, rng.choice([9, 11, 12, 13, 16]))
    signature.add_family(rng, orders, size * (orders - 1.0) ** -rng.uniform(0, 0.9), rng.uniform(0.05, 0.4))
    if rng.random() < 0.4:
        halves = np.arange(8) + 0.5
        signature.add_family(rng, halves, np.full(8, size * rng.uniform(0, 0.4)), 0.4)
    return signature


def unknown(rng: Generator) -> Signature:
    """Changes that fit no class: other machines, blades, gears, resonances, broadband noise."""
    size, form = log_uniform(rng, 0.08, 3), rng.random()
    signature = Signature(precession=rng.choice([rng.normal(0, 0.08), rng.uniform(-0.25, 1)]))
    if form < 0.2:  # a belt, a piston or a slow neighbour pulls one way, with strong harmonics
        sizes = np.r_[rng.uniform(0.3, 1), rng.uniform(0.6, 1), rng.uniform(0, 0.8, 4) * 0.75 ** np.arange(4)]
        signature.add_family(rng, log_uniform(rng, 0.08, 0.9) * np.arange(1, 7), size * sizes, 0.15)
        signature.precession = rng.normal(0, 0.1)
    elif form < 0.24:  # a mesh, with the shaft's sidebands
        sidebands = np.arange(-3, 4)
        signature.add_family(
            rng, rng.integers(9, 15) + sidebands, size * rng.uniform(0.2, 0.7) ** abs(sidebands), 0.2
        )
    elif form < 0.52:
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            order = rng.choice([rng.uniform(0.53, 0.93), rng.uniform(1.07, 4), rng.uniform(1.07, 15.8)])
            if abs(order - round(order)) > 0.06:
                signature.lines.append((order, size * rng.uniform(0.5, 1)))
    elif form < 0.6:
        order = int(rng.choice([3, *range(5, 16)]))
        signature.lines.append((order, size))
        if rng.random() < 0.3:
            signature.lines += [(multiple * order, size * rng.uniform(0, 0.5)) for multiple in (2, 3)]
    elif form < 0.67:  # a family that is not the shaft's, as a bearing or a belt makes
        order = rng.integers(1, 7) + rng.uniform(0.1, 0.9)
        signature.add_family(rng, order * np.arange(1, 5), size * 0.7 ** np.arange(4), 0.3)
    elif form < 0.7:  # modulation
        spacing = rng.uniform(0.07, 0.4)
        signature.add_family(rng, 1 + spacing * np.array([-1, 1]), np.full(2, min(size, 0.6)), 0.1)
    elif form < 0.86:  # a resonance stirred by noise, or turbulence that falls with frequency
        mode = rng.choice([0, *(log_uniform(rng, 0.6, 9) for _ in range(5))])
        band = mode + log_uniform(rng, 0.06, 0.8) * rng.standard_cauchy(80)
        signature.add_family(rng, band, size * rng.rayleigh(0.12, 80), 0.1)
    elif form < 0.9:  # a line that does not hold its frequency, as a rotor's own do
        order = log_uniform(rng, 0.2, 6)
        band = order + rng.uniform(-1, 1, 25) * rng.uniform(0.05, 0.25)
        signature.add_family(rng, band, size * rng.rayleigh(0.25, 25), 0.1)
    elif form < 0.96:  # flow noise in a band
        band = rng.uniform(1.2, 10) + rng.uniform(0, log_uniform(rng, 0.3, 6), 50)
        signature.add_family(rng, band, size * rng.rayleigh(0.2, 50), 0.1)
    else:
        signature.floor = log_uniform(rng, 0.2, 6)
    return signature


FAULTS: dict[FaultType, Callable[[Generator], Signature]] = {
    "oil_whirl": oil_whirl,
    "misalignment": misalignment,
    "imbalance": imbalance,
    "surge": surge,
    "rub": rub,
    "oil_whip": oil_whip,
    "looseness": looseness,
    "unknown": unknown,
}
