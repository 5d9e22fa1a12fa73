"""The tables of notifications. A change here needs a revision in `store/migrations/versions`."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table, Text, text, true

from rotorwatch_cloud.store.schema import Json, _flag, _key, _required, _table, metadata

DEFAULT_MIN_GRADE = 2
"""Grade 1, watch, is left to the dashboard."""

routes = _table(
    "notification_routes",
    _required("name", Text, unique=True),
    _required("url", Text),  # encrypted, as is `signing_secret`
    _required("service", Text),
    Column("site_id", BigInteger),
    _required("min_grade", Integer),
    _required("escalate_after_s", Double),
    _required("time_zone", Text),
    _required("enabled", Boolean),
    Column("failing_since", Double),
    Column("error", Text),
    Column("tried_at", Double),
    Column("refused", Json),  # mail addresses that the last message did not reach, though others took it
    Column("signing_secret", Text),
    _required("alerts", Boolean, server_default=true()),
    _flag("updates"),
    Column("summary_day", Text),
    _required("summary_hour", Integer, server_default="7"),
    Column("summarised_at", Double),  # no summary is owed for a time before this
)
# At most one row, with an encrypted `MailAccount`.
mail_server = Table("mail_server", metadata, _key("id"), _required("account", Text))
# While a row is `leased` to the replica that is sending it, `due_at` is when the lease ends.
notifications = _table(
    "notifications",
    _required("route_id", BigInteger),
    _required("route", Text),
    Column("alert_id", BigInteger, index=True),
    Column("audit_id", BigInteger),
    _required("grade", Integer),
    _required("escalation", Boolean),
    _required("state", Text),
    _required("raised_at", Double),
    _required("due_at", Double),
    _required("attempts", Integer),
    Column("sent_at", Double),
    Column("reason", Text),
    _required("kind", Text, server_default="alert"),
    _flag("leased"),
    Column("reached", Json),
    Column("refused", Json),
    Index(None, "state", "due_at"),
)
# One row: the last entry of the audit trail that has been routed.
progress = Table(
    "notification_progress",
    metadata,
    _key("id"),
    _required("audit_id", BigInteger),
    _required("clock_seen_at", Double, server_default=text("0")),
)
operator_checks = Table(
    "operator_checks", metadata, _key("site_id"), _key("condition", Text), _required("text", Text)
)
