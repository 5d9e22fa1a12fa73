"""Whether a machine is stopped, passing through speeds, or running steadily."""

from typing import Literal

from rotorwatch.signals.units import Quantity

Regime = Literal["slow_roll", "transient", "steady"]

SLOW_ROLL = 0.15
"""Of running speed. Below it a probe reads runout alone."""
OPERATING = 0.7
"""Of rated speed, where the plant gives no least operating speed."""
RAMP_PER_S = 0.004
"""A speed changing by this share a second is a run-up or a coast-down. Governors hunt more slowly."""
BAND_MARGIN = 0.05
"""A baseline serves this far beyond the speeds that it saw."""
STILL_SHARE = 0.15
"""Of the baseline's RMS."""
STILL_RMS: dict[Quantity, float] = {"displacement": 1.0, "velocity": 0.15, "acceleration": 0.05}
"""In um, mm/s and m/s2: hum and the neighbours, for a point with no baseline."""


def regime(
    rpm: float, rpm_per_s: float | None, *, in_baseline: bool, running_rpm: float, operating_rpm: float
) -> Regime:
    """`running_rpm` is the rated or else the commissioned speed. Either limit is 0 where nothing gives it."""
    ramping = rpm_per_s is not None and abs(rpm_per_s) > RAMP_PER_S * rpm
    if in_baseline and not ramping:
        return "steady"
    if rpm < SLOW_ROLL * running_rpm:
        return "slow_roll"
    return "transient" if ramping or rpm < operating_rpm else "steady"
