"""From a batch of waveforms to the levels, speeds and order spectra that everything else reads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import ceil, inf
from typing import Any

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.monitor import quality
from rotorwatch.monitor.reading import Reason
from rotorwatch.signals.order_tracking import Tracked, track
from rotorwatch.signals.spectra import LINES, REVOLUTIONS, SAMPLES_PER_REV, Amplitudes, Lines, order_lines
from rotorwatch.signals.waveform import Samples, Waveform

MIN_REVOLUTIONS = 4
"""With fewer, a Hann window cannot part one harmonic from the next."""
MIN_SAMPLES_PER_REV = 4
PIECE_REVOLUTIONS = 512
"""A longer record with no keyphasor is tracked in pieces, each at its own speed, since speed drifts."""
TURNING_RPM = 5.0
"""Below this a speed reading means "not turning", or a lost keyphasor."""


@dataclass(slots=True)
class Measurement:
    """One row a waveform. A row with no usable speed or samples has a spectrum of zeros."""

    lines: Lines
    """(n, 512), of the first window."""
    amplitudes: Amplitudes
    """(n, 512), peak, averaged over the record's windows."""
    mean: Samples
    span: Samples
    rms: Samples
    fingerprint: Samples
    rpm: list[float | None]
    """None where the shaft is not known to turn."""
    rpm_per_s: list[float | None]
    revolutions: list[int]
    """Whole ones in the record."""
    confirmed: list[bool]
    """False where the speed is only the nominal one."""
    synchronous: list[bool]
    """Whether a keyphasor gave the shaft's angle."""
    phased: list[bool]
    """Whether it also marks the first sample."""
    problem: list[Reason | None]


def window_shape(revolutions: int) -> tuple[int, int]:
    """A record's revolutions a window, and how many independent windows it averages."""
    return min(revolutions, REVOLUTIONS), max(revolutions // REVOLUTIONS, 1)


def measure(waveforms: Sequence[Waveform]) -> Measurement:
    """Waveforms of one length and sampling are computed together."""
    shapes = [(len(waveform.samples), waveform.samples_per_rev) for waveform in waveforms]
    if shapes.count(shapes[0]) == len(shapes):
        return _measure_alike(waveforms)
    groups: defaultdict[object, list[int]] = defaultdict(list)
    for row, shape in enumerate(shapes):
        groups[shape].append(row)
    parts = [_measure_alike([waveforms[row] for row in rows]) for rows in groups.values()]
    back = np.argsort(np.concatenate(list(groups.values())))
    columns: dict[str, Any] = {}
    for column in fields(Measurement):
        pieces = [getattr(part, column.name) for part in parts]
        if isinstance(pieces[0], list):
            joined = [value for piece in pieces for value in piece]
            columns[column.name] = [joined[row] for row in back]
        else:
            columns[column.name] = np.concatenate(pieces)[back]
    return Measurement(**columns)


def _measure_alike(waveforms: Sequence[Waveform]) -> Measurement:
    count, length, samples_per_rev = len(waveforms), len(waveforms[0].samples), waveforms[0].samples_per_rev
    with np.errstate(all="ignore"):  # NaN and overflow are found by the quality check
        if length:
            block = np.concatenate([w.samples for w in waveforms], dtype=np.float32).reshape(count, length)
        else:
            block = np.zeros((count, 1), np.float32)
        mean = np.einsum("ij->i", block) / np.float32(block.shape[1])
        block -= mean[:, None]
        low, high = block.min(axis=1), block.max(axis=1)
        rms = np.sqrt(np.einsum("ij,ij->i", block, block) / np.float32(block.shape[1]))
        span, fingerprint = high - low, rms + block[:, block.shape[1] // 3] + mean
        spike = rms * np.array([quality.SPIKE_CREST[w.unit] for w in waveforms], np.float32)
        suspects = quality.suspects(block, low, high, spike).tolist()
    rpm = [w.rpm if w.rpm is not None and TURNING_RPM <= w.rpm < inf else None for w in waveforms]
    problem: list[Reason | None] = [None] * count
    for row in suspects:
        waveform = waveforms[row]
        period = samples_per_rev or 60 * (waveform.sample_rate_hz or 0) / (rpm[row] or inf) or length / 8
        problem[row] = quality.sample_problem(block[row], float(spike[row]), max(length / (period or 1), 1.0))
        if problem[row] == "not_finite":
            block[row] = mean[row] = span[row] = rms[row] = fingerprint[row] = 0

    revolutions = length // samples_per_rev if samples_per_rev else 0
    if samples_per_rev and samples_per_rev >= MIN_SAMPLES_PER_REV and revolutions >= MIN_REVOLUTIONS:
        lines, amplitudes = order_lines(block, samples_per_rev)
    else:
        lines, amplitudes = np.zeros((count, LINES), np.complex64), np.zeros((count, LINES), np.float32)
        revolutions = 0
    measurement = Measurement(
        lines, amplitudes, mean, span, rms, fingerprint, rpm, [w.rpm_per_s for w in waveforms],
        [revolutions] * count, [True] * count, [bool(samples_per_rev)] * count,
        [w.keyphased for w in waveforms], problem,
    )  # fmt: skip
    if not samples_per_rev:
        _track_orders(measurement, waveforms, block)
    if not all(measurement.revolutions):
        for row, whole in enumerate(measurement.revolutions):
            if not whole and measurement.rpm[row] is not None:
                problem[row] = problem[row] or "too_short"
    return measurement


def _track_orders(measurement: Measurement, waveforms: Sequence[Waveform], centred: Samples) -> None:
    for row, waveform in enumerate(waveforms):
        pieces = _tracked(waveform, centred[row], measurement.rpm[row])
        measurement.phased[row] = False
        if not pieces:
            continue
        measurement.rpm[row] = sum(piece.rpm for piece in pieces) / len(pieces)
        measurement.confirmed[row] = any(piece.confirmed for piece in pieces)
        if pieces[0].rpm_per_s is not None:
            measurement.rpm_per_s[row] = pieces[0].rpm_per_s
            measurement.synchronous[row] = measurement.phased[row] = True
        if len(pieces[0].samples) >= MIN_REVOLUTIONS * SAMPLES_PER_REV:
            measurement.revolutions[row] = sum(len(piece.samples) for piece in pieces) // SAMPLES_PER_REV
            lines, amplitudes = zip(
                *(order_lines(piece.samples, SAMPLES_PER_REV) for piece in pieces), strict=True
            )
            measurement.lines[row] = lines[0]
            measurement.amplitudes[row] = np.sqrt(sum(np.square(amplitudes)) / len(pieces))


def _tracked(waveform: Waveform, centred: Samples, rpm: float | None) -> list[Tracked]:
    rate_hz, marks = waveform.sample_rate_hz, waveform.marks
    if rate_hz is None or not 0 < rate_hz < inf:
        raise InputError(f"{waveform.point}: a waveform needs a sample rate or samples a revolution")
    if marks is not None:
        marks = marks[(marks >= 0) & (marks <= len(centred) - 1)]
        if len(marks) > MIN_REVOLUTIONS and np.diff(marks).min() >= MIN_SAMPLES_PER_REV:
            return [track(centred, rate_hz, marks=marks)]
    if rpm is None or not MIN_SAMPLES_PER_REV <= 60 * rate_hz / rpm <= len(centred) / (MIN_REVOLUTIONS - 1):
        return []
    pieces = np.array_split(centred, ceil(len(centred) / rate_hz * rpm / 60 / PIECE_REVOLUTIONS))
    return [track(piece, rate_hz, nominal_rpm=rpm) for piece in pieces]
