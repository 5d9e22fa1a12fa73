"""The outbox's SQLite tables, and every statement on them."""

import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.protocol.messages import Manifest, Report, pack
from rotorwatch_edge.delivery.headcount import Counts

FORMAT = 1
_SHED_AT_ONCE = 16
MANIFEST, CHANGE, SUMMARY = range(3)
_KINDS = {"manifest": MANIFEST, "change": CHANGE, "summary": SUMMARY}

_SCHEMA = f"""
BEGIN;
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id BLOB NOT NULL UNIQUE, kind INTEGER NOT NULL,
    queued_at REAL NOT NULL, delivered_at REAL, payload BLOB NOT NULL);
CREATE INDEX waiting ON messages (kind, seq) WHERE delivered_at IS NULL;
CREATE INDEX delivered ON messages (delivered_at) WHERE delivered_at IS NOT NULL AND kind != {MANIFEST};
CREATE INDEX manifests ON messages (seq) WHERE kind = {MANIFEST};
CREATE TABLE latest (machine TEXT, point TEXT, id BLOB NOT NULL, PRIMARY KEY (machine, point)) WITHOUT ROWID;
CREATE TABLE marks (source TEXT, key BLOB, value TEXT, PRIMARY KEY (source, key)) WITHOUT ROWID;
CREATE TABLE state (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_WAITING = "FROM messages INDEXED BY waiting WHERE delivered_at IS NULL AND kind = ?"
_DELIVERED = f"FROM messages INDEXED BY delivered WHERE delivered_at IS NOT NULL AND kind != {MANIFEST}"
_MESSAGE_COLUMNS = "id, kind, queued_at, delivered_at, payload"

Marks = Mapping[tuple[str, str], str | None]
"""By source and key. None deletes."""


def _kind(message: Report | Manifest) -> int:
    """A start or a stop is never said again, so it is kept as long as a change."""
    return CHANGE if isinstance(message, Report) and message.runs else _KINDS[message.kind]


class Backlog(NamedTuple):
    waiting: int
    oldest_queued_at: float | None
    used_bytes: int
    shed: int
    """Undelivered reports given up for lack of room, or lost to damage, ever."""


class OutboxDatabase:
    """One connection, for one thread at a time. Each method is one transaction."""

    def __init__(self, path: Path | str) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False, uri=True)
        try:
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")  # NORMAL can lose commits at a power cut
            version = self._one("PRAGMA user_version")
            self.is_new = version == 0
            if self.is_new:
                self._db.executescript(_SCHEMA)
            elif version != FORMAT:
                raise InputError(f"{path}: written by a newer Rotorwatch (format {version})")
            self._recount()
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def intact(self) -> bool:
        return self._db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]

    def add(self, messages: Sequence[Report | Manifest], marks: Marks, now: float) -> None:
        rows = [(message.id.bytes, _kind(message), now, pack(message)) for message in messages]
        reports = [message for message in messages if isinstance(message, Report)]
        with self._db:
            added = self._db.executemany(
                "INSERT OR IGNORE INTO messages (id, kind, queued_at, payload) VALUES (?,?,?,?)", rows
            ).rowcount
            self._db.executemany(
                "REPLACE INTO latest VALUES (?,?,?)",
                [(r.machine, reading.point, r.id.bytes) for r in reports for reading in r.readings],
            )
            self._db.executemany(
                "REPLACE INTO marks VALUES (?,?,?)",  # a key may be a file name that is not valid text
                [
                    (source, key.encode(errors="surrogatepass"), value)
                    for (source, key), value in marks.items()
                ],
            )
            for message in messages:
                if isinstance(message, Manifest):
                    self._set("manifest", message.version)
            self._set("time", now)
        self._waiting += max(added, 0)

    def marks(self, source: str) -> dict[str, str]:
        rows = self._db.execute("SELECT key, value FROM marks WHERE source = ? AND value NOT NULL", [source])
        return {key.decode(errors="surrogatepass"): value for key, value in rows}

    def state(self, key: str) -> str | float | None:
        """`epoch`, `manifest` (the latest one's version), `time` (of the last write) or `shed`."""
        row = self._db.execute("SELECT value FROM state WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def next_to_send(self, count: int, skip: Collection[bytes]) -> list[tuple[bytes, bytes]]:
        """Ids and payloads: manifests, then changes and each point's latest from the newest, then the rest.

        So the cloud learns the present first, and a fault that is already over pages nobody.
        """
        limit = count + len(skip)
        rows = self._db.execute(f"SELECT seq, id {_WAITING} ORDER BY seq DESC", [MANIFEST]).fetchall()
        urgent = self._db.execute(
            f"SELECT seq, id {_WAITING} ORDER BY seq DESC LIMIT ?", [CHANGE, limit]
        ).fetchall()
        if self._waiting > limit:
            urgent += self._db.execute(
                "SELECT seq, id FROM messages WHERE id IN (SELECT id FROM latest) AND +delivered_at IS NULL"
            )
        rows += sorted(urgent, reverse=True)
        rows += self._db.execute(f"SELECT seq, id {_WAITING} ORDER BY seq LIMIT ?", [SUMMARY, limit])
        chosen = [row for row in dict.fromkeys(rows) if row[1] not in skip][:count]
        return [
            self._db.execute("SELECT id, payload FROM messages WHERE seq = ?", [seq]).fetchone()
            for seq, _ in sorted(chosen)
        ]

    def settle(self, ids: Iterable[bytes], epoch: str, now: float) -> bool:
        """Mark messages delivered. A new epoch first undoes all earlier deliveries, and returns True."""
        known = self.state("epoch")
        restored = known is not None and known != epoch
        with self._db:
            if restored:
                self._db.execute("UPDATE messages SET delivered_at = NULL WHERE delivered_at NOT NULL")
            if known != epoch:
                self._set("epoch", epoch)
            settled = self._db.executemany(
                "UPDATE messages SET delivered_at = ? WHERE id = ? AND delivered_at IS NULL",
                [(now, message_id) for message_id in ids],
            ).rowcount
        self._waiting -= max(settled, 0)
        if restored:
            self._recount()
        return restored

    def discard(self, message_id: bytes) -> None:
        """Give up a message whose payload is damaged. After a manifest, the present one counts as unsent."""
        with self._db:
            if self._db.execute(f"SELECT 1 {_WAITING} AND id = ?", [MANIFEST, message_id]).fetchone():
                self._db.execute("DELETE FROM state WHERE key = 'manifest'")
            else:
                self._count_shed(1)
            self._db.execute("DELETE FROM messages WHERE id = ?", [message_id])
        self._recount()

    def counts(self) -> Counts:
        manifests = self._db.execute(f"SELECT count(*) {_WAITING}", [MANIFEST]).fetchone()[0]
        return Counts(self._waiting - manifests, int(self.state("shed") or 0))

    def count_losses(self, before: Counts) -> int:
        """Count as shed the reports that waited in the file that this one replaces, and are not here."""
        now = self.counts()
        lost = max(before.waiting - now.waiting, 0)
        with self._db:
            self._set("shed", max(before.shed, now.shed) + lost)
        return lost

    def expire(self, delivered_before: float) -> None:
        """Forget old deliveries, and the manifests that no remaining report can name."""
        with self._db:
            self._db.execute(
                f"DELETE FROM messages WHERE seq IN (SELECT seq {_DELIVERED} AND delivered_at < ?)",
                [delivered_before],
            )
            oldest = self._db.execute(
                f"SELECT seq FROM messages WHERE kind != {MANIFEST} ORDER BY seq LIMIT 1"
            )
            self._db.execute(
                f"DELETE FROM messages WHERE kind = {MANIFEST} AND delivered_at < ? AND seq < "
                f"(SELECT max(seq) FROM messages WHERE kind = {MANIFEST} AND seq < ?)",
                [delivered_before, (oldest.fetchone() or [2**62])[0]],
            )
            self._db.execute("DELETE FROM marks WHERE value IS NULL")

    def postpone_expiry(self, by_s: float) -> None:
        with self._db:
            self._db.execute(
                "UPDATE messages SET delivered_at = delivered_at + ? WHERE delivered_at NOT NULL", [by_s]
            )

    def shed_to(self, max_bytes: float) -> int:
        """Make room: delivered reports go first, then the oldest summaries, then the oldest changes.

        A point's latest report and the manifests always stay. Returns how many undelivered ones went.
        """
        if self.used_bytes() <= max_bytes:
            return 0
        spare = "AND id NOT IN (SELECT id FROM latest)"
        lost = 0
        with self._db:
            for rows, kind in (
                (f"{_DELIVERED} {spare} ORDER BY delivered_at", ()),
                (f"{_WAITING} {spare} ORDER BY seq", (SUMMARY,)),
                (f"{_WAITING} {spare} ORDER BY seq", (CHANGE,)),
            ):
                delete = f"DELETE FROM messages WHERE seq IN (SELECT seq {rows} LIMIT {_SHED_AT_ONCE})"
                while self.used_bytes() > max_bytes and (gone := self._db.execute(delete, kind).rowcount):
                    lost += gone if kind else 0
            self._count_shed(lost)
        self._waiting -= lost
        return lost

    def used_bytes(self) -> int:
        return self.file_bytes() - self._one("PRAGMA freelist_count") * self._one("PRAGMA page_size")

    def file_bytes(self) -> int:
        return self._one("PRAGMA page_count") * self._one("PRAGMA page_size")

    def backlog(self) -> Backlog:
        oldest = [
            queued_at
            for kind in _KINDS.values()
            for (queued_at,) in self._db.execute(f"SELECT queued_at {_WAITING} ORDER BY seq LIMIT 1", [kind])
        ]
        return Backlog(
            self._waiting, min(oldest, default=None), self.used_bytes(), int(self.state("shed") or 0)
        )

    def absorb(self, other: "OutboxDatabase") -> None:
        """Take over what was kept in memory while the disk was full."""
        epoch = other.state("epoch")
        if epoch is not None:
            self.settle((), str(epoch), 0.0)
        with self._db:
            self._copy(other._db, "SELECT * FROM state WHERE key != 'shed'")
            self._count_shed(int(other.state("shed") or 0))
        self._recount()

    def salvage(self, damaged: Path) -> int:
        """Copy whatever can still be read from a damaged outbox, and count the messages."""
        other = sqlite3.connect(damaged)
        other.execute("PRAGMA writable_schema = ON")  # or SQLite reads nothing of a file that is cut short
        with self._db:
            # With no epoch the cloud's next one would pass for the first, so that much is worth keeping too.
            self._copy(
                other, "SELECT * FROM state WHERE key != 'manifest'", despite=(sqlite3.Error, UnicodeError)
            )
        other.close()
        self._recount()
        return self._one("SELECT count(*) FROM messages")

    def _copy(self, other: sqlite3.Connection, state: str, despite: tuple[type[Exception], ...] = ()) -> None:
        """Messages are read in short runs, so that a damaged page costs only its neighbours."""
        last = 1_000_000
        with suppress(*despite):
            last = (other.execute("SELECT seq FROM sqlite_sequence").fetchone() or [0])[0]
        insert = f"INSERT OR IGNORE INTO messages ({_MESSAGE_COLUMNS}) VALUES (?,?,?,?,?)"
        run = f"SELECT {_MESSAGE_COLUMNS} FROM messages WHERE seq >= ? AND seq < ? ORDER BY seq"
        with suppress(*despite):
            other.execute("SELECT count(*) FROM sqlite_schema")  # without it, nothing can be read
            for first in range(0, last + 1, 8):
                with suppress(*despite):
                    self._db.executemany(insert, other.execute(run, [first, first + 8]))
        for write, read in (
            ("latest VALUES (?,?,?)", "SELECT * FROM latest"),
            ("marks VALUES (?,?,?)", "SELECT * FROM marks"),
            ("state VALUES (?,?)", state),
        ):
            with suppress(*despite):
                self._db.executemany(f"REPLACE INTO {write}", other.execute(read))

    def _one(self, statement: str) -> int:
        return int(self._db.execute(statement).fetchone()[0])

    def _set(self, key: str, value: str | float) -> None:
        self._db.execute("REPLACE INTO state VALUES (?,?)", [key, value])

    def _count_shed(self, count: int) -> None:
        if count:
            self._set("shed", int(self.state("shed") or 0) + count)

    def _recount(self) -> None:
        self._waiting = self._one("SELECT count(*) FROM messages WHERE delivered_at IS NULL")
