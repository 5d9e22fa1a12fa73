"""What can be said of a point that has no baseline at this speed."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf

import numpy as np

from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel
from rotorwatch.monitor.measure.measurement import window_shape
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.absolute import Rules, absolute_references
from rotorwatch.monitor.rotor.plans import Plans
from rotorwatch.monitor.rotor.reference import HARMONICS, References, skirts
from rotorwatch.monitor.rotor.witnesses import impacts
from rotorwatch.signals.spectra import ORDERS, REVOLUTIONS
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Evidence, Fault

_UNLOCKED = ((ORDERS > 0.5) & (ORDERS % 1 > 0) & ~skirts(REVOLUTIONS)).astype(np.float32)
"""The lines that absolute rules have no fault for."""


def stand_in_references(
    batch: Batch, rules: Rules, indices: Sequence[int], plans: Mapping[Channel, Plans]
) -> References:
    alerts, known = [], np.full((len(indices), 15), np.inf, np.float32)
    for at, index in enumerate(indices):
        row = batch.rows[index]
        channel, own = row.channel, plans[row.channel]
        alerts.append(own.guard.alert_level(row) / channel.gain)
        if channel.bands:
            known[at] = own.baselines[channel.nearest_band(row.rpm or 0.0) or 0].mean[HARMONICS]
        elif batch.earlier and (earlier := _earlier(batch, row)) and earlier.one_x and earlier.two_x:
            alerts[at] = min(alerts[at], tuning.GROWTH * earlier.one_x.amplitude / channel.gain)
            known[at, 1] = earlier.two_x.amplitude / channel.gain
    return absolute_references(rules, batch.measured.amplitudes[indices], np.array(alerts, np.float32), known)


def unusual(
    batch: Batch, indices: Sequence[int], plans: Mapping[Channel, Plans]
) -> Iterator[tuple[int, Fault]]:
    """A large line of no shaft's, sharp impacts, or a level far above an earlier one."""
    if not indices:
        return
    amplitudes = batch.measured.amplitudes[indices]
    lines = (amplitudes * _UNLOCKED).argmax(axis=1)
    large = amplitudes[np.arange(len(indices)), lines] > tuning.FOREIGN_SHARE * amplitudes[:, HARMONICS][
        :, :4
    ].max(axis=1)
    for index, line, is_large in zip(indices, lines.tolist(), large.tolist(), strict=True):
        row = batch.rows[index]
        if is_large and (stray := _stray_line(batch, index, line, plans[row.channel])):
            yield index, Fault.by_rule("unknown", 2, stray, "No healthy shaft shows so large a line there.")
        elif struck := impacts(batch, index):
            yield index, struck
        elif (
            batch.earlier
            and (earlier := _earlier(batch, row))
            and row.overall > tuning.LEVEL_GROWTH * (earlier.overall or inf)
        ):
            risen = Evidence("overall", 0.0, 0.0, row.overall, earlier.overall)
            yield index, Fault.by_rule("unknown", 2, risen, "The level has risen before a baseline is ready.")


def _stray_line(batch: Batch, index: int, line: int, plans: Plans) -> Evidence | None:
    """The line, if it is a real one, on a shaft probe, and neither this shaft's nor another's."""
    row, spectrum, order = batch.rows[index], batch.measured.amplitudes[index], line / REVOLUTIONS
    revolutions = window_shape(int(batch.measured.revolutions[index]))[0]
    amplitude = float(spectrum[line]) * row.channel.gain
    others = (multiple * each for each in plans.other_shafts(batch, row).values() for multiple in (1, 2, 3))
    stray = (
        not (row.channel.casing or skirts(revolutions)[line])
        and spectrum[line] > tuning.ABOVE_FLOOR * np.median(spectrum)
        and amplitude > tuning.FOREIGN_ALERT_SHARE * plans.guard.alert_level(row)
        and all(abs(order - other) > 2 / revolutions for other in others)
    )
    return Evidence("direct", order, order * (row.rpm or 0) / 60, amplitude) if stray else None


def _earlier(batch: Batch, row: Row) -> PointLevels | None:
    """The levels that a point with no baseline had at this speed."""
    earlier = batch.earlier.get(row.channel.machine.name, {}).get(row.channel.name)
    comparable = earlier and earlier.rpm and abs((row.rpm or 0.0) / earlier.rpm - 1) < tuning.EARLIER_WITHIN
    return earlier if comparable and row.regime == "steady" else None
