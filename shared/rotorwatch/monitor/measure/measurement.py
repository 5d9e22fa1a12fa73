"""From a batch of waveforms to the levels, speeds and order spectra that everything else reads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure import quality
from rotorwatch.monitor.measure.speed.finding import find_speeds
from rotorwatch.monitor.measure.speed.search import Search
from rotorwatch.monitor.measure.tuning import LEAST_TURNS, SPIKE_CREST, TURNING_RPM
from rotorwatch.signals.order_tracking import order_lines_at, track, whole_revolutions
from rotorwatch.signals.record_spectra import Spectra, segment_count, spectra_of
from rotorwatch.signals.spectra import LINES, REVOLUTIONS, SAMPLES_PER_REV, Amplitudes, Lines, order_lines
from rotorwatch.signals.units import Unit, quantity
from rotorwatch.signals.waveform import Samples, Waveform
from rotorwatch.verdicts.reading import Reason

MIN_REVOLUTIONS = 4
"""With fewer, a Hann window cannot part one harmonic from the next."""
MIN_SAMPLES_PER_REV = 4
MOST_FOR_ORDERS_ALONE = 40
"""Samples a revolution. A record with no more ends at about 16X, so its orders hold all of it."""
LEAST_SAMPLES = 128
"""Of a casing's record that is too short for orders, to be judged by its levels."""
_UNKNOWN_SHAFT = Search()
_ON_CASING = attrgetter("casing")


class _Levels(NamedTuple):
    mean: Samples
    span: Samples
    rms: Samples
    fingerprint: Samples


class Heard(NamedTuple):
    """Some rows' whole spectra."""

    rows: NDArray[np.intp]
    spectra: Spectra
    bin_hz: NDArray[np.float64]


class Measurement(Struct):
    """One row a waveform. A row with no usable speed or samples has a spectrum of zeros."""

    lines: Lines
    """(n, 512), of one window."""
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
    """False where the speed is only the nominal one, or a guess."""
    merit: NDArray[np.float64]
    """How well a record's own lines show its speed, where they were asked."""
    synchronous: NDArray[np.bool_]
    """Whether a keyphasor gave the shaft's angle."""
    phased: NDArray[np.bool_]
    """Whether it also marks the first sample."""
    problems: dict[int, Reason]
    impacts: set[int]
    """Rows with sharp impacts all through them."""
    heard: list[Heard]
    """Of every row with a speed, but for a shaft probe's that its orders hold all of."""

    def spectrum_of(self, row: int) -> tuple[Heard, int] | None:
        """Its group, and its place there."""
        for heard in self.heard:
            if (at := int(heard.rows.searchsorted(row))) < len(heard.rows) and heard.rows[at] == row:
                return heard, at
        return None

    def look_near(self, row: int, rpm: float, search: Search) -> None:
        """Find a row's speed again, near one that another sensor showed."""
        if found := self.spectrum_of(row):
            (rows, whole, bin_hz), at = found[0], slice(found[1], found[1] + 1)
            own = Spectra(whole.length, whole.lines[at], whole.of_segments[at], whole.amplitudes[at])
            self.rpm[row] = rpm
            _find_orders(
                Heard(rows[at], own, bin_hz[at]), [replace(search, range_rpm=None, usual_rpm=rpm)], self
            )


def window_shape(revolutions: int) -> tuple[int, int]:
    """A record's revolutions a window, and how many independent windows it averages."""
    return min(revolutions, REVOLUTIONS), max(revolutions // REVOLUTIONS, 1)


def measure(waveforms: Sequence[Waveform], searches: Sequence[Search] | None = None) -> Measurement:
    """Waveforms of one length, sampling and unit are computed together."""
    searches = searches or [_UNKNOWN_SHAFT] * len(waveforms)
    kinds = [(len(w.samples), w.samples_per_rev, w.unit) for w in waveforms] or [(0, None, "um")]
    if kinds.count(kinds[0]) == len(kinds):
        return _measure_alike(waveforms, searches, *kinds[0])
    alike: defaultdict[tuple[int, int | None, Unit], list[int]] = defaultdict(list)
    for row, kind in enumerate(kinds):
        alike[kind].append(row)
    parts = [
        _measure_alike([waveforms[row] for row in rows], [searches[row] for row in rows], *kind)
        for kind, rows in alike.items()
    ]
    return _interleaved(parts, list(alike.values()))


def _interleaved(parts: Sequence[Measurement], rows: Sequence[list[int]]) -> Measurement:
    """One measurement, in which each part has its `rows`."""
    order, placed = np.concatenate(rows).argsort(), list(zip(parts, rows, strict=True))
    return Measurement(
        **{
            name: np.concatenate([getattr(part, name) for part in parts])[order]
            for name in Measurement.__struct_fields__
            if isinstance(getattr(parts[0], name), np.ndarray)
        },
        problems={own[at]: problem for part, own in placed for at, problem in part.problems.items()},
        impacts={own[at] for part, own in placed for at in part.impacts},
        heard=[each._replace(rows=np.take(own, each.rows)) for part, own in placed for each in part.heard],
    )


@lru_cache(maxsize=8)
def _shares(length: int) -> Samples:
    return np.full(length, 1 / length, np.float32)


def _measure_alike(
    waveforms: Sequence[Waveform], searches: Sequence[Search], length: int, per_rev: int | None, unit: Unit
) -> Measurement:
    count = len(waveforms)
    if length:
        block = np.concatenate([w.samples for w in waveforms], dtype=np.float32).reshape(-1, length)
    else:
        block = np.zeros((count, 1), np.float32)
    rpms = [rpm if (rpm := w.rpm) and TURNING_RPM <= rpm < inf else 0.0 for w in waveforms]
    levels, suspects = _centre(block, SPIKE_CREST[quantity(unit)])
    problems: dict[int, Reason] = {}
    impacts = set()
    for at, spike in suspects.items():
        period = per_rev or 60 * (waveforms[at].sample_rate_hz or 0) / (rpms[at] or inf) or length / 8
        problem = quality.sample_problem(block[at], spike, max(length / (period or 1), 1.0))
        if problem == "impacts":
            impacts.add(at)
        elif problem:
            problems[at] = problem
        if problem == "not_finite":
            for values in (block, *levels):
                values[at] = 0
    if per_rev and per_rev >= MIN_SAMPLES_PER_REV and length // per_rev >= MIN_REVOLUTIONS:
        (lines, amplitudes), revolutions = order_lines(block, per_rev), length // per_rev
    else:
        lines, amplitudes = np.zeros((count, LINES), np.complex64), np.zeros((count, LINES), np.float32)
        revolutions = 0
    measured = Measurement(
        lines,
        amplitudes,
        *levels,
        rpm=np.array(rpms, float),
        rpm_per_s=np.array([w.rpm_per_s or 0.0 for w in waveforms], float),
        revolutions=np.array(revolutions).repeat(count),
        confirmed=np.True_.repeat(count),
        merit=np.zeros(count),
        synchronous=np.array(bool(per_rev)).repeat(count),
        phased=np.array([w.keyphased for w in waveforms], bool) if per_rev else np.zeros(count, bool),
        problems=problems,
        impacts=impacts,
        heard=[],
    )
    if not per_rev or per_rev > MOST_FOR_ORDERS_ALONE or any(map(_ON_CASING, searches)):
        _listen(waveforms, block, searches, measured)
    if not revolutions:
        for at in np.flatnonzero((measured.revolutions == 0) & (measured.rpm > 0)).tolist():
            problems.setdefault(at, "too_short")
    return measured


@np.errstate(all="ignore")  # NaN and overflow are found by the quality check
def _centre(block: Samples, crest: float) -> tuple[_Levels, dict[int, float]]:
    """Take each row's mean out of it. Gives the levels, and the doubtful rows with the height of a spike."""
    shares, starts = _shares(block.shape[1]), np.arange(0, block.size, block.shape[1])
    mean = np.vecdot(block, shares)
    block -= mean[:, None]
    low, high = block.take(block.argmin(1) + starts), block.take(block.argmax(1) + starts)  # faster than min
    rms = np.sqrt(np.vecdot(block, block) * shares[0])
    spike = rms * crest
    suspects = {at: spike.item(at) for at in quality.suspects(block, low, high, spike).tolist()}
    return _Levels(mean, high - low, rms, rms + block[:, block.shape[1] // 3] + mean), suspects


def _listen(
    waveforms: Sequence[Waveform], block: Samples, searches: Sequence[Search], measured: Measurement
) -> None:
    """Take alike records' whole spectra, and the orders of those that were sampled by the clock."""
    length = block.shape[1]
    alike: defaultdict[tuple[int, bool], list[tuple[int, float]]] = defaultdict(list)
    for at, (waveform, rpm, search) in enumerate(
        zip(waveforms, measured.rpm.tolist(), searches, strict=True)
    ):
        rate_hz, per_rev = waveform.sample_rate_hz, waveform.samples_per_rev
        if per_rev:
            rate_hz = per_rev * rpm / 60 * (search.casing or per_rev > MOST_FOR_ORDERS_ALONE)
        elif rate_hz is None or not 0 < rate_hz < inf:
            raise InputError(f"{waveform.point}: a waveform needs a sample rate or samples a revolution")
        elif waveform.marks is not None and _take_marks(waveform, block[at], at, measured):
            rpm, per_rev = float(measured.rpm[at]), 1
        if not (rpm and rate_hz):
            continue
        turns = length / rate_hz * rpm / 60
        if length >= MIN_SAMPLES_PER_REV * turns and (
            turns >= LEAST_TURNS or (search.casing and length >= LEAST_SAMPLES)
        ):
            alike[segment_count(length, turns), not per_rev].append((at, rate_hz))
    for (segments, unmarked), members in alike.items():
        places, rates_hz = map(list, zip(*members, strict=True))
        spectra = spectra_of(block if len(places) == len(block) else block[places], segments)
        heard = Heard(np.array(places), spectra, np.array(rates_hz) / spectra.length)
        measured.heard.append(heard)
        if unmarked:  # a source that gives the acceleration has measured the speed
            own = [searches[at] if waveforms[at].rpm_per_s is None else searches[at].nearby for at in places]
            _find_orders(heard, own, measured)
        else:
            measured.revolutions[heard.rows] = np.maximum(measured.revolutions[heard.rows], 1)


def _find_orders(heard: Heard, searches: list[Search], measured: Measurement) -> None:
    rows, spectra, bin_hz = heard
    turns, merit = find_speeds(spectra, bin_hz, measured.rpm[rows], searches)
    lines, amplitudes = order_lines_at(spectra.lines.reshape(turns.size, -1), turns.ravel())
    if spectra.segments > 1:
        lines = lines[:: spectra.segments]
        amplitudes = np.sqrt(np.square(amplitudes).reshape(*turns.shape, LINES).mean(axis=1))
    measured.lines[rows], measured.amplitudes[rows] = lines, amplitudes
    total = turns.sum(axis=1)
    measured.rpm[rows], measured.revolutions[rows] = (
        total * bin_hz * (60 / spectra.segments),
        np.maximum(whole_revolutions(total), 1),
    )
    measured.merit[rows], measured.confirmed[rows] = merit, merit > 0


def _take_marks(waveform: Waveform, centred: Samples, row: int, measured: Measurement) -> bool:
    """Whether its keyphasor's marks are of any use."""
    assert waveform.marks is not None and waveform.sample_rate_hz
    marks = waveform.marks[(waveform.marks >= 0) & (waveform.marks <= len(centred) - 1)]
    if len(marks) <= MIN_REVOLUTIONS or np.diff(marks).min() < MIN_SAMPLES_PER_REV:
        return False
    samples, measured.rpm[row], measured.rpm_per_s[row] = track(centred, waveform.sample_rate_hz, marks)
    measured.synchronous[row], measured.phased[row] = True, waveform.keyphased
    measured.lines[row], measured.amplitudes[row] = order_lines(samples, SAMPLES_PER_REV)
    measured.revolutions[row] = len(samples) // SAMPLES_PER_REV
    return True
