"""Some captures as rows, one a point, each measured and with its operating state."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf, isfinite

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure import quality, tuning
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.drive import nominal_rpm
from rotorwatch.monitor.measure.measurement import measure
from rotorwatch.monitor.measure.row import Row
from rotorwatch.monitor.measure.unkeyed import is_passing, settle_speeds
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.units import conversion
from rotorwatch.signals.velocity import velocities_mm_s
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Reason

__all__ = ["Batch", "Channels", "Earlier", "Indices", "Row", "batches"]

BATCH_SAMPLES = 600_000
"""Enough to spread numpy's cost a call, and few enough to stay in the processor's cache."""

# Once glibc has seen a block this large freed, it stops handing each batch's arrays back to the system.
# Faulting their pages in again would take as long as all the arithmetic.
bytes(30_000_000)

Indices = NDArray[np.intp]
Earlier = Mapping[str, Mapping[str, PointLevels]]
"""By machine and point: the levels that a point with no baseline is known to have had."""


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
        self.has_pairs = any(channel.pairing for channel in channels.values())

    def __missing__(self, point: str) -> Channel:
        raise InputError(f"{self._refusal} {point}")


class Batch:
    """Rows with waveforms come first, and are also the rows of `measured`."""

    def __init__(
        self, captures: Sequence[Capture], machines: Mapping[str, Channels], earlier: Earlier | None = None
    ) -> None:
        self.captures, self.machines, self.earlier = captures, machines, earlier or {}
        self.rows: list[Row] = []
        waveforms, paired = [], False
        for index, capture in enumerate(captures):
            if (channels := machines.get(capture.machine)) is None:
                raise InputError(f"the plant has no machine {capture.machine}")
            paired |= channels.has_pairs
            status, process = capture.status, capture.process
            for waveform in capture.waveforms:
                channel = channels[waveform.point]
                if waveform.unit != channel.unit:
                    waveform = _converted(waveform, channel)
                if (waveform.rpm is None or channel.variable_speed) and not waveform.samples_per_rev:
                    waveform = replace(waveform, rpm=nominal_rpm(channel, waveform.rpm, process))
                waveforms.append(waveform)
                self.rows.append(Row(index, channel, waveform, status.get(waveform.point), process))
        self.measured = measure(waveforms, [row.channel.search for row in self.rows])
        if self.measured.heard:
            settle_speeds(self.rows, self.measured)
            self._take_velocities()
        self._assess_waveforms()
        for index, capture in enumerate(captures):
            if capture.status:
                self.rows += self._status_rows(index, capture)
        self.partners = self._partners() if paired else {}
        """Each running row of a pair, with the row of its partner's simultaneous and equal record."""

    def _take_velocities(self) -> None:
        for indices, spectra, bin_hz in self.measured.heard:
            rows = [self.rows[index] for index in indices.tolist()]
            if any(row.channel.casing for row in rows):
                rpms = np.array([row.channel.running_rpm for row in rows])
                rpms = np.where(rpms, rpms, self.measured.rpm[indices])
                velocities = velocities_mm_s(spectra.amplitudes, bin_hz, bin_hz, rows[0].channel.unit, rpms)
                for row, velocity in zip(rows, velocities.tolist(), strict=True):
                    row.velocity_mm_s = velocity if row.channel.casing else None

    def _assess_waveforms(self) -> None:
        measured, problems = self.measured, self.measured.problems
        columns = measured.rpm, measured.rpm_per_s, measured.rms, measured.span, measured.mean
        sampled = zip(self.rows, measured.synchronous.tolist(), *[c.tolist() for c in columns], strict=True)
        for index, (row, synchronous, rpm, rpm_per_s, rms, span, mean) in enumerate(sampled):
            channel = row.channel
            row.overall, row.position = span if channel.detector == "pp" else rms, mean
            if rpm:
                row.rpm = rpm
                if rpm_per_s:
                    row.ramping = abs(rpm_per_s) > tuning.RAMP_PER_S * rpm
                row.regime, row.band, row.off_speed = channel.regime(rpm, row.ramping)
            if row.status or problems or channel.axial or not (rpm and rms >= channel.still_rms):
                row.problem = self._problem(index, row, rms)
            if row.problem:
                row.regime = row.band = row.velocity_mm_s = None
            elif channel.casing and row.waveform and row.velocity_mm_s is None:
                row.velocity_mm_s = row.velocity_of(row.waveform.samples)
            if (
                not synchronous
                and row.regime == "steady"
                and not channel.axial
                and is_passing(row, measured, index, rms)
            ):
                row.regime, row.band, row.unsure = "transient", None, True
            if channel.axial:
                if row.status and (um := row.status.position_um) is not None and isfinite(um):
                    row.position = um * channel.per_um
                elif abs(mean) <= tuning.CENTRED * rms:
                    row.position = None

    def _problem(self, index: int, row: Row, rms: float) -> Reason | None:
        """What is wrong with a waveform. One that is merely still has its row marked as stopped."""
        channel, measured, waveform = row.channel, self.measured, row.waveform
        assert waveform
        if row.status and (problem := quality.status_problem(row.status, channel.point)):
            return problem
        problem = measured.problems.get(index)
        if problem == "not_finite":
            return problem
        if channel.axial:  # a thrust position is nearly flat by nature
            row.regime = row.regime or ("steady" if waveform.rpm is None else "stopped")
            return None if len(waveform.samples) else "too_short"
        if rms < channel.still_rms:
            # With no keyphasor, the lines that passed for its speed are hum or a neighbour's.
            hum = row.band is not None and not problem and not measured.synchronous[index]
            if hum or (measured.span[index] and not (row.rpm and measured.confirmed[index])):
                row.regime, row.band = "stopped", None
                return None  # whatever shape the converter's last bits give the noise
            if row.band is not None and rms < tuning.DEAD_SHARE * channel.still_rms:
                return problem or "flat_line"
        if problem == "too_short" and row.regime == "slow_roll":
            return None  # no spectrum is judged at slow roll, so nothing is missing
        return problem or (None if row.rpm else "no_keyphasor")

    def _status_rows(self, index: int, capture: Capture) -> Iterator[Row]:
        """Of a capture's points with no waveform: thrust, and any whose rack shows it over a setpoint."""
        channels = self.machines[capture.machine]
        sampled = {waveform.point for waveform in capture.waveforms}
        for name, status in capture.status.items():
            if name in sampled or not (channel := channels.get(name)):
                continue
            row = Row(index, channel, None, status, capture.process, _shaft_rpm(capture, channels, channel))
            row.problem = quality.status_problem(status, channel.point)
            if not channel.axial:
                limits = channel.point.limits
                if row.problem or not (limits and status.direct and limits.alert <= status.direct < inf):
                    continue
                row.overall = status.direct * channel.rack_to_level
            elif not row.problem:
                if status.position_um is None:
                    continue
                row.position = status.position_um * channel.per_um
                row.problem = None if isfinite(row.position) else "not_finite"
            if not row.problem:
                turning = row.rpm is not None and row.rpm >= tuning.TURNING_RPM
                row.regime = (
                    channel.regime(row.rpm or 0)[0] if turning else "steady" if row.rpm is None else "stopped"
                )
            yield row

    def _partners(self) -> dict[int, int]:
        running = [
            (index, row.capture_index, pairing.partner, row.channel.name)
            for index, row in enumerate(self.rows)
            if (pairing := row.channel.pairing) and row.waveform and row.regime and row.regime != "stopped"
        ]
        places = {(capture, name): index for index, capture, _, name in running}
        windows = np.minimum(self.measured.revolutions, REVOLUTIONS).tolist()
        return {
            index: other
            for index, capture, partner, _ in running
            if (other := places.get((capture, partner))) is not None and windows[index] == windows[other]
        }

    def runout(self, index: int) -> complex | None:
        runout = self.rows[index].channel.runout
        return runout if runout is not None and self.measured.phased[index] else None


def _shaft_rpm(capture: Capture, channels: Mapping[str, Channel], channel: Channel) -> float | None:
    """The speed of a channel with only a status: from any waveform geared to its shaft, or the rack's."""
    for waveform in capture.waveforms:
        ratio = channel.machine.speed_ratio(channel.shaft, channels[waveform.point].shaft)
        if ratio and waveform.rpm is not None and isfinite(waveform.rpm):
            return waveform.rpm * ratio
    rpm = capture.status[channel.name].rpm
    return rpm if rpm is not None and isfinite(rpm) else None


def _converted(waveform: Waveform, channel: Channel) -> Waveform:
    try:
        factor = conversion(waveform.unit, channel.unit)
    except ValueError as error:
        raise InputError(f"{waveform.point}: the signal's unit does not fit the point's: {error}") from None
    return replace(waveform, samples=waveform.samples * np.float32(factor), unit=channel.unit)
