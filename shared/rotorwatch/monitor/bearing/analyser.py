"""Names a rolling-bearing fault with the stacked autoencoder, then checks and grades the answer."""

from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.baseline import BearingBaseline, learn
from rotorwatch.monitor.bearing.features import CLASSES, FEATURES, Description, describe
from rotorwatch.monitor.bearing.interference import least_prominence
from rotorwatch.monitor.bearing.survey import HARMONICS, Survey, survey
from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.healthy import HealthyRunning
from rotorwatch.monitor.models.network import SHIPPED, OnnxModel
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import LEVEL_EDGES_HZ, WHITENED
from rotorwatch.signals.units import detector_gain
from rotorwatch.signals.waveform import Waveform
from rotorwatch.verdicts.catalogue import BEARING_FAULTS
from rotorwatch.verdicts.reading import Evidence, Fault

MAX_EVIDENCE = 5


class BearingAnalyser:
    def __init__(
        self, learned: Mapping[Channel, Sequence[BearingBaseline | None]], model: Path | None
    ) -> None:
        self._learned = {
            channel: baselines
            for channel, baselines in learned.items()
            if channel.point.bearing
            or (channel.casing and channel.machine.bearing_type_of(channel.point) == "rolling")
        }
        self.model = load_model(model) if any(channel.point.bearing for channel in learned) else None

    @staticmethod
    def learn(channel: Channel, healthy: HealthyRunning) -> list[BearingBaseline | None]:
        if not (bearing := channel.point.bearing):
            return []
        speeds = ([record.rpm for record in records] for records in healthy.bands)
        return [
            learn([w for w in healthy.waveforms if min(rpms) <= (w.rpm or 0) <= max(rpms)], bearing)
            for rpms in speeds
        ]

    def examine(self, batch: Batch) -> dict[int, Findings]:
        return {
            index: self._examine(row) if row.regime == "steady" else Findings((), BEARING_FAULTS)
            for index, row in enumerate(batch.rows)
            if row.channel in self._learned and row.waveform and row.regime not in (None, "stopped")
        }

    def _examine(self, row: Row) -> Findings:
        channel, bearing, baselines = row.channel, row.channel.point.bearing, self._learned[row.channel]
        if not bearing:
            return Findings((), BEARING_FAULTS, "Bearing defects need the bearing's name or orders.")
        assert self.model and row.waveform and row.rpm
        near = channel.nearest_band(row.rpm) or 0
        serves = baselines and abs(row.rpm / channel.bands[near].rpm - 1) < tuning.SPEED_RANGE
        baseline, waveform = baselines[near] if serves else None, replace(row.waveform, rpm=row.rpm)
        return find_defects(self.model, waveform, bearing, baseline, channel.point.sensitivity)


def load_model(path: Path | None = None) -> OnnxModel:
    return OnnxModel(path or SHIPPED / "bearing.onnx", features=FEATURES, classes=CLASSES)


def find_defects(
    model: OnnxModel,
    waveform: Waveform,
    bearing: RollingBearing,
    baseline: BearingBaseline | None,
    sensitivity: float = 1.0,
) -> Findings:
    """Judge one finite record of a running machine, at its native sampling."""
    least_support = tuning.LEAST_SUPPORT / min(sensitivity, 1)  # any lower, noise would reach it
    record = survey(waveform, bearing)
    if isinstance(record, str):
        return Findings(not_assessed=BEARING_FAULTS, note=record)
    description = describe(record, bearing, baseline)
    louder = _louder(record, baseline, sensitivity) if baseline else None
    if not louder and description.support.max() < least_support:
        return Findings()  # whatever the model said would be vetoed below
    healthy, *scores = model(description.features[None])[0].tolist()
    fault = louder
    part = int(np.argmax(scores))
    if 1 - healthy >= (
        0.5 if description.support[part] >= tuning.OVERWHELMING_SUPPORT else tuning.FAULT_CONFIDENCE
    ):
        evidence, depth = _evidence(record, description, part, baseline, detector_gain(waveform.unit))
        # The veto: faint or smeared lines count only where the level has already shown a change.
        if louder or (evidence and description.support[part] >= least_support):
            grade = 1 + (
                bisect(tuning.GRADE_GROWTH, baseline.growth(record))
                if baseline
                else depth >= tuning.DEEP_LINE
            )
            fault = _defect(scores, grade, evidence + (louder.evidence if louder else ()))
    return Findings((fault,) if fault else ())


def _defect(scores: list[float], grade: int, evidence: tuple[Evidence, ...]) -> Fault:
    (first, score), (second, _), _ = sorted(
        zip(BEARING_FAULTS, scores, strict=True), key=lambda pair: -pair[1]
    )
    if score >= tuning.PART_CONFIDENCE:
        return Fault(first, round(score, 3), grade, evidence, found_by="model")
    note = f"Impacts repeat at a bearing's rate, but could come from the {first} or the {second}."
    return Fault("unknown", round(sum(scores), 3), grade, evidence, note.replace("_", " "), "model")


def _louder(record: Survey, baseline: BearingBaseline, sensitivity: float) -> Fault | None:
    """Rough running with no rate to it, as from spread damage, dirt, poor lubrication or cavitation."""
    growths = baseline.noise_growth(record)
    cell = int(growths.argmax())
    growth = float(growths[cell])
    if growth < 1 + (tuning.UNEXPLAINED_GROWTH - 1) / sensitivity:
        return None
    low_hz, high_hz = LEVEL_EDGES_HZ[cell : cell + 2].tolist()
    centre_hz, root_hz = (low_hz + high_hz) / 2, (high_hz - low_hz) ** 0.5
    now, before = float(record.envelopes.level[cell]) * root_hz, baseline.level[cell] * root_hz
    return Fault.by_rule(
        "unknown",
        min(
            2, max(1, bisect(tuning.GRADE_GROWTH, growth))
        ),  # a grade below damage of that size, since none is shown
        Evidence("overall", centre_hz / record.shaft_hz, centre_hz, now, before),
        f"Noise between {low_hz:,.0f} and {high_hz:,.0f} Hz is {growth:.1f} times its baseline, "
        "with no clear defect rate. Check lubrication, and for cavitation or a leak.",
    )


def _evidence(
    record: Survey, description: Description, part: int, baseline: BearingBaseline | None, gain: float
) -> tuple[tuple[Evidence, ...], float]:
    """The part's clear harmonics and sidebands, from the band that shows them best, and their depth."""
    envelopes = record.envelopes
    harmonics = description.rates[part] * np.arange(1, HARMONICS + 1)
    spacing = description.spacings[part]
    places = np.concatenate([harmonics, harmonics[:2] - spacing, harmonics[:2] + spacing])
    near = np.clip(np.rint(places).astype(int)[:, None] + [0, -1, 1], 0, envelopes.depth.shape[-1] - 1)
    excess = description.excess[..., near]
    heights = excess.max(axis=-1)
    view, band = divmod(int(np.square(heights[..., :HARMONICS]).sum(axis=-1).argmax()), heights.shape[1])
    clear = np.flatnonzero(heights[view, band] > 0.85 * least_prominence(envelopes.segments))[:MAX_EVIDENCE]
    lines = near[clear, excess[view, band, clear].argmax(axis=-1)]

    scale = gain / 2 if view == WHITENED else gain  # squaring doubles a shallow modulation
    depths = envelopes.depth[view, band, lines]
    before: list[float | None] = [None] * len(lines)
    if baseline and band < len(baseline.mean):
        healthy = np.maximum(baseline.line_depths(record), record.floor)[view, band, lines]
        before = (healthy * scale * baseline.mean[band]).tolist()
    amplitudes = (depths * scale * envelopes.mean[band]).tolist()
    evidence = tuple(
        Evidence("envelope", place / record.revolutions, place * envelopes.step_hz, amplitude, healthy)
        for place, amplitude, healthy in zip(places[clear].tolist(), amplitudes, before, strict=True)
    )
    return evidence, float(depths.max(initial=0))
