"""Decides what is reported: a change at once, and otherwise one summary a machine and interval."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import uuid4

from rotorwatch.protocol.messages import Report
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.reading import Reading
from rotorwatch_edge.config import ReportingSettings
from rotorwatch_edge.reporting.runs import RunWatch
from rotorwatch_edge.reporting.tally import Tally, rounded


@dataclass(slots=True)
class _Stream:
    """One machine as one source delivers it. Sources keep their own time, so each has its own summaries."""

    machine: str
    measured_at: datetime
    points: dict[str, Tally] = field(default_factory=dict)
    process: dict[str, float] = field(default_factory=dict)
    runs: RunWatch = field(default_factory=RunWatch)
    unreported: bool = False
    summarised_s: float = -math.inf
    """Measurement time."""
    summarised_monotonic_s: float = -math.inf


class Reporter:
    """Does no I/O, and is told the time. Every reading is counted in exactly one report."""

    def __init__(self, settings: ReportingSettings) -> None:
        self._settings = settings
        self._streams: dict[str, dict[str, _Stream]] = {}
        self.tallies: dict[tuple[str, str], Tally] = {}
        """By machine and point."""
        self.manifest = ""
        """The version that reports name."""
        self.relaxed_s: dict[str, float] = {}
        """By machine, a longer interval until its next change. A backtest has no use for every summary."""

    def add(
        self,
        source: str,
        capture: Capture,
        readings: Sequence[Reading],
        verdicts: Sequence[Reading],
        monotonic_s: float,
    ) -> list[Report]:
        """`readings` are counted, and `verdicts` are what stands after each."""
        assert capture.measured_at is not None
        time_s = capture.measured_at.timestamp()
        streams = self._streams.setdefault(source, {})
        stream = streams.get(capture.machine)
        if stream is None:
            stream = streams[capture.machine] = _Stream(capture.machine, capture.measured_at)
        reports, tallies, changed, passed = [], [], {}, False
        for reading, verdict in zip(readings, verdicts, strict=True):
            tallies.append(tally := stream.points.get(reading.point) or self._adopt(stream, reading))
            if tally.is_news(verdict):
                changed[reading.point] = tally
            if tally.breached and verdict.state == "healthy":
                passed = True
        roused = bool(changed and self.relaxed_s.pop(capture.machine, None))
        interval_s = self.relaxed_s.get(capture.machine, self._settings.summary_interval_s)
        # What came before a gap keeps its own time, and a level over a limit is not reported as healthy.
        if stream.unreported and (
            passed or roused or abs(time_s - stream.measured_at.timestamp()) >= interval_s
        ):
            reports += self._summarise(stream, monotonic_s)
        stream.measured_at, stream.unreported = capture.measured_at, True
        stream.process.update(capture.process)
        stream.runs.see(readings, time_s)
        for tally, reading, verdict in zip(tallies, readings, verdicts, strict=True):
            tally.heard_s = monotonic_s
            tally.add(reading, verdict)
        if changed:
            reports.append(self._report("change", stream, changed.values()))
        if abs(time_s - stream.summarised_s) >= interval_s or stream.runs.full:
            reports += self._summarise(stream, monotonic_s)
        return reports

    def overdue(self, source: str, monotonic_s: float) -> list[Report]:
        """Summaries of machines whose source has slowed or stopped."""
        before_s = monotonic_s - self._settings.summary_interval_s
        streams = self._streams.get(source, {}).values()
        due = [
            stream for stream in streams if stream.unreported and stream.summarised_monotonic_s <= before_s
        ]
        return [report for stream in due for report in self._summarise(stream, monotonic_s)]

    def flush(self, source: str, monotonic_s: float) -> list[Report]:
        """Summaries of all that a source has delivered and that is not yet reported."""
        streams = [stream for stream in self._streams.get(source, {}).values() if stream.unreported]
        return [report for stream in streams for report in self._summarise(stream, monotonic_s)]

    def has_unreported(self, source: str) -> bool:
        return any(stream.unreported for stream in self._streams.get(source, {}).values())

    def _adopt(self, stream: _Stream, reading: Reading) -> Tally:
        stream.points[reading.point] = self.tallies.setdefault(
            (stream.machine, reading.point), Tally(reading)
        )
        return stream.points[reading.point]

    def _summarise(self, stream: _Stream, monotonic_s: float) -> list[Report]:
        stream.summarised_s, stream.summarised_monotonic_s = stream.measured_at.timestamp(), monotonic_s
        stream.unreported = False
        heard = [tally for tally in stream.points.values() if tally.count]
        reports = [self._report("summary", stream, heard)] if heard else []
        while stream.runs.waiting:
            reports.append(self._report("summary", stream, ()))
        stream.process = {}
        return reports

    def _report(
        self, kind: Literal["change", "summary"], stream: _Stream, tallies: Iterable[Tally]
    ) -> Report:
        return Report(
            kind=kind,
            id=uuid4(),
            machine=stream.machine,
            manifest=self.manifest,
            measured_at=stream.measured_at,
            readings=tuple(tally.take() for tally in tallies),
            runs=stream.runs.take(),
            process={
                name: rounded(value, 5) for name, value in stream.process.items() if math.isfinite(value)
            },
        )
