"""Overhauls, their audit trail, and the cloud's own certificates."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "intents",
        Column("machine_id", sa.BigInteger, primary_key=True, autoincrement=False),
        Column("overhauled_at", sa.Double),
        Column("intent", sa.Text, nullable=False),
    )
    op.create_table(
        "decisions",
        Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        Column("machine_id", sa.BigInteger, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("actor", sa.Text),
        Column("action", sa.Text, nullable=False),
        Column("overhauled_at", sa.Double),
        Column("profile", sa.Text),
        Column("comment", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("decisions_by_machine_id", "decisions", ["machine_id"])
    op.create_table(
        "certificates", Column("name", sa.Text, primary_key=True), Column("expires_at", sa.Double)
    )
    postgres = op.get_context().dialect.name == "postgresql"
    refuse = "EXECUTE FUNCTION refuse()" if postgres else "BEGIN SELECT RAISE(ABORT, 'kept for good'); END"
    for change in ("UPDATE", "DELETE"):
        op.execute(f"CREATE TRIGGER decisions_no_{change} BEFORE {change} ON decisions FOR EACH ROW {refuse}")
