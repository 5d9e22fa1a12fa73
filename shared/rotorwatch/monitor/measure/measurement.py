"""From a batch of waveforms to the levels, speeds and order spectra that everything else reads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, inf

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure import quality
from rotorwatch.monitor.measure.tuning import SPIKE_CREST, TURNING_RPM
from rotorwatch.signals.order_tracking import Tracked, track
from rotorwatch.signals.spectra import LINES, REVOLUTIONS, SAMPLES_PER_REV, Amplitudes, Lines, order_lines
from rotorwatch.signals.units import quantity
from rotorwatch.signals.waveform import Samples, Waveform
from rotorwatch.verdicts.reading import Reason

MIN_REVOLUTIONS = 4
"""With fewer, a Hann window cannot part one harmonic from the next."""
MIN_SAMPLES_PER_REV = 4
PIECE_REVOLUTIONS = 512
"""A longer record with no keyphasor is tracked in pieces, each at its own speed, since speed drifts."""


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
    rpm: NDArray[np.float64]
    """0 where the shaft is not known to turn."""
    rpm_per_s: NDArray[np.float64]
    revolutions: NDArray[np.intp]
    """Whole ones in the record."""
    confirmed: NDArray[np.bool_]
    """False where the speed is only the nominal one."""
    synchronous: NDArray[np.bool_]
    """Whether a keyphasor gave the shaft's angle."""
    phased: NDArray[np.bool_]
    """Whether it also marks the first sample."""
    problems: dict[int, Reason]
    impacts: set[int]
    """Rows with sharp impacts all through them."""


def window_shape(revolutions: int) -> tuple[int, int]:
    """A record's revolutions a window, and how many independent windows it averages."""
    return min(revolutions, REVOLUTIONS), max(revolutions // REVOLUTIONS, 1)


def measure(waveforms: Sequence[Waveform]) -> Measurement:
    """Waveforms of one length, sampling and unit are computed together."""
    count = len(waveforms)
    mean, span, rms, fingerprint = np.zeros((4, count), np.float32)
    measured = Measurement(
        lines=np.zeros((count, LINES), np.complex64),
        amplitudes=np.zeros((count, LINES), np.float32),
        mean=mean,
        span=span,
        rms=rms,
        fingerprint=fingerprint,
        rpm=np.array([w.rpm if w.rpm and TURNING_RPM <= w.rpm < inf else 0.0 for w in waveforms], float),
        rpm_per_s=np.array([w.rpm_per_s or 0.0 for w in waveforms], float),
        revolutions=np.zeros(count, np.intp),
        confirmed=np.ones(count, bool),
        synchronous=np.zeros(count, bool),
        phased=np.array([w.keyphased and bool(w.samples_per_rev) for w in waveforms], bool),
        problems={},
        impacts=set(),
    )
    alike: defaultdict[object, list[int]] = defaultdict(list)
    for row, waveform in enumerate(waveforms):
        alike[len(waveform.samples), waveform.samples_per_rev, waveform.unit].append(row)
    for rows in alike.values():
        _measure_alike([waveforms[row] for row in rows], np.array(rows), measured)
    for row in np.flatnonzero((measured.revolutions == 0) & (measured.rpm > 0)).tolist():
        measured.problems.setdefault(row, "too_short")
    return measured


def _measure_alike(waveforms: Sequence[Waveform], rows: NDArray[np.intp], measured: Measurement) -> None:
    length, samples_per_rev = len(waveforms[0].samples), waveforms[0].samples_per_rev
    with np.errstate(all="ignore"):  # NaN and overflow are found by the quality check
        if length:
            block = np.concatenate([w.samples for w in waveforms], dtype=np.float32).reshape(-1, length)
        else:
            block = np.zeros((len(rows), 1), np.float32)
        mean = np.einsum("ij->i", block) / np.float32(block.shape[1])
        block -= mean[:, None]
        low, high = block.min(axis=1), block.max(axis=1)
        rms = np.sqrt(np.einsum("ij,ij->i", block, block) / np.float32(block.shape[1]))
        span, fingerprint = high - low, rms + block[:, block.shape[1] // 3] + mean
        spike = rms * SPIKE_CREST[quantity(waveforms[0].unit)]
        suspects = quality.suspects(block, low, high, spike).tolist()
    for at in suspects:
        rate_hz, rpm = waveforms[at].sample_rate_hz or 0, measured.rpm[rows[at]] or inf
        period = samples_per_rev or 60 * rate_hz / rpm or length / 8
        problem = quality.sample_problem(block[at], float(spike[at]), max(length / (period or 1), 1.0))
        if problem == "impacts":
            measured.impacts.add(int(rows[at]))
        elif problem:
            measured.problems[int(rows[at])] = problem
        if problem == "not_finite":
            block[at] = mean[at] = span[at] = rms[at] = fingerprint[at] = 0
    measured.mean[rows], measured.span[rows], measured.rms[rows] = mean, span, rms
    measured.fingerprint[rows], measured.synchronous[rows] = fingerprint, bool(samples_per_rev)
    if not samples_per_rev:
        for row, waveform, centred in zip(rows.tolist(), waveforms, block, strict=True):
            if pieces := _tracked(waveform, centred, float(measured.rpm[row])):
                _take_orders(measured, row, pieces, waveform.keyphased)
    elif samples_per_rev >= MIN_SAMPLES_PER_REV and length // samples_per_rev >= MIN_REVOLUTIONS:
        measured.lines[rows], measured.amplitudes[rows] = order_lines(block, samples_per_rev)
        measured.revolutions[rows] = length // samples_per_rev


def _take_orders(measured: Measurement, row: int, pieces: Sequence[Tracked], keyphased: bool) -> None:
    measured.rpm[row] = sum(piece.rpm for piece in pieces) / len(pieces)
    measured.confirmed[row] = any(piece.confirmed for piece in pieces)
    if pieces[0].rpm_per_s is not None:
        measured.rpm_per_s[row] = pieces[0].rpm_per_s
        measured.synchronous[row], measured.phased[row] = True, keyphased
    if len(pieces[0].samples) >= MIN_REVOLUTIONS * SAMPLES_PER_REV:
        measured.revolutions[row] = sum(len(piece.samples) for piece in pieces) // SAMPLES_PER_REV
        lines, amplitudes = zip(
            *(order_lines(piece.samples, SAMPLES_PER_REV) for piece in pieces), strict=True
        )
        measured.lines[row] = lines[0]
        measured.amplitudes[row] = np.sqrt(sum(np.square(amplitudes)) / len(pieces))


def _tracked(waveform: Waveform, centred: Samples, rpm: float) -> list[Tracked]:
    rate_hz, marks = waveform.sample_rate_hz, waveform.marks
    if rate_hz is None or not 0 < rate_hz < inf:
        raise InputError(f"{waveform.point}: a waveform needs a sample rate or samples a revolution")
    if marks is not None:
        marks = marks[(marks >= 0) & (marks <= len(centred) - 1)]
        if len(marks) > MIN_REVOLUTIONS and np.diff(marks).min() >= MIN_SAMPLES_PER_REV:
            return [track(centred, rate_hz, marks=marks)]
    if not rpm or not MIN_SAMPLES_PER_REV <= 60 * rate_hz / rpm <= len(centred) / (MIN_REVOLUTIONS - 1):
        return []
    pieces = np.array_split(centred, ceil(len(centred) / rate_hz * rpm / 60 / PIECE_REVOLUTIONS))
    return [track(piece, rate_hz, nominal_rpm=rpm) for piece in pieces]
