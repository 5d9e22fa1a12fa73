"""From the names that stand to faults with evidence and grades."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import hypot

from msgspec import Struct

from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.choice import COULD_MAKE, MOVE_ONE_X, ONE_LINE, Scores, chosen
from rotorwatch.monitor.rotor.peaks import Peak
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.catalogue import FAULTS, FaultType
from rotorwatch.verdicts.reading import Evidence, Fault

MOST_EVIDENCE = 5


class Subject(Struct, gc=False):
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
    partners: Sequence[Peak] | None
    """The peaks of the other probe of its pair, if it has one."""
    foreign: Mapping[int, str]
    """Lines that are not the rotor's, with the reason."""


def severity(line_amplitude: float, one_x_amplitude: float) -> int:
    """Algorithm 2: the grade from a fault's line over the 1X line."""
    return 1 if line_amplitude < tuning.PLAN_RATIO * one_x_amplitude else 2


def name_faults(scores: Scores, peaks: Sequence[Peak], subject: Subject) -> list[Fault]:
    own = [peak for peak in peaks if peak.line not in subject.foreign] if subject.foreign else peaks
    unnamed: list[Peak] = []
    faults, notes = [], []
    for shaft, ratio in subject.other_shafts.items():
        theirs = [peak for peak in own if _of_shaft(peak, ratio)]
        own = [peak for peak in own if peak not in theirs]
        for peak in theirs:
            if subject.baseline is not None and peak.material > 1:
                unnamed.append(peak)
                notes.append(f"The line at {peak.order:.3f}X belongs to shaft {shaft}.")

    named = chosen(scores, own, subject.partners)
    for kind, lines in named.items():
        if kind in subject.excluded:
            unnamed += lines
            notes.append(subject.excluded[kind])
        else:
            faults.append(_fault(kind, scores[kind], lines, subject))
    if len(faults) > 1 and faults[0].type in MOVE_ONE_X:
        faults[0].grade = max(f.grade for f in faults if f is faults[0] or f.type == "imbalance")
    another = scores["unknown"] >= (tuning.BESIDE[0] if named else tuning.NAMED)
    if named and not (unnamed or subject.foreign or another):
        return faults

    moved = any(kind in named for kind in MOVE_ONE_X)
    material = [peak for peak in peaks if peak.material > 1 and not (moved and peak.harmonic == 1)]
    unexplained = [p for p in material if p in own and not any(p in lines for lines in named.values())]
    if unexplained and (another or (not named and unexplained[0].material > tuning.UNMISTAKABLE)):
        unnamed += unexplained
    if unnamed:
        possible = (kind for kind, could in COULD_MAKE.items() if any(map(could, unnamed)))
        rival = max((scores[kind] for kind in possible if kind not in subject.excluded), default=0.0)
        fault = _fault("unknown", 1.0 if notes else max(scores["unknown"], 1 - rival), unnamed, subject)
        if notes:
            fault.note, fault.found_by = " ".join(notes), "rule"
        faults.append(fault)
    elif foreign := [peak for peak in material if peak.line in subject.foreign]:
        faults.append(as_foreign(_fault("unknown", 1.0, foreign, subject), subject.foreign[foreign[0].line]))
    return faults


def as_foreign(fault: Fault, why: str) -> Fault:
    return replace(fault, type="unknown", confidence=1.0, grade=1, note=why, found_by="rule", foreign=True)


def _of_shaft(peak: Peak, ratio: float) -> bool:
    return not peak.harmonic and any(
        abs(peak.order - k * ratio) < peak.doubt * (0.5 + 0.25 * k) for k in (1, 2, 3)
    )


def _fault(kind: FaultType, score: float, peaks: Sequence[Peak], subject: Subject) -> Fault:
    baseline, gain, lead, hz = subject.baseline, subject.gain, peaks[0], subject.rpm / 60
    least = tuning.SIDEBAND_SHARE * lead.amplitude if kind in ONE_LINE else 0.0
    evidence: tuple[Evidence, ...] = ()
    note, size = None, 0.0
    for peak in peaks:
        size = hypot(size, peak.amplitude)
        if peak.amplitude >= least and len(evidence) < MOST_EVIDENCE:
            usual = None if baseline is None else baseline[peak.line] * gain
            line = Evidence("direct", peak.order, peak.order * hz, peak.amplitude * gain, usual)
            if abs(peak.precession) >= tuning.CLEAR_PRECESSION:
                line.precession = "forward" if peak.precession > 0 else "reverse"
            evidence += (line,)
    if lead.line == REVOLUTIONS:
        was = 0.0 if baseline is None else baseline[lead.line]
        # 1X over 1X is always 1, so imbalance is graded by how far it moved, in size or in phase.
        size = max(lead.amplitude - was, (lead.excess + 0.3) * subject.one_x)
        if baseline is not None and lead.amplitude < 1.25 * was:
            note = "The 1X vector has moved, though its amplitude has not grown."
    grade = max(severity(size, subject.one_x), FAULTS[kind].least_grade)
    return Fault(kind, round(1000 * score) / 1000, grade, evidence, note, "model", size * gain)
