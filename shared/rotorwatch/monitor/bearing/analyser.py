"""Names a rolling-bearing fault with the stacked autoencoder, then checks and grades the answer."""

from bisect import bisect
from pathlib import Path

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.monitor.bearing.baseline import BearingBaseline
from rotorwatch.monitor.bearing.features import CLASSES, FEATURES, Description, describe
from rotorwatch.monitor.bearing.interference import least_prominence
from rotorwatch.monitor.bearing.survey import HARMONICS, Survey, survey
from rotorwatch.monitor.findings import Findings
from rotorwatch.monitor.onnx_model import SHIPPED, OnnxModel
from rotorwatch.monitor.reading import BEARING_FAULTS, Evidence, Fault
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import LEVEL_EDGES_HZ, WHITENED
from rotorwatch.signals.units import detector_gain
from rotorwatch.signals.waveform import Waveform

FAULT_CONFIDENCE = 0.95  # that the bearing is not healthy; a false alarm costs more than a late one
PART_CONFIDENCE = 0.8  # below this the fault is `unknown`
LEAST_SUPPORT = 20.0  # noise, searched over every rate and band, reaches about 15
UNEXPLAINED_GROWTH = 10**0.5  # 10 dB of broadband noise, well past what load and temperature do
GRADE_GROWTH = (2.0, 4.0, 8.0)  # 6, 12 and 18 dB over the baseline start grades 2, 3 and 4
DEEP_LINE = 0.5  # with no baseline to grow from, a line this deep is grade 2
MAX_EVIDENCE = 5


class BearingAnalyser:
    def __init__(self, model: Path | None = None) -> None:
        self.model = OnnxModel(model or SHIPPED / "bearing.onnx", features=FEATURES)
        if self.model.classes != CLASSES:
            raise InputError(f"{model}: its classes are not {', '.join(CLASSES)}")

    def examine(
        self, waveform: Waveform, bearing: RollingBearing, baseline: BearingBaseline | None
    ) -> Findings:
        """Judge one finite record of a running machine, at its native sampling."""
        record = survey(waveform, bearing)
        if isinstance(record, str):
            return Findings(not_assessed=BEARING_FAULTS, note=record)
        description = describe(record, bearing, baseline)
        louder = _louder(record, baseline) if baseline else None
        if not louder and description.support.max() < LEAST_SUPPORT:
            return Findings()  # whatever the model said would be vetoed below
        healthy, *scores = self.model(description.features[None])[0].tolist()
        fault = louder
        if 1 - healthy >= FAULT_CONFIDENCE:
            part = int(np.argmax(scores))
            evidence, depth = _evidence(record, description, part, baseline, detector_gain(waveform.unit))
            # The veto: faint or smeared lines count only where the level has already shown a change.
            if louder or (evidence and description.support[part] >= LEAST_SUPPORT):
                grade = 1 + (
                    bisect(GRADE_GROWTH, baseline.growth(record)) if baseline else depth >= DEEP_LINE
                )
                fault = _defect(scores, grade, evidence + (louder.evidence if louder else ()))
        return Findings((fault,) if fault else ())


def _defect(scores: list[float], grade: int, evidence: tuple[Evidence, ...]) -> Fault:
    (first, score), (second, _), _ = sorted(
        zip(BEARING_FAULTS, scores, strict=True), key=lambda pair: -pair[1]
    )
    if score >= PART_CONFIDENCE:
        return Fault(first, round(score, 3), grade, evidence)
    note = f"Impacts repeat at a bearing's rate, but could come from the {first} or the {second}."
    return Fault("unknown", round(sum(scores), 3), grade, evidence, note.replace("_", " "))


def _louder(record: Survey, baseline: BearingBaseline) -> Fault | None:
    """Rough running with no rate to it, as from spread damage, dirt, poor lubrication or cavitation."""
    growths = baseline.noise_growth(record)
    cell = int(growths.argmax())
    growth = float(growths[cell])
    if growth < UNEXPLAINED_GROWTH:
        return None
    low_hz, high_hz = LEVEL_EDGES_HZ[cell : cell + 2].tolist()
    centre_hz, root_hz = (low_hz + high_hz) / 2, (high_hz - low_hz) ** 0.5
    now, before = float(record.envelopes.level[cell]) * root_hz, baseline.level[cell] * root_hz
    return Fault(
        "unknown",
        round(1 - 1 / growth, 3),
        min(2, bisect(GRADE_GROWTH, growth)),  # a grade below damage of that size, since none is shown
        (Evidence("overall", centre_hz / record.shaft_hz, centre_hz, now, before),),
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
