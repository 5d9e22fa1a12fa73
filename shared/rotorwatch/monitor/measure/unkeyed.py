"""Rows with no keyphasor: whose speed they take, whether it is sure, and whether it is changing."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from math import inf
from operator import attrgetter

import numpy as np

from rotorwatch.monitor.measure import tuning
from rotorwatch.monitor.measure.measurement import MIN_REVOLUTIONS, Measurement
from rotorwatch.monitor.measure.row import Row
from rotorwatch.monitor.measure.speed.landmarks import are_gone, switches
from rotorwatch.monitor.measure.speed.sweep import smeared, sweep_per_s

_CAPTURE = attrgetter("capture_index")


def settle_speeds(rows: Sequence[Row], measured: Measurement) -> None:
    if not measured.merit.all() or any(row.channel.variable_speed for row in rows):
        _share_speeds(rows, measured)
    _find_sweeps(rows, measured)
    for index in np.flatnonzero(~measured.confirmed | (measured.revolutions < MIN_REVOLUTIONS)).tolist():
        row = rows[index]
        known = measured.confirmed[index] or (row.waveform and row.waveform.rpm_per_s is not None)
        row.unsure = 0 < measured.revolutions[index] < MIN_REVOLUTIONS or not known


def _share_speeds(rows: Sequence[Row], measured: Measurement) -> None:
    """A point that cannot show its speed, or shows another, looks near the clearest one of its train."""
    merits = np.where(measured.synchronous & (measured.rpm > 0), inf, measured.merit).tolist()
    rpms = measured.rpm.tolist()
    for index, row in enumerate(rows):
        channel, own = row.channel, merits[index]
        if not rpms[index] or own == inf or (own and not channel.variable_speed):
            continue
        first, last = (find(rows, row.capture_index, key=_CAPTURE) for find in (bisect_left, bisect_right))
        train = [
            (merits[other], rpms[other] * ratio)
            for other in range(first, last)
            if merits[other] > own
            and (ratio := channel.machine.speed_ratio(channel.shaft, rows[other].channel.shaft))
        ]
        if train and not (own and abs(rpms[index] / max(train)[1] - 1) < tuning.SPEED_DRIFT):
            measured.look_near(index, max(train)[1], channel.search)
            measured.confirmed[index] |= not channel.rates.belts


def _find_sweeps(rows: Sequence[Row], measured: Measurement) -> None:
    """A sweep smears the lines, which leaves the speed unsure. A fast one is a start or stop."""
    for indices, spectra, bin_hz in measured.heard:
        for at in np.flatnonzero(
            smeared(spectra, bin_hz, measured.rpm[indices]) & ~measured.synchronous[indices]
        ).tolist():
            row, rpm = rows[index := indices[at]], measured.rpm[indices[at]]
            loudest = tuning.LOUDEST_SWEEP * max((band.rms for band in row.channel.bands), default=inf)
            untold = row.waveform and row.waveform.rpm_per_s is None
            if (
                untold
                and measured.rms[index] < loudest
                and (sweep := sweep_per_s(spectra, at, bin_hz[at], rpm / 60))
            ):
                if abs(sweep) > tuning.SWEEP_PER_S:
                    measured.rpm_per_s[index] = sweep * rpm
                measured.confirmed[index] &= abs(sweep) < tuning.DRIFT_PER_S


def is_passing(row: Row, measured: Measurement, index: int, rms: float) -> bool:
    """Whether a record that shows no sweep is of a start or stop all the same."""
    channel, waveform = row.channel, row.waveform
    assert waveform and row.rpm
    band = row.band if row.band is not None or not row.unsure else channel.nearest_band(row.rpm)
    usual_rms = inf if band is None else channel.bands[band].rms
    if rms > usual_rms * (tuning.QUIETER_IF_UNSURE if row.unsure else tuning.QUIETER):
        return False
    if waveform.rpm_per_s is not None or measured.revolutions[index] < 2 * MIN_REVOLUTIONS:
        return False
    if row.unsure and rms < tuning.QUIETER * usual_rms and switches(waveform.samples):
        return True
    if band is None or channel.variable_speed or not channel.landmarks:
        return False
    stretch = channel.bands[band].rpm / row.rpm if row.unsure else 1.0
    return are_gone(channel.landmarks[band], measured.amplitudes[index], stretch, unsure=row.unsure)
