"""Recorded files, played once as if they were live."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta
from itertools import islice

from pydantic import Field

from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.partners import read_together, with_partners
from rotorwatch.formats.reading import files_in, read_captures
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.plant.schema import Name, Plant
from rotorwatch_edge.sources import require
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.pacing import PacedSettings, ticks

log = logging.getLogger(__name__)


class Settings(PacedSettings):
    files: tuple[ConfigPath, ...] = Field(min_length=1)
    """Files or folders, in order."""
    machine: Name | None = None
    options: SignalOptions = Field(default_factory=SignalOptions)

    def check(self, plant: Plant) -> None:
        if self.machine:
            require(plant, self.machine)
        for path in files_in(self.files):
            if not path.exists():
                raise ValueError(f"{path}: no such file or folder")

    def machines_fed(self, plant: Plant) -> Collection[str]:
        return [self.machine] if self.machine else super().machines_fed(plant)


def run(settings: Settings, feed: Feed) -> None:
    """A restart goes on after the last record reported. A file that cannot be read is named and passed."""
    first = feed.now() - timedelta(seconds=settings.backdate_s)
    if last := feed.marks.get("played until"):
        first = max(first, datetime.fromisoformat(last) + timedelta(seconds=settings.interval_s))
    clock = ticks(feed, first, settings.interval_s)
    options = SignalOptions(machine=settings.machine).over(settings.options)
    paths = list(files_in(settings.files))
    groups = {group[0]: group for group in with_partners(paths, feed.plant)}
    for index, path in enumerate(paths):
        if path not in groups:
            continue
        key = f"{index} {path.name}"
        played = int(feed.marks.get(key, 0))
        try:
            captures = read_together(
                groups[path], lambda each: read_captures(each, options, plant=feed.plant)
            )
            for capture in islice(captures, played, None):
                capture.measured_at, played = next(clock, None), played + 1
                if capture.measured_at is None:
                    return
                feed.put([capture], marks={key: str(played), "played until": capture.measured_at.isoformat()})
        except InputError as error:
            feed.problem = str(error)
            log.warning("source %s: %s", feed.name, error)
