"""The trail of changes to a plant."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "plant_changes",
        Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        Column("machine_id", sa.BigInteger, nullable=False),
        Column("at", sa.Double, nullable=False),
        *(Column(name, sa.Text) for name in ("part", "key", "before", "after")),
        Column("summary", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("plant_changes_by_machine_id", "plant_changes", ["machine_id"])
    postgres = op.get_context().dialect.name == "postgresql"
    refuse = "EXECUTE FUNCTION refuse()" if postgres else "BEGIN SELECT RAISE(ABORT, 'kept for good'); END"
    for change in ("UPDATE", "DELETE"):
        trigger = f"plant_changes_no_{change} BEFORE {change} ON plant_changes"
        op.execute(f"CREATE TRIGGER {trigger} FOR EACH ROW {refuse}")
