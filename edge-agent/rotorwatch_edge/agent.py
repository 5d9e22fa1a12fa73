"""The edge agent: sources, pipeline, uplink and local view, started together and stopped in order."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from importlib.metadata import version
from typing import Self
from uuid import uuid4

from rotorwatch.operation.folder_lock import held_alone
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
    """`with Agent(config) as agent: agent.run(stop)`. Bad settings raise InputError at once."""

    def __init__(self, config: EdgeConfig) -> None:
        self.config, self.notices = config, Notices()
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
        for source in self.sources:
            source.start()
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
            learning={
                machine: round(learner.progress, 2)
                for machine, baseline in self.pipeline.diagnosis.baselines.items()
                if (learner := baseline.learner)
            },
        )

    def _work(self, stop: threading.Event, until_done: bool) -> None:
        tended_s = -TEND_EVERY_S
        followed: DesiredState | None = None
        while not stop.is_set():
            self._turned_s = time.monotonic()
            if self._turned_s - tended_s >= TEND_EVERY_S:
                tended_s = self._turned_s
                self.pipeline.tend()
            if (desired := self.uplink.desired) and desired is not followed:
                followed = desired
                self.pipeline.follow(desired)
            batches = self.intake.take(_IDLE_S, LINGER_S)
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

    def _shut_down(self) -> None:
        """What sources have handed over is still diagnosed, stored and, if the link allows, delivered."""
        log.info("stopping")
        try:
            for source in self.sources:
                source.feed.stopping.set()
            self.intake.close()
            while batches := self.intake.take(0):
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
