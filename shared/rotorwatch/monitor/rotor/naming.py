"""From the discriminator's scores to faults with evidence. Rules only veto or refine what it names."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import hypot
from typing import NamedTuple

from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.change import Peak
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import Evidence, Fault, Precession

_MOVE_ONE_X = ("rub", "looseness", "misalignment")
"""A moved 1X beside one of these may be its work, so it is at least as serious as the imbalance."""
_ONE_LINE = ("oil_whirl", "oil_whip", "surge")
MOST_EVIDENCE = 5


class Subject(NamedTuple):
    """The point and the moment that the peaks belong to."""

    rpm: float
    gain: float
    """From peak amplitude to the point's detector."""
    one_x: float
    """The peak amplitude of 1X: the baseline's, where there is one."""
    baseline: Sequence[float] | None
    other_shafts: Mapping[str, float]
    """Their speeds, as orders of this one."""
    excluded: Mapping[FaultType, str]
    """Faults that this point cannot have, with the reason."""
    foreign: Mapping[int, str]
    """Lines that are not the rotor's, with the reason."""


def severity(line_amplitude: float, one_x_amplitude: float) -> int:
    """Algorithm 2: the grade from a fault's line over the 1X line."""
    return 1 if line_amplitude < tuning.PLAN_RATIO * one_x_amplitude else 2


def name_faults(scores: Mapping[FaultType, float], peaks: Sequence[Peak], subject: Subject) -> list[Fault]:
    own, faults = [peak for peak in peaks if peak.line not in subject.foreign], []
    unnamed: list[Peak] = []
    notes: list[str] = []
    for shaft, ratio in subject.other_shafts.items():
        for peak in [p for p in own if _of_shaft(p, ratio)]:
            own.remove(peak)
            if subject.baseline is not None and peak.material > 1:
                unnamed.append(peak)
                notes.append(f"The line at {peak.order:.3f}X belongs to shaft {shaft}.")

    support = _support(own)
    names = _chosen(scores, support)
    for kind in names:
        if kind in subject.excluded:
            unnamed += support[kind]
            notes.append(subject.excluded[kind])
        else:
            faults.append(_fault(kind, scores[kind], support[kind], subject))
    if len(faults) > 1 and faults[0].type in _MOVE_ONE_X:
        faults[0].grade = max(f.grade for f in faults if f is faults[0] or f.type == "imbalance")
    if names and not unnamed and not subject.foreign and scores["unknown"] < tuning.NAMED:
        return faults

    unexplained = [p for p in own if p.material > 1 and not any(p in support[kind] for kind in names)]
    if unexplained and (
        scores["unknown"] >= tuning.NAMED or (not names and unexplained[0].material > tuning.UNMISTAKABLE)
    ):
        unnamed += unexplained
    if unnamed:
        rivals = [scores[kind] for kind in _support(unnamed) if kind not in subject.excluded]
        sure = 1.0 if notes else max(scores["unknown"], 1 - max(rivals, default=0.0))
        fault = _fault("unknown", sure, unnamed, subject)
        if notes:
            fault.note, fault.found_by = " ".join(notes), "rule"
        faults.append(fault)
    elif foreign := [peak for peak in peaks if peak.line in subject.foreign and peak.material > 1]:
        faults.append(as_foreign(_fault("unknown", 1.0, foreign, subject), subject.foreign[foreign[0].line]))
    return faults


def as_foreign(fault: Fault, why: str) -> Fault:
    return replace(fault, type="unknown", confidence=1.0, grade=1, note=why, found_by="rule", foreign=True)


def _chosen(scores: Mapping[FaultType, float], support: dict[FaultType, list[Peak]]) -> list[FaultType]:
    """The names that stand, the weightiest first. Misalignment's 2X leaves the others' support."""
    # A rub that cuts off the orbit may show mostly in 1X, with harmonics too small to raise it alone.
    moved = "imbalance" in support and support["imbalance"][0].material > 1
    raisable = {
        kind: scores[kind]
        for kind, lines in support.items()
        if lines[0].material > 1 or (moved and kind == "rub")
    }
    names = [kind for kind, score in raisable.items() if score >= tuning.NAMED]
    if not names and raisable:
        best = max(raisable, key=raisable.__getitem__)
        names = [best] if scores[best] >= max(tuning.LIKELIEST, scores["unknown"]) else []
    if "oil_whip" in names and "oil_whirl" in names:
        names.remove("oil_whirl")
    if "imbalance" in names:
        names = [kind for kind in names if not _mere_distortion(support[kind], support["imbalance"][0])]
    if "misalignment" in names:  # its 2X is no evidence of anything else
        for kind in support.keys() & {"rub", "looseness"}:
            support[kind] = [p for p in support[kind] if p.harmonic != 2] or support[kind]
    if len(names) > 1:
        weight = {"imbalance": tuning.IMBALANCE_WEIGHT}
        names.sort(
            key=lambda kind: -weight.get(kind, 1) * scores[kind] * hypot(*(p.excess for p in support[kind]))
        )
    return names


def _mere_distortion(peaks: Sequence[Peak], one_x: Peak) -> bool:
    return (
        all(peak.harmonic > 1 for peak in peaks)
        and hypot(*(p.excess for p in peaks)) < tuning.DISTORTION * one_x.excess
    )


def _of_shaft(peak: Peak, ratio: float) -> bool:
    return not peak.harmonic and any(
        abs(peak.order - k * ratio) < peak.doubt * (0.5 + 0.25 * k) for k in (1, 2, 3)
    )


def _support(peaks: Sequence[Peak]) -> dict[FaultType, list[Peak]]:
    """The peaks that each fault could have made. A fault with none is absent."""
    support: defaultdict[FaultType, list[Peak]] = defaultdict(list)
    for peak in peaks:
        order = peak.order
        backward = peak.precession < -tuning.CLEAR_PRECESSION  # an oil film only drives forward
        if peak.harmonic == 1:
            support["imbalance"].append(peak)
        elif peak.locked or backward:
            support["rub"].append(peak)
        if 2 <= peak.harmonic <= 4:
            support["misalignment"].append(peak)
        if peak.harmonic != 1 and (peak.locked or order < 2):
            support["looseness"].append(peak)
        if order < tuning.HIGHEST_SURGE_ORDER:
            support["surge"].append(peak)
        if tuning.LOWEST_WHIP_ORDER < order < tuning.HIGHEST_WHIRL_ORDER and not backward:
            support["oil_whip"].append(peak)
            if order > tuning.LOWEST_WHIRL_ORDER:
                support["oil_whirl"].append(peak)
    return dict(support)


def _fault(kind: FaultType, score: float, peaks: Sequence[Peak], subject: Subject) -> Fault:
    baseline, gain, lead = subject.baseline, subject.gain, peaks[0]
    least = tuning.SIDEBAND_SHARE * lead.amplitude if kind in _ONE_LINE else 0.0
    evidence = tuple(
        Evidence(
            "direct",
            peak.order,
            peak.order * subject.rpm / 60,
            peak.amplitude * gain,
            None if baseline is None else baseline[peak.line] * gain,
            _precession(peak.precession),
        )
        for peak in peaks[:MOST_EVIDENCE]
        if peak.amplitude >= least
    )
    was = 0.0 if baseline is None else baseline[lead.line]
    note = None
    if lead.line == REVOLUTIONS:
        # 1X over 1X is always 1, so imbalance is graded by how far it moved, in size or in phase.
        size = max(lead.amplitude - was, (lead.excess + 0.3) * subject.one_x)
        if baseline is not None and lead.amplitude < 1.25 * was:
            note = "The 1X vector has moved, though its amplitude has not grown."
    else:
        size = hypot(*(peak.amplitude for peak in peaks))
    grade = max(severity(size, subject.one_x), FAULTS[kind].least_grade)
    return Fault(kind, round(score, 3), grade, evidence, note, "model", size * gain)


def _precession(value: float) -> Precession | None:
    return None if abs(value) < tuning.CLEAR_PRECESSION else "forward" if value > 0 else "reverse"
