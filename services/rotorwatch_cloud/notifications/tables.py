"""The tables of notifications. A change here needs a revision in `store/migrations/versions`."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from rotorwatch_cloud.store.schema import _key, _required, _table, metadata

DEFAULT_MIN_GRADE = 2
"""Grade 1, watch, is left to the dashboard."""

routes = _table(
    "notification_routes",
    _required("name", Text, unique=True),
    _required("url", Text),  # holds secrets, so only delivery selects it
    _required("service", Text),
    Column("site_id", BigInteger),
    _required("min_grade", Integer),
    _required("escalate_after_s", Double),
    _required("time_zone", Text),
    _required("enabled", Boolean),
    Column("failing_since", Double),
    Column("error", Text),
)
# A row without an alert is a test message. `due_at` is also the lease of the replica that is sending it.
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
    Index(None, "state", "due_at"),
)
# One row: the last entry of the audit trail that has been routed.
progress = Table("notification_progress", metadata, _key("id"), _required("audit_id", BigInteger))
operator_checks = Table(
    "operator_checks", metadata, _key("site_id"), _key("condition", Text), _required("text", Text)
)
