"""Tables partitioned by the first column of their key, a partition a value. SQLite has the one table."""

import re

import sqlalchemy as sql

from rotorwatch_cloud.store import dialect

LOCK = "partitions"


def _name(table: sql.Table, value: int) -> str:
    return f"{table.name}_part_{value:d}"


def _key(table: sql.Table) -> sql.Column[int]:
    return next(iter(table.primary_key))


def is_partition(name: str) -> bool:
    return bool(re.search(r"_part_\d+$", name))


def listed(db: sql.Connection, table: sql.Table) -> list[int]:
    if dialect.is_postgres(db):
        names = sql.text(
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = to_regclass(:name)"
        )
        return sorted(int(name.rpartition("_")[2]) for name in db.scalars(names, {"name": table.name}))
    values, lowest = [-1], sql.select(sql.func.min(_key(table)))
    while (value := db.scalar(lowest.where(_key(table) > values[-1]))) is not None:
        values.append(value)
    return values[1:]


def ensure(db: sql.Connection, table: sql.Table, value: int) -> None:
    """It stays until this transaction ends. Attaching, unlike creating in place, stops no reader."""
    dialect.lock(db, LOCK)
    if dialect.is_postgres(db) and value not in listed(db, table):
        db.exec_driver_sql(
            f"CREATE TABLE {_name(table, value)} (LIKE {table.name});"
            f"ALTER TABLE {table.name} ATTACH PARTITION {_name(table, value)} FOR VALUES IN ({value:d})"
        )


def drop(db: sql.Connection, table: sql.Table, value: int) -> None:
    """Gives way to a backup that is running: readers would queue behind us while we waited for it."""
    if not dialect.is_postgres(db):
        db.execute(table.delete().where(_key(table) == value))
        return
    try:
        with db.begin_nested():
            db.exec_driver_sql(f"SET LOCAL lock_timeout = '50ms'; DROP TABLE {_name(table, value)}")
    except sql.exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != "55P03":  # lock_not_available
            raise
