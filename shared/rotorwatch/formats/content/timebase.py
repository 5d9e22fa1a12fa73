"""From a column of times to a sampling rate, and to the records that the times show."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.content.labels import purpose, seconds_in
from rotorwatch.formats.content.record import FileChannel, Record, Values

log = logging.getLogger(__name__)

MIN_RATE_WITHOUT_UNIT_HZ = 100.0
"""Times with no unit are seconds if that gives this rate or more; below it they may be milliseconds."""
MAX_TIME_ERROR_STEPS = 2.0
"""Times further than this from a straight line do not state one rate."""
MIN_RECORD_SAMPLES = 16
MAX_DROPPED_IN_A_ROW, MAX_DROPPED_SHARE = 4, 0.05
"""More would invent too much of the signal."""
_SCRAP_ROWS = 256
_PROBE = 64
_FITTED = 10_000
_STEPS_AT_ONCE = 1 << 16


def rate_of(times_s: Values) -> float | None:
    """The rate fitted to the whole span, since rounding puts any single step percents out."""
    index = np.linspace(0, len(times_s) - 1, min(len(times_s), _FITTED)).round().astype(int)
    index = index[np.isfinite(times_s[index])]
    if len(index) < 2:
        return None
    elapsed = times_s[index].astype(np.float64) - times_s[index[0]]
    centred = index - index.mean()
    step = float(centred @ elapsed / (centred @ centred))
    return float(f"{1 / step:.6g}") if 1e-9 < step < 1e9 else None


def _counts_up(channel: FileChannel) -> bool:
    """Vibration never climbs in even steps for long; an unnamed time or sample number does."""
    for length in (_PROBE, _FITTED):
        steps = np.diff(channel.values[:length])
        steps = steps[np.isfinite(steps)]
        if len(steps) < 3:
            return False
        usual = np.sort(steps)[len(steps) // 2]
        if np.mean(np.abs(steps - usual) < 0.6 * usual) < 0.95:
            return False
    return True


def _is_row_number(channel: FileChannel) -> bool:
    return bool(np.all(np.diff(channel.values[:_PROBE]) == 1))


def _breaks(times: Values) -> list[int]:
    """Where time goes back or jumps."""
    probed = np.arange(0, len(times) - 1, max(len(times) // _FITTED, 1) | 1)
    sample = times[probed + 1] - times[probed]
    sample = sample[(sample >= 0) & (sample < np.inf)]
    if not sample.any():
        return []
    short, usual = np.sort(sample)[[len(sample) // 10, len(sample) * 9 // 10]]
    # Exact times show one dropped sample; rounded or jittery ones only a longer gap.
    longest = 1.6 * usual if usual < 1.2 * short else 3 * (usual or sample[sample > 0].min())
    breaks = []
    for start in range(0, len(times), _STEPS_AT_ONCE):
        steps = np.diff(times[start : start + _STEPS_AT_ONCE + 1])
        at = np.flatnonzero((steps < -longest / 3) | (steps > longest))
        breaks += (start + 1 + at[np.isfinite(steps[at])]).tolist()
    return breaks


def _mended(
    time: FileChannel, channels: list[FileChannel], breaks: list[int]
) -> tuple[FileChannel, list[FileChannel]]:
    """With single dropped rows put back, on a straight line between their neighbours."""
    steps, at = np.diff(time.values), np.array(breaks) - 1
    usual = np.nanmedian(steps)
    missing = np.rint(steps[at] / usual) - 1
    short = (missing >= 1) & (missing <= MAX_DROPPED_IN_A_ROW)
    if not 0 < (dropped := int(missing[short].sum())) <= MAX_DROPPED_SHARE * len(steps):
        return time, channels
    log.warning("%d dropped rows in %d gaps were filled in", dropped, short.sum())
    rows = np.ones(len(time.values))
    rows[at[short] + 1] += missing[short]
    rows = rows.cumsum() - 1
    every = np.arange(rows[-1] + 1)
    time, *channels = (replace(c, values=np.interp(every, rows, c.values)) for c in (time, *channels))
    return time, channels


def _refuse_scraps(time: FileChannel, breaks: list[int]) -> None:
    """Records that were meant are long, or all alike."""
    lengths = np.diff([0, *breaks, len(time.values)])
    if len(set(lengths.tolist())) > 3 and np.median(lengths) < _SCRAP_ROWS:
        raise InputError(
            f"{time.name or 'time'} has {len(breaks):,} gaps, the first after sample {breaks[0]:,}: "
            "too many rows are missing for a waveform"
        )


def _stated_rate(time: FileChannel, times: Values) -> float | None:
    rate = rate_of(times)
    if rate is None:
        return None
    stride = max(len(times) // _FITTED, 1)
    error = times[::stride] * rate - np.arange(0, len(times), stride)
    if np.ptp(error[np.isfinite(error)] if np.isfinite(error).any() else 0) > 2 * MAX_TIME_ERROR_STEPS:
        return None
    if seconds := seconds_in(time.unit):
        return float(f"{rate / seconds:.6g}")
    return rate if time.unit is None and rate >= MIN_RATE_WITHOUT_UNIT_HZ else None


def _axes(
    channels: Sequence[FileChannel],
) -> tuple[FileChannel | None, FileChannel | None, list[FileChannel]]:
    """The time column, the column of record numbers, and the other channels less any row numbers."""
    times, numbers, counters, others = [], [], [], []
    for channel in channels:
        use = purpose(channel.name, channel.unit)
        if use == "time":
            times.append(channel)
        elif use == "record":
            numbers.append(channel)
        elif use == "signal" and _counts_up(channel):
            counters.append(channel)
        else:
            others.append(channel)
    times += [replace(counter, unit=None) for counter in counters if not _is_row_number(counter)]
    times.sort(key=lambda time: not _counts_up(time))
    return next(iter(times), None), next(iter(numbers), None), others


def timed(record: Record) -> Iterator[Record]:
    """The record without its time column and with its rate, cut wherever the times break."""
    if len(record.channels) == 1 or any(channel.values.ndim > 1 for channel in record.channels):
        yield record
        return
    time, numbers, channels = _axes(record.channels)
    axis = time or numbers
    if axis is None:
        yield replace(record, channels=channels)
        return
    length = len(axis.values)
    if any(len(channel.values) != length for channel in channels):
        raise InputError(f"{axis.name or 'time'} and the signals differ in length")
    cuts = {0, length}
    if time and not any(channel.samples_per_rev for channel in channels):
        if (breaks := _breaks(time.values)) and not numbers:
            time, channels = _mended(time, channels, breaks)
            length, breaks = len(time.values), _breaks(time.values)
            _refuse_scraps(time, breaks)
        cuts = {0, length, *breaks}
    elif time:
        cuts.update((np.flatnonzero(np.diff(time.values) < 0) + 1).tolist())
    if numbers:
        cuts.update((np.flatnonzero(np.abs(np.diff(numbers.values)) > 0) + 1).tolist())
    if len(cuts) > 2 + length // MIN_RECORD_SAMPLES:
        raise InputError(
            f"{axis.name or 'time'} goes back or jumps every few rows, so the rows are no waveform"
        )
    for start, end in pairwise(sorted(cuts)):
        rate = _stated_rate(time, time.values[start:end]) if time else None
        parts = [
            replace(channel, values=channel.values[start:end], sample_rate_hz=channel.sample_rate_hz or rate)
            for channel in channels
        ]
        yield replace(record, channels=parts, measured_at=record.measured_at if start == 0 else None)
