"""What each fault adds to a signal, as textbooks give it. `rotor_faults` derives its own from forces."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.plant.schema import Machine, Point
from rotorwatch.simulation.driven_parts import NEEDS, part_lines
from rotorwatch.simulation.scenario import Series, SimulatedFault
from rotorwatch.simulation.sensors import Moment, Phasors, SensorGroup, Wander, turning
from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, FAULTS

Signature = Callable[[Moment], Series]
"""A fault of size 1 as a group's points see it, shape (points, n)."""

_AT_OTHER_BEARINGS = 0.5
_UNSTATED = RollingBearing(bpfo=3.58, bpfi=5.42, bsf=2.36, ftf=0.398)
"""Inside a rolling bearing whose orders the plant does not give."""
_SPIRAL_S = 1200.0
_BREAKDOWN_SHARE = 0.35
"""The part of a deep-surge cycle in which the flow is reversed."""


def reach(machine: Machine, fault: SimulatedFault, point: Point) -> float:
    """How much of the fault a point sees."""
    casing = machine.casing_of(point)
    if fault.casing and (casing is None or casing.name != fault.casing):
        return 0.0
    elsewhere = fault.location is not None and fault.location != point.location
    if fault.type in ANY_BEARING_FAULT:
        return float(
            point.acts_as == "casing" and machine.bearing_type_of(point) == "rolling" and not elsewhere
        )
    if fault.type in NEEDS and all(line.fault != fault.type for line in part_lines(machine, point, 1.0)):
        return 0.0
    if fault.type == "cavitation" and (
        point.acts_as != "casing" or FAULTS[fault.type].ruled_out(machine, point)
    ):
        return 0.0
    if fault.type == "axial_shift":
        return float(point.acts_as == "axial")
    if fault.type == "shaft_position":
        return float(point.acts_as == "radial" and not elsewhere)
    return _AT_OTHER_BEARINGS if elsewhere else 1.0


def flow_breakdown(fault: SimulatedFault, times_s: Series) -> Series:
    """A deep-surge cycle: 0 while pressure builds, and a short pulse to 1 as the flow reverses."""
    phase = ((times_s - fault.start_s) * (fault.cycle_hz or 0.0)) % 1
    return np.asarray(np.sin(np.pi * np.minimum(phase / _BREAKDOWN_SHARE, 1)) ** 2)


def signature(fault: SimulatedFault, group: SensorGroup, rng: np.random.Generator) -> Signature:
    if fault.type in ANY_BEARING_FAULT:
        return _impacts(fault, group, rng)
    if fault.type in NEEDS:
        return lambda m: np.broadcast_to(group.parts(m, fault.type), (len(group.points), len(m.turns)))
    if fault.type == "cavitation":
        return _bubbles(group, rng)
    if fault.type == "imbalance":
        added = group.one_x * np.exp(1j * rng.uniform(-0.8, 0.8))
        return lambda m: np.outer(added, group.response(m.speed) * turning(m.turns)).real
    if fault.type == "rotor_bow":
        bent = group.orbit(rng, reverse=0) * group.radial
        return lambda m: np.outer(bent, turning(m.turns)).real
    if fault.type == "thermal_spiral":
        spot = group.one_x * np.exp(1j * rng.uniform(-np.pi, np.pi))
        return lambda m: (
            np.outer(spot, np.minimum(m.speed, 1) * turning(m.turns - m.times_s / _SPIRAL_S)).real
        )
    tones = _tones(fault, group, rng)
    unsteadiness = Wander(rng, len(tones), (8 / group.rated_hz, 400 / group.rated_hz))
    push = group.orbit(rng, reverse=0).real

    def render(moment: Moment) -> Series:
        signal = np.zeros((len(group.points), len(moment.turns)))
        for tone, wander in zip(tones, unsteadiness.along(moment.times_s), strict=True):
            if tone.order * moment.speed.max() * group.rated_hz + tone.hz < moment.nyquist_hz:
                turns = tone.order * moment.turns + tone.hz * moment.times_s + tone.wander_turns * wander
                signal += np.outer(tone.seen, turning(turns)).real
        if fault.cycle_hz:
            # Each breakdown shakes the rotor and shoves it sideways in its bearings.
            signal = (signal + group.radial * push[:, None]) * flow_breakdown(fault, moment.times_s)
        return signal * np.minimum(moment.speed, 1)

    return render


@dataclass(slots=True)
class _Tone:
    seen: Phasors
    order: float = 0.0
    hz: float = 0.0
    wander_turns: float = 0.0


def _tones(fault: SimulatedFault, group: SensorGroup, rng: np.random.Generator) -> list[_Tone]:
    def tone(order: float, size: float, reverse: float, wander_turns: float = 0.0) -> _Tone:
        seen = group.orbit(rng, reverse=reverse) / np.hypot(1, reverse)
        return _Tone(size * seen, order, wander_turns=wander_turns)

    match fault.type:
        case "oil_whirl":
            return [tone(fault.order or rng.uniform(0.38, 0.47), 1, 0.12, 0.01)]
        case "oil_whip":
            return [_Tone(group.orbit(rng, reverse=0.1), hz=group.critical_hz)]
        case "surge":
            return [tone(fault.order or rng.uniform(0.09, 0.2), 1, 0.7, 0.03)]
        case "misalignment":
            return [tone(2, 1, 0.6), tone(3, 0.15, 0.6), tone(4, 0.2, 0.6)]
        case "shaft_crack":
            return [tone(2, 1, 0.2), tone(1, 0.6, 0.1), tone(3, 0.15, 0.2)]
        case "rub" if fault.order:
            locked = 1 / max(2, round(1 / fault.order))
            return [tone(k * locked, size, 1.3) for k, size in ((1, 1), (2, 0.25), (3, 0.3), (5, 0.12))]
        case "rub":
            return [
                tone(k, size, 1.1, 0.004) for k, size in enumerate((0.4, 0.55, 0.8, 1, 0.4, 0.2), start=1)
            ]
        case "looseness":
            family = [tone(k, k**-0.5 * rng.uniform(0.6, 1), 0.8, 0.015 * k) for k in range(2, 12)]
            return family + [tone(order, 0.06, 0.8, 0.5) for order in rng.uniform(0.5, 12, 12)]
        case "unknown":
            return [tone(fault.order or rng.integers(2, 8) + rng.uniform(0.25, 0.4), 1, 0.5)]
        case _:
            return []


def _bubbles(group: SensorGroup, rng: np.random.Generator) -> Signature:
    """Noise that rises with frequency, in bursts with no rate to them."""
    bursts, seed = Wander(rng, 1, (0.02, 0.3)), int(rng.integers(2**32))

    def render(moment: Moment) -> Series:
        own = np.random.default_rng((seed, round(moment.times_s[0] * 1e6) % 2**63))
        hiss = np.diff(own.standard_normal((len(group.points), len(moment.turns) + 1))) / 2**0.5
        return np.asarray(
            3 * group.noise * moment.speed**2 * np.exp(0.3 * bursts.along(moment.times_s)) * hiss
        )

    return render


def _impacts(fault: SimulatedFault, group: SensorGroup, rng: np.random.Generator) -> Signature:
    """A defect strikes at its kinematic rate, less a little slip, and rings the housing each time."""
    ring_hz, decay_s, grip = rng.uniform(2800, 3800), rng.uniform(0.6e-3, 1e-3), rng.uniform(0.994, 0.999)
    slip = Wander(rng, 1, (0.2, 2))

    def strikes(bearing: RollingBearing, moment: Moment) -> Series:
        order, through_load_zone = {
            "outer_race": (bearing.bpfo, 0.0),
            "bearing_defect": (bearing.bpfo, 0.0),
            "inner_race": (bearing.bpfi, 1.0),
            "rolling_element": (2 * bearing.bsf, bearing.ftf),
        }[fault.type]
        rate_hz = order * group.rated_hz
        since_s = ((order * grip * moment.turns + 0.02 * slip.along(moment.times_s)[0]) % 1) / rate_hz
        since_s /= np.maximum(moment.speed, 1e-3)
        weight = 0.6 + 0.4 * turning(through_load_zone * moment.turns).real
        ring = np.exp(-since_s / decay_s) * np.sin(2 * np.pi * ring_hz * since_s)
        return np.asarray(moment.speed * weight * ring * group.noise / np.sqrt(rate_hz * decay_s / 4))

    def render(moment: Moment) -> Series:
        silent = np.zeros_like(moment.turns)
        heard = ring_hz < moment.nyquist_hz
        return np.stack([strikes(p.bearing or _UNSTATED, moment) if heard else silent for p in group.points])

    return render
