"""The edge agent: sources, pipeline, uplink and local view, started together and stopped in order."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from typing import Self
from uuid import uuid4

from rotorwatch.errors import InputError
from rotorwatch.operation.folder_lock import held_alone
from rotorwatch.plant.changes import changes
from rotorwatch.protocol.expiry import certificate_expiry
from rotorwatch.protocol.messages import DesiredState, Status
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.delivery.outbox import Outbox
from rotorwatch_edge.delivery.uplink import Uplink
from rotorwatch_edge.diagnosis.pipeline import Pipeline
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.intake.queue import Intake, SourceBatch
from rotorwatch_edge.intake.rack_status import RackStatus
from rotorwatch_edge.reloading import LIVE_KEYS, ConfigWatch, remember_plant
from rotorwatch_edge.snapshots.recordings import recordings_folder
from rotorwatch_edge.sources.feed import within
from rotorwatch_edge.supervisor import supervise

log = logging.getLogger(__name__)

LINGER_S = 0.1
"""A capture waits this long for others, since a batch is far cheaper a waveform."""
TEND_EVERY_S = 5.0
LAST_RECEIPTS_S = 3.0
"""How long a shutdown waits for receipts. What is left is sent after the next start."""
STUCK_AFTER_S = 120.0
MAX_PROBLEMS = 20
_IDLE_S = 0.25
_RACK = "(stale rack values)"


def _printable(problems: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(problem.encode(errors="replace").decode() for problem in problems if problem)[:MAX_PROBLEMS]


class Agent:
    """`with Agent(config) as agent: agent.run(stop)`. Bad settings raise InputError at once.

    Given the `config_file`, it follows changes to the plant, the sources and the profiles."""

    def __init__(self, config: EdgeConfig, config_file: Path | None = None) -> None:
        self.config, self.notices = config, Notices()
        self._watch = ConfigWatch(config_file) if config_file else None
        self._followed: DesiredState | None = None
        self._instance, self._version = uuid4(), version("rotorwatch")
        self._turned_s = time.monotonic()
        self.between_batches = threading.Lock()
        """Held while the pipeline works, so that a reader sees whole verdicts."""
        with ExitStack() as stack:
            stack.enter_context(held_alone(config.data_dir, "another edge agent is using it"))
            outbox = Outbox(config.data_dir / "outbox.sqlite", config.outbox, self.notices)
            self.outbox = stack.enter_context(closing(outbox))
            self.clock = Clock(outbox.last_written_at())
            self.uplink = Uplink(config, outbox, self.clock, self.notices, self._instance, self.status)
            self._certificate_expires_at = certificate_expiry(config.broker.cert_file)
            self.pipeline = Pipeline(config, outbox, self.clock, self.notices)
            self.intake, self._rack = Intake(), RackStatus(config.plant)
            self.sources = supervise(config, self.intake, self._rack, self.clock, marks=outbox.marks)
            remember_plant(config)
            self._held = stack.pop_all()
        self._hang_up = threading.Event()
        self._uplink_thread = threading.Thread(
            target=self.uplink.run, args=(self._hang_up,), name="uplink", daemon=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def run(self, stop: threading.Event, *, until_done: bool = False) -> None:
        """Work until `stop` is set or, with `until_done`, every source has ended and all is receipted."""
        self._uplink_thread.start()
        self.pipeline.sharing.start(self._hang_up)
        for source in self.sources:
            source.start()
        if self._watch:
            self._watch.start()
        try:
            self._work(stop, until_done)
        finally:
            self._shut_down()

    @property
    def healthy(self) -> bool:
        """Whether a restart would be pointless. A lost uplink or source is the agent's to ride out."""
        return time.monotonic() - self._turned_s < STUCK_AFTER_S

    def status(self) -> Status:
        backlog, now = self.outbox.backlog(), self.clock.now()
        problems = [self.clock.problem, *self.notices.current(), *(s.problem for s in self.sources)]
        oldest = backlog.oldest_queued_at
        return Status(
            online=True,
            instance=self._instance,
            sent_at=now,
            heartbeat_s=self.uplink.heartbeat_s,
            version=self._version,
            model=self.pipeline.diagnosis.monitor.model,
            certificate_expires_at=self._certificate_expires_at,
            backlog=backlog.waiting,
            oldest_unreceipted_s=None if oldest is None else round(max(now.timestamp() - oldest, 0.0), 1),
            shed=backlog.shed,
            problems=_printable(problems),
            failed_sources=_printable(source.problem for source in self.sources if source.failed),
            upload_key=self.pipeline.sharing.key,
            recordings=str(recordings_folder(self.config.data_dir)) if self.config.recorder.max_mb else None,
            learning={
                machine: round(learner.progress, 2)
                for machine, baseline in self.pipeline.diagnosis.baselines.items()
                if (learner := baseline.learner)
            },
        )

    def _work(self, stop: threading.Event, until_done: bool) -> None:
        tended_s = -TEND_EVERY_S
        while not stop.is_set():
            self._turned_s = time.monotonic()
            if self._turned_s - tended_s >= TEND_EVERY_S:
                tended_s = self._turned_s
                self.pipeline.tend()
            if (desired := self.uplink.desired) and desired is not self._followed:
                self._followed = desired
                self.pipeline.follow(desired)
            if self._watch and not self._watch.found.empty():
                self._reload(self._watch)
            batches = self._take(_IDLE_S, LINGER_S)
            if stale := self._rack.gone_stale(self.clock.now()):
                batches.append(SourceBatch(_RACK, stale, {}))
            with self.between_batches:
                made = self.pipeline.step(batches)
            if made:
                self.uplink.send(fresh=made)
            if not self._uplink_thread.is_alive():
                raise RuntimeError("the uplink has stopped")  # a restart by the supervisor is the cure
            if until_done and all(s.ended for s in self.sources) and not self.outbox.backlog().waiting:
                return

    def _take(self, timeout_s: float, linger_s: float = 0.0) -> list[SourceBatch]:
        plant = self.config.plant
        return [
            batch._replace(captures=within(plant, batch.captures))
            if batch.plant and batch.plant is not plant
            else batch
            for batch in self.intake.take(timeout_s, linger_s)
        ]

    def _reload(self, watch: ConfigWatch) -> None:
        try:
            if isinstance(found := watch.found.get(), InputError):
                raise found
            live = {key: getattr(found, key) for key in LIVE_KEYS}
            if any(getattr(self.config, key) != value for key, value in live.items()):
                with self.between_batches:
                    self._reconfigure(self.config.model_copy(update=live))
        except (InputError, OSError) as error:
            if isinstance(error, OSError):
                watch.read_again()
            self.notices.post(
                "config", f"The changed config is not used, and the last stays: {error}"[:400], None
            )
            return
        self.notices.clear("config")
        if waiting := [key for key, value in found if getattr(self.config, key) != value]:
            self.notices.post("config", f"A restart is needed for the new {', '.join(waiting)}.", None)

    def _reconfigure(self, config: EdgeConfig) -> None:
        """Sources whose settings are the same run on, and what they deliver meanwhile waits in the intake."""
        self.pipeline.step(self._take(0))
        self.pipeline.reconfigure(config)
        for change in changes(self.config.plant, config.plant):
            log.info("%s: %s", change.machine, change, extra={"machine": change.machine})
        self.config, self._followed = config, None
        remember_plant(config)
        self._rack.follow(config.plant, [str(source.name) for source in config.sources])
        running = {source.feed.name: source for source in self.sources}
        sources = supervise(config, self.intake, self._rack, self.clock, marks=self.outbox.marks)
        for index, source in enumerate(sources):
            former = running.get(source.feed.name)
            if former and former.settings == source.settings:
                sources[index] = running.pop(source.feed.name)
                former.feed.follow(config.plant)
            else:
                source.predecessor = former
                source.start()
        for source in running.values():
            source.feed.stopping.set()
        self.sources = sources

    def _shut_down(self) -> None:
        """What sources have handed over is still diagnosed, stored and, if the link allows, delivered."""
        log.info("stopping")
        try:
            if self._watch:
                self._watch.stopping.set()
            for source in self.sources:
                source.feed.stopping.set()
            self.intake.close()
            while batches := self._take(0):
                self.pipeline.step(batches)
            self.uplink.send(fresh=self.pipeline.step([], final=True))
            deadline = time.monotonic() + LAST_RECEIPTS_S
            while (
                self.uplink.client.connected and self.outbox.backlog().waiting and time.monotonic() < deadline
            ):
                time.sleep(0.02)
            for source in self.sources:
                source.join(max(deadline - time.monotonic(), 0.1))
        finally:
            self._hang_up.set()
            self._uplink_thread.join()
