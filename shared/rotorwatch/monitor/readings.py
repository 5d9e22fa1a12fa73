"""What is known of each row before any analyser has spoken: its state, level, limits and vectors."""

from cmath import phase
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from math import degrees, isfinite
from typing import Any, NamedTuple

from rotorwatch.monitor.guards.limits import Guard
from rotorwatch.monitor.measure.bands import Phasor
from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel, Regime
from rotorwatch.monitor.measure.quality import NE107
from rotorwatch.signals.orbits import full_spectrum
from rotorwatch.signals.spectra import ONE_X_TWO_X, REVOLUTIONS, phase_lag_deg
from rotorwatch.verdicts.catalogue import FaultType
from rotorwatch.verdicts.reading import Basis, Level, Orbit, Precession, Reading, State, Vector
from rotorwatch.verdicts.usual import Usual

_STATES: dict[Regime | None, State] = {
    "steady": "healthy",
    "transient": "transient",
    "slow_roll": "transient",
    "stopped": "stopped",
    None: "bad_signal",
}
_UNSAMPLED: Any = (0.0,) * 8


class Watched(NamedTuple):
    guard: Guard
    usual: Sequence[Usual]
    """For each band of speed."""
    basis: Basis


def first_readings(batch: Batch, watched: Mapping[Channel, Watched], model: str) -> list[Reading]:
    measured, captures, readings = batch.measured, batch.captures, []
    harmonics = measured.amplitudes[:, REVOLUTIONS::REVOLUTIONS].copy()  # so that no reading keeps the batch
    sampled = zip(
        measured.rms.tolist(),
        measured.fingerprint.tolist(),
        measured.phased.tolist(),
        *harmonics[:, :2].T.tolist(),
        *phase_lag_deg(measured.lines[:, ONE_X_TWO_X]).T.tolist(),
        harmonics,
        strict=True,
    )
    for row, columns in zip_longest(batch.rows, sampled, fillvalue=_UNSAMPLED):
        rms, fingerprint, phased, one_x, two_x, one_x_lag, two_x_lag, own_harmonics = columns
        channel, capture = row.channel, captures[row.capture_index]
        guard, usual, basis = watched[channel]
        # The guard may find a problem, so it comes before the state.
        breach = guard.examine(row, rms) if row.overall >= guard.quiet_below or row.problem else None
        state = _STATES[row.regime]
        reading = Reading(capture.machine, channel.name, capture.measured_at, row.rpm, state, basis)
        reading.model, reading.profile, reading.process = model, channel.profile_id, row.process
        reading.operating, reading.breach = state, breach
        reading.overall, reading.position = Level(row.overall, channel.unit, channel.detector), row.position
        if row.status and row.status.gap_v is not None and isfinite(row.status.gap_v):
            reading.gap_v = row.status.gap_v
        readings.append(reading)
        if state == "stopped" or state == "bad_signal":
            _not_running(reading, row)
            continue
        if row.band is not None:
            reading.usual = usual[row.band]
        elif usual:
            reading.basis = "outside_baseline"
        if row.waveform:
            reading.fingerprint = fingerprint
            reading.one_x = Vector(one_x * channel.gain, one_x_lag if phased else None)
            reading.two_x = Vector(two_x * channel.gain, two_x_lag if phased else None)
            if not row.unsure:
                reading.harmonics = own_harmonics
            if phased and channel.runout is not None:
                moving = complex(measured.lines[len(readings) - 1, REVOLUTIONS]) - channel.runout
                reading.one_x_compensated = vector_of(abs(moving) * channel.gain, moving)
    if batch.partners:
        _add_orbits(readings, batch)
    return readings


def _not_running(reading: Reading, row: Row) -> None:
    if row.problem:
        reading.reason, reading.ne107 = row.problem, NE107[row.problem]
        if not reading.breach and (row.problem == "not_finite" or not row.waveform):
            reading.overall = None
    elif row.waveform and (row.rpm or row.waveform.rpm is not None):
        reading.rpm = 0.0
    if row.problem or not row.channel.axial:
        reading.position = None


def _add_orbits(readings: Sequence[Reading], batch: Batch) -> None:
    lines, rows = batch.measured.lines[:, REVOLUTIONS].tolist(), batch.rows
    for index in batch.partners:
        if rows[index].channel.runout is not None:
            lines[index] -= batch.runout(index) or 0j
    for index, partner in batch.partners.items():
        channel, other = rows[index].channel, rows[partner].channel
        if partner < index and channel.unit == other.unit:
            readings[index].orbit = readings[partner].orbit
        elif pairing := channel.pairing:
            forward, reverse = full_spectrum(lines[index], lines[partner], pairing.own, pairing.other)
            way: Precession = "forward" if forward >= reverse else "reverse"
            readings[index].orbit = Orbit(forward * channel.gain, reverse * channel.gain, way)


def add_unjudged(reading: Reading, kinds: tuple[FaultType, ...], note: str | None) -> None:
    listed = reading.not_assessed
    reading.not_assessed = listed + tuple([kind for kind in kinds if kind not in listed]) if listed else kinds
    if note:
        reading.note = f"{reading.note} {note}" if reading.note else note


def vector_of(amplitude: float, line: Phasor | complex | None) -> Vector:
    return Vector(amplitude, None if line is None else -degrees(phase(complex(line))) % 360)
