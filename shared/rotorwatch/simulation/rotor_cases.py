"""Records of a rotor machine with faults of a chosen size, each measured to be what its label says.

A fault changes forces, clearances or the film, never the signal. Its size is found by running the same
moment with and without it, and is its main line over the healthy 1X on the probe where that is larger.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rotorwatch.signals.waveform import Capture
from rotorwatch.simulation.rotor_dynamics import Response
from rotorwatch.simulation.rotor_faults import SIZE_TOLERANCE, WHIRL_ORDERS, Wanted, instance_of
from rotorwatch.simulation.rotor_machines import RECORD, REVOLUTIONS, RotorMachine
from rotorwatch.simulation.rotor_trial import Cause, Measured, Mechanism, Trial, Unreachable
from rotorwatch.verdicts.catalogue import FaultType

__all__ = ["LABELS", "Case", "Measured", "Mechanism", "Unreachable", "Wanted", "record"]

LABELS: dict[Mechanism, FaultType] = {
    "oil_whirl": "oil_whirl",
    "oil_whip": "oil_whip",
    "misalignment": "misalignment",
    "imbalance": "imbalance",
    "turned_unbalance": "imbalance",
    "surge": "surge",
    "rub": "rub",
    "half_speed_rub": "rub",
    "looseness": "looseness",
    "foreign_line": "unknown",
    "vane_passing": "unknown",
    "flow_noise": "unknown",
}
_LEADING_ORDERS = {"oil_whirl": WHIRL_ORDERS, "half_speed_rub": (0.5, 0.5)}
_ATTEMPTS, _ITERATIONS = 10, 10
_WIPED_ECCENTRICITY = 0.85


@dataclass(frozen=True)
class Case:
    capture: Capture
    faults: tuple[Measured, ...]
    response: Response


def record(
    machine: RotorMachine,
    wanted: Sequence[Wanted] = (),
    *,
    seed: int,
    speed: float = 1.0,
    samples_per_rev: int = 32,
) -> Case:
    """One X/Y record. Among several faults, each has the strength that gives its size when it is alone.

    An instability depends on all that acts on the rotor, so it is tuned last, with the rest in place.
    """
    rng = np.random.default_rng((seed, int(machine.rpm)))
    healthy = machine.running(rng, speed)
    alone = Trial(machine, healthy)
    for _ in range(_ATTEMPTS):
        try:
            running = healthy
            found: list[Measured] = []
            for fault in sorted(wanted, key=lambda f: f.mechanism.startswith("oil")):
                with_rest = found and fault.mechanism.startswith("oil")
                trial = Trial(machine, running, alone.one_x) if with_rest else alone
                cause, measured = _strengthen(trial, fault, rng)
                running, found = cause(running), [*found, measured]
            probes, response = machine.run(running) if wanted else (alone.probes, alone.response)
            _check_physical(wanted, response)
        except Unreachable:
            continue
        return Case(machine.capture(probes, running.rpm, rng, samples_per_rev), tuple(found), response)
    raise Unreachable(f"{machine.machine.name} does not produce {wanted}")


def _check_physical(wanted: Sequence[Wanted], response: Response) -> None:
    if not response.peak_eccentricity < _WIPED_ECCENTRICITY:
        raise Unreachable
    for fault in wanted:
        # A rub touches and lets go. A loose pedestal slides and is caught.
        flags = {"rub": response.contact, "looseness": response.sliding}.get(LABELS[fault.mechanism])
        if flags is not None and np.count_nonzero(np.diff(flags[RECORD])) < REVOLUTIONS - 2:
            raise Unreachable


def _strengthen(trial: Trial, fault: Wanted, rng: np.random.Generator) -> tuple[Cause, Measured]:
    """Find the strength that gives the size: by proportion until it is bracketed, then by false position."""
    at_strength, band = instance_of(trial, fault, rng)
    strength, low, high = fault.size, (0.0, 0.0), None
    for _ in range(_ITERATIONS):
        cause = at_strength(strength)
        measured = trial.measure(fault.mechanism, trial.change(cause), band)
        if abs(measured.size / fault.size - 1) < SIZE_TOLERANCE:
            lowest, highest = _LEADING_ORDERS.get(fault.mechanism, (0, np.inf))
            if not lowest <= measured.order <= highest:
                break
            return cause, measured
        if measured.size < fault.size:
            low = (strength, measured.size)
        else:
            high = (strength, measured.size)
        if high is None:
            strength *= fault.size / max(measured.size, fault.size / 2)
        else:
            strength = low[0] + (high[0] - low[0]) * np.clip(
                (fault.size - low[1]) / (high[1] - low[1]), 0.2, 0.9
            )
    raise Unreachable
