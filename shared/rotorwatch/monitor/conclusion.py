"""One verdict from what the analysers found at a point. A model's confidence never sets a grade."""

from collections.abc import Sequence
from dataclasses import replace

from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, FAULTS
from rotorwatch.verdicts.reading import Breach, Fault
from rotorwatch.verdicts.wording import sentences

_BEYOND_THEIR_LINES = (*ANY_BEARING_FAULT, "rub")
"""These can raise a level far more than their evidence shows: by impacts, or by bowing the shaft."""


def joined(faults: Sequence[Fault]) -> Sequence[Fault]:
    """One fault a type, without what is only a symptom of another."""
    if len(faults) < 2:
        return faults
    symptoms = {symptom for fault in faults for symptom in FAULTS[fault.type].symptoms}
    contact = any(fault.type in ("rub", "looseness") for fault in faults)  # these raise broadband noise too
    kept: dict[str, Fault] = {}
    for fault in faults:
        broadband = fault.type == "unknown" and all(line.spectrum == "overall" for line in fault.evidence)
        if fault.type not in symptoms and not (contact and broadband):
            kept.setdefault(fault.type, fault)
    return list(kept.values())


def ranked(faults: Sequence[Fault], least_grade: int = 0, note: str | None = None) -> tuple[Fault, ...]:
    """The faults, most important first. Those that account for the level get its grade and its note.

    A mere rise, which has no note, does not raise what is foreign."""
    if len(faults) == 1 and not least_grade:
        return (faults[0],)
    if least_grade:
        sizes = [
            max(line.amplitude for line in f.evidence) if f.evidence and _shakes(f) else 0.0 for f in faults
        ]
        faults = [
            replace(fault, grade=max(fault.grade, least_grade), note=sentences(fault.note, note))
            if _shakes(fault)
            and (note or not fault.foreign)
            and (abs(size) >= 0.5 * max(sizes) or fault.type in _BEYOND_THEIR_LINES)
            else fault
            for fault, size in zip(faults, sizes, strict=True)
        ]
    # Among equal grades the analysers' own order stands, but a name comes before no name.
    return tuple(sorted(faults, key=lambda fault: (-fault.grade, fault.type == "unknown")))


def with_breach(faults: Sequence[Fault], breach: Breach | None, *, passing: bool) -> tuple[Fault, ...]:
    """Ranked, and never below the grade of a limit that holds. `passing` is a real start or stop."""
    if breach is None:
        return ranked(faults)
    own = [fault for fault in faults if fault.found_by != "limit"]
    if any(map(_shakes, own)):
        return ranked(own, breach.fault.grade, breach.fault.note)
    return ranked(own if passing and breach.may_pass else [breach.fault, *own])


def _shakes(fault: Fault) -> bool:
    """Whether it can account for its point's level."""
    return fault.type != "shaft_position"
