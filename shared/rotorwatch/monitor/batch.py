"""Some captures' waveforms as the rows of one measurement, each with its channel and its operating state."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.monitor import quality
from rotorwatch.monitor.channel import Channel, Plan
from rotorwatch.monitor.measurement import measure
from rotorwatch.monitor.reading import Reason
from rotorwatch.signals.units import conversion
from rotorwatch.signals.waveform import Capture, Waveform

BATCH_SAMPLES = 200_000
"""Enough to spread numpy's cost a call, and few enough to stay in the processor's cache."""
DEAD_SHARE = 0.1
"""Of the level of a still machine. A turning shaft that moves less than that is a dead probe."""

Idle = Reason | Literal["stopped"]
"""Why a row is not diagnosed."""


def batches(captures: Iterable[Capture]) -> Iterator[list[Capture]]:
    """Whole captures, so that a pair is never split."""
    batch: list[Capture] = []
    size = 0
    for capture in captures:
        batch.append(capture)
        if capture.waveforms:
            size += len(capture.waveforms) * len(capture.waveforms[0].samples)
        if size >= BATCH_SAMPLES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Channels(dict[str, Channel]):
    """A machine's channels by point name. Asking for another says why it is not there."""

    def __init__(self, channels: Mapping[str, Channel], refusal: str) -> None:
        super().__init__(channels)
        self._refusal = refusal

    def __missing__(self, point: str) -> Channel:
        raise InputError(f"{self._refusal} {point}")


class Batch:
    def __init__(self, captures: Sequence[Capture], channels: Mapping[str, Channels]) -> None:
        self.machines = channels
        try:
            self.channels = [channels[c.machine][w.point] for c in captures for w in c.waveforms]
        except KeyError as error:
            raise InputError(f"the plant has no machine {error.args[0]}") from None
        self.captures = [capture for capture in captures for _ in capture.waveforms]
        self.waveforms = [
            waveform if waveform.unit == channel.unit else _converted(waveform, channel)
            for waveform, channel in zip(
                (w for c in captures for w in c.waveforms), self.channels, strict=True
            )
        ]
        self.measured = measure(self.waveforms)
        self.rms: list[float] = self.measured.rms.tolist()
        self.idle: dict[int, Idle] = {}
        self.plans: list[Plan | None] = []
        """None for an idle row."""
        self.off_speed: list[float] = []
        self._plan_rows()

    def _plan_rows(self) -> None:
        measured = self.measured
        last: tuple[object, ...] = ()
        planned: tuple[Plan | None, float] = (None, 0.0)
        rows = zip(
            self.channels, self.captures, self.rms, measured.rpm, measured.rpm_per_s, measured.revolutions,
            measured.problem, strict=True,
        )  # fmt: skip
        for row, (channel, capture, rms, rpm, rpm_per_s, revolutions, problem) in enumerate(rows):
            if problem or rpm is None or rms < channel.still_rms or capture.status:
                idle = self._idle(row)
                if idle:
                    self.idle[row] = idle
                    self.plans.append(None)
                    self.off_speed.append(0.0)
                    continue
            if (channel, rpm, rpm_per_s, revolutions) != last:
                last = (channel, rpm, rpm_per_s, revolutions)
                planned = channel.plan(rpm or 0.0, rpm_per_s, revolutions)
            self.plans.append(planned[0])
            self.off_speed.append(planned[1])

    def _idle(self, row: int) -> Idle | None:
        channel, measured = self.channels[row], self.measured
        status = self.captures[row].status.get(channel.point.name)
        if status and (problem := quality.status_problem(status, channel.point)):
            return problem
        problem, rpm, rms = measured.problem[row], measured.rpm[row], self.rms[row]
        if problem == "not_finite":
            return problem
        if channel.axial:  # a thrust position is nearly flat by nature
            if not len(self.waveforms[row].samples):
                return "too_short"
            return "stopped" if rpm is None and self.waveforms[row].rpm is not None else None
        still = rms < channel.still_rms
        if still and measured.span[row] and (rpm is None or not measured.confirmed[row]):
            return "stopped"  # whatever shape the converter's last bits give the noise
        if problem == "too_short" and rpm and channel.regime(rpm)[0] == "slow_roll":
            return None  # nothing is judged at slow roll, so nothing is missing
        if problem:
            return problem
        if rpm is None:
            return "no_keyphasor"
        if channel.baselines and still:
            plan, _ = channel.plan(rpm, measured.rpm_per_s[row], measured.revolutions[row])
            if plan.baseline and not measured.synchronous[row]:
                return "stopped"  # the lines that passed for its speed are hum, or a neighbour's
            if plan.baseline and rms < DEAD_SHARE * channel.still_rms:
                return "flat_line"
        return None

    def partners(self) -> dict[int, int]:
        """Each diagnosed row of a pair, with the row of its partner's simultaneous and equal record."""
        paired = {
            (id(capture), channel.point.name): row
            for row, (capture, channel) in enumerate(zip(self.captures, self.channels, strict=True))
            if channel.pairing and self.plans[row]
        }
        partners = {}
        revolutions = self.measured.revolutions
        for (capture, _), row in paired.items():
            pairing = self.channels[row].pairing
            partner = paired.get((capture, pairing.partner)) if pairing else None
            if partner is not None and min(revolutions[row], 32) == min(revolutions[partner], 32):
                partners[row] = partner
        return partners

    def overall(self, row: int) -> float:
        return float(self.measured.span[row]) if self.channels[row].detector == "pp" else self.rms[row]

    def runout(self, row: int) -> complex | None:
        return self.channels[row].runout if self.measured.phased[row] else None

    def position(self, row: int) -> float:
        """The DC position in the point's unit: the rack's own figure for thrust, where it gives one."""
        channel = self.channels[row]
        status = self.captures[row].status.get(channel.point.name)
        if channel.axial and status and status.position_um is not None and np.isfinite(status.position_um):
            return status.position_um * conversion("um", channel.unit)
        return float(self.measured.mean[row])


def status_only(capture: Capture, channels: Mapping[str, Channel]) -> Iterator[tuple[Channel, float | None]]:
    """A capture's axial points that have no waveform, each with its position in its unit."""
    for name, status in capture.status.items():
        channel = channels.get(name)
        if channel and channel.axial and all(waveform.point != name for waveform in capture.waveforms):
            position_um = status.position_um
            yield channel, None if position_um is None else position_um * conversion("um", channel.unit)


def shaft_rpm(capture: Capture, channels: Mapping[str, Channel], channel: Channel) -> float | None:
    """The speed of a channel with only a status: from any waveform geared to its shaft, or the rack's."""
    for waveform in capture.waveforms:
        ratio = channel.machine.speed_ratio(channel.shaft, channels[waveform.point].shaft)
        if ratio and waveform.rpm is not None and np.isfinite(waveform.rpm):
            return waveform.rpm * ratio
    rpm = capture.status[channel.name].rpm
    return rpm if rpm is not None and np.isfinite(rpm) else None


def _converted(waveform: Waveform, channel: Channel) -> Waveform:
    try:
        factor = conversion(waveform.unit, channel.unit)
    except ValueError as error:
        raise InputError(f"{waveform.point}: the signal's unit does not fit the point's: {error}") from None
    return replace(waveform, samples=waveform.samples * np.float32(factor), unit=channel.unit)
