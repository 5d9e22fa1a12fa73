"""The cause of each fault, as a change to the rotor model's forces, clearances or film."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rotorwatch.simulation.rotor_dynamics import SETTLING_REVS, Force, Obstacle, Rotor
from rotorwatch.simulation.rotor_machines import REVOLUTIONS, any_direction, coupling_forces, scaled
from rotorwatch.simulation.rotor_trial import Cause, Mechanism, Trial, Unreachable, line_of, spectrum

WHIRL_ORDERS = (0.35, 0.49)
SURGE_ORDERS = (0.06, 0.3)
SIZE_TOLERANCE = 0.04
_TUNING_STEPS = 20
_STEADY_GROWTH = 0.1
"""The most that a limit cycle may grow or shrink from one half of a record to the other."""


@dataclass(frozen=True)
class Wanted:
    mechanism: Mechanism
    size: float
    order: float | None = None
    """Of whirl, surge or a foreign line. Default: drawn at random."""


def instance_of(
    trial: Trial, fault: Wanted, rng: np.random.Generator
) -> tuple[Callable[[float], Cause], tuple[float, float]]:
    """A random instance of a fault as a function of its strength, and the band of orders that sizes it."""
    unit, direction = trial.machine.one_x, any_direction(rng)

    def pushing(forces: list[Force]) -> Callable[[float], Cause]:
        return lambda strength: lambda now: replace(now, forces=now.forces + scaled(forces, strength))

    def shaking(
        orders: Sequence[float], sizes: Sequence[float], on_disc: bool = False
    ) -> Callable[[float], Cause]:
        forces = [
            Force(order, size * any_direction(rng), size * rng.uniform(0, 1) * any_direction(rng), on_disc)
            for order, size in zip(orders, sizes, strict=True)
        ]
        return pushing(trial.machine.force_for(forces, 1.0))

    def altering(changes: Callable[[float], dict[str, Any]]) -> Callable[[float], Cause]:
        return lambda strength: lambda now: replace(now, rotor=now.rotor._replace(**changes(strength)))

    unbalance = trial.running.forces[:1]
    match fault.mechanism:
        case "oil_whirl" | "oil_whip":
            # Below the cycle's own size the film is just stable, and turbulence keeps the mode ringing.
            film, sound = _limit_cycle(trial, fault, rng), trial.running.rotor.swirl
            return altering(
                lambda s: (
                    film._asdict()
                    | {
                        "release": film.release * s / fault.size,
                        "swirl": sound + (film.swirl - sound) * min(s / fault.size, 1) ** 0.3,
                    }
                )
            ), (0.2, 0.6)
        case "imbalance":
            return pushing(scaled(unbalance, np.exp(1j * rng.uniform(-1.4, 1.4)))), (1, 1)
        case "turned_unbalance":
            sign = rng.choice([-1, 1])
            return lambda angle: pushing(scaled(unbalance, np.exp(1j * sign * angle) - 1))(1), (1, 1)
        case "misalignment":
            return pushing(trial.machine.force_for(coupling_forces(rng), 1.0)), (2, 2)
        case "surge":
            # The flow's own oscillation is never quite steady, which puts weak lines either side of it.
            order, spread = fault.order or rng.uniform(*SURGE_ORDERS), rng.uniform(0.005, 0.02)
            sizes = [1, *rng.uniform(0, 0.12, 2)]
            return shaking([order, order - spread, order + spread], sizes, True), (order - 0.02, order + 0.02)
        case "foreign_line":
            order = fault.order or rng.integers(1, 16) / 2 + rng.uniform(0.1, 0.4)
            return shaking([order], [1]), (order, order)
        case "vane_passing":
            order = float(rng.integers(7, 13))
            return shaking([order], [1]), (order, order)
        case "flow_noise":
            low = rng.uniform(2, 8)
            return shaking(list(rng.uniform(low, low + 4, 60)), list(rng.rayleigh(1, 60))), (low, low + 4)
        case "rub":
            # A seal by the bearing, from soft teeth to a hard ring, has closed in; a high spot wipes it.
            seal = Obstacle(
                gap=float((trial.response.journal * direction.conjugate()).real.max()),
                toward=direction,
                stiffness=trial.running.rotor.journal_mass * np.exp(rng.uniform(np.log(2), np.log(300))),
                friction=rng.uniform(0.1, 0.3),
                high_spot_angle=rng.uniform(0, 2 * np.pi),
                high_spot_width=rng.uniform(0.2, 0.5),
            )
            return altering(lambda s: {"obstacle": seal._replace(high_spot=3 * unit * s)}), (0.2, 14)
        case "half_speed_rub":
            # The casing has moved into the disc's orbit, and stiffens the first mode up to half speed.
            reach = float(
                ((trial.response.journal + trial.response.bending) * direction.conjugate()).real.max()
            )
            stiffness, friction = np.exp(rng.uniform(np.log(0.3), np.log(5))), rng.uniform(0.1, 0.3)
            wall = Obstacle(0.0, direction, stiffness, friction, on_disc=True)
            return altering(lambda s: {"obstacle": wall._replace(gap=reach * (1 - s / 2))}), (0.4, 0.6)
        case _:
            # The bolts have backed off, and the bearing's load lifts the pedestal from its seat.
            film = trial.running.rotor
            load = unit * np.hypot(film.film_stiffness, film.film_damping)
            loose = {"pedestal_play": unit * rng.uniform(0.5, 3), "play_direction": direction}
            return altering(lambda s: loose | {"pedestal_seating": load * np.exp(-3 * s)}), (0.2, 14)


def _limit_cycle(trial: Trial, fault: Wanted, rng: np.random.Generator) -> Rotor:
    """Find the film on which the first mode holds a limit cycle of the size wanted.

    Worn or stuck pads drag the oil round, and the mode loses its damping when the oil keeps pace with it.
    Near that threshold a cycle takes thousands of turns to settle, so the rotor is let go on the cycle
    and the swirl is adjusted until it neither grows nor decays. For whirl the clearance sets the order.
    """
    machine, rotor, whirl = trial.machine, trial.running.rotor, fault.mechanism == "oil_whirl"
    if whirl == machine.flexible:
        raise Unreachable
    order = machine.mode_order * machine.rpm / trial.running.rpm
    if whirl:
        order = fault.order or float(np.clip(machine.mode_order * rng.uniform(0.95, 1.01), 0.352, 0.488))
    calm = Trial(machine, replace(trial.running, gusts=0 * trial.running.gusts), trial.one_x)
    share = 1 - order**2 / rotor.shaft_stiffness
    growth_per_swirl = rotor.film_damping * share**2 / (2 * order) * np.pi * REVOLUTIONS
    rotor = rotor._replace(
        swirl=1.08 * order, release=fault.size * machine.one_x / share, release_order=order
    )
    for _ in range(_TUNING_STEPS):
        change = calm.change(partial(replace, rotor=rotor))
        measured = trial.measure(fault.mechanism, change, (0.2, 0.6))
        halves = spectrum(change[np.argmax(measured.sizes)].reshape(2, -1))[:, line_of(measured.order)]
        growth = float(np.log(halves[1] / halves[0]))
        in_tune = not whirl or abs(measured.order - order) < 0.004
        if in_tune and abs(growth) < _STEADY_GROWTH and abs(measured.size / fault.size - 1) < SIZE_TOLERANCE:
            return rotor
        # Correct most of the growth, and allow for what that does to the size by the middle of the record.
        correction = float(np.clip(0.7 * growth, -0.4, 0.4)) * (abs(growth) > _STEADY_GROWTH / 2)
        unswirled = measured.size * np.exp(-correction * (2 * SETTLING_REVS / REVOLUTIONS + 1))
        detuning = order / measured.order if whirl else 1.0
        rotor = rotor._replace(
            swirl=rotor.swirl * detuning - correction / growth_per_swirl,
            release=rotor.release * float(np.clip(fault.size / unswirled, 0.5, 2)),
            film_stiffness=rotor.film_stiffness * detuning ** (1.6 / share),
        )
    raise Unreachable
