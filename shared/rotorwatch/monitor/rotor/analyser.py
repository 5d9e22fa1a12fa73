"""The rotor analyser: reference, change, discriminator, naming."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import repeat
from math import nan
from pathlib import Path

import numpy as np

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.measure.batch import Batch, Indices, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.monitor.models.network import SHIPPED, OnnxModel
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.absolute import Rules
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.bow import bow_of
from rotorwatch.monitor.rotor.change import Change, Running, measure_change
from rotorwatch.monitor.rotor.choice import Scores
from rotorwatch.monitor.rotor.features import FEATURES_NAME, samples_of
from rotorwatch.monitor.rotor.naming import Subject, name_faults
from rotorwatch.monitor.rotor.peaks import Peak, find_peaks
from rotorwatch.monitor.rotor.plans import Plan, Plans
from rotorwatch.monitor.rotor.reference import REFERENCE, References
from rotorwatch.monitor.rotor.unlearned import stand_in_references, unusual
from rotorwatch.monitor.rotor.witnesses import (
    common_lines,
    denial,
    impacts,
    mains_on_one_x,
    scratch_lines,
    within_loads_reach,
)
from rotorwatch.signals.spectra import REVOLUTIONS, Amplitudes, Lines
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import Evidence, Fault
from rotorwatch.verdicts.wording import sentences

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
        faults = self._named(batch, plans, change) if change else {}
        # What no line accounts for, or no class has a place for, is still a change.
        for index in (batch.measured.rms > references["rms_limit"]).nonzero()[0].tolist():
            faults[index] = faults.get(index) or _risen(batch.rows[index])
        found = {}
        if special := [index for index, plan in enumerate(plans) if plan.unjudged or plan.rules]:
            found = {index: unjudged for index in special if (unjudged := plans[index].unjudged)}
            steady = [
                index for index in special if plans[index].rules and batch.rows[index].regime == "steady"
            ]
            for index, fault in unusual(batch, steady, self._plans):
                faults[index] = faults.get(index) or [fault]
            for index in special:
                if (row := batch.rows[index]).regime in ("slow_roll", "transient"):
                    for bow in bow_of(batch, index, self._plans[row.channel].guard):
                        faults[index] = [bow, *faults.get(index, ())]
        for index, own in faults.items():
            found[index] = Findings(own, *found[index][1:]) if index in found else Findings(own)
        return found

    def compare(self, batch: Batch) -> tuple[list[Plan], References, Change | None]:
        """Each waveform's plan and reference, and how it differs from that. Training starts here too."""
        sampled, all_plans = zip(batch.rows, batch.measured.revolutions.tolist(), strict=False), self._plans
        plans = [all_plans[row.channel][row.regime, row.band, revolutions] for row, revolutions in sampled]
        references = np.frombuffer(bytearray().join([plan.reference for plan in plans]), REFERENCE)
        by_rules: defaultdict[Rules, list[int]] = defaultdict(list)
        for index, plan in enumerate(plans):
            if plan.rules:
                by_rules[plan.rules].append(index)
        for rules, indices in by_rules.items():
            own = stand_in_references(batch, rules, indices, all_plans)
            if len(indices) == len(plans):
                references = own
            else:  # as raw bytes, since numpy copies records a field at a time
                references.view(_WHOLE)[indices] = own.view(_WHOLE)
        running = Running(
            [row.off_speed for row in batch.rows[: len(plans)]],
            batch.partners,
            partial(_circle_weights, batch),
            partial(_critical_order, batch),
        )
        return plans, references, measure_change(batch.measured, references, running)

    def _named(self, batch: Batch, plans: Sequence[Plan], change: Change) -> dict[int, list[Fault]]:
        assert self.model
        found = find_peaks(batch.measured, change)
        if not (listed := found.listed()):
            return {}
        samples = samples_of(change, found)
        scores = list(map(dict, map(zip, repeat(CLASSES), self.model(samples.features).tolist())))
        indices, of_row = change.rows.tolist(), samples.of_row.tolist()
        peaks = {indices[at]: own for at, own in listed.items()}
        return {
            indices[at]: self._faults(batch, indices[at], plans, peaks, scores[of_row[at]]) for at in listed
        }

    def _faults(
        self,
        batch: Batch,
        index: int,
        plans: Sequence[Plan],
        peaks: Mapping[int, Sequence[Peak]],
        scores: Scores,
    ) -> list[Fault]:
        row, baseline, partner = batch.rows[index], plans[index].baseline, batch.partners.get(index)
        point, own, usual = self._plans[row.channel], peaks[index], baseline.mean if baseline else None
        one_x = usual[REVOLUTIONS] if usual else batch.measured.amplitudes.item(index, REVOLUTIONS)
        foreign = scratch_lines(batch, index, own) if len(own) >= tuning.SCRATCH_HARMONICS else {}
        theirs = None
        if partner is not None:
            theirs = peaks.get(partner, ())
            foreign |= common_lines(batch, index, partner, own)
            foreign |= mains_on_one_x(batch, index, partner, baseline, plans[partner].baseline)
        others = point.other_shafts(batch, row)
        subject = Subject(
            row.rpm or 0.0, row.channel.gain, one_x, usual, others, point.excluded, theirs, foreign
        )
        faults = name_faults(scores, own, subject)
        if row.channel.casing and faults and (struck := impacts(batch, index)):
            # Impacts fill every order, and so pass for many faults.
            faults = [struck, *(f for f in faults if f.type not in FAULTS["outer_race"].symptoms)]
        for fault in faults:
            if fault.type == "imbalance" and baseline and within_loads_reach(batch, index, baseline):
                fault.grade, fault.note = 1, sentences(fault.note, "A change of load can move 1X as far.")
            if partner is not None and (denied := denial(batch, partner, plans[partner].baseline, fault)):
                fault.note = sentences(fault.note, denied)
        return faults if row.regime == "steady" else [f for f in faults if FAULTS[f.type].in_transients]


def _risen(row: Row) -> list[Fault]:
    """What lies above 16X, or is spread too thin for any one line, still shows in the RMS."""
    if row.band is None:
        return []
    evidence = Evidence("overall", 0.0, 0.0, row.overall, row.channel.bands[row.band].overall)
    return [Fault.by_rule("unknown", 2, evidence, "The level has risen without any one line.")]


def _critical_order(batch: Batch, indices: Indices) -> Amplitudes:
    rows = map(batch.rows.__getitem__, indices.tolist())
    return np.array(
        [(row.channel.shaft.first_critical_rpm or nan) / (row.rpm or nan) for row in rows], np.float32
    )


def _circle_weights(batch: Batch, indices: Indices) -> Lines:
    pairings = [batch.rows[at].channel.pairing if at in batch.partners else None for at in indices.tolist()]
    return np.array([(each.own, each.other) if each else (0j, 0j) for each in pairings], np.complex64)
