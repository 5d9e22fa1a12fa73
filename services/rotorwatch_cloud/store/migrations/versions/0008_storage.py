"""Packed history, units beside levels, and the clock's leaps. No reading is touched: packing comes later."""

import json

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0008"
down_revision = "0007"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _key(name: str, kind: type = sa.BigInteger) -> Column[object]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _partial(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, postgresql_where=sa.text(where), sqlite_where=sa.text(where))


def upgrade() -> None:
    op.create_table(
        "blocks",
        Column("id", SERIAL, primary_key=True),
        Column("machine_id", sa.BigInteger, nullable=False),
        *(Column(name, sa.Double, nullable=False) for name in ("first_at", "last_at", "received_at")),
        *(Column(name, sa.Integer, nullable=False) for name in ("week", "readings")),
        Column("tags", sa.Text, nullable=False),
        Column("notable", sa.Boolean, nullable=False),
        Column("hourly", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    for columns in (["machine_id", "last_at"], ["last_at"], ["week"]):
        op.create_index(f"blocks_by_{'_'.join(columns)}", "blocks", columns)
    _partial("blocks_notable", "blocks", ["last_at"], "notable")
    op.create_table(
        "block_contents",
        _key("week", sa.Integer),
        _key("id"),
        Column("content", sa.LargeBinary, nullable=False),
        postgresql_partition_by="LIST (week)",
    )
    op.create_table("packed", _key("machine_id"), Column("before", sa.Double, nullable=False))
    op.create_table("refiled", _key("id", sa.Text), Column("block_id", sa.BigInteger, nullable=False))
    op.create_index("refiled_by_block_id", "refiled", ["block_id"])
    op.create_table("changed_hours", _key("stage", sa.Text), _key("machine_id"), _key("at", sa.Double))
    _partial(
        "readings_notable",
        "readings",
        ["measured_at", "kind", "state", "fault"],
        "kind = 'change' OR state <> 'healthy'",
    )

    for table in ("readings", "rollups", "points"):
        op.add_column(table, Column("unit", sa.Text))
    op.add_column("manifests", Column("passed_over", sa.Boolean, nullable=False, server_default=sa.false()))
    for table in ("installation", "notification_progress"):
        op.add_column(table, Column("clock_seen_at", sa.Double, nullable=False, server_default=sa.text("0")))
    op.add_column("installation", Column("clock_leaps", sa.Text))
    op.execute("UPDATE installation SET clock_seen_at = listening_until")
    db = op.get_bind()
    points = db.execute(sa.text("SELECT id, definition FROM points"))
    if units := [{"id": key, "unit": json.loads(point)["unit"]} for key, point in points]:
        db.execute(sa.text("UPDATE points SET unit = :unit WHERE id = :id"), units)
    # Until now, work that was under way said by its `since` alone which hours to roll up again.
    own = "machine_id = health.machine_id AND since > 0"
    since = f"(SELECT min(floor(since / 3600)) * 3600 FROM work WHERE {own})"
    op.execute(f"UPDATE health SET rolled_until = {since} WHERE rolled_until > {since}")
