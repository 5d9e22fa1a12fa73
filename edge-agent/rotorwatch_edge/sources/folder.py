"""A watched folder of exports. It is polled, since network shares give no notice of changes."""

import logging
import math
import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import count, islice
from pathlib import Path

from pydantic import Field

from rotorwatch.errors import InputError
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.partners import Export, export_in, grouped, joined, planned_partners
from rotorwatch.formats.reading import files_in, is_recording, is_text, natural_order, read_captures
from rotorwatch.monitor.measure.batch import batches
from rotorwatch.operation.paths import ConfigPath
from rotorwatch.plant.schema import Name, Plant
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.intake.queue import Stopped
from rotorwatch_edge.sources import SourceSettings, require
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.sources.folder_marks import Contents, Known, Mark, unreported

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
    """The same, for a file that may be cut short, lacks its X or Y, or cannot be read."""
    stale_after_s: float = Field(default=26 * 3600.0, gt=0)

    def check(self, plant: Plant) -> None:
        if self.machine:
            require(plant, self.machine)

    def machines_fed(self, plant: Plant) -> list[str]:
        return [machine.name for machine in plant.machines if self.machine in (None, machine.name)]


@dataclass
class _Sighting:
    name: str
    path: Path
    version: str
    since: float
    retry_at: float = 0.0
    problem: str | None = None

    @cached_property
    def export(self) -> Export | None:
        return export_in(self.path)


class _Unready(Exception):
    """The file may not be finished."""


class _Watcher:
    def __init__(self, settings: Settings, feed: Feed) -> None:
        self._settings, self._feed = settings, feed
        self._options = SignalOptions(machine=settings.machine).over(settings.options)
        self._waiting: dict[str, _Sighting] = {}
        self._gone_since: dict[str, float] = {}
        self._known = Known(feed.marks)
        self._usual_lengths: set[tuple[str, tuple[int, ...]]] = set()

    def scan(self) -> list[_Sighting]:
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
            if self._feed.marks.get(name, "").partition(" ")[0] == version:
                continue
            seen = self._waiting.get(name)
            seen = waiting[name] = (
                seen if seen and seen.version == version else _Sighting(name, path, version, now)
            )
            if now >= max(seen.since + self._settings.settle_s, seen.retry_at):
                due.append((status.st_mtime_ns, natural_order(name), name))
        self._waiting = waiting
        self._gone_since = {
            name: self._gone_since.get(name, now) for name in self._feed.marks.keys() - present
        }
        if present and (gone := [n for n, since in self._gone_since.items() if now - since > FORGET_AFTER_S]):
            self._feed.put([], marks=dict.fromkeys(gone))
            self._known = Known(self._feed.marks)
        return [waiting[name] for *_, name in sorted(due)]

    def _entries(self) -> Iterator[Path]:
        for path in self._settings.path.iterdir():
            if is_recording(path.name) or (path.name != SET_ASIDE and path.name[0] != "." and path.is_dir()):
                yield path

    def take_all(self, due: list[_Sighting]) -> None:
        """Half of a pair waits a while for the file of the other half."""
        by_path = {seen.path: seen for seen in due}
        paired = planned_partners(self._feed.plant) if due else {}
        for paths in grouped({seen.path: seen.export for seen in due}, self._feed.plant) if due else ():
            first, *others = (by_path[path] for path in paths)
            if not others and first.export and first.export.point in paired and not self._feed.checking:
                if self._is_patient(first):
                    continue
                log.warning("source %s: %s came without its pair's other half", self._feed.name, first.name)
            self._take([first, *others])

    @property
    def problem(self) -> str | None:
        """A file that was set aside is a problem until someone has taken it, or its reason, away."""
        troubles = [seen.problem for seen in self._waiting.values() if seen.problem]
        with suppress(OSError):
            notes = (self._settings.path / SET_ASIDE).glob("*.reason")
            if standing := sorted(note for note in notes if note.with_suffix("").exists()):
                with standing[0].open(encoding="utf-8", errors="replace") as note:
                    troubles.append(f"set aside {note.read(600).strip()}; empty {SET_ASIDE}/ to clear this")
                troubles += [""] * len(standing[1:])
        return (
            troubles[0] + (f" (and {len(troubles) - 1} more)" if troubles[1:] else "") if troubles else None
        )

    def _is_patient(self, seen: _Sighting) -> bool:
        return time.monotonic() < seen.since + self._settings.patience_s

    def _take(self, group: list[_Sighting]) -> None:
        """Each file is read through once first, so that a bad one reports nothing."""
        seen, read = group[0], []
        try:
            for seen in group:
                read.append((seen, self._contents(seen)))
            if read[1:]:
                self._report_together(read)
            else:
                self._report(*read[0])
        except _Unready:
            return
        except Stopped:
            raise
        except Exception as error:  # whatever one file does, the others must be read
            self._refuse(seen, error)
        else:
            for seen in group:
                seen.problem = None

    def _refuse(self, seen: _Sighting, error: Exception) -> None:
        patient, reason = self._is_patient(seen), str(error)
        if not isinstance(error, InputError | OSError):
            log.exception("source %s: reading %s failed", self._feed.name, seen.name)
            reason = f"{seen.path}: {error!r:.300}"
        seen.retry_at = (seen.since if patient else time.monotonic()) + self._settings.patience_s
        seen.problem = reason if self._feed.checking or not patient else None
        # A locked file or a missing library is not the file's fault, so it stays to be tried again.
        lasting = not any(isinstance(each, OSError | ImportError) for each in (error, error.__cause__))
        if lasting and not patient and not self._feed.checking and not _changed(seen.path, seen.version):
            self._set_aside(seen, reason)

    def _captures(self, path: Path) -> Iterator[Capture]:
        return read_captures(path, self._options, plant=self._feed.plant)

    def _contents(self, seen: _Sighting) -> Contents:
        settling_s = _MID_LINE_SETTLING * self._settings.settle_s
        if time.monotonic() < seen.since + settling_s and _ends_mid_line(seen.path):
            raise _Unready
        contents = Contents(self._captures(seen.path))
        # A lone table does not say how long it is, so one of a new length may have a writer that has stalled.
        shape = contents.machine, contents.lengths[-1]
        doubtful = contents.records == 1 and len(set(shape[1])) == 1 and shape not in self._usual_lengths
        if doubtful and is_text(seen.path) and self._is_patient(seen) and not self._feed.checking:
            fresh = time.time() - seen.path.stat().st_mtime < self._settings.patience_s
            if fresh and not _states_its_length(seen.path):
                seen.retry_at = seen.since + self._settings.patience_s
                raise _Unready
        self._usual_lengths.add(shape)
        return contents

    def _news(self, seen: _Sighting, contents: Contents) -> Iterator[tuple[Capture | None, Mark]]:
        """What has not been reported, each with the mark that counts it. The last mark has the version."""
        mark = Mark.parse(self._feed.marks.get(seen.name))
        done, part = contents.reported(mark)
        if (elsewhere := self._known.records_of(seen.name, seen.version, contents)) > done:
            done, part = elsewhere, ()
        written = datetime.fromtimestamp(seen.path.stat().st_mtime, UTC)
        mark = mark if part else contents.mark(done)
        captures = (
            islice(self._captures(seen.path), done, contents.records) if done < contents.records else ()
        )
        for record, whole in enumerate(captures, done):
            # Records with no time of their own are taken to end when the file was written.
            before_s = contents.ends_s[-1] - contents.ends_s[record]
            whole.measured_at = whole.measured_at or written - timedelta(seconds=before_s)
            if capture := unreported(whole, part) if part and record == done else whole:
                mark = contents.mark(record + 1)
                yield capture, mark
        yield None, mark._replace(version=seen.version)

    def _report(self, seen: _Sighting, contents: Contents) -> None:
        marks: deque[Mark] = deque()

        def captures() -> Iterator[Capture]:
            for capture, mark in self._news(seen, contents):
                marks.append(mark)
                yield from filter(None, [capture])

        for batch in batches(captures()):
            self._put(batch, [(seen, [marks.popleft() for _ in batch][-1])])
        self._put([], [(seen, marks[-1])])

    def _report_together(self, read: list[tuple[_Sighting, Contents]]) -> None:
        news = [(seen, list(self._news(seen, contents))) for seen, contents in read]
        captures = joined(capture for _, own in news for capture, _ in own if capture)
        self._put(captures, [(seen, own[-1][1]) for seen, own in news])

    def _put(self, captures: list[Capture], marks: list[tuple[_Sighting, Mark]]) -> None:
        if any(_changed(seen.path, seen.version) for seen, _ in marks):
            raise _Unready
        self._feed.put(captures, marks={seen.name: str(mark) for seen, mark in marks})
        for seen, mark in marks:
            self._known.add(seen.name, mark)

    def _set_aside(self, seen: _Sighting, reason: str) -> None:
        """Where the folder is read-only, the file stays, as a problem, until it changes or goes."""
        folder, path = self._settings.path / SET_ASIDE, seen.path
        log.warning("source %s: set aside %s", self._feed.name, reason)
        seen.retry_at = math.inf
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            places = (folder / f"{path.stem}{f'-{n}' * (n > 1)}{path.suffix}" for n in count(1))
            place = next(place for place in places if not place.exists())
            place.with_name(f"{place.name}.reason").write_text(f"{reason}\n", "utf-8", "backslashreplace")
            path.rename(place)
            seen.problem = None


def _states_its_length(path: Path) -> bool:
    """As System 1 does, in "Disp Wf(128X/16revs)"."""
    with path.open("rb") as file:
        return b"revs)" in file.read(4096).replace(b"\0", b"").lower()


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


def run(settings: Settings, feed: Feed) -> None:
    watcher = _Watcher(settings, feed)
    while True:
        started = time.monotonic()
        due = watcher.scan()
        listing_s = time.monotonic() - started
        watcher.take_all(due)
        feed.problem = watcher.problem
        if not feed.wait(max(settings.poll_s, _IDLE_PER_SCAN * listing_s)):
            return
