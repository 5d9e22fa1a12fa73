"""A watched folder of exports. It is polled, since network shares give no notice of changes."""

import logging
import os
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import files_in, is_recording, is_text, natural_order, read_captures
from rotorwatch.monitor.measure.batch import batches
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.plant.schema import Name, Plant
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.sources import SourceSettings, require
from rotorwatch_edge.sources.feed import Feed

log = logging.getLogger(__name__)

SET_ASIDE = "set-aside"
FORGET_AFTER_S = 3600.0
"""A file must be gone this long to be forgotten, so that a share that drops out is not read again."""
_MID_LINE_SETTLING = 5
"""Text that ends in mid-line waits this many times longer. Some programs do end their files so."""
_IDLE_PER_SCAN = 20
"""A large folder is listed less often, so that listing takes a twentieth of the time at most."""


class Settings(SourceSettings):
    path: ConfigPath
    machine: Name | None = None
    options: SignalOptions = Field(default_factory=SignalOptions)
    poll_s: float = Field(default=1.0, gt=0, le=3600)
    settle_s: float = Field(default=3.0, ge=0, le=3600)
    """How long a file must stay unchanged before it is read."""
    patience_s: float = Field(default=30.0, ge=0, le=86_400)
    """The same, for a file that is cut short or cannot be read, before it is set aside."""
    stale_after_s: float = Field(default=26 * 3600.0, gt=0)

    def check(self, plant: Plant) -> None:
        if self.machine:
            require(plant, self.machine)

    def machines_fed(self, plant: Plant) -> list[str]:
        return [machine.name for machine in plant.machines if self.machine in (None, machine.name)]


class _Mark(NamedTuple):
    """How much of a file has been reported."""

    version: str = ""
    """The size and time of the file once all of it has been; empty before."""
    records: int = 0
    checksum: int = 0
    """Of those records."""
    checksum_before: int = 0
    """Of all but the last, which may have been half of one."""

    @classmethod
    def parse(cls, text: str | None) -> "_Mark":
        version, *numbers = text.split(" ") if text else [""]
        return cls(version, *map(int, numbers))

    def __str__(self) -> str:
        return " ".join(map(str, self))

    def already_reported(self, checksums: list[int]) -> int:
        """How many leading records are the ones reported. A file may grow, or be replaced by another."""
        for records, checksum in ((self.records, self.checksum), (self.records - 1, self.checksum_before)):
            if 0 <= records < len(checksums) and checksums[records] == checksum:
                return records
        return 0


@dataclass
class _Sighting:
    version: str
    since: float
    retry_at: float = 0.0


class _Watcher:
    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._settings, self._feed = settings, feed
        self._options = SignalOptions(machine=settings.machine).over(settings.options)
        self._waiting: dict[str, _Sighting] = {}
        self._gone_since: dict[str, float] = {}

    def scan(self) -> list[tuple[str, Path]]:
        """The files that are new or changed and have settled, oldest first."""
        root, now = self._settings.path, time.monotonic()
        present, waiting, due = set(), {}, []
        for path in files_in(self._entries(), refuse=lambda error: log.debug("%s", error)):
            try:
                status = path.stat()
            except FileNotFoundError:
                continue
            name = os.fsencode(path.relative_to(root)).decode(errors="backslashreplace")
            version = _version(status)
            present.add(name)
            if _Mark.parse(self._feed.marks.get(name)).version == version:
                continue
            seen = self._waiting.get(name)
            seen = waiting[name] = seen if seen and seen.version == version else _Sighting(version, now)
            if now >= max(seen.since + self._settings.settle_s, seen.retry_at):
                due.append((status.st_mtime_ns, natural_order(name), name, path))
        self._waiting = waiting
        self._gone_since = {
            name: self._gone_since.get(name, now) for name in self._feed.marks.keys() - present
        }
        if present and (gone := [n for n, since in self._gone_since.items() if now - since > FORGET_AFTER_S]):
            self._feed.put([], marks=dict.fromkeys(gone))
        return [(name, path) for *_, name, path in sorted(due)]

    def _entries(self) -> Iterator[Path]:
        for path in self._settings.path.iterdir():
            if is_recording(path.name) or (path.name != SET_ASIDE and path.name[0] != "." and path.is_dir()):
                yield path

    def take(self, name: str, path: Path) -> None:
        seen = self._waiting[name]
        patient = time.monotonic() < seen.since + self._settings.patience_s
        try:
            if (
                time.monotonic() < seen.since + _MID_LINE_SETTLING * self._settings.settle_s
                and _ends_mid_line(path)
            ):
                return
            self._report(name, path, seen.version)
        except (InputError, OSError) as error:
            # A locked file or a missing library is not the file's fault, so it stays to be tried again.
            lasting = isinstance(error, InputError) and not isinstance(error.__cause__, OSError | ImportError)
            if lasting and not patient and not self._feed.checking and not _changed(path, seen.version):
                self._set_aside(name, path, seen.version, str(error))
                return
            seen.retry_at = (seen.since if patient else time.monotonic()) + self._settings.patience_s
            if self._feed.checking or not patient:
                self._feed.problem = str(error)

    def _captures(self, path: Path) -> Iterator[Capture]:
        return read_captures(path, self._options, plant=self._feed.plant)

    def _report(self, name: str, path: Path, version: str) -> None:
        """The file is read through once first, so that a bad one reports nothing."""
        checksums, ends_s = [0], [0.0]
        for capture in self._captures(path):
            checksums.append(_checksum(capture, checksums[-1]))
            ends_s.append(ends_s[-1] + capture.duration_s)
        written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        done, total = _Mark.parse(self._feed.marks.get(name)).already_reported(checksums), len(checksums) - 1
        for batch in batches(islice(self._captures(path), done, total)):
            if _changed(path, version):
                return
            for record, capture in enumerate(batch, done):
                # Records with no time of their own are taken to end when the file was written.
                capture.measured_at = capture.measured_at or written - timedelta(
                    seconds=ends_s[-1] - ends_s[record]
                )
            done += len(batch)
            self._feed.put(batch, marks={name: str(_Mark("", done, checksums[done], checksums[done - 1]))})
        if done == total:
            self._feed.put([], marks={name: str(_Mark(version, done, checksums[done], checksums[done - 1]))})
            self._feed.problem = None

    def _set_aside(self, name: str, path: Path, version: str, reason: str) -> None:
        """Where the folder is read-only, the file stays and is passed over until it changes."""
        folder = self._settings.path / SET_ASIDE
        log.warning("source %s: set aside %s", self._feed.name, reason)
        try:
            folder.mkdir(exist_ok=True)
            places = (folder / f"{path.stem}{f'-{n}' * (n > 1)}{path.suffix}" for n in count(1))
            place = next(place for place in places if not place.exists())
            place.with_name(f"{place.name}.reason").write_text(f"{reason}\n", "utf-8", "backslashreplace")
            path.rename(place)
        except OSError:
            mark = _Mark.parse(self._feed.marks.get(name))._replace(version=version)
            self._feed.put([], marks={name: str(mark)})
        self._feed.problem = f"set aside {reason}"


def _version(status: os.stat_result) -> str:
    return f"{status.st_size}@{status.st_mtime_ns}"


def _changed(path: Path, version: str) -> bool:
    return not path.exists() or _version(path.stat()) != version


def _ends_mid_line(path: Path) -> bool:
    if not is_text(path):
        return False
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2, 0))
        return not file.read().rstrip(b"\0").endswith((b"\n", b"\r"))


def _checksum(capture: Capture, checksum: int) -> int:
    checksum = zlib.crc32(str(capture.measured_at).encode(), checksum)
    for waveform in capture.waveforms:
        checksum = zlib.crc32(waveform.samples.tobytes(), checksum)
    return checksum


def run(settings: Settings, feed: Feed) -> None:
    watcher = _Watcher(settings, feed)
    while True:
        started = time.monotonic()
        due = watcher.scan()
        listing_s = time.monotonic() - started
        for name, path in due:
            watcher.take(name, path)
        if not feed.wait(max(settings.poll_s, _IDLE_PER_SCAN * listing_s)):
            return
