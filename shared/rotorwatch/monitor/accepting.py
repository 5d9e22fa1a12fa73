"""Widening a profile to take in running that a person has called normal. No limit moves with it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.monitor.commissioning import Commissioned, commission
from rotorwatch.monitor.measure.bands import Phasor
from rotorwatch.monitor.new_speeds import covering, with_bands
from rotorwatch.monitor.position.analyser import PositionBaseline
from rotorwatch.monitor.profile import ANALYSERS, PointProfile, Profile
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.plant.schema import Machine
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS
from rotorwatch.signals.waveform import Capture

LEAST_RECORDS = 3
LINE_BINS = 2.5
"""Either side of a line: a Hann peak's own width, wherever between two bins it lies."""
COVERING_SPREAD = 1 / 3
"""Of the distance from the middle to either of two means. Each analyser allows more than three spreads."""


def accept(
    machine: Machine, profile: Profile, captures: Iterable[Capture], line: tuple[str, float] | None = None
) -> tuple[Profile, Commissioned]:
    """The widened profile, and what the captures alone would give. What was normal before stays so.

    With `line`, a point and an order of its shaft, only that frequency is taken in, on every point.
    """
    shown = commission(machine, captures)
    points = dict(profile.points)
    for name, new in shown.profile.points.items():
        if name not in points or shown.used[name] < LEAST_RECORDS:
            continue
        old, order = points[name].in_unit(new.unit), None
        if line:
            ratio = machine.speed_ratio(*(machine.shaft_of(machine.point(each)) for each in (line[0], name)))
            if ratio is None or not old.bands:
                continue
            order = line[1] * ratio
        points[name] = _joined(old, new, order)
    if points == profile.points:
        raise InputError(
            f"it needs {LEAST_RECORDS} steady records, and for a line at a speed of the baseline"
        )
    return profile.with_points(points), shown


def _joined(old: PointProfile, new: PointProfile, order: float | None) -> PointProfile:
    if not old.bands:  # thrust
        positions = zip(old.position, new.position, strict=False)
        return old.model_copy(
            update={"position": tuple(_position(*pair) for pair in positions) or old.position}
        )
    alike = [covering(old, band.rpm) for band in new.bands]
    if order is None:
        old = with_bands(old, new, [index for index, known in enumerate(alike) if not known])
    bands = list(old.bands)
    parts: dict[str, list[Any]] = {
        name: list(getattr(old, name)) or [None] * len(bands) for name in ANALYSERS
    }
    for index, band in enumerate(new.bands):
        learned = {name: own[index] if (own := getattr(new, name)) else None for name in ANALYSERS}
        for at in alike[index]:
            before, rms = parts["rotor"][at], max(bands[at].rms, band.rms)
            parts["rotor"][at] = after = _rotor(before, new.rotor[index], order)
            if (wide := parts["wideband"][at]) and learned["wideband"]:
                parts["wideband"][at] = wide.taking_in(learned["wideband"], order)
            if order is None:
                parts["position"][at] = _position(parts["position"][at], learned["position"])
                parts["bearing"][at] = learned["bearing"] or parts["bearing"][at]  # it looks only for growth
                parts["wideband"][at] = parts["wideband"][at] or learned["wideband"]
            else:  # a Hann window spreads a tone's power over 1.5 bins
                power = (
                    (np.square(after.mean) - np.square(before.mean)).sum()
                    * after.revolutions
                    / REVOLUTIONS
                    / 3
                )
                rms = min(rms, float(np.sqrt(bands[at].rms ** 2 + power)))
            bands[at] = bands[at].model_copy(update={"rms": rms})
    kept = {name: tuple(part) if any(part) else () for name, part in parts.items()}
    return old.model_copy(update=kept | {"bands": tuple(bands)})


def _rotor(old: RotorBaseline, new: RotorBaseline, order: float | None) -> RotorBaseline:
    taken = np.ones(len(ORDERS), bool)
    if order is not None:
        taken = np.abs(ORDERS - order) <= LINE_BINS / new.revolutions
        # A harmonic is not taken in with its neighbour.
        taken[REVOLUTIONS::REVOLUTIONS] &= abs(order - round(order)) < 1 / new.revolutions
    changes: dict[str, Any] = {
        name: np.maximum(getattr(old, name), taken * np.array(getattr(new, name))).tolist()
        for name in ("mean", "spread")
    }
    for harmonic, name in enumerate(("one_x", "two_x"), start=1):
        if taken[harmonic * REVOLUTIONS]:
            changes[name] = _phasor(getattr(old, name), getattr(new, name))
    return old.model_copy(update=changes)


def _phasor(old: Phasor | None, new: Phasor | None) -> Phasor | None:
    if not (old and new):
        return old
    middle = (complex(old) + complex(new)) / 2
    spread = max(old.spread, new.spread) + COVERING_SPREAD * abs(complex(new) - middle)
    return old.model_copy(update={"real": middle.real, "imag": middle.imag, "spread": spread})


def _position(old: PositionBaseline | None, new: PositionBaseline | None) -> PositionBaseline | None:
    if not (old and new and old.from_gap == new.from_gap):
        return old
    middle = (old.mean + new.mean) / 2
    spread = max(old.spread, new.spread) + COVERING_SPREAD * abs(new.mean - middle)
    return old.model_copy(update={"mean": middle, "spread": spread})
