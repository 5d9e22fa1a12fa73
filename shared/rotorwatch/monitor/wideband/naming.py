"""From what grew to faults with evidence. What no declared rate accounts for is `unknown`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.measure.batch import Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.wideband import tuning
from rotorwatch.monitor.wideband.baseline import Floats, Spectrum
from rotorwatch.monitor.wideband.change import DB, Grown, Reference, Risen
from rotorwatch.monitor.wideband.families import FAMILIES, Mask, Tones
from rotorwatch.signals.units import BASE_UNITS, conversion
from rotorwatch.signals.velocity import TO_VELOCITY
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import Evidence, Fault

MOST_EVIDENCE = 5


def faults_of(
    row: Row, reference: Reference, spectrum: Spectrum, floor_logs: NDArray[np.floating] | None
) -> list[Fault]:
    """Of a record that is over one of its limits. `floor_logs` are given if it is the floor's."""
    channel, baseline = row.channel, reference.usual.baseline
    if row.unsure and channel.variable_speed:
        spectrum = spectrum._replace(rpm=baseline.rpm)
    least = tuning.FLOOR_SHARE * baseline.rms * (1 if channel.casing else tuning.PROBE_SHARES)
    risen = None if floor_logs is None else reference.risen(floor_logs, spectrum.rpm, least)
    # Where the floor has risen, its own peaks are no lines.
    grown = reference.grown(
        spectrum, tuning.UNSURE_WANDER[channel.variable_speed] * row.unsure, only_tones=bool(risen)
    )
    faults = _GrownLines(grown, row, reference, spectrum.bin_hz).faults() if grown else []
    if risen and not is_faint(np.array([risen.low_hz]), np.array([risen.level]), channel)[0]:
        return _with_noise(faults, _noise_fault(risen, row))
    return faults


def _with_noise(faults: list[Fault], noise: Fault) -> list[Fault]:
    """Unnamed lines and unnamed noise are one fault."""
    if noise.type != "unknown" or not faults or faults[-1].type != "unknown":
        return [*faults, noise]
    first, second = sorted((faults[-1], noise), key=lambda fault: -(fault.size or 0))
    evidence, grade = (*first.evidence[:4], second.evidence[0]), max(first.grade, second.grade)
    return [*faults[:-1], replace(first, evidence=evidence, grade=grade, note=f"{first.note} {second.note}")]


def is_faint(hz: Floats, amplitudes: NDArray[np.floating], channel: Channel) -> Mask:
    turning, base = 2 * np.pi * hz / 1000, amplitudes * conversion(channel.unit, BASE_UNITS[channel.quantity])
    mm_s = base * turning ** TO_VELOCITY[channel.quantity] / 2**0.5
    return np.asarray((mm_s < tuning.FAINT_MM_S) & (mm_s * turning < tuning.FAINT_M_S2))


class _GrownLines:
    def __init__(self, grown: Grown, row: Row, reference: Reference, bin_hz: float) -> None:
        self._grown, self._row, self._reference = grown, row, reference
        self._shaft_hz, self._bin_hz = (row.rpm or 0.0) / 60, bin_hz
        baseline = reference.usual.baseline
        self._least = reference.growth(2) - 1 if row.channel.casing else tuning.PROBE_SHARES
        shares = grown.amplitudes / (2**0.5 * baseline.rms)
        as_velocity = shares * (baseline.rms / baseline.one_hz_rms) / grown.hz
        self._shares = np.array([shares, as_velocity if row.channel.quantity == "acceleration" else shares])
        """(2, lines): of the baseline's RMS, as measured and as velocity."""

    def faults(self) -> list[Fault]:
        grown, row, faults = self._grown, self._row, []
        left = np.ones(len(grown.hz), bool)
        if row.channel.casing and not row.unsure and grown.tones.any():
            for kind, members, note in self._families():
                faults.append(self._fault(kind, members, note))
                left &= ~members
        growths = grown.amplitudes / grown.usual_nearby
        left &= ~is_faint(grown.hz, grown.amplitudes, row.channel)
        left &= growths > self._reference.growth(tuning.GROWTH)
        share, as_velocity = self._share(left) / self._least
        gross = (
            self._share(left & (growths > self._reference.growth(tuning.GROSS_GROWTH))).max() / self._least
        )
        if share > tuning.SHARE or as_velocity > tuning.VELOCITY_SHARE or gross > tuning.GROSS_SHARE:
            lead = int((self._shares.max(axis=0) * left).argmax())
            note = f"A line at {grown.hz[lead]:,.1f} Hz is {growths[lead]:.1f} times its baseline."
            faults.append(self._fault("unknown", left, note))
        return faults

    def _families(self) -> list[tuple[FaultType, Mask, str]]:
        grown, channel, found = self._grown, self._row.channel, []
        at = np.flatnonzero(grown.tones)
        growths = grown.amplitudes[at] / grown.usual[at] / self._reference.growth(tuning.KNOWN_GROWTH)
        orders, bin_order = grown.hz[at] / self._shaft_hz, self._bin_hz / self._shaft_hz
        tones = Tones(channel, self._shaft_hz, bin_order, orders, self._shares[1, at], growths.astype(float))
        # A grown 1X is the rotor's, and takes nothing from a family beside it.
        everything, taken = (
            self._share(grown.tones & (np.abs(grown.hz / self._shaft_hz - 1) > 0.02)),
            np.zeros_like(grown.tones),
        )
        for kind, rule in FAMILIES.items():
            if (family := rule(tones)) and not FAULTS[kind].ruled_out(channel.machine, channel.point):
                members = np.zeros_like(taken)
                members[at[family.members]] = True
                share = self._share(members & ~taken)
                if (
                    (share > tuning.KNOWN_SHARE * self._least)
                    & (share**2 > tuning.FAMILY_SHARE * everything**2)
                ).any():
                    found.append((kind, members, family.note))
                    taken |= members
        return found

    def _share(self, members: Mask) -> np.ndarray:
        return np.asarray(np.sqrt(np.square(self._shares) @ members))

    def _fault(self, kind: FaultType, members: Mask, note: str) -> Fault:
        grown, gain = self._grown, self._row.channel.gain
        at = np.flatnonzero(members)
        at = at[np.argsort(-self._shares[:, at].max(axis=0))[:MOST_EVIDENCE]]
        columns = (
            grown.hz[at].tolist(),
            (grown.amplitudes[at] * gain).tolist(),
            (grown.usual[at] * gain).tolist(),
        )
        evidence = tuple(
            Evidence("direct", round(hz / self._shaft_hz, 4), hz, *sizes)
            for hz, *sizes in zip(*columns, strict=True)
        )
        growths = grown.amplitudes[at] / grown.usual[at]
        large = self._share(members).max() > tuning.PLAN_SHARE and growths.max() > tuning.GROWTH
        serious = large or (kind != "unknown" and growths[0] > tuning.PLAN_GROWTH)
        size = float(np.linalg.norm(grown.amplitudes[members])) * gain
        return Fault(kind, 1.0, 1 + int(serious), evidence, note, "rule", size)


def _noise_fault(risen: Risen, row: Row) -> Fault:
    channel, rise_db = row.channel, DB * np.log(risen.level / risen.usual)
    centre_hz, gain = (risen.low_hz * risen.high_hz) ** 0.5, channel.gain * 2**0.5
    evidence = Evidence(
        "overall", centre_hz * 60 / (row.rpm or np.inf), centre_hz, risen.level * gain, risen.usual * gain
    )
    note = f"Noise between {risen.low_hz:,.0f} and {risen.high_hz:,.0f} Hz has risen by {rise_db:.0f} dB."
    kind: FaultType = "unknown"
    if channel.casing and risen.wide and risen.high_hz > 2 * tuning.CAVITATION_HZ:
        if ruled_out := FAULTS["cavitation"].ruled_out(channel.machine, channel.point):
            note += f" Check the lubrication. {ruled_out}"
        else:
            kind = "cavitation"
    return Fault.by_rule(kind, 1 + int(rise_db > tuning.PLAN_DB), evidence, note)
