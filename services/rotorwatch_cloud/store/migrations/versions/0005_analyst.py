"""Snapshots; starts and stops; an alert's forerunner and its finding in words; a decision's detail."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0005"
down_revision = "0004"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("alerts", Column("follows", sa.BigInteger))
    op.add_column("alerts", Column("actual_text", sa.Text))
    op.add_column("decisions", Column("detail", sa.Text))
    op.create_table(
        "snapshots",
        Column("id", SERIAL, primary_key=True),
        Column("machine_id", sa.BigInteger, nullable=False),
        *(Column(name, sa.Text, nullable=False) for name in ("kind", "key")),
        *(Column(name, sa.Double, nullable=False) for name in ("at", "first_at", "last_at", "received_at")),
        *(Column(name, sa.Integer, nullable=False) for name in ("captures", "bytes")),
        Column("baselines", sa.Text, nullable=False),
        Column("content", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("machine_id", "kind", "key", name="snapshots_unique_machine_id_kind_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "capture_requests",
        Column("machine_id", sa.BigInteger, primary_key=True, autoincrement=False),
        Column("at", sa.Double, nullable=False),
    )
    op.create_table(
        "upload_rates",
        Column("edge_id", sa.BigInteger, primary_key=True, autoincrement=False),
        Column("hour", sa.Double, nullable=False),
        Column("bytes", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "run_parts",
        Column("machine_id", sa.BigInteger, primary_key=True, autoincrement=False),
        *(Column(name, sa.Double, primary_key=True) for name in ("began_at", "first_at")),
        *(Column(name, sa.Double, nullable=False) for name in ("last_at", "first_rpm", "last_rpm")),
        Column("steps", sa.Text, nullable=False),
    )
