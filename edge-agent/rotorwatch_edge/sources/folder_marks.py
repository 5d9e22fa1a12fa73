"""What a watched folder remembers of each file, so that no sample is reported twice."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.waveform import Capture, Waveform

_HEAD_SAMPLES = 8


class Mark(NamedTuple):
    """How much of a file has been reported."""

    version: str = ""
    """The size and time of the file once all of it has been; empty before."""
    records: int = 0
    checksum: int = 0
    """Of those records."""
    checksum_before: int = 0
    """Of all but the last, which may have been half of one."""
    first_s: int = 0
    """The time that its first record states, if any."""
    last_head: int = 0
    """A checksum of the last record's first samples, by which it is known once it has grown."""
    last_lengths: tuple[int, ...] = ()
    """The samples reported of each of its waveforms."""

    @classmethod
    def parse(cls, text: str | None) -> "Mark":
        version, *rest = text.split(" ") if text else [""]
        numbers = [*map(int, rest), 0, 0, 0, 0, 0]
        records, checksum, before, first_s, head = numbers[:5]
        return cls(version, records, checksum, before, first_s, head, tuple(numbers[5:-5]))

    def __str__(self) -> str:
        return " ".join(map(str, [*self[:-1], *self.last_lengths]))


class Contents:
    """A file read through once, with no samples kept."""

    def __init__(self, captures: Iterable[Capture]) -> None:
        self.checksums, self.ends_s, self.heads = [0], [0.0], [0]
        self.lengths: list[tuple[int, ...]] = [()]
        """Each of these four lists has an entry for "no record", then one for each record."""
        self.first_s, self.machine = 0, ""
        for capture in captures:
            if not self.records and capture.measured_at:
                self.first_s = capture.measured_at.toordinal() * 86_400 + int(f"{capture.measured_at:%H%M%S}")
            self.checksums.append(_checksum(capture, self.checksums[-1], capture.waveforms, None))
            self.heads.append(_checksum(capture, 0, capture.waveforms[:1], _HEAD_SAMPLES))
            self.ends_s.append(self.ends_s[-1] + capture.duration_s)
            self.lengths.append(tuple([len(waveform.samples) for waveform in capture.waveforms]))
            self.machine = capture.machine

    @property
    def records(self) -> int:
        return len(self.checksums) - 1

    def mark(self, done: int, version: str = "") -> Mark:
        before = self.checksums[max(done - 1, 0)]
        return Mark(
            version, done, self.checksums[done], before, self.first_s, self.heads[done], self.lengths[done]
        )

    def reported(self, mark: Mark) -> tuple[int, tuple[int, ...]]:
        """The leading records that a mark covers, and its part of the next. Files grow, or are replaced."""
        if mark.records <= self.records and self.checksums[mark.records] == mark.checksum:
            return mark.records, ()
        if 0 < mark.records <= self.records + 1 and self.checksums[mark.records - 1] == mark.checksum_before:
            grown = self.heads[mark.records : mark.records + 1] == [mark.last_head]
            grown = grown and mark.last_lengths < self.lengths[mark.records]
            return mark.records - 1, mark.last_lengths if grown else ()
        return 0, ()


class Known:
    """Every file's mark by its checksum, so that one that was moved, renamed or copied is known again."""

    def __init__(self, marks: Mapping[str, str]) -> None:
        self._by_checksum: defaultdict[int, list[tuple[str, Mark]]] = defaultdict(list)
        for name, text in marks.items():
            self.add(name, Mark.parse(text))

    def add(self, name: str, mark: Mark) -> None:
        self._by_checksum[mark.checksum].append((PurePath(name).name, mark))

    def records_of(self, name: str, version: str, contents: Contents) -> int:
        """Like samples with no time are not enough: a frozen logger writes those anew, and that must show."""
        for records in range(contents.records, 0, -1):
            for other, mark in self._by_checksum.get(contents.checksums[records], ()):
                dated = contents.first_s and mark.first_s == contents.first_s
                if mark.records == records and (
                    dated or mark.version == version or other == PurePath(name).name
                ):
                    return records
        return 0


def unreported(capture: Capture, lengths: tuple[int, ...]) -> Capture | None:
    """What a record has gained since `lengths` of it were reported, once that is enough to diagnose."""
    rests = [_rest(waveform, length) for waveform, length in zip(capture.waveforms, lengths, strict=False)]
    waveforms = [*filter(None, rests), *capture.waveforms[len(lengths) :]]
    return replace(capture, waveforms=waveforms) if waveforms else None


def _rest(waveform: Waveform, start: int) -> Waveform | None:
    start += -start % (waveform.samples_per_rev or 1)
    a_turn = waveform.samples_per_rev or 60 * (waveform.sample_rate_hz or 0) / (waveform.rpm or 3000)
    if len(waveform.samples) - start < max(min(REVOLUTIONS * a_turn, start), 1):
        return None
    marks = None if waveform.marks is None else waveform.marks[waveform.marks >= start] - start
    return replace(
        waveform, samples=waveform.samples[start:], marks=marks if marks is None or len(marks) > 2 else None
    )


def _checksum(capture: Capture, checksum: int, waveforms: Iterable[Waveform], samples: int | None) -> int:
    checksum = zlib.crc32(str(capture.measured_at).encode(), checksum)
    for waveform in waveforms:
        checksum = zlib.crc32(waveform.samples[:samples].tobytes(), checksum)
    return checksum
