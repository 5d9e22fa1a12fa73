"""The rotor analyser: reference, change, discriminator, naming."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from math import inf, nan
from pathlib import Path

import numpy as np

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.measure.batch import Batch, Indices, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.monitor.measure.measurement import window_shape
from rotorwatch.monitor.models.network import SHIPPED, OnnxModel
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.absolute import Rules, absolute_references
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.bow import bow_of
from rotorwatch.monitor.rotor.change import FEATURES_NAME, Change, Running, measure_change
from rotorwatch.monitor.rotor.naming import Subject, name_faults
from rotorwatch.monitor.rotor.plans import Plan, Plans
from rotorwatch.monitor.rotor.reference import HARMONICS, REFERENCE, References, skirts
from rotorwatch.monitor.rotor.witnesses import denial, foreign_lines, within_loads_reach
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS, Amplitudes
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Evidence, Fault
from rotorwatch.verdicts.wording import sentences

CLASSES: tuple[FaultType, ...] = (
    "oil_whirl", "misalignment", "imbalance", "surge", "rub", "oil_whip", "looseness", "unknown",
)  # fmt: skip
_WHOLE = np.dtype((np.void, REFERENCE.itemsize))
_UNLOCKED = (ORDERS > 0.5) & (ORDERS % 1 > 0) & ~skirts(REVOLUTIONS)
"""The lines that absolute rules have no fault for."""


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
        # What no line accounts for, or no class has a place for, is still a change.
        risen = np.flatnonzero(batch.measured.rms > references["rms_limit"]).tolist()
        unlearned = [
            index for index, plan in enumerate(plans) if plan.rules and batch.rows[index].regime == "steady"
        ]
        for index, fault in chain(_risen(batch, risen), self._unusual(batch, unlearned)):
            faults[index] = faults.get(index) or [fault]
        for index, row in enumerate(batch.rows[: len(plans)]):
            if row.regime in ("slow_roll", "transient"):
                for bow in bow_of(batch, index, self._plans[row.channel].guard):
                    faults[index] = [bow, *faults.get(index, ())]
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
                foreign=foreign_lines(batch, index, peaks),
            )
            faults = name_faults(dict(zip(CLASSES, own, strict=True)), peaks, subject)
            if faults and _has_impacts(batch, index):  # they fill every order, and so pass for many faults
                faults = [_impacts(row), *(f for f in faults if f.type not in FAULTS["outer_race"].symptoms)]
            if baseline:
                _qualify(faults, batch, index, plans)
            named[index] = [f for f in faults if row.regime == "steady" or FAULTS[f.type].in_transients]
        return named

    def _absolute(self, batch: Batch, rules: Rules, indices: list[int]) -> References:
        alerts, known = [], np.full((len(indices), 15), np.inf, np.float32)
        for at, index in enumerate(indices):
            row = batch.rows[index]
            channel, plans = row.channel, self._plans[row.channel]
            alerts.append(plans.guard.alert_level(row) / channel.gain)
            if channel.bands:
                known[at] = plans.baselines[channel.nearest_band(row.rpm or 0.0) or 0].mean[HARMONICS]
            elif (earlier := _earlier(batch, row)) and earlier.one_x and earlier.two_x:
                alerts[at] = min(alerts[at], tuning.GROWTH * earlier.one_x.amplitude / channel.gain)
                known[at, 1] = earlier.two_x.amplitude / channel.gain
        return absolute_references(
            rules, batch.measured.amplitudes[indices], np.array(alerts, np.float32), known
        )

    def _unusual(self, batch: Batch, indices: list[int]) -> Iterator[tuple[int, Fault]]:
        """With no baseline: a large line of no shaft's, sharp impacts, or a level far above an earlier
        one."""
        if not indices:
            return
        amplitudes = batch.measured.amplitudes[indices]
        lines = (amplitudes * _UNLOCKED).argmax(axis=1)
        sizes = amplitudes[np.arange(len(indices)), lines]
        large = sizes > tuning.FOREIGN_SHARE * amplitudes[:, HARMONICS][:, :4].max(axis=1)
        for index, line, size, is_large in zip(
            indices, lines.tolist(), sizes.tolist(), large.tolist(), strict=True
        ):
            row, order = batch.rows[index], line / REVOLUTIONS
            if is_large and self._is_foreign(batch, index, line, size * row.channel.gain):
                evidence = Evidence("direct", order, order * (row.rpm or 0) / 60, size * row.channel.gain)
                yield (
                    index,
                    Fault.by_rule("unknown", 2, evidence, "No healthy shaft shows so large a line there."),
                )
            elif _has_impacts(batch, index):
                yield index, _impacts(row)
            elif (earlier := _earlier(batch, row)) and row.overall > tuning.LEVEL_GROWTH * (
                earlier.overall or inf
            ):
                evidence = Evidence("overall", 0.0, 0.0, row.overall, earlier.overall)
                yield (
                    index,
                    Fault.by_rule("unknown", 2, evidence, "The level has risen before a baseline is ready."),
                )

    def _is_foreign(self, batch: Batch, index: int, line: int, amplitude: float) -> bool:
        """Whether a line is a real one, on a shaft probe, and neither this shaft's nor another's."""
        row, spectrum = batch.rows[index], batch.measured.amplitudes[index]
        revolutions = window_shape(int(batch.measured.revolutions[index]))[0]
        others = [
            multiple * order for order in self._other_shafts(batch, row).values() for multiple in (1, 2, 3)
        ]
        return (
            not (row.channel.casing or skirts(revolutions)[line])
            and spectrum[line] > tuning.ABOVE_FLOOR * np.median(spectrum)
            and amplitude > tuning.FOREIGN_ALERT_SHARE * self._plans[row.channel].guard.alert_level(row)
            and all(abs(line / REVOLUTIONS - order) > 2 / revolutions for order in others)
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


def _qualify(faults: Sequence[Fault], batch: Batch, index: int, plans: Sequence[Plan]) -> None:
    """Add what speaks against each fault of a row that has a baseline."""
    partner, baseline = batch.partners.get(index), plans[index].baseline
    for fault in faults:
        if fault.type == "imbalance" and baseline and within_loads_reach(batch, index, baseline):
            fault.grade, fault.note = 1, sentences(fault.note, "A change of load can move 1X as far.")
        if partner is not None and (theirs := plans[partner].baseline):
            fault.note = sentences(fault.note, denial(batch, partner, theirs, fault))


def _risen(batch: Batch, indices: list[int]) -> Iterator[tuple[int, Fault]]:
    """What lies above 16X, or is spread too thin for any one line, still shows in the RMS."""
    for index in indices:
        if (row := batch.rows[index]).band is not None:
            evidence = Evidence("overall", 0.0, 0.0, row.overall, row.channel.bands[row.band].overall)
            yield index, Fault.by_rule("unknown", 2, evidence, "The level has risen without any one line.")


def _has_impacts(batch: Batch, index: int) -> bool:
    return index in batch.measured.impacts and batch.rows[index].channel.casing


def _impacts(row: Row) -> Fault:
    usual = None if row.band is None else row.channel.bands[row.band].overall
    note = "Sharp impacts come more often than once a turn, as from a damaged bearing."
    return Fault.by_rule("unknown", 2, Evidence("overall", 0.0, 0.0, row.overall, usual), note)


def _earlier(batch: Batch, row: Row) -> PointLevels | None:
    """The levels that a point with no baseline had at this speed."""
    earlier = batch.earlier.get(row.channel.machine.name, {}).get(row.channel.name)
    comparable = earlier and earlier.rpm and abs((row.rpm or 0.0) / earlier.rpm - 1) < tuning.EARLIER_WITHIN
    return earlier if comparable and row.regime == "steady" else None


def _critical_order(batch: Batch, indices: Indices) -> Amplitudes:
    criticals = [batch.rows[index].channel.shaft.first_critical_rpm or nan for index in indices.tolist()]
    return np.asarray(criticals / batch.measured.rpm[indices], np.float32)


def _precession(batch: Batch, indices: Indices, lines: Indices) -> Amplitudes:
    if not batch.partners:
        return np.zeros(len(indices), np.float32)
    forward, reverse = batch.circles(indices, lines)
    return np.asarray((forward - reverse) / (forward + reverse + 1e-30))
