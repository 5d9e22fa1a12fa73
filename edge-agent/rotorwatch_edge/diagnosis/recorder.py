"""Keeps the waveforms from before and after each change of verdict, on the edge's own disk."""

from collections import Counter, defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from rotorwatch.formats.packed import pack
from rotorwatch.protocol.messages import Report
from rotorwatch.signals.waveform import Capture
from rotorwatch_edge.config import RecorderSettings
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.host.storage import RESERVE_BYTES, folder_name, is_nearly_full

MEMORY_BYTES = 48_000_000
"""Of the samples that wait for a change, over all machines, beside each one's latest capture."""


def _bytes(capture: Capture) -> int:
    return sum(waveform.samples.nbytes for waveform in capture.waveforms)


@dataclass(slots=True)
class _Recording:
    path: Path
    captures_left: int
    grade: int


class Recorder:
    """A file a change, which `rotorwatch diagnose` opens. The oldest go when quota or disk is full."""

    def __init__(self, folder: Path, settings: RecorderSettings, notices: Notices) -> None:
        self._folder, self._settings, self._notices = folder, settings, notices
        self._recent: defaultdict[str, deque[Capture]] = defaultdict(deque)
        self._held: Counter[str] = Counter()
        """Bytes by machine, of all but its latest capture."""
        self._held_total = 0
        self._open: dict[str, _Recording] = {}
        kept = sorted(((path.stat(), path) for path in folder.glob("*/*.rwc")), key=lambda f: f[0].st_mtime)
        self._sizes = {path: stat.st_size for stat, path in kept}
        """The oldest first."""
        self.bytes = sum(self._sizes.values())

    def see(self, capture: Capture) -> None:
        if not capture.waveforms or not self._settings.max_mb:
            return
        if recording := self._open.get(capture.machine):
            self._write(recording.path, [capture])
            recording.captures_left -= 1
            if not recording.captures_left:
                del self._open[capture.machine]
        self._remember(capture)

    def _remember(self, capture: Capture) -> None:
        """The machine that holds most gives way, so large captures cost a small one nothing."""
        recent = self._recent[capture.machine]
        if recent:
            self._hold(capture.machine, _bytes(recent[-1]))
        recent.append(capture)
        if len(recent) > self._settings.before:
            self._hold(capture.machine, -_bytes(recent.popleft()))
        while self._held_total > MEMORY_BYTES:
            ((machine, _),) = self._held.most_common(1)
            self._hold(machine, -_bytes(self._recent[machine].popleft()))

    def _hold(self, machine: str, more_bytes: int) -> None:
        self._held[machine] += more_bytes
        self._held_total += more_bytes

    def keep(self, change: Report) -> None:
        """Start a recording at the change that the last capture brought, unless one as grave is running."""
        grade, reading = max(
            ((max((fault.grade for fault in each.faults), default=0), each) for each in change.readings),
            key=itemgetter(0),
        )
        running, before = self._open.get(change.machine), self._recent.get(change.machine)
        if not before or (running and running.grade >= grade):
            return
        verdict = reading.faults[0].type if reading.faults else reading.state
        name = f"{change.measured_at:%Y%m%dT%H%M%SZ}-{verdict}-{change.id.hex[:8]}.rwc"
        path = self._folder / folder_name(change.machine) / name
        self._write(path, list(before))
        if self._settings.after:
            self._open[change.machine] = _Recording(path, self._settings.after, grade)

    def make_room(self, incoming_bytes: int = 0) -> bool:
        """Reports matter more than waveforms, so these yield the disk well before the outbox must."""

        def cramped() -> bool:
            over_quota = self.bytes + incoming_bytes > self._settings.max_mb * 1e6
            return over_quota or is_nearly_full(self._folder.parent, 2 * RESERVE_BYTES + incoming_bytes)

        try:
            while self._sizes and cramped():
                oldest = next(iter(self._sizes))
                self.bytes -= self._sizes.pop(oldest)
                oldest.unlink(missing_ok=True)
        except OSError:
            return False
        return not cramped()

    def _write(self, path: Path, captures: list[Capture]) -> None:
        content = pack(captures)
        if len(content) > self._settings.max_mb * 1e6 or not self.make_room(len(content)):
            self._notices.post("recorder", "Waveforms around a change were not kept: there is no room.", 3600)
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(content)
        except OSError as error:
            self._notices.post(
                "recorder", f"Waveforms around a change were not kept: {error.strerror}.", 3600
            )
        with suppress(OSError):  # as it is on disk: bytes that were never written must displace nothing
            size = path.stat().st_size
            self.bytes += size - self._sizes.get(path, 0)
            self._sizes[path] = size
