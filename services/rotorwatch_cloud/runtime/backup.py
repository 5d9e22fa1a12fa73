"""The whole database as one stream of JSON lines: a header, then batches of rows.

It needs no client program of the server's version, and restores to Postgres and SQLite alike.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from typing import Literal

import orjson
import sqlalchemy as sql
from pydantic import BaseModel

from rotorwatch.errors import InputError
from rotorwatch_cloud.runtime.cloud import Cloud, renew_epoch
from rotorwatch_cloud.store import dialect, partitions, postgres, schema
from rotorwatch_cloud.store.migrate import migrate_to

_REVISION_TABLE = "alembic_version"
_BATCH_ROWS = 500


class _Header(BaseModel):
    rotorwatch_backup: Literal[1]
    revision: str


def _tables(db: sql.Connection) -> dict[str, sql.Table]:
    """As the database has them, which may be an older schema than the code's. Parents come first."""
    found = sql.MetaData()
    found.reflect(db, only=lambda name, _: not partitions.is_partition(name))
    return {table.name: table for table in found.sorted_tables}


def dump(cloud: Cloud) -> Iterator[bytes]:
    """One moment of a database that may be in use. It is not migrated, so this may precede an upgrade."""
    with dialect.snapshot(cloud.engines) as db:
        tables = _tables(db)
        if _REVISION_TABLE not in tables:
            raise InputError("the database is empty: check ROTORWATCH_DATABASE_URL or --data-dir")
        for table in tables.values():  # once it has been read, retention leaves its partitions alone
            db.execute(table.select().limit(0)).all()
        revision = db.execute(tables.pop(_REVISION_TABLE).select()).scalar_one()
        yield _Header(rotorwatch_backup=1, revision=revision).model_dump_json().encode() + b"\n"
        for name, table in tables.items():
            columns = [str(column) for column in table.c.keys()]  # noqa: SIM118
            heavy = any(isinstance(column.type, sql.LargeBinary) for column in table.c)
            result = db.execute(table.select(), execution_options={"yield_per": 8 if heavy else _BATCH_ROWS})
            for rows in result.partitions():
                batch = (str(name), columns, [tuple(row) for row in rows])
                yield orjson.dumps(batch, default=lambda blob: b64encode(blob).decode()) + b"\n"


def load(cloud: Cloud, lines: Iterable[bytes]) -> int:
    """Into an empty database, wholly or not at all, and under a new epoch. Returns the number of rows."""
    batches, count = iter(lines), 0
    header = _Header.model_validate_json(next(batches, b""))
    with cloud.write() as tx:
        postgres.be_patient(tx.db)
        dialect.lock(tx.db, "migrate")
        if _tables(tx.db):
            raise InputError(
                "a restore overwrites nothing: give it a database that no service has started on"
            )
        migrate_to(tx.db, header.revision)
        tables = _tables(tx.db)
        del tables[_REVISION_TABLE]
        for table in tables.values():  # what the migrations put there
            tx.db.execute(table.delete())
        for name, columns, rows in map(orjson.loads, batches):
            for index, column in enumerate(columns):
                if isinstance(tables[name].c[column].type, sql.LargeBinary):
                    for row in rows:
                        row[index] = None if row[index] is None else b64decode(row[index])
            if name == schema.block_contents.name:
                for week in {row[columns.index("week")] for row in rows}:
                    partitions.ensure(tx.db, tables[name], week)
            dialect.append(tx.db, tables[name], columns, [tuple(row) for row in rows])
            count += len(rows)
        for table in tables.values():
            dialect.resume_ids(tx.db, table)
        migrate_to(tx.db, "head")
        renew_epoch(tx)
    return count
