"""Whose lines these are: a gear's, the vanes', the windings' or a belt's. Each rule gives the members."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.wideband import tuning
from rotorwatch.monitor.wideband.baseline import Floats
from rotorwatch.plant.rates import BELT_SLIP
from rotorwatch.verdicts.catalogue import FaultType

Mask = NDArray[np.bool_]


class Tones(NamedTuple):
    """Lines of one record that have grown."""

    channel: Channel
    shaft_hz: float
    bin_order: float
    """The width of a bin, in orders."""
    orders: Floats
    velocities: Floats
    """In any unit."""
    growths: Floats
    """Over what was usual, as a multiple of what a declared line may grow by."""

    def at(self, orders: Floats | float, slip: float = 0.0) -> Mask:
        reach = tuning.PLACE_BINS * self.bin_order + (tuning.PLACE_SHARE + slip) * self.orders
        return np.asarray(np.abs(self.orders - orders) < reach)

    def multiples(self, order: float, highest: float = np.inf) -> Mask:
        slip = BELT_SLIP * (order in self.channel.rates.slipping)
        return self.at(order * np.clip(np.rint(self.orders / order), 1, highest), slip)

    def power(self, members: Mask) -> float:
        return float(np.square(self.velocities[members]).sum())

    def of_shafts(self) -> Mask:
        """The low harmonics of any shaft of the train."""
        others = (self.multiples(order, 3) for order in self.channel.rates.shafts.values())
        return np.asarray(np.logical_or.reduce([self.multiples(1.0), *others]))


class Family(NamedTuple):
    members: Mask
    note: str


def gear(tones: Tones) -> Family | None:
    """Sidebands of one gear's speed about the mesh's harmonics; or the mesh, far beyond what load does."""
    worn = None
    for mesh in tones.channel.rates.meshes:
        centres = np.clip(np.rint(tones.orders / mesh.order), 1, 4) * mesh.order
        hz, reach = mesh.order * tones.shaft_hz, 0.4 * min(mesh.shafts.values())
        at_mesh = tones.at(centres, tuning.WOBBLE) & (
            np.abs(tones.orders - centres) < max(reach, tones.bin_order)
        )
        # The faster gear is tried first, since its sidebands may lie on every few of the slower one's.
        for shaft, spacing in sorted(mesh.shafts.items(), key=lambda each: -each[1]):
            steps = (tones.orders - centres) / spacing
            around = (np.abs(steps) < min(tuning.SIDEBANDS, mesh.order / spacing / 3) + 0.5) & ~at_mesh
            fits = np.cos(2 * np.pi * steps) * (np.abs(steps) > 0.5)
            on_comb = (fits > 0) & tones.at(centres + np.rint(steps) * spacing, tuning.WOBBLE)
            sidebands = len(np.unique(np.rint(tones.orders / spacing)[on_comb & around]))
            if sidebands >= 2 and fits[around] @ tones.velocities[around] ** 2 > tuning.ON_COMB * tones.power(
                around
            ):
                note = (
                    f"Sidebands {spacing * tones.shaft_hz:.1f} Hz apart have grown about the mesh at "
                    f"{hz:,.0f} Hz: the gear on shaft {shaft}."
                )
                return Family((on_comb | at_mesh) & (tones.orders > mesh.order / 3), note)
        if (at_mesh & (tones.growths > tuning.GROWTH / tuning.KNOWN_GROWTH)).any():
            worn = worn or Family(
                at_mesh, f"The mesh at {hz:,.0f} Hz has grown more than load makes it: wear."
            )
    return worn


def vane_pass(tones: Tones) -> Family | None:
    """Unless the shaft's other harmonics have grown as much."""
    for casing, order in tones.channel.rates.vanes.items():
        members = tones.multiples(order, 3)
        others = tones.multiples(1.0) & ~members & (tones.orders > 2.5)
        if (members & (tones.orders < 2.5 * order)).any() and tones.power(members) > tones.power(others):
            return Family(
                members, f"The {casing}'s vanes or blades pass at {order * tones.shaft_hz:,.1f} Hz."
            )
    return None


def twice_the_supply(tones: Tones) -> Mask:
    """Exactly twice the mains and nearer to that than to a harmonic, or a motor's poles times a little over
    its speed, whatever its drive supplies."""
    members = np.zeros(len(tones.orders), bool)
    for mains_hz in tones.channel.mains_hz:
        off = np.abs(tones.orders - 2 * mains_hz / tones.shaft_hz)
        if off.min() > 0.5:
            continue
        off_shaft = np.abs(tones.orders - np.rint(tones.orders))
        apart = abs((2 * mains_hz / tones.shaft_hz + 0.5) % 1 - 0.5) > tuning.MAINS_BINS * tones.bin_order
        members |= (
            (off < tuning.MAINS_BINS * tones.bin_order + tuning.MAINS_SHARE * tones.orders)
            & (off < off_shaft)
            & apart
        )
    for poles, speed in tones.channel.rates.motors:
        slip = 1 - poles * speed / tones.orders
        least = max(tuning.SLIPS[0], tuning.PLACE_BINS * tones.bin_order / (poles * speed))
        members |= (slip > least) & (slip < tuning.SLIPS[1]) & ~tones.of_shafts() & ~tones.multiples(speed)
    return members


def electrical(tones: Tones) -> Family | None:
    members = twice_the_supply(tones)
    if members.any() and tones.power(members) > tuning.FAMILY_SHARE * tones.power(~tones.at(1.0)) / 2:
        order = float(tones.orders[members][0])
        note = (
            f"The line at {order * tones.shaft_hz:.1f} Hz is twice the supply, and not locked to the shaft."
        )
        return Family(members | (tones.multiples(order, 6) & ~tones.multiples(1.0)), note)
    for poles, speed in tones.channel.rates.motors if not belt(tones) else ():
        beside = np.abs(tones.orders - speed)
        near = (beside > 1.5 * tones.bin_order) & (beside < tuning.SLIPS[1] * poles * speed)
        if (pair := near & np.array([tones.at(2 * speed - order).any() for order in tones.orders])).any():
            note = f"Pole-pass sidebands lie {beside[pair][0] * tones.shaft_hz:.2f} Hz from 1X: rotor bars."
            return Family(pair, note)
    return None


def belt(tones: Tones) -> Family | None:
    """Harmonics of a rate below both shafts', or one line there."""
    free = ~tones.of_shafts() & (tones.growths > tuning.BELT_GROWTH / tuning.KNOWN_GROWTH)
    best: tuple[float, Family] | None = None
    for slower in tones.channel.rates.belts:
        low, high = (share * slower for share in tuning.BELT_RATES)
        tallest = tones.orders[np.argsort(-tones.velocities * free)[: min(3, free.sum())]]
        for number in range(1, 5):
            for rate in (tallest / number).tolist():
                members = tones.multiples(rate, tuning.BELT_HARMONICS)
                power = tones.power(members & free) / number**0.1
                enough = (members & free).sum() >= 2 or (number <= 2 and rate * number < 0.95 * slower)
                if low < rate < high and enough and (not best or power > best[0]):
                    note = f"They are harmonics of {rate * tones.shaft_hz:.2f} Hz, below both shafts' speeds."
                    best = power, Family(members, note)
    return best and best[1]


FAMILIES: dict[FaultType, Callable[[Tones], Family | None]] = {
    "gear": gear,
    "vane_pass": vane_pass,
    "electrical": electrical,
    "belt": belt,
}
"""A line is the first one's that can account for it."""
