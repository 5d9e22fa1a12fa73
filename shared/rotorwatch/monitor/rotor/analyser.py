"""The rotor analyser: reference, change, discriminator, naming."""

from collections import defaultdict
from functools import partial
from math import nan
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.monitor.batch import Batch
from rotorwatch.monitor.onnx_model import SHIPPED, OnnxModel
from rotorwatch.monitor.reading import Evidence, Fault, FaultType
from rotorwatch.monitor.rotor import reference
from rotorwatch.monitor.rotor.absolute import Rules, absolute_rows
from rotorwatch.monitor.rotor.change import FEATURES_NAME, Change, Indices, Running, measure_change
from rotorwatch.monitor.rotor.naming import INSTABILITIES, Subject, name_faults
from rotorwatch.signals.orbits import full_spectrum
from rotorwatch.signals.spectra import REVOLUTIONS, Amplitudes

CLASSES: tuple[FaultType, ...] = (
    "oil_whirl", "misalignment", "imbalance", "surge", "rub", "oil_whip", "looseness", "unknown",
)  # fmt: skip
_NOTHING = reference.blank_rows(1, reference.Sensor(casing=False, acceleration=False), REVOLUTIONS)[0]


class RotorAnalyser:
    def __init__(self, model: Path | None = None) -> None:
        self.model = OnnxModel(model or SHIPPED / "rotor.onnx", features=FEATURES_NAME)
        if self.model.classes != CLASSES:
            raise InputError(f"{model}: its classes are not {', '.join(CLASSES)}")

    def examine(self, batch: Batch, partners: dict[int, int]) -> dict[int, list[Fault]]:
        """The faults of each row that has any."""
        references = _references(batch)
        change = change_of(batch, partners, references)
        scores = self.model(change.features)
        found = {}
        for row, peaks in change.peaks.items():
            plan = batch.plans[row]
            faults = name_faults(
                dict(zip(CLASSES, scores[row].tolist(), strict=True)), peaks, _subject(batch, row)
            )
            if plan and plan.regime == "transient":
                faults = [fault for fault in faults if fault.type in INSTABILITIES]
            if faults:
                found[row] = faults
        # What lies above 16X, or is spread too thin for any one line, still shows in the RMS.
        for row in np.flatnonzero(batch.measured.rms > references[:, reference.RMS_LIMIT]).tolist():
            plan = batch.plans[row]
            if row not in found and plan and plan.baseline:
                evidence = Evidence("overall", 0.0, 0.0, batch.overall(row), plan.baseline.overall)
                found[row] = [
                    Fault("unknown", 1.0, 2, (evidence,), "The level has risen without any one line.")
                ]
        return found


def change_of(
    batch: Batch, partners: dict[int, int], references: NDArray[np.float32] | None = None
) -> Change:
    running = Running(
        np.array(batch.off_speed, np.float32),
        partial(_critical_order, batch),
        partial(_precession, batch, partners),
    )
    return measure_change(batch.measured, _references(batch) if references is None else references, running)


def _references(batch: Batch) -> NDArray[np.float32]:
    plans = batch.plans
    if plans[0] and plans[0].reference is not None and plans.count(plans[0]) == len(plans):
        return plans[0].reference[None]
    by_rules: defaultdict[Rules, list[int]] = defaultdict(list)
    for row, plan in enumerate(plans):
        if plan and plan.rules:
            by_rules[plan.rules].append(row)
    absolute = [(rows, _absolute_rows(batch, rules, rows)) for rules, rows in by_rules.items()]
    if absolute and len(absolute[0][0]) == len(plans):
        return absolute[0][1]
    references = np.array(
        [_NOTHING if not plan or plan.reference is None else plan.reference for plan in plans]
    )
    for rows, their_references in absolute:
        references[rows] = their_references
    return references


def _absolute_rows(batch: Batch, rules: Rules, rows: list[int]) -> NDArray[np.float32]:
    alerts, known = [], np.full((len(rows), 15), np.inf, np.float32)
    for index, row in enumerate(rows):
        channel, rpm = batch.channels[row], batch.measured.rpm[row] or 0.0
        alerts.append(channel.limits.alert(rpm) / channel.gain)
        if channel.baselines and (nearest := channel.nearest_baseline(rpm)):
            known[index] = nearest.mean[reference.HARMONICS]
    return absolute_rows(rules, batch.measured.amplitudes[rows], np.array(alerts, np.float32), known)


def _critical_order(batch: Batch, rows: Indices) -> Amplitudes:
    rpm = batch.measured.rpm
    orders = [
        (batch.channels[row].shaft.first_critical_rpm or nan) / (rpm[row] or nan) for row in rows.tolist()
    ]
    return np.array(orders, np.float32)


def _precession(batch: Batch, partners: dict[int, int], rows: Indices, lines: Indices) -> Amplitudes:
    if not partners:
        return np.zeros(len(rows), np.float32)
    forward, reverse = circles(batch, partners, rows, lines)
    return np.asarray((forward - reverse) / (forward + reverse + 1e-30))


def circles(
    batch: Batch, partners: dict[int, int], rows: Indices, lines: Indices | int, *, compensated: bool = False
) -> tuple[Amplitudes, Amplitudes]:
    """The forward and reverse radii of these rows' lines: zero for a row with no partner."""
    own = rows.tolist()
    others = [partners.get(row, row) for row in own]
    pairings = [batch.channels[row].pairing if row in partners else None for row in own]
    weights = np.array([pairing[1:] if pairing else (0j, 0j) for pairing in pairings]).reshape(-1, 2)
    x, y = batch.measured.lines[rows, lines], batch.measured.lines[others, lines]
    if compensated:
        x, y = (
            values - np.array([batch.runout(row) or 0j for row in indices], np.complex64)
            for values, indices in ((x, own), (y, others))
        )
    return full_spectrum(x, y, weights[:, 0], weights[:, 1])


def _subject(batch: Batch, row: int) -> Subject:
    channel, measured, plan = batch.channels[row], batch.measured, batch.plans[row]
    rpm = cast(float, measured.rpm[row])
    mean = plan.baseline.mean if plan and plan.baseline else None
    one_x = mean[REVOLUTIONS] if mean else float(measured.amplitudes[row, REVOLUTIONS])
    return Subject(rpm, channel.gain, one_x, mean, _other_shafts(batch, row, rpm), channel.excluded)


def _other_shafts(batch: Batch, row: int, rpm: float) -> dict[str, float]:
    """By gear ratio where they are geared to this shaft, and else by their own keyphasors or rated speeds."""
    channel, capture = batch.channels[row], batch.captures[row]
    orders = channel.geared_orders
    for shaft in channel.free_shafts:
        channels = batch.machines[capture.machine]
        speeds = (waveform.rpm for waveform in capture.waveforms if channels[waveform.point].shaft is shaft)
        if other_rpm := next(speeds, None) or channel.machine.rated_rpm(shaft):
            orders = orders | {shaft.name: other_rpm / rpm}
    return orders
