"""An alert's peak and what its acknowledgement covers; each point's approved baseline; silent machines."""

import json

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("alerts", Column("peak_grade", sa.Integer, nullable=False, server_default=sa.text("0")))
    op.add_column("points", Column("baseline_missing", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("health", Column("silent_since", sa.Double))
    for table, name in (
        ("alerts", "peak"),
        ("alerts", "covered"),
        ("points", "baseline"),
        ("bindings", "unapproved"),
    ):
        op.add_column(table, Column(name, sa.Text))
    op.execute(
        "UPDATE alerts SET peak_grade = "
        "coalesce((SELECT max(audit.grade) FROM audit WHERE audit.alert_id = alerts.id), alerts.grade)"
    )
    db = op.get_bind()
    baselines = [
        {"id": key, "baseline": json.dumps({"unit": json.loads(point)["unit"], "levels": json.loads(levels)})}
        for key, point, levels in db.execute(sa.text("SELECT id, definition, levels FROM points"))
        if json.loads(levels).get("overall") is not None
    ]
    if baselines:
        db.execute(sa.text("UPDATE points SET baseline = :baseline WHERE id = :id"), baselines)
