"""What people decide about a machine's baseline. Each decision is logged with the intent that it leaves."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sql

from rotorwatch.protocol.messages import MachineIntent
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import by_machine, mark
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.hours import HOUR_S
from rotorwatch_cloud.store.schema import decisions, health, intents

Action = Literal["overhaul", "withdraw", "approve", "restore", "recover", "propose", "retract"]
"""`recover` is a decision that a restored database had lost, taken back from the edge."""


def intent_of(row: Any) -> MachineIntent:
    """From a row of `intents`, or None."""
    if row is None:
        return MachineIntent()
    return MachineIntent.model_validate_json(row.intent)


def current_intent(db: sql.Connection, machine_id: int) -> MachineIntent:
    return intent_of(db.execute(sql.select(intents).where(intents.c.machine_id == machine_id)).first())


def overhauls(db: sql.Connection, machine_id: int) -> list[datetime]:
    """Those that stand, oldest first. A withdrawal steps the date back, and so drops the later one."""
    log = sql.select(decisions.c.overhauled_at).where(decisions.c.machine_id == machine_id)
    standing: list[float] = []
    for date in db.scalars(log.order_by(decisions.c.id)):
        standing = [*(earlier for earlier in standing if earlier < date), date] if date else []
    return [datetime.fromtimestamp(date, UTC) for date in standing]


def recording_of(db: sql.Connection, machine_id: int, overhauled_at: datetime) -> Any:
    """The decision that recorded a standing overhaul."""
    own = decisions.c.machine_id == machine_id, decisions.c.overhauled_at == overhauled_at.timestamp()
    query = sql.select(decisions).where(*own, decisions.c.action.in_(("overhaul", "recover")))
    return db.execute(query.order_by(decisions.c.action == "recover", decisions.c.id.desc())).first()


def record(
    tx: Transaction,
    machine_id: int,
    action: Action,
    intent: MachineIntent,
    actor: str | None = None,
    comment: str | None = None,
    detail: dict[str, Any] | None = None,
) -> None:
    """The caller holds the `plant` lock. Ingest publishes the intent within a second of the commit."""
    state = {
        "machine_id": machine_id,
        "overhauled_at": intent.overhauled_at and intent.overhauled_at.timestamp(),
    }
    dialect.upsert(tx.db, intents, [{**state, "intent": intent.model_dump_json()}])
    entry = {"at": tx.now, "actor": actor, "action": action, "profile": intent.profile, "comment": comment}
    tx.db.execute(decisions.insert().values(**state, **entry, detail=detail))
    tx.updates.add(("machine", machine_id))


def restart_trend(tx: Transaction, machine_id: int) -> None:
    """A trend stands until an hour closes, so have the last one closed again."""
    if rolled_until := by_machine(tx, health.c.rolled_until, [machine_id]).get(machine_id):
        mark(tx, "health", {machine_id: rolled_until - HOUR_S})


def recover(tx: Transaction, applied: Mapping[int, MachineIntent]) -> None:
    """Take back what an edge was told after the backup that this database was restored from."""
    known = sql.select(intents).where(dialect.among(tx.db, intents.c.machine_id, list(applied)))
    ours = {row.machine_id: intent_of(row) for row in tx.db.execute(known)}
    for machine_id, intent in applied.items():
        dates = intent.decided_at, intent.overhauled_at
        past = all(0 < date.timestamp() <= tx.now for date in dates if date)
        if past and intent.supersedes(ours.get(machine_id, MachineIntent())):
            record(tx, machine_id, "recover", intent)
