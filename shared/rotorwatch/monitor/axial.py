"""Thrust position: the signed DC value of an axial probe, against the site's limits and its baseline."""

from rotorwatch.monitor.channel import Channel
from rotorwatch.monitor.findings import Findings
from rotorwatch.monitor.reading import Evidence, Fault
from rotorwatch.signals.units import conversion

SHIFT_ALERT_SHARE = 0.5
"""Of the alert limit. Load moves a healthy rotor within its float."""
SHIFT_UM = 150.0
"""Where the site gives no limits."""
DEVIATIONS = 5.0


def examine_position(position: float, channel: Channel, *, steady: bool) -> Findings:
    """`position` is in the point's unit. The baseline counts only under the thrust of steady running."""
    point, learned = channel.point, channel.learned
    baseline = learned.position if learned and steady else None
    grade = channel.limits.grade(abs(position), None, 1.0)
    if not grade and learned and baseline is not None:
        material = (
            SHIFT_ALERT_SHARE * point.limits.alert
            if point.limits
            else SHIFT_UM * conversion("um", point.unit)
        )
        shift = abs(position - baseline) / max(material, DEVIATIONS * learned.position_spread)
        grade = 2 if shift > 1.5 else 1 if shift > 1 else 0
    if grade:
        return Findings(
            (Fault("axial_shift", 1.0, grade, (Evidence("position", 0.0, 0.0, position, baseline),)),)
        )
    if point.limits is None and baseline is None:
        return Findings((), ("axial_shift",), "Thrust position needs limits or a baseline.")
    return Findings()
