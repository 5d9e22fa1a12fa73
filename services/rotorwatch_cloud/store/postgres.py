"""Connections to Postgres that find the primary, leave a standby, and give up on a server that is frozen."""

import math
import os
import re
import time
from collections.abc import Generator
from typing import Any

import psycopg
import sqlalchemy as sql
from psycopg import errors
from psycopg.conninfo import make_conninfo

from rotorwatch.protocol.broker import is_loopback

PING_S = 3.0
STATEMENT_S = 30.0
"""A frozen server's kernel still answers TCP, so neither keepalives nor its own timeouts notice."""

_SESSION = (
    "SET jit = off; "  # compiling costs more than any of our queries
    "SET idle_in_transaction_session_timeout = '120s'"  # frees the work that a frozen replica holds
)
_SEVERAL_HOSTS = re.compile(r"([^/]+//(?:[^/?]*@)?)([^/?@]*,[^/?@]*)((?:[/?].*)?)")
_REFUSALS = errors.FeatureNotSupported, errors.ObjectNotInPrerequisiteState, errors.InsufficientPrivilege


class _Connection(psycopg.Connection[Any]):
    patience_s = PING_S

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        return super().wait(self._in_time(gen), *args, **options)

    def _in_time(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes its steps ten times a second even while the socket is silent."""
        heard_s, ready = time.monotonic(), None
        try:
            while True:
                ready = yield steps.send(ready)
                if ready:
                    heard_s = time.monotonic()
                elif time.monotonic() - heard_s > self.patience_s:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"Postgres has not answered for {self.patience_s:g} s")
        except StopIteration as end:
            return end.value


def _address(url: str) -> sql.URL:
    """Takes libpq's `host1:5432,host2:5432` as well as SQLAlchemy's `?host=host1:5432&host=host2:5432`."""
    if several := _SEVERAL_HOSTS.fullmatch(url):
        pairs = [re.fullmatch(r"\[?(.*?)\]?(?::(\d+))?", host) for host in several[2].split(",")]
        hosts, ports = zip(*((pair[1], pair[2] or "5432") for pair in pairs if pair), strict=True)
        listed = {"host": ",".join(hosts), "port": ",".join(ports)}
        address = sql.make_url(several[1] + several[3]).update_query_dict(listed)
    else:
        address = sql.make_url(url)
    address = address.set(drivername="postgresql+psycopg")
    names = str(_parameters(address).get("host") or "localhost").split(",")
    defaults = {"target_session_attrs": "read-write"} if len(names) > 1 else {}
    if not all(name[:1] == "/" or is_loopback(name) for name in names):
        defaults["sslmode"] = os.environ.get("PGSSLMODE", "require")  # or libpq falls back to a plain one
    return address.update_query_dict({key: defaults[key] for key in defaults.keys() - address.query.keys()})


def _parameters(address: sql.URL) -> dict[str, Any]:
    return dict(address.get_dialect()().create_connect_args(address)[1])


def create_engine(url: str) -> sql.Engine:
    engine = sql.create_engine(
        _address(url),
        pool_size=4,
        max_overflow=8,
        pool_timeout=10,
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={
            "connect_timeout": 5,
            "tcp_user_timeout": 30_000,
            "keepalives_idle": 15,
            "keepalives_interval": 5,
            "prepare_threshold": None,  # a plan made while a table was empty would outlive its welcome
        },
    )

    @sql.event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: Any, parameters: Any) -> _Connection:
        connection = _Connection.connect(*arguments, **parameters)
        connection.patience_s = STATEMENT_S
        connection.execute(_SESSION)
        connection.commit()
        return connection

    @sql.event.listens_for(engine, "checkout")
    def after_the_ping(connection: _Connection, *_: object) -> None:
        connection.patience_s = STATEMENT_S

    @sql.event.listens_for(engine, "checkin")
    def before_the_next_ping(connection: _Connection | None, _: object) -> None:
        if connection:
            connection.patience_s = PING_S

    @sql.event.listens_for(engine, "handle_error")
    def leave_a_standby(context: Any) -> Exception | None:
        """Dropping every connection makes the next one look for the primary, by the list or by DNS."""
        if isinstance(context.original_exception, errors.ReadOnlySqlTransaction):
            context.is_disconnect = True
            return sql.exc.OperationalError(None, None, context.original_exception)
        return None

    return engine


def be_patient(db: sql.Connection) -> None:
    """Wait for each statement however long it takes, until the connection goes back to the pool."""
    if isinstance(connection := db.connection.driver_connection, _Connection):
        connection.patience_s = math.inf


def worth_waiting_for(url: str) -> bool:
    """Whether no server answers, or none takes writes. No wait cures a wrong password or a bad URL."""

    def lets_in(kind: str) -> bool:
        try:
            psycopg.connect(conninfo, target_session_attrs=kind).close()
        except psycopg.OperationalError:
            return False
        return True

    parameters = _parameters(_address(url))
    parameters.update(connect_timeout=3, target_session_attrs="any")
    parameters.pop("context", None)
    try:
        conninfo = make_conninfo(**parameters)
    except psycopg.ProgrammingError:
        return False
    if lets_in("any"):
        return not lets_in("read-write")
    return psycopg.pq.PGconn.ping(conninfo.encode()) in (psycopg.pq.Ping.REJECT, psycopg.pq.Ping.NO_RESPONSE)


def lineage(db: sql.Connection) -> str:
    """Changes with a restore from a dump (a table's oid), or to a point in time or a standby (the timeline).

    Aurora keeps its timeline to itself. There any restart counts, which costs a resend and loses nothing.
    """
    table = "SELECT 'installation'::regclass::oid || '.' || "
    if not db.info.get("hides_its_timeline"):
        try:
            return str(db.exec_driver_sql(f"{table} left(pg_walfile_name(pg_current_wal_lsn()), 8)").scalar())
        except sql.exc.DBAPIError as error:
            if not isinstance(error.orig, _REFUSALS):
                raise
            db.info["hides_its_timeline"] = not db.scalar(sql.select(sql.func.pg_is_in_recovery()))
    return str(db.exec_driver_sql(f"{table} extract(epoch FROM pg_postmaster_start_time())").scalar())
