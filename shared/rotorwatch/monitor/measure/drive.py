"""The speed to start from, for a record that was sampled by the clock and has no keyphasor."""

from collections.abc import Mapping
from math import isfinite

from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.tuning import LOADED_SLIP

DRIVE_RPM, DRIVE_HZ = "drive_rpm", "drive_hz"
"""The process values in which a drive gives its motor's speed, or its own output frequency."""


def nominal_rpm(channel: Channel, told_rpm: float | None, process: Mapping[str, float]) -> float | None:
    """Its drive's, or what it was told. A casing sensor needs neither, since it has no keyphasor to lose."""
    machine = channel.machine
    if channel.variable_speed and told_rpm in (None, machine.rated_rpm(channel.shaft)):
        if isfinite(rpm := process.get(DRIVE_RPM, float("nan"))):
            return abs(rpm) * machine.drive_of(channel.shaft)[1]
        if channel.rates.motors and isfinite(hz := process.get(DRIVE_HZ, float("nan"))):
            poles, motor_speed = channel.rates.motors[0]
            return 120 * abs(hz) / poles * (1 - LOADED_SLIP) / motor_speed
    return (channel.running_rpm or None) if told_rpm is None and channel.casing else told_rpm
