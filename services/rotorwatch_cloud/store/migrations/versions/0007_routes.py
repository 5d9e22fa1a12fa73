"""Signed webhooks, weekly summaries, a mail server, and who has had each message.

The notifications service encrypts the addresses, since it has the key.
"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("notification_routes", Column("tried_at", sa.Double))
    op.add_column("notification_routes", Column("summarised_at", sa.Double))
    for table, name in (
        ("notification_routes", "refused"),
        ("notification_routes", "signing_secret"),
        ("notification_routes", "summary_day"),
        ("notifications", "reached"),
        ("notifications", "refused"),
    ):
        op.add_column(table, Column(name, sa.Text))
    for table, name, kind, default in (
        ("notification_routes", "alerts", sa.Boolean(), sa.true()),
        ("notification_routes", "updates", sa.Boolean(), sa.false()),
        ("notification_routes", "summary_hour", sa.Integer(), sa.text("7")),
        ("notifications", "kind", sa.Text(), sa.text("'alert'")),
        ("notifications", "leased", sa.Boolean(), sa.false()),
    ):
        op.add_column(table, Column(name, kind, nullable=False, server_default=default))
    op.execute("UPDATE notifications SET kind = 'test' WHERE alert_id IS NULL")
    op.create_table(
        "mail_server",
        Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        Column("account", sa.Text, nullable=False),
    )
