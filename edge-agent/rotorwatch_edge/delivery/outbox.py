"""The outbox as the agent sees it: within its size, and working on through a full disk or a damaged file."""

import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from rotorwatch.protocol.messages import Manifest, Report, unpack
from rotorwatch_edge.config import OutboxSettings
from rotorwatch_edge.delivery.database import Backlog, Marks, OutboxDatabase
from rotorwatch_edge.delivery.headcount import Headcount
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.host.storage import is_nearly_full

log = logging.getLogger(__name__)

MEMORY_BYTES = 20_000_000
"""The most that is held while the disk takes no writes: about a week of one machine."""
MIN_BYTES = 2_000_000
"""What the outbox may take of a nearly full disk, and what it keeps free inside its file for new reports."""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

Result = TypeVar("Result")


class Outbox:
    """Any thread may call it. No method fails for the disk's sake.

    While the disk takes no writes, new messages are kept in memory and sent from there; `tend` moves them
    to disk once it can. A damaged file is set aside, and what can be read of it goes into a new one.
    """

    def __init__(self, path: Path, settings: OutboxSettings, notices: Notices) -> None:
        self._path, self._settings, self._notices = path, settings, notices
        self._max_bytes = settings.max_mb * 1e6
        self._lock = threading.RLock()
        self._disk: OutboxDatabase | None = None
        self._memory: OutboxDatabase | None = None
        self._manifest: Manifest | None = None
        self._headcount = Headcount(path.with_suffix(".count"))
        self._try_disk(lambda disk: None)

    @property
    def durable(self) -> bool:
        """Whether all that was added is on disk."""
        return self._memory is None

    def close(self) -> None:
        with self._lock:
            self._return_to_disk()
            for database in (self._disk, self._memory):
                if database:
                    database.close()

    def declare(self, manifest: Manifest, now: float) -> None:
        """Queue a manifest, unless it says what the last one said."""
        with self._lock:
            self._manifest = manifest
            self._do(lambda database: self._ensure_manifest(database, now))

    def add(self, reports: Sequence[Report], marks: Marks, now: float) -> None:
        """Store reports, and the marks that they make true, together or not at all."""

        def store(database: OutboxDatabase) -> None:
            self._ensure_manifest(database, now)
            database.add(reports, marks, now)

        self._do(store)
        limit = self._max_bytes if self.durable else min(MEMORY_BYTES, self._max_bytes)
        if self._do(lambda database: database.shed_to(limit)):
            self._notices.post("outbox full", "The outbox is full, and is shedding its oldest reports.", 3600)

    def next_to_send(self, count: int, skip: Collection[bytes]) -> list[tuple[bytes, bytes]]:
        def whole_ones(database: OutboxDatabase) -> list[tuple[bytes, bytes]]:
            whole = []
            for message_id, payload in database.next_to_send(count, skip):
                try:
                    unpack(payload)  # the cloud could not tell which one it was, so would never receipt it
                    whole.append((message_id, payload))
                except (ValueError, TypeError):
                    database.discard(message_id)
                    self._notices.post("outbox payload", "A damaged message in the outbox was given up.")
                    self._ensure_manifest(database, float(database.state("time") or 0))
            return whole

        return self._do(whole_ones)

    def settle(self, ids: Sequence[bytes], epoch: str, now: float) -> bool:
        return self._do(lambda database: database.settle(ids, epoch, now))

    def postpone_expiry(self, by_s: float) -> None:
        """Before the clock leaps ahead, which must not cost the week that a restored cloud would need."""
        self._do(lambda database: database.postpone_expiry(by_s))

    def marks(self, source: str) -> dict[str, str]:
        with self._lock:
            if self._disk:
                return self._disk.marks(source)
        # SQLite opens nothing else in a read-only folder. Without marks, every old export would come first.
        frozen = f"{self._path.absolute().as_uri()}?mode=ro&immutable=1"
        with suppress(sqlite3.Error), closing(OutboxDatabase(frozen)) as database:
            return database.marks(source)
        return {}

    def last_written_at(self) -> float | None:
        return float(self._do(lambda database: database.state("time")) or 0) or None

    def backlog(self) -> Backlog:
        with self._lock:
            backlog = self._do(OutboxDatabase.backlog)
            if self._memory and self._disk:
                stranded = self._try_disk(OutboxDatabase.backlog)
                if stranded:
                    waiting, oldest, used_bytes, shed = stranded[0]
                    oldest = oldest or backlog.oldest_queued_at
                    return Backlog(waiting + backlog.waiting, oldest, used_bytes, shed + backlog.shed)
            return backlog

    def tend(self, now: float) -> None:
        """Housekeeping, every few seconds."""
        with self._lock:
            self._max_bytes = self._settings.max_mb * 1e6
            if is_nearly_full(self._path.parent):  # reuse the file's own pages, and take no more
                on_disk = self._try_disk(OutboxDatabase.file_bytes)
                self._max_bytes = min(
                    self._max_bytes, max(on_disk[0] - MIN_BYTES if on_disk else 0, MIN_BYTES)
                )
                self._notices.post(
                    "disk", "The data disk is nearly full: the outbox has stopped growing.", 60
                )
            self._return_to_disk()
            self._do(lambda database: database.expire(now - self._settings.keep_delivered_days * 86_400))

    def _ensure_manifest(self, database: OutboxDatabase, now: float) -> None:
        if self._manifest and database.state("manifest") != self._manifest.version:
            database.add([self._manifest], {}, now)

    def _do(self, action: Callable[[OutboxDatabase], Result]) -> Result:
        with self._lock:
            if self._memory is None and (done := self._try_disk(action)):
                return done[0]
            assert self._memory is not None
            return action(self._memory)

    def _try_disk(self, action: Callable[[OutboxDatabase], Result]) -> tuple[Result] | None:
        """The action's result, or None with the memory ready to stand in."""
        try:
            try:
                result = action(self._disk or self._open())
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _DAMAGE:
                    raise
                result = action(self._rebuild())
            assert self._disk is not None
            self._headcount.note(self._disk.counts())
            return (result,)
        except (sqlite3.DatabaseError, OSError) as error:
            read_only = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY
            if read_only and os.access(self._path, os.W_OK):  # a connection stays as it was opened
                self._close_disk()
            self._memory = self._memory or OutboxDatabase(":memory:")
            text = f"The outbox cannot be written ({error}). Reports are sent from memory until it can."
            self._notices.post("outbox write", text, None)
            return None

    def _open(self) -> OutboxDatabase:
        self._disk = OutboxDatabase(self._path)
        if self._disk.is_new and (lost := self._disk.count_losses(self._headcount.last)):
            text = f"The outbox was found empty or missing: {lost} unsent reports are lost."
            self._notices.post("outbox damaged", text)
        return self._disk if self._disk.intact() else self._rebuild()

    def _close_disk(self) -> None:
        if self._disk:
            self._disk.close()
            self._disk = None

    def _rebuild(self) -> OutboxDatabase:
        self._close_disk()
        damaged = self._path.with_suffix(".damaged")
        for ending in ("", "-wal", "-shm"):
            Path(f"{damaged}{ending}").unlink(missing_ok=True)
            if (part := Path(f"{self._path}{ending}")).exists():
                part.replace(f"{damaged}{ending}")
        self._disk = OutboxDatabase(self._path)
        saved = self._disk.salvage(damaged)
        lost = self._disk.count_losses(self._headcount.last)
        text = (
            f"The outbox was damaged and is set aside as {damaged.name}; {saved} messages were saved from it"
            + (f", and {lost} unsent reports are lost." if lost else ".")
        )
        self._notices.post("outbox damaged", text)
        return self._disk

    def _return_to_disk(self) -> None:
        memory = self._memory
        if memory and self._try_disk(lambda disk: disk.absorb(memory)):
            memory.close()
            self._memory = None
            self._notices.clear("outbox write")
            log.info("the outbox is on disk again")
