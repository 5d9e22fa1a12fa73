"""All that differs between Postgres and the embedded SQLite. Services never branch on the database."""

import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection, Engine, Row, Select, Table
from sqlalchemy.dialects import postgresql, sqlite

from rotorwatch_cloud.store import postgres
from rotorwatch_cloud.store.schema import Json, to_json

UNAVAILABLE = (
    sql.exc.OperationalError,
    sql.exc.InterfaceError,
    sql.exc.TimeoutError,
    psycopg.OperationalError,
    psycopg.errors.ReadOnlySqlTransaction,
)
"""Errors that say nothing about the data: the same work may succeed later."""


class Engines(NamedTuple):
    reader: Engine
    writer: Engine


def open_postgres(url: str) -> Engines:
    engine = postgres.create_engine(url)
    return Engines(engine.execution_options(isolation_level="AUTOCOMMIT"), engine)


def open_sqlite(path: Path) -> Engines:
    """Readers never wait. There is one writer, which locks as it begins, so claims need no row locks."""

    def engine(**pool: int) -> Engine:
        made = sql.create_engine(
            sql.URL.create("sqlite", database=str(path)),
            hide_parameters=True,
            connect_args={"timeout": 60, "isolation_level": None},
            pool_timeout=120,
            **pool,
        )
        sql.event.listen(made, "connect", configure)
        return made

    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")

    writer = engine(pool_size=1, max_overflow=0)
    sql.event.listen(writer, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    return Engines(engine(pool_size=4, max_overflow=-1), writer)


def is_postgres(db: Connection) -> bool:
    return db.dialect.name == "postgresql"


def lock(db: Connection, name: str) -> None:
    """Wait until no other transaction holds `name`, then hold it to the end of this one."""
    if is_postgres(db):
        db.execute(sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


@contextmanager
def snapshot(engines: Engines) -> Iterator[Connection]:
    """Every query sees the database as the first did, however slowly it is read. Writers go on."""
    served = engines.writer.dialect.name == "postgresql"
    with (engines.writer if served else engines.reader).connect() as db:
        if served:
            db.execution_options(isolation_level="REPEATABLE READ")
        db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0" if served else "BEGIN")
        yield db


def resume_ids(db: Connection, table: Table) -> None:
    """After rows were inserted with ids of their own. SQLite notices by itself."""
    if is_postgres(db) and (serial := table.autoincrement_column) is not None:
        sequence = sql.func.pg_get_serial_sequence(table.name, serial.name)
        db.execute(sql.select(sql.func.setval(sequence, sql.func.max(serial))))


def lineage(db: Connection) -> str:
    """Changes when the database is restored, as far as it can tell. SQLite cannot."""
    return postgres.lineage(db) if is_postgres(db) else ""


def among(db: Connection, column: ColumnElement[Any], values: Sequence[int] | Sequence[str]) -> Any:
    """`column IN values`, as one parameter however many they are."""
    if not is_postgres(db):
        return column.in_(sql.select(sql.func.json_each(to_json(values)).table_valued("value").c.value))
    return column == sql.any_(sql.literal(values, postgresql.ARRAY(column.type)))


Update = Callable[[Any], Mapping[str, Any]] | bool


def upsert(
    db: Connection,
    table: Table,
    rows: Sequence[Mapping[str, Any]],
    *,
    key: tuple[str, ...] = (),
    update: Update = True,
    returning: tuple[str, ...] = (),
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Insert rows in the order given. One whose `key` (default: the primary key) exists is replaced, kept
    (`update=False`, and then not returned), or given what `update(new row)` says.

    Statements are built once, so `update` must be a function of a module, not a closure.
    """
    if not rows:
        return ()
    names = tuple(str(name) for name in rows[0])  # orjson refuses SQLAlchemy's kind of str
    packed = is_postgres(db) and not any(isinstance(table.c[name].type, sql.LargeBinary) for name in names)
    parameters: Any = rows
    if packed:  # one parameter for the whole batch is several times quicker than one a value
        flat = [{name: row[name] for name in names} for row in rows]
        for name in (name for name in names if isinstance(table.c[name].type, Json)):
            for row in flat:
                row[name] = None if row[name] is None else to_json(row[name])
        parameters = {"packed_rows": to_json(flat)}
    result = db.execute(_upsert(is_postgres(db), packed, table, names, key, update, returning), parameters)
    return result.all() if returning else ()


@cache
def _upsert(
    on_postgres: bool,
    packed: bool,
    table: Table,
    names: tuple[str, ...],
    key: tuple[str, ...],
    update: Update,
    returning: tuple[str, ...],
) -> sql.Executable:
    statement: Any = (postgresql if on_postgres else sqlite).insert(table)
    if packed:
        rows = sql.cast(sql.bindparam("packed_rows", type_=sql.Text), sql.JSON)
        source = sql.func.json_populate_recordset(sql.literal_column(f"NULL::{table.name}"), rows)
        statement = statement.from_select(names, sql.select(source.table_valued(*names)))
    unique = key or table.primary_key.columns.keys()
    if update is False:
        statement = statement.on_conflict_do_nothing(index_elements=unique)
    else:
        new = statement.excluded
        values = {name: new[name] for name in names if name not in unique} if update is True else update(new)
        statement = statement.on_conflict_do_update(index_elements=unique, set_=values)
    finished: sql.Executable = statement.returning(*table.c[*returning]) if returning else statement
    return finished


def append(db: Connection, table: Table, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """The fastest insert there is. JSON columns take their text."""
    columns = f"{table.name} ({', '.join(names)})"
    if is_postgres(db):
        connection: Any = db.connection.driver_connection
        types = [table.c[name].type.compile(db.dialect).lower() for name in names]
        with connection.cursor() as cursor, cursor.copy(f"COPY {columns} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)
    elif rows:
        db.exec_driver_sql(f"INSERT INTO {columns} VALUES ({', '.join('?' * len(names))})", list(rows))


Selection = Select[*tuple[Any, ...]]


def rows_like(
    db: Connection, table: Table, names: Sequence[str], rows: Sequence[Mapping[str, Any]]
) -> Selection:
    """A query that gives these rows, as one parameter however many they are."""
    text = sql.literal(to_json(rows), sql.Text)
    if is_postgres(db):
        source = sql.func.json_populate_recordset(
            sql.literal_column(f"NULL::{table.name}"), sql.cast(text, sql.JSON)
        )
        return sql.select(source.table_valued(*names))
    row = sql.func.json_each(text).table_valued("value").c.value
    return sql.select(*(sql.func.json_extract(row, f"$.{name}") for name in names))


def for_each(
    db: Connection, times: Mapping[int, float], query: Callable[[Any, Any], Selection]
) -> list[Row[*tuple[Any, ...]]]:
    """The rows of `query(id, time)` for every pair, in one round trip where round trips cost.

    Statements are built once, so `query` must be a function of a module, not a closure.
    """
    statement = _for_each(is_postgres(db), query)
    if is_postgres(db) and times:
        return list(
            db.execute(statement, {"each": to_json({str(k): time for k, time in times.items()})}).all()
        )
    pairs = ({"each_id": key, "each_time": time} for key, time in times.items())
    return [row for pair in pairs for row in db.execute(statement, pair).all()]


@cache
def _for_each(on_postgres: bool, query: Callable[[Any, Any], Selection]) -> Selection:
    if not on_postgres:
        return query(sql.bindparam("each_id"), sql.bindparam("each_time"))
    packed = sql.cast(sql.bindparam("each", type_=sql.Text), sql.JSON)
    each = sql.func.json_each_text(packed).table_valued("key", "value")
    inner = query(sql.cast(each.c.key, sql.BigInteger), sql.cast(each.c.value, sql.Double))
    lateral = inner.offset(0).lateral()  # OFFSET keeps the planner from trading the index for a join
    return sql.select(lateral).select_from(each.join(lateral, sql.true()))
