"""From a batch of captures to stored reports. One thread runs it."""

import logging
import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Protocol

from rotorwatch.protocol.messages import DesiredState, Manifest, Report
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.delivery.database import Marks
from rotorwatch_edge.diagnosis.diagnoser import Diagnoser
from rotorwatch_edge.diagnosis.recorder import Recorder
from rotorwatch_edge.diagnosis.timeline import Lateness, OneClock
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.intake.queue import SourceBatch
from rotorwatch_edge.reporting.reporter import Reporter
from rotorwatch_edge.reporting.tally import Tally
from rotorwatch_edge.snapshots.recordings import recordings_folder
from rotorwatch_edge.snapshots.sharing import Sharing

log = logging.getLogger(__name__)


class ReportSink(Protocol):
    """The outbox, or what stands in for it in a backtest."""

    @property
    def durable(self) -> bool: ...
    def declare(self, manifest: Manifest, now: float) -> None: ...
    def add(self, reports: Sequence[Report], marks: Marks, now: float) -> None: ...
    def tend(self, now: float) -> None: ...


class Pipeline:
    """A source's marks are stored only with reports that count all it delivered before them, and nothing
    after. So a source that resumes from its marks has each record counted exactly once."""

    def __init__(self, config: EdgeConfig, outbox: ReportSink, clock: Clock, notices: Notices) -> None:
        self._outbox, self._clock = outbox, clock
        self._sources = [str(source.name) for source in config.sources]
        self._marks: dict[str, dict[str, str | None]] = {}
        self.diagnosis = Diagnoser(config, notices, clock.now())
        self.reporter = Reporter(config.reporting)
        self._late_reporter = Reporter(config.reporting)
        self._lateness, self._one_clock = Lateness(), OneClock(config.reporting.summary_interval_s)
        self.recorder = Recorder(recordings_folder(config.data_dir), config.recorder, notices)
        self.sharing = Sharing(config, notices, self.diagnosis.profile_of)
        self.counts: Counter[str] = Counter()
        """Of `readings`, and of reports by kind."""
        self._declare()

    def step(self, batches: Sequence[SourceBatch], *, final: bool = False) -> int:
        """Diagnose a batch, which may be empty, and store what is due. Counts the new messages."""
        now_s = time.monotonic()
        reports: dict[str, list[Report]] = {source: [] for source in self._sources}
        captures = [capture for batch in batches for capture in batch.captures]
        now = self._clock.now()
        lateness = [self._lateness.is_late(capture, now.timestamp()) for capture in captures]
        diagnosed = zip(
            lateness, self.diagnosis.diagnose(captures, lateness, now, self._declare), strict=True
        )
        for batch in batches:
            for capture, (late, (readings, verdicts)) in zip(batch.captures, diagnosed, strict=False):
                self.counts["readings"] += len(readings)
                if readings:  # one that could not be diagnosed may not be fit to store
                    self.recorder.see(capture)
                if not late:
                    self.sharing.see(capture, readings)
                reporter = self._late_reporter if late else self.reporter
                timed = capture if late else self._one_clock.aligned(batch.source, capture)
                for report in reporter.add(batch.source, timed, readings, verdicts, now_s):
                    reports.setdefault(batch.source, []).append(report)
                    if report.kind == "change":
                        self._note(report)
            if batch.marks:
                self._marks.setdefault(batch.source, {}).update(batch.marks)
        self.diagnosis.courses.save(now_s, final=final)
        flushing = set(reports) if final else {batch.source for batch in batches if batch.durable}
        made = self._store(reports, flushing, now_s)
        for flush in filter(None, (batch.durable for batch in batches)):
            flush.on_disk = self._outbox.durable
            flush.set()
        return made + self._declare()

    def shown(self, machine: str, point: str) -> Tally | None:
        """What stands at a point. A late level over its limit may be the present one on a wrong clock."""
        present, late = (each.tallies.get((machine, point)) for each in (self.reporter, self._late_reporter))
        if late and (machine, point) in self._lateness.last_heard_late:
            over = late.verdict.breach or late.latest.breach
            if over and not (present and present.verdict.grade > late.verdict.grade):
                return late
        return present

    def reconfigure(self, config: EdgeConfig) -> None:
        """Take another plant and other sources. Raises as `Diagnoser.follow` does, and is then unchanged."""
        self.step([], final=True)
        self._announce(self.diagnosis.follow(config, self._clock.now()))
        self.sharing.plant = config.plant
        self._sources = list(dict.fromkeys([*self._sources, *(str(each.name) for each in config.sources)]))

    def follow(self, desired: DesiredState) -> None:
        self.sharing.follow(desired.captures)
        for machine, intent in desired.machines.items():
            if baseline := self.diagnosis.baselines.get(machine):
                baseline.follow(intent, self._clock.now())
        for machine, known in desired.baselines.items():
            if baseline := self.diagnosis.baselines.get(machine):
                baseline.inherit(known, self._clock.now())
        self.diagnosis.courses.inherit(desired.standing, self._clock.now())

    def tend(self) -> None:
        """Housekeeping, every few seconds."""
        self.recorder.make_room()
        self._outbox.tend(self._clock.timestamp())
        for baseline in self.diagnosis.baselines.values():
            baseline.tend(self._clock.now())

    def _note(self, change: Report) -> None:
        self.recorder.keep(change)
        verdicts = {r.point: "+".join(fault.type for fault in r.faults) or r.state for r in change.readings}
        text = ", ".join(f"{point} {verdict}" for point, verdict in verdicts.items())
        log.info("%s: %s", change.machine, text, extra={"machine": change.machine, "verdicts": verdicts})

    def _store(self, reports: dict[str, list[Report]], flushing: Collection[str], now_s: float) -> int:
        marks: dict[tuple[str, str], str | None] = {}
        reporters = self.reporter, self._late_reporter
        for source, made in reports.items():
            made += [report for reporter in reporters for report in reporter.overdue(source, now_s)]
            if source in flushing or (made and source in self._marks):
                made += [report for reporter in reporters for report in reporter.flush(source, now_s)]
            if source in self._marks and not any(reporter.has_unreported(source) for reporter in reporters):
                marks |= {(source, key): value for key, value in self._marks.pop(source).items()}
        due = [report for made in reports.values() for report in made]
        if due or marks:
            self._outbox.add(due, marks, self._clock.timestamp())
            self.counts.update(report.kind for report in due)
        return len(due)

    def _declare(self) -> int:
        if not self.diagnosis.outdated:
            return 0
        self._announce(self.diagnosis.renew(self._clock.now()))
        return 1

    def _announce(self, manifest: Manifest) -> None:
        self._outbox.declare(manifest, self._clock.timestamp())
        self.reporter.manifest = self._late_reporter.manifest = manifest.version
