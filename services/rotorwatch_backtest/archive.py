"""Many recordings as one stream of captures in order of time, with only the files that overlap open."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from datetime import MAXYEAR, UTC, datetime, timedelta, tzinfo
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.formats.partners import joined
from rotorwatch.formats.reading import stated_times
from rotorwatch.protocol.messages import EARLIEST_MEASUREMENT
from rotorwatch.signals.waveform import Capture

Reader = Callable[[Path], Iterator[Capture]]


class _File(NamedTuple):
    starts_at: datetime
    number: int
    path: Path
    undated_from: datetime
    in_order: bool


class Archive:
    """Undated records are `interval_s` apart or, as on an edge, end when their file was written."""

    def __init__(self, read: Reader, zone: tzinfo, interval_s: float | None) -> None:
        self._read, self._zone, self._interval_s = read, zone, interval_s
        self._files: list[_File] = []
        self._next_undated: datetime | None = None
        self.captures = self.undated = self.captures_read = 0
        self.failures: dict[Path, InputError] = {}
        """Of files that gave their times, and then could not be read to the end."""
        self._span: list[datetime] = []

    @property
    def span_s(self) -> float:
        """From the first stated time to the last."""
        return (self._span[1] - self._span[0]).total_seconds() if self._span else 0.0

    def add(self, path: Path) -> None:
        """Take a file's times. One that raises InputError plays no part."""
        times = [self._stated(at) for at in stated_times(path) or ()]
        undated_s = 0.0
        if not times or None in times:
            times = []
            for capture in self._read(path):
                times.append(self._stated(capture.measured_at))
                undated_s += 0.0 if times[-1] else self._interval_s or capture.duration_s
        dated = [at for at in times if at]
        count, undated, in_order = len(times), len(times) - len(dated), dated == sorted(dated)
        first, last = min(dated, default=None), max(dated, default=None)
        undated_from = self._next_undated or datetime.fromtimestamp(path.stat().st_mtime - undated_s, UTC)
        if undated and self._interval_s:
            self._next_undated = undated_from + timedelta(seconds=undated_s)
        starts_at = min(filter(None, (first, undated_from if undated else None)))
        self._files.append(
            _File(starts_at, len(self._files), path, undated_from, in_order and undated in (0, count))
        )
        if first and last:
            self._span = [min([first, *self._span]), max([last, *self._span])]
        self.captures, self.undated = self.captures + count, self.undated + undated

    def __iter__(self) -> Iterator[Capture]:
        """What was measured together is one capture, even from a file for each point."""
        self.captures_read = 0
        for _, (first, *others) in groupby(self._in_order(), _time):
            yield from joined([first, *others]) if others else (first,)

    def _in_order(self) -> Iterator[Capture]:
        unopened = sorted(self._files, reverse=True)
        heads: list[tuple[datetime, int, Capture, Iterator[Capture]]] = []

        def advance(number: int, captures: Iterator[Capture]) -> None:
            if (capture := next(captures, None)) and capture.measured_at:
                heapq.heappush(heads, (capture.measured_at, number, capture, captures))

        while unopened or heads:
            if unopened and (not heads or unopened[-1].starts_at <= heads[0][0]):
                file = unopened.pop()
                captures: Iterable[Capture] = self._timed(file)
                advance(file.number, iter(captures if file.in_order else sorted(captures, key=_time)))
            else:
                _, number, capture, rest = heapq.heappop(heads)
                yield capture
                advance(number, rest)

    def _stated(self, at: datetime | None) -> datetime | None:
        if at is None or not EARLIEST_MEASUREMENT.year <= at.year < MAXYEAR:  # a wrong clock
            return None
        return (at if at.tzinfo else at.replace(tzinfo=self._zone)).astimezone(UTC)

    def _timed(self, file: _File) -> Iterator[Capture]:
        undated_at = file.undated_from
        try:
            for capture in self._read(file.path):
                capture.measured_at = self._stated(capture.measured_at)
                if capture.measured_at is None:
                    capture.measured_at = undated_at
                    undated_at += timedelta(seconds=self._interval_s or capture.duration_s)
                self.captures_read += 1
                yield capture
        except InputError as error:
            self.failures[file.path] = error


def _time(capture: Capture) -> datetime:
    assert capture.measured_at
    return capture.measured_at
