"""The bounded queue between the sources' threads and the one that diagnoses."""

import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rotorwatch.plant.schema import Plant
from rotorwatch.signals.waveform import Capture

MAX_BYTES = 16_000_000
"""About 4,000 records of 32 x 32: a quarter of a second at full load, so a change never queues long."""
BATCH_BYTES = 2_500_000
"""About 600 records. Larger batches are no faster."""
_OVERHEAD_BYTES = 500


class Busy(Exception):
    """The agent is behind, and took nothing."""


class Stopped(Exception):
    """The agent is shutting down, and took nothing."""


class Flush(threading.Event):
    """Asks that everything from a source be stored now, and is set once that has been tried."""

    on_disk = True


class SourceBatch(NamedTuple):
    source: str
    captures: Sequence[Capture]
    marks: Mapping[str, str | None]
    durable: Flush | None = None
    plant: Plant | None = None
    """The one that its captures were checked against."""


class Intake:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._batches: deque[tuple[SourceBatch, int]] = deque()
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()
        self._closed = False
        self.bytes = 0

    def put(self, batch: SourceBatch, timeout_s: float | None) -> None:
        """Sources that wait are served in turn, so a fast one cannot starve another."""
        size = _OVERHEAD_BYTES * (1 + len(batch.captures))
        size += sum(w.samples.nbytes for capture in batch.captures for w in capture.waveforms)
        ticket = object()
        with self._changed:
            self._waiting.append(ticket)
            admitted = self._changed.wait_for(
                lambda: self._closed or (self._waiting[0] is ticket and self.bytes < self._max_bytes),
                timeout_s,
            )
            self._waiting.remove(ticket)
            if self._waiting or not self._batches or self.bytes + size >= BATCH_BYTES:
                self._changed.notify_all()
            if self._closed:
                raise Stopped
            if not admitted:
                raise Busy
            self._batches.append((batch, size))
            self.bytes += size

    def take(self, timeout_s: float, linger_s: float = 0.0) -> list[SourceBatch]:
        """Whole batches, up to `BATCH_BYTES`. Once one has come, waits `linger_s` for more."""
        taken: list[SourceBatch] = []
        with self._changed:
            if self._changed.wait_for(lambda: self._batches or self._closed, timeout_s):
                until = time.monotonic() + linger_s
                while self.bytes < BATCH_BYTES and not self._closed and time.monotonic() < until:
                    self._changed.wait(until - time.monotonic())
            left = self.bytes - BATCH_BYTES
            while self._batches and self.bytes > left:
                batch, size = self._batches.popleft()
                taken.append(batch)
                self.bytes -= size
            self._changed.notify_all()
        return taken

    def close(self) -> None:
        """Refuse more. What was accepted can still be taken."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
