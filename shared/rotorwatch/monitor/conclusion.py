"""One verdict from what the analysers found at a point and from its level."""

from collections.abc import Sequence

from rotorwatch.monitor.channel import Channel, Plan
from rotorwatch.monitor.findings import Findings
from rotorwatch.monitor.grading import ranked
from rotorwatch.monitor.reading import BEARING_FAULTS, Evidence, Fault, Reading

_BEARING_SYMPTOMS = ("rub", "looseness", "unknown", "oil_whirl", "surge")
"""What a damaged bearing's impacts and cage look like in the direct spectrum."""


def joined(rotor: Sequence[Fault], bearing: Findings) -> Sequence[Fault]:
    """Both analysers' faults, the bearing's first, without what is only a symptom of the other's."""
    if not rotor or not bearing.faults:
        return rotor or bearing.faults
    if any(fault.type in BEARING_FAULTS for fault in bearing.faults):
        return [*bearing.faults, *(fault for fault in rotor if fault.type not in _BEARING_SYMPTOMS)]
    contact = any(fault.type in ("rub", "looseness") for fault in rotor)  # these raise broadband noise too
    if contact and all(line.spectrum == "overall" for fault in bearing.faults for line in fault.evidence):
        return rotor
    return [*bearing.faults, *(fault for fault in rotor if fault.type != "unknown")]


def conclude(reading: Reading, faults: Sequence[Fault], channel: Channel, plan: Plan) -> None:
    """Give the reading its faults, graded and ranked. A limit breached with no diagnosis is `unknown`."""
    assert reading.overall and reading.rpm
    level, usual, limits = (
        reading.overall.value,
        plan.baseline.overall if plan.baseline else None,
        channel.limits,
    )
    if not faults:
        # Passing through a critical speed is expected to be rough, and racks raise their setpoints for it.
        if plan.regime != "steady" or not limits.breached(level, usual, reading.rpm):
            return
        note = f"The level is {'over the setpoint' if limits.source == 'rack' else 'in ISO zone C or D'}."
        faults = [Fault("unknown", 1.0, 1, (Evidence("overall", 0.0, 0.0, level, usual),), note)]
    reading.state, reading.faults = "fault", ranked(faults, limits.grade(level, usual, reading.rpm))
    if reading.not_assessed:
        named = {fault.type for fault in faults}
        reading.not_assessed = tuple(kind for kind in reading.not_assessed if kind not in named)
