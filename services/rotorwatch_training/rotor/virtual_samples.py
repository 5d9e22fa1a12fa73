"""Algorithm 1 as shipped: healthy records plus fault lines, turned into features by `Monitor`'s own code."""

from collections.abc import Sequence
from math import cos, sin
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
from rotorwatch.monitor.rotor.features import FEATURES, samples_of
from rotorwatch.monitor.rotor.peaks import find_peaks
from rotorwatch.monitor.rotor.reference import HARMONICS, REFERENCE, References, baseline_reference
from rotorwatch.signals.spectra import REVOLUTIONS, SAMPLES_PER_REV
from rotorwatch.signals.waveform import Samples, Waveform
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch_training.rotor.signature import Signature
from rotorwatch_training.rotor.virtual_faults import FAULTS
from rotorwatch_training.rotor.virtual_machines import VirtualMachine

RECORDS_A_MACHINE = 40
FAULT_COUNTS = (0.06, 0.58, 0.34, 0.02)
"""The shares of records with no fault, one, two and three."""
PREVALENCE = np.array([1.3, 1.7, 1.4, 1.2, 2.6, 0.3, 1.9, 2.0])
"""In the order of `CLASSES`. Rub has the most forms to learn."""
ALIGNED = 0.1
"""Of all faults: even phases hint at contact, but do not prove it."""
RUB_WITH_ITS_CAUSE = 0.4
"""Rubs are mostly secondary: unbalance or misalignment has used up the clearance."""
MISALIGNED_AND_UNBALANCED = 0.15
SURGE_WITH_WHIRL = 0.15
"""Two lines below 1X must not always be a belt or a rub."""
WITHOUT_BASELINE = 0.1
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
    """Commission the machine on its own healthy records, then judge records with faults added.

    Shaft probes are judged as a pair, and X alone too, at two angles round the bearing."""
    names = [_draw_faults(rng) for _ in range(RECORDS_A_MACHINE)]
    faults = [_signatures(together, rng, machine) for together in names]
    for signature in (signature for signatures in faults for signature in signatures):
        signature.aligned = rng.random() < ALIGNED
    records = np.array([machine.record(rng, each, drift=rng.uniform(1, 2)) for each in faults])
    healthy = np.array([machine.record(rng) for _ in range(rng.integers(10, 20))])
    labels = np.array([[name in together for name in CLASSES] for together in names], np.float32)
    critical = np.array([_critical_order(signatures) for signatures in faults], np.float32).repeat(2)
    rows = np.arange(len(critical))  # X and Y by turns
    alone = Running(
        (),
        {},
        np.array([(1, 1j), (1j, 1)], np.complex64)[rows % 2].__getitem__,
        critical.__getitem__,
    )
    paired = alone._replace(partners=dict(enumerate((rows ^ 1).tolist())))
    shown_alone = np.array([not any(each.needs_pair for each in signatures) for signatures in faults])
    views = [(alone, shown_alone.repeat(2) & (rows % 2 == 0)), (paired, rows >= 0)]
    parts = [Labelled(np.empty((0, FEATURES), np.float32), labels[:0])]
    for angle in (0.0,) if machine.sensor.casing else (0.0, rng.uniform(0.5, 1.1)):
        turned = np.array([[cos(angle), sin(angle)], [-sin(angle), cos(angle)]], np.float32)
        measured = _measured(machine, turned @ records)
        references = _references(machine, _measured(machine, turned @ healthy), measured, rng)
        for running, wanted in views[: 1 if machine.sensor.casing else 2]:
            if change := measure_change(measured, references, running):
                samples = samples_of(change, find_peaks(measured, change))
                leads = change.rows[samples.leads]
                parts.append(Labelled(samples.features[wanted[leads]], labels[leads[wanted[leads]] // 2]))
    return Labelled.joined(parts)


def _draw_faults(rng: Generator) -> list[FaultType]:
    while True:
        drawn = rng.choice(
            len(CLASSES), rng.choice(4, p=FAULT_COUNTS), replace=False, p=PREVALENCE / PREVALENCE.sum()
        )
        names = [CLASSES[index] for index in drawn]
        if names == ["rub"] and rng.random() < RUB_WITH_ITS_CAUSE:
            names.append("imbalance" if rng.random() < 0.5 else "misalignment")
        if names == ["misalignment"] and rng.random() < MISALIGNED_AND_UNBALANCED:
            names.append("imbalance")
        if names == ["surge"] and rng.random() < SURGE_WITH_WHIRL:
            names.append("oil_whirl")
        if not any(rivals <= set(names) for rivals in _RIVALS):
            return names


def _signatures(names: Sequence[FaultType], rng: Generator, machine: VirtualMachine) -> list[Signature]:
    """A rub hidden under a misalignment's harmonics is drawn again: its label would teach guessing."""
    while True:
        drawn = {name: FAULTS[name](rng) for name in names}
        if machine.sensor.casing and any(signature.needs_pair for signature in drawn.values()):
            continue
        if machine.revolutions > REVOLUTIONS and any(each.orbit is not None for each in drawn.values()):
            continue
        if len(drawn) > 1 and any(each.needs_pair for each in drawn.values()) and rng.random() < 0.7:
            # such a rub can show almost anything, and would teach that a second fault may be anywhere
            continue
        hideable = [drawn[name] for name in ("rub", "looseness") if name in drawn]
        if "misalignment" not in drawn or all(s.stands_out_beside(drawn["misalignment"]) for s in hideable):
            return list(drawn.values())


def _measured(machine: VirtualMachine, records: Samples) -> Measurement:
    measured = measure(
        [
            Waveform("", probe, "um", 3000.0, SAMPLES_PER_REV, keyphased=machine.keyphased)
            for r in records
            for probe in r
        ]
    )
    measured.synchronous[:] = not machine.speed_error
    return measured


def _references(
    machine: VirtualMachine, healthy: Measurement, measured: Measurement, rng: Generator
) -> References:
    count = len(measured.rpm)
    if rng.random() < WITHOUT_BASELINE:
        known = healthy.amplitudes[:, HARMONICS].reshape(-1, 2, 15).mean(axis=0) * np.float32(
            rng.choice([1, np.inf])
        )
        rules = Rules(machine.sensor, window_shape(machine.revolutions)[0], fluid_film=True)
        alert = np.full(count, rng.uniform(1.5, 5), np.float32)
        return absolute_references(rules, measured.amplitudes, alert, np.tile(known, (count // 2, 1)))
    probes = [[Record.of(healthy, row) for row in range(probe, len(healthy.rpm), 2)] for probe in (0, 1)]
    both = [
        baseline_reference(band_of(own), RotorBaseline.of(own), machine.sensor, machine.revolutions)
        for own in probes
    ]
    return np.frombuffer(bytearray(b"".join(each.tobytes() for each in both) * (count // 2)), REFERENCE)


def _critical_order(signatures: Sequence[Signature]) -> float:
    return next((signature.critical_order for signature in signatures if signature.critical_order), np.nan)
