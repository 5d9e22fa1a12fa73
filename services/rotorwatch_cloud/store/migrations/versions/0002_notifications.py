"""Notification routes, their queue, and the sites' operator checks."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "notification_routes",
        Column("id", SERIAL, primary_key=True),
        Column("name", sa.Text, nullable=False),
        Column("url", sa.Text, nullable=False),
        Column("service", sa.Text, nullable=False),
        Column("site_id", sa.BigInteger),
        Column("min_grade", sa.Integer, nullable=False),
        Column("escalate_after_s", sa.Double, nullable=False),
        Column("time_zone", sa.Text, nullable=False),
        Column("enabled", sa.Boolean, nullable=False),
        Column("failing_since", sa.Double),
        Column("error", sa.Text),
        sa.UniqueConstraint("name", name="notification_routes_unique_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "notifications",
        Column("id", SERIAL, primary_key=True),
        Column("route_id", sa.BigInteger, nullable=False),
        Column("route", sa.Text, nullable=False),
        Column("alert_id", sa.BigInteger),
        Column("audit_id", sa.BigInteger),
        Column("grade", sa.Integer, nullable=False),
        Column("escalation", sa.Boolean, nullable=False),
        Column("state", sa.Text, nullable=False),
        Column("raised_at", sa.Double, nullable=False),
        Column("due_at", sa.Double, nullable=False),
        Column("attempts", sa.Integer, nullable=False),
        Column("sent_at", sa.Double),
        Column("reason", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("notifications_by_alert_id", "notifications", ["alert_id"])
    op.create_index("notifications_by_state_due_at", "notifications", ["state", "due_at"])
    op.create_table(
        "notification_progress",
        Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        Column("audit_id", sa.BigInteger, nullable=False),
    )
    op.execute("INSERT INTO notification_progress SELECT 1, coalesce(max(id), 0) FROM audit")
    op.create_table(
        "operator_checks",
        Column("site_id", sa.BigInteger, primary_key=True, autoincrement=False),
        Column("condition", sa.Text, primary_key=True),
        Column("text", sa.Text, nullable=False),
    )
