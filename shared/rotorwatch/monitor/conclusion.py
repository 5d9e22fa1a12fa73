"""One verdict from what the analysers found at a point. A model's confidence never sets a grade."""

from collections.abc import Sequence
from dataclasses import replace

from rotorwatch.verdicts.catalogue import BEARING_FAULTS, FAULTS
from rotorwatch.verdicts.reading import Fault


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


def ranked(faults: Sequence[Fault], by_level: int) -> tuple[Fault, ...]:
    """The faults, most important first, with `by_level` raising those that account for the level."""
    if len(faults) == 1:
        return (faults[0] if faults[0].grade >= by_level else replace(faults[0], grade=by_level),)
    if by_level:
        sizes = [max((line.amplitude for line in fault.evidence), default=0.0) for fault in faults]
        faults = [
            replace(fault, grade=max(fault.grade, by_level))
            if size >= 0.5 * max(sizes) or fault.type in BEARING_FAULTS
            else fault
            for fault, size in zip(faults, sizes, strict=True)
        ]
    # Among equal grades the analysers' own order stands, but a name comes before no name.
    return tuple(sorted(faults, key=lambda fault: (-fault.grade, fault.type == "unknown")))
