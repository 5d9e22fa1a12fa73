"""Algorithm 1 as shipped: healthy records plus fault lines, turned into features by `Monitor`'s own code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from rotorwatch.monitor.measure.healthy import Record, band_of
from rotorwatch.monitor.measure.measurement import Measurement, measure, window_shape
from rotorwatch.monitor.rotor.absolute import Rules, absolute_references
from rotorwatch.monitor.rotor.analyser import CLASSES
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.change import Running, measure_change
from rotorwatch.monitor.rotor.reference import HARMONICS, References, baseline_reference
from rotorwatch.signals.spectra import LINES, REVOLUTIONS, SAMPLES_PER_REV
from rotorwatch.signals.waveform import Samples, Waveform
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch_training.rotor.virtual_faults import FAULTS, Signature
from rotorwatch_training.rotor.virtual_machines import VirtualMachine

RECORDS_A_MACHINE = 48
FAULT_COUNTS = (0.14, 0.56, 0.28, 0.02)
"""The shares of records with no fault, one, two and three."""
PREVALENCE = np.array([1.0, 1.0, 1.0, 1.0, 2.4, 0.35, 1.0, 1.3])
"""In the order of `CLASSES`. Rub has the most forms to learn."""
ALIGNED = 0.1
"""Of all faults: even phases hint at contact, but do not prove it."""
RUB_WITH_ITS_CAUSE = 0.4
"""Rubs are mostly secondary: unbalance or misalignment has used up the clearance."""
WITHOUT_BASELINE = 0.1
UNCHANGED_KEPT = 0.1
"""A record with no material change is healthy whatever the network says, so few are needed."""
_RIVALS = ({"oil_whirl", "oil_whip"}, {"rub", "looseness"})
"""Never put together: one spectrum could not tell the pair from either."""


class Labelled(NamedTuple):
    features: NDArray[np.float32]
    labels: NDArray[np.float32]
    """One column a class."""

    @classmethod
    def joined(cls, parts: Sequence["Labelled"]) -> "Labelled":
        return cls(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


def virtual_samples(machine: VirtualMachine, rng: Generator) -> Labelled:
    """Commission the machine on its own healthy records, then judge records with faults added."""
    names = [_draw_faults(rng) for _ in range(RECORDS_A_MACHINE)]
    paired = rng.random() < 0.55 and not machine.sensor.casing
    faults = [_signatures(together, rng, paired=paired) for together in names]
    for signature in (signature for signatures in faults for signature in signatures):
        signature.aligned = rng.random() < ALIGNED
    records = [machine.record(rng, signatures, drift=rng.uniform(1, 2)) for signatures in faults]
    measured = _measured(machine, records)

    precession = np.array([_precession(signatures, rng) * paired for signatures in faults], np.float32)
    critical = np.array([_critical_order(signatures) for signatures in faults], np.float32)
    running = Running(
        np.zeros(len(records), np.float32), critical.__getitem__, lambda rows, at: precession[rows, at]
    )
    change = measure_change(measured, _references(machine, measured, rng), running)
    kept = [row in change.peaks or rng.random() < UNCHANGED_KEPT for row in range(len(records))]
    labels = np.array([[name in together for name in CLASSES] for together in names], np.float32)
    return Labelled(change.features[kept], labels[kept])


def _draw_faults(rng: Generator) -> list[FaultType]:
    while True:
        drawn = rng.choice(
            len(CLASSES), rng.choice(4, p=FAULT_COUNTS), replace=False, p=PREVALENCE / PREVALENCE.sum()
        )
        names = [CLASSES[index] for index in drawn]
        if names == ["rub"] and rng.random() < RUB_WITH_ITS_CAUSE:
            names.append("imbalance" if rng.random() < 0.5 else "misalignment")
        if not any(rivals <= set(names) for rivals in _RIVALS):
            return names


def _signatures(names: Sequence[FaultType], rng: Generator, *, paired: bool) -> list[Signature]:
    """A rub hidden under a misalignment's harmonics is drawn again: its label would teach guessing."""
    while True:
        drawn = {name: FAULTS[name](rng) for name in names}
        if not paired and any(signature.needs_pair for signature in drawn.values()):
            continue
        hideable = [drawn[name] for name in ("rub", "looseness") if name in drawn]
        if "misalignment" not in drawn or all(s.stands_out_beside(drawn["misalignment"]) for s in hideable):
            return list(drawn.values())


def _measured(machine: VirtualMachine, records: Sequence[Samples]) -> Measurement:
    measured = measure(
        [Waveform("", r, "um", 3000.0, SAMPLES_PER_REV, keyphased=machine.keyphased) for r in records]
    )
    measured.synchronous[:] = not machine.speed_error
    return measured


def _references(machine: VirtualMachine, measured: Measurement, rng: Generator) -> References:
    healthy = _measured(machine, [machine.record(rng) for _ in range(rng.integers(10, 24))])
    if rng.random() < WITHOUT_BASELINE:
        count = len(measured.rpm)
        known = healthy.amplitudes[:, HARMONICS].mean(axis=0) * np.float32(rng.choice([1, np.inf]))
        rules = Rules(machine.sensor, window_shape(machine.revolutions)[0], fluid_film=True)
        alert = np.full(count, rng.uniform(1.5, 5), np.float32)
        return absolute_references(rules, measured.amplitudes, alert, np.tile(known, (count, 1)))
    records = [Record.of(healthy, row) for row in range(len(healthy.rpm))]
    learned = band_of(records), RotorBaseline.of(records)
    return baseline_reference(*learned, machine.sensor, machine.revolutions).repeat(len(measured.rpm))


def _precession(signatures: Sequence[Signature], rng: Generator) -> NDArray[np.float64]:
    """At each line of the spectrum: that of the greatest tone there."""
    precession, tones = rng.uniform(-1, 1, LINES), []
    for signature in signatures:
        free = sorted((size, abs(order)) for order, size in signature.lines if order % 1)
        if free and (lead := signature.precession) is not None:
            others = rng.normal(lead, 0.1 if abs(lead) < 0.2 else 0.6, len(free) - 1).clip(-1, 1)
            tones += [(*tone, way) for tone, way in zip(free, [*others, lead], strict=True)]
    for _, order, way in sorted(tones):
        line = round(order * REVOLUTIONS)
        precession[max(line - 1, 0) : line + 2] = way
    return precession


def _critical_order(signatures: Sequence[Signature]) -> float:
    return next((signature.critical_order for signature in signatures if signature.critical_order), np.nan)
