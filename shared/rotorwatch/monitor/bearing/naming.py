"""Names a rolling-bearing fault with the stacked autoencoder, or by its comb; then checks and grades it."""

from bisect import bisect
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.bearing import tuning
from rotorwatch.monitor.bearing.baseline import BearingBaseline
from rotorwatch.monitor.bearing.comb import (
    Comb,
    Known,
    cage_rate,
    find_comb,
    has_hump,
    impact_depth,
    impulsiveness,
    knocks_each_turn,
)
from rotorwatch.monitor.bearing.features import CLASSES, FEATURES, Description, excess_of
from rotorwatch.monitor.bearing.interference import least_prominence
from rotorwatch.monitor.bearing.survey import HARMONICS, Survey, best_survey, defect_orders
from rotorwatch.monitor.models.network import SHIPPED, OnnxModel
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.signals.envelope import LEVEL_EDGES_HZ, WHITENED
from rotorwatch.signals.units import detector_gain
from rotorwatch.signals.waveform import Waveform
from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, BEARING_FAULTS, FaultType
from rotorwatch.verdicts.reading import Evidence, Fault, FoundBy

MAX_EVIDENCE = 5
_NEAR = np.array([0, -1, 1])
_RACES = ("outer_race", "inner_race")


class Subject(NamedTuple):
    """What the plant says of the point."""

    bearing: RollingBearing | None
    gain: float
    sensitivity: float = 1.0
    known: Known = Known()
    shafts: tuple[float, ...] = ()
    may_cavitate: bool = False


def load_model(path: Path | None = None) -> OnnxModel:
    return OnnxModel(path or SHIPPED / "bearing.onnx", features=FEATURES, classes=CLASSES)


def find_defects(
    model: OnnxModel, waveform: Waveform, bearing: RollingBearing | None, baseline: BearingBaseline | None
) -> Findings:
    """Judge one finite record of a running machine, at its native sampling."""
    record, unfit = best_survey(waveform, bearing)
    return judge(model, record, unfit, baseline, Subject(bearing, detector_gain(waveform.unit)))


def judge(
    model: OnnxModel | None,
    record: Survey | None,
    unfit: str | None,
    baseline: BearingBaseline | None,
    subject: Subject,
) -> Findings:
    """`unfit` says why the record does not serve the model, or anything."""
    if record is None:
        return Findings(not_assessed=ANY_BEARING_FAULT, note=unfit)
    fault = _Case(record, baseline, subject).verdict(None if unfit else model)
    if not subject.bearing:
        unfit = "A bearing's name or orders would tell which part has a defect."
    return Findings((fault,) if fault else (), BEARING_FAULTS if unfit else (), unfit)


class _Case:
    def __init__(self, record: Survey, baseline: BearingBaseline | None, subject: Subject) -> None:
        self._record, self._baseline = record, baseline
        self._subject, self._bearing = subject, subject.bearing
        self._scores: dict[str, float] = {}
        """The model's, by class. It is empty where there is no model to ask."""
        self._excess = excess_of(record, baseline)
        self._noise_growth = baseline.noise_growth(record) if baseline else []
        self._louder = _louder(record, baseline, self._noise_growth, subject.sensitivity)

    @cached_property
    def _growth(self) -> float | None:
        """The largest, of any half octave's noise or of any band with its tones."""
        return max(self._noise_growth + self._baseline.band_growth(self._record)) if self._baseline else None

    @cached_property
    def _impulsiveness(self) -> float:
        return float(impulsiveness(self._record).max())

    @property
    def _model_finds_it_sound(self) -> bool:
        return self._scores.get("healthy", 0.0) > 0.5

    def _model_allows(self, part: FaultType, least: float) -> bool:
        """A rule alone takes too much for a part: wavy races, a rattling cage, a neighbour's impacts."""
        return not self._scores or self._scores.get(part, 0.0) >= least

    def verdict(self, model: OnnxModel | None) -> Fault | None:
        """A comb is the plainest evidence, and the model hears fainter or smeared lines."""
        bearing, least = self._bearing, least_prominence(self._record.envelopes.segments)
        if not self._louder and self._excess.max() < tuning.WORTH_A_LOOK[bool(self._baseline)] * least:
            return None
        modelled = self._by_model(model, bearing) if model and bearing and not bearing.is_planet else None
        if modelled and modelled.type in BEARING_FAULTS:
            return self._overruling(modelled) or modelled
        if comb := self._comb():
            return self._by_comb(comb)
        if self._model_finds_it_sound:
            return self._louder
        return self._by_cage() or modelled or self._rough() or self._louder

    def _comb(self) -> Comb | None:
        return find_comb(self._record, self._excess, self._subject.known, self._growth)

    def _overruling(self, modelled: Fault) -> Fault | None:
        """The model looks only near the given rates, and may take a plain comb's sideband for a part."""
        if self._record.envelopes.depth[WHITENED].max() <= tuning.PLAIN_DEPTH or self._leads(modelled):
            return None
        if not (comb := self._comb()) or self._shares_lines(modelled, comb):
            return None
        combed = self._by_comb(comb)
        return combed if combed.type in _RACES and combed.type != modelled.type else None

    def _shares_lines(self, fault: Fault, comb: Comb) -> bool:
        """Whether the comb is the model's own rate or, for a rolling element, a cage sideband of it."""
        assert self._bearing
        apart = abs(fault.evidence[0].hz / self._record.envelopes.step_hz - comb.rate)
        cage = self._bearing.ftf * self._record.revolutions * (fault.type == "rolling_element")
        return min(apart, abs(apart - cage)) < 1

    def _leads(self, fault: Fault) -> bool:
        """Whether its own rate is the whitened envelope's highest line, so that no other comb can be."""
        top = int(self._excess[WHITENED].argmax()) % self._excess.shape[-1]
        return bool(abs(fault.evidence[0].hz / self._record.envelopes.step_hz - top) < 1)

    def _by_model(self, model: OnnxModel, bearing: RollingBearing) -> Fault | None:
        least_support = tuning.LEAST_SUPPORT / min(self._subject.sensitivity, 1)  # noise reaches any lower
        described = Description(self._record, bearing, self._baseline, self._excess)
        if not self._louder and described.support.max() < least_support:
            self._scores = {"healthy": 1.0}  # whatever else the model said would be vetoed below
            return None
        self._scores = dict(zip(CLASSES, model(described.features[None])[0].tolist(), strict=True))
        healthy, *scores = self._scores.values()
        part = int(np.argmax(scores))
        support = described.support[part]
        if 1 - healthy < (0.5 if support >= tuning.OVERWHELMING_SUPPORT else tuning.FAULT_CONFIDENCE):
            return None
        lines = self._evidence(described.rates[part], described.spacings[part], described.excess)
        # The veto: faint or smeared lines count only where the level has already shown a change.
        if not (self._louder or (lines[0] and support >= least_support)):
            return None
        if scores[part] >= tuning.PART_CONFIDENCE:
            return self._fault(BEARING_FAULTS[part], lines, None, scores[part])
        first, second = (BEARING_FAULTS[each].replace("_", " ") for each in np.argsort(scores)[:0:-1])
        note = f"Impacts repeat at a bearing's rate, but could come from the {first} or the {second}."
        return self._fault("bearing_defect", lines, note, sum(scores))

    def _by_comb(self, comb: Comb) -> Fault:
        turn, bearing = self._record.revolutions, self._bearing
        order, lines = comb.rate / turn, self._evidence(comb.rate, turn, self._excess)
        said = f"Impacts repeat at {order:.2f}X, {comb.rate * self._record.envelopes.step_hz:.1f} Hz"
        inner = comb.sidebands > tuning.INNER_SIDEBANDS and order > tuning.SLOWEST_INNER
        if bearing:
            off = order / defect_orders(bearing) - 1
            # Where two parts' rates are about as near, the sidebands decide.
            part = int(
                (np.abs(off) - tuning.GEOMETRY_ERROR / 3 * np.array([not inner, inner, not inner])).argmin()
            )
            if abs(off[part]) < (tuning.GEOMETRY_ERROR if part < len(_RACES) else tuning.SLIP):
                kind, doubt = self._earned(BEARING_FAULTS[part], comb)
                whose = BEARING_FAULTS[part].replace("_", " ")
                return self._fault(kind, lines, f"{said}, {off[part]:+.1%} from the {whose}'s rate{doubt}.")
            if 0 < order % 2 / order < tuning.MOTOR_SLIP:
                return self._fault(
                    "unknown", lines, f"{said}, no rate of this bearing: perhaps twice a supply."
                )
            return self._fault(
                "bearing_defect", lines, f"{said}, no rate of this bearing: check it, and the next one."
            )
        if inner:
            return self._fault("inner_race", lines, f"{said}, with sidebands at 1X.")
        return self._fault(
            "bearing_defect", lines, f"{said}, with no clear sidebands: most likely the outer race."
        )

    def _earned(self, part: FaultType, comb: Comb) -> tuple[FaultType, str]:
        """What a comb at a part's rate may be called, and why that is not the part."""
        depth = impact_depth(self._record, self._excess, comb.rate)
        if depth > tuning.PLAIN_DEPTH or self._model_allows(part, tuning.PART_CONFIDENCE):
            return part, ""
        if self._model_finds_it_sound and not depth:
            return "unknown", ", but evenly, as a wavy race's tones beat"
        return "bearing_defect", ", but too faintly to be sure of the part"

    def _by_cage(self) -> Fault | None:
        record, bearing = self._record, self._bearing
        if not self._louder or self._subject.known.belts or self._impulsiveness < tuning.ROUGH_IMPULSIVENESS:
            return None
        if self._subject.may_cavitate and not bearing:  # bursts may come at any rate for a while
            return None
        struck = not bearing or (
            self._impulsiveness > tuning.CAGE_IMPULSIVENESS and self._model_allows("rolling_element", 0.5)
        )
        if struck and (rate := cage_rate(record, self._excess, bearing)):
            note = f"Impacts come and go at {rate / record.revolutions:.2f}X, as the cage turns."
        elif bearing and has_hump(record, 2 * bearing.bsf):
            rate, note = 2 * bearing.bsf * record.revolutions, "Impacts come unevenly, at about its rate."
        else:
            return None
        lines = self._evidence(rate, record.revolutions, self._excess)
        return self._fault("rolling_element" if bearing else "bearing_defect", lines, note)

    def _rough(self) -> Fault | None:
        """Far louder, and in bursts that follow no shaft: spread damage. On a pump that is cavitation too."""
        record, subject, louder = self._record, self._subject, self._louder
        if not louder or subject.may_cavitate or knocks_each_turn(record, self._excess, subject.shafts):
            return None
        (level,) = louder.evidence
        if (
            level.amplitude < tuning.ROUGH_GROWTH * (level.baseline or 0)
            or self._impulsiveness < tuning.ROUGH_IMPULSIVENESS
        ):
            return None
        note = "It runs rough: far louder, in sharp bursts with no one rate, as from spread damage or dirt."
        return Fault.by_rule("bearing_defect", max(louder.grade, 2), level, note)

    def _fault(
        self,
        kind: FaultType,
        lines: tuple[tuple[Evidence, ...], float],
        note: str | None,
        score: float | None = None,
    ) -> Fault:
        evidence, depth = lines
        grade = 1 + (bisect(tuning.GRADE_GROWTH, self._growth) if self._growth else depth >= tuning.DEEP_LINE)
        found_by: FoundBy = "rule" if score is None else "model"
        evidence += self._louder.evidence if self._louder else ()
        return Fault(kind, round(score or 1.0, 3), int(grade), evidence, note, found_by)

    def _evidence(
        self, rate: float, spacing: float, excess: NDArray[np.float32]
    ) -> tuple[tuple[Evidence, ...], float]:
        """A rate's clear harmonics and sidebands, from the band that shows them best, and their depth."""
        record, baseline, gain = self._record, self._baseline, self._subject.gain
        envelopes, harmonics = record.envelopes, rate * np.arange(1, HARMONICS + 1)
        places = np.concatenate([harmonics, harmonics[:2] - spacing, harmonics[:2] + spacing])
        near = np.minimum(np.maximum(np.rint(places).astype(int)[:, None] + _NEAR, 0), excess.shape[-1] - 1)
        excess = excess[..., near]
        heights = excess.max(axis=-1)
        view, band = divmod(int(np.square(heights[..., :HARMONICS]).sum(axis=-1).argmax()), heights.shape[1])
        least = 0.85 * least_prominence(envelopes.segments)
        clear = np.flatnonzero((heights[view, band] > least) & (places > 0))[:MAX_EVIDENCE]
        lines = near[clear, excess[view, band, clear].argmax(axis=-1)]

        scale = gain / 2 if view == WHITENED else gain  # squaring doubles a shallow modulation
        depths = envelopes.depth[view, band, lines]
        before: list[float | None] = [None] * len(lines)
        if baseline and band < len(baseline.mean):
            healthy = np.maximum(
                baseline.grids.of(record)[0][view, band, lines], record.floor[view, band, lines]
            )
            before = (healthy * scale * baseline.mean[band]).tolist()
        amplitudes = (depths * scale * envelopes.mean[band]).tolist()
        evidence = tuple(
            Evidence("envelope", place / record.revolutions, place * envelopes.step_hz, amplitude, healthy)
            for place, amplitude, healthy in zip(places[clear].tolist(), amplitudes, before, strict=True)
        )
        return evidence, float(depths.max(initial=0))


def _louder(
    record: Survey, baseline: BearingBaseline | None, growths: list[float], sensitivity: float
) -> Fault | None:
    """Rough running with no rate to it, as from spread damage, dirt, poor lubrication or cavitation."""
    if not baseline or (growth := max(growths)) < 1 + (tuning.UNEXPLAINED_GROWTH - 1) / sensitivity:
        return None
    cell = growths.index(growth)
    low_hz, high_hz = LEVEL_EDGES_HZ[cell : cell + 2].tolist()
    centre_hz, root_hz = (low_hz + high_hz) / 2, (high_hz - low_hz) ** 0.5
    now, before = float(record.envelopes.level[cell]) * root_hz, baseline.level[cell] * root_hz
    return Fault.by_rule(
        "unknown",
        min(2, max(1, bisect(tuning.GRADE_GROWTH, growth))),  # a grade below damage of that size
        Evidence("overall", centre_hz / record.shaft_hz, centre_hz, now, before),
        f"Noise between {low_hz:,.0f} and {high_hz:,.0f} Hz is {growth:.1f} times its baseline, "
        "with no clear defect rate. Check lubrication, and for cavitation or a leak.",
    )
