"""From a batch of captures to stored reports. One thread runs it."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Protocol

from rotorwatch.protocol.messages import DesiredState, Manifest, Report
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.delivery.database import Marks
from rotorwatch_edge.diagnosis.diagnoser import Diagnoser
from rotorwatch_edge.diagnosis.recorder import Recorder
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.intake.queue import SourceBatch
from rotorwatch_edge.reporting.reporter import Reporter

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
        self._awaiting_disk: list[threading.Event] = []
        self.diagnosis = Diagnoser(config, notices, clock.now())
        self.reporter = Reporter(config.reporting)
        self.recorder = Recorder(config.data_dir / "recordings", config.recorder, notices)
        self.counts: Counter[str] = Counter()
        """Of `readings`, and of reports by kind."""
        self._declare()

    def step(self, batches: Sequence[SourceBatch], *, final: bool = False) -> int:
        """Diagnose a batch, which may be empty, and store what is due. Counts the new messages."""
        now_s = time.monotonic()
        reports: dict[str, list[Report]] = {source: [] for source in self._sources}
        captures = [capture for batch in batches for capture in batch.captures]
        diagnosed = self.diagnosis.diagnose(captures, self._clock.now(), self._declare)
        for batch in batches:
            for capture, (readings, verdicts) in zip(batch.captures, diagnosed, strict=False):
                self.counts["readings"] += len(readings)
                self.recorder.see(capture)
                for report in self.reporter.add(batch.source, capture, readings, verdicts, now_s):
                    reports.setdefault(batch.source, []).append(report)
                    if report.kind == "change":
                        self._note(report)
            if batch.marks:
                self._marks.setdefault(batch.source, {}).update(batch.marks)
            if batch.durable:
                self._awaiting_disk.append(batch.durable)
        flushing = set(reports) if final else {batch.source for batch in batches if batch.durable}
        return self._store(reports, flushing, now_s) + self._declare()

    def follow(self, desired: DesiredState) -> None:
        for machine, intent in desired.machines.items():
            if baseline := self.diagnosis.baselines.get(machine):
                baseline.follow(intent, self._clock.now())
        for machine, known in desired.baselines.items():
            if baseline := self.diagnosis.baselines.get(machine):
                baseline.inherit(known, self._clock.now())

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
        for source, made in reports.items():
            made += self.reporter.overdue(source, now_s)
            if source in flushing or (made and source in self._marks):
                made += self.reporter.flush(source, now_s)
            if source in self._marks and not self.reporter.has_unreported(source):
                marks |= {(source, key): value for key, value in self._marks.pop(source).items()}
        due = [report for made in reports.values() for report in made]
        if due or marks:
            self._outbox.add(due, marks, self._clock.timestamp())
            self.counts.update(report.kind for report in due)
        while self._awaiting_disk and self._outbox.durable:
            self._awaiting_disk.pop().set()
        return len(due)

    def _declare(self) -> int:
        if not self.diagnosis.outdated:
            return 0
        manifest = self.diagnosis.renew(self._clock.now())
        self._outbox.declare(manifest, self._clock.timestamp())
        self.reporter.manifest = manifest.version
        return 1
