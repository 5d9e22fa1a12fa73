"""The one diagnosis path. It takes batches, holds no state and does no I/O once built."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rotorwatch.monitor import quality
from rotorwatch.monitor.axial import examine_position
from rotorwatch.monitor.batch import Batch, Channels, Idle, batches, shaft_rpm, status_only
from rotorwatch.monitor.bearing.analyser import BearingAnalyser
from rotorwatch.monitor.channel import Channel
from rotorwatch.monitor.conclusion import conclude, joined
from rotorwatch.monitor.findings import Findings
from rotorwatch.monitor.measurement import TURNING_RPM
from rotorwatch.monitor.profile import Phasor, Profile
from rotorwatch.monitor.reading import BEARING_FAULTS, Basis, Fault, Level, Orbit, Reading, Vector
from rotorwatch.monitor.rotor.analyser import RotorAnalyser, circles
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch.signals.spectra import ONE_X_TWO_X, REVOLUTIONS, phase_lag_deg
from rotorwatch.signals.waveform import Capture

if TYPE_CHECKING:
    from rotorwatch.protocol.messages import PointLevels

BEARING_SPEED_RANGE = 0.15
"""Envelope lines keep their orders, so a bearing's baseline serves further than the rotor's."""


class Monitor:
    """Diagnoses a plant's captures against `profiles`, one a machine.

    A machine with no profile is judged by absolute rules. A profile refuses a point that it does not hold,
    unless `learning` says that the point is being commissioned.
    """

    def __init__(
        self,
        plant: Plant,
        profiles: Mapping[str, Profile] | None = None,
        *,
        learning: bool = False,
        rotor_model: Path | None = None,
        bearing_model: Path | None = None,
    ) -> None:
        self._channels = {
            machine.name: channels_of(machine, (profiles or {}).get(machine.name), learning=learning)
            for machine in plant.machines
        }
        self._rotor = RotorAnalyser(rotor_model)
        self._bearings = None
        self.model = self._rotor.model.id
        if any(point.bearing for machine in plant.machines for point in machine.points):
            self._bearings = BearingAnalyser(bearing_model)
            self.model += f"+{self._bearings.model.id}"

    def diagnose(self, captures: Iterable[Capture]) -> list[Reading]:
        """A reading a waveform, in order. After a capture's come its axial points with only a status."""
        readings: list[Reading] = []
        for some in batches(captures):
            by_row = (
                self._diagnose_batch(Batch(some, self._channels)) if any(c.waveforms for c in some) else []
            )
            if not any(capture.status for capture in some):
                readings += by_row
                continue
            start = 0
            for capture in some:
                for reading in by_row[start : start + len(capture.waveforms)]:
                    status = capture.status.get(reading.point)
                    if status and status.gap_v is not None and isfinite(status.gap_v):
                        reading.gap_v = status.gap_v
                    readings.append(reading)
                start += len(capture.waveforms)
                readings += self._diagnose_statuses(capture)
        return readings

    def levels(self, machine: str) -> dict[str, "PointLevels"]:
        """Each point's limits and, at the speed it ran most, its baseline."""
        from rotorwatch.protocol.messages import PointLevels

        levels = {}
        for name, channel in self._channels[machine].items():
            baseline = max(channel.baselines, key=lambda baseline: baseline.records, default=None)
            rpm = baseline.rpm if baseline else channel.machine.rated_rpm(channel.shaft)
            limits = channel.limits.at(rpm)
            levels[name] = PointLevels(limits=limits, limits_from=channel.limits.source if limits else None)
            if baseline:
                levels[name].rpm, levels[name].overall = baseline.rpm, baseline.overall
                levels[name].one_x = _vector(baseline.mean[REVOLUTIONS] * channel.gain, baseline.one_x)
                levels[name].two_x = _vector(baseline.mean[2 * REVOLUTIONS] * channel.gain, baseline.two_x)
        return levels

    def _diagnose_batch(self, batch: Batch) -> list[Reading]:
        measured, model = batch.measured, self.model
        partners = batch.partners()
        rotor_faults = self._rotor.examine(batch, partners)
        rows = zip(
            batch.channels, batch.captures, batch.plans, measured.rpm, measured.phased, batch.rms,
            measured.span.tolist(), measured.mean.tolist(), measured.fingerprint.tolist(),
            *measured.amplitudes[:, ONE_X_TWO_X].T.tolist(),
            *phase_lag_deg(measured.lines[:, ONE_X_TWO_X]).T.tolist(), strict=True,
        )  # fmt: skip
        readings = []
        for row, (
            channel,
            capture,
            plan,
            rpm,
            phased,
            rms,
            span,
            mean,
            mark,
            one,
            two,
            lag1,
            lag2,
        ) in enumerate(rows):
            if plan is None:
                readings.append(self._idle_row(batch, row))
                continue
            level, gain = span if channel.detector == "pp" else rms, channel.gain
            reading = Reading(
                capture.machine, channel.name, capture.measured_at, rpm, plan.state, plan.basis,
                plan.not_assessed, (), Level(level, channel.unit, channel.detector),
                Vector(one * gain, lag1 if phased else None), Vector(two * gain, lag2 if phased else None),
                model, channel.profile_id, mark, mean, plan.note,
            )  # fmt: skip
            if channel.axial:
                _judge_position(reading, channel, batch.position(row))
            elif channel.has_more:
                conclude(
                    reading, self._look_further(reading, batch, row, rotor_faults.get(row, ())), channel, plan
                )
            elif row in rotor_faults or level >= channel.limits.alert(rpm or 1.0):
                conclude(reading, rotor_faults.get(row, ()), channel, plan)
            readings.append(reading)
        if partners:
            _add_orbits(readings, batch, partners)
        return readings

    def _look_further(
        self, reading: Reading, batch: Batch, row: int, faults: Sequence[Fault]
    ) -> Sequence[Fault]:
        """Add what only some points have: runout compensation, and a rolling bearing's faults."""
        channel, plan, rpm = batch.channels[row], batch.plans[row], reading.rpm
        assert plan and rpm
        if (runout := batch.runout(row)) is not None:
            moving = complex(batch.measured.lines[row, REVOLUTIONS]) - runout
            reading.one_x_compensated = _vector(abs(moving) * channel.gain, moving)
        if not (self._bearings and channel.point.bearing):
            return faults
        findings = Findings((), BEARING_FAULTS)
        if plan.regime == "steady":
            near = channel.nearest_baseline(rpm)
            baseline = near.bearing if near and abs(rpm / near.rpm - 1) < BEARING_SPEED_RANGE else None
            waveform = replace(batch.waveforms[row], rpm=rpm)
            findings = self._bearings.examine(waveform, channel.point.bearing, baseline)
        reading.not_assessed += findings.not_assessed
        reading.note = " ".join(filter(None, (reading.note, findings.note))) or None
        return joined(faults, findings)

    def _idle_row(self, batch: Batch, row: int) -> Reading:
        channel, idle = batch.channels[row], batch.idle[row]
        rpm = batch.measured.rpm[row]
        reading = self._bare_reading(batch.captures[row], channel, rpm, idle)
        if idle == "stopped":
            reading.rpm = 0.0 if rpm is not None or batch.waveforms[row].rpm is not None else None
        if idle != "not_finite":
            reading.overall = Level(batch.overall(row), channel.unit, channel.detector)
        return reading

    def _bare_reading(
        self, capture: Capture, channel: Channel, rpm: float | None, idle: Idle | None
    ) -> Reading:
        basis: Basis = "baseline" if channel.learned else channel.no_baseline_basis
        reading = Reading(capture.machine, channel.name, capture.measured_at, rpm, "healthy", basis)
        reading.model, reading.profile = self.model, channel.profile_id
        if idle == "stopped":
            reading.state = "stopped"
        elif idle:
            reading.state, reading.reason, reading.ne107 = "bad_signal", idle, quality.NE107[idle]
        return reading

    def _diagnose_statuses(self, capture: Capture) -> list[Reading]:
        channels: Mapping[str, Channel] = self._channels.get(capture.machine, {})
        readings = []
        for channel, position in status_only(capture, channels):
            status, rpm = capture.status[channel.name], shaft_rpm(capture, channels, channel)
            idle: Idle | None = quality.status_problem(status, channel.point)
            if position is None and not idle:
                continue
            if not idle and not isfinite(position or 0.0):
                idle = "not_finite"
            if not idle and rpm is not None and rpm < TURNING_RPM:
                idle = "stopped"
            reading = self._bare_reading(capture, channel, rpm, idle)
            if position is not None and not idle:
                reading.state = "healthy" if not rpm or channel.regime(rpm)[0] == "steady" else "transient"
                reading.overall, reading.gap_v = Level(0.0, channel.unit, channel.detector), status.gap_v
                _judge_position(reading, channel, position)
            readings.append(reading)
        return readings


def channels_of(machine: Machine, profile: Profile | None, *, learning: bool = False) -> Channels:
    learned = profile.points if profile else {}
    profile_id = profile.id if profile else None
    channels = {
        point.name: Channel(
            machine, point, learned.get(point.name), profile_id, "learning" if learning else "absolute"
        )
        for point in machine.points
        if point.name in learned or learning or not profile
    }
    strict = profile and not learning
    return Channels(
        channels, "the profile holds no point" if strict else f"machine {machine.name} has no point"
    )


def _judge_position(reading: Reading, channel: Channel, position: float) -> None:
    findings = examine_position(position, channel, steady=reading.state == "healthy")
    reading.position = position
    reading.faults, reading.not_assessed, reading.note = findings
    if channel.learned and channel.learned.position is not None:
        reading.basis = "baseline"
    if findings.faults:
        reading.state = "fault"


def _add_orbits(readings: list[Reading], batch: Batch, partners: dict[int, int]) -> None:
    rows = np.fromiter(partners, np.intp)
    radii = circles(batch, partners, rows, REVOLUTIONS, compensated=True)
    for row, forward, reverse in zip(partners, *(radius.tolist() for radius in radii), strict=True):
        gain = batch.channels[row].gain
        readings[row].orbit = Orbit(
            forward * gain, reverse * gain, "forward" if forward >= reverse else "reverse"
        )


def _vector(amplitude: float, line: Phasor | complex | None) -> Vector:
    return Vector(
        amplitude, None if line is None else float(phase_lag_deg(np.array(complex(line), np.complex64)))
    )
