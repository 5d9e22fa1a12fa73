"""Adding speeds to a profile, and whether a change of speed accounts for all that they show."""

from collections.abc import Collection, Iterable, Sequence
from math import hypot, log
from typing import Any, NamedTuple

import numpy as np

from rotorwatch.monitor.commissioning import commission, is_unsteady
from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.bands import SpeedBand
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.position.tuning import JOURNAL_UM, OFF_SPEED_UM
from rotorwatch.monitor.profile import ANALYSERS, PointProfile, Profile
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.units import Quantity, conversion
from rotorwatch.signals.waveform import Capture

LEAST_RECORDS = 6
"""For a band that nobody will look at."""
BY_LOAD = (1.4, 1.8)
"""What load and warmth may multiply a level by, on a shaft probe and on a casing."""
BESIDE = 0.1
"""Of the largest harmonic: what a small one may gain besides."""
EXPONENTS: dict[Quantity, int] = {"displacement": 2, "velocity": 3, "acceleration": 4}
"""Of speed, in the response to an unbalance."""
DAMPING = 0.1
"""Of critical damping. API 617 allows a sharper first critical only far from the running speed."""
_ZONE_EXEMPTIONS = ("overall", "velocity_mm_s", "velocity_spread_mm_s")
"""A machine that was commissioned above an ISO zone is exempt from it up to these."""


class Extended(NamedTuple):
    profile: Profile
    rpms: list[float]
    """Of the bands that it has gained."""
    objections: list[str]
    """Clauses. With any, the profile must not be used."""


def extend(
    machine: Machine, profile: Profile, captures: Iterable[Capture], unproven: Collection[float]
) -> Extended:
    """With the speeds that the captures hold.
    Each is held against the nearest band that is not `unproven`."""
    points, rpms, objections = dict(profile.points), [], []
    for name, new in commission(machine, captures).profile.points.items():
        if name not in points or not points[name].bands:
            continue
        old, channel = points[name].in_unit(new.unit), Channel(machine, machine.point(name))
        gained = [
            at
            for at, band in enumerate(new.bands)
            if band.records >= LEAST_RECORDS and not covering(old, band.rpm)
        ]
        proven = [at for at, band in enumerate(old.bands) if band.rpm not in unproven] or [0]
        for at in gained:
            rpm = new.bands[at].rpm
            near = min(proven, key=lambda known: abs(log(old.bands[known].rpm / rpm)))
            if objection := _objection(channel, old, near, new, at):
                objections.append(f"{name} at {rpm:.0f} rpm {objection}")
            rpms.append(rpm)
        points[name] = with_bands(old, new, gained) if gained else points[name]
    return Extended(profile.with_points(points), rpms, objections)


def covering(point: PointProfile, rpm: float) -> list[int]:
    """The bands that serve at this speed."""
    return [
        at
        for at, band in enumerate(point.bands)
        if band.lowest_rpm - tuning.BAND_MARGIN * band.rpm
        <= rpm
        <= band.highest_rpm + tuning.BAND_MARGIN * band.rpm
    ]


def with_bands(old: PointProfile, new: PointProfile, taken: Sequence[int]) -> PointProfile:
    """With those of the other's bands. No limit moves with them."""
    parts: dict[str, Any] = {}
    for name in ANALYSERS:
        before, gained = (getattr(point, name) or [None] * len(point.bands) for point in (old, new))
        whole = (*before, *(gained[at] for at in taken))
        parts[name] = whole if any(whole) else ()
    bands = (*old.bands, *(_without_exemption(old, new.bands[at]) for at in taken))
    return old.model_copy(update=parts | {"bands": bands})


def _without_exemption(old: PointProfile, band: SpeedBand) -> SpeedBand:
    bands = (*old.bands, band)
    least = {name: min(getattr(each, name) or 0.0 for each in bands) for name in _ZONE_EXEMPTIONS}
    scatter = min(each.rms_spread / (each.rms or 1.0) for each in bands)
    return band.model_copy(update=least | {"rms_spread": band.rms * scatter})


def _objection(channel: Channel, old: PointProfile, near: int, new: PointProfile, at: int) -> str | None:
    was, now = old.bands[near], new.bands[at]
    if is_unsteady(channel, now, new.rotor[at]):
        return "is unsteady"
    growth = BY_LOAD[channel.casing] * max(_by_speed(channel, was.rpm, now.rpm), 1.0)
    before, after = (
        np.array(rotor.mean[REVOLUTIONS::REVOLUTIONS]) for rotor in (old.rotor[near], new.rotor[at])
    )
    if (grown := after > growth * before + BESIDE * before.max()).any():
        return f"has a larger {grown.argmax() + 1}X than the speed explains"
    if now.rms > growth * was.rms:
        return "has a higher level than the speed explains"
    if old.position and new.position and (sat := old.position[near]) and (sits := new.position[at]):
        moved_um = abs(sits.mean - sat.mean) * conversion(new.unit, "um")
        if sits.from_gap == sat.from_gap and moved_um > JOURNAL_UM + OFF_SPEED_UM:
            return "has moved further in its bearing than the speed explains"
    return None


def _by_speed(channel: Channel, known_rpm: float, rpm: float) -> float:
    """The most that this change of speed may multiply 1X by."""
    ratio = rpm / known_rpm
    if (critical_rpm := channel.shaft.first_critical_rpm) and not channel.casing:
        before, after = (
            hypot(1 - r**2, 2 * DAMPING * r) for r in (known_rpm / critical_rpm, rpm / critical_rpm)
        )
        return max(ratio**2 * before / after, ratio)
    # A lower speed may be nearer a critical.
    return max(float(ratio ** EXPONENTS[channel.quantity]), ratio**-0.5)
