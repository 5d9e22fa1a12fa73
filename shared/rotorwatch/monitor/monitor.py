"""The one diagnosis path: measure, guard, examine, conclude. It holds no state and does no I/O once built."""

from cmath import phase
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from math import degrees, isfinite
from pathlib import Path
from typing import cast

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.conclusion import joined, ranked, with_breach
from rotorwatch.monitor.guards.limits import Guard
from rotorwatch.monitor.measure.bands import Phasor
from rotorwatch.monitor.measure.batch import Batch, Channels, Earlier, Row, batches
from rotorwatch.monitor.measure.channel import Channel, Regime
from rotorwatch.monitor.measure.quality import NE107
from rotorwatch.monitor.profile import ANALYSERS, PointProfile, Profile
from rotorwatch.monitor.usual import usual_of
from rotorwatch.monitor.wideband.analyser import WidebandAnalyser
from rotorwatch.plant.schema import Machine, Plant
from rotorwatch.signals.spectra import ONE_X_TWO_X, REVOLUTIONS, phase_lag_deg
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Basis, Breach, Fault, Level, Orbit, Reading, State, Vector

_STATES: dict[Regime | None, State] = {
    "steady": "healthy",
    "transient": "transient",
    "slow_roll": "transient",
    "stopped": "stopped",
    None: "bad_signal",
}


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
        self._machines: dict[str, Channels] = {}
        self._learned: dict[Channel, PointProfile | None] = {}
        for machine in plant.machines:
            profile = (profiles or {}).get(machine.name)
            self._machines[machine.name], learned = channels_of(
                machine, profile, learning=learning, mains_hz=plant.mains_hz
            )
            self._learned |= learned
        self._unlearned: Basis = "learning" if learning else "absolute"
        self._guards = {channel: Guard(channel) for channel in self._learned}
        self._usual = {channel: usual_of(channel, point) for channel, point in self._learned.items() if point}
        models = {"rotor": rotor_model, "bearing": bearing_model}
        self._analysers = {
            name: analyser(
                {channel: getattr(point, name, ()) for channel, point in self._learned.items()},
                models.get(name),
            )
            for name, analyser in ANALYSERS.items()
        }
        self._review = cast(WidebandAnalyser, self._analysers["wideband"]).review
        self.model = "+".join(
            analyser.model.id for analyser in reversed(self._analysers.values()) if analyser.model
        )

    def diagnose(self, captures: Iterable[Capture]) -> list[Reading]:
        """A reading a waveform, in order. After a capture's come its points with only a status."""
        return [reading for readings in self.by_capture(captures) for reading in readings]

    def by_capture(self, captures: Iterable[Capture], earlier: Earlier | None = None) -> list[list[Reading]]:
        """The same readings, as a list for each capture.
        `earlier` stands in for baselines that are missing."""
        return [
            readings
            for some in batches(captures)
            for readings in self._diagnose(Batch(some, self._machines, earlier))
        ]

    def levels(self, machine: str) -> dict[str, PointLevels]:
        """Each point's limits and, at the speed it ran most, its baseline."""
        levels: dict[str, PointLevels] = {}
        for name, channel in self._machines[machine].items():
            learned, own = self._learned[channel], levels.setdefault(name, PointLevels())
            own.limits, own.limits_from = self._guards[channel].shown() or (None, None)
            if learned and learned.position and learned.position[0]:
                own.position = learned.position[0].mean
            if learned and learned.bands:
                rotor, own.rpm, own.overall = learned.rotor[0], learned.bands[0].rpm, learned.bands[0].overall
                own.one_x = _vector(rotor.mean[REVOLUTIONS] * channel.gain, rotor.one_x)
                own.two_x = _vector(rotor.mean[2 * REVOLUTIONS] * channel.gain, rotor.two_x)
        return levels

    def _diagnose(self, batch: Batch) -> list[list[Reading]]:
        readings = [
            self._reading(batch.captures[row.capture_index], row, self._guards[row.channel].examine(row, rms))
            for row, rms in zip(batch.rows, chain(batch.measured.rms.tolist(), repeat(0.0)), strict=False)
        ]
        _add_vectors(readings, batch)
        findings: dict[int, list[Findings]] = {}
        found = {name: analyser.examine(batch) for name, analyser in self._analysers.items()}
        self._review(batch, found)
        for by_row in found.values():
            for index, own in by_row.items():
                findings.setdefault(index, []).append(own)
        grouped: list[list[Reading]] = [[] for _ in batch.captures]
        for index, (row, reading) in enumerate(zip(batch.rows, readings, strict=True)):
            self._conclude(reading, row, findings.get(index, ()))
            grouped[row.capture_index].append(reading)
        return grouped

    def _reading(self, capture: Capture, row: Row, breach: Breach | None) -> Reading:
        """What is known of a row before any analyser has spoken."""
        channel = row.channel
        basis: Basis = self._unlearned if channel.profile_id is None else "baseline"
        if row.band is None and channel.bands and row.regime not in (None, "stopped"):
            basis = "outside_baseline"
        reading = Reading(
            capture.machine, channel.name, capture.measured_at, row.rpm, _STATES[row.regime], basis
        )
        reading.model, reading.profile, reading.operating, reading.breach = (
            self.model,
            channel.profile_id,
            reading.state,
            breach,
        )
        reading.process = capture.process
        if row.band is not None:
            reading.usual = self._usual[channel][row.band]
        if row.problem:
            reading.reason, reading.ne107 = row.problem, NE107[row.problem]
        if breach or (row.problem != "not_finite" and (row.waveform or not row.problem)):
            reading.overall = Level(row.overall, channel.unit, channel.detector)
        if row.regime not in (None, "stopped") or (channel.axial and not row.problem):
            reading.position = row.position
        if row.regime == "stopped" and row.waveform and (row.rpm or row.waveform.rpm is not None):
            reading.rpm = 0.0
        if row.status and row.status.gap_v is not None and isfinite(row.status.gap_v):
            reading.gap_v = row.status.gap_v
        return reading

    def _conclude(self, reading: Reading, row: Row, findings: Sequence[Findings]) -> None:
        faults: list[Fault] = []
        for found in findings:
            faults += found.faults
            reading.not_assessed += tuple([k for k in found.not_assessed if k not in reading.not_assessed])
            if found.note:
                reading.note = f"{reading.note} {found.note}" if reading.note else found.note
        if not (faults or reading.breach):
            return
        mild = 1 in [fault.grade for fault in faults]
        least_grade = 2 if mild and self._guards[row.channel].has_risen(row) else 0
        reading.faults = with_breach(ranked(joined(faults), least_grade), reading.breach, passing=row.ramping)
        if reading.faults:
            reading.state = "fault"
            named = [fault.type for fault in reading.faults]
            reading.not_assessed = tuple([kind for kind in reading.not_assessed if kind not in named])


def channels_of(
    machine: Machine, profile: Profile | None, *, learning: bool = False, mains_hz: int | None = None
) -> tuple[Channels, dict[Channel, PointProfile | None]]:
    """A machine's channels, and what the profile holds of each, in its unit."""
    strict, profile_id = profile is not None and not learning, profile.id if profile else None
    learned: dict[Channel, PointProfile | None] = {}
    for point in machine.points:
        if known := profile and profile.points.get(point.name):
            if not known.fits(point):
                raise InputError(
                    f"{point.name}: its profile is for a {known.role} point in {known.unit}, "
                    f"not a {point.acts_as} point in {point.unit}; commission it again"
                )
            known = known.in_unit(point.unit)
            spectra = [baseline.mean for baseline in known.rotor]
            channel = Channel(
                machine, point, known.bands, known.slow_roll, profile_id, mains_hz=mains_hz, spectra=spectra
            )
            learned[channel] = known
        elif not strict:
            learned[Channel(machine, point, mains_hz=mains_hz)] = None
    refusal = "the profile holds no point" if strict else f"machine {machine.name} has no point"
    return Channels({channel.name: channel for channel in learned}, refusal), learned


def _add_vectors(readings: Sequence[Reading], batch: Batch) -> None:
    measured = batch.measured
    sizes, lags = (
        measured.amplitudes[:, ONE_X_TWO_X].tolist(),
        phase_lag_deg(measured.lines[:, ONE_X_TWO_X]).tolist(),
    )
    harmonics = measured.amplitudes[:, REVOLUTIONS::REVOLUTIONS].copy()  # so that no reading keeps the batch
    columns = zip(sizes, lags, measured.phased.tolist(), measured.fingerprint.tolist(), strict=True)
    for index, ((one_x, two_x), (one_x_lag, two_x_lag), phased, fingerprint) in enumerate(columns):
        row, reading = batch.rows[index], readings[index]
        if row.regime in (None, "stopped"):
            continue
        gain, runout, reading.fingerprint = row.channel.gain, row.channel.runout, fingerprint
        if not row.unsure:
            reading.harmonics = harmonics[index]
        reading.one_x = Vector(one_x * gain, one_x_lag if phased else None)
        reading.two_x = Vector(two_x * gain, two_x_lag if phased else None)
        if runout is not None and phased:
            moving = complex(measured.lines[index, REVOLUTIONS]) - runout
            reading.one_x_compensated = _vector(abs(moving) * gain, moving)
    if batch.partners:
        radii = batch.circles(np.fromiter(batch.partners, np.intp), REVOLUTIONS, compensated=True)
        for index, forward, reverse in zip(
            batch.partners, *(radius.tolist() for radius in radii), strict=True
        ):
            gain = batch.rows[index].channel.gain
            readings[index].orbit = Orbit(
                forward * gain, reverse * gain, "forward" if forward >= reverse else "reverse"
            )


def _vector(amplitude: float, line: Phasor | complex | None) -> Vector:
    return Vector(amplitude, None if line is None else -degrees(phase(complex(line))) % 360)
