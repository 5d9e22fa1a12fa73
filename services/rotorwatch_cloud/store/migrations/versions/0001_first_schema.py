"""The first schema."""

import uuid

import sqlalchemy as sa
from alembic import op
from sqlalchemy import Column

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_tables()
    op.execute(f"INSERT INTO installation VALUES (1, '{uuid.uuid4().hex[:12]}', 0, 0)")
    postgres = op.get_context().dialect.name == "postgresql"
    if postgres:
        op.execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql "
            "AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'kept for good'; END $$"
        )
        # Rewritten at every report: leave room for the new version beside the old, and do not compress.
        for table in ("edges", "work", "detections", "diagnoses", "health"):
            op.execute(f"ALTER TABLE {table} SET (fillfactor = 40, toast_tuple_target = 8160)")
    refuse = "EXECUTE FUNCTION refuse()" if postgres else "BEGIN SELECT RAISE(ABORT, 'kept for good'); END"
    for table, change in (("audit", "UPDATE"), ("audit", "DELETE"), ("alerts", "DELETE")):
        op.execute(f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} FOR EACH ROW {refuse}")


def _create_tables() -> None:
    op.create_table(
        "alerts",
        Column("id", SERIAL, nullable=False),
        Column("subject", sa.Text, nullable=False),
        Column("subject_id", sa.BigInteger, nullable=False),
        Column("condition", sa.Text, nullable=False),
        Column("machine_id", sa.BigInteger),
        Column("edge_id", sa.BigInteger),
        Column("site_id", sa.BigInteger),
        Column("state", sa.Text, nullable=False),
        Column("active", sa.Boolean, nullable=False),
        Column("acknowledged", sa.Boolean, nullable=False),
        Column("out_of_service", sa.Boolean, nullable=False),
        Column("owes_page", sa.Boolean, nullable=False),
        Column("grade", sa.Integer, nullable=False),
        Column("alarmed_grade", sa.Integer, nullable=False),
        Column("alarmed_grade_seen_at", sa.Double, nullable=False),
        Column("fault", sa.Text),
        Column("title", sa.Text, nullable=False),
        Column("detail", sa.Text, nullable=False),
        Column("onset_at", sa.Double, nullable=False),
        Column("last_seen_at", sa.Double, nullable=False),
        Column("opened_at", sa.Double, nullable=False),
        Column("alarmed_at", sa.Double, nullable=False),
        Column("updated_at", sa.Double, nullable=False),
        Column("returned_at", sa.Double),
        Column("shelved_until", sa.Double),
        Column("closed_at", sa.Double),
        Column("assignee", sa.Text),
        Column("finding", sa.Text),
        Column("actual_fault", sa.Text),
        Column("version", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("alerts_by_machine_id", "alerts", ["machine_id"])
    op.create_index("alerts_by_state", "alerts", ["state"])
    op.create_index("alerts_by_subject_subject_id", "alerts", ["subject", "subject_id"])
    op.create_index(
        "alerts_one_active",
        "alerts",
        ["subject", "subject_id", "condition"],
        unique=True,
        postgresql_where=sa.text("active"),
        sqlite_where=sa.text("active"),
    )
    op.create_table(
        "audit",
        Column("id", SERIAL, nullable=False),
        Column("alert_id", sa.BigInteger, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("actor", sa.Text),
        Column("action", sa.Text, nullable=False),
        Column("state", sa.Text, nullable=False),
        Column("grade", sa.Integer, nullable=False),
        Column("page", sa.Boolean, nullable=False),
        Column("comment", sa.Text),
        Column("detail", sa.Text),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("audit_by_alert_id", "audit", ["alert_id"])
    op.create_table(
        "bindings",
        Column("edge_id", sa.BigInteger, nullable=False),
        Column("version", sa.Text, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("machine_id", sa.BigInteger, nullable=False),
        Column("point_ids", sa.Text, nullable=False),
        Column("axial", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("edge_id", "version", "name"),
    )
    op.create_table(
        "checkpoints",
        Column("machine_id", sa.BigInteger, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("machine_id", "at"),
    )
    op.create_table(
        "dead_letters",
        Column("id", SERIAL, nullable=False),
        Column("edge_id", sa.BigInteger, nullable=False),
        Column("digest", sa.Text, nullable=False),
        Column("message_id", sa.Text),
        Column("received_at", sa.Double, nullable=False),
        Column("reason", sa.Text, nullable=False),
        Column("waits_for", sa.Text),
        Column("payload", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("edge_id", "digest", name="dead_letters_unique_edge_id_digest"),
        sqlite_autoincrement=True,
    )
    op.create_index("dead_letters_by_waits_for", "dead_letters", ["waits_for"])
    op.create_table(
        "detections",
        Column("machine_id", sa.BigInteger, nullable=False, autoincrement=False),
        Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("machine_id"),
    )
    op.create_table(
        "diagnoses",
        Column("machine_id", sa.BigInteger, nullable=False, autoincrement=False),
        Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("machine_id"),
    )
    op.create_table(
        "edges",
        Column("id", SERIAL, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("heard_at", sa.Double, nullable=False),
        Column("online", sa.Boolean, nullable=False),
        Column("link_changed_at", sa.Double, nullable=False),
        Column("heartbeat_s", sa.Double, nullable=False),
        Column("status", sa.Text),
        Column("instances", sa.Text),
        Column("cloned_at", sa.Double),
        Column("troubled_since", sa.Double),
        Column("clock_wrong_at", sa.Double),
        Column("manifest", sa.Text),
        Column("manifest_issued_at", sa.Double),
        Column("retired", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name", name="edges_unique_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "events",
        Column("id", sa.Text, nullable=False),
        Column("machine_id", sa.BigInteger, nullable=False, autoincrement=False),
        Column("point_id", sa.BigInteger, nullable=False),
        Column("condition", sa.Text, nullable=False),
        Column("started_at", sa.Double, nullable=False),
        Column("last_seen_at", sa.Double, nullable=False),
        Column("ended_at", sa.Double),
        Column("settled_at", sa.Double),
        Column("peak_grade", sa.Integer, nullable=False),
        Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("events_by_machine_id_settled_at", "events", ["machine_id", "settled_at"])
    op.create_table(
        "health",
        Column("machine_id", sa.BigInteger, nullable=False, autoincrement=False),
        Column("state", sa.Text, nullable=False),
        Column("grade", sa.Integer, nullable=False),
        Column("score", sa.Double),
        Column("fresh_until", sa.Double, nullable=False),
        Column("rolled_until", sa.Double, nullable=False),
        Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("machine_id"),
    )
    op.create_table(
        "installation",
        Column("id", sa.BigInteger, nullable=False, autoincrement=False),
        Column("epoch", sa.Text, nullable=False),
        Column("listening_since", sa.Double, nullable=False),
        Column("listening_until", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "manifests",
        Column("edge_id", sa.BigInteger, nullable=False),
        Column("version", sa.Text, nullable=False),
        Column("content", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("edge_id", "version"),
    )
    op.create_table(
        "readings",
        Column("id", SERIAL, nullable=False),
        Column("report_id", sa.Text, nullable=False),
        Column("machine_id", sa.BigInteger, nullable=False),
        Column("point_id", sa.BigInteger, nullable=False),
        Column("measured_at", sa.Double, nullable=False),
        Column("received_at", sa.Double, nullable=False),
        Column("kind", sa.Text, nullable=False),
        Column("state", sa.Text, nullable=False),
        Column("grade", sa.Integer, nullable=False),
        Column("fault", sa.Text),
        Column("count", sa.Integer, nullable=False),
        Column("rpm", sa.Double),
        Column("level", sa.Double),
        Column("one_x", sa.Double),
        Column("two_x", sa.Double),
        Column("detail", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("readings_by_machine_id_measured_at", "readings", ["machine_id", "measured_at"])
    op.create_index("readings_by_measured_at", "readings", ["measured_at"])
    op.create_index("readings_by_point_id_measured_at", "readings", ["point_id", "measured_at"])
    op.create_table(
        "reports",
        Column("id", sa.Text, nullable=False),
        Column("machine_id", sa.BigInteger, nullable=False, autoincrement=False),
        Column("measured_at", sa.Double, nullable=False),
        Column("received_at", sa.Double, nullable=False),
        Column("verdicts", sa.Text, nullable=False),
        Column("process", sa.Text),
        Column("claimed_at", sa.Double),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("reports_by_machine_id_measured_at", "reports", ["machine_id", "measured_at"])
    op.create_table(
        "rollups",
        Column("point_id", sa.BigInteger, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("readings", sa.Integer, nullable=False),
        Column("waveforms", sa.BigInteger, nullable=False),
        Column("grade", sa.Integer, nullable=False),
        Column("low", sa.Double),
        Column("high", sa.Double),
        Column("mean", sa.Double),
        Column("running_mean", sa.Double),
        Column("rpm", sa.Double),
        Column("one_x", sa.Double),
        Column("two_x", sa.Double),
        sa.PrimaryKeyConstraint("point_id", "at"),
    )
    op.create_table(
        "sites",
        Column("id", SERIAL, nullable=False),
        Column("name", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name", name="sites_unique_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "updates",
        Column("id", SERIAL, nullable=False),
        Column("at", sa.Double, nullable=False),
        Column("kind", sa.Text, nullable=False),
        Column("item_id", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        Column("id", SERIAL, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("role", sa.Text, nullable=False),
        Column("password_hash", sa.Text),
        Column("disabled", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name", name="users_unique_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "work",
        Column("stage", sa.Text, nullable=False),
        Column("machine_id", sa.BigInteger, nullable=False),
        Column("since", sa.Double),
        Column("due_at", sa.Double),
        Column("worked_at", sa.Double, server_default=sa.text("0"), nullable=False),
        Column("failures", sa.Integer, server_default=sa.text("0"), nullable=False),
        Column("retry_at", sa.Double),
        Column("error", sa.Text),
        sa.PrimaryKeyConstraint("stage", "machine_id"),
    )
    op.create_table(
        "machines",
        Column("id", SERIAL, nullable=False),
        Column("site_id", sa.BigInteger, nullable=False),
        Column("edge_id", sa.BigInteger, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("definition", sa.Text, nullable=False),
        Column("layout", sa.Text, nullable=False),
        Column("retired", sa.Boolean, server_default=sa.false(), nullable=False),
        Column("pruned_before", sa.Double, server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(["edge_id"], ["edges.id"], name="machines_edge_id_exists"),
        sa.ForeignKeyConstraint(["site_id"], ["sites.id"], name="machines_site_id_exists"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("site_id", "name", name="machines_unique_site_id_name"),
        sqlite_autoincrement=True,
    )
    op.create_index("machines_by_edge_id", "machines", ["edge_id"])
    op.create_table(
        "tokens",
        Column("id", SERIAL, nullable=False),
        Column("user_id", sa.BigInteger, nullable=False),
        Column("digest", sa.Text, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("ticket_of", sa.BigInteger),
        Column("created_at", sa.Double, nullable=False),
        Column("expires_at", sa.Double),
        Column("revoked", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="tokens_user_id_exists"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest", name="tokens_unique_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "points",
        Column("id", SERIAL, nullable=False),
        Column("machine_id", sa.BigInteger, nullable=False),
        Column("name", sa.Text, nullable=False),
        Column("definition", sa.Text, nullable=False),
        Column("levels", sa.Text, nullable=False),
        Column("retired", sa.Boolean, server_default=sa.false(), nullable=False),
        sa.ForeignKeyConstraint(["machine_id"], ["machines.id"], name="points_machine_id_exists"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("machine_id", "name", name="points_unique_machine_id_name"),
        sqlite_autoincrement=True,
    )
