"""All that differs between Postgres and the embedded SQLite. Services never branch on the database."""

import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import psycopg
import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection, Engine, Row, Select, Table
from sqlalchemy.dialects import postgresql, sqlite

from rotorwatch_cloud.store.schema import Json, to_json

UNAVAILABLE = (
    sql.exc.OperationalError,
    sql.exc.InterfaceError,
    sql.exc.TimeoutError,
    psycopg.OperationalError,
)
"""Errors that say nothing about the data: the same work may succeed later."""

_POSTGRES_SESSION = (
    "SET jit = off; "  # compiling costs more than any of our queries
    "SET idle_in_transaction_session_timeout = '120s'"  # frees the work that a frozen replica holds
)


class Engines(NamedTuple):
    reader: Engine
    writer: Engine


def open_postgres(url: str) -> Engines:
    engine = sql.create_engine(
        sql.make_url(url).set(drivername="postgresql+psycopg"),
        pool_size=4,
        max_overflow=8,
        pool_pre_ping=True,
        hide_parameters=True,
        # A prepared plan, made while a table was empty, would outlive its welcome.
        connect_args={
            "connect_timeout": 5,
            "tcp_user_timeout": 30_000,
            "keepalives_idle": 15,
            "keepalives_interval": 5,
            "prepare_threshold": None,
        },
    )

    @sql.event.listens_for(engine, "connect")
    def configure(connection: psycopg.Connection[Any], _: object) -> None:
        connection.execute(_POSTGRES_SESSION)
        connection.commit()

    return Engines(engine.execution_options(isolation_level="AUTOCOMMIT"), engine)


def postgres_answers(url: str) -> bool:
    """Whether the server takes connections, whether or not ours would be let in."""
    conninfo = (
        url.replace("+psycopg://", "://", 1) + ("&" if "?" in url else "?") + "connect_timeout=3"
    ).encode()
    return psycopg.pq.PGconn.ping(conninfo) in (psycopg.pq.Ping.OK, psycopg.pq.Ping.NO_ATTEMPT)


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


def lineage(db: Connection) -> str:
    """Changes when Postgres is restored from a dump (a table's oid) or to a point in time (the timeline)."""
    if not is_postgres(db):
        return ""
    query = "SELECT 'installation'::regclass::oid || '.' || left(pg_walfile_name(pg_current_wal_lsn()), 8)"
    return str(db.exec_driver_sql(query).scalar_one())


def among(db: Connection, column: ColumnElement[Any], values: Sequence[int] | Sequence[str]) -> Any:
    """`column IN values`, as one parameter however many they are."""
    packed = to_json(values)
    if is_postgres(db):
        items = sql.func.json_array_elements_text(sql.cast(sql.literal(packed), sql.JSON))
        return column == sql.any_(sql.func.array(sql.select(sql.cast(items, column.type)).scalar_subquery()))
    return column.in_(sql.select(sql.func.json_each(packed).table_valued("value").c.value))


def upsert(
    db: Connection,
    table: Table,
    rows: Sequence[Mapping[str, Any]],
    *,
    key: Sequence[str] = (),
    update: Callable[[Any], Mapping[str, Any]] | bool = True,
    returning: Sequence[ColumnElement[Any]] = (),
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Insert rows in the order given. One whose `key` (default: the primary key) exists is replaced, kept
    (`update=False`, and then not returned), or given what `update(new row)` says."""
    if not rows:
        return ()
    names = [str(name) for name in rows[0]]  # orjson refuses SQLAlchemy's kind of str
    key = key or table.primary_key.columns.keys()
    statement: postgresql.Insert | sqlite.Insert
    parameters = None
    if is_postgres(db) and not any(isinstance(table.c[name].type, sql.LargeBinary) for name in names):
        # One parameter for the whole batch: several times quicker than one a value.
        flat = [{name: row[name] for name in names} for row in rows]
        for name in (name for name in names if isinstance(table.c[name].type, Json)):
            for row in flat:
                row[name] = None if row[name] is None else to_json(row[name])
        source = sql.func.json_populate_recordset(
            sql.literal_column(f"NULL::{table.name}"), sql.cast(sql.literal(to_json(flat)), sql.JSON)
        ).table_valued(*names)
        statement = postgresql.insert(table).from_select(names, sql.select(source))
    else:
        statement, parameters = (postgresql if is_postgres(db) else sqlite).insert(table), rows
    if update is False:
        statement = statement.on_conflict_do_nothing(index_elements=key)
    else:
        new = statement.excluded
        values = {name: new[name] for name in names if name not in key} if update is True else update(new)
        statement = statement.on_conflict_do_update(index_elements=key, set_=values)
    if returning:
        return db.execute(statement.returning(*returning), parameters).all()
    db.execute(statement, parameters)
    return ()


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


def for_each(
    db: Connection, times: Mapping[int, float], query: Callable[[Any, Any], Select[*tuple[Any, ...]]]
) -> list[Row[*tuple[Any, ...]]]:
    """The rows of `query(id, time)` for every pair, in one round trip where round trips cost."""
    if not is_postgres(db):
        statement = query(sql.bindparam("each_id"), sql.bindparam("each_time"))
        pairs = ({"each_id": key, "each_time": time} for key, time in times.items())
        return [row for pair in pairs for row in db.execute(statement, pair)]
    if not times:
        return []
    packed = sql.cast(sql.literal(to_json({str(key): time for key, time in times.items()})), sql.JSON)
    each = sql.func.json_each_text(packed).table_valued("key", "value")
    inner = query(sql.cast(each.c.key, sql.BigInteger), sql.cast(each.c.value, sql.Double))
    lateral = inner.offset(0).lateral()  # OFFSET keeps the planner from trading the index for a join
    return list(db.execute(sql.select(lateral).select_from(each.join(lateral, sql.true()))).all())


def lesser(db: Connection, first: Any, second: Any) -> Any:
    """The lesser of two values, of which the first may be NULL."""
    return (sql.func.least if is_postgres(db) else sql.func.min)(sql.func.coalesce(first, second), second)
