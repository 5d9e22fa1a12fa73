"""The tables. Times are seconds since 1970 UTC. A change here needs a revision in `migrations/versions`."""

from typing import Any

import orjson
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    false,
    text,
)


def to_json(value: object) -> str:
    return orjson.dumps(value).decode()


class Json(TypeDecorator[Any]):
    """JSON kept as text, which is quick to write and, unlike `jsonb`, takes an escaped NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else orjson.loads(value)


metadata = MetaData(
    naming_convention={
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "uq": "%(table_name)s_unique_%(column_0_N_name)s",
        "fk": "%(table_name)s_%(column_0_name)s_exists",
    }
)


def _table(name: str, *parts: Any) -> Table:
    """A table with a serial `id`, which is never used twice."""
    serial = Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)
    return Table(name, metadata, serial, *parts, sqlite_autoincrement=True)


def _required(name: str, *kind: Any, **options: Any) -> Column[Any]:
    return Column(name, *kind, nullable=False, **options)


def _flag(name: str) -> Column[Any]:
    return _required(name, Boolean, server_default=false())


def _key(name: str, kind: Any = BigInteger) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _partial(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, postgresql_where=text(where), sqlite_where=text(where))


# One row. `listening_*` is the span over which some ingest replica has been connected to the broker.
installation = Table(
    "installation",
    metadata,
    _key("id"),
    _required("epoch", Text),
    _required("listening_since", Double),
    _required("listening_until", Double),
    _required("clock_seen_at", Double, server_default=text("0")),
    Column("clock_leaps", Json),  # from and to, of each outage and each step of the clock
)

# --- The plant, as the edges' manifests describe it ---

edges = _table(
    "edges",
    _required("name", Text, unique=True),
    _required("heard_at", Double),
    _required("online", Boolean),
    _required("link_changed_at", Double),
    _required("heartbeat_s", Double),
    Column("status", Json),
    Column("instances", Json),
    Column("cloned_at", Double),
    Column("troubled_since", Double),
    Column("clock_wrong_at", Double),
    Column("manifest", Text),
    Column("manifest_issued_at", Double),
    _flag("retired"),
)
manifests = Table(
    "manifests",
    metadata,
    _key("edge_id"),
    _key("version", Text),
    _required("content", Text),
    _flag("passed_over"),  # it arrived after the edge's current one, with an earlier date
)
sites = _table("sites", _required("name", Text, unique=True))
machines = _table(
    "machines",
    _required("site_id", BigInteger, ForeignKey("sites.id")),
    _required("edge_id", BigInteger, ForeignKey("edges.id"), index=True),
    _required("name", Text),
    _required("definition", Json),
    _required("layout", Json),
    _flag("retired"),
    _required("pruned_before", Double, server_default=text("0")),
    UniqueConstraint("site_id", "name"),
)
points = _table(
    "points",
    _required("machine_id", BigInteger, ForeignKey("machines.id")),
    _required("name", Text),
    _required("definition", Json),
    _required("levels", Json),
    Column("unit", Text),
    Column("baseline", Json),  # the last approved one, which outlives its edge
    _flag("baseline_missing"),  # its edge is judging it without that one
    _flag("retired"),
    UniqueConstraint("machine_id", "name"),
)
# What the names in one manifest stand for, so that a backlog finds its points after a renaming.
bindings = Table(
    "bindings",
    metadata,
    _key("edge_id"),
    _key("version", Text),
    _key("name", Text),
    _required("machine_id", BigInteger),
    _required("point_ids", Json),
    _required("axial", Json),  # names of the points whose level is their position
    Column("unapproved", Json),  # names of the points whose baseline replaced another without approval
)

# --- What the edges reported. These tables are the busy ones, and have no foreign keys to check. ---

reports = Table(
    "reports",
    metadata,
    _key("id", Text),
    _required("machine_id", BigInteger),
    _required("measured_at", Double),
    _required("received_at", Double),
    _required("verdicts", Json),
    Column("process", Json),
    Column("claimed_at", Double),  # the edge's time, where it was too wrong to use
    Index(None, "machine_id", "measured_at"),
)
NOTABLE = "kind = 'change' OR state <> 'healthy'"
readings = _table(
    "readings",
    _required("report_id", Text),
    _required("machine_id", BigInteger),
    _required("point_id", BigInteger),
    _required("measured_at", Double),
    _required("received_at", Double),
    _required("kind", Text),
    _required("state", Text),
    _required("grade", Integer),
    Column("fault", Text),
    _required("count", Integer),
    Column("rpm", Double),
    Column("level", Double),
    Column("one_x", Double),
    Column("two_x", Double),
    _required("detail", Json),
    Column("unit", Text),  # of the levels, here and in `rollups`; null is the point's
    _partial("readings_notable", "measured_at", "kind", "state", "fault", where=NOTABLE),
    Index(None, "point_id", "measured_at"),
    Index(None, "machine_id", "measured_at"),
    Index(None, "measured_at"),
)
rollups = Table(
    "rollups",
    metadata,
    _key("point_id"),
    _key("at", Double),
    _required("readings", Integer),
    _required("waveforms", BigInteger),
    _required("grade", Integer),
    *(Column(name, Double) for name in ("low", "high", "mean", "running_mean", "rpm", "one_x", "two_x")),
    Column("unit", Text),
)
# Older reports and readings, packed: see `history`. Contents are partitioned by their week of arrival.
blocks = _table(
    "blocks",
    _required("machine_id", BigInteger),
    _required("first_at", Double),
    _required("last_at", Double, index=True),
    _required("received_at", Double),  # the latest
    _required("week", Integer, index=True),
    _required("readings", Integer),
    _required("tags", Text),
    _required("notable", Boolean),
    _required("hourly", Json),  # what a chart of weeks needs, so that it opens no block
    Index(None, "machine_id", "last_at"),
    _partial("blocks_notable", "last_at", where="notable"),
)
block_contents = Table(
    "block_contents",
    metadata,
    _key("week", Integer),
    _key("id"),
    _required("content", LargeBinary),
    postgresql_partition_by="LIST (week)",
)
packed = Table("packed", metadata, _key("machine_id"), _required("before", Double))
# Packed reports that are not under the time that they claim, so that a repeat is still known.
refiled = Table("refiled", metadata, _key("id", Text), _required("block_id", BigInteger, index=True))
dead_letters = _table(
    "dead_letters",
    _required("edge_id", BigInteger),
    _required("digest", Text),
    Column("message_id", Text),
    _required("received_at", Double),
    _required("reason", Text),
    Column("waits_for", Text, index=True),  # a manifest's version
    _required("payload", LargeBinary),
    UniqueConstraint("edge_id", "digest"),
)

# --- What the services make of it ---

work = Table(
    "work",
    metadata,
    _key("stage", Text),
    _key("machine_id"),
    Column("since", Double),
    Column("due_at", Double),
    _required("worked_at", Double, server_default=text("0")),
    _required("failures", Integer, server_default=text("0")),
    Column("retry_at", Double),
    Column("error", Text),
)
changed_hours = Table("changed_hours", metadata, _key("stage", Text), _key("machine_id"), _key("at", Double))
detections = Table("detections", metadata, _key("machine_id"), _required("body", Json))
checkpoints = Table("checkpoints", metadata, _key("machine_id"), _key("at", Double), _required("body", Json))
events = Table(
    "events",
    metadata,
    _key("id", Text),
    _required("machine_id", BigInteger),
    _required("point_id", BigInteger),
    _required("condition", Text),
    _required("started_at", Double),
    _required("last_seen_at", Double),
    Column("ended_at", Double),
    Column("settled_at", Double),  # when it was certain that it had ended
    _required("peak_grade", Integer),
    _required("body", Json),
    Index(None, "machine_id", "settled_at"),
)
diagnoses = Table("diagnoses", metadata, _key("machine_id"), _required("body", Json))
health = Table(
    "health",
    metadata,
    _key("machine_id"),
    _required("state", Text),
    _required("grade", Integer),
    Column("score", Double),
    _required("fresh_until", Double),
    _required("rolled_until", Double),
    Column("silent_since", Double),  # of the machine as a whole
    _required("body", Json),
)
alerts = _table(
    "alerts",
    _required("subject", Text),
    _required("subject_id", BigInteger),
    _required("condition", Text),
    Column("machine_id", BigInteger),
    Column("edge_id", BigInteger),
    Column("site_id", BigInteger),
    _required("state", Text),
    _required("active", Boolean),
    _required("acknowledged", Boolean),
    _required("out_of_service", Boolean),
    _required("owes_page", Boolean),
    _required("grade", Integer),
    _required("alarmed_grade", Integer),
    _required("alarmed_grade_seen_at", Double),
    _required("peak_grade", Integer, server_default=text("0")),
    Column("peak", Json),
    Column("covered", Json),
    Column("fault", Text),
    _required("title", Text),
    _required("detail", Json),
    _required("onset_at", Double),
    _required("last_seen_at", Double),
    _required("opened_at", Double),
    _required("alarmed_at", Double),
    _required("updated_at", Double),
    Column("returned_at", Double),
    Column("shelved_until", Double),
    Column("closed_at", Double),
    Column("assignee", Text),
    Column("finding", Text),
    Column("actual_fault", Text),
    Column("actual_text", Text),
    Column("follows", BigInteger),  # the alert that was closed while the same condition went on
    _required("version", Integer),
    Index(None, "machine_id"),
    Index(None, "state"),
    Index(None, "subject", "subject_id"),
    Index(
        "alerts_one_active",
        "subject",
        "subject_id",
        "condition",
        unique=True,
        postgresql_where=text("active"),
        sqlite_where=text("active"),
    ),
)
# Rows of `audit` and `updates` commit in the order of their ids, so a reader may follow `id > last`.
# Triggers refuse to change or delete a row of `audit`, and to delete an alert.
audit = _table(
    "audit",
    _required("alert_id", BigInteger, index=True),
    _required("at", Double),
    Column("actor", Text),
    _required("action", Text),
    _required("state", Text),
    _required("grade", Integer),
    _required("page", Boolean),
    Column("comment", Text),
    Column("detail", Json),
)
updates = _table(
    "updates", _required("at", Double), _required("kind", Text), _required("item_id", BigInteger)
)

# --- The fleet ---

# A machine's `MachineIntent`, which is what its latest row of `decisions` left.
intents = Table(
    "intents", metadata, _key("machine_id"), Column("overhauled_at", Double), _required("intent", Text)
)
# Triggers refuse to change or delete a row.
decisions = _table(
    "decisions",
    _required("machine_id", BigInteger, index=True),
    _required("at", Double),
    Column("actor", Text),
    _required("action", Text),
    Column("overhauled_at", Double),
    Column("profile", Text),
    Column("comment", Text),
    Column("detail", Json),
)
# What changed in a machine's description. Triggers refuse to change or delete a row.
plant_changes = _table(
    "plant_changes",
    _required("machine_id", BigInteger, index=True),
    _required("at", Double),
    *(Column(name, Text) for name in ("part", "key")),
    *(Column(name, Json) for name in ("before", "after")),
    _required("summary", Text),
)
# The cloud's own. An edge's is in its status.
certificates = Table("certificates", metadata, _key("name", Text), Column("expires_at", Double))

# --- People ---

users = _table(
    "users",
    _required("name", Text, unique=True),
    _required("role", Text),
    Column("password_hash", Text),
    _flag("disabled"),
)
tokens = _table(
    "tokens",
    _required("user_id", BigInteger, ForeignKey("users.id")),
    _required("digest", Text, unique=True),
    _required("name", Text),
    Column("ticket_of", BigInteger),  # the token that a stream ticket stands in for
    _required("created_at", Double),
    Column("expires_at", Double),
    _flag("revoked"),
)
