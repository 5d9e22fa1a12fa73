"""How many snapshots are kept, and for how long."""

import sqlalchemy as sql

from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.snapshots.tables import snapshots

MACHINE_BYTES = 100_000_000
MACHINE_SNAPSHOTS = 500
_NEWEST_REFERENCES = (
    sql.select(sql.func.max(snapshots.c.id))
    .where(snapshots.c.kind == "reference")
    .group_by(snapshots.c.machine_id)
)
_SPARE = snapshots.c.id.not_in(_NEWEST_REFERENCES)


def expire_snapshots(tx: Transaction) -> None:
    """They last as long as readings do. A machine's newest healthy reference stays."""
    horizon = tx.now - tx.settings.keep_readings_days * 86_400
    tx.db.execute(snapshots.delete().where(snapshots.c.received_at < horizon, _SPARE))


def keep_within_quota(tx: Transaction, machine_id: int) -> None:
    own = sql.select(*snapshots.c["id", "bytes"]).where(snapshots.c.machine_id == machine_id, _SPARE)
    total, excess = 0, []
    for newer, row in enumerate(tx.db.execute(own.order_by(snapshots.c.received_at.desc())).all()):
        total += row.bytes
        if total > MACHINE_BYTES or newer >= MACHINE_SNAPSHOTS:
            excess.append(row.id)
    tx.db.execute(snapshots.delete().where(snapshots.c.id.in_(excess)))
