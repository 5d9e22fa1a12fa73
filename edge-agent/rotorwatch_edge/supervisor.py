"""Keeps one source running on a thread of its own, so that its failures touch no other."""

import logging
import threading
import time
from collections.abc import Callable

from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.intake.queue import Intake, Stopped
from rotorwatch_edge.intake.rack_status import RackStatus
from rotorwatch_edge.sources import SourceSettings, source_module
from rotorwatch_edge.sources.feed import Feed

log = logging.getLogger(__name__)

FIRST_PAUSE_S = 0.5
MAX_PAUSE_S = 15.0
"""However long the outage, a source is back this soon after it ends."""


class Supervisor(threading.Thread):
    def __init__(self, settings: SourceSettings, feed: Feed) -> None:
        super().__init__(name=f"source {feed.name}", daemon=True)
        self.settings = settings
        self.feed = feed
        self.predecessor: Supervisor | None = None
        """The same source under its former settings, which must first give up its port and its marks."""
        self.failures = 0
        self.ended = False
        """The source had no more to give, and its verdicts are durable."""
        self._failure: tuple[str, float] | None = None
        self._born_at = time.monotonic()

    @property
    def failure(self) -> str | None:
        """Why the source last failed, until it delivers again."""
        if self._failure and self._failure[1] > (self.feed.heard_at or -1.0):
            return self._failure[0]
        return None

    @property
    def failed(self) -> bool:
        """Whether it delivers nothing, though it should."""
        silent_s = time.monotonic() - (self.feed.heard_at or self._born_at)
        return bool(self.failure) or (not self.ended and silent_s > self.settings.stale_after_s)

    @property
    def problem(self) -> str | None:
        trouble = self.failure or self.feed.problem or self.feed.clock_problem
        if not trouble and self.failed:
            trouble = f"nothing has come for over {self.settings.stale_after_s:g} s"
        return trouble and f"Source {self.feed.name}: {trouble}"

    def run(self) -> None:
        if self.predecessor:
            self.predecessor.join()
            self.feed.marks, self.predecessor = self.predecessor.feed.marks, None
        pause_s = FIRST_PAUSE_S
        while not self.feed.stopping.is_set():
            try:
                source_module(self.settings.type).run(self.settings, self.feed)
                while not self.feed.flush() and self.feed.wait(MAX_PAUSE_S):
                    pass
            except Stopped:
                return
            except (Exception, SystemExit) as error:  # uvicorn exits when its port is taken
                pause_s = min(2 * pause_s, MAX_PAUSE_S) if self.failure else FIRST_PAUSE_S
                self._note(error)
                self.feed.wait(pause_s)
            else:
                self.ended = not self.feed.stopping.is_set()
                if self.ended:
                    log.info("source %s has ended", self.feed.name)
                return

    def _note(self, error: BaseException) -> None:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        if cause != self.failure:
            expected = isinstance(error, OSError | ValueError)
            log.warning("source %s failed: %s", self.feed.name, cause, exc_info=not expected)
        self.failures += 1
        self._failure = cause, time.monotonic()


def supervise(
    config: EdgeConfig,
    intake: Intake,
    rack: RackStatus,
    clock: Clock,
    *,
    marks: Callable[[str], dict[str, str]],
    checking: bool = False,
) -> list[Supervisor]:
    """A supervisor for each of the config's sources, not yet started."""
    return [
        Supervisor(
            settings,
            Feed(
                name,
                config.plant,
                intake=intake,
                rack=rack,
                time_zone=config.time_zone,
                now=clock.now,
                may_be_behind_s=clock.may_be_behind_s,
                marks=marks(name),
                stale_after_s=settings.stale_after_s,
                checking=checking,
            ),
        )
        for settings in config.sources
        for name in [str(settings.name)]
    ]
