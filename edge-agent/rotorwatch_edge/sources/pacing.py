"""The timetable of the sources that make their own time: replay and simulator."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from pydantic import Field

from rotorwatch_edge.sources import SourceSettings
from rotorwatch_edge.sources.feed import Feed


class PacedSettings(SourceSettings):
    interval_s: float = Field(default=1.0, gt=0, le=86_400)
    backdate_s: float = Field(default=0.0, ge=0, le=10 * 365 * 86_400)
    """Start this long ago, and go at full speed until the present."""


def ticks(feed: Feed, first: datetime, interval_s: float) -> Iterator[datetime]:
    """Instants `interval_s` apart, each once it has come, until the agent stops."""
    step, due = timedelta(seconds=interval_s), first
    while True:
        ahead_s = (due - feed.now()).total_seconds()
        if ahead_s > 2 * interval_s:  # the clock was set back
            due, ahead_s = feed.now(), 0.0
        if not feed.wait(ahead_s):
            return
        yield due
        due += step
