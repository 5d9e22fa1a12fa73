"""The rotor analyser's names, on a casing that also carries vanes, gears, belts, bearings and the mains.

It reads any line under 16X as the rotor's. Here a name stands only if its lines are the shaft's own.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rotorwatch.monitor.measure.batch import Row
from rotorwatch.monitor.wideband import tuning
from rotorwatch.monitor.wideband.baseline import Floats, floor_logs
from rotorwatch.monitor.wideband.change import Reference
from rotorwatch.monitor.wideband.families import Mask, Tones, belt, twice_the_supply
from rotorwatch.monitor.wideband.naming import is_faint
from rotorwatch.signals.spectra import REVOLUTIONS, Amplitudes
from rotorwatch.signals.velocity import TO_VELOCITY
from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, FAULTS
from rotorwatch.verdicts.reading import Evidence, Fault

_OF_HARMONICS = ("misalignment", "looseness", "rub")


class UnderReview(NamedTuple):
    """A record, with its wide-band reference and spectrum where it has them."""

    row: Row
    revolutions: int
    reference: Reference | None = None
    amplitudes: Amplitudes | None = None

    @property
    def on_rolling_bearings(self) -> bool:
        return self.row.channel.machine.bearing_type_of(self.row.channel.point) == "rolling"

    def tones(self, lines: Sequence[Evidence]) -> Tones:
        channel, bin_order = self.row.channel, 1 / min(self.revolutions, REVOLUTIONS)
        orders, amplitudes = np.array([(line.order, line.amplitude) for line in lines]).T
        velocities = amplitudes * np.maximum(orders, 0.5) ** TO_VELOCITY[channel.quantity]
        return Tones(
            channel, (self.row.rpm or 0.0) / 60, bin_order, orders, velocities, np.full(len(lines), np.inf)
        )

    def has_grown(self, lines: Sequence[Evidence], growth: float) -> bool:
        """Whether any has grown so far beyond the whole band's baseline too."""
        if not self.reference:
            return True
        hz, heights = self._peaks(lines)
        usual = self.reference.heights(hz, self.row.rpm or 0.0, tuning.WANDER)
        return bool((heights > self.reference.growth(growth) * usual).any())

    def are_faint(self, lines: Sequence[Evidence]) -> bool:
        return bool(is_faint(*self._peaks(lines), self.row.channel).all())

    def _peaks(self, lines: Sequence[Evidence]) -> tuple[Floats, Floats]:
        hz, heights = np.array([(line.hz, line.amplitude / self.row.channel.gain) for line in lines]).T
        return hz, heights

    def floor_has_risen(self) -> bool:
        """As it does with a pump's 2X at low flow. Misalignment leaves it be."""
        if not self.reference or self.amplitudes is None:
            return False
        no_pump = FAULTS["cavitation"].ruled_out(self.row.channel.machine, self.row.channel.point)
        rise_db = self.reference.rise_db(floor_logs(self.amplitudes[None], self.reference.edges)[0])
        return rise_db > (tuning.PUMP_DB if no_pump else tuning.RESTLESS_DB)


def vetted(faults: Sequence[Fault], others: Sequence[Fault], record: UnderReview) -> list[Fault]:
    """The rotor's faults that stand, beside the other analysers'."""
    kept: dict[str, Fault] = {}
    for fault in faults:
        lines = [line for line in fault.evidence if line.spectrum == "direct"]
        if lines and (record.row.unsure or record.are_faint(lines)):
            continue
        if lines and not fault.foreign and fault.type != "imbalance":
            tones = record.tones(lines)
            free = ~_claimed(tones, others, declared=record.reference is not None)
            if tones.power(free) < 0.5 * tones.power(~free):
                continue
            tones = tones._replace(velocities=tones.velocities * free)
            if fault.type in FAULTS["belt"].symptoms and (family := belt(tones)):
                fault = replace(fault, type="belt", confidence=1.0, note=family.note, found_by="rule")
                if not record.has_grown(lines, tuning.KNOWN_GROWTH):
                    continue
            if fault.type in _OF_HARMONICS:
                if _is_clipping(tones, faults):
                    continue
                if doubt := _doubt(fault, tones, record):
                    note = f"It looks like {fault.type}, but {doubt}."
                    fault = replace(fault, type="unknown", confidence=1.0, note=note, found_by="rule")
            if fault.type == "rub" and _is_locked(tones)[0] and record.on_rolling_bearings:
                note = "A rub has such harmonics too, but is rare on rolling bearings."
                fault = replace(fault, type="looseness", confidence=1.0, note=note, found_by="rule")
            growth = tuning.KNOWN_GROWTH if _is_locked(tones)[0] else tuning.GROWTH
            if fault.type == "unknown" and not record.has_grown(lines, growth):
                continue
        if lines and fault.type == "imbalance" and _is_slight(fault):
            fault = replace(fault, grade=1)
        kept.setdefault(fault.type, fault)
    unknown, named = kept.get("unknown"), [fault for fault in kept.values() if fault.type != "unknown"]
    return named if unknown and any(_explains(fault, unknown) for fault in named) else list(kept.values())


def is_of_bearing(fault: Fault, defect: Fault) -> bool:
    """Whether a family's first line is only a harmonic of a bearing's rate."""
    if (
        defect.type not in ANY_BEARING_FAULT
        or not defect.evidence
        or defect.evidence[0].spectrum != "envelope"
    ):
        return False
    multiple = fault.evidence[0].hz / defect.evidence[0].hz
    return 0.5 < multiple < 10 and abs(multiple / round(multiple) - 1) < 0.01


def without_echoes(
    rotor: Sequence[Fault], wide: list[Fault], *, on_casing: bool
) -> tuple[list[Fault], list[Fault]]:
    """One change is one fault. Of two unnamed ones, that with a frequency stands, at the higher grade."""
    named = [fault for fault in rotor if fault.type != "unknown"]
    wide = [
        fault
        for fault in wide
        if fault.type not in ("unknown", "cavitation")
        or not any(not on_casing or _explains(n, fault) for n in named)
    ]
    unnamed = [fault for fault in rotor if fault.type == "unknown"]
    levels = [fault for fault in unnamed if fault.evidence[0].spectrum == "overall"]
    if wide and levels:
        wide[0].grade = max(wide[0].grade, levels[0].grade)
        return [fault for fault in rotor if fault not in levels], wide
    if unnamed and wide and wide[-1].type == "unknown" and _explains(unnamed[0], wide[-1]):
        wide.pop()
    return list(rotor), wide


def _explains(fault: Fault, unknown: Fault) -> bool:
    """Whether a fault accounts for what leads an unnamed one. Contact raises the floor and every order."""
    lead = unknown.evidence[0]
    if fault.type in ("rub", "looseness") or lead.spectrum != "direct":
        return fault.type in ("rub", "looseness")
    harmonic = abs(lead.order - round(lead.order)) < 0.02 * lead.order**0.5
    if harmonic and fault.type in ("imbalance", "misalignment") and lead.order < tuning.HIGHEST_LEAD:
        return True
    return any(abs(line.order - lead.order) < 0.03 + 0.02 * lead.order for line in fault.evidence)


def _claimed(tones: Tones, others: Sequence[Fault], *, declared: bool) -> Mask:
    """The lines of another analyser's named fault, and those at declared rates, which are the wide band's."""
    claimed = np.zeros(len(tones.orders), bool)
    for fault in others:
        for line in fault.evidence if fault.type != "unknown" else ():
            if line.spectrum != "overall":
                claimed |= tones.multiples(line.order, 4 if fault.type in ANY_BEARING_FAULT else 1)
    if declared:
        rates = tones.channel.rates
        for order in (*rates.vanes.values(), *(mesh.order for mesh in rates.meshes)):
            claimed |= tones.multiples(order, 4)
    return claimed


def _is_slight(imbalance: Fault) -> bool:
    """Whether 1X has moved by less than would double it, as one healthy record's may on a casing."""
    return (imbalance.size or 0.0) < (tuning.KNOWN_GROWTH - 1) * (imbalance.evidence[0].baseline or 0.0)


def _is_locked(tones: Tones, parts: int = 1) -> Mask:
    """To a whole order, or to so many parts of one."""
    off = np.abs(tones.orders - np.rint(tones.orders * parts) / parts)
    reach = tuning.EXACT_BINS * tones.bin_order + 0.002 * np.maximum(tones.orders - 1, 0)
    return np.asarray((off < reach) & (tones.orders > 0.2) & ~twice_the_supply(tones))


def _is_clipping(tones: Tones, faults: Sequence[Fault]) -> bool:
    """A large 1X that was cut off before the logger's filter leaves odd harmonics, and no flat top."""
    odd = _is_locked(tones) & (np.rint(tones.orders) % 2 == 1)
    return any(fault.type == "imbalance" for fault in faults) and tones.power(~odd) < 0.1 * tones.power(odd)


def _doubt(fault: Fault, tones: Tones, record: UnderReview) -> str | None:
    whole, lead = _is_locked(tones), int(tones.velocities.argmax())
    if fault.type == "misalignment":
        if (
            tones.velocities[whole & (np.rint(tones.orders) == 2)].max(initial=0)
            < 0.5 * tones.velocities[lead]
        ):
            return "its line is not the shaft's 2X"
        return "the floor has risen too, as at a pump's low flow" if record.floor_has_risen() else None
    locked = whole | _is_locked(tones, 2) | _is_locked(tones, 3)
    if not locked[lead] or tones.power(locked) < 2 * tones.power(~locked):
        return "its lines are not locked to the shaft"
    if tones.orders[lead] > tuning.HIGHEST_LEAD:
        return "its lines lie higher, as a gear's do"
    kin = tones.multiples(tones.orders[lead], 1 if tones.orders[lead] < 2.5 else np.inf)
    alone = tones.velocities[locked & ~kin].max(initial=0) < tuning.SECOND_LINE * tones.velocities[lead]
    return "one rate has grown alone, as that of vanes does" if alone and whole[lead] else None
