"""The rotor analyser: reference, change, discriminator, naming."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from math import nan
from pathlib import Path

import numpy as np

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.measure.bands import HealthyRunning
from rotorwatch.monitor.measure.batch import Batch, Indices, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.models.network import SHIPPED, OnnxModel
from rotorwatch.monitor.rotor.absolute import Rules, absolute_references
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.change import FEATURES_NAME, Change, Running, measure_change
from rotorwatch.monitor.rotor.naming import Subject, name_faults
from rotorwatch.monitor.rotor.plans import Plan, Plans
from rotorwatch.monitor.rotor.reference import HARMONICS, REFERENCE, References
from rotorwatch.signals.spectra import REVOLUTIONS, Amplitudes
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import Evidence, Fault

CLASSES: tuple[FaultType, ...] = (
    "oil_whirl", "misalignment", "imbalance", "surge", "rub", "oil_whip", "looseness", "unknown",
)  # fmt: skip
_WHOLE = np.dtype((np.void, REFERENCE.itemsize))


class RotorAnalyser:
    model: OnnxModel | None

    def __init__(self, learned: Mapping[Channel, Sequence[RotorBaseline]], model: Path | None) -> None:
        self._plans = {channel: Plans(channel, baselines) for channel, baselines in learned.items()}
        self.model = OnnxModel(model or SHIPPED / "rotor.onnx", features=FEATURES_NAME, classes=CLASSES)

    @staticmethod
    def learn(channel: Channel, healthy: HealthyRunning) -> list[RotorBaseline]:
        return [RotorBaseline.of(records) for records in healthy.bands]

    def examine(self, batch: Batch) -> dict[int, Findings]:
        plans, references, change = self.compare(batch)
        found = {index: plan.unjudged for index, plan in enumerate(plans) if plan.unjudged}
        faults = self._named(batch, plans, change) if change.peaks else {}
        # What lies above 16X, or is spread too thin for any one line, still shows in the RMS.
        for index in np.flatnonzero(batch.measured.rms > references["rms_limit"]).tolist():
            if not faults.get(index) and (row := batch.rows[index]).band is not None:
                evidence = Evidence("overall", 0.0, 0.0, row.overall, row.channel.bands[row.band].overall)
                faults[index] = [
                    Fault("unknown", 1.0, 2, (evidence,), "The level has risen without any one line.")
                ]
        for index, own in faults.items():
            found[index] = Findings(own, *found[index][1:]) if index in found else Findings(own)
        return found

    def compare(self, batch: Batch) -> tuple[list[Plan], References, Change]:
        """Each waveform's plan and reference, and how it differs from that. Training starts here too."""
        sampled = zip(batch.rows, batch.measured.revolutions.tolist(), strict=False)
        plans = [self._plans[row.channel][row.regime, row.band, revolutions] for row, revolutions in sampled]
        references = np.frombuffer(bytearray().join([plan.reference for plan in plans]), REFERENCE)
        by_rules: defaultdict[Rules, list[int]] = defaultdict(list)
        for index, plan in enumerate(plans):
            if plan.rules:
                by_rules[plan.rules].append(index)
        for rules, indices in by_rules.items():
            # As raw bytes, since numpy copies records a field at a time.
            references.view(_WHOLE)[indices] = self._absolute(batch, rules, indices).view(_WHOLE)
        off_speed = np.array([row.off_speed for row in batch.rows[: len(plans)]], np.float32)
        running = Running(off_speed, partial(_critical_order, batch), partial(_precession, batch))
        return plans, references, measure_change(batch.measured, references, running)

    def _named(self, batch: Batch, plans: Sequence[Plan], change: Change) -> dict[int, list[Fault]]:
        assert self.model
        named = {}
        scores = self.model(change.features[list(change.peaks)]).tolist()
        for (index, peaks), own in zip(change.peaks.items(), scores, strict=True):
            row, baseline = batch.rows[index], plans[index].baseline
            subject = Subject(
                rpm=row.rpm or 0.0,
                gain=row.channel.gain,
                one_x=(baseline.mean if baseline else batch.measured.amplitudes[index].tolist())[REVOLUTIONS],
                baseline=baseline.mean if baseline else None,
                other_shafts=self._other_shafts(batch, row),
                excluded=self._plans[row.channel].excluded,
            )
            faults = name_faults(dict(zip(CLASSES, own, strict=True)), peaks, subject)
            named[index] = [f for f in faults if row.regime == "steady" or FAULTS[f.type].in_transients]
        return named

    def _absolute(self, batch: Batch, rules: Rules, indices: list[int]) -> References:
        alerts, known = [], np.full((len(indices), 15), np.inf, np.float32)
        for at, index in enumerate(indices):
            channel, rpm = batch.rows[index].channel, batch.rows[index].rpm or 0.0
            plans = self._plans[channel]
            alerts.append(plans.limits.alert(rpm) / channel.gain)
            if channel.bands:
                known[at] = plans.baselines[channel.nearest_band(rpm) or 0].mean[HARMONICS]
        return absolute_references(
            rules, batch.measured.amplitudes[indices], np.array(alerts, np.float32), known
        )

    def _other_shafts(self, batch: Batch, row: Row) -> dict[str, float]:
        """By gear ratio where they are geared to this shaft, and else by their keyphasors or rated speeds."""
        plans, capture = self._plans[row.channel], batch.captures[row.capture_index]
        orders, channels = plans.geared_orders, batch.machines[capture.machine]
        for shaft in plans.free_shafts:
            speeds = (
                waveform.rpm for waveform in capture.waveforms if channels[waveform.point].shaft is shaft
            )
            if other_rpm := next(speeds, None) or row.channel.machine.rated_rpm(shaft):
                orders = orders | {shaft.name: other_rpm / (row.rpm or nan)}
        return orders


def _critical_order(batch: Batch, indices: Indices) -> Amplitudes:
    criticals = [batch.rows[index].channel.shaft.first_critical_rpm or nan for index in indices.tolist()]
    return np.asarray(criticals / batch.measured.rpm[indices], np.float32)


def _precession(batch: Batch, indices: Indices, lines: Indices) -> Amplitudes:
    if not batch.partners:
        return np.zeros(len(indices), np.float32)
    forward, reverse = batch.circles(indices, lines)
    return np.asarray((forward - reverse) / (forward + reverse + 1e-30))
