"""A bent shaft: a large 1X at a speed where unbalance gives next to none."""

from collections.abc import Iterator
from math import isfinite

from rotorwatch.monitor.guards.limits import Guard
from rotorwatch.monitor.measure.batch import Batch
from rotorwatch.monitor.rotor import tuning
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.reading import Evidence, Fault


def bow_of(batch: Batch, index: int, guard: Guard) -> Iterator[Fault]:
    """Of a row below its operating speed."""
    row = batch.rows[index]
    channel, rpm = row.channel, row.rpm or 0.0
    critical_rpm, alert = channel.shaft.first_critical_rpm, guard.alert_level(row)
    slow = rpm < tuning.FAR_BELOW_CRITICAL * critical_rpm if critical_rpm else row.regime == "slow_roll"
    if not (slow and channel.point.acts_as == "radial" and isfinite(alert)):
        return
    runout, line = batch.runout(index), complex(batch.measured.lines[index, REVOLUTIONS])
    # Unbalance response is r^2 / (1 - r^2) of what it is at high speed, which may be up to the alert limit.
    unbalance = 1 / ((critical_rpm / rpm) ** 2 - 1) if critical_rpm else 0.0
    unknown, known = (share * alert for share in tuning.BOW_SHARE)
    # Runout is part of the running level, and is seldom more than all of it.
    running = max((band.overall for band in channel.bands), default=unknown)
    least = known if runout is not None else min(max(running, known), unknown)
    if abs(line - (runout or 0j)) * channel.gain > least / channel.point.sensitivity + unbalance * alert:
        usual = None if runout is None else abs(runout) * channel.gain
        evidence = Evidence("direct", 1.0, rpm / 60, abs(line) * channel.gain, usual)
        yield Fault.by_rule(
            "rotor_bow", 2, evidence, f"At {rpm:.0f} rpm, unbalance cannot make so large a 1X."
        )
