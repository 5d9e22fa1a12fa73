"""What every service stands on: the settings, the database, the bus and the clock."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import sqlalchemy as sql

from rotorwatch.errors import InputError
from rotorwatch_cloud.runtime.bus import Bus, RedisBus
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import dialect, schema
from rotorwatch_cloud.store.migrate import migrate

UpdateKind = Literal["alert", "machine", "edge"]


@dataclass
class Transaction:
    """A write in progress, with what it will tell others if it commits."""

    db: sql.Connection
    settings: Settings
    now: float
    audit: list[dict[str, Any]] = field(default_factory=list)
    """Rows for the audit trail."""
    updates: set[tuple[UpdateKind, int]] = field(default_factory=set)
    """Items that the live stream should send anew."""
    wake: set[str] = field(default_factory=set)
    """Bus channels: a stage's name, `audit` or `updates`."""


class Cloud:
    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self.settings, self.clock = settings, clock
        try:
            if settings.database_url:
                self.engines = dialect.open_postgres(settings.database_url)
            else:
                settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.engines = dialect.open_sqlite(settings.data_dir / "cloud.db")
            self.bus = RedisBus(settings.redis_url) if settings.redis_url else Bus()
        except OSError as error:
            raise InputError(f"{settings.data_dir}: {error.strerror}") from error
        except (ValueError, sql.exc.ArgumentError) as error:
            raise InputError("ROTORWATCH_DATABASE_URL or ROTORWATCH_REDIS_URL is not a valid URL") from error

    def __enter__(self) -> Self:
        try:
            self.open()
        except InputError:
            self.close()
            raise
        return self

    def open(self) -> None:
        """Migrates the database, and raises InputError if it cannot be opened."""
        try:
            migrate(self.engines.writer)
        except sql.exc.DatabaseError as error:
            raise InputError(f"cannot open the database: {' '.join(str(error.orig).split())}") from error

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.bus.close()
        for engine in self.engines:
            engine.dispose()

    def read(self) -> AbstractContextManager[sql.Connection]:
        return self.engines.reader.connect()

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self.engines.writer.begin() as db:
            tx = Transaction(db, self.settings, self.clock())
            yield tx
            _append_logs(tx)
        self.bus.wake(tx.wake)

    def reachable(self) -> bool:
        """Whether the database takes a write: one that is read-only or full stores no report."""
        installation = schema.installation
        try:
            with self.engines.writer.begin() as db:
                return bool(db.execute(installation.update().values(id=installation.c.id)).rowcount)
        except (sql.exc.SQLAlchemyError, *dialect.UNAVAILABLE):
            return False


def _append_logs(tx: Transaction) -> None:
    """Last of all and under one lock, so that ids commit in order and the lock is never held for long."""
    if tx.audit or tx.updates:
        dialect.lock(tx.db, "logs")
    if tx.audit:
        tx.db.execute(schema.audit.insert(), tx.audit)
        tx.wake.add("audit")
    if tx.updates:
        rows = [(tx.now, kind, item_id) for kind, item_id in sorted(tx.updates)]
        dialect.append(tx.db, schema.updates, ("at", "kind", "item_id"), rows)
        tx.wake.add("updates")


def epoch(db: sql.Connection) -> str:
    """Names this database's history. Edges resend their last week when it changes."""
    return f"{db.scalar(sql.select(schema.installation.c.epoch))}{dialect.lineage(db)}"


def renew_epoch(tx: Transaction) -> None:
    """For after a restore that `dialect.lineage` cannot see: a copied SQLite file, or a disk snapshot."""
    tx.db.execute(schema.installation.update().values(epoch=uuid.uuid4().hex[:12]))
